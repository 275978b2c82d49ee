"""Cluster policies that cut each DAG down to the tasks that are to be timed, and keep those from calling anyone."""

from __future__ import annotations

import importlib
import json
import os
from datetime import datetime, timedelta, timezone
from typing import Any

from longpole_parser.airflow_internals import add_policies, set_arguments

# There is no other DAG here to wait for, or to start.
ABOUT_OTHER_DAGS = frozenset(("ExternalTaskSensor", "TriggerDagRunOperator"))
NOTIFIERS = ("on_failure_callback", "on_success_callback", "on_retry_callback", "on_skipped_callback")
ALONE = {
    "email_on_failure": False,
    "email_on_retry": False,
    "depends_on_past": False,
    "wait_for_downstream": False,
    "run_as_user": None,
    "executor": None,
    "retry_delay": timedelta(seconds=1),
    "retry_exponential_backoff": False,
}


class Cut:
    """For each DAG, the tasks that run. All others are skipped."""

    def __init__(self, home: str) -> None:
        self.path = os.path.join(home, "cut.json")

    def write(self, task_ids: dict[str, list[str]]) -> None:
        with open(self.path, "w", encoding="utf-8") as file:
            json.dump(task_ids, file)

    def keeps(self, dag_id: str, task_id: str) -> bool:
        with open(self.path, encoding="utf-8") as file:
            return task_id in json.load(file).get(dag_id, ())


def tasks_to_run(dag: Any, task_ids: list[str]) -> list[Any]:
    tasks = [dag.task_dict[task_id] for task_id in task_ids if task_id in dag.task_dict]
    # What a setup task has made must not be left behind.
    setups = [task for task in tasks if getattr(task, "is_setup", False)]
    return [*tasks, *(other for task in setups for other in task.downstream_list if other.is_teardown)]


def class_about_other_dag(task: Any) -> Any:
    kind = getattr(task, "operator_class", type(task))
    is_about = isinstance(kind, type) and any(parent.__name__ in ABOUT_OTHER_DAGS for parent in kind.__mro__)
    return kind if is_about else None


def install(cut: Cut, major: int) -> None:
    hook = importlib.import_module("airflow.policies").hookimpl

    class Policies:
        # Last, so that the team's own policies cannot undo it.
        @staticmethod
        @hook(trylast=True)  # type: ignore[misc, untyped-decorator, unused-ignore]
        def task_policy(task: Any) -> None:
            set_arguments(task, {**ALONE, **{name: [] if major >= 3 else None for name in NOTIFIERS}})
            passing = class_about_other_dag(task)
            if passing:
                passing.execute = lambda *_, **__: None

        @staticmethod
        @hook  # type: ignore[misc, untyped-decorator, unused-ignore]
        def task_instance_mutation_hook(task_instance: Any) -> None:
            if task_instance.state is None and not cut.keeps(task_instance.dag_id, task_instance.task_id):
                task_instance.state = "skipped"
                task_instance.start_date = task_instance.end_date = datetime.now(timezone.utc)

    add_policies(Policies)
