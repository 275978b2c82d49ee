"""Reads what DAG files import without running them: to load libraries once, and to see past a file's first error."""

from __future__ import annotations

import ast
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.machinery import PathFinder

from .configuration import plugins_folder
from .named_files import NamedFiles
from .parts import Part, Parts
from .records import Record
from .request import Tree
from .search_path import SearchPath, walk_sources
from .spelling import FUNCTIONS


@dataclass
class Needs:
    """What a module asks for as it loads."""

    modules: set[str] = field(default_factory=set)
    # A module, and a name in it or None.
    libraries: set[tuple[str, str | None]] = field(default_factory=set)
    # Only those that it cannot do without: none under an `if` or a `try`.
    missing_libraries: set[str] = field(default_factory=set)


class ImportScan:
    def __init__(self, tree: Tree, search_path: SearchPath) -> None:
        self.tree = tree
        self.search_path = search_path
        self.needs: dict[str, Needs] = {}
        self.installed: dict[str, bool] = {}

    def libraries_of(self, files: list[str]) -> list[tuple[str, str | None]]:
        """A factory loads operators from the plugins by name, so those count too."""
        paths = [self.tree.absolute(file) for file in files]
        for parent, _, names in walk_sources(plugins_folder(self.tree)):
            paths.extend(os.path.join(parent, name) for name in names if name.endswith(".py"))
        libraries = {library for needs in self.reach(paths) for library in needs.libraries}
        return sorted(libraries, key=str)

    def complete(self, record: Record) -> None:
        """Adds what a file that failed would have gone on to use, and the other modules that it will lack."""
        path = self.tree.absolute(record["file"])
        reach = self.reach([path])
        parts, root = Parts(), Part()
        roots = [*self.search_path.first, *self.search_path.last]
        named_files = NamedFiles(self.tree, parts, path, [os.path.dirname(path)], roots, self.search_path.packages)
        named_files.link_file(root, path)
        named_files.link_within_folders(root)
        files = {file for part in root.reachable() for file in part.files}
        files.update(self.tree.relative(module) for needs in reach for module in needs.modules)
        record["files"] = sorted(files.union(record["files"]))

        problem = record["problem"]
        if problem["kind"] == "module":
            module = problem["names"][0]
            problem["found_at"] = self.package_without(module) if "." in module else self.folder_with(module)
            others = set() if problem["found_at"] else {name for needs in reach for name in needs.missing_libraries}
            problem["names"] += sorted(others - {problem["names"][0].split(".")[0]})

    def package_without(self, module: str) -> str | None:
        """The repository's own package, if that is what lacks the module."""
        parents = module.split(".")[:-1]
        folders = [os.path.join(root, *parents) for root in [*self.search_path.first, *self.search_path.last]]
        own = [folder for folder in folders if self.tree.holds(folder) and os.path.isfile(f"{folder}/__init__.py")]
        return self.tree.relative(own[0]) if own and parents[0] != "airflow" else None

    def folder_with(self, module: str) -> str | None:
        """The folder of the repository that would give a top-level module, if it were on PYTHONPATH."""
        for parent, folders, names in sorted(walk_sources(self.tree.root), key=lambda step: step[0].count("/")):
            is_package = module in folders and any(
                name.endswith(".py") for _, _, inner in walk_sources(os.path.join(parent, module)) for name in inner
            )
            if is_package or f"{module}.py" in names:
                return self.tree.relative(parent)
        return None

    def reach(self, paths: list[str]) -> list[Needs]:
        found = set(paths)
        waiting = list(paths)
        while waiting:
            path = waiting.pop()
            if path not in self.needs:
                self.needs[path] = self.needs_of(path)
            waiting.extend(self.needs[path].modules - found)
            found |= self.needs[path].modules
        return [self.needs[path] for path in found]

    def needs_of(self, path: str) -> Needs:
        needs = Needs()
        try:
            with open(path, "rb") as file:
                module = ast.parse(file.read())
        except (OSError, SyntaxError, ValueError):
            return needs
        for statement, is_certain in run_at_import(module.body, True):
            if isinstance(statement, ast.Import):
                for alias in statement.names:
                    self.add_import(needs, alias.name, None, is_certain)
            elif isinstance(statement, ast.ImportFrom) and statement.level:
                folder = os.path.normpath(os.path.join(path, *[".."] * statement.level))
                for alias in statement.names:
                    needs.modules.update(modules_along(folder, f"{statement.module or ''}.{alias.name}"))
            elif isinstance(statement, ast.ImportFrom):
                for alias in statement.names:
                    self.add_import(needs, statement.module or "", alias.name, is_certain)
        return needs

    def add_import(self, needs: Needs, module: str, name: str | None, is_certain: bool) -> None:
        dotted = f"{module}.{name}" if name else module
        top, _, rest = dotted.partition(".")
        if top not in self.search_path.packages:
            folders = (
                self.search_path.first if self.is_installed(top) else self.search_path.first + self.search_path.last
            )
            own = [path for folder in folders for path in modules_along(folder, dotted)]
            if own:
                needs.modules.update(own)
                return
            if self.is_installed(top):
                needs.libraries.add((module, name))
                return
            self.adopt(top, rest.split(".")[0])
        if top in self.search_path.packages:
            needs.modules.update(modules_along(self.search_path.packages[top], rest))
        elif is_certain:
            needs.missing_libraries.add(top)

    def adopt(self, top: str, member: str) -> None:
        """A repository that is itself a package is deployed under a name that only its imports tell."""
        tree = self.tree
        is_named_so = top == os.path.basename(tree.origin).replace("-", "_")
        is_package = tree.dags_folder == tree.root or os.path.isfile(tree.absolute("__init__.py"))
        has_member = (
            bool(member) and os.path.isdir(tree.absolute(member)) or os.path.isfile(tree.absolute(f"{member}.py"))
        )
        if has_member and (is_named_so or is_package):
            self.search_path.packages[top] = tree.root

    def is_installed(self, top: str) -> bool:
        if top not in self.installed:
            spec = PathFinder.find_spec(top)
            places = list(spec.submodule_search_locations or [spec.origin or ""]) if spec else []
            moved = [place for place in map(self.tree.moved, places) if self.tree.holds(place)]
            if moved and len(moved) == len(places):
                self.search_path.packages[top] = moved[0]
            self.installed[top] = top in sys.modules or top in sys.builtin_module_names or bool(places and not moved)
        return self.installed[top]


def modules_along(folder: str, dotted: str) -> list[str]:
    """The files that are run to import a dotted name from a folder."""
    found: list[str] = []
    for segment in filter(None, dotted.split(".")):
        folder = os.path.join(folder, segment)
        found.extend(path for path in (os.path.join(folder, "__init__.py"), folder + ".py") if os.path.isfile(path))
        if not os.path.isdir(folder):
            break
    return found


def run_at_import(statements: list[ast.stmt], is_certain: bool) -> Iterator[tuple[ast.stmt, bool]]:
    for statement in statements:
        if isinstance(statement, ast.With):
            yield from run_at_import(statement.body, is_certain)
        elif isinstance(statement, ast.Try):
            yield from run_at_import(statement.body, False)
        elif not isinstance(statement, (*FUNCTIONS, ast.ClassDef, ast.If)):
            yield statement, is_certain
