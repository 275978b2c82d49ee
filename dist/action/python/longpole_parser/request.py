"""What was asked for, and the two copies of the repository that it names."""

from __future__ import annotations

import json
import os
import re
import sys
from dataclasses import dataclass
from typing import Any

# Airflow names a DAG file's module after a hash of its absolute path.
MODULE_PREFIX = re.compile(r"unusual_prefix_[0-9a-f]{40}_")


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


@dataclass(frozen=True)
class Tree:
    side: str
    root: str
    dags_folder: str
    origin: str

    def holds(self, path: object) -> bool:
        return isinstance(path, str) and is_within(path, self.root)

    def relative(self, path: str) -> str:
        return os.path.relpath(path, self.root)

    def absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.root, path))

    def without_location(self, text: str) -> str:
        text = text.replace(self.root + "/", "").replace(self.root, ".")
        return MODULE_PREFIX.sub("", text.replace(sys.prefix + "/bin/", ""))

    def is_git_ignored(self, path: str) -> bool:
        """Ignored entries are not copied, but linked to the real checkout."""
        return not self.holds(os.path.realpath(path))


@dataclass(frozen=True)
class Request:
    head: Tree
    base: Tree | None
    changed: frozenset[str]
    file_seconds: float
    output: str


def read_request(path: str) -> Request:
    with open(path, encoding="utf-8") as file:
        given = json.load(file)

    def tree(side: str) -> Tree:
        root = os.path.realpath(given[side])
        dags_folder = os.path.normpath(os.path.join(root, given["dags_folder"]))
        return Tree(side, root, dags_folder, os.path.realpath(given["origin"]))

    return Request(
        head=tree("head"),
        base=tree("base") if given["base"] else None,
        changed=frozenset(given["changed"]),
        file_seconds=given["file_seconds"],
        output=given["output"],
    )


def empty_record(tree: Tree, file: str, status: str, error: str | None, seconds: float = 0) -> dict[str, Any]:
    """The line of output for a file that gave no DAG."""
    return {
        "side": tree.side,
        "file": file,
        "status": status,
        "error": error,
        "seconds": round(seconds, 4),
        "files": [file],
        "dags": [],
    }
