"""When a DAG starts, and when it must have ended: its timetable, its assets and its Deadline Alerts."""

from __future__ import annotations

import contextlib
import datetime
from typing import Any

from .airflow_api import Airflow
from .parts import digest
from .shown import Shown
from .steady import NOW

# A timetable is asked for the dates of a history's 30 nights, with room for a stale one, and for two weeks to come.
PAST = datetime.timedelta(days=60)
FUTURE = datetime.timedelta(days=15)
# Enough for a run each half hour.
MOST_DATES = 4000
UNTIMED = ("NullTimetable", "OnceTimetable", "DatasetTriggeredTimetable", "AssetTriggeredTimetable")


def field_of(owner: Any, name: str) -> Any:
    """Airflow 2 keeps most of these private."""
    return getattr(owner, name, getattr(owner, f"_{name}", None))


def seconds_of(span: object) -> float | None:
    if isinstance(span, datetime.timedelta):
        return span.total_seconds()
    return float(span) if isinstance(span, (int, float)) else None


def clock_of(dag: Any) -> Any:
    """The part of a schedule that goes by the clock."""
    is_mixed = type(dag.timetable).__name__.endswith("OrTimeSchedule")
    return dag.timetable.timetable if is_mixed else dag.timetable


def describe_timetable(airflow: Airflow, dag: Any) -> dict[str, Any] | None:
    timetable = clock_of(dag)
    name = type(timetable).__name__ if type(timetable).__module__.startswith("airflow.") else ""
    if name in UNTIMED:
        return None
    interval = seconds_of(field_of(timetable, "interval"))
    if name == "CronDataIntervalTimetable" or (name == "CronTriggerTimetable" and interval is not None):
        zone = field_of(timetable, "timezone")
        expression = field_of(timetable, "expression")
        return {
            "kind": "cron",
            "expression": expression,
            "zone": str(getattr(zone, "name", zone)),
            "interval": interval,
        }
    every = seconds_of(field_of(timetable, "delta"))
    if name.startswith("Delta") and every is not None:
        return {"kind": "every", "seconds": every}

    first, last = NOW - PAST, NOW + FUTURE
    dates = None if name == "ContinuousTimetable" else dates_of(airflow, dag, first, last, MOST_DATES)
    if dates is None or len(dates) == MOST_DATES:
        return {"kind": "unread"}
    ticks = [[due.timestamp(), logical.timestamp()] for due, logical in dates]
    return {"kind": "dates", "ticks": ticks, "from": first.timestamp(), "to": last.timestamp()}


def dates_of(
    airflow: Airflow, dag: Any, first: datetime.datetime, last: datetime.datetime, most: int
) -> list[tuple[Any, Any]] | None:
    """When each run is due, and its logical date. None if the timetable does not say."""
    dates: list[tuple[Any, Any]] = []
    with contextlib.suppress(Exception):
        next_run = airflow.runs_after(clock_of(dag), first.replace(microsecond=0))
        run = next_run(None)
        while run is not None and run.run_after <= last and len(dates) < most:
            dates.append((run.run_after, run.data_interval.start))
            run = next_run(run.data_interval)
        return dates
    return None


class Assets:
    """Names assets by a hash, since a URI may hold a secret, and keeps what a reader may see of each."""

    def __init__(self, shown: Shown) -> None:
        self.shown = shown
        self.texts: dict[str, str] = {}

    def keys_of(self, asset: Any) -> list[str]:
        """A reference has only a name or a URI, and finds the asset by that. An alias has only a name."""
        uri, name = getattr(asset, "uri", None), getattr(asset, "name", None)
        kind = "alias" if type(asset).__name__.endswith("Alias") else "name"
        keys = [digest(f"{field} {text}") for field, text in (("uri", uri), (kind, name)) if isinstance(text, str)]
        for key in keys:
            self.texts[key] = self.shown.words(str(name or uri))
        return keys

    def condition_of(self, dag: Any) -> Any:
        timetable = dag.timetable
        given = getattr(timetable, "asset_condition", None) or getattr(timetable, "dataset_condition", None)
        if given is not None:
            return self.member(given)
        listed = getattr(dag, "dataset_triggers", None)
        if isinstance(listed, list):
            return {"all": [self.member(asset) for asset in listed]} if listed else None
        return listed and self.member(listed)

    def member(self, assets: Any) -> Any:
        name = type(assets).__name__
        if not name.endswith(("All", "Any")):
            return next(iter(self.keys_of(assets)), None)
        members = [member for member in map(self.member, assets.objects) if member is not None]
        return {name[-3:].lower(): members} if members else None


def describe_deadline(dag: Any) -> dict[str, Any] | None:
    """The earliest of the alerts that count from the run's own dates."""
    alerts = getattr(dag, "deadline", None) or []
    found: list[tuple[float, str]] = []
    for alert in alerts if isinstance(alerts, list) else [alerts]:
        reference = type(getattr(alert, "reference", None)).__name__
        seconds = seconds_of(getattr(alert, "interval", None))
        if seconds is not None and reference in ("DagRunQueuedAtDeadline", "DagRunLogicalDateDeadline"):
            found.append((seconds, "queued" if "Queued" in reference else "logical"))
    if not found:
        return {"seconds": 0, "after": "other"} if alerts else None
    seconds, after = min(found)
    return {"seconds": seconds, "after": after}
