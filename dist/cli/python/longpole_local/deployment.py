"""The local Airflow, and the side whose code it has. This process never imports that code: only its forks do."""

from __future__ import annotations

import contextlib
import gc
import importlib
import importlib.metadata
import importlib.util
import json
import os
import sqlite3
import sys
import time
from typing import Any, Callable

from longpole_parser import airflow_internals as internals
from longpole_parser.airflow_api import COMMON_MODULES
from longpole_parser.configuration import plugins_folder
from longpole_parser.request import Request
from longpole_parser.search_path import SearchPath
from longpole_parser.sides import swap_sides

from . import policies
from .configuration import configure
from .guardian import end_all, family_of, forked
from .servers import command, listening_socket, serve_api, warm_up

# Each turn has a new scheduler and new workers, which then need not import these again.
SHARED_MODULES = {
    2: ("airflow.cli.commands.task_command",),
    3: ("airflow.sdk.execution_time.supervisor", "airflow.sdk.execution_time.task_runner"),
}
CLI_MODULES = ("airflow.cli.cli_parser", "airflow.cli.commands.dag_command", "airflow.cli.commands.scheduler_command")
# Airflow's own default pool has as many.
POOL_SLOTS = 128


class Deployment:
    def __init__(self, request: Request, scratch: str, password: str, orders: int) -> None:
        self.request, self.password, self.orders = request, password, orders
        self.home = os.path.join(scratch, "airflow")
        os.mkdir(self.home)
        self.major = int(importlib.metadata.version("apache-airflow").split(".")[0])
        self.listener = listening_socket()
        self.port = self.listener.getsockname()[1]
        self.cut = policies.Cut(self.home)
        self.api: int | None = None
        self.workers: list[int] = []
        self.inputs: tuple[dict[str, str], dict[str, int]] = ({}, {})

        configure(request, self.home, self.port, password, self.major)
        self.search_path = SearchPath(request.tree)
        gc.disable()
        self.bag_class = internals.first_of("DagBag", "airflow.dag_processing.dagbag", "airflow.models.dagbag")
        dag_class = internals.first_of("DAG", "airflow.sdk" if self.major >= 3 else "airflow.models.dag")
        internals.skip_checks_of_production(self.major, self.bag_class, dag_class)
        policies.install(self.cut, self.major)

    def create(self, variables: dict[str, str], pools: dict[str, int]) -> None:
        def migrate() -> None:
            importlib.import_module("airflow.utils.db").initdb()
            self.store_inputs(variables, pools)

        with contextlib.closing(self.database()) as database:
            database.execute("pragma journal_mode=wal")
        migration = self.fork(migrate)
        for module in (*CLI_MODULES, *COMMON_MODULES[self.major], *SHARED_MODULES[self.major]):
            with contextlib.suppress(ImportError):
                importlib.import_module(module)
        gc.freeze()
        gc.enable()
        wait_for(migration, "create its database")
        self.inputs = (variables, pools)

    def provide(self, variables: dict[str, str], pools: dict[str, int]) -> None:
        """Each side has its own, if Git tracks their files."""
        if (variables, pools) != self.inputs:
            wait_for(self.fork(lambda: self.store_inputs(variables, pools)), "store the Variables and the pools")
            self.inputs = (variables, pools)

    def store_inputs(self, variables: dict[str, str], pools: dict[str, int]) -> None:
        variable_class = internals.first_of("Variable", "airflow.models.variable")
        for key in self.inputs[0].keys() - variables.keys():
            variable_class.delete(key)
        for key, value in variables.items():
            variable_class.set(key, value)
        self.add_pools(pools)

    def swap(self) -> None:
        """A scheduler keeps what its plugins have imported, and its workers would run that."""
        for pid in self.workers:
            end_all(lambda pid=pid: family_of(pid))  # type: ignore[misc]
            os.waitpid(pid, 0)
        self.workers = []
        swap_sides(self.request)

    def load(self, files: list[str], task_ids: dict[str, list[str]]) -> dict[str, Any]:
        """Has Airflow store the DAGs of some files. Gives the tasks that will only pass, and any import errors."""
        outcome = os.path.join(self.home, "loaded.json")
        loading = self.fork(lambda: self.store_dags(files, task_ids, outcome), sees_code=True)
        if self.api is None:
            self.api = self.fork(lambda: serve_api(self.listener, self.password, self.major), sees_code=True)
            self.listener.close()
        if not self.workers:
            self.workers = [
                self.fork(lambda: command("scheduler", "--skip-serve-logs"), sees_code=True),
                self.fork(self.trigger_when_needed, sees_code=True),
            ]
        if self.major >= 3:
            warm_up(self.port)
        wait_for(loading, "load the DAGs")
        with open(outcome, encoding="utf-8") as file:
            return {"port": self.port, **json.load(file)}

    def store_dags(self, files: list[str], task_ids: dict[str, list[str]], outcome: str) -> None:
        # Outside a task, Airflow 3 gives a DAG file no way to its database.
        for key, value in self.inputs[0].items():
            os.environ.setdefault(f"AIRFLOW_VAR_{key.upper()}", value)
        paths = [path for path in map(self.request.tree.absolute, files) if os.path.exists(path)]
        bags = internals.collect_only(self.bag_class, paths)
        command("dags", "reserialize")
        dags = [dag for bag in bags for dag in bag.dags.values()]
        self.add_pools({task.pool: max(POOL_SLOTS, task.pool_slots) for dag in dags for task in dag.tasks}, keeps=True)
        kept = {dag.dag_id: policies.tasks_to_run(dag, task_ids.get(dag.dag_id, [])) for dag in dags}
        self.cut.write({dag_id: [task.task_id for task in tasks] for dag_id, tasks in kept.items()})
        passed = {
            dag_id: [task.task_id for task in tasks if policies.class_about_other_dag(task)]
            for dag_id, tasks in kept.items()
        }
        errors = [
            self.request.tree.without_location(str(error)) for bag in bags for error in bag.import_errors.values()
        ]
        with open(outcome, "w", encoding="utf-8") as file:
            json.dump({"passed": passed, "errors": errors}, file)

    def add_pools(self, slots_by_name: dict[str, int], keeps: bool = False) -> None:
        pool_class = internals.first_of("Pool", "airflow.models.pool")
        with internals.first_of("create_session", "airflow.utils.session")() as session:
            for name, slots in slots_by_name.items():
                known = pool_class.get_pool(name, session=session)
                if known is None:
                    session.add(pool_class(pool=name, slots=slots, include_deferred=False))
                elif not keeps:
                    known.slots = slots

    def trigger_when_needed(self) -> None:
        """Few tasks defer, and a triggerer would take time from those that do not."""
        with contextlib.closing(self.database()) as database:
            while not database.execute('select 1 from "trigger" limit 1').fetchall():
                time.sleep(0.5)
        command("triggerer", "--skip-serve-logs")

    def database(self) -> sqlite3.Connection:
        return sqlite3.connect(os.environ["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"][len("sqlite:///") :], timeout=60)

    def fork(self, work: Callable[[], object], sees_code: bool = False) -> int:
        def alone() -> None:
            os.close(self.orders)
            if sees_code:
                gc.enable()
                self.enter_code()
            work()

        return forked(alone)

    def enter_code(self) -> None:
        tree, search_path = self.request.tree, self.search_path
        plugins = plugins_folder(tree)
        os.environ.update(
            AIRFLOW_HOME=tree.project,
            AIRFLOW__CORE__DAGS_FOLDER=tree.dags_folder,
            AIRFLOW__CORE__PLUGINS_FOLDER=plugins,
        )
        internals.set_folders(tree.project, tree.dags_folder, plugins)
        internals.forget_plugins()
        # A program that a task starts must find this side's packages too, and the interpreter's own programs.
        packages = [os.path.dirname(place) for place in search_path.packages.values()]
        given = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [*search_path.first, *packages, *given]))
        os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
        search_path.enter()
        os.environ["PWD"] = os.getcwd()
        if importlib.util.find_spec("airflow_local_settings"):
            internals.apply_local_settings()


def wait_for(pid: int, purpose: str) -> None:
    if os.waitpid(pid, 0)[1] != 0:
        raise ChildProcessError(f"Airflow could not {purpose}")
