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
    # The words of its Jinja templates, some of which name macros.
    template_words: set[str] = field(default_factory=set)
    # The attributes, parameters and strings of its code, some of which name methods or params.
    words: set[str] = field(default_factory=set)
    # A class's methods, which count only where something names them.
    methods: dict[str, Part] = field(default_factory=dict)
    # Its file, and its name there. The name is empty for a whole file.
    label: tuple[str, str] | None = None
    # For a part that is made of many files, the hash of each.
    file_facts: dict[str, str] = field(default_factory=dict)
    is_dbt_project: bool = False

    def reachable(self, with_dbt_projects: bool = True) -> set[Part]:
        found = {self}
        waiting = [self]
        words: set[str] = set()
        methods: list[tuple[str, Part]] = []
        while waiting:
            part = waiting.pop()
            words |= part.words | part.template_words
            methods.extend(part.methods.items())
            following = part.uses if with_dbt_projects else [used for used in part.uses if not used.is_dbt_project]
            if not waiting and found.issuperset(following):
                following = [method for name, method in methods if name in words or ANY_NAME in words]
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
