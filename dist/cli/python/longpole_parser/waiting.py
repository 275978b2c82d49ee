"""What a task's code says of its waiting: what it senses or triggers, how it pokes, and when it gives up."""

from __future__ import annotations

import contextlib
import inspect
from typing import Any

from .airflow_api import Airflow
from .airflow_internals import DATE_METHODS
from .steady import NOW
from .timetables import PAST, dates_of, seconds_of

# Enough to meet every day of the week on a daily schedule.
SAMPLED_DATES = 8
SENSING = ("external_dag_id", "external_task_id", "external_task_ids", "external_task_group_id", "execution_delta")


def is_sensor(airflow: Airflow, task: Any) -> bool:
    return issubclass(airflow.class_of(task), airflow.sensor_class)


def is_deferred(airflow: Airflow, task: Any) -> bool:
    return bool(airflow.setting(task, "deferrable")) or airflow.class_of(task).__name__.endswith("Async")


def holds_slot(airflow: Airflow, task: Any) -> bool | None:
    if not is_sensor(airflow, task):
        return None
    return airflow.setting(task, "mode") != "reschedule" and not is_deferred(airflow, task)


def is_known(name: object) -> bool:
    """A template or a stand-in is another name in production."""
    return isinstance(name, str) and "{{" not in name and "stand_in_" not in name


def describe_waiting(airflow: Airflow, task: Any) -> dict[str, Any]:
    def setting(name: str) -> Any:
        return airflow.setting(task, name)

    waiting: dict[str, Any] = {"execution_timeout": seconds_of(setting("execution_timeout"))}
    if isinstance(setting("retries"), int):
        waiting["retries"] = setting("retries")
    if not setting("retry_exponential_backoff") and setting("max_retry_delay") is None:
        waiting["retry_delay"] = seconds_of(setting("retry_delay"))
    if is_known(setting("trigger_dag_id")):
        waiting["triggers"] = {"dag_id": setting("trigger_dag_id"), "waits": bool(setting("wait_for_completion"))}
        if setting("wait_for_completion") and not airflow.is_mapped(task):
            waiting["poke"] = seconds_of(setting("poke_interval"))
    if is_sensor(airflow, task):
        waiting["sensed"] = sensed_by(airflow, task)
        waiting["sensor_timeout"] = None if setting("soft_fail") else seconds_of(setting("timeout"))
        waiting["follows_run"] = airflow.class_of(task).__name__.startswith(("TimeDeltaSensor", "WaitSensor"))
        if not is_deferred(airflow, task) and not setting("exponential_backoff"):
            waiting["poke"] = seconds_of(setting("poke_interval"))
    return {name: value for name, value in waiting.items() if value is not None}


def priced_among(airflow: Airflow, task: Any, waiting: dict[str, Any]) -> frozenset[str]:
    """The settings of a task that are no part of its work, because the description above says all that they do."""
    priced = {"execution_timeout", "outlets"}
    if is_sensor(airflow, task):
        priced.update(["mode", *(["timeout"] if "sensor_timeout" in waiting else [])])
    for key, names in (("retry_delay", ["retry_delay"]), ("poke", ["poke_interval"]), ("sensed", SENSING)):
        # A trigger's wait counts as its work.
        if key in waiting and (key == "retry_delay" or is_sensor(airflow, task)):
            priced.update(names)
    return frozenset(priced)


def sensed_by(airflow: Airflow, task: Any) -> dict[str, Any] | None:
    dag_id, task_id, task_ids, group_id, _ = (airflow.setting(task, name) for name in SENSING)
    listed = task_ids or ([task_id] if task_id else [])
    if airflow.is_mapped(task) or not isinstance(listed, (list, tuple, set)):
        return None
    if not all(map(is_known, [dag_id, *listed, *([group_id] if group_id else [])])):
        return None
    return {"dag_id": dag_id, "task_ids": sorted(listed), "group_id": group_id, "offsets": offsets_of(airflow, task)}


def offsets_of(airflow: Airflow, task: Any) -> list[float] | None:
    """How long before its own run the awaited ones are dated, if that is the same for several of its runs."""
    # A subclass may choose the date in its own way.
    owners = {getattr(getattr(type(task), name, None), "__module__", "airflow.") for name in DATE_METHODS}
    if not all(owner.startswith("airflow.") for owner in owners):
        return None
    function = getattr(task, "execution_date_fn", None)
    if function is None:
        delta = seconds_of(getattr(task, "execution_delta", None) or 0)
        return None if delta is None else [delta]

    with contextlib.suppress(Exception):
        dates = dates_of(airflow, task.dag, NOW - PAST, NOW, SAMPLED_DATES) or []
        (offsets,) = {offsets_for(function, logical) for _, logical in dates}
        return list(offsets)
    return None


def offsets_for(function: Any, logical: Any) -> tuple[float, ...]:
    """A function that needs more of a run's context than its date fails here."""
    inspect.signature(function).bind(logical)
    awaited = function(logical)
    return tuple(
        sorted(logical.timestamp() - date.timestamp() for date in (awaited if isinstance(awaited, list) else [awaited]))
    )
