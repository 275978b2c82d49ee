"""The environment and the Airflow settings under which both sides are loaded."""

from __future__ import annotations

import configparser
import os
import re

from .airflow_internals import set_folders
from .request import Request, Tree

# These sections of an airflow.cfg say how Airflow's own processes run, and could lead to a server.
SERVER_SECTIONS = re.compile(
    r"database|secrets|logging|metrics|traces|sentry|(open)?lineage|api.*|celery.*|kubernetes.*|workers|execution_api"
)
# The rest of [core] names folders, classes and keys that only production has.
CORE_OPTIONS = re.compile(
    r"dag_(ignore_file_syntax|discovery_safe_mode|concurrency)|default_.*|max_active_.*|max_map_.*"
)
# A folder with one of these is deployed by itself, and is the working folder in production.
PROJECT_MARKS = (".astro", "Dockerfile", "airflow.cfg", "requirements.txt", "include", "plugins")


def configure_airflow(request: Request, scratch: str) -> frozenset[str]:
    """Must come before Airflow is imported. Gives the names of the variables that do not come from the job."""
    tree = request.tree
    for name, value in list(os.environ.items()):
        if name.startswith("AIRFLOW__") and ("SQL_ALCHEMY" in name or "SECRETS_BACKEND" in name):
            del os.environ[name]
        elif name == "PYTHONPATH":
            entries = [os.path.join(request.started_in, entry) for entry in value.split(os.pathsep)]
            os.environ[name] = os.pathsep.join(tree.moved(os.path.normpath(entry)) for entry in entries)
        elif value.startswith("/") and name != "PATH":
            os.environ[name] = tree.moved(value)

    own = {name: value for name, value in repository_settings(tree).items() if name not in os.environ}
    own.update(
        AIRFLOW_HOME=scratch,
        AIRFLOW_CONFIG=os.path.join(scratch, "airflow.cfg"),
        AIRFLOW__DATABASE__SQL_ALCHEMY_CONN=f"sqlite:///{scratch}/empty.db",
        AIRFLOW__SECRETS__BACKEND="",
        AIRFLOW__CORE__EXECUTION_API_SERVER_URL="http://127.0.0.1:0/",
        AIRFLOW__CORE__LOAD_EXAMPLES="False",
        # The parser keeps the time limit itself.
        AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT="0",
        # The default of two frames often leaves out the repository's own.
        AIRFLOW__CORE__DAGBAG_IMPORT_ERROR_TRACEBACK_DEPTH="100",
        AIRFLOW__CORE__DAGBAG_IMPORT_ERROR_TRACEBACKS="True",
        AIRFLOW__LOGGING__LOGGING_LEVEL="WARNING",
        # Cosmos keeps its cache in Variables, and both sides would share the part that is on disk.
        AIRFLOW__COSMOS__ENABLE_CACHE="False",
        AIRFLOW__COSMOS__ENABLE_TELEMETRY="False",
        DBT_SEND_ANONYMOUS_USAGE_STATS="False",
        DO_NOT_TRACK="1",
        AWS_EC2_METADATA_DISABLED="true",
    )
    os.environ.update(own)
    return frozenset(
        (*own, "PYTHONHASHSEED", "PYTHONUTF8", "AIRFLOW__CORE__DAGS_FOLDER", "AIRFLOW__CORE__PLUGINS_FOLDER")
    )


def read_airflow_cfg(tree: Tree) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    for folder in (tree.root, os.path.join(tree.project, "config"), tree.project):
        try:
            parser.read(os.path.join(folder, "airflow.cfg"), encoding="utf-8-sig")
        except (configparser.Error, UnicodeDecodeError):
            continue  # It is a template, from which the deploy makes the real one.
    return parser


def repository_settings(tree: Tree) -> dict[str, str]:
    """What the repository's airflow.cfg says of how DAGs are read, as environment variables."""
    parser = read_airflow_cfg(tree)
    settings = {}
    for section in parser.sections():
        for option, value in parser.items(section):
            is_for_dags = (
                CORE_OPTIONS.fullmatch(option) if section == "core" else not SERVER_SECTIONS.fullmatch(section)
            )
            is_filled_in = value and not re.search(r"\{[{A-Z]|\$", value)
            if is_for_dags and is_filled_in and not option.endswith(("_cmd", "_secret")):
                settings[f"AIRFLOW__{section}__{option}".upper().replace(".", "_")] = value.replace("%%", "%")
    return settings


def settle_in(tree: Tree) -> None:
    """Airflow writes to its home when it is imported, so only now does that become the project."""
    os.environ["AIRFLOW_HOME"] = tree.project
    os.environ["AIRFLOW__CORE__DAGS_FOLDER"] = tree.dags_folder
    os.environ["AIRFLOW__CORE__PLUGINS_FOLDER"] = plugins_folder(tree)
    set_folders(tree.project, tree.dags_folder, plugins_folder(tree))


def plugins_folder(tree: Tree) -> str:
    """A setting names it as production mounts it, so the longest ending that the repository has is taken."""
    named = os.environ.get("AIRFLOW__CORE__PLUGINS_FOLDER", "")
    if tree.holds(named):
        return named
    segments = (named or read_airflow_cfg(tree).get("core", "plugins_folder", fallback="")).strip("/").split("/")
    for start in range(len(segments)):
        folder = os.path.join(tree.project, *segments[start:])
        if segments[start] and os.path.isdir(folder):
            return folder
    return os.path.join(tree.project, "plugins")


def working_folder(tree: Tree) -> str:
    is_deployed_alone = any(os.path.exists(os.path.join(tree.project, mark)) for mark in PROJECT_MARKS)
    return tree.project if is_deployed_alone else tree.root
