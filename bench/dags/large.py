"""Large Airflow DAGs for the speed benchmark."""

from compat import empty, example, sleep

with example("large_3000"):
    previous = []
    for layer in range(10):
        current = [empty(f"t{layer}_{index}") for index in range(300)]
        for index, task in enumerate(current if previous else []):
            [previous[index], previous[(index * 7 + 1) % 300]] >> task
        previous = current

with example("wide_1000"):
    empty("start") >> [*(empty(f"t{index}") for index in range(999)), sleep("slow", 20)] >> empty("end")

with example("deep_100"):
    previous = empty("start")
    for index in range(98):
        previous = previous >> empty(f"t{index}")
    previous >> empty("end")
