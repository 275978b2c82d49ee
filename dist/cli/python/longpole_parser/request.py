"""What was asked for, and the two copies of the repository that it names."""

from __future__ import annotations

import json
import os
import re
import sys
from dataclasses import dataclass, field

# Airflow names a DAG file's module after a hash of its absolute path.
MODULE_PREFIX = re.compile(r"unusual_prefix_[0-9a-f]{40}_")


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


@dataclass(frozen=True)
class Tree:
    """The side that is being loaded. Both take their turn at `root`, so that no path tells them apart."""

    root: str
    # Where the other side waits, if there is one.
    other: str | None
    dags_folder: str
    # What production has as AIRFLOW_HOME: the folder that holds dags/, plugins/ and config/.
    project: str
    # The real checkout.
    origin: str
    # The files and the folders of each dbt project, by its folder. A folder among them ends in a slash.
    dbt_projects: dict[str, list[str]] = field(compare=False)
    # The variables-file, if each side has its own.
    variables_file: str | None

    def holds(self, path: object) -> bool:
        return isinstance(path, str) and is_within(path, self.root)

    def relative(self, path: str) -> str:
        return path[len(self.root) + 1 :] if path.startswith(self.root + "/") else os.path.relpath(path, self.root)

    def absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.root, path))

    def on_other_side(self, path: str) -> str:
        return os.path.join(self.other or os.devnull, self.relative(path))

    def without_location(self, text: str) -> str:
        text = text.replace(self.root + "/", "").replace(self.root, ".")
        return MODULE_PREFIX.sub("", text.replace(sys.prefix + "/bin/", ""))

    def is_git_ignored(self, path: str) -> bool:
        """Ignored entries are not copied, but linked to the real checkout."""
        return not self.holds(os.path.realpath(path))

    def is_in_checkout(self, real: str) -> bool:
        """Takes a path with no links in it. A virtual environment that is kept in the checkout is no part of it."""
        if not is_within(real, self.origin) or self.holds(real) or "site-packages" in real[len(self.origin) :]:
            return False
        prefixes = map(os.path.realpath, (sys.prefix, sys.base_prefix))
        return not any(is_within(real, prefix) and not is_within(self.origin, prefix) for prefix in prefixes)

    def moved(self, path: str) -> str:
        """Turns a path that leads into the checkout, or into this copy by a link, to this copy."""
        if self.holds(path):
            return path
        real = os.path.realpath(path)
        if self.is_in_checkout(real):
            return self.absolute(os.path.relpath(real, self.origin))
        return real if self.holds(real) else path


@dataclass(frozen=True)
class Request:
    tree: Tree
    changed: frozenset[str]
    untracked: frozenset[str]
    # Where Longpole was started, which relative paths in the environment start from.
    started_in: str
    prepare: str | None
    # Those of the side that is in place, and the other side's.
    variables: dict[str, str]
    other_variables: dict[str, str]
    # The names of the job's environment variables that look secret.
    withheld: frozenset[str]
    file_seconds: float
    output: str


def read_request(path: str) -> Request:
    with open(path, encoding="utf-8") as file:
        given = json.load(file)
    root, origin = os.path.realpath(given["head"]), os.path.realpath(given["origin"])
    dags_folder = os.path.normpath(os.path.join(root, given["dags_folder"]))
    project = root if dags_folder == root else os.path.dirname(dags_folder)
    other = given["base"] and os.path.realpath(given["base"])
    return Request(
        tree=Tree(root, other, dags_folder, project, origin, given["dbt_projects"], given["variables_file"]),
        changed=frozenset(given["changed"]),
        untracked=frozenset(given["untracked"]),
        started_in=given["started_in"],
        prepare=given["prepare"],
        variables=given["variables"],
        other_variables=given["base_variables"],
        withheld=frozenset(given["withheld"]),
        file_seconds=given["file_seconds"],
        output=given["output"],
    )
