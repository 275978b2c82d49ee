"""Every use of what Airflow keeps private, and every patch of it. A new release is likeliest to break these."""

from __future__ import annotations

import contextlib
import copy
import importlib
import sys
from typing import Any, Callable

from .stand_ins import StandInJson

# What some operators keep beside their arguments, and that repeats their wiring or their defaults.
BOOKKEEPING = frozenset(("_log", "_dag", "default_args", "task_group", "is_setup", "is_teardown", "kwargs_to_upstream"))
# Where an operator keeps the arguments that it has no public attribute for.
ATTRIBUTES = {"pre_execute": "_pre_execute_hook", "post_execute": "_post_execute_hook", "logger_name": "_logger_name"}
# An ExternalTaskSensor chooses its dates in these.
DATE_METHODS = ("poke", "_get_dttm_filter")


def first_of(name: str, *modules: str) -> Any:
    for module in modules[:-1]:
        with contextlib.suppress(ImportError, AttributeError):
            return getattr(importlib.import_module(module), name)
    return getattr(importlib.import_module(modules[-1]), name)


class Internals:
    def __init__(self, major: int, bag_class: Any, dag_class: Any) -> None:
        self.major = major
        self.mapped_class = first_of(
            "MappedOperator", "airflow.sdk.definitions.mappedoperator", "airflow.models.mappedoperator"
        )
        # Airflow would put each template's text in place of its name, which tells whose file it is.
        dag_class.resolve_template_files = lambda _dag: None
        skip_checks_of_production(major, bag_class, dag_class)
        self.policies = policy_manager()
        self.own_policies = self.policies.get_plugins()
        self.plugin_state = {
            name: copy.copy(value)
            for name, value in vars(importlib.import_module("airflow.plugins_manager")).items()
            if not name.startswith("__") and (value is None or isinstance(value, (set, dict)))
        }

    def forget_plugins_and_policies(self) -> None:
        """They hold the repository's modules, which the next file imports afresh."""
        for policy in self.policies.get_plugins() - self.own_policies:
            self.policies.unregister(policy)
        vars(sys.modules["airflow.plugins_manager"]).update(copy.deepcopy(self.plugin_state))
        forget_plugins()

    def require_storable(self, timetable: object) -> None:
        """Airflow refuses a timetable that no plugin registers only when it stores the DAG."""
        modules = ("airflow.serialization.encoders", "airflow.serialization.serialized_objects")
        with contextlib.suppress(AttributeError):
            first_of("encode_timetable", *modules)(timetable)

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


def skip_checks_of_production(major: int, bag_class: Any, dag_class: Any) -> None:
    """These ask the database, or which executors are installed."""
    if major >= 3:
        vars(sys.modules[bag_class.__module__])["_validate_executor_fields"] = lambda *_, **__: None
        return
    dag_class.validate_executor_field = lambda _dag: None
    first_of("SubDagOperator", "airflow.operators.subdag")._validate_pool = lambda *_, **__: None
    with contextlib.suppress(ImportError):
        vars(importlib.import_module("airflow.datasets"))["expand_alias_to_datasets"] = lambda *_, **__: []


def set_folders(home: str, dags: str, plugins: str) -> None:
    vars(sys.modules["airflow.settings"]).update(AIRFLOW_HOME=home, DAGS_FOLDER=dags, PLUGINS_FOLDER=plugins)
    vars(sys.modules["airflow.configuration"]).update(AIRFLOW_HOME=home)


def forget_plugins() -> None:
    for name in ("airflow.plugins_manager", "airflow.sdk.plugins_manager"):
        for value in list(getattr(sys.modules.get(name), "__dict__", {}).values()):
            if hasattr(value, "cache_clear"):
                value.cache_clear()


def policy_manager() -> Any:
    settings = vars(importlib.import_module("airflow.settings"))
    return settings.get("POLICY_PLUGIN_MANAGER") or settings["get_policy_plugin_manager"]()


def add_policies(policies: object) -> None:
    policy_manager().register(policies)
    first_of("task_instance_mutation_hook", "airflow.settings").is_noop = False


def set_arguments(task: Any, arguments: dict[str, Any]) -> None:
    """A mapped task keeps its arguments for the instances that it will make."""
    for name, value in arguments.items():
        if hasattr(task, "partial_kwargs"):
            if name in task.partial_kwargs:
                task.partial_kwargs[name] = value
        elif hasattr(task, name):
            setattr(task, name, value)


def collect_only(bag_class: Any, paths: list[str]) -> list[Any]:
    """Has every DagBag of this process load these files, and no others. Gives the bags, as they are made."""
    bags = []

    def collect(bag: Any, *_: object, **__: object) -> None:
        bags.append(bag)
        for path in paths:
            bag.process_file(path, only_if_updated=False, safe_mode=path.endswith(".zip"))

    bag_class.collect_dags = collect
    return bags


def dag_files_before_importers(folder: str) -> list[str]:
    """Airflow 3.4 has a public listing in its place."""
    return list(map(str, first_of("list_py_file_paths", "airflow.utils.file")(folder)))


def apply_local_settings() -> None:
    first_of("import_local_settings", "airflow.settings")()


def scheduler_form_of(timetable: Any) -> Any:
    """From Airflow 3.2 on, the timetable that a DAG file makes cannot give its own dates."""
    with contextlib.suppress(ImportError, AttributeError):
        return first_of("coerce_to_core_timetable", "airflow.serialization.encoders")(timetable)
    return timetable


def is_empty_operator(task: Any) -> bool:
    return bool(getattr(task, "inherits_from_empty_operator", False) or getattr(task, "_is_empty", False))


def shared_arguments_of(mapped_task: Any) -> dict[str, Any]:
    arguments: dict[str, Any] = mapped_task.partial_kwargs
    return arguments


def operator_class_of(mapped_task: Any) -> type:
    operator: type = mapped_task.operator_class
    return operator


def expansion_of_task(mapped_task: Any) -> Any:
    return getattr(mapped_task, "op_kwargs_expand_input", None) or mapped_task.expand_input


def expansion_of_group(group: Any) -> Any:
    """None for a group that is not mapped."""
    return getattr(group, "_expand_input", None)


def display_name_in(attributes: dict[str, Any]) -> Any:
    return attributes.get("_task_display_name") or attributes.get("_task_display_property_value")


def is_bookkeeping(attribute: str) -> bool:
    return attribute in BOOKKEEPING or "Operator__" in attribute


def name_and_default_of(dag_param: Any) -> list[Any]:
    return [dag_param._name, dag_param._default]


def loop_settings_of(task: Any) -> dict[str, Any]:
    """What decides how often a task in a loop runs. Empty for any other task."""
    group = task.task_group
    while group is not None:
        if hasattr(group, "gate_task_id"):
            until = task.dag.task_dict[group.gate_task_id].until
            return {"loop.max_iterations": group.max_iterations, "loop.until": until}
        group = group.parent_group
    return {}
