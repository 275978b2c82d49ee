"""Which DAG files could come out different at the base, and so have to be parsed there too."""

from __future__ import annotations

import os

from .records import Record, changed_among, files_used_by
from .request import Tree, is_within

# Modules and scripts are found by name, so a listing of their folder does not show everyone who uses them.
FOUND_BY_NAME = (".py", ".sql", ".sh")


def base_files_to_parse(tree: Tree, head: list[Record], base_files: list[str], changed: frozenset[str]) -> list[str]:
    def is_on_both_sides(path: str) -> bool:
        return os.path.lexists(tree.absolute(path)) and os.path.lexists(tree.on_other_side(tree.absolute(path)))

    added_or_removed = {path for path in changed if not is_on_both_sides(path)}
    unaffected = set()
    unseen = set(changed).difference(base_files)
    for record in head:
        used = changed_among(files_used_by(record), changed)
        sought = changed_among(record["sought"], changed) | changed_among(record["listed"], added_or_removed)
        unseen -= used
        unseen -= {path for path in sought if not path.endswith(FOUND_BY_NAME)}
        if not used and not sought and record["status"] == "ok":
            unaffected.add(record["file"])

    # os.path.exists leaves no trace, nor does a read by a subprocess or by C code. An import always does.
    # Files outside the project are seldom read so, and stay unclaimed.
    near = [path for path in unseen if is_within(tree.absolute(path), tree.project)]
    if any(path in added_or_removed or not path.endswith(".py") for path in near):
        return base_files
    return [file for file in base_files if file not in unaffected]
