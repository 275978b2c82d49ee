"""An Airflow DAG whose long chain starts late, because short loads of a higher priority fill its pool."""

from compat import example, sleep

with example("loads"):
    for index in range(4):
        sleep(f"load_{index}", 4, pool="POOL", priority_weight=5)
    sleep("fetch", 2, pool="POOL") >> sleep("model", 12)
