"""The Airflow DAG behind bench/data/cpu.json: six tasks that each do a fixed amount of computing.

The run's conf can multiply one task's work.
"""

import hashlib
import json
import random
import re
import zlib
from collections.abc import Callable
from typing import Any

from compat import example, standard


def rows(count: int) -> list[dict[str, int]]:
    draw = random.Random(1)
    return [{"id": index, "amount": draw.randrange(10**6)} for index in range(count)]


def extract() -> object:
    return json.loads(json.dumps(rows(100_000)))


def compress() -> object:
    return zlib.compress(json.dumps(rows(50_000)).encode(), 9)


def checksum() -> object:
    return hashlib.pbkdf2_hmac("sha256", b"orders", b"salt", 400_000)


def rank() -> object:
    return sorted(rows(200_000), key=lambda row: row["amount"])


def validate() -> object:
    return re.findall(r'"amount": (\d+)', json.dumps(rows(120_000)))


def publish() -> object:
    return sum(index * index % 7 for index in range(2_500_000))


def repeat(work: Callable[[], object], dag_run: Any, task: Any) -> None:
    for _ in range(5 * dag_run.conf.get(task.task_id, 1)):
        work()


def step(work: Callable[[], object]) -> Any:
    operator = standard("operators.python", "PythonOperator")
    return operator(task_id=work.__name__, python_callable=repeat, op_args=[work])


with example("cpu"):
    step(extract) >> [step(compress), step(checksum)] >> step(rank) >> [step(validate), step(publish)]
