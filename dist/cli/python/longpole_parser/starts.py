"""Tells a DAG whose start_date moves with the clock, and so stays too near for a whole interval to pass."""

from __future__ import annotations

import ast
import datetime
from typing import Any

from .airflow_api import Airflow
from .request import Tree
from .steady import MARK, NOW
from .syntax import dotted_name, source_of
from .timetables import dates_of

DAY = datetime.timedelta(days=1)
# These give a midnight, which falls up to a day behind the clock.
DAY_CALLS = ("today", "yesterday", "days_ago")
# Enough to meet the shortest interval of a weekly or a monthly pattern.
SAMPLED_RUNS = 12
FAR = datetime.timedelta(days=800)


def start_of(dag: Any) -> datetime.datetime | None:
    """As the scheduler takes it."""
    return min(filter(None, [dag.start_date, *(task.start_date for task in dag.tasks)]), default=None)


def describe_moving_start(airflow: Airflow, tree: Tree, dag: Any) -> dict[str, float] | None:
    """Present if no run would ever be due: the most that the start lies behind the clock, and the shortest interval."""
    start = start_of(dag)
    if start is None or abs(NOW - start) > FAR:
        return None
    lag = (NOW - start).total_seconds()
    if start.microsecond != MARK:
        if not (tree.holds(dag.fileloc) and counts_back_from_today(dag.fileloc)):
            return None
        lag = (lag // DAY.total_seconds() + 1) * DAY.total_seconds()
    dates = dates_of(airflow, dag, NOW, NOW + FAR, SAMPLED_RUNS) or []
    interval = min(((due - logical).total_seconds() for due, logical in dates), default=0)
    return {"lag": max(0, lag), "interval": interval} if interval > max(0, lag) else None


def counts_back_from_today(path: str) -> bool:
    """Whether every start_date of a file does."""
    source = source_of(path)
    if source is None:
        return False
    assigned: dict[str, ast.expr] = {}
    starts: list[ast.expr] = []
    for node in ast.walk(source.module):
        if isinstance(node, ast.Assign):
            assigned[getattr(node.targets[0], "id", "")] = node.value
        elif isinstance(node, ast.keyword) and node.arg == "start_date":
            starts.append(node.value)
        elif isinstance(node, ast.Dict):
            starts += [value for key, value in zip(node.keys, node.values) if getattr(key, "value", "") == "start_date"]

    def is_from_today(value: ast.expr) -> bool:
        nodes = ast.walk(assigned.get(value.id, value) if isinstance(value, ast.Name) else value)
        return any(isinstance(each, ast.Call) and "".join(dotted_name(each.func)[-1:]) in DAY_CALLS for each in nodes)

    return bool(starts) and all(map(is_from_today, starts))
