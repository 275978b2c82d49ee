"""Sees which changed branches a load comes to and does not take. Production may take them, to unknown effect."""

from __future__ import annotations

import ast
import builtins
import copy
from collections.abc import Iterator
from typing import Any

from .spelling import FUNCTIONS, drop_annotations, dump_without_locals
from .syntax import dotted_name

HOOK = "__longpole_branch__"


class Branches:
    def __init__(self) -> None:
        # Each is a `file:line`, followed by its arm.
        self.met: set[str] = set()
        self.taken: set[str] = set()
        vars(builtins)[HOOK] = self.note

    def note(self, is_taken: bool, *branches: str) -> None:
        (self.taken if is_taken else self.met).update(branches)

    def mark(self, module: ast.Module, file: str, other_version: ast.Module | None) -> None:
        """Makes the module report on each branch and each function that its other version lacks."""
        known = {text for _, _, text in arms_in(other_version)} if other_version else set()
        old_functions = (
            {(name, essence_of(node)) for name, node in functions_in(other_version.body)} if other_version else set()
        )
        functions = [
            (name, node) for name, node in functions_in(module.body) if (name, essence_of(node)) not in old_functions
        ]
        for node, arm, text in list(arms_in(module)):
            if text in known:
                continue
            branch = f"{file}:{node.lineno} {arm}"
            condition = "iter" if isinstance(node, ast.For) else "test"
            setattr(node, condition, after_call(False, branch, getattr(node, condition)))
            if isinstance(node, ast.IfExp):
                setattr(node, arm, after_call(True, branch, getattr(node, arm)))
            else:
                getattr(node, arm).insert(0, ast.Expr(call(True, branch)))
        for name, function in functions:
            branch = f"{file}:{function.lineno} def:{name}"
            module.body.append(ast.Expr(call(False, branch)))
            function.body.insert(int(ast.get_docstring(function) is not None), ast.Expr(call(True, branch)))


def functions_in(statements: list[ast.stmt], owner: str = "") -> Iterator[tuple[str, Any]]:
    """A module's functions and methods, by their qualified names."""
    for node in statements:
        if isinstance(node, FUNCTIONS):
            yield owner + node.name, node
        elif isinstance(node, ast.ClassDef):
            yield from functions_in(node.body, f"{owner}{node.name}.")


def essence_of(function: Any) -> str:
    bare = copy.deepcopy(function)
    bare.body = bare.body[int(ast.get_docstring(function) is not None) :]
    bare.decorator_list = []
    drop_annotations(ast.Module([bare], []), b"")
    return dump_without_locals(bare)[0]


def arms_in(module: ast.Module) -> Iterator[tuple[Any, str, str]]:
    """Each node, the name of one of its arms, and that arm with its condition as text."""
    for node in ast.walk(module):
        if isinstance(node, ast.For):
            yield node, "body", ast.dump(node)
        elif isinstance(node, ast.IfExp):
            for arm in ("body", "orelse"):
                yield node, arm, ast.dump(node.test) + arm + ast.dump(getattr(node, arm))
        elif isinstance(node, ast.If) and not is_never_true_in_airflow(node.test):
            for arm in ("body", "orelse"):
                statements = getattr(node, arm)
                # An arm that only raises makes no task, and an `elif` answers for itself.
                is_elif = arm == "orelse" and len(statements) == 1 and isinstance(statements[0], ast.If)
                if not is_elif and not all(isinstance(each, (ast.Raise, ast.Pass)) for each in statements):
                    yield node, arm, ast.dump(node.test) + arm + "".join(map(ast.dump, statements))


def is_never_true_in_airflow(test: ast.expr) -> bool:
    is_main = isinstance(test, ast.Compare) and dotted_name(test.left) == ("__name__",)
    return is_main or dotted_name(test)[-1:] == ("TYPE_CHECKING",)


def call(is_taken: bool, branch: str) -> ast.expr:
    return ast.Call(ast.Name(HOOK, ast.Load()), [ast.Constant(is_taken), ast.Constant(branch)], [])


def after_call(is_taken: bool, branch: str, value: ast.expr) -> ast.expr:
    """The hook gives None, so this has the value's own value."""
    return ast.copy_location(ast.BoolOp(ast.Or(), [call(is_taken, branch), value]), value)
