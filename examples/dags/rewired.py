"""An Airflow DAG that changes shape when REWIRED is set: tasks are chained, and one goes."""

from compat import example, sdk, sleep

REWIRED = False

with example("rewired"):
    start = sleep("start")
    with sdk("TaskGroup", "airflow.utils.task_group")("middle") as middle:
        left, right = sleep("left", 10), sleep("right", 1)
    if REWIRED:
        start >> middle >> sleep("end")
        left >> right
    else:
        start >> middle >> sleep("dropped", 1) >> sleep("end")
