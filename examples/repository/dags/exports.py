"""A factory: one Airflow DAG for each entry of a YAML file, and one task for each table."""

import gzip
from datetime import datetime
from pathlib import Path

import yaml
from shop.compat import DAG, EmptyOperator, task


@task
def export(table: str, rows: int) -> int:
    lines = "".join(f"{table},{row}\n" for row in range(rows))
    return len(gzip.compress(lines.encode()))


for dag_id, tables in yaml.safe_load((Path(__file__).parent / "config" / "exports.yaml").read_text()).items():
    with DAG(dag_id, start_date=datetime(2024, 1, 1), schedule=None):
        done = EmptyOperator(task_id="done")
        for table, rows in tables.items():
            export.override(task_id=table)(table, rows) >> done
