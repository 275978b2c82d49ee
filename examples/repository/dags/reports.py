"""An Airflow DAG whose work is in SQL templates."""

from datetime import datetime
from pathlib import Path

from shop.compat import DAG, EmptyOperator
from shop.operators import DuckDbOperator

with DAG(
    "reports",
    start_date=datetime(2024, 1, 1),
    schedule=None,
    template_searchpath=[str(Path(__file__).parent / "sql")],
    params={"rows": 5_000_000},
):
    daily = DuckDbOperator(task_id="daily", sql="daily.sql")
    top_customers = DuckDbOperator(task_id="top_customers", sql="top_customers.sql")
    calendar = DuckDbOperator(task_id="calendar", sql="calendar.sql")
    calendar >> [daily, top_customers] >> EmptyOperator(task_id="done")
