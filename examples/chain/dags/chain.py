"""Five Airflow DAGs that make one night, which here comes round every four minutes.

ingest --sensor--> model --asset--> board --trigger--> mail         audit shares the pool wh with them
"""

from datetime import datetime, timedelta, timezone

from airflow import __version__
from airflow.timetables.trigger import CronTriggerTimetable
from chain_work import query

if __version__.startswith("2."):
    from airflow import DAG
    from airflow.datasets import Dataset as Asset
    from airflow.operators.python import PythonOperator
    from airflow.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.sensors.external_task import ExternalTaskSensor
else:
    from airflow.providers.standard.operators.python import PythonOperator
    from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
    from airflow.sdk import DAG, Asset

MARTS = Asset("warehouse://marts")
NIGHT = "0-59/4 * * * *"


def dag(dag_id: str, schedule: object) -> DAG:
    if isinstance(schedule, str):
        schedule = CronTriggerTimetable(schedule, timezone="UTC")
    start_date = datetime(2024, 1, 1, tzinfo=timezone.utc)
    return DAG(dag_id, schedule=schedule, start_date=start_date, catchup=False, max_active_runs=1)


def step(task_id: str, seconds: int, is_flaky: bool = False, **options: object) -> PythonOperator:
    return PythonOperator(task_id=task_id, python_callable=query, op_args=[seconds, is_flaky], **options)


with dag("ingest", NIGHT):
    orders = step("fetch_orders", 18)
    rates = step("fetch_rates", 2, is_flaky=True, retries=1, retry_delay=timedelta(seconds=5))
    [orders, rates] >> step("load", 15, pool="wh")

with dag("model", NIGHT):
    loaded = ExternalTaskSensor(task_id="loaded", external_dag_id="ingest", poke_interval=5, timeout=200)
    sales = step("sales", 20, pool="wh")
    stock = step("stock", 15, pool="wh")
    loaded >> [sales, stock] >> step("publish", 4, outlets=[MARTS]) >> step("docs", 25)

with dag("board", [MARTS]):
    step("render", 15, pool="wh") >> TriggerDagRunOperator(task_id="send", trigger_dag_id="mail")

with dag("mail", None):
    step("deliver", 5)

with dag("audit", "3-59/4 * * * *"):
    step("scan", 45, pool="wh", pool_slots=2)
