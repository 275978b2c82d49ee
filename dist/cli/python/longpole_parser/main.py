"""The order of the steps: isolate, import Airflow, parse the head, then what matters of the base."""

from __future__ import annotations

import gc
import json
import signal
import sys
import tempfile
from typing import Any, Callable

from .airflow_api import Airflow
from .isolation import configure_airflow
from .request import Request, empty_record, read_request
from .search_path import SearchPath
from .selection import BaseSelection
from .workers import parse_files


def main(request_path: str) -> None:
    request = read_request(request_path)
    # Leaving by an exception lets the workers be ended too.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    with open(request.output, "w", encoding="utf-8") as output, tempfile.TemporaryDirectory() as scratch:

        def write(line: dict[str, Any]) -> None:
            output.write(json.dumps(line) + "\n")
            output.flush()

        configure_airflow(scratch)
        search_path = SearchPath(request.head.origin)
        try:
            airflow = Airflow(scratch)
        except Exception as error:
            write({"fatal": "no-airflow", "error": f"{type(error).__name__}: {error}".splitlines()[0]})
            return
        # The collector would otherwise write to every one of Airflow's pages, in every worker.
        gc.freeze()
        parse_both(request, airflow, search_path, write)
        write({"done": True})


def parse_both(
    request: Request, airflow: Airflow, search_path: SearchPath, write: Callable[[dict[str, Any]], None]
) -> None:
    selection = BaseSelection(request)
    head_files = airflow.dag_files(request.head)
    for record in parse_files(airflow, search_path, request.head, head_files, request.file_seconds):
        selection.note(record, record.pop("sought", []))
        write(record)
    if request.base is None:
        return

    base_files = airflow.dag_files(request.base)
    chosen = selection.choose(head_files, base_files)
    for record in parse_files(airflow, search_path, request.base, chosen, request.file_seconds):
        record.pop("sought", None)
        write(record)
    # These were in .airflowignore. With no line for the base, their DAGs would pass for unchanged.
    for file in sorted(set(head_files) - set(base_files) - request.changed):
        write(empty_record(request.base, file, "ok", None))
