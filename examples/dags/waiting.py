"""Airflow DAGs whose tasks wait: for a retry, a sensor, a trigger or a slot."""

import time
from datetime import timedelta

from compat import bash, example, sdk, sleep, standard

PythonSensor = standard("sensors.python", "PythonSensor")
TimeDeltaTrigger = standard("triggers.temporal", "TimeDeltaTrigger")
BaseOperator = sdk("BaseOperator", "airflow.models.baseoperator")
BaseSensorOperator = sdk("BaseSensorOperator", "airflow.sensors.base")


def run_is_old_enough(dag_run):
    return time.time() - dag_run.start_date.timestamp() > 20


class Defers:
    def execute(self, context, **_):
        self.defer(trigger=TimeDeltaTrigger(timedelta(seconds=12)), method_name="resume")

    def resume(self, context, event=None):
        pass


class RemoteJobOperator(Defers, BaseOperator):
    pass


class ArrivalSensor(Defers, BaseSensorOperator):
    pass


with example("retries"):
    flaky = bash("flaky", "sleep 3; test {{ ti.try_number }} -ge 2", retries=2, retry_delay=timedelta(seconds=5))
    [flaky, sleep("steady", 1)] >> sleep("end")

for mode in ("poke", "reschedule"):
    with example(f"sensor_{mode}"):
        sensor = PythonSensor(task_id="wait", python_callable=run_is_old_enough, mode=mode, poke_interval=4)
        [sensor, sleep("other", 1)] >> sleep("end")

with example("sensor_deferred"):
    [ArrivalSensor(task_id="wait"), sleep("other", 1)] >> sleep("end")

with example("deferrable"):
    [RemoteJobOperator(task_id="job"), sleep("other", 1)] >> sleep("end")

with example("pool_wait"):
    [sleep("first", 6, pool="warehouse", priority_weight=9), sleep("second", 1, pool="warehouse")] >> sleep("end")

with example("one_at_a_time", max_active_tasks=1):
    [sleep("first", 6, priority_weight=9), sleep("second", 1)] >> sleep("end")

with example("neighbour"):
    sleep("hog", 20, pool="shared")

with example("tenant"):
    sleep("query", 1, pool="shared")
