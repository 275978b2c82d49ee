"""Turns live values into text that is the same wherever and whenever they were made."""

from __future__ import annotations

import configparser
import datetime
import enum
import functools
import logging
import os
import re
from collections import deque
from collections.abc import Mapping
from pathlib import PurePath
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

from .airflow_api import Airflow
from .airflow_internals import name_and_default_of
from .live_code import LiveCode
from .named_files import NamedFiles
from .parts import Part, Parts, digest
from .request import Tree
from .steady import MARK, from_now

ADDRESS = re.compile(r"0x[0-9a-f]{6,}")
# Deep enough for a Kubernetes pod's specification, the deepest argument in common use.
DEEPEST_OBJECT = 10
# Longer descriptions are replaced by their hash, so that a value which is shared many times stays small.
LONGEST_TEXT = 200
# Their state is the process's own: handlers, pools, locks and caches.
STATEFUL_LIBRARIES = frozenset(("logging", "structlog", "threading", "_thread", "random", "sqlalchemy", "jinja2"))
# These libraries have values too: a query, or a part of one.
QUERY_MODULES = "sqlalchemy.sql."


class Values:
    def __init__(self, airflow: Airflow, tree: Tree, parts: Parts, named_files: NamedFiles) -> None:
        self.airflow = airflow
        self.tree = tree
        self.named_files = named_files
        self.code = LiveCode(tree, parts, named_files, self.describe)

    def describe(self, value: object, user: Part) -> str:
        """Also links `user` to the code and the files that the value leads to."""
        return Description(self, user).of(value, 0)

    def describe_alone(self, value: object) -> str:
        """For a label, whose text leads nowhere."""
        return ADDRESS.sub("", self.tree.without_location(repr(value)))


class Description:
    def __init__(self, values: Values, user: Part) -> None:
        self.values = values
        self.user = user
        # Holding each value keeps its id from being given to another.
        self.seen: dict[int, tuple[object, str]] = {}

    def of(self, value: Any, depth: int) -> str:
        if value is None or type(value) in (bool, int, float, bytes):
            return repr(value)
        if issubclass(type(value), enum.Enum):
            return f"{type(value).__name__}.{value.name}={self.of(value.value, depth)}"
        if issubclass(type(value), (str, PurePath)):
            self.values.named_files.link_named(self.user, str(value))
            if len(str(value)) <= LONGEST_TEXT:
                self.user.texts.add(str(value))
            return repr(self.values.tree.without_location(str(value)))
        if id(value) not in self.seen:
            self.seen[id(value)] = (value, "itself")
            text = self.of_compound(value, depth)
            self.seen[id(value)] = (value, text if len(text) <= LONGEST_TEXT else digest(text))
        return self.seen[id(value)][1]

    def of_compound(self, value: Any, depth: int) -> str:
        # Not isinstance, which would wake a lazy proxy.
        kind = type(value)
        airflow, code = self.values.airflow, self.values.code
        if kind.__module__.startswith(QUERY_MODULES) and hasattr(kind, "compile"):
            return self.of(ADDRESS.sub("", str(value)), depth)
        if value is os.environ or kind.__module__.split(".")[0] in STATEFUL_LIBRARIES or is_airflows_conf(kind):
            return "process state"
        if issubclass(kind, (airflow.operator_class, airflow.mapped_class)):
            # A task that moves into a group gives the same output.
            return f"task {value.task_id.rpartition('.')[2]}"
        if issubclass(kind, (airflow.dag_class, airflow.group_class, logging.Logger)):
            return kind.__name__
        if issubclass(kind, (FunctionType, type, ModuleType)):
            return code.link(self.user, value)
        if issubclass(kind, datetime.datetime) and value.microsecond == MARK:
            return from_now(value)
        # A library read the clock for it. The last microsecond of a day is a literal.
        if issubclass(kind, (datetime.datetime, datetime.time)) and 0 < value.microsecond < 999_999:
            return "a time read from the clock"
        if issubclass(kind, (datetime.date, datetime.time, datetime.timedelta, datetime.tzinfo)):
            return ADDRESS.sub("", str(value))
        if issubclass(kind, dict):
            items = sorted(f"{self.of(key, depth)}:{self.of(item, depth)}" for key, item in value.items())
            return "{" + ",".join(items) + "}"
        if issubclass(kind, (list, tuple, deque)):
            return "[" + ",".join(self.of(item, depth) for item in value) + "]"
        if issubclass(kind, (set, frozenset)):
            return "{" + ",".join(sorted(self.of(item, depth) for item in value)) + "}"
        if depth >= DEEPEST_OBJECT:
            return kind.__name__
        return code.link(self.user, kind) + self.of(state_of(value), depth + 1)


def is_airflows_conf(kind: type) -> bool:
    """It names every folder of the deployment, and a task that reads one setting uses none of them."""
    return kind.__module__.startswith("airflow.") and issubclass(kind, configparser.RawConfigParser)


def state_of(value: Any) -> object:
    kind = type(value)
    if kind is MethodType:
        return [value.__func__, value.__self__]
    if kind is BuiltinFunctionType:
        return value.__qualname__
    if issubclass(kind, functools.partial):
        return [value.func, value.args, value.keywords]
    if issubclass(kind, (staticmethod, classmethod)):
        return value.__func__
    if issubclass(kind, property):
        return [value.fget, value.fset]
    if kind.__name__ == "_TaskDecorator":
        return value.function
    if kind.__name__.startswith("Cron") and kind.__module__.startswith("airflow."):
        return {name: item for name, item in attributes_of(value).items() if name != "description"}
    if kind.__name__ == "DagParam":
        return name_and_default_of(value)
    if kind.__name__ == "mappingproxy" and issubclass(kind, Mapping):
        return dict(value)

    state = attributes_of(value)
    # A DataFrame or an array keeps its content where only pickling sees all of it.
    if kind.__module__.split(".")[0] in ("pandas", "numpy") and hasattr(value, "tolist"):
        return value.tolist()
    if state:
        return state
    try:
        return ADDRESS.sub("", repr(value))
    except Exception:
        return None


def attributes_of(value: object) -> dict[str, object]:
    names = ["__dict__"]
    for owner in type(value).__mro__:
        slots = vars(owner).get("__slots__", ())
        names.extend([slots] if isinstance(slots, str) else slots)
    state: dict[str, object] = {}
    for name in names:
        try:
            attribute = object.__getattribute__(value, name)
        except AttributeError:
            continue
        state.update(attribute if name == "__dict__" else {name: attribute})
    for name in ("__weakref__", "__doc__", "_log"):
        state.pop(name, None)
    return state
