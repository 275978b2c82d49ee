"""The work of each task: a real query, and then a wait that stands for a remote warehouse."""

import sqlite3
import time
from typing import Any

ROWS_A_SECOND = 60_000
SALES = """
    with recursive orders(id) as (select 1 union all select id + 1 from orders where id < ?)
    select id * 7919 % 5000 as customer, count(*), sum(id % 97) from orders group by customer order by 3 desc limit 3
"""


def query(seconds: int, is_flaky: bool, ti: Any) -> None:
    print(sqlite3.connect(":memory:").execute(SALES, [ROWS_A_SECOND * seconds]).fetchall())
    time.sleep(0.9 * seconds)
    if is_flaky and ti.try_number == 1:
        raise ConnectionError("The source drops the first connection of each night")
