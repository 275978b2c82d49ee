"""Lets Airflow's own scheduler run some DAGs on a made-up clock, and prints when each instance got its slots and ended.

Only the workers are stand-ins. The first argument is a JSON file of scenes, which scheduler.test.ts describes.
"""

import json
import os
import sys
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

from airflow.executors.base_executor import BaseExecutor
from airflow.jobs.job import Job
from airflow.jobs.scheduler_job_runner import SchedulerJobRunner
from airflow.models import DagRun, Pool, TaskInstance
from airflow.utils.db import initdb
from airflow.utils.types import DagRunType

from airflow import __version__, settings

AIRFLOW_3 = not __version__.startswith("2.")
ZERO = datetime(2024, 6, 1, tzinfo=timezone.utc)
DAG_FILE = """
import json
from datetime import datetime, timedelta
from functools import reduce
try:
    from airflow.sdk import DAG, Asset
    from airflow.providers.standard.operators.bash import BashOperator
except ImportError:
    from airflow import DAG
    from airflow.datasets import Dataset as Asset
    from airflow.operators.bash import BashOperator

def condition(given):
    if isinstance(given, str):
        return Asset(given)
    return reduce(lambda a, b: a & b if "all" in given else a | b, map(condition, given.get("all") or given["any"]))

for scene in json.load(open({path!r})):
    for own in scene["dags"]:
        limits = dict(max_active_tasks=own["maxActiveTasks"], max_active_runs=own["maxActiveRuns"])
        schedule = own.get("assets") and condition(own["assets"])
        with DAG(own["id"], schedule=schedule, start_date=datetime(2024, 1, 1), catchup=False, **limits) as dag:
            for task in own["tasks"]:
                options = dict(
                    task_id=task["id"], pool=task["pool"], pool_slots=task["slots"], priority_weight=task["priority"],
                    weight_rule="absolute", trigger_rule=task["rule"], max_active_tis_per_dag=task["maxActive"],
                    retries=1, retry_delay=timedelta(days=1), outlets=[Asset(name) for name in task["outlets"]],
                )
                if len(task["seconds"]) > 1:
                    made = BashOperator.partial(**options).expand(bash_command=["true"] * len(task["seconds"]))
                else:
                    made = BashOperator(bash_command="true", **options)
                made.set_upstream([dag.get_task(name) for name in task["after"]])
        globals()[own["id"]] = dag
"""


class Workers(BaseExecutor):
    """Takes what the scheduler queues. While it is shut, the scheduler only works out what is ready."""

    is_shut = False
    busy = 0

    @property
    def slots_available(self):
        return 0 if self.is_shut else self.parallelism - self.busy

    @property
    def slots_occupied(self):
        return self.parallelism - self.slots_available

    def queue_command(self, *_, **__):
        pass

    queue_workload = queue_command


def store_dags(path):
    Path(settings.DAGS_FOLDER).mkdir()
    Path(settings.DAGS_FOLDER, "scenes.py").write_text(DAG_FILE.format(path=path))
    from airflow.cli.cli_parser import get_parser

    arguments = get_parser().parse_args(["dags", "reserialize"])
    arguments.func(arguments)


def scheduler_with(workers):
    from airflow.executors.executor_loader import ExecutorLoader

    workers.name = ExecutorLoader.get_default_executor_name()
    if AIRFLOW_3:
        runner = SchedulerJobRunner(Job(), executors=[workers])
        runner._parallelism = workers.parallelism
        runner._enqueue_task_instances_with_queued_state = lambda *_, **__: None
        runner._update_asset_orphanage()
        return runner
    runner = SchedulerJobRunner(Job(executor=workers))
    runner.job.executors = [workers]
    runner._send_dag_callbacks_to_processor = runner._send_sla_callbacks_to_processor = lambda *_, **__: None
    os.environ["AIRFLOW__CORE__PARALLELISM"] = str(workers.parallelism)
    return runner


class Scene:
    def __init__(self, given, session):
        self.session = session
        self.dags = {dag["id"]: dag for dag in given["dags"]}
        self.workers = Workers(parallelism=given["parallelism"])
        self.runner = scheduler_with(self.workers)
        self.now = 0
        # By instance: when it first got its slots, when it ended, and when its worker will next have news of it.
        self.starts, self.ends, self.news = {}, {}, {}
        self.failed = set()
        session.add_all(Pool(pool=name, slots=slots, include_deferred=False) for name, slots in given["pools"].items())

    def instances(self):
        self.session.commit()
        self.session.expire_all()
        found = self.session.query(TaskInstance).filter(TaskInstance.dag_id.in_(self.dags))
        return {
            (ti.dag_id, ti.run_id if ti.run_id.isdigit() else "0", ti.task_id, max(0, ti.map_index)): ti for ti in found
        }

    def task_of(self, key):
        return next(task for task in self.dags[key[0]]["tasks"] if task["id"] == key[2])

    def ask(self, dag_id, index):
        date = ZERO + timedelta(seconds=self.now)
        given = {"run_id": str(index), "state": "queued", "run_type": DagRunType.MANUAL, "session": self.session}
        if AIRFLOW_3:
            from airflow.utils.types import DagRunTriggeredByType

            dag = self.runner.scheduler_dag_bag.get_latest_version_of_dag(dag_id, session=self.session)
            given.update(logical_date=date, run_after=date, triggered_by=DagRunTriggeredByType.TEST)
        else:
            dag = self.runner.dagbag.get_dag(dag_id, session=self.session)
            given.update(execution_date=date)
        dag.create_dagrun(data_interval=(date, date), **given)

    def give_events(self, ti, names):
        """A consumer is followed for one run, so later events are left out."""
        consumers = [name for name, dag in self.dags.items() if dag.get("assets")]
        if self.session.query(DagRun).filter(DagRun.dag_id.in_(consumers)).count():
            return
        for name in names:
            if AIRFLOW_3:
                from airflow.assets.manager import asset_manager
                from airflow.sdk import Asset

                asset_manager.register_asset_change(task_instance=ti, asset=Asset(name), session=self.session)
            else:
                from airflow.datasets import Dataset
                from airflow.datasets.manager import dataset_manager

                dataset_manager.register_dataset_change(task_instance=ti, dataset=Dataset(name), session=self.session)
            # A run is dated by its event, and SQLite's clock has whole seconds.
            time.sleep(1)

    def work(self):
        for key, ti in self.instances().items():
            if self.news.get(key) != self.now:
                continue
            del self.news[key]
            task = self.task_of(key)
            if ti.state == "up_for_retry":
                # Airflow 3.4 keeps the time of the retry, where older ones work it out from the end.
                ti.end_date = ti.retry_at = ZERO
            elif task["fails"] and key not in self.failed:
                self.failed.add(key)
                ti.state, ti.end_date = "up_for_retry", datetime.now(timezone.utc)
                self.news[key] = self.now + task["fails"]
            else:
                ti.state, ti.end_date = "skipped" if task["skips"] else "success", datetime.now(timezone.utc)
                self.give_events(ti, task["outlets"])

    def snapshot(self):
        instances = self.instances()
        runs = self.session.query(DagRun.id, DagRun.state).filter(DagRun.dag_id.in_(self.dags))
        self.workers.busy = sum(ti.state in ("queued", "running") for ti in instances.values())
        return sorted(map(tuple, runs)), {key: ti.state for key, ti in instances.items()}

    def schedule(self):
        for self.workers.is_shut in (True, False):
            before = None
            while before != (before := self.snapshot()):
                self.runner._do_scheduling(self.session)
        for key, ti in self.instances().items():
            if ti.state == "queued":
                ti.state = "running"
                self.starts.setdefault(key, self.now)
                self.news[key] = self.now + self.task_of(key)["seconds"][key[3]]
            elif ti.state in ("success", "skipped"):
                self.ends.setdefault(key, self.now)

    def play(self):
        asks = {at: (name, index) for name, dag in self.dags.items() for index, at in enumerate(dag["runs"])}
        while asks or self.news:
            self.now = min([*asks, *self.news.values()])
            self.work()
            if self.now in asks:
                self.ask(*asks.pop(self.now))
            self.schedule()
        return {" ".join(map(str, key)): [self.starts.get(key), end] for key, end in self.ends.items()}


initdb()
store_dags(sys.argv[1])
with open(sys.argv[1]) as file, settings.Session() as session:
    played = [Scene(scene, session).play() for scene in json.load(file)]
Path(sys.argv[2]).write_text(json.dumps(played))
