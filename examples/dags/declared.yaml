# A DAG in YAML, which Airflow 3.4 reads. Its operators render no field that is given as plain text.
$schema: https://airflow.apache.org/schemas/dag/2026-10-30.json
dag_id: declared
schedule: null
tasks:
  - id: start_child
    uses: airflow.providers.standard.operators.trigger_dagrun.TriggerDagRunOperator
    with:
      trigger_dag_id: declared_child
      logical_date: { $t: '{{ logical_date }}' }
  - id: wait_for_child
    needs: [start_child]
    uses: airflow.providers.standard.sensors.external_task.ExternalTaskSensor
    with: { external_dag_id: declared_child, external_task_id: work, poke_interval: 2 }
  - id: end
    needs: [wait_for_child]
    uses: airflow.providers.standard.operators.bash.BashOperator
    with: { bash_command: 'true' }
---
$schema: https://airflow.apache.org/schemas/dag/2026-10-30.json
dag_id: declared_child
schedule: null
tasks:
  - id: work
    uses: airflow.providers.standard.operators.bash.BashOperator
    with: { bash_command: sleep 8 }
