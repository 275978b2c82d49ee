"""Sees what a DAG file imports, reads, lists and logs while it loads."""

from __future__ import annotations

import importlib
import logging
import os
import sys
import time
from typing import Any

from .branches import Branches
from .compiler import import_from_source
from .request import Request, Tree


class Watcher:
    def __init__(self, request: Request) -> None:
        self.tree = request.tree
        self.is_watching = False
        self.imported: set[str] = set()
        self.opened: set[str] = set()
        self.listed: set[str] = set()
        # Files that it opened in the real checkout, by a path that could not be turned to this copy.
        self.strayed: set[str] = set()
        self.logged: str | None = None
        self.branches = Branches()
        self.library_seconds = 0.0
        sys.addaudithook(self.on_event)
        import_from_source(request, self.branches, self.imported.add)
        self.time_library_imports()
        self.hear_logs()

    def start(self) -> None:
        for paths in (self.imported, self.opened, self.listed, self.strayed, self.branches.met, self.branches.taken):
            paths.clear()
        self.logged = None
        self.library_seconds = 0.0
        self.is_watching = True

    def stop(self) -> None:
        self.is_watching = False

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self.is_watching or event not in ("open", "os.listdir", "os.scandir") or isinstance(arguments[0], int):
            return
        path = os.path.abspath(os.fsdecode(arguments[0] or "."))
        if "site-packages" in path or (event == "open" and arguments[2] & os.O_WRONLY):
            return
        # Every import lists the folders on sys.path, which says nothing about the file.
        if event != "open" and "importlib" in sys._getframe(1).f_code.co_filename:
            return
        own = self.tree.moved(path)
        if not self.tree.holds(own):
            return
        (self.opened if event == "open" else self.listed).add(own)
        if own != path and not self.tree.holds(os.path.realpath(path)):
            self.strayed.add(own)

    def data_files(self) -> set[str]:
        return {path for path in self.opened - self.imported if os.path.isfile(path)}

    def missed(self) -> list[str]:
        return [self.tree.relative(path) for path in self.opened if not os.path.exists(path)]

    def shared(self) -> list[str]:
        """What both sides get from the real checkout, apart from installed packages."""
        linked = {
            path for path in self.imported | self.data_files() if self.tree.is_in_checkout(os.path.realpath(path))
        }
        strayed = {path + "/" if os.path.isdir(path) else path for path in self.strayed if os.path.exists(path)}
        return sorted(self.tree.relative(path) for path in linked | strayed if "/dbt_packages/" not in path)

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

    def hear_logs(self) -> None:
        """A factory that skips a bad config often says so, and nothing else shows it."""

        def handle(_logger: logging.Logger, record: logging.LogRecord) -> None:
            is_complaint = record.levelno >= logging.ERROR or self.tree.holds(record.pathname)
            if self.is_watching and self.logged is None and record.levelno >= logging.WARNING and is_complaint:
                self.logged = (
                    f"{self.tree.relative(record.pathname)}:{record.lineno}"
                    if self.tree.holds(record.pathname)
                    else record.name
                )

        logging.Logger.handle = handle  # type: ignore[method-assign,assignment]


def is_module_of(tree: Tree, module: object) -> bool:
    # Read from the dictionary, as lazy modules import something for any attribute that they lack.
    attributes = getattr(module, "__dict__", {})
    if attributes.get("__file__"):
        return tree.holds(attributes["__file__"])
    try:
        return any(tree.holds(folder) for folder in attributes.get("__path__", ()))
    except (KeyError, TypeError):
        return False
