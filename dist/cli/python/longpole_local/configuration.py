"""The settings of an Airflow that runs one task at a time, starts nothing by itself, and tells no one."""

from __future__ import annotations

import json
import os
import re
import secrets

from longpole_parser.configuration import SERVER_SECTIONS, configure_airflow
from longpole_parser.request import Request

USER = "longpole"
# The parser does without these. A task may need them to log in.
FOR_TASKS = re.compile(r"AIRFLOW__SECRETS__.*|AWS_EC2_METADATA_DISABLED")
A_YEAR = str(365 * 86400)

SETTINGS = {
    "core": {
        "executor": "LocalExecutor",
        "parallelism": "1",
        "mp_start_method": "fork",
        "execute_tasks_new_python_interpreter": "False",
        "hostname_callable": "socket.gethostname",
        "dags_are_paused_at_creation": "False",
        "min_serialized_dag_update_interval": "0",
        "min_serialized_dag_fetch_interval": "0",
        "simple_auth_manager_users": f"{USER}:admin",
        "simple_auth_manager_all_admins": "False",
    },
    "database": {"load_default_connections": "False", "check_migrations": "False"},
    "scheduler": {
        "use_job_schedule": "False",
        "scheduler_idle_sleep_time": "0.1",
        "enable_health_check": "False",
        "schedule_after_task_execution": "False",
        # No DAG processor runs, so no DAG's own callback does either.
        "standalone_dag_processor": "True",
        "dag_stale_not_seen_duration": A_YEAR,
    },
    # dbt's models are read from a task's log.
    "logging": {"logging_level": "INFO", "remote_logging": "False"},
    "api": {"auth_backends": "airflow.api.auth.backend.default", "workers": "1"},
    "workers": {"execution_api_timeout": "120"},
    "openlineage": {"disabled": "True"},
    "usage_data_collection": {"enabled": "False"},
}


def configure(request: Request, home: str, port: int, password: str, major: int) -> None:
    """Must come before Airflow is imported."""
    given = {name: value for name, value in os.environ.items() if FOR_TASKS.fullmatch(name)}
    for name in list(os.environ):
        setting = re.match(r"AIRFLOW__(.*?)__", name)
        if (setting and SERVER_SECTIONS.fullmatch(setting[1].lower())) or name.endswith("__DAG_BUNDLE_CONFIG_LIST"):
            del os.environ[name]
    configure_airflow(request, home)
    del os.environ["AWS_EC2_METADATA_DISABLED"]
    os.environ.update(given)

    url = f"http://127.0.0.1:{port}"
    passwords = os.path.join(home, "passwords.json")
    with open(passwords, "w", encoding="utf-8") as file:
        json.dump({USER: password}, file)
    web_settings = os.path.join(home, "webserver_config.py")
    with open(web_settings, "w", encoding="utf-8") as file:
        # servers.py asks for the password before Airflow 2 sees a request.
        file.write('AUTH_ROLE_PUBLIC = "Admin"\n')
    for section, options in SETTINGS.items():
        os.environ.update({f"AIRFLOW__{section}__{name}".upper(): value for name, value in options.items()})
    os.environ.update(
        AIRFLOW__CORE__EXECUTION_API_SERVER_URL=f"{url}/execution/",
        AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE=passwords,
        AIRFLOW__API__BASE_URL=url,
        AIRFLOW__API_AUTH__JWT_SECRET=secrets.token_hex(40),
        AIRFLOW__WEBSERVER__CONFIG_FILE=web_settings,
        _AIRFLOW__SKIP_DATABASE_EXECUTOR_COMPATIBILITY_CHECK="1",
    )
    if major >= 3:
        manager = "airflow.api_fastapi.auth.managers.simple.simple_auth_manager.SimpleAuthManager"
        os.environ["AIRFLOW__CORE__AUTH_MANAGER"] = manager
    for name in ("no_proxy", "NO_PROXY"):
        os.environ[name] = ",".join(filter(None, [os.environ.get(name), "127.0.0.1"]))
