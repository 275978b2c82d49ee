"""What the scheduler knows of a DAG: wiring, pools, priorities and limits."""

from __future__ import annotations

import math
from typing import Any

from .airflow_api import Airflow
from .airflow_internals import expansion_of_group, expansion_of_task
from .choices import describe_choices
from .fingerprint import Fingerprinter, Origin
from .parts import digest
from .request import Tree
from .settings import dag_settings, param_forms, params_of
from .shown import Shown
from .starts import describe_moving_start, start_of
from .timetables import Assets, describe_deadline, describe_timetable, seconds_of
from .waiting import describe_waiting, holds_slot, is_sensor, priced_among


def describe_dag(airflow: Airflow, tree: Tree, dag: Any, origin: Origin, shown: Shown) -> dict[str, Any]:
    fingerprinter = Fingerprinter(airflow, tree, dag, origin, shown)
    assets = Assets(shown)
    tasks = []
    for task in dag.tasks:
        waiting = describe_waiting(airflow, task)
        waiting["outlets"] = [key for asset in airflow.setting(task, "outlets") or [] for key in assets.keys_of(asset)]
        priced = priced_among(airflow, task, waiting)
        described = {**describe_task(airflow, task), **fingerprinter.of(task, priced), "waiting": waiting}
        for group in mapped_groups_of(task):
            name = f"{plain(group.group_id)}.expand"
            described["settings"][name] = fingerprinter.other(name, expansion_of_group(group))
        tasks.append(described)

    given = dag_settings(airflow, dag)
    given.update({f"params.{shown.words(name)}": value for name, value in params_of(dag).items()})
    settings = {name: fingerprinter.other(name, value) for name, value in given.items() if value not in (None, [])}
    settings["schedule"] = fingerprinter.other("schedule", dag.timetable, shown.schedule(dag.timetable))
    settings["params"] = ["label", digest(fingerprinter.values.describe_alone(param_forms(dag))), None]
    start = start_of(dag)
    return {
        "dag_id": str(dag.dag_id),
        "max_active_tasks": int(dag.max_active_tasks),
        "max_active_runs": int(dag.max_active_runs),
        "timeout": seconds_of(dag.dagrun_timeout),
        "group_ids": [plain(name) for name in dag.task_group.get_task_group_dict() if name],
        "timetable": describe_timetable(airflow, dag),
        "dates": [date and date.timestamp() for date in (dag.start_date, dag.end_date)],
        "catches_up_from": start.timestamp() if dag.catchup and start else None,
        "moving_start": describe_moving_start(airflow, tree, dag),
        "assets": assets.condition_of(dag),
        "asset_names": assets.texts,
        "deadline": describe_deadline(dag),
        "settings": settings,
        "task_defaults": fingerprinter.defaults(),
        "tasks": tasks,
        "code": fingerprinter.code_among(fingerprinter.other_parts),
        "files": sorted({file for part in fingerprinter.other_parts for file in part.files}),
    }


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
        "holds_slot": holds_slot(airflow, task),
        "items": items_of(airflow, task),
        "choices": describe_choices(airflow, task),
        "mapped_group": next((plain(group.group_id) for group in mapped_groups_of(task)), None),
    }


def items_of(airflow: Airflow, task: Any) -> int | None:
    """How many instances a mapped task has, if the code lists them."""
    expansions = [expansion_of_group(group) for group in mapped_groups_of(task)]
    if airflow.is_mapped(task):
        expansions.append(expansion_of_task(task))
    given = [expansion.value for expansion in expansions]
    lists = [each for value in given for each in (value.values() if type(value) is dict else [value])]
    return math.prod(map(len, lists)) if lists and all(type(each) in (list, tuple, dict) for each in lists) else None


def plain(name: object) -> str:
    """Names are often members of an enum."""
    return str(getattr(name, "value", name))


def mode_of(airflow: Airflow, task: Any) -> str:
    if airflow.is_marker(task):
        return "marker"
    return "sensor" if is_sensor(airflow, task) else "worker"


def mapped_groups_of(task: Any) -> list[Any]:
    """The innermost first."""
    groups = []
    group = task.task_group
    while group is not None:
        if expansion_of_group(group) is not None:
            groups.append(group)
        group = group.parent_group
    return groups
