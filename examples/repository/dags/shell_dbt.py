"""An Airflow DAG that runs a whole dbt project with one command."""

# This file's name must not start with dbt_: dbt imports every such module on PYTHONPATH as a plugin.

from datetime import datetime
from pathlib import Path

from shop.compat import DAG, BashOperator

PROJECT = Path(__file__).parent.parent / "dbt" / "shop"

with DAG("dbt_shell", start_date=datetime(2024, 1, 1), schedule=None, max_active_runs=1):
    find_dbt = BashOperator(task_id="find_dbt", bash_command="command -v dbt")
    build = BashOperator(
        task_id="build",
        bash_command=f"dbt build --project-dir '{PROJECT}' --profiles-dir '{PROJECT}' --target shell",
        env={"DO_NOT_TRACK": "1"},
        append_env=True,
    )
    find_dbt >> build
