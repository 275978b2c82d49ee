"""Keeps DAG files from Airflow's database and the network, and notes what they ask for. This is no sandbox."""

from __future__ import annotations

import importlib
import sys
from typing import Any, Callable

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
        sys.addaudithook(self.on_event)
        replace_grpc_calls(self.refuse_network)
        airflow.internals.before_database_connection(self.refuse_database)

    def start(self) -> None:
        self.refusal = None
        self.inputs.start()

    def on_event(self, event: str, _arguments: tuple[Any, ...]) -> None:
        if event in NETWORK_EVENTS:
            self.refuse_network()

    def refuse_network(self, *_arguments: object, **_options: object) -> None:
        self.refusal = ("network", place_of_caller(self.tree))
        raise PermissionError("Longpole parses DAG files without the network")

    def refuse_database(self, *_arguments: object) -> None:
        self.refusal = ("database", place_of_caller(self.tree))
        raise PermissionError("Longpole parses DAG files without Airflow's database")


def replace_grpc_calls(refuse: Callable[..., None]) -> None:
    """Most Google clients use gRPC. It connects from C, where no audit hook sees it, and retries for minutes."""
    try:
        channels = importlib.import_module("grpc._channel")
    except Exception:
        # It is missing or broken, and a file that imports it is told so.
        return
    for name, caller in vars(channels).items():
        if name.endswith("MultiCallable"):
            for method in {"__call__", "with_call", "future"}.intersection(vars(caller)):
                setattr(caller, method, refuse)
