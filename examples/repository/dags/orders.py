"""An Airflow DAG in the TaskFlow style, with helper modules and a custom operator."""

from datetime import datetime

from shop import sales
from shop.compat import DAG, task
from shop.operators import AtLeastOperator


@task
def extract() -> int:
    return len(sales.make_orders(seed=1))


@task
def revenue(seed: int) -> int:
    return sales.total_cents(sales.make_orders(seed))


@task
def cohorts(seed: int) -> int:
    return sales.repeat_customers(sales.make_orders(seed))


@task
def publish(cents: int, customers: int) -> str:
    from shop.currency import in_euros

    return f"{in_euros(cents)} from {customers} repeat customers"


with DAG("orders", start_date=datetime(2024, 1, 1), schedule=None, max_active_tasks=4):
    seed = extract()
    cents = revenue(seed)
    customers = cohorts(seed)
    AtLeastOperator(task_id="check", value=cents, minimum=1000) >> publish(cents, customers)
