"""A hash of all that decides a task's work, and the settings and the code that it is made of."""

from __future__ import annotations

import datetime
import os
import time
from dataclasses import dataclass
from typing import Any

from .airflow_api import Airflow
from .airflow_internals import loop_settings_of
from .contents import content_digest
from .cosmos_tasks import CosmosTasks, project_of
from .dbt_tasks import command_lines, describe_dbt, threads_in, without_threads
from .named_files import WORD, NamedFiles
from .parts import Part, Parts, digest
from .request import Tree, is_within
from .search_path import import_roots, own_packages
from .settings import LABELS, WORK, common_settings, kind_of, own_arguments, params_of
from .shown import Shown
from .templates import bad_templates, missing_templates
from .values import Values

SIMPLE = (type(None), bool, int, float)


@dataclass(frozen=True)
class Origin:
    """The load that a DAG came from."""

    dag_file: str
    data_files: set[str]
    changed: frozenset[str]
    # Whether it imported or read a changed file.
    is_reached: bool
    variables: dict[str, str]


def hash_of(parts: set[Part]) -> str:
    return digest("\n".join(sorted({"\n".join(part.facts) for part in parts})))


class Fingerprinter:
    def __init__(self, airflow: Airflow, tree: Tree, dag: Any, origin: Origin, shown: Shown) -> None:
        self.airflow = airflow
        self.tree = tree
        self.dag = dag
        self.origin = origin
        self.shown = shown
        # For Airflow's own defaults, which are no secret.
        self.openly = Shown(airflow, tree, set(), [])
        self.macros = {**(dag.user_defined_macros or {}), **(dag.user_defined_filters or {})}
        self.dag_params = params_of(dag)
        self.plain = common_settings(airflow, airflow.plain_task)
        # The code behind settings that are no task's work, such as a callback.
        self.other_parts: set[Part] = set()
        self.hashes: dict[tuple[object, ...], str] = {}
        self.parts = Parts()
        folders = [
            tree.absolute(str(path)) for path in (os.path.dirname(dag.fileloc), *(dag.template_searchpath or []))
        ]
        self.named_files = NamedFiles(tree, self.parts, origin.dag_file, folders, import_roots(tree), own_packages())
        self.values = Values(airflow, tree, self.parts, self.named_files)
        self.cosmos = CosmosTasks(tree, self.named_files)
        # Cosmos reads a whole project to make its tasks, but each of them claims its own share.
        projects = {project_of(tree, task) for task in dag.tasks}
        self.data_files = {
            tree.relative(path)
            for path in origin.data_files
            if not any(project and is_within(path, project) for project in projects)
        }

    def of(self, task: Any, priced: frozenset[str]) -> dict[str, Any]:
        """`priced` names the settings that a replay prices. They are left out of the work's hash."""
        root = Part(files={self.tree.relative(self.origin.dag_file), *self.data_files})
        # The modules inside a packaged DAG cannot be told apart.
        if self.origin.dag_file.endswith((".zip", ".pyc")):
            root.may_use.append(Part(facts=[content_digest(self.origin.dag_file)]))
        arguments = own_arguments(self.airflow, task)
        given = arguments
        project = project_of(self.tree, task)
        if project:
            arguments = self.cosmos.link(root, task, project, arguments)
        arguments["operator"] = self.airflow.class_of(task)
        arguments.update(loop_settings_of(task))

        settings = {name: self.work(root, name, value) for name, value in arguments.items() if value is not None}
        for name, value in common_settings(self.airflow, task).items():
            if not self.is_default(name, value):
                settings[name] = self.work(root, name, value) if name in WORK else self.other(name, value)
        for line in command_lines(given):
            self.named_files.add_command(root, line if isinstance(line, str) else " ".join(map(str, line)))
        self.named_files.link_within_folders(root)
        settings.update(self.link_context(root, task))

        parts = root.reachable()
        root.facts.sort()
        fingerprint = hash_of(parts)
        root.facts[:] = [fact for fact in root.facts if fact.partition("=")[0] not in priced]
        for name in priced & settings.keys():
            settings[name][0] = "shape"
        work_hash = hash_of(parts)
        sure = root.reachable(only_sure=True)
        sure_hash = hash_of(sure)
        files = {file for part in parts for file in part.files}
        dbt = None if self.airflow.is_mapped(task) else describe_dbt(self.tree, task, given, files)
        if dbt:
            dbt["threads"] = threads_in(root.facts)
            root.facts[:] = without_threads(root.facts)
            dbt["rest_hash"] = hash_of(root.reachable(with_dbt_projects=False))
            dbt["sure_hash"] = hash_of(sure)
        return {
            "fingerprint": fingerprint,
            "work_hash": work_hash,
            "sure_hash": sure_hash,
            "scripts": self.named_files.scripts_among(sure),
            "missing_templates": [
                self.shown.words(name) for name in missing_templates(self.airflow, self.named_files, task)
            ],
            "bad_templates": [
                [self.shown.words(name), line] for name, line in bad_templates(self.airflow, self.named_files, task)
            ],
            "has_ended": self.has_ended(task),
            "dbt": dbt,
            "files": sorted(files),
            "settings": settings,
            "code": self.code_among(parts),
        }

    def has_ended(self, task: Any) -> bool:
        end = self.airflow.setting(task, "end_date")
        return isinstance(end, datetime.datetime) and end != self.dag.end_date and end.timestamp() < time.time()

    def is_default(self, name: str, value: Any) -> bool:
        default = self.plain[name]
        if name in ("start_date", "end_date"):
            return value is None or value == getattr(self.dag, name)
        if name == "weight_rule":
            return self.openly.of(value) == self.openly.of(default)
        is_empty = type(value) in (list, dict, tuple) and not value
        return (is_empty and not default) or (isinstance(value, (*SIMPLE, str, type(default))) and value == default)

    def defaults(self) -> dict[str, Any]:
        """What a task has for each common setting that it does not list."""
        settings = {name: self.other(name, value) for name, value in self.plain.items() if value not in (None, [], {})}
        for name, setting in settings.items():
            setting[2] = self.openly.of(self.plain[name])
        return settings

    def work(self, root: Part, name: str, value: Any) -> list[Any]:
        """A setting's kind, hash and text. Its code has hashes of its own."""
        # Showing an object may fill a cache in it, which the next task that has it would see.
        text = self.shown.of(value)
        description = self.values.describe(value, root)
        root.facts.append(f"{name}={description}")
        return ["work", digest(description), text]

    def other(self, name: str, value: Any, text: str | None = None) -> list[Any]:
        """A setting's kind, hash and text. The hash covers its code."""
        kind = kind_of(name)
        if kind == "label":
            return [kind, digest(self.values.describe_alone(value)), None]
        root = Part()
        root.facts.append(self.values.describe(value, root))
        # Most tasks of a DAG have the same callbacks.
        key = (*root.facts, *root.uses)
        if key not in self.hashes:
            self.parts.fill_all()
            parts = root.reachable()
            self.other_parts |= parts
            self.hashes[key] = hash_of(parts)
        return [kind, self.hashes[key], text or self.shown.of(value)]

    def link_context(self, root: Part, task: Any) -> dict[str, Any]:
        """Links the macros, the labels and the params that the task names, and gives the params as settings."""
        self.parts.fill_all()
        parts = root.reachable()
        template_words = {word for part in parts for word in part.template_words}
        words = template_words.union(*(part.words for part in parts))
        for macro in sorted(item for item in self.macros.items() if item[0] in template_words):
            root.facts.append(self.values.describe(macro, root))
        if "macros" in template_words:
            self.named_files.link_plugin_macros(root, template_words)

        for owner in (task, self.dag):
            for name in sorted(LABELS & words):
                root.facts.append(self.values.describe(getattr(owner, name, None), root))

        if self.tree.variables_file and ("var" in template_words or "Variable" in words):
            self.link_variables(root, self.tree.variables_file, words.union(*(part.texts for part in parts)))
        if "xcom_pull" in words:
            # What it pulls by name is gone once that task has another id.
            pulled = [name for name in self.dag.task_ids if name in words or template_words.issuperset(name.split("."))]
            root.facts.append(f"pulls={sorted(set(pulled) - {task.task_id})}")

        params = params_of(task)
        takes_all = "params" in words and words.isdisjoint(params)
        settings = {}
        for name, value in params.items():
            is_inherited = name in self.dag_params and repr(value) == repr(self.dag_params[name])
            if takes_all or name in words or not is_inherited:
                settings[f"params.{self.shown.words(name)}"] = self.work(root, f"params.{name}", value)
        self.parts.fill_all()
        return settings

    def link_variables(self, root: Part, file: str, words: set[str]) -> None:
        """Links those that the task reads as it runs. Of one that holds JSON, it may read another part."""
        root.files.add(file)
        for key, value in self.origin.variables.items():
            if key in words or words.issuperset(WORD.findall(key)):
                variable = Part(facts=[digest(f"{key}={value}")], files={file}, label=(file, f"Variable {key}"))
                (root.may_use if value.startswith("{") else root.uses).append(variable)

    def code_among(self, parts: set[Part]) -> list[list[str]]:
        """The file, the name and the hash of each function, class and file that the change could have reached."""
        facts: dict[tuple[str, str], list[str]] = {}
        for part in parts:
            for file, name, fact in part.pieces():
                if self.origin.is_reached or file in self.origin.changed:
                    facts.setdefault((file, name), []).append(fact)
        return [[file, name, digest("\n".join(sorted(set(own))))] for (file, name), own in sorted(facts.items())]
