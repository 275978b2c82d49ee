"""Loads one DAG file inside a worker, and leaves the worker as the next file should find it."""

from __future__ import annotations

import contextlib
import os
import sys
import time
import traceback
from collections.abc import Iterator
from typing import Any, Callable

from . import steady
from .airflow_api import Airflow
from .configuration import working_folder
from .cosmos_tasks import project_of, turn_cosmos_paths
from .factories import Factories
from .fingerprint import Origin
from .guard import Guard
from .problems import diagnose
from .records import Record, is_raised_by_longpole, new_record, set_fault
from .request import Request
from .shape import describe_dag
from .shown import Shown, without_strange_words
from .watcher import Watcher, is_module_of


class Loader:
    def __init__(self, request: Request, airflow: Airflow, guard: Guard) -> None:
        self.request = request
        self.airflow = airflow
        self.tree = request.tree
        self.guard = guard
        self.watcher = Watcher(request)
        Factories(self.watcher, guard.inputs, airflow.dag_class)
        turn_cosmos_paths(self.tree)
        self.pid = os.getpid()
        self.real_names: dict[str, set[str]] = {}

    def load(self, file: str, on_imported: Callable[[], object]) -> Record:
        record = self.load_once(file, on_imported)
        was_denied = any(each["answer"] == "withheld" for each in record["inputs"])
        if was_denied and record["problem"] and record["problem"]["kind"] in ("error", "environment"):
            # The file could not do without a variable that it only asked for with `getenv`.
            with self.guard.inputs.making_up_variables() as made_up:
                again = self.load_once(file, on_imported)
            record = record if made_up else again
        if record["problem"] and record["problem"]["kind"] == "environment":
            self.look_further(record)
        return record

    def load_once(self, file: str, on_imported: Callable[[], object]) -> Record:
        with self.undoing_changes():
            dags, record = self.attempt(file)
            if record["status"] == "ok":
                on_imported()
                self.add_dags(record, dags)
        return record

    def attempt(self, file: str) -> tuple[list[Any], Record]:
        dags, error, seconds = self.import_file(file)
        record = self.record_so_far(file, seconds)
        if error is not None or (self.guard.refusal and not dags):
            diagnose(record, error or "", self.tree, self.guard)
        return dags, record

    def look_further(self, record: Record) -> None:
        """Loads the file again with any value for each variable that it lacks, so that one report has all it needs."""
        with self.undoing_changes(), self.guard.inputs.making_up_variables() as made_up:
            _, further = self.attempt(record["file"])
        record["files"] = sorted({*record["files"], *further["files"]})
        lacking = [without_strange_words(name, self.tree, record["files"]) for name in made_up]
        record["problem"]["names"] = list(dict.fromkeys([*record["problem"]["names"], *lacking]))
        if further["problem"] and further["problem"]["kind"] in ("module", "file", "network", "database"):
            record["next_problem"] = further["problem"]

    def add_dags(self, record: Record, dags: list[Any]) -> None:
        # Cosmos may leave the reading to a dbt process, and any model there can enter or leave its selection.
        projects = {project_of(self.tree, task) for dag in dags for task in dag.tasks}
        record["sought"] += [self.tree.relative(project) + "/" for project in projects if project]
        try:
            record["dags"] = self.describe(dags, record)
        except Exception as failure:
            set_fault(record, failure)

    def record_so_far(self, file: str, seconds: float) -> Record:
        watcher = self.watcher
        watcher.stop()
        self.guard.inputs.stop()
        record = new_record(file, seconds)
        inputs = self.guard.inputs.listed()
        if self.guard.refusal:
            inputs.append(
                {"kind": "server", "name": self.guard.refusal[0], "answer": "missing", "place": self.guard.refusal[1]}
            )
        files = [file, *map(self.tree.relative, watcher.data_files() | watcher.imported)]
        if self.tree.variables_file and any(each["kind"] == "Variable" for each in inputs):
            files.append(self.tree.variables_file)
        record.update(
            files=self.with_real_names(files),
            sought=watcher.missed(),
            listed=[self.tree.relative(path) + "/" for path in watcher.listed],
            shared=watcher.shared(),
            inputs=inputs,
            logged=watcher.logged,
            branches_met=sorted(watcher.branches.met),
            branches_taken=sorted(watcher.branches.taken),
        )
        return record

    def describe(self, dags: list[Any], record: Record) -> list[dict[str, Any]]:
        shown = Shown(self.airflow, self.tree, self.guard.inputs.values, record["files"], self.guard.unseen)
        is_reached = not self.request.changed.isdisjoint(record["files"]) or self.request.prepare is not None
        path = self.tree.absolute(record["file"])
        origin = Origin(path, self.watcher.data_files(), self.request.changed, is_reached, self.request.variables)
        # Airflow gives a file's DAGs in any order, and both sides must meet what they share in the same one.
        in_order = sorted(dags, key=lambda dag: str(dag.dag_id))
        described = [describe_dag(self.airflow, self.tree, dag, origin, shown) for dag in in_order]
        for dag in described:
            record["files"] = self.with_real_names([*record["files"], *dag.pop("files")])
            for task in dag["tasks"]:
                task["files"] = self.with_real_names(task["files"])
        return described

    def with_real_names(self, files: list[str]) -> list[str]:
        """A file that is reached by a link also goes by its own name, and depends on the link."""
        for file in files:
            if file not in self.real_names:
                path = self.tree.absolute(file)
                real = os.path.realpath(path)
                names = {file}
                if real != path and self.tree.holds(real):
                    names.add(self.tree.relative(real) + ("/" if file.endswith("/") else ""))
                # A link or a submodule can change as a whole.
                names.update(changed for changed in self.request.changed if file.startswith(changed + "/"))
                self.real_names[file] = names
        return sorted({name for file in files for name in self.real_names[file]})

    def import_file(self, file: str) -> tuple[list[Any], str | None, float]:
        steady.start_file()
        self.guard.start()
        self.watcher.start()
        started = time.perf_counter()
        try:
            dags, error = self.airflow.load(self.tree.absolute(file))
        except BaseException as failure:
            # Airflow catches what the DAG file raises. The team's local settings and timetables raise through it.
            if is_raised_by_longpole(failure) and self.tree.root not in traceback.format_exc():
                raise
            dags, error = [], traceback.format_exc()
        # The file forked, and this is its child.
        if os.getpid() != self.pid:
            os._exit(0)
        return dags, error, max(0, time.perf_counter() - started - self.watcher.library_seconds)

    @contextlib.contextmanager
    def undoing_changes(self) -> Iterator[None]:
        """The repository's modules are dropped, so each file imports its own and is seen to."""
        modules, path, environment = set(sys.modules), list(sys.path), dict(os.environ)
        yield
        added = sys.modules.keys() - modules
        for name in [name for name in added if is_module_of(self.tree, sys.modules[name])]:
            del sys.modules[name]
        self.airflow.internals.forget_plugins_and_policies()
        sys.path[:] = path
        if os.environ != environment:
            os.environ.clear()
            os.environ.update(environment)
        os.chdir(working_folder(self.tree))
