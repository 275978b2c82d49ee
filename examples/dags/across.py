"""Airflow DAGs that wait for, trigger or feed one another."""

from datetime import timedelta

from compat import AIRFLOW_3, example, sdk, sleep, standard

ExternalTaskSensor = standard("sensors.external_task", "ExternalTaskSensor")
TriggerDagRunOperator = standard("operators.trigger_dagrun", "TriggerDagRunOperator")
TaskGroup = sdk("TaskGroup", "airflow.utils.task_group")
orders = sdk("Asset" if AIRFLOW_3 else "Dataset", "airflow.datasets")("example://orders")


class WaitForUpstream(ExternalTaskSensor):
    pass


with example("upstream"):
    with TaskGroup("load") as load:
        sleep("quick")
        sleep("slow", 20)
    sleep("early") >> load >> sleep("finish", 1)

# Run this one with a logical date one hour after the upstream's.
with example("downstream"):
    common = {"external_dag_id": "upstream", "poke_interval": 2, "timeout": 300}
    hour = {"execution_delta": timedelta(hours=1), **common}
    whole_dag = ExternalTaskSensor(task_id="whole_dag", **hour)
    ExternalTaskSensor(task_id="one_task", external_task_id="load.slow", **hour)
    ExternalTaskSensor(task_id="group", external_task_group_id="load", **hour)
    WaitForUpstream(
        task_id="several",
        external_task_ids=["load.quick", "load.slow"],
        execution_date_fn=lambda date, **_: date - timedelta(hours=1),
        **common,
    )
    whole_dag >> ExternalTaskSensor(task_id="already_done", external_task_id="early", **hour)

with example("parent"):
    waits = TriggerDagRunOperator(task_id="run_child", trigger_dag_id="child", wait_for_completion=True, poke_interval=2)
    forgets = TriggerDagRunOperator(task_id="fire_and_forget", trigger_dag_id="detached")
    sleep("prepare") >> waits >> forgets >> sleep("end")

with example("child"):
    sleep("work", 6) >> sleep("finish")

with example("detached"):
    sleep("work", 1)

with example("producer"):
    sleep("prepare") >> sleep("publish", 1, outlets=[orders])

with example("consumer", schedule=[orders]):
    sleep("consume", 1)

if not AIRFLOW_3:
    from airflow.operators.subdag import SubDagOperator

    inner = example("with_subdag.section")
    sleep("work", 2, dag=inner)
    with example("with_subdag"):
        SubDagOperator(task_id="section", subdag=inner, poke_interval=2) >> sleep("end")
