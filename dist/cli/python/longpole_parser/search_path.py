"""Makes imports find the copy being parsed, and never the real checkout or an installed copy of it."""

from __future__ import annotations

import glob
import importlib.util
import json
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from .configuration import plugins_folder, working_folder
from .request import Tree


class SearchPath:
    def __init__(self, tree: Tree) -> None:
        """Takes the repository off sys.path, so that importing Airflow loads nothing from it."""
        self.tree = tree
        named = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if tree.holds(entry)]
        installed = [entry for entry in sys.path if tree.holds(tree.moved(entry))]
        sys.path[:] = [entry for entry in sys.path if entry not in installed]
        self.first = list(dict.fromkeys([*named, *map(tree.moved, installed)]))
        # Last, as in Airflow: a DAG file named like a library must not hide it.
        config = os.path.join(tree.project, "config")
        self.last = list(dict.fromkeys([tree.dags_folder, config, plugins_folder(tree), tree.project, tree.root]))
        # Top-level names that no folder on sys.path gives, with the folder or the file of each.
        self.packages = {**installed_copies(tree), **editable_installs(tree)}

    def enter(self) -> None:
        sys.path[:] = [*self.first, *sys.path, *self.last]
        sys.meta_path.insert(0, self)
        os.chdir(working_folder(self.tree))

    def find_spec(self, name: str, path: Any = None, _target: Any = None) -> ModuleSpec | None:
        """Whatever way a top-level name leads into the checkout, it is turned to this copy."""
        if path is not None:
            return None
        if name in self.packages:
            return spec_at(name, self.packages[name])
        spec = PathFinder.find_spec(name)
        if spec is None:
            return None
        places = list(spec.submodule_search_locations or [spec.origin or ""])
        moved = [self.tree.moved(place) for place in places]
        if moved == places:
            return None
        if spec.origin is not None:
            return spec_at(name, moved[0])
        spec.submodule_search_locations = moved
        return spec


def import_roots(tree: Tree) -> list[str]:
    """The repository's folders on sys.path, with those that the DAG file has put there."""
    return [folder for folder in map(tree.moved, map(os.path.abspath, sys.path)) if tree.holds(folder)]


def own_packages() -> dict[str, str]:
    """Those of the search path that this process has entered."""
    return next((finder.packages for finder in sys.meta_path if isinstance(finder, SearchPath)), {})


def spec_at(name: str, place: str) -> ModuleSpec | None:
    if os.path.isfile(place):
        return importlib.util.spec_from_file_location(name, place)
    if not os.path.isdir(place):
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    initialiser = os.path.join(place, "__init__.py")
    if os.path.isfile(initialiser):
        return importlib.util.spec_from_file_location(name, initialiser, submodule_search_locations=[place])
    spec = ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = [place]
    return spec


def editable_installs(tree: Tree) -> dict[str, str]:
    """setuptools serves some editable installs from a finder with tables of its own, not from sys.path."""
    packages = {}
    for module_name, finder in list(sys.modules.items()):
        if not module_name.startswith("__editable__"):
            continue
        mapping = getattr(finder, "MAPPING", {})
        for name, path in mapping.items():
            mapping[name] = tree.moved(path)
            if tree.holds(mapping[name]) and "." not in name:
                packages[name] = mapping[name] if os.path.isdir(path) else mapping[name] + ".py"
        for paths in getattr(finder, "NAMESPACES", {}).values():
            paths[:] = map(tree.moved, paths)
    return packages


def installed_copies(tree: Tree) -> dict[str, str]:
    """What `pip install .` put in site-packages has the code of one side only."""
    packages = {}
    for entry in sys.path:
        for note in glob.glob(os.path.join(glob.escape(entry), "*.dist-info", "direct_url.json")):
            with open(note, encoding="utf-8") as file:
                if not json.load(file).get("url", "").startswith("file:"):
                    continue
            for name, files in modules_installed_by(os.path.dirname(note)).items():
                place = source_among(tree, name, files)
                if place:
                    packages[name] = place
    return packages


def modules_installed_by(metadata: str) -> dict[str, list[str]]:
    """For each top-level name, its Python files from that name down."""
    modules: dict[str, list[str]] = {}
    record = os.path.join(metadata, "RECORD")
    if os.path.isfile(record):
        with open(record, encoding="utf-8") as file:
            for line in file:
                path = line.split(",")[0]
                name = os.path.splitext(path.split("/")[0])[0]
                if path.endswith(".py") and name.isidentifier() and not name.startswith("__editable__"):
                    modules.setdefault(name, []).append(path)
    return modules


def source_among(tree: Tree, name: str, files: list[str]) -> str | None:
    """The shallowest folder or file of that name which has most of what was installed."""
    top = files[0].split("/")[0]
    for parent, folders, names in sorted(walk_sources(tree.root), key=lambda step: step[0].count("/")):
        if top in folders or top in names:
            present = [file for file in files if os.path.isfile(os.path.join(parent, file))]
            if 2 * len(present) >= len(files):
                return os.path.join(parent, top)
    present = [file for file in files if os.path.isfile(tree.absolute(file[len(name) + 1 :]))]
    return tree.root if len(present) > 1 and 2 * len(present) >= len(files) else None


def walk_sources(root: str) -> list[tuple[str, list[str], list[str]]]:
    """Leaves out what is hidden, and what a build or an install made."""
    steps = []
    for parent, folders, names in os.walk(root):
        folders[:] = sorted(
            name for name in folders if name[0] != "." and name not in ("build", "node_modules", "site-packages")
        )
        steps.append((parent, folders, names))
    return steps
