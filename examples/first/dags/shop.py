"""Loads a day's orders into SQLite, runs two queries on them, and sends a report."""

from __future__ import annotations

import os
import sqlite3
import tempfile
from contextlib import closing
from datetime import datetime
from pathlib import Path

try:
    from airflow.sdk import dag, task
except ImportError:
    from airflow.decorators import dag, task


def run_script(warehouse: str, script: str) -> None:
    with closing(sqlite3.connect(warehouse)) as connection:
        connection.executescript(script)


@dag(schedule=None, start_date=datetime(2024, 1, 1))
def shop() -> None:
    @task
    def load_orders() -> str:
        warehouse = os.path.join(tempfile.gettempdir(), "shop.sqlite")
        run_script(warehouse, (Path(__file__).parent / "sql/orders.sql").read_text())
        return warehouse

    @task
    def revenue(warehouse: str) -> None:
        run_script(warehouse, (Path(__file__).parent / "sql/revenue.sql").read_text())

    @task
    def customers(warehouse: str) -> None:
        run_script(warehouse, (Path(__file__).parent / "sql/customers.sql").read_text())

    @task
    def send_report() -> None:
        print("The report is on its way.")

    warehouse = load_orders()
    [revenue(warehouse), customers(warehouse)] >> send_report()


shop()
