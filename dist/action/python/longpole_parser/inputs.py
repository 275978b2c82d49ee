"""Answers what a DAG file asks of Variables, Connections and the environment, and notes each answer."""

from __future__ import annotations

import contextlib
import json
import os
import re
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any, Callable

from .airflow_api import Airflow
from .request import Request, Tree
from .secrecy import without_secrets
from .stand_ins import StandInJson, google_login, let_json_read_stand_ins, stand_in_for
from .syntax import source_of

NOT_GIVEN = object()
# These only pass a question for the environment on.
GO_BETWEENS = frozenset(("os", "posixpath", "collections.abc", "_collections_abc", __name__))
# These hand no variable on to their caller, apart from Airflow's `conf`.
READS_FOR_ITSELF = re.compile(
    r"airflow\.(?!.*configuration)|(cosmos|google|botocore|subprocess|tempfile|shutil|logging|gettext|locale)\b"
)
CONNECTION_FIELDS = ("host", "login", "password", "schema", "port", "extra")


def own_frame(tree: Tree) -> FrameType | None:
    """The innermost frame of the repository's code."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and not tree.holds(frame.f_code.co_filename):
        frame = frame.f_back
    return frame


def place_of_caller(tree: Tree) -> str | None:
    frame = own_frame(tree)
    return f"{tree.relative(os.path.normpath(frame.f_code.co_filename))}:{frame.f_lineno}" if frame else None


class Inputs:
    def __init__(self, request: Request, airflow: Airflow, own_names: frozenset[str]) -> None:
        self.tree = request.tree
        self.request = request
        self.airflow = airflow
        self.own_names = own_names
        # By kind and name: how it was answered, and the line that first asked.
        self.answers: dict[tuple[str, str], tuple[str, str | None]] = {}
        # Every value that was given out, none of which may be shown.
        self.values: set[str] = set()
        self.is_watching = False
        self.made_up: list[str] | None = None
        self.google = google_login(os.path.dirname(airflow.empty_folder))
        airflow.internals.replace_variables(self.variable)
        airflow.internals.wrap_connections(self.connection)
        let_json_read_stand_ins()
        self.watch_environment()

    def start(self) -> None:
        self.answers = {}
        self.values = set()
        self.is_watching = True

    def stop(self) -> None:
        self.is_watching = False

    @contextlib.contextmanager
    def making_up_variables(self) -> Iterator[list[str]]:
        """Gives the names of the environment variables that the repository's code could not do without."""
        self.made_up = []
        yield self.made_up
        self.made_up = None

    def note(self, kind: str, name: str, answer: str) -> None:
        if (kind, name) not in self.answers or answer == "stand-in":
            self.answers[kind, name] = (answer, place_of_caller(self.tree))

    def listed(self) -> list[dict[str, Any]]:
        return [
            {"kind": kind, "name": without_secrets(name, self.values), "answer": answer, "place": place}
            for (kind, name), (answer, place) in self.answers.items()
        ]

    def keep_secret(self, value: object) -> None:
        """With the parts of it, if it is JSON."""
        if isinstance(value, dict):
            self.keep_secret([*value.keys(), *value.values()])
        elif isinstance(value, list):
            for item in value:
                self.keep_secret(item)
        elif value not in (None, ""):
            self.values.add(str(value))
            if isinstance(value, str) and value.startswith(("{", "[")):
                self.keep_secret(json_or_none(value))

    def variable(self, key: str, *args: Any, **options: Any) -> Any:
        default = args[0] if args else options.get("default_var", options.get("default", NOT_GIVEN))
        is_json = args[1] if len(args) > 1 else options.get("deserialize_json", False)
        text = os.environ.get(f"AIRFLOW_VAR_{key.upper()}", self.request.variables.get(key))
        if text is not None:
            self.note("Variable", key, "given")
            self.keep_secret(text)
            return json.loads(text) if is_json else text
        if default is not NOT_GIVEN:
            self.note("Variable", key, "default")
            return default
        if self.caller_catches_errors():
            self.note("Variable", key, "missing")
            raise self.airflow.internals.missing_variable(key)
        self.note("Variable", key, "stand-in")
        return StandInJson(stand_in_for(key)) if is_json else stand_in_for(key)

    def caller_catches_errors(self) -> bool:
        """A value of the file's own choosing serves better than a stand-in."""
        frame = own_frame(self.tree)
        source = source_of(os.path.normpath(frame.f_code.co_filename)) if frame else None
        return bool(frame and source and source.has_fallback_at(frame.f_lineno))

    def connection(self, conn_id: str, look_up: Callable[[], Any], make: Callable[..., Any]) -> Any:
        if f"AIRFLOW_CONN_{str(conn_id).upper()}" in os.environ:
            self.note("Connection", conn_id, "given")
            connection = look_up()
            self.keep_secret([getattr(connection, field) for field in CONNECTION_FIELDS])
            return connection
        self.note("Connection", str(conn_id), "stand-in")
        text = str(stand_in_for(conn_id))
        return make(conn_id=conn_id, conn_type="generic", host=text, login=text, password=text, schema=text, port=1)

    def watch_environment(self) -> None:
        look_up = type(os.environ).__getitem__

        def watched(environment: Any, name: str) -> str:
            is_noted = self.is_watching and environment is os.environ and self.is_from_job(name)
            try:
                value: str = look_up(environment, name)
            except KeyError:
                asker = sys._getframe(1)
                if name in self.google and past_go_betweens(asker).f_globals.get("__name__") == "google.auth._default":
                    self.note("credential", "Google Cloud", "stand-in")
                    return self.google[name]
                if not is_noted:
                    raise
                own_asker = past_go_betweens(asker) if self.made_up is not None else asker
                if name in self.request.withheld and self.tree.holds(own_asker.f_code.co_filename):
                    self.note("environment variable", name, "stand-in")
                    return stand_in_for(name)
                if self.made_up is not None and self.tree.holds(asker.f_code.co_filename):
                    self.made_up.append(name)
                    return stand_in_for(name)
                if name in self.request.withheld:
                    self.note("environment variable", name, "withheld")
                elif self.tree.holds(past_go_betweens(asker).f_code.co_filename):
                    self.note("environment variable", name, "missing")
                raise
            if is_noted:
                self.note_given(name, value, sys._getframe(1))
            return value

        type(os.environ).__getitem__ = watched  # type: ignore[method-assign]

    def is_from_job(self, name: object) -> bool:
        return isinstance(name, str) and name not in self.own_names and not name.startswith("AIRFLOW_VAR_")

    def note_given(self, name: str, value: str, frame: FrameType) -> None:
        asker = past_go_betweens(frame)
        is_own = self.tree.holds(asker.f_code.co_filename)
        if (is_own or self.may_pass_on(asker)) and not self.tree.holds(value):
            self.keep_secret(value)
        if is_own and frame.f_code.co_name not in ("__iter__", "copy"):
            self.note("environment variable", name, "given")

    def may_pass_on(self, asker: FrameType) -> bool:
        """Whether a library may be reading a variable for the repository's code, as settings libraries do."""
        frame: FrameType | None = asker
        while frame is not None and not self.tree.holds(frame.f_code.co_filename):
            is_settling_in = frame.f_code.co_name == "<module>"
            is_for_itself = READS_FOR_ITSELF.match(frame.f_globals.get("__name__", ""))
            if is_settling_in or is_for_itself:
                return False
            frame = frame.f_back
        return frame is not None


def past_go_betweens(frame: FrameType) -> FrameType:
    while frame.f_back is not None and frame.f_globals.get("__name__") in GO_BETWEENS:
        frame = frame.f_back
    return frame


def json_or_none(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return None
