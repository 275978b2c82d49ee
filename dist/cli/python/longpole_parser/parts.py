"""The things that a task depends on, as a graph. Functions call each other in circles, so it is no tree."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Callable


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

    def reachable(self) -> set[Part]:
        found = {self}
        waiting = [self]
        while waiting:
            for part in waiting.pop().uses:
                if part not in found:
                    found.add(part)
                    waiting.append(part)
        return found


class Parts:
    """Describes each thing once, however many tasks use it."""

    def __init__(self) -> None:
        self.known: dict[Hashable, Part] = {}
        self.unfilled: list[tuple[Part, Callable[[Part], None]]] = []

    def link(self, user: Part, key: Hashable, fill: Callable[[Part], None]) -> None:
        if key not in self.known:
            self.known[key] = Part()
            self.unfilled.append((self.known[key], fill))
        user.uses.append(self.known[key])

    def fill_all(self) -> None:
        """Filling is put off until now so that a long chain of calls needs no deep recursion."""
        while self.unfilled:
            part, fill = self.unfilled.pop()
            fill(part)
            part.facts = [digest("\n".join(part.facts))]
