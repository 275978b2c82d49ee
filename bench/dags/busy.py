"""The Airflow DAG behind bench/data/busy.json: many runs at once on too few slots.

Each task sleeps its usual time, plus any extra seconds in the run's conf, with 5% jitter.
"""

import random
import time

from compat import example, standard


def work(seconds, dag_run, task):
    time.sleep((seconds + dag_run.conf.get(task.task_id, 0)) * random.gauss(1, 0.05))


def step(task_id, seconds):
    operator = standard("operators.python", "PythonOperator")
    return operator(task_id=task_id, python_callable=work, op_args=[seconds], pool="busy")


with example("busy", max_active_runs=16, max_active_tasks=64):
    middle = [step("load_orders", 30), step("enrich_customers", 22), step("load_products", 10)]
    step("extract", 15) >> middle >> step("join", 20) >> step("publish", 10)
