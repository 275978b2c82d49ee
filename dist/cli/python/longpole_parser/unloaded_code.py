"""Follows code that is only imported when a task runs. It is read and never run: it is often slow or needs secrets."""

from __future__ import annotations

import ast
import functools
import os
from collections.abc import Iterable
from typing import Callable

from .branches import is_never_true_in_airflow
from .contents import content_digest
from .parts import Part, Parts
from .request import Tree
from .spelling import FUNCTIONS
from .syntax import PARSED_FILES, Source, Summary, source_of


class UnloadedCode:
    def __init__(
        self,
        tree: Tree,
        parts: Parts,
        link_from_code: Callable[[Part, str, Summary], None],
        roots: list[str],
        packages: dict[str, str],
    ) -> None:
        self.roots = roots
        self.packages = packages
        self.tree = tree
        self.parts = parts
        self.link_from_code = link_from_code

    def link_imports(
        self, user: Part, path: str, imports: Iterable[ast.Import | ast.ImportFrom], names: Iterable[tuple[str, ...]]
    ) -> None:
        """Links what `names` reach through these import statements of the file at `path`."""
        by_first: dict[str, list[tuple[str, ...]]] = {}
        for name in names:
            by_first.setdefault(name[0], []).append(name)
        for statement in imports:
            level = getattr(statement, "level", 0)
            for alias in statement.names:
                target = alias.name.split(".")
                if isinstance(statement, ast.ImportFrom):
                    target = (statement.module.split(".") if statement.module else []) + target
                elif not alias.asname:
                    target = target[:1]
                bound = alias.asname or alias.name.split(".")[0]
                if bound == "*":
                    reached = [[*target[:-1], first] for first in by_first]
                else:
                    reached = [[*target, *name[1:]] for name in by_first.get(bound, [])]
                for dotted in reached:
                    if level:
                        self.link_dotted(user, [os.path.normpath(os.path.join(path, *[".."] * level))], dotted)
                    else:
                        self.link_module(user, path, dotted)

    def link_module(self, user: Part, importer: str, name: list[str]) -> None:
        if name[0] in self.packages:
            self.link_dotted(user, [self.packages[name[0]]], name[1:])
        else:
            # A script finds the modules beside it.
            self.link_dotted(user, [*self.roots, os.path.dirname(importer)], name, shortest=1)

    def folders_of(self, package: str) -> list[str]:
        top, *rest = package.split(".")
        starts = [self.packages[top]] if top in self.packages else [os.path.join(root, top) for root in self.roots]
        return [folder for folder in (os.path.join(start, *rest) for start in starts) if os.path.isdir(folder)]

    def link_dotted(self, user: Part, folders: list[str], name: list[str], shortest: int = 0) -> None:
        """The longest start of the name that is a file is the module, and the rest is looked up in it."""
        for length in range(len(name), shortest - 1, -1):
            for folder in folders:
                path = module_at(os.path.join(folder, *name[:length]))
                if path and self.tree.holds(path):
                    self.link(user, path, tuple(name[length:]))
                    return

    def link(self, user: Part, path: str, name: tuple[str, ...] = ()) -> None:
        """With no name, the whole file is linked."""
        self.parts.link(user, ("unloaded", path, name), lambda part: self.fill(part, path, name))

    def fill(self, part: Part, path: str, name: tuple[str, ...]) -> None:
        file = self.tree.relative(path)
        part.files.add(file)
        part.label = (file, name[0] if name else "")
        source = source_of(path)
        if source is None:
            part.facts.append(content_digest(path))
            return
        outline = outline_of(source)
        used = {name} if name else {(bound,) for bound in outline.origins}
        part.facts.extend(fact for bound in sorted(used) for fact in outline.origins.get(bound[0], []))
        if name:
            self.parts.suspect(part, ("at import", path), lambda inner: self.fill_with(inner, path, outline.loose))
        self.fill_with(part, path, outline.definitions.get(name[0], []) if name else outline.statements)
        self.link_imports(part, path, outline.imports, used)

    def fill_with(self, part: Part, path: str, statements: list[ast.stmt]) -> None:
        source = source_of(path)
        assert source is not None
        outline = outline_of(source)
        part.label = part.label or (self.tree.relative(path), "the top level")
        for statement in statements:
            summary = source.summary(statement)
            part.facts.append(summary.digest)
            self.link_from_code(part, path, summary)
            self.link_imports(part, path, outline.imports, summary.names)
            for first in sorted({name[0] for name in summary.names}):
                part.facts.extend(outline.origins.get(first, []))
                if first in outline.definitions:
                    self.link(part, path, (first,))


class Outline:
    """A module's top-level statements, by the names that they give."""

    def __init__(self, source: Source) -> None:
        self.imports: list[ast.Import | ast.ImportFrom] = []
        self.origins: dict[str, list[str]] = {}
        self.definitions: dict[str, list[ast.stmt]] = {}
        # A call, a loop or a condition at the top of a module may change anything in it.
        self.loose: list[ast.stmt] = []
        self.statements: list[ast.stmt] = []
        for statement in source.module.body:
            if not isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
                self.imports.extend(source.summary(statement).imports)
            if isinstance(statement, (ast.Import, ast.ImportFrom)):
                for alias in statement.names:
                    origin = f"{getattr(statement, 'module', '')}:{alias.name}"
                    self.origins.setdefault(alias.asname or alias.name.split(".")[0], []).append(origin)
                continue
            self.statements.append(statement)
            names = names_given_by(statement)
            for name in names:
                self.definitions.setdefault(name, []).append(statement)
            if not names and not (isinstance(statement, ast.If) and is_never_true_in_airflow(statement.test)):
                self.loose.append(statement)


@functools.lru_cache(maxsize=PARSED_FILES)
def outline_of(source: Source) -> Outline:
    return Outline(source)


@functools.lru_cache(maxsize=None)
def module_at(stem: str) -> str | None:
    return next((path for path in (os.path.join(stem, "__init__.py"), stem + ".py", stem) if is_module(path)), None)


def is_module(path: str) -> bool:
    return path.endswith(".py") and os.path.isfile(path)


def names_given_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
        return {statement.name}
    if isinstance(statement, (ast.Assign, ast.AnnAssign, ast.AugAssign)):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        return {node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)}
    return set()
