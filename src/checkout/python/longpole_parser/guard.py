"""Keeps DAG files from Airflow's database and the network, and notes what they ask for. This is no sandbox."""

from __future__ import annotations

import sys
from typing import Any

from .airflow_api import Airflow
from .inputs import Inputs, place_of_caller
from .request import Request
from .secrecy import job_secrets

NETWORK_EVENTS = frozenset(
    ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
)


class Guard:
    """Once made, it refuses for as long as the process lives."""

    def __init__(self, request: Request, airflow: Airflow, own_names: frozenset[str]) -> None:
        self.tree = request.tree
        self.inputs = Inputs(request, airflow, own_names)
        self.unseen = job_secrets(request)
        # What was last refused, and the line that asked for it.
        self.refusal: tuple[str, str | None] | None = None
        sys.addaudithook(self.refuse_network)
        airflow.before_database_connection(self.refuse_database)

    def start(self) -> None:
        self.refusal = None
        self.inputs.start()

    def refuse_network(self, event: str, _arguments: tuple[Any, ...]) -> None:
        if event in NETWORK_EVENTS:
            self.refusal = ("network", place_of_caller(self.tree))
            raise PermissionError("Longpole parses DAG files without the network")

    def refuse_database(self, *_arguments: object) -> None:
        self.refusal = ("database", place_of_caller(self.tree))
        raise PermissionError("Longpole parses DAG files without Airflow's database")
