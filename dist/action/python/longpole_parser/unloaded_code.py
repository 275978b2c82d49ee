"""Follows code that is only imported when a task runs. It is read and never run: it is often slow or needs secrets."""

from __future__ import annotations

import ast
import os
import sys
from collections.abc import Iterable
from typing import Callable

from .contents import content_digest
from .parts import Part, Parts
from .request import Tree
from .syntax import FUNCTIONS, Summary, source_of


class UnloadedCode:
    def __init__(self, tree: Tree, parts: Parts, link_from_code: Callable[[Part, str, Summary], None]) -> None:
        self.tree = tree
        self.parts = parts
        self.link_from_code = link_from_code

    def link_imports(
        self, user: Part, path: str, imports: Iterable[ast.Import | ast.ImportFrom], names: Iterable[tuple[str, ...]]
    ) -> None:
        """Links what `names` reach through these import statements of the file at `path`."""
        for statement in imports:
            for alias in statement.names:
                target = alias.name.split(".")
                folders = self.import_roots(path)
                if isinstance(statement, ast.ImportFrom):
                    target = (statement.module.split(".") if statement.module else []) + target
                    if statement.level:
                        folders = [os.path.normpath(os.path.join(path, *[".."] * statement.level))]
                elif not alias.asname:
                    target = target[:1]
                bound = alias.asname or alias.name.split(".")[0]
                for name in names:
                    if bound == "*":
                        self.link_dotted(user, folders, [*target[:-1], *name])
                    elif name[0] == bound:
                        self.link_dotted(user, folders, [*target, *name[1:]])

    def import_roots(self, importer: str) -> list[str]:
        roots = [folder for folder in map(os.path.abspath, sys.path) if self.tree.holds(folder)]
        for name, finder in list(sys.modules.items()):
            if name.startswith("__editable__"):
                roots.extend(os.path.dirname(path) for path in getattr(finder, "MAPPING", {}).values())
        # A script finds the modules beside it.
        return [root for root in [*roots, os.path.dirname(importer)] if self.tree.holds(root)]

    def link_dotted(self, user: Part, folders: list[str], name: list[str]) -> None:
        """The longest start of the name that is a file is the module, and the rest is looked up in it."""
        for length in range(len(name), -1, -1):
            for folder in folders:
                stem = os.path.join(folder, *name[:length])
                for path in (os.path.join(stem, "__init__.py"), stem + ".py"):
                    if (length or len(folders) == 1) and self.tree.holds(path) and os.path.isfile(path):
                        self.link(user, path, tuple(name[length:]))
                        return

    def link(self, user: Part, path: str, name: tuple[str, ...] = ()) -> None:
        """With no name, the whole file is linked."""
        self.parts.link(user, ("unloaded", path, name), lambda part: self.fill(part, path, name))

    def fill(self, part: Part, path: str, name: tuple[str, ...]) -> None:
        part.files.add(self.tree.relative(path))
        source = source_of(path)
        if source is None:
            part.facts.append(content_digest(path))
            return
        imports: list[ast.Import | ast.ImportFrom] = []
        used = {name} if name else set()
        for statement in source.module.body:
            summary = source.summary(statement)
            if not isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
                imports.extend(summary.imports)
            if isinstance(statement, (ast.Import, ast.ImportFrom)):
                bound = {(alias.asname or alias.name.split(".")[0],) for alias in statement.names}
                if name and name[:1] in bound:
                    part.facts.append(origin_of(statement, name[0]))
                elif not name:
                    used |= bound
            elif not name or bears_on(statement, name[0]):
                part.facts.append(summary.digest)
                self.link_from_code(part, path, summary)
                for other in summary.names:
                    self.link(part, path, other)
        self.link_imports(part, path, imports, used)


def origin_of(statement: ast.Import | ast.ImportFrom, bound: str) -> str:
    """Where one name comes from, whatever else the statement imports."""
    names = [alias.name for alias in statement.names if (alias.asname or alias.name.split(".")[0]) == bound]
    return f"{getattr(statement, 'module', '')}:{names}"


def bears_on(statement: ast.stmt, name: str) -> bool:
    if isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
        return statement.name == name
    if isinstance(statement, (ast.Assign, ast.AnnAssign, ast.AugAssign)):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        return any(isinstance(node, ast.Name) and node.id == name for target in targets for node in ast.walk(target))
    # A call, a loop or a condition at the top of a module may change anything in it.
    return True
