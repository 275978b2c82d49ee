"""The tasks that a branch may choose, as far as its code spells them out."""

from __future__ import annotations

import ast
import inspect
import os
from collections.abc import Iterator
from types import FunctionType
from typing import Any

from .airflow_api import Airflow
from .live_code import closure_of
from .spelling import FUNCTIONS
from .syntax import source_of

FOLLOWED = ("follow_task_ids_if_true", "follow_task_ids_if_false")


def describe_choices(airflow: Airflow, task: Any) -> list[list[str] | None] | None:
    """Each choice is the ids that it follows, or None if they are worked out. None for a task that is no branch."""
    operator: Any = airflow.class_of(task)
    if not any("Branch" in owner.__name__ and owner.__module__.startswith("airflow.") for owner in operator.__mro__):
        return None
    if all(hasattr(task, name) for name in FOLLOWED):
        return [ids_in(getattr(task, name)) for name in FOLLOWED]
    function = airflow.setting(task, "python_callable") or getattr(operator, "choose_branch", None)
    function = inspect.unwrap(function) if callable(function) else None
    if not isinstance(function, FunctionType):
        return [None]
    code = function.__code__
    source = source_of(os.path.normpath(code.co_filename))
    nodes = source.functions.get((code.co_firstlineno, code.co_name), []) if source else []
    if len(nodes) != 1:
        return [None]
    scope = {**function.__globals__, **closure_of(function)}
    constants = {name: value for name, value in scope.items() if name not in code.co_varnames}
    return [choice for value in returned_by(nodes[0]) for choice in choices_of(value, constants)] or [None]


def returned_by(function: ast.AST) -> Iterator[ast.expr]:
    if isinstance(function, ast.Lambda):
        yield function.body
        return
    waiting = list(ast.iter_child_nodes(function))
    while waiting:
        node = waiting.pop(0)
        if isinstance(node, ast.Return):
            yield node.value or ast.Constant(None)
        elif not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            waiting.extend(ast.iter_child_nodes(node))


def choices_of(value: ast.expr, constants: dict[str, Any]) -> list[list[str] | None]:
    if isinstance(value, ast.IfExp):
        return choices_of(value.body, constants) + choices_of(value.orelse, constants)
    if isinstance(value, ast.Constant) and value.value is None:
        return [[]]
    ids: list[str] = []
    for item in value.elts if isinstance(value, (ast.List, ast.Tuple, ast.Set)) else [value]:
        known = ids_in(item.value if isinstance(item, ast.Constant) else constants.get(getattr(item, "id", "")))
        if known is None:
            return [None]
        ids += known
    return [ids]


def ids_in(value: object) -> list[str] | None:
    ids = list(value) if isinstance(value, (list, tuple, set)) else [value]
    return ids if all(type(each) is str and "{{" not in each and "stand_in_" not in each for each in ids) else None
