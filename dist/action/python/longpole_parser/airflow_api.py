"""Airflow's public interfaces, as the parser uses them. Differences between its versions end here."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import inspect
import os
from typing import Any, Callable

from . import airflow_internals as internals
from .airflow_internals import Internals, first_of
from .request import Tree

# Nearly every DAG file needs these. Imported before the fork, they are paid for once.
COMMON_MODULES = {
    2: ("airflow.decorators.python", "airflow.operators.bash", "airflow.operators.empty"),
    3: ("airflow.providers.standard.operators.bash", "airflow.providers.standard.operators.python"),
}


def installed_version() -> str:
    return str(first_of("__version__", "airflow"))


class Airflow:
    def __init__(self, scratch: str) -> None:
        self.major, self.minor = map(int, installed_version().split(".")[:2])
        self.bag_class = first_of("DagBag", "airflow.dag_processing.dagbag", "airflow.models.dagbag")
        self.dag_class = self.authoring_class("DAG", "airflow.models.dag")
        self.operator_class = self.authoring_class("BaseOperator", "airflow.models.baseoperator")
        self.sensor_class = self.authoring_class("BaseSensorOperator", "airflow.sensors.base")
        self.group_class = self.authoring_class("TaskGroup", "airflow.utils.task_group")
        self.plain_task = self.operator_class(task_id="plain")
        self.base_attributes = frozenset(vars(self.plain_task))
        self.dag_parameters = frozenset(inspect.signature(self.dag_class.__init__).parameters)
        self.base_parameters = frozenset(inspect.signature(self.operator_class.__init__).parameters)
        self.empty_folder = os.path.join(scratch, "empty")
        os.mkdir(self.empty_folder)
        for module in COMMON_MODULES.get(self.major, ()):
            with contextlib.suppress(ImportError):
                importlib.import_module(module)
        self.internals = Internals(self.major, self.bag_class, self.dag_class)
        self.mapped_class = self.internals.mapped_class

    def authoring_class(self, name: str, module_in_airflow_2: str) -> Any:
        return first_of(name, "airflow.sdk" if self.major >= 3 else module_in_airflow_2)

    def dag_files(self, tree: Tree) -> list[str]:
        """Airflow's own listing, which applies .airflowignore and safe mode."""
        has_importers = (self.major, self.minor) >= (3, 4)
        listing = listed_by_importers if has_importers else internals.dag_files_before_importers
        return sorted({tree.relative(path) for path in listing(tree.dags_folder)})

    def load(self, path: str) -> tuple[list[Any], str | None]:
        """A file's DAGs, and its import error."""
        if importlib.util.find_spec("airflow_local_settings"):
            internals.apply_local_settings()
        bag = self.bag_class(dag_folder=self.empty_folder)
        # The listing has applied safe mode already, but not to the modules in a zip.
        bag.process_file(path, only_if_updated=False, safe_mode=path.endswith(".zip"))
        for dag in bag.dags.values():
            if not type(dag.timetable).__module__.startswith("airflow."):
                self.internals.require_storable(dag.timetable)
        return list(bag.dags.values()), "\n".join(map(str, bag.import_errors.values())) or None

    def runs_after(self, timetable: Any, first: Any) -> Callable[[Any], Any]:
        """Gives the run that follows a data interval, as a scheduler that catches up from `first` would."""
        timetable = internals.scheduler_form_of(timetable)
        earliest = first_of("instance", "pendulum")(first)
        restriction = first_of("TimeRestriction", "airflow.timetables.base")(earliest, None, True)
        return lambda last: timetable.next_dagrun_info(last_automated_data_interval=last, restriction=restriction)

    def is_mapped(self, task: object) -> bool:
        return isinstance(task, self.mapped_class)

    def class_of(self, task: Any) -> type:
        return internals.operator_class_of(task) if self.is_mapped(task) else type(task)

    def setting(self, task: Any, name: str) -> Any:
        """A mapped task has no property for some of the arguments that it was given."""
        if self.is_mapped(task) and name in internals.shared_arguments_of(task):
            return internals.shared_arguments_of(task)[name]
        return getattr(task, name, None)

    def is_marker(self, task: Any) -> bool:
        """Whether the scheduler marks the task a success without sending it to a worker."""
        work = ["on_execute_callback", "on_success_callback", "outlets", *(["inlets"] if self.major >= 3 else [])]
        return internals.is_empty_operator(task) and not any(self.setting(task, name) for name in work)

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


class ImporterError(Exception):
    """The team's settings name an importer that this interpreter cannot load."""


def listed_by_importers(folder: str) -> list[str]:
    importers = importlib.import_module("airflow.sdk.importers")
    bundle = first_of("LocalDagBundle", "airflow.dag_processing.bundles.local")(name="dags-folder", path=folder)
    safe_mode = first_of("conf", "airflow.configuration").getboolean("core", "dag_discovery_safe_mode")
    try:
        registry = importers.get_importer_registry(None)
        registry.warm_importers()
    except Exception as error:
        raise ImporterError from error
    # The setting that switches YAML on is seldom in the repository. A file that declares Airflow's schema shows it.
    has_yaml = any(importers.find_file_dag_definitions(bundle.path, (".yaml", ".yml")))
    if has_yaml and safe_mode and not registry.can_handle("dag.yaml"):
        registry.register(first_of("YamlDagImporter", "airflow.sdk.importers.yaml_importer")())

    paths = []
    for _importer, found in registry.list_dag_definitions(bundle, safe_mode=safe_mode):
        is_error = isinstance(found, importers.DagImportError)
        path = os.path.join(folder, found.source_reference if is_error else found.get_relative_loc(bundle.path))
        # A module inside a zip is loaded with the whole of it.
        while not os.path.lexists(path):
            path = os.path.dirname(path)
        paths.append(path)
    return paths
