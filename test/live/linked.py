"""A DAG that waits for another's run of the same minute. watch.test.ts gives its sensor a wrong execution_delta."""

from datetime import datetime, timedelta

from airflow import __version__

if __version__.startswith("2."):
    from airflow.operators.bash import BashOperator
    from airflow.sensors.external_task import ExternalTaskSensor

    from airflow import DAG
else:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
    from airflow.sdk import DAG

START = datetime(2024, 1, 1)

with DAG("landing", schedule="* * * * *", start_date=START, catchup=False):
    BashOperator(task_id="land", bash_command="sleep 2")

with DAG("digest", schedule="* * * * *", start_date=START, catchup=False, max_active_runs=1):
    landed = ExternalTaskSensor(
        task_id="landed",
        external_dag_id="landing",
        execution_delta=timedelta(seconds=0),
        poke_interval=3,
    )
    landed >> BashOperator(task_id="send", bash_command="sleep 1")
