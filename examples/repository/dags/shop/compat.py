"""The names that moved between Airflow 2 and 3."""

try:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.sdk import DAG, BaseOperator, task
except ImportError:
    from airflow.decorators import task
    from airflow.models import BaseOperator
    from airflow.operators.bash import BashOperator
    from airflow.operators.empty import EmptyOperator

    from airflow import DAG

__all__ = ["DAG", "BaseOperator", "BashOperator", "EmptyOperator", "task"]
