"""The line of output for one DAG file."""

from __future__ import annotations

from typing import Any, Dict, Iterable

Record = Dict[str, Any]


def new_record(file: str, seconds: float = 0) -> Record:
    return {
        "file": file,
        "status": "ok",
        "error": None,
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


def set_problem(record: Record, kind: str, error: str, place: str | None = None, names: Iterable[str] = ()) -> Record:
    """The file may be sound, so it is only unread. An error of its own is marked as such afterwards."""
    problem = {"kind": kind, "place": place or record["file"], "names": list(names), "found_at": None}
    record.update(status="unread", error=error, problem=problem, dags=[])
    return record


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
