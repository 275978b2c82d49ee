"""The Airflow DAG on which predictions are made and then carried out. Its tasks sleep, so that cores do not limit it."""

from compat import example, sleep

with example("shop", max_active_tasks=8):
    extract = sleep("extract", 2)
    audit = sleep("audit", 6)
    revenue = sleep("revenue", 9)
    cohorts = sleep("cohorts", 7)
    publish = sleep("publish", 2)
    extract >> [revenue, cohorts] >> audit >> publish
