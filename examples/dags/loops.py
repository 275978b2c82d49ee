"""Airflow DAGs with loops, which came with Airflow 3.4."""

import time
from datetime import timedelta

from compat import example, sdk, sleep

task = sdk("task", "airflow.decorators")
task_group = sdk("task_group", "airflow.decorators")


# The first iteration waits for `left`, and the second for `right`.
@task_group
def batch():
    @task
    def left(*, loop):
        time.sleep(8 if loop.index == 1 else 0)

    @task
    def right(*, loop):
        time.sleep(8 if loop.index == 2 else 0)

    [left(), right()] >> sleep("merge")


# The second iteration has one more item, which fails once.
@task_group
def pages():
    @task
    def choose(*, loop):
        return list(range(loop.index))

    @task(retries=1, retry_delay=timedelta(seconds=2))
    def fetch(page, *, ti):
        print("::group::download")
        time.sleep(3 * page)
        print("::endgroup::")
        if page == 1 and ti.try_number == 1:
            raise RuntimeError("The page was not ready")
        return page

    fetch.expand(page=choose())


def is_last(*, loop):
    return len(loop.result) == 2


if hasattr(batch, "loop"):
    with example("looped"):
        sleep("start") >> batch.loop(max_iterations=2) >> sleep("end")

    with example("looped_items"):
        pages.loop(max_iterations=5, until=is_last) >> sleep("end")
