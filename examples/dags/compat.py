"""Imports and small builders that let the example DAGs run on Airflow 2 and 3."""

from datetime import datetime, timezone

from airflow import __version__

AIRFLOW_3 = not __version__.startswith("2.")


def loopback_name():
    """The workers' host name, which keeps log requests on this machine."""
    return "localhost"


def example(dag_id, **options):
    if AIRFLOW_3:
        from airflow.sdk import DAG
    else:
        from airflow import DAG
    return DAG(dag_id, **{"schedule": None, "start_date": datetime(2024, 1, 1, tzinfo=timezone.utc), **options})


def standard(module, name):
    """A class that Airflow 3 moved into the standard provider."""
    from importlib import import_module

    return getattr(import_module(("airflow.providers.standard." if AIRFLOW_3 else "airflow.") + module), name)


def sdk(name, module_in_2):
    """A name that Airflow 3 moved into its SDK."""
    from importlib import import_module

    return getattr(import_module("airflow.sdk" if AIRFLOW_3 else module_in_2), name)


def bash(task_id, command, **options):
    return standard("operators.bash", "BashOperator")(task_id=task_id, bash_command=command, **options)


def sleep(task_id, seconds=0, **options):
    return bash(task_id, f"sleep {seconds}", **options)


def fail(task_id, seconds=0, **options):
    return bash(task_id, f"sleep {seconds}; echo 'The warehouse refused the query'; exit 1", **options)


def skip(task_id, seconds=0, **options):
    return bash(task_id, f"sleep {seconds}; exit 99", **options)


def empty(task_id, **options):
    return standard("operators.empty", "EmptyOperator")(task_id=task_id, **options)
