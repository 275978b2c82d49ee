"""Airflow DAGs that show how the scheduler hands out slots."""

import time
from datetime import timedelta
from pathlib import Path
from typing import Any

from airflow.configuration import AIRFLOW_HOME
from compat import bash, empty, example, sdk, sleep, standard

PythonSensor = standard("sensors.python", "PythonSensor")
TimeDeltaTrigger = standard("triggers.temporal", "TimeDeltaTrigger")
BaseOperator = sdk("BaseOperator", "airflow.models.baseoperator")
task = sdk("task", "airflow.decorators")


class BriefJobOperator(BaseOperator):
    def execute(self, context: Any, **_: Any) -> None:
        self.defer(trigger=TimeDeltaTrigger(timedelta(seconds=8)), method_name="resume")

    def resume(self, context: Any, event: Any = None) -> None:
        pass


@task(max_active_tis_per_dag=1)
def upload(seconds: int) -> None:
    time.sleep(seconds)


def is_built(run_id: str) -> bool:
    return Path(AIRFLOW_HOME, f"built_{run_id}").exists()


# The scheduler marks these empty tasks done itself: they never reach a worker.
with example("markers"):
    empty("start") >> sleep("load", 3) >> empty("loaded") >> empty("ready") >> sleep("publish", 1) >> empty("end")

# While `long` runs, `wide` does not fit, and `small` passes it.
with example("passing"):
    sleep("long", 10, pool="pair", priority_weight=9)
    sleep("wide", 1, pool="pair", pool_slots=2, priority_weight=5)
    sleep("small", 4, pool="pair")

# This pool has include_deferred, so the jobs go one at a time.
with example("deferred_pool"):
    [BriefJobOperator(task_id=name, pool="remote") for name in ("first", "second")] >> sleep("end")

with example("one_item_at_a_time"):
    upload.expand(seconds=[3, 3, 3]) >> sleep("end")

with example("pool_queue"):
    [sleep(f"load_{index}", 2, pool="loader", priority_weight=9 - index) for index in range(4)] >> sleep("end")

# As in Cosmos's watcher mode: no dependency says that the sensor waits for `build`.
with example("watcher"):
    bash("build", f"sleep 8; touch '{AIRFLOW_HOME}/built_{{{{ run_id }}}}'")
    PythonSensor(task_id="watch", python_callable=is_built, poke_interval=1) >> sleep("export", 3)
