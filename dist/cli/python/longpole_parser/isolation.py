"""Keeps DAG files from Airflow's database and the network, and notes what they needed. This is no sandbox."""

from __future__ import annotations

import os
import sys
from typing import Any

from .airflow_api import Airflow

NETWORK_EVENTS = frozenset(
    ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
)


def configure_airflow(scratch: str) -> None:
    """Must come before Airflow is imported. The environment outranks any airflow.cfg."""
    for name in list(os.environ):
        if name.startswith("AIRFLOW__") and ("SQL_ALCHEMY" in name or "SECRETS_BACKEND" in name):
            del os.environ[name]
    os.environ.update(
        AIRFLOW_HOME=scratch,
        AIRFLOW_CONFIG=os.path.join(scratch, "airflow.cfg"),
        AIRFLOW__DATABASE__SQL_ALCHEMY_CONN=f"sqlite:///{scratch}/empty.db",
        AIRFLOW__SECRETS__BACKEND="",
        AIRFLOW__CORE__EXECUTION_API_SERVER_URL="http://127.0.0.1:0/",
        AIRFLOW__CORE__LOAD_EXAMPLES="False",
        # The parser keeps the time limit itself, from outside.
        AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT="0",
        # The default of two frames often leaves out the repository's own.
        AIRFLOW__CORE__DAGBAG_IMPORT_ERROR_TRACEBACK_DEPTH="20",
        AIRFLOW__LOGGING__LOGGING_LEVEL="ERROR",
        # Cosmos keeps its cache in Variables, and both sides would share the part that is on disk.
        AIRFLOW__COSMOS__ENABLE_CACHE="False",
        AIRFLOW__COSMOS__ENABLE_TELEMETRY="False",
        DBT_SEND_ANONYMOUS_USAGE_STATS="False",
        DO_NOT_TRACK="1",
        PYTHONDONTWRITEBYTECODE="1",
    )


class Guard:
    """Once made, it refuses for as long as the process lives."""

    def __init__(self, airflow: Airflow) -> None:
        self.need: str | None = None
        sys.addaudithook(self.refuse_network)
        airflow.before_database_connection(self.refuse_database)
        for owner, method, kind in airflow.secret_lookups():
            self.watch_lookup(owner, method, kind)

    def refuse_network(self, event: str, _arguments: tuple[Any, ...]) -> None:
        if event in NETWORK_EVENTS:
            self.need = "the network"
            raise PermissionError("Longpole parses DAG files without the network")

    def refuse_database(self, *_arguments: object) -> None:
        self.need = "Airflow's database"
        raise PermissionError("Longpole parses DAG files without Airflow's database")

    def watch_lookup(self, owner: type, method: str, kind: str) -> None:
        look_up = getattr(owner, method)

        def watched(*args: Any, **kwargs: Any) -> Any:
            earlier_need = self.need
            try:
                value = look_up(*args, **kwargs)
            except Exception:
                name = args[0] if args else kwargs.get("key", kwargs.get("conn_id"))
                self.need = f"the {kind} {name!r}"
                raise
            # A default or the environment answered, so the database was not needed after all.
            self.need = earlier_need
            return value

        setattr(owner, method, staticmethod(watched))
