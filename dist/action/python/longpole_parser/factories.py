"""Keeps a slow module that makes DAGs, and that other DAG files import for a helper, from running again for each."""

from __future__ import annotations

import copy
import importlib
import sys
import time
from dataclasses import dataclass
from typing import Any

from .inputs import Inputs
from .watcher import Watcher, is_module_of

# Files that share a module could change it for each other, which is risked only to save this much on each.
LEAST_SECONDS = 0.5
SEEN = ("imported", "opened", "listed", "strayed")


@dataclass(frozen=True)
class Kept:
    """An import, with all that it was seen to do."""

    modules: dict[str, Any]
    seen: dict[str, set[str]]
    answers: dict[tuple[str, str], tuple[str, str | None]]
    values: set[str]
    seconds: float


class Factories:
    def __init__(self, watcher: Watcher, inputs: Inputs, dag_class: type) -> None:
        self.watcher = watcher
        self.inputs = inputs
        self.dag_class = dag_class
        self.kept: dict[str, Kept] = {}
        machinery = vars(importlib.import_module("importlib._bootstrap"))
        self.find_and_load = machinery["_find_and_load"]
        machinery["_find_and_load"] = self.load

    def load(self, name: str, *arguments: Any) -> Any:
        watcher = self.watcher
        # Only before a DAG file has used anything else is all that is seen this import's own.
        if not watcher.is_watching or len(watcher.imported) != 1 or self.inputs.answers or name in sys.modules:
            return self.find_and_load(name, *arguments)
        if name in self.kept:
            return self.restore(name)

        before = {kind: set(getattr(watcher, kind)) for kind in SEEN}
        started = time.perf_counter() - watcher.library_seconds
        module = self.find_and_load(name, *arguments)
        seconds = time.perf_counter() - watcher.library_seconds - started
        if seconds >= LEAST_SECONDS and is_module_of(watcher.tree, module) and self.makes_dags(module):
            modules = {key: each for key, each in list(sys.modules.items()) if is_module_of(watcher.tree, each)}
            modules = {
                key: each for key, each in modules.items() if vars(each).get("__file__") not in before["imported"]
            }
            seen = {kind: getattr(watcher, kind) - before[kind] for kind in SEEN}
            self.kept[name] = Kept(modules, seen, copy.copy(self.inputs.answers), set(self.inputs.values), seconds)
        return module

    def makes_dags(self, module: Any) -> bool:
        return any(issubclass(type(value), self.dag_class) for value in vars(module).values())

    def restore(self, name: str) -> Any:
        kept = self.kept[name]
        sys.modules.update(kept.modules)
        for kind, paths in kept.seen.items():
            getattr(self.watcher, kind).update(paths)
        self.inputs.answers.update(kept.answers)
        self.inputs.values.update(kept.values)
        # Airflow would spend that time on every file.
        self.watcher.library_seconds -= kept.seconds
        return kept.modules[name]
