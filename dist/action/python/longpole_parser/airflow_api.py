"""Everything that is imported from Airflow. Differences between its versions end here."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import os
from typing import Any, Callable

from .request import Tree

# Nearly every DAG file needs these. Imported before the fork, they are paid for once.
COMMON_MODULES = {
    2: ("airflow.decorators.python", "airflow.operators.bash", "airflow.operators.empty"),
    3: ("airflow.providers.standard.operators.bash", "airflow.providers.standard.operators.python"),
}


def first_of(name: str, *modules: str) -> Any:
    for module in modules[:-1]:
        with contextlib.suppress(ImportError, AttributeError):
            return getattr(importlib.import_module(module), name)
    return getattr(importlib.import_module(modules[-1]), name)


class Airflow:
    def __init__(self, scratch: str) -> None:
        self.major = int(first_of("__version__", "airflow").split(".")[0])
        self.bag_class = first_of("DagBag", "airflow.dag_processing.dagbag", "airflow.models.dagbag")
        self.dag_class = self.authoring_class("DAG", "airflow.models.dag")
        self.operator_class = self.authoring_class("BaseOperator", "airflow.models.baseoperator")
        self.sensor_class = self.authoring_class("BaseSensorOperator", "airflow.sensors.base")
        self.group_class = self.authoring_class("TaskGroup", "airflow.utils.task_group")
        self.mapped_class = first_of(
            "MappedOperator", "airflow.sdk.definitions.mappedoperator", "airflow.models.mappedoperator"
        )
        self.base_attributes = frozenset(vars(self.operator_class(task_id="plain")))
        self.base_parameters = frozenset(inspect.signature(self.operator_class.__init__).parameters)
        self.empty_folder = os.path.join(scratch, "empty")
        os.mkdir(self.empty_folder)
        # Airflow would put each template's text in place of its name, which tells whose file it is.
        self.dag_class.resolve_template_files = lambda _dag: None
        for module in COMMON_MODULES.get(self.major, ()):
            with contextlib.suppress(ImportError):
                importlib.import_module(module)

    def authoring_class(self, name: str, module_in_airflow_2: str) -> Any:
        return first_of(name, "airflow.sdk" if self.major >= 3 else module_in_airflow_2)

    def dag_files(self, tree: Tree) -> list[str]:
        """Airflow's own listing, which applies .airflowignore and safe mode."""
        paths = first_of("list_py_file_paths", "airflow.utils.file")(tree.dags_folder)
        return sorted(tree.relative(str(path)) for path in paths)

    def load(self, path: str) -> tuple[list[Any], str | None]:
        """A file's DAGs, and its import error."""
        bag = self.bag_class(dag_folder=self.empty_folder)
        # The listing has applied safe mode already.
        bag.process_file(path, only_if_updated=False, safe_mode=False)
        return list(bag.dags.values()), "\n".join(map(str, bag.import_errors.values())) or None

    def secret_lookups(self) -> list[tuple[type, str, str]]:
        """The class, the method and the name of each way to ask for a Variable or a Connection."""
        lookups = [
            (first_of("Variable", "airflow.models.variable"), "get", "Variable"),
            (first_of("Connection", "airflow.models.connection"), "get_connection_from_secrets", "Connection"),
        ]
        if self.major >= 3:
            lookups += [(first_of(kind, "airflow.sdk"), "get", kind) for kind in ("Variable", "Connection")]
        return lookups

    def before_database_connection(self, listener: Callable[..., None]) -> None:
        engine = getattr(importlib.import_module("airflow.settings"), "engine", None)
        if engine is not None:
            first_of("listen", "sqlalchemy.event")(engine, "do_connect", listener)

    def is_mapped(self, task: object) -> bool:
        return isinstance(task, self.mapped_class)

    def class_of(self, task: Any) -> type:
        operator: type = task.operator_class if self.is_mapped(task) else type(task)
        return operator

    def setting(self, task: Any, name: str) -> Any:
        """A mapped task has no property for some of the arguments that it was given."""
        if self.is_mapped(task) and name in task.partial_kwargs:
            return task.partial_kwargs[name]
        return getattr(task, name, None)

    def is_marker(self, task: Any) -> bool:
        """Whether the scheduler marks the task a success without sending it to a worker."""
        work = ["on_execute_callback", "on_success_callback", "outlets", *(["inlets"] if self.major >= 3 else [])]
        is_empty = getattr(task, "inherits_from_empty_operator", False) or getattr(task, "_is_empty", False)
        return bool(is_empty) and not any(self.setting(task, name) for name in work)

    def priority(self, task: Any) -> int:
        # The rule is a string, an enum or a strategy object, by version. A custom strategy needs a task instance.
        rule = task.weight_rule
        name = str(getattr(rule, "value", rule)) if isinstance(rule, str) else type(rule).__name__
        total: int = task.priority_weight
        for direction in ("downstream", "upstream"):
            if direction in name.lower():
                for task_id in task.get_flat_relative_ids(upstream=direction == "upstream"):
                    total += task.dag.task_dict[task_id].priority_weight
        return total
