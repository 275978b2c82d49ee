"""What the DAG files load, what their tasks lead to, and the words in all of that."""

from __future__ import annotations

import re

from .configuration import plugins_folder
from .contents import files_under, text_of
from .records import Record, changed_among, files_used_by
from .request import Tree

# What comes before a program's name in a command.
RUNS = r"""(?:(?<=["'])|(?<=[&;] )|(?<=-m ))"""


def as_word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])({pattern})(?![^\W_])")


class Usage:
    def __init__(self, tree: Tree, head: list[Record]) -> None:
        self.tree = tree
        self.dag_files = {record["file"] for record in head if record["dags"]}
        self.used: set[str] = set().union(*map(files_used_by, head))
        self.sought = {path for record in head for path in record["sought"] + record["listed"]}
        self.has_shared_files = any(record["shared"] for record in head)
        self.texts: dict[str, str] | None = None

    def has(self, file: str) -> bool:
        return bool(changed_among(self.used, [file]))

    def runs(self, program: str) -> bool:
        return self.mentions(RUNS + program, endings=(".py", ".sh", ".yml", ".yaml"))

    def mentions(self, pattern: str, apart_from: str = "", endings: tuple[str, ...] = ("",)) -> bool:
        if self.texts is None:
            paths = [*map(self.tree.absolute, self.used), *files_under(self.tree, plugins_folder(self.tree))]
            self.texts = {self.tree.relative(path): text_of(path) or "" for path in paths}
        word = as_word(pattern)
        return any(
            word.search(text) for file, text in self.texts.items() if file != apart_from and file.endswith(endings)
        )
