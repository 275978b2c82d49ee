"""Airflow DAGs whose runs cannot end well, or that some versions' API cannot describe."""

from datetime import timedelta

from compat import bash, example, sleep, standard

ExternalTaskSensor = standard("sensors.external_task", "ExternalTaskSensor")

with example("needs_past", catchup=False):
    bash("load", "exit {{ dag_run.conf.get('status', 0) }}", depends_on_past=True)

with example("gains_task", catchup=False):
    sleep("old")
    # A test adds a task here.

with example("time_limited", dagrun_timeout=timedelta(seconds=15)):
    sleep("slow", 40) >> sleep("end")

with example("partner"):
    sleep("work")

for mode in ("poke", "reschedule", "deferred"):
    with example(f"lonely_{mode}"):
        ExternalTaskSensor(
            task_id="wait",
            external_dag_id="partner",
            external_task_id="work",
            execution_delta=timedelta(hours=1),
            poke_interval=30,
            **({"deferrable": True} if mode == "deferred" and hasattr(ExternalTaskSensor, "execute_complete") else {}),
            mode="reschedule" if mode == "reschedule" else "poke",
        ) >> sleep("work")

with example("lonely_stranger"):
    ExternalTaskSensor(task_id="wait", external_dag_id="time_limited", poke_interval=30)

with example("unlimited"):
    sleep("work", pool="unlimited")

with example("lost_pool"):
    sleep("work", pool="nowhere")

with example("coloured"):
    type("Red", (standard("operators.empty", "EmptyOperator"),), {"ui_color": "red"})(task_id="only")
