"""Shares a dbt project's files out among the tasks that Cosmos made from it."""

from __future__ import annotations

import functools
import importlib
import os
import re
import sys
from pathlib import PurePath
from typing import Any

from .contents import content_digest, files_under, text_of, without, yaml_of
from .named_files import NamedFiles, endings_of
from .parts import Part
from .request import Tree

NODE_FOLDERS = {"model-paths": "models", "seed-paths": "seeds", "snapshot-paths": "snapshots"}
NODE_SECTIONS = ("models", "seeds", "snapshots")
TEST_KEYS = ("tests", "data_tests")
DOCUMENTATION_KEYS = ("description", "docs", "meta", "version")
# These name the whole project, repeat the node's wiring and documentation, or depend on the machine.
UNHASHED_ARGUMENTS = ("project_dir", "manifest_filepath", "extra_context", "dbt_executable_path")
REF = re.compile(r"""\bref\(\s*(?:["'][^"']+["']\s*,\s*)?["']([^"']+)["']""")


def project_of(tree: Tree, task: Any) -> str | None:
    """The folder of a Cosmos task's project, if that is in the repository."""
    if not any(owner.__module__.startswith("cosmos.") for owner in type(task).__mro__):
        return None
    folder = tree.moved(os.path.abspath(str(getattr(task, "project_dir", None) or os.sep)))
    return folder if tree.holds(folder) else None


def turn_cosmos_paths(tree: Tree) -> None:
    """Has Cosmos read this side's project and manifest, wherever a DAG says that they are."""
    if "cosmos" not in sys.modules:
        return
    config = importlib.import_module("cosmos.config")

    def turn(owner: Any) -> None:
        make = owner.__init__

        @functools.wraps(make)
        def make_here(self: object, *arguments: Any, **options: Any) -> None:
            turned = {name: in_this_copy(tree, value) for name, value in options.items()}
            make(self, *(in_this_copy(tree, value) for value in arguments), **turned)

        owner.__init__ = make_here

    for name in ("ProjectConfig", "RenderConfig", "ExecutionConfig", "ProfileConfig"):
        turn(getattr(config, name))


def in_this_copy(tree: Tree, value: object) -> object:
    if not isinstance(value, (str, PurePath)) or not str(value).startswith("/"):
        return value
    project = re.sub(r"/(target/manifest\.json|profiles\.yml)$", "", str(value))
    paths = [tree.moved(project)] if os.path.exists(project) else list(map(tree.absolute, endings_of(project)))
    found = [path for path in paths if tree.holds(path) and os.path.isfile(os.path.join(path, "dbt_project.yml"))]
    return type(value)(found[0] + str(value)[len(project) :]) if found else value


class Project:
    """For each model, seed and snapshot, what running it and what testing it depend on."""

    def __init__(self, tree: Tree, folder: str) -> None:
        self.tree = tree
        self.shared = Part()
        self.runs: dict[str, Part] = {}
        self.tests: dict[str, Part] = {}
        self.refs: dict[str, list[str]] = {}
        self.ephemeral: set[str] = set()
        config_text = text_of(os.path.join(folder, "dbt_project.yml")) or ""
        config = yaml_of(config_text) or {}

        def folders(key: str, default: str) -> tuple[str, ...]:
            return tuple(os.path.normpath(os.path.join(folder, name)) + "/" for name in config.get(key, [default]))

        node_folders = tuple(path for key, default in NODE_FOLDERS.items() for path in folders(key, default))
        for path in files_under(tree, folder):
            if path.startswith(node_folders) and path.endswith((".yml", ".yaml")):
                self.add_properties(path)
            elif path.startswith(node_folders):
                self.add_node(path)
            elif path.startswith(folders("test-paths", "tests")):
                self.add_singular_test(path)
            else:
                self.add(self.shared, path, content_digest(path))
        # An ephemeral model is compiled into those that select from it. The project's config can make any model one.
        for name, refs in self.refs.items():
            for ref in refs:
                if ref in self.runs and (ref in self.ephemeral or "ephemeral" in config_text):
                    self.runs[name].uses.append(self.runs[ref])

    def add(self, part: Part, path: str, fact: str) -> None:
        part.files.add(self.tree.relative(path))
        part.facts.append(fact)
        part.file_facts[self.tree.relative(path)] = part.file_facts.get(self.tree.relative(path), "") + fact

    def add_node(self, path: str) -> None:
        name = os.path.splitext(os.path.basename(path))[0]
        text = text_of(path) or ""
        self.add(self.runs.setdefault(name, Part()), path, content_digest(path))
        self.refs[name] = REF.findall(text)
        if "ephemeral" in text:
            self.ephemeral.add(name)

    def add_singular_test(self, path: str) -> None:
        tested = REF.findall(text_of(path) or "")
        for part in [self.tests.setdefault(name, Part()) for name in tested] or [self.shared]:
            self.add(part, path, content_digest(path))

    def add_properties(self, path: str) -> None:
        properties = yaml_of(text_of(path) or "")
        if not isinstance(properties, dict):
            self.add(self.shared, path, content_digest(path))
            return
        for section in NODE_SECTIONS:
            for entry in properties.pop(section, None) or []:
                name = str(entry.get("name"))
                self.add(self.tests.setdefault(name, Part()), path, repr(without(entry, DOCUMENTATION_KEYS)))
                settings = without(entry, DOCUMENTATION_KEYS + TEST_KEYS)
                # A column that is listed only to be described or tested changes nothing in the model.
                settings["columns"] = [column for column in settings.get("columns") or [] if len(column) > 1]
                if any(value for key, value in settings.items() if key != "name"):
                    self.add(self.runs.setdefault(name, Part()), path, repr(settings))
                if "ephemeral" in repr(settings):
                    self.ephemeral.add(name)
        rest = without(properties, DOCUMENTATION_KEYS)
        if rest:
            self.add(self.shared, path, repr(rest))


@functools.lru_cache(maxsize=None)
def project_at(tree: Tree, folder: str) -> Project:
    """Only workers call this, and each of them serves one side."""
    return Project(tree, folder)


class CosmosTasks:
    def __init__(self, tree: Tree, named_files: NamedFiles) -> None:
        self.tree = tree
        self.named_files = named_files

    def link(self, user: Part, task: Any, folder: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Links the task's share of the project, and gives the arguments that are still to be hashed."""
        project = project_at(self.tree, folder)
        node = (arguments.get("extra_context") or {}).get("dbt_node_config") or {}
        name = os.path.splitext(os.path.basename(node.get("file_path") or ""))[0]
        command = getattr(task, "base_cmd", None) or [""]
        if name in project.runs and command[0] in ("run", "seed", "snapshot", "test", "build"):
            user.may_use.append(project.shared)
            if command[0] != "test":
                user.uses.append(project.runs[name])
            if command[0] in ("test", "build") and name in project.tests:
                user.uses.append(project.tests[name])
        else:
            self.named_files.suspect_folder(user, folder)
        return {name: value for name, value in arguments.items() if name not in UNHASHED_ARGUMENTS}
