"""A small Airflow DAG to try Longpole on: raise one of the sleeps and check it."""

from compat import example, sleep

with example("nightly_orders"):
    extract = sleep("extract", 1)
    load_orders = sleep("load_orders", 5)
    enrich_customers = sleep("enrich_customers", 2)
    join = sleep("join", 1)

    extract >> [load_orders, enrich_customers] >> join
