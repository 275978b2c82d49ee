"""Which DAG files could come out different at the base, and so have to be parsed there too."""

from __future__ import annotations

import os
import re
from typing import Any

from .request import Request

NEVER_LOADED = re.compile(r"^(\.github|docs?|tests?)/|\.(md|rst|png|jpg|svg)$|(^|/)(\.gitignore|LICENSE)$")
# Modules and scripts are found by name, so a listing of their folder does not show everyone who uses them.
FOUND_BY_NAME = (".py", ".sql", ".sh")


class BaseSelection:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.reached: set[str] = set()
        self.unclaimed = set(request.changed)

    def note(self, record: dict[str, Any], sought: list[str]) -> None:
        """Takes in a file's result at the head. `sought` has the folders that it listed and the files it missed."""
        used = set(record["files"])
        for dag in record["dags"]:
            for task in dag["tasks"]:
                used.update(task["files"])
        claimed = self.changes_among(used)
        looked_for = self.changes_among(set(sought))
        if claimed or looked_for or record["status"] != "ok":
            self.reached.add(record["file"])
        self.unclaimed -= claimed
        self.unclaimed -= {path for path in looked_for if not path.endswith(FOUND_BY_NAME)}

    def choose(self, head_files: list[str], base_files: list[str]) -> list[str]:
        for path in self.unclaimed.difference(base_files):
            # os.path.exists leaves no trace, nor does a read by a subprocess or by C code. An import always does.
            may_be_unseen = self.is_added_or_removed(path) or not path.endswith(".py")
            if may_be_unseen and not NEVER_LOADED.search(path):
                return base_files
        unaffected = set(head_files) - self.reached
        return [file for file in base_files if file not in unaffected]

    def changes_among(self, paths: set[str]) -> set[str]:
        folders = tuple("" if path == "./" else path for path in paths if path.endswith("/"))
        return {path for path in self.request.changed if path in paths or path.startswith(folders)}

    def is_added_or_removed(self, path: str) -> bool:
        trees = (self.request.head, self.request.base)
        return not all(tree and os.path.lexists(tree.absolute(path)) for tree in trees)
