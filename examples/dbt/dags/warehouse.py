"""An Airflow DAG that is mostly one `dbt build`. It needs dbt-duckdb: on the PATH, or named by LONGPOLE_DBT."""

from datetime import datetime
from pathlib import Path

from airflow import __version__

if __version__.startswith("2."):
    from airflow.operators.bash import BashOperator

    from airflow import DAG
else:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.sdk import DAG

PROJECT = Path(__file__).parent.parent / "transform"

with DAG("warehouse", schedule=None, start_date=datetime(2024, 1, 1), max_active_runs=1):
    dbt_build = BashOperator(
        task_id="dbt_build",
        bash_command=f"cd '{PROJECT}' && ${{LONGPOLE_DBT:-dbt}} build --threads 2",
        env={"DO_NOT_TRACK": "1"},
        append_env=True,
    )
    dbt_build >> BashOperator(task_id="publish", bash_command=f"sha256sum '{PROJECT}/warehouse.duckdb'")
