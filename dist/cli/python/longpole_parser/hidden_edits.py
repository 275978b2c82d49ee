"""Edits whose effect no parse shows, so that another edit to the same file must not answer for them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from .contents import text_of, yaml_of
from .definitions import syntax_of
from .labels import DATA_FILES
from .syntax import dotted_name

PRODUCTION = re.compile(r"(^|[-_])(prod|prd|production|live)($|[-_])", re.IGNORECASE)
# A call or an assignment that starts with one of these changes the process that every task runs in.
PROCESS_MODULES = frozenset(
    ("os", "socket", "time", "resource", "locale", "signal", "gc", "multiprocessing", "environ")
)


def has_hidden_edit(path: str, old: str) -> bool:
    return sorted(hidden_parts(path)) != sorted(hidden_parts(old))


def hidden_parts(path: str) -> Iterator[str]:
    if path.endswith(DATA_FILES):
        yield from production_entries(yaml_of(text_of(path) or ""))
    module = syntax_of(path) if path.endswith(".py") else None
    if module is None:
        return
    libraries = {
        alias.asname or alias.name for each in module.body if isinstance(each, ast.Import) for alias in each.names
    }
    for statement in module.body:
        if changes_the_process(statement, libraries):
            yield ast.dump(statement)
    for node in ast.walk(module):
        for key, value in zip(node.keys, node.values) if isinstance(node, ast.Dict) else ():
            if isinstance(key, ast.Constant) and PRODUCTION.search(str(key.value)):
                yield ast.dump(value)


def changes_the_process(statement: ast.stmt, libraries: set[str]) -> bool:
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        name = dotted_name(statement.value.func)
        return name[:1] == ("setattr",) or (len(name) > 1 and name[0] in PROCESS_MODULES and name[-1] != "sleep")
    for target in statement.targets if isinstance(statement, ast.Assign) else []:
        name = dotted_name(target.value) if isinstance(target, (ast.Subscript, ast.Attribute)) else ()
        if name and (name[0] in PROCESS_MODULES or name[0] in libraries):
            return True
    return False


def production_entries(data: object) -> Iterator[str]:
    """A job seldom loads the DAGs as production, so it picks another entry."""
    if isinstance(data, list):
        for item in data:
            yield from production_entries(item)
    for key, value in data.items() if isinstance(data, dict) else ():
        yield from [repr(value)] if PRODUCTION.search(str(key)) else production_entries(value)
