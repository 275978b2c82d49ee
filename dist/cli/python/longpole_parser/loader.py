"""Loads one DAG file inside a worker, and leaves the worker as the next file should find it."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import time
from collections.abc import Iterator
from typing import Any

from .airflow_api import Airflow
from .cosmos_tasks import project_of
from .isolation import Guard
from .request import Tree, empty_record
from .shape import describe_dag
from .watcher import Watcher, is_module_of

# DagBag catches both of these, and reports them as it does any import error.
EXITED = re.compile(r"^SystemExit\b|Received SIGSEGV", re.MULTILINE)
FRAME = re.compile(r'^  File "(.*)", line \d+.*\n(?:    .*\n)*', re.MULTILINE)


class Loader:
    def __init__(self, airflow: Airflow, tree: Tree) -> None:
        self.airflow = airflow
        self.tree = tree
        self.guard = Guard(airflow)
        self.watcher = Watcher(tree)

    def load(self, file: str) -> dict[str, Any]:
        with self.undoing_changes():
            dags, error, seconds = self.import_file(file)
            record = empty_record(self.tree, file, *self.outcome(dags, error), seconds)
            data_files = self.watcher.data_files()
            record["files"] = sorted({file, *map(self.tree.relative, data_files | self.watcher.imported)})
            record["sought"] = self.watcher.sought()
            if record["status"] != "ok":
                return record
            # Cosmos may leave the reading to a dbt process, and any model there can enter or leave its selection.
            projects = {project_of(self.tree, task) for dag in dags for task in dag.tasks}
            record["sought"] += [self.tree.relative(project) + "/" for project in projects if project]
            try:
                path = self.tree.absolute(file)
                record["dags"] = [describe_dag(self.airflow, self.tree, dag, path, data_files) for dag in dags]
            except Exception as failure:
                reason = f"Its tasks could not be described: {type(failure).__name__}: {failure}"
                record.update(status="unread", error=self.tree.without_location(reason).splitlines()[0])
            return record

    def import_file(self, file: str) -> tuple[list[Any], str | None, float]:
        self.guard.need = None
        self.watcher.start()
        started = time.perf_counter()
        try:
            dags, error = self.airflow.load(self.tree.absolute(file))
        except BaseException as failure:
            dags, error = [], f"{type(failure).__name__}: {failure}"
        self.watcher.stop()
        return dags, error, max(0, time.perf_counter() - started - self.watcher.library_seconds)

    def outcome(self, dags: list[Any], error: str | None) -> tuple[str, str | None]:
        if self.guard.need and (error or not dags):
            return "unread", f"It needs {self.guard.need} when it is imported."
        if error is None:
            return "ok", None
        if EXITED.search(error):
            return "unread", "It exited or crashed while it was imported."
        own_frames = FRAME.sub(lambda frame: frame[0] if self.tree.holds(frame[1]) else "", error)
        return "import-error", self.tree.without_location(own_frames).strip()

    @contextlib.contextmanager
    def undoing_changes(self) -> Iterator[None]:
        """The repository's modules are dropped, so each file imports its own and is seen to."""
        modules, path, environment = set(sys.modules), list(sys.path), dict(os.environ)
        yield
        added = sys.modules.keys() - modules
        for name in [name for name in added if is_module_of(self.tree, sys.modules[name])]:
            del sys.modules[name]
        sys.path[:] = path
        if os.environ != environment:
            os.environ.clear()
            os.environ.update(environment)
        os.chdir(self.tree.root)
