"""Airflow DAGs with groups, several leaves and mapped tasks."""

import time

from airflow import __version__
from compat import empty, example, sdk, sleep

task = sdk("task", "airflow.decorators")
task_group = sdk("task_group", "airflow.decorators")
TaskGroup = sdk("TaskGroup", "airflow.utils.task_group")


@task
def nap(seconds):
    time.sleep(seconds)


@task
def items(values):
    return values


with example("groups"):
    with TaskGroup("stage") as stage:
        sleep("quick")
        sleep("slow", 10)
    middle = empty("middle")
    empty("start") >> stage >> middle >> [sleep("short_leaf"), sleep("long_leaf", 8)]

with example("mapped"):
    nap.expand(seconds=items([0, 10, 1])) >> sleep("end")

# Item 0 is slow first and item 1 is slower second, so the path follows item 1 throughout.
with example("mapped_group"):

    @task_group
    def each(first, second):
        nap.override(task_id="first")(first) >> nap.override(task_id="second")(second)

    # Groups can be mapped from Airflow 2.5 on.
    if not __version__.startswith("2.4."):
        each.expand_kwargs([{"first": 8, "second": 0}, {"first": 0, "second": 18}]) >> sleep("end")

with example("mapped_nothing"):
    nap.expand(seconds=items([])) >> sleep("end", trigger_rule="none_failed")

with example("cleared"):
    sleep("extract") >> sleep("load", 2) >> sleep("end")
