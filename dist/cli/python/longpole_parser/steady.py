"""Gives the repository's code the same clock and the same chance on both sides, so that neither looks like a change."""

from __future__ import annotations

import ast
import builtins
import datetime
import random
import re
import sys
import uuid
from typing import Any

from .syntax import dotted_name

UNSTEADY_CALL = re.compile(rb"\b(now|utcnow|today|time|time_ns|uuid1|uuid4)\(")
HOOK = "__longpole_steady__"
# No literal is likely to have these microseconds, so a time that has them came from the clock.
MARK = 271_828
NOW = datetime.datetime.now(datetime.timezone.utc).replace(microsecond=MARK)
# Every zone's offset from UTC is a multiple of this.
ZONE_STEP = datetime.timedelta(minutes=15)
# What a call gives is taken for the clock's if it is within this of the real time.
CLOSE = datetime.timedelta(seconds=5)
chance = random.Random()


def steady_providers() -> None:
    """Some operators put a random id in a job's name when they are made. Must come before they are imported."""
    uuid4 = uuid.uuid4

    def for_caller() -> uuid.UUID:
        is_provider = sys._getframe(1).f_globals.get("__name__", "").startswith("airflow.providers.")
        return uuid.UUID(int=0, version=4) if is_provider else uuid4()

    uuid.uuid4 = for_caller


def start_file() -> None:
    vars(builtins)[HOOK] = steady
    chance.seed(0)
    random.seed(0)


def steady(value: Any) -> Any:
    real = datetime.datetime.now(datetime.timezone.utc)
    if isinstance(value, datetime.datetime):
        clock_face = datetime.datetime.combine(value.date(), datetime.time(*value.timetuple()[3:6]), real.tzinfo)
        offset = round((clock_face - real) / ZONE_STEP) * ZONE_STEP
        if abs(clock_face - real - offset) > CLOSE:
            return value
        fields = ("year", "month", "day", "hour", "minute", "second", "microsecond")
        return value.replace(**{name: getattr(NOW + offset, name) for name in fields})
    if isinstance(value, uuid.UUID):
        return uuid.UUID(int=chance.getrandbits(128), version=4)
    for kind, scale in ((float, 1), (int, 10**9)):
        if type(value) is kind and abs(value / scale - real.timestamp()) < CLOSE.total_seconds():
            return kind(NOW.timestamp() * scale)
    return value


def from_now(moment: datetime.datetime) -> str:
    """For a time that was worked out from the clock."""
    plain = datetime.datetime(*moment.timetuple()[:6], MARK, datetime.timezone.utc)
    offset = plain - (moment.utcoffset() or datetime.timedelta()) - NOW
    if not offset:
        return "now"
    return f"now {'+' if offset > datetime.timedelta() else '-'} {abs(offset)}".replace(", 0:00:00", "")


class Steadier(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        name = node.func.attr if isinstance(node.func, ast.Attribute) else "".join(dotted_name(node.func))
        if not UNSTEADY_CALL.fullmatch(name.encode() + b"("):
            return node
        return ast.copy_location(ast.Call(ast.Name(HOOK, ast.Load()), [node], []), node)
