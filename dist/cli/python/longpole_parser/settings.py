"""Sorts Airflow's own settings by what they bear on: a task's work, its place in the queue, its timing, or nothing."""

from __future__ import annotations

from typing import Any

from . import airflow_internals as internals
from .airflow_api import Airflow

# These decide how long a task's work takes, as its own arguments do.
WORK = frozenset(
    ("do_xcom_push", "execution_timeout", "executor", "executor_config", "on_execute_callback", "queue", "resources")
    + ("retries", "retry_delay", "pre_execute", "post_execute", "multiple_outputs")
)
# A replay prices these.
SHAPE = frozenset(
    ("pool", "pool_slots", "priority_weight", "trigger_rule", "max_active_tis_per_dag", "max_active_tis_per_dagrun")
    + ("max_active_tasks", "weight_rule", "max_active_runs", "dagrun_timeout", "schedule")
)
# Only people read these.
LABELS = frozenset(
    ("owner", "email", "email_on_retry", "email_on_failure", "doc", "doc_md", "doc_json", "doc_yaml", "doc_rst")
    + ("task_display_name", "map_index_template", "logger_name", "ui_color", "ui_fgcolor", "description", "tags")
    + ("owner_links", "dag_display_name", "access_control", "default_view", "orientation")
)
# These are wiring, old names for others, or reach the tasks by other ways.
NOT_SETTINGS = frozenset(
    ("self", "kwargs", "task_id", "dag_id", "dag", "task_group", "default_args", "params", "task_concurrency")
    + ("schedule", "schedule_interval", "timetable", "concurrency", "full_filepath", "auto_register")
    + ("user_defined_macros", "user_defined_filters", "template_searchpath")
)


def kind_of(name: str) -> str:
    """A setting that is not known here may bear on when a task runs."""
    for kind, names in (("work", WORK), ("shape", SHAPE), ("label", LABELS)):
        if name in names:
            return kind
    return "timing"


def common_settings(airflow: Airflow, task: Any) -> dict[str, Any]:
    """Those that every operator has."""
    is_mapped = airflow.is_mapped(task)
    own = internals.shared_arguments_of(task) if is_mapped else vars(task)
    plain = vars(airflow.plain_task)
    settings = {}
    for name in airflow.base_parameters - NOT_SETTINGS:
        attribute = internals.ATTRIBUTES.get(name, name)
        settings[name] = own.get(name if is_mapped else attribute, plain.get(attribute))
    for name in ("is_setup", "is_teardown"):
        settings[name] = bool(getattr(task, name, False))
    settings["ui_color"] = own.get("ui_color")
    settings["task_display_name"] = internals.display_name_in(own)
    settings["weight_rule"] = getattr(task, "weight_rule", None)
    return settings


def own_arguments(airflow: Airflow, task: Any) -> dict[str, Any]:
    """Those of its operator alone."""
    if airflow.is_mapped(task):
        own = dict(internals.shared_arguments_of(task))
        own["expand"] = internals.expansion_of_task(task)
        own.setdefault("python_callable", getattr(task, "python_callable", None))
    else:
        own = vars(task)
    common = airflow.base_attributes | airflow.base_parameters | {"ui_color", "ui_fgcolor"}
    return {name: value for name, value in own.items() if name not in common and not internals.is_bookkeeping(name)}


def dag_settings(airflow: Airflow, dag: Any) -> dict[str, Any]:
    settings = {name: getattr(dag, name, None) for name in airflow.dag_parameters - NOT_SETTINGS}
    settings["tags"] = sorted(dag.tags or [])
    settings["timezone"] = dag.timezone
    return settings


def params_of(owner: Any) -> dict[str, Any]:
    params = owner.params or {}
    return params.dump() if hasattr(params, "dump") else dict(params)


def param_forms(dag: Any) -> dict[str, Any]:
    """How the trigger form describes each Param."""
    params = dag.params or {}
    forms = {name: params.get_param(name) for name in params} if hasattr(params, "get_param") else {}
    return {name: [form.description, form.schema] for name, form in forms.items()}
