"""The things that a task depends on, as a graph. Functions call each other in circles, so it is no tree."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Callable

# Among a part's words, this says that it works out an attribute's name as it runs.
ANY_NAME = "*"


def digest(content: str | bytes) -> str:
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:16]


@dataclass(eq=False)
class Part:
    """A task's arguments, a function, a class or a file."""

    facts: list[str] = field(default_factory=list)
    files: set[str] = field(default_factory=set)
    uses: list[Part] = field(default_factory=list)
    # What it is only suspected of using, such as any file of a folder.
    may_use: list[Part] = field(default_factory=list)
    # The words of its Jinja templates, some of which name macros.
    template_words: set[str] = field(default_factory=set)
    # The attributes, parameters and strings of its code, some of which name methods or params.
    words: set[str] = field(default_factory=set)
    # A class's methods, which count only where something names them.
    methods: dict[str, Part] = field(default_factory=dict)
    # The entries of each table that it reads by a key which it is given or works out.
    tables: list[dict[str, Part]] = field(default_factory=list)
    # The short texts among its values, some of which are such keys.
    texts: set[str] = field(default_factory=set)
    # The folders that it names, and the words that may name files in them.
    folders: set[str] = field(default_factory=set)
    file_names: set[str] = field(default_factory=set)
    # The scripts that it opens or runs, each as it is named and with the folder of the code that names it.
    scripts: set[tuple[str, str | None]] = field(default_factory=set)
    # Its file, and its name there. The name is empty for a whole file.
    label: tuple[str, str] | None = None
    # For a part that is made of many files, the hash of each.
    file_facts: dict[str, str] = field(default_factory=dict)
    is_dbt_project: bool = False

    def reachable(self, only_sure: bool = False, with_dbt_projects: bool = True) -> set[Part]:
        found = {self}
        waiting = [self]
        words: set[str] = set()
        texts: set[str] = set()
        methods: list[tuple[str, Part]] = []
        tables: list[dict[str, Part]] = []
        while waiting:
            part = waiting.pop()
            words |= part.words | part.template_words
            texts |= part.texts
            methods.extend(part.methods.items())
            tables.extend(part.tables)
            following = part.uses if only_sure else part.uses + part.may_use
            following = [used for used in following if with_dbt_projects or not used.is_dbt_project]
            if not waiting and found.issuperset(following):
                following = [method for name, method in methods if name in words]
                following += [table[key] for table in tables for key in table if key in texts or key in words]
            if not waiting and not only_sure and found.issuperset(following):
                following = [method for _, method in methods if ANY_NAME in words]
                following += [entry for table in tables if texts.isdisjoint(table) for entry in table.values()]
            for used in following:
                if used not in found:
                    found.add(used)
                    waiting.append(used)
        return found

    def pieces(self) -> list[tuple[str, str, str]]:
        """The file, the name and the hash of each thing in it that a reader would know by name."""
        own = [(*self.label, "\n".join(self.facts))] if self.label else []
        return own + [(file, "", fact) for file, fact in self.file_facts.items()]


class Parts:
    """Describes each thing once, however many tasks use it."""

    def __init__(self) -> None:
        self.known: dict[Hashable, Part] = {}
        self.unfilled: list[tuple[Part, Callable[[Part], None]]] = []

    def link(self, user: Part, key: Hashable, fill: Callable[[Part], None]) -> None:
        user.uses.append(self.get(key, fill))

    def suspect(self, user: Part, key: Hashable, fill: Callable[[Part], None]) -> None:
        user.may_use.append(self.get(key, fill))

    def get(self, key: Hashable, fill: Callable[[Part], None]) -> Part:
        if key not in self.known:
            self.known[key] = Part()
            self.unfilled.append((self.known[key], fill))
        return self.known[key]

    def fill_all(self) -> None:
        """Filling is put off until now so that a long chain of calls needs no deep recursion."""
        while self.unfilled:
            part, fill = self.unfilled.pop()
            fill(part)
            part.facts = [digest("\n".join(part.facts))]
