"""Sees what a DAG file imports, reads and lists while it loads."""

from __future__ import annotations

import importlib
import os
import sys
import time
from typing import Any

from .request import Tree
from .search_path import import_from_source


class Watcher:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.is_watching = False
        self.imported: set[str] = set()
        self.opened: set[str] = set()
        self.listed: set[str] = set()
        self.library_seconds = 0.0
        sys.addaudithook(self.on_event)
        import_from_source(tree, self.imported.add)
        self.time_library_imports()

    def start(self) -> None:
        for paths in (self.imported, self.opened, self.listed):
            paths.clear()
        self.library_seconds = 0.0
        self.is_watching = True

    def stop(self) -> None:
        self.is_watching = False

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "os.listdir", "os.scandir") or not self.is_watching:
            return
        if isinstance(arguments[0], int):
            return
        path = os.path.abspath(os.fsdecode(arguments[0] or "."))
        if not self.tree.holds(path):
            return
        if event == "open":
            if not arguments[2] & os.O_WRONLY:
                self.opened.add(path)
        # Every import lists the folders on sys.path, which says nothing about the file.
        elif "importlib" not in sys._getframe(1).f_code.co_filename:
            self.listed.add(path)

    def data_files(self) -> set[str]:
        return {path for path in self.opened - self.imported if os.path.isfile(path)}

    def sought(self) -> list[str]:
        """Where a file that is added or removed would be noticed."""
        missed = [self.tree.relative(path) for path in self.opened if not os.path.exists(path)]
        return missed + [self.tree.relative(path) + "/" for path in self.listed]

    def time_library_imports(self) -> None:
        """Only the first file in a worker pays for a library, so that time is kept out of every file's."""
        # Both the import statement and import_module go through this function, for modules not yet loaded.
        machinery = vars(importlib.import_module("importlib._bootstrap"))
        find_and_load = machinery["_find_and_load"]

        def timed(*arguments: Any) -> Any:
            before, started = self.library_seconds, time.perf_counter()
            module = find_and_load(*arguments)
            if not is_module_of(self.tree, module):
                self.library_seconds = before + time.perf_counter() - started
            return module

        machinery["_find_and_load"] = timed


def is_module_of(tree: Tree, module: object) -> bool:
    # Read from the dictionary, as lazy modules import something for any attribute that they lack.
    attributes = getattr(module, "__dict__", {})
    if attributes.get("__file__"):
        return tree.holds(attributes["__file__"])
    try:
        return any(tree.holds(folder) for folder in attributes.get("__path__", ()))
    except (KeyError, TypeError):
        return False
