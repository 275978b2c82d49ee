"""A DAG for each kind of bad night and of schedule. A file beside this one makes a task misbehave."""

from datetime import datetime, timedelta, timezone
from pathlib import Path

import pendulum
from airflow.timetables.events import EventsTimetable
from airflow.timetables.trigger import CronTriggerTimetable
from compat import AIRFLOW_3, bash, empty, example

if AIRFLOW_3:
    from airflow.sdk import Asset
    from airflow.timetables.assets import AssetOrTimeSchedule

    def asset_or_time(timetable, asset):
        return AssetOrTimeSchedule(timetable=timetable, assets=[asset])
else:
    from airflow.datasets import Dataset as Asset
    from airflow.timetables.datasets import DatasetOrTimeSchedule

    def asset_or_time(timetable, asset):
        return DatasetOrTimeSchedule(timetable=timetable, datasets=[asset])


FLAGS = Path(__file__).parent / "flags"
NIGHTLY = "0 2 * * *"


def work(dag_id, task_id, **options):
    flag = FLAGS / f"{dag_id}.{task_id}"
    command = (
        f"sleep 3; if [ -e {flag}.once ]; then rm {flag}.once; exit 1; fi; "
        f"if [ -e {flag}.skip ]; then exit 99; fi; while [ -e {flag}.hang ]; do sleep 1; done; [ ! -e {flag}.fail ]"
    )
    return bash(task_id, command, **options)


def night(name, load=None, publish=None, **options):
    dag_id = f"night_{name}"
    with example(dag_id, **{"schedule": NIGHTLY, "catchup": False, "is_paused_upon_creation": True, **options}) as dag:
        tasks = [work(dag_id, "extract"), work(dag_id, "load", **(load or {}))]
        tasks[0] >> tasks[1] >> work(dag_id, "publish", **(publish or {}))
    globals()[dag_id] = dag


for plain in ["good", "failed", "cleared", "rerun", "marked_task", "marked_last", "marked_run", "hang", "skipped"]:
    night(plain)
night("retried", load={"retries": 1, "retry_delay": timedelta(seconds=2)})
night("clean_up", publish={"trigger_rule": "all_done"})
night("timed_out", dagrun_timeout=timedelta(seconds=45))
night("no_pool", load={"pool": "missing"})
night("upstream", publish={"outlets": [Asset("s3://nights/orders")]})
night("downstream", schedule=[Asset("s3://nights/orders")])

TODAY = datetime.now(timezone.utc).replace(hour=0, minute=0, second=0, microsecond=0)
SCHEDULES = {
    "own_zone": {"schedule": CronTriggerTimetable(NIGHTLY, timezone="America/New_York")},
    "dag_zone": {"schedule": NIGHTLY, "start_date": pendulum.datetime(2024, 1, 1, tz="Europe/Berlin")},
    "asset_or_time": {"schedule": asset_or_time(CronTriggerTimetable(NIGHTLY, timezone="UTC"), Asset("s3://other"))},
    "wrapped": {"schedule": "0 22-2 * * *"},
    "preset": {"schedule": "@daily"},
    "timedelta": {"schedule": timedelta(hours=30)},
    "events": {"schedule": EventsTimetable([pendulum.instance(TODAY + timedelta(days=days)) for days in (2, 9)])},
    "ended": {"schedule": NIGHTLY, "end_date": datetime(2024, 1, 3, tzinfo=timezone.utc)},
    "once": {"schedule": "@once"},
    "none": {"schedule": None},
}
for name, options in SCHEDULES.items():
    with example(f"schedule_{name}", catchup=False, default_args={"owner": "data-platform"}, **options) as dag:
        empty("done")
    globals()[dag.dag_id] = dag
