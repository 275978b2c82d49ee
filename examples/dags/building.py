"""An Airflow DAG whose tasks have steps inside them. It needs dbt-duckdb: on the PATH, or named by LONGPOLE_DBT."""

from pathlib import Path

from compat import bash, example, standard

PROJECT = Path(__file__).parent / "lifetime"


def dbt_build(task_id, flags):
    """Each task has a database and a target folder of its own, as DuckDB lets in one process at a time."""
    return bash(
        task_id,
        f"${{LONGPOLE_DBT:-dbt}} build --project-dir '{PROJECT}' --profiles-dir '{PROJECT}' --threads 2 {flags}",
        env={"DO_NOT_TRACK": "1", "OUTPUT": task_id, "DBT_TARGET_PATH": f"target/{task_id}"},
        append_env=True,
    )


def export():
    import hashlib
    import zlib

    print("::group::Compress", flush=True)
    packed = zlib.compress(b"".join(b"%d," % number for number in range(1_000_000)))
    print("::endgroup::", flush=True)
    print("::group::Sign", flush=True)
    hashlib.pbkdf2_hmac("sha256", packed, b"salt", 2_000_000)
    print("::endgroup::", flush=True)


with example("building", max_active_runs=1):
    dbt_build("dbt_build", "--use-colors") >> standard("operators.python", "PythonOperator")(
        task_id="export", python_callable=export
    )

with example("building_json", max_active_runs=1):
    dbt_build("dbt_json", "--log-format json")
