"""Compiles the repository's modules from their source, with a steady clock and with changed branches marked."""

from __future__ import annotations

import ast
import functools
import os
from importlib.abc import SourceLoader
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Callable

from .branches import Branches
from .request import Request
from .steady import UNSTEADY_CALL, Steadier

# Enough for the shared modules of a large repository, which every DAG file imports afresh.
COMPILED_MODULES = 256


def import_from_source(request: Request, branches: Branches, on_import: Callable[[str], None]) -> None:
    """Bytecode in a copy may have been compiled from the other side's source, so it is never used."""
    tree = request.tree
    get_library_code = SourceLoader.get_code

    @functools.lru_cache(maxsize=COMPILED_MODULES)
    def compiled(path: str) -> CodeType:
        with open(path, "rb") as file:
            text = file.read()
        file_name = tree.relative(os.path.realpath(path))
        is_changed = file_name in request.changed
        if not is_changed and not UNSTEADY_CALL.search(text):
            return compile(text, path, "exec", dont_inherit=True)
        module = ast.parse(text, path)
        if is_changed:
            branches.mark(module, file_name, syntax_or_none(tree.on_other_side(tree.absolute(file_name))))
        return compile(ast.fix_missing_locations(Steadier().visit(module)), path, "exec", dont_inherit=True)

    def get_code(loader: SourceLoader, name: str) -> CodeType | None:
        path = os.path.abspath(loader.get_filename(name))
        if "site-packages" not in path:
            path = tree.moved(path)
        # A module inside a zip has no file of its own.
        if not tree.holds(path) or not os.path.isfile(path):
            return get_library_code(loader, name)
        on_import(path)
        return compiled(path)

    # Airflow 3.4 loads a DAG file with a SourceLoader of its own.
    for loader_class in (SourceFileLoader, SourceLoader):
        loader_class.get_code = get_code  # type: ignore[method-assign,assignment]


def syntax_or_none(path: str) -> ast.Module | None:
    try:
        with open(path, "rb") as file:
            return ast.parse(file.read())
    except (OSError, SyntaxError, ValueError):
        return None
