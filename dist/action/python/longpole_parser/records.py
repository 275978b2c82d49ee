"""The line of output for one DAG file."""

from __future__ import annotations

import os
import traceback
from typing import Any, Dict, Iterable

Record = Dict[str, Any]


def new_record(file: str, seconds: float = 0) -> Record:
    return {
        "file": file,
        "status": "ok",
        # Longpole's own words on what went wrong, and another program's, which may hold a secret.
        "error": None,
        "trace": None,
        "problem": None,
        "next_problem": None,
        "seconds": round(seconds, 4),
        "files": [file],
        "shared": [],
        # The files that it did not find and the dbt projects that it renders, and the folders that it listed.
        "sought": [],
        "listed": [],
        "inputs": [],
        "logged": None,
        "branches_met": [],
        "branches_taken": [],
        "dags": [],
    }


def set_problem(
    record: Record, kind: str, error: str = "", place: str | None = None, names: Iterable[str] = (), trace: str = ""
) -> Record:
    """The file may be sound, so it is only unread. An error of its own is marked as such afterwards."""
    problem = {"kind": kind, "place": place or record["file"], "names": list(names), "found_at": None}
    record.update(status="unread", error=error, trace=trace, problem=problem, dags=[])
    return record


def set_fault(record: Record, fault: BaseException) -> Record:
    """For an error in Longpole's own code, which is never the file's fault."""
    return set_problem(record, "description", f"Longpole could not read it: {describe_fault(fault)}.")


def is_raised_by_longpole(failure: BaseException) -> bool:
    """As when Airflow has renamed what the parser imports or calls."""
    if isinstance(failure, ImportError) and (failure.name or "").startswith("airflow."):
        return True
    files = [frame.filename for frame in traceback.extract_tb(failure.__traceback__)]
    return os.path.dirname([file for file in files if "importlib" not in file][-1]) == os.path.dirname(__file__)


def describe_fault(fault: BaseException) -> str:
    """Its class, and the last line of Longpole's that it passed through."""
    frames = traceback.extract_tb(fault.__traceback__)
    own = [frame for frame in frames if os.path.dirname(frame.filename) == os.path.dirname(__file__)][-1]
    return f"{type(fault).__name__} in {os.path.basename(own.filename)}, line {own.lineno}"


def files_used_by(record: Record) -> set[str]:
    """A folder ends in a slash."""
    used = set(record["files"])
    for dag in record["dags"]:
        for task in dag["tasks"]:
            used.update(task["files"])
    return used


def changed_among(used: Iterable[str], changed: Iterable[str]) -> set[str]:
    files = set(used)
    folders = tuple("" if path == "./" else path for path in files if path.endswith("/"))
    return {path for path in changed if path in files or path.startswith(folders)}
