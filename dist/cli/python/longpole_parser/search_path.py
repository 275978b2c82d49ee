"""Makes imports find the copy being parsed, and never the real checkout."""

from __future__ import annotations

import functools
import os
import sys
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Callable

from .request import Tree, is_within

# Enough for the shared modules of a large repository, which every DAG file imports afresh.
COMPILED_MODULES = 256


class SearchPath:
    def __init__(self, origin: str) -> None:
        """Takes the real checkout off sys.path, so that importing Airflow loads nothing from it."""
        self.origin = origin
        self.checkout_entries = [entry for entry in sys.path if self.is_in_checkout(entry)]
        sys.path[:] = [entry for entry in sys.path if entry not in self.checkout_entries]

    def is_in_checkout(self, path: str) -> bool:
        real = os.path.realpath(path)
        # A virtual environment is often kept inside the checkout.
        for prefix in map(os.path.realpath, (sys.prefix, sys.base_prefix)):
            if is_within(real, prefix) and not is_within(self.origin, prefix):
                return False
        return is_within(real, self.origin) and "site-packages" not in real[len(self.origin) :]

    def moved(self, path: str, tree: Tree) -> str:
        if not self.is_in_checkout(path):
            return path
        return tree.absolute(os.path.relpath(os.path.realpath(path), self.origin))

    def enter(self, tree: Tree) -> None:
        project = os.path.dirname(tree.dags_folder) if tree.dags_folder != tree.root else tree.root
        plugins = os.path.join(project, "plugins")
        sys.path[:0] = [self.moved(entry, tree) for entry in self.checkout_entries]
        # Last, as in Airflow: a DAG file named like a library must not hide it.
        sys.path.extend([tree.dags_folder, plugins, tree.root])
        self.move_editable_installs(tree)

        if os.environ.get("PYTHONPATH"):
            entries = os.environ["PYTHONPATH"].split(os.pathsep)
            os.environ["PYTHONPATH"] = os.pathsep.join(self.moved(entry, tree) for entry in entries)
        # DAG files build paths from these.
        os.environ["AIRFLOW_HOME"] = project
        os.environ["AIRFLOW__CORE__DAGS_FOLDER"] = tree.dags_folder
        os.environ["AIRFLOW__CORE__PLUGINS_FOLDER"] = plugins
        vars(sys.modules["airflow.settings"]).update(AIRFLOW_HOME=project, DAGS_FOLDER=tree.dags_folder)
        vars(sys.modules["airflow.configuration"]).update(AIRFLOW_HOME=project)
        os.chdir(tree.root)

    def move_editable_installs(self, tree: Tree) -> None:
        """setuptools serves some editable installs from a finder with tables of its own, not from sys.path."""
        for name, finder in list(sys.modules.items()):
            if not name.startswith("__editable__"):
                continue
            packages = getattr(finder, "MAPPING", {})
            for package, path in packages.items():
                packages[package] = self.moved(path, tree)
            for paths in getattr(finder, "NAMESPACES", {}).values():
                paths[:] = [self.moved(path, tree) for path in paths]


def import_from_source(tree: Tree, on_import: Callable[[str], None]) -> None:
    """Bytecode in a copy may have been compiled from the other side's source, so it is never used."""
    get_library_code = SourceFileLoader.get_code

    @functools.lru_cache(maxsize=COMPILED_MODULES)
    def compiled(path: str) -> CodeType:
        with open(path, "rb") as file:
            return compile(file.read(), path, "exec", dont_inherit=True)

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        path = os.path.abspath(loader.path)
        if not tree.holds(path):
            return get_library_code(loader, name)
        on_import(path)
        return compiled(path)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
