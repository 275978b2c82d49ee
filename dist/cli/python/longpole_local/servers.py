"""Airflow's own commands and servers. Each runs in a fork of a process that has imported Airflow once."""

from __future__ import annotations

import base64
import hmac
import importlib
import socket
from contextlib import closing
from http.client import HTTPConnection
from typing import Any, Iterable

from .configuration import USER

START_SECONDS = 300


def command(*words: str) -> None:
    arguments = importlib.import_module("airflow.cli.cli_parser").get_parser().parse_args(words)
    arguments.func(arguments)


def listening_socket() -> socket.socket:
    """Requests wait on it until the server is up."""
    return socket.create_server(("127.0.0.1", 0))


def warm_up(port: int) -> None:
    """Airflow 3 builds its workers' API at their first request, which would count toward the first task's time."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=START_SECONDS)) as connection:
        connection.request("GET", "/execution/health")
        connection.getresponse()


def serve_api(listener: socket.socket, password: str, major: int) -> None:
    if major >= 3:
        uvicorn = importlib.import_module("uvicorn")
        config = uvicorn.Config(
            "airflow.api_fastapi.main:app", access_log=False, log_config=None, timeout_keep_alive=120
        )
        uvicorn.Server(config).run([listener])
        return

    application = importlib.import_module("airflow.www.app").create_app()
    expected = b"Basic " + base64.b64encode(f"{USER}:{password}".encode())

    def guarded(environment: dict[str, Any], respond: Any) -> Iterable[bytes]:
        is_given = hmac.compare_digest(environment.get("HTTP_AUTHORIZATION", "").encode(), expected)
        if is_given or environment["PATH_INFO"].endswith("/version"):
            reply: Iterable[bytes] = application(environment, respond)
            return reply
        respond("401 Unauthorized", [("WWW-Authenticate", "Basic")])
        return []

    serving = importlib.import_module("werkzeug.serving")
    serving.make_server("127.0.0.1", 0, guarded, fd=listener.fileno()).serve_forever()
