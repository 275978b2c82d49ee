"""Everything that is imported from Airflow. Differences between its versions end here."""

from __future__ import annotations

import contextlib
import copy
import importlib
import importlib.util
import inspect
import os
import sys
from typing import Any, Callable

from .request import Tree
from .stand_ins import StandInJson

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
        self.plain_task = self.operator_class(task_id="plain")
        self.base_attributes = frozenset(vars(self.plain_task))
        self.dag_parameters = frozenset(inspect.signature(self.dag_class.__init__).parameters)
        self.base_parameters = frozenset(inspect.signature(self.operator_class.__init__).parameters)
        self.empty_folder = os.path.join(scratch, "empty")
        os.mkdir(self.empty_folder)
        # Airflow would put each template's text in place of its name, which tells whose file it is.
        self.dag_class.resolve_template_files = lambda _dag: None
        for module in COMMON_MODULES.get(self.major, ()):
            with contextlib.suppress(ImportError):
                importlib.import_module(module)
        self.skip_checks_of_production()
        settings = vars(importlib.import_module("airflow.settings"))
        self.policies = settings.get("POLICY_PLUGIN_MANAGER") or settings["get_policy_plugin_manager"]()
        self.own_policies = self.policies.get_plugins()
        self.plugin_state = {
            name: copy.copy(value)
            for name, value in vars(importlib.import_module("airflow.plugins_manager")).items()
            if not name.startswith("__") and (value is None or isinstance(value, (set, dict)))
        }

    def skip_checks_of_production(self) -> None:
        """These ask the database, or which executors are installed."""
        if self.major >= 3:
            vars(sys.modules[self.bag_class.__module__])["_validate_executor_fields"] = lambda *_, **__: None
            return
        self.dag_class.validate_executor_field = lambda _dag: None
        first_of("SubDagOperator", "airflow.operators.subdag")._validate_pool = lambda *_, **__: None
        with contextlib.suppress(ImportError):
            vars(importlib.import_module("airflow.datasets"))["expand_alias_to_datasets"] = lambda *_, **__: []

    def set_folders(self, home: str, dags: str, plugins: str) -> None:
        vars(sys.modules["airflow.settings"]).update(AIRFLOW_HOME=home, DAGS_FOLDER=dags, PLUGINS_FOLDER=plugins)
        vars(sys.modules["airflow.configuration"]).update(AIRFLOW_HOME=home)

    def forget_plugins_and_policies(self) -> None:
        """They hold the repository's modules, which the next file imports afresh."""
        for policy in self.policies.get_plugins() - self.own_policies:
            self.policies.unregister(policy)
        vars(sys.modules["airflow.plugins_manager"]).update(copy.deepcopy(self.plugin_state))
        for name in ("airflow.plugins_manager", "airflow.sdk.plugins_manager"):
            for value in list(getattr(sys.modules.get(name), "__dict__", {}).values()):
                if hasattr(value, "cache_clear"):
                    value.cache_clear()

    def authoring_class(self, name: str, module_in_airflow_2: str) -> Any:
        return first_of(name, "airflow.sdk" if self.major >= 3 else module_in_airflow_2)

    def dag_files(self, tree: Tree) -> list[str]:
        """Airflow's own listing, which applies .airflowignore and safe mode."""
        paths = first_of("list_py_file_paths", "airflow.utils.file")(tree.dags_folder)
        return sorted(tree.relative(str(path)) for path in paths)

    def load(self, path: str) -> tuple[list[Any], str | None]:
        """A file's DAGs, and its import error."""
        if importlib.util.find_spec("airflow_local_settings"):
            first_of("import_local_settings", "airflow.settings")()
        bag = self.bag_class(dag_folder=self.empty_folder)
        # The listing has applied safe mode already, but not to the modules in a zip.
        bag.process_file(path, only_if_updated=False, safe_mode=not path.endswith(".py"))
        for dag in bag.dags.values():
            if not type(dag.timetable).__module__.startswith("airflow."):
                self.require_storable(dag.timetable)
        return list(bag.dags.values()), "\n".join(map(str, bag.import_errors.values())) or None

    def require_storable(self, timetable: object) -> None:
        """Airflow refuses a timetable that no plugin registers only when it stores the DAG."""
        modules = ("airflow.serialization.encoders", "airflow.serialization.serialized_objects")
        with contextlib.suppress(AttributeError):
            first_of("encode_timetable", *modules)(timetable)

    def runs_after(self, timetable: Any, first: Any) -> Callable[[Any], Any]:
        """Gives the run that follows a data interval, as a scheduler that catches up from `first` would."""
        with contextlib.suppress(ImportError, AttributeError):
            timetable = first_of("coerce_to_core_timetable", "airflow.serialization.encoders")(timetable)
        earliest = first_of("instance", "pendulum")(first)
        restriction = first_of("TimeRestriction", "airflow.timetables.base")(earliest, None, True)
        return lambda last: timetable.next_dagrun_info(last_automated_data_interval=last, restriction=restriction)

    def classes_named(self, name: str, module: str) -> list[Any]:
        return [first_of(name, module), *([first_of(name, "airflow.sdk")] if self.major >= 3 else [])]

    def replace_variables(self, get: Callable[..., Any]) -> None:
        for owner in self.classes_named("Variable", "airflow.models.variable"):
            owner.get = owner.setdefault = staticmethod(get)
            owner.set = staticmethod(lambda *_, **__: None)

    def missing_variable(self, key: str) -> Exception:
        """On Airflow 3, its two Variable classes raise different errors, and a file may catch either."""
        others = (first_of("AirflowRuntimeError", "airflow.sdk.exceptions"),) if self.major >= 3 else ()
        kind = type("KeyError", (KeyError, *others), {"__init__": KeyError.__init__, "__module__": "builtins"})
        error: Exception = kind(f"Variable {key} does not exist")
        return error

    def wrap_connections(self, answer: Callable[[str, Callable[[], Any], Callable[..., Any]], Any]) -> None:
        """`answer` gets the id, Airflow's own way to look it up, and a way to make a stand-in."""
        owners = self.classes_named("Connection", "airflow.models.connection")
        for owner, method in zip(owners, ("get_connection_from_secrets", "get")):
            self.wrap_connection(owner, method, answer)

    def wrap_connection(self, owner: Any, method: str, answer: Callable[..., Any]) -> None:
        look_up, extra = getattr(owner, method), owner.extra_dejson

        def wrapped(conn_id: str, *args: Any, **options: Any) -> Any:
            return answer(conn_id, lambda: look_up(conn_id, *args, **options), owner)

        def extra_of(connection: Any) -> Any:
            return (
                StandInJson(connection.host) if str(connection.host).startswith("stand_in_") else extra.fget(connection)
            )

        setattr(owner, method, staticmethod(wrapped))
        owner.extra_dejson = property(extra_of)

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
