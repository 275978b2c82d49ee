"""An Airflow DAG in which Cosmos makes a task of each dbt model."""

# This file's name must not start with dbt_: dbt imports every such module on PYTHONPATH as a plugin.

import os
from datetime import datetime
from pathlib import Path

# Cosmos reads this when it is first imported. Its plugin may come first, so set it for the whole of Airflow too.
os.environ["AIRFLOW__COSMOS__ENABLE_TELEMETRY"] = "False"

from cosmos import DbtDag, ExecutionConfig, ProfileConfig, ProjectConfig, RenderConfig
from cosmos.constants import InvocationMode, LoadMode

PROJECT = Path(__file__).parent.parent / "dbt" / "shop"

dag = DbtDag(
    dag_id="dbt_cosmos",
    start_date=datetime(2024, 1, 1),
    schedule=None,
    # DuckDB lets one process at a time write to a file.
    max_active_tasks=1,
    max_active_runs=1,
    project_config=ProjectConfig(PROJECT, install_dbt_deps=False, env_vars={"DO_NOT_TRACK": "1"}),
    profile_config=ProfileConfig("shop", "cosmos", profiles_yml_filepath=PROJECT / "profiles.yml"),
    # Cosmos's own parser needs no dbt, and takes milliseconds where `dbt ls` takes seconds.
    render_config=RenderConfig(load_method=LoadMode.CUSTOM, emit_datasets=False),
    execution_config=ExecutionConfig(invocation_mode=InvocationMode.SUBPROCESS),
)
