"""What the scheduler knows of a DAG: wiring, pools, priorities and limits."""

from __future__ import annotations

from typing import Any

from .airflow_api import Airflow
from .fingerprint import Fingerprinter
from .request import Tree


def describe_dag(airflow: Airflow, tree: Tree, dag: Any, dag_file: str, data_files: set[str]) -> dict[str, Any]:
    fingerprinter = Fingerprinter(airflow, tree, dag, dag_file, data_files)
    tasks = []
    for task in dag.tasks:
        fingerprint, files = fingerprinter.of(task)
        tasks.append({**describe_task(airflow, task), "fingerprint": fingerprint, "files": files})
    return {
        "dag_id": str(dag.dag_id),
        "schedule": describe_schedule(dag),
        "max_active_tasks": int(dag.max_active_tasks),
        "tasks": tasks,
    }


def describe_schedule(dag: Any) -> str:
    """A cron expression or an interval, and for any other timetable its kind."""
    timetable = dag.timetable
    for name in ("expression", "_expression", "delta", "_delta"):
        if hasattr(timetable, name):
            return str(getattr(timetable, name))
    kind = type(timetable).__name__
    return "none" if kind == "NullTimetable" else kind


def describe_task(airflow: Airflow, task: Any) -> dict[str, Any]:
    limits = [airflow.setting(task, name) for name in ("max_active_tis_per_dag", "max_active_tis_per_dagrun")]
    return {
        "task_id": plain(task.task_id),
        "downstream": sorted(map(plain, task.downstream_task_ids)),
        "trigger_rule": plain(task.trigger_rule),
        "pool": plain(task.pool or "default_pool"),
        "pool_slots": int(task.pool_slots),
        "priority": int(airflow.priority(task)),
        "max_active": min((int(limit) for limit in limits if limit is not None), default=None),
        "mode": mode_of(airflow, task),
        "is_mapped": airflow.is_mapped(task),
        "mapped_group": mapped_group_of(task),
    }


def plain(name: object) -> str:
    """Names are often members of an enum."""
    return str(getattr(name, "value", name))


def mode_of(airflow: Airflow, task: Any) -> str:
    if airflow.is_marker(task):
        return "marker"
    return "sensor" if issubclass(airflow.class_of(task), airflow.sensor_class) else "worker"


def mapped_group_of(task: Any) -> str | None:
    group = task.task_group
    while group is not None:
        if hasattr(group, "_expand_input"):
            return plain(group.group_id)
        group = group.parent_group
    return None
