"""The order of the steps: prepare, import Airflow, parse the head, sort the changed files, then parse the base."""

from __future__ import annotations

import gc
import json
import os
import signal
import sys
import tempfile
import traceback
from typing import Any, Callable, Dict

from .airflow_api import Airflow, ImporterError, installed_version
from .configuration import configure_airflow, settle_in
from .guard import Guard
from .harmless import harmless_among, spare_functions
from .hidden_edits import has_hidden_edit
from .imports import ImportScan
from .libraries import preload
from .loader import Loader
from .packages import package_changes
from .records import Record, describe_fault, files_used_by, is_raised_by_longpole, new_record, set_problem
from .request import Request, read_request
from .search_path import SearchPath
from .selection import base_files_to_parse
from .sides import PrepareError, differing, prepare, swap_sides
from .steady import steady_providers
from .usage import Usage
from .workers import parse_files

# Python's own figure is at most 2,000, at which collecting takes a fifth of the time of importing Airflow.
OBJECTS_PER_COLLECTION = 100_000

Write = Callable[[Dict[str, Any]], None]


def main(request_path: str) -> None:
    request = read_request(request_path)
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    # Leaving by an exception lets the workers be ended too.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    with open(request.output, "w", encoding="utf-8") as output, tempfile.TemporaryDirectory() as scratch:

        def write(line: dict[str, Any]) -> None:
            output.write(json.dumps(line) + "\n")
            output.flush()

        try:
            write(read_dags(request, scratch, write))
        except PrepareError as error:
            write({"fatal": "prepare", "error": str(error), "trace": error.output})
        except ImporterError:
            write({"fatal": "importer", "error": "", "trace": traceback.format_exc()})
        except Exception as fault:
            write({"fatal": "longpole", "error": describe_fault(fault), "trace": traceback.format_exc()})


def read_dags(request: Request, scratch: str, write: Write) -> dict[str, Any]:
    """Gives the last line of the output."""
    own_names = configure_airflow(request, scratch)
    prepared_from = prepare(request)
    steady_providers()
    search_path = SearchPath(request.tree)
    version = None
    try:
        version = installed_version()
        write({"airflow": version})
        airflow = Airflow(scratch)
    except Exception as failure:
        if version and is_raised_by_longpole(failure):
            raise
        return {"fatal": "no-airflow", "error": "", "trace": traceback.format_exc()}
    settle_in(request.tree)
    Reading(request, airflow, search_path, Guard(request, airflow, own_names), write).run(prepared_from)
    return {"done": True}


class Reading:
    def __init__(self, request: Request, airflow: Airflow, search_path: SearchPath, guard: Guard, write: Write) -> None:
        self.request = request
        self.tree = request.tree
        self.airflow = airflow
        self.search_path = search_path
        self.guard = guard
        self.write = write

    def run(self, prepared_from: set[str]) -> None:
        request, tree = self.request, self.tree
        head_files = self.airflow.dag_files(tree)
        scan = ImportScan(tree, self.search_path)
        preload(scan.libraries_of(head_files), request.file_seconds)
        # The collector would otherwise write to every page of the libraries, in every worker.
        gc.freeze()
        head = self.parse("head", head_files, scan)
        if tree.other is None:
            return

        packages, package_files = package_changes(tree, request.changed)
        usage = Usage(tree, head)
        harmless = {**harmless_among(request, usage, prepared_from), **package_files}
        spare = spare_functions(request, usage)
        paths = map(tree.absolute, sorted(request.changed & usage.used))
        hidden = [
            tree.relative(path)
            for path in paths
            if os.path.exists(tree.on_other_side(path)) and has_hidden_edit(path, tree.on_other_side(path))
        ]
        # Only the two parses can show that a library calls an unnamed function, or that a DAG reads a label.
        unproven = {
            file
            for file, reason in harmless.items()
            if reason in ("unused", "label", "spelling", "moved") or (reason == "tooling" and file in usage.used)
        }
        changed = request.changed - (harmless.keys() - unproven)
        generated = self.parse_base(head, changed) if changed else set()
        self.write(
            {
                "harmless": harmless,
                "unproven": sorted(unproven),
                "spare_functions": spare,
                "with_hidden_edits": hidden,
                "packages": packages,
                "generated": sorted(generated),
                "prepared_from": sorted(prepared_from),
                "is_swapped": bool(changed),
            }
        )

    def parse_base(self, head: list[Record], changed: frozenset[str]) -> set[str]:
        """Gives the files that `prepare` made differently on the two sides."""
        request, tree = self.request, self.tree
        head_files = [record["file"] for record in head]
        swap_sides(request)
        try:
            prepare(request)
        except PrepareError as error:
            for file in head_files:
                record = set_problem(new_record(file), "prepare", f"prepare failed: {error}", trace=error.output)
                self.write({"side": "base", **record})
            return set()

        base_files = self.airflow.dag_files(tree)
        generated = set()
        if request.prepare:
            used = set(base_files).union(*map(files_used_by, head))
            generated = differing(tree, used - request.changed)
        chosen = base_files_to_parse(tree, head, base_files, changed | generated)
        self.parse("base", chosen, ImportScan(tree, self.search_path))
        # These were in .airflowignore. With no line for the base, their DAGs would pass for unchanged.
        for file in sorted(set(head_files) - set(base_files) - changed - generated):
            self.write({"side": "base", **new_record(file)})
        return generated

    def parse(self, side: str, files: list[str], scan: ImportScan) -> list[Record]:
        """Writes each file's line, and gives it back without the settings of its tasks, which take much memory."""

        def new_loader() -> Loader:
            self.search_path.enter()
            return Loader(self.request, self.airflow, self.guard)

        records: list[Record] = []
        show_progress(side, 0, len(files))
        for record in parse_files(new_loader, files, self.request.file_seconds):
            if record["status"] != "ok":
                scan.complete(record)
            self.write({"side": side, **record})
            for dag in record["dags"]:
                dag["tasks"] = [{"files": {file for task in dag["tasks"] for file in task["files"]}}]
            records.append(record)
            show_progress(side, len(records), len(files))
        return records


def show_progress(side: str, done: int, total: int) -> None:
    print(f"\nlongpole-progress {side} {done} {total}", flush=True)
