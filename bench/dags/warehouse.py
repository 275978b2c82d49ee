"""Two Airflow DAGs that run the same DuckDB queries, one on a fifth of the other's rows.

The run's conf names one of the slower forms of a query, or a longer call to an API.
"""

import time
from typing import Any

from compat import example, standard

ORDERS = "(select i as id, hash(i) % 100000 as customer, hash(i + 1) % 20000 as cents from range({rows}) t(i))"
QUERIES = {
    "extract": "select count(*), max(md5(id::varchar)) from orders where id % 4 = 0",
    "extract_regex": "select max(md5(id::varchar)) from orders where regexp_matches(md5(cents::varchar), '^[0-3]')",
    "extract_join": "select max(md5(a.id::varchar)) from orders a join orders b using (id) where b.cents % 2 = 0",
    "revenue": "select customer, sum(cents), max(md5(id::varchar)) from orders group by all",
    "revenue_distinct": "select customer, sum(cents), count(distinct md5(id::varchar)) from orders group by all",
    "revenue_hashes": "select customer, max(md5(md5(md5(id::varchar)))) from orders group by all",
    "rank": "select max(md5(id::varchar)) from orders where cents < 4000",
    "rank_window": "select max(r) from (select rank() over (partition by customer order by cents, id) r from orders)",
    "rank_median": "select customer, median(cents), quantile_disc(id::varchar, 0.9) from orders group by all",
}
CALLS = {"call_api": 7, "call_api_longer": 9.5}


def work(rows: int, dag_run: Any, task: Any) -> None:
    slower = dag_run.conf.get("slower", "")
    name = slower if slower.startswith(task.task_id) else task.task_id
    if name in CALLS:
        time.sleep(CALLS[name])
        return
    import duckdb

    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as database:
        database.execute(f"create view orders as {ORDERS.format(rows=rows)}")
        database.execute(f"select count(*) from ({QUERIES[name]}) t where hash(t) > 0").fetchall()


def step(task_id: str, rows: int) -> Any:
    operator = standard("operators.python", "PythonOperator")
    return operator(task_id=task_id, python_callable=work, op_args=[rows])


for size, rows in {"small": 6_000_000, "large": 30_000_000}.items():
    with example(f"warehouse_{size}"):
        step("extract", rows) >> [step("revenue", rows), step("call_api", rows)] >> step("rank", rows)
