"""A hash of all that decides a task's work, and of nothing that only decides when it runs."""

from __future__ import annotations

import os
from typing import Any

from .airflow_api import Airflow
from .contents import content_digest
from .cosmos_tasks import CosmosTasks, project_of
from .named_files import NamedFiles
from .parts import Part, Parts, digest
from .request import Tree, is_within
from .values import Values

# Of the settings that every operator has, these bear on how long its work takes.
WORK_SETTINGS = (
    "do_xcom_push",
    "execution_timeout",
    "executor",
    "executor_config",
    "on_execute_callback",
    "queue",
    "resources",
    "retries",
    "retry_delay",
    "_pre_execute_hook",
    "_post_execute_hook",
    "pre_execute",
    "post_execute",
)
# Bookkeeping that some operators keep beside their arguments, and that repeats their wiring or their defaults.
BOOKKEEPING = frozenset(("_log", "_dag", "default_args", "task_group", "is_setup", "is_teardown", "kwargs_to_upstream"))


class Fingerprinter:
    def __init__(self, airflow: Airflow, tree: Tree, dag: Any, dag_file: str, data_files: set[str]) -> None:
        self.airflow = airflow
        self.tree = tree
        self.dag_file = dag_file
        self.macros = {**(dag.user_defined_macros or {}), **(dag.user_defined_filters or {})}
        self.parts = Parts()
        template_folders = [os.path.dirname(dag.fileloc), *(dag.template_searchpath or [])]
        named_files = NamedFiles(tree, self.parts, dag_file, [tree.absolute(str(path)) for path in template_folders])
        self.values = Values(airflow, tree, self.parts, named_files)
        self.cosmos = CosmosTasks(tree, named_files)
        # Cosmos reads a whole project to make its tasks, but each of them claims its own share.
        projects = {project_of(tree, task) for task in dag.tasks}
        self.data_files = {
            tree.relative(path)
            for path in data_files
            if not any(project and is_within(path, project) for project in projects)
        }

    def of(self, task: Any) -> tuple[str, list[str]]:
        """The task's fingerprint, and the files behind it."""
        root = Part(files={self.tree.relative(self.dag_file), *self.data_files})
        arguments = self.arguments_of(task)
        # The modules inside a packaged DAG cannot be told apart.
        if not self.dag_file.endswith(".py"):
            root.facts.append(content_digest(self.dag_file))
        project = project_of(self.tree, task)
        if project:
            arguments = self.cosmos.link(root, task, project, arguments)
        root.facts.append(self.values.describe([self.airflow.class_of(task), arguments], root))
        self.parts.fill_all()

        if self.macros:
            words = {word for part in root.reachable() for word in part.template_words}
            used = {name: macro for name, macro in self.macros.items() if name in words}
            root.facts.extend(self.values.describe(macro, root) for macro in sorted(used.items()))
            self.parts.fill_all()

        parts = root.reachable()
        facts = sorted({"\n".join(part.facts) for part in parts})
        return digest("\n".join(facts)), sorted({file for part in parts for file in part.files})

    def arguments_of(self, task: Any) -> dict[str, Any]:
        if self.airflow.is_mapped(task):
            own = dict(task.partial_kwargs)
            for name in ("expand_input", "op_kwargs_expand_input", "python_callable"):
                own[name] = getattr(task, name, None)
        else:
            own = vars(task)
        common = self.airflow.base_attributes | self.airflow.base_parameters | BOOKKEEPING
        arguments = {name: value for name, value in own.items() if name not in common and "Operator__" not in name}
        arguments.update({name: own[name] for name in WORK_SETTINGS if name in own})
        params = task.params or {}
        arguments["params"] = params.dump() if hasattr(params, "dump") else dict(params)
        return arguments
