"""The command lines of a task that may run dbt: a shell's, a container's, or a dbt operator's."""

from __future__ import annotations

import json
import os
import re
from pathlib import PurePath
from typing import Any

from .contents import text_of
from .request import Tree
from .settings import params_of

# The arguments in which operators take a command, and those in which some take a container's settings.
PROGRAM_KEYS = ("cmds", "entrypoint")
COMMAND_KEYS = ("bash_command", "command", "commands", "arguments", "args")
NESTING_KEYS = ("overrides", "container_overrides", "containerOverrides")
VERBS = "build|run|test|seed|snapshot"
# The producer of Cosmos's watcher mode has its verb only in a mixin's name.
OPERATOR_NAME = re.compile(rf"Dbt({VERBS})(?!Operation)\w*(Operator|Mixin)", re.IGNORECASE)
# Each dbt flag, with the names that Cosmos, airflow-dbt and airflow-dbt-python have for it.
OPERATOR_FLAGS = {
    "project-dir": ("project_dir", "dir"),
    "profiles-dir": ("profiles_dir",),
    "target": ("target",),
    "select": ("select", "models"),
    "exclude": ("exclude",),
    "selector": ("selector", "selector_name"),
    "indirect-selection": ("indirect_selection",),
    "vars": ("vars",),
    "threads": ("threads",),
}
PARAM = re.compile(r"""\{\{\s*params(?:\.(\w+)|\[["'](\w+)["']\])\s*\}\}""")
THREADS = re.compile(r"""(,?'| )--threads\W{1,4}\d+('(?=[,\]]))?|^threads=\d+$""")


def describe_dbt(tree: Tree, task: Any, arguments: dict[str, Any], files: set[str]) -> dict[str, Any] | None:
    """A script is text, and a command that no shell reads is a list of words."""
    params = params_of(task)

    def filled(text: object) -> str:
        def value_of(param: re.Match[str]) -> str:
            value = params.get(param[1] or param[2])
            return str(value) if isinstance(value, (str, int)) else param[0]

        return PARAM.sub(value_of, tree.without_location(str(text)))

    operator = operator_command(task, arguments)
    lines = [operator] if operator else command_lines(arguments)
    if lines and not operator:
        lines += [text_of(tree.absolute(file)) or "" for file in sorted(files) if file.endswith((".sh", ".bash"))]
    scripts = [filled(line) if isinstance(line, str) else [filled(word) for word in line] for line in lines]
    if "dbt" not in json.dumps(scripts).lower():
        return None
    folder = arguments.get("cwd") or arguments.get("working_dir") or ""
    return {
        "scripts": scripts,
        "folder": filled(folder),
        "env": {name: filled(value) for name, value in env_of(arguments)},
    }


def command_lines(arguments: dict[str, Any]) -> list[str | list[Any]]:
    program = [word for key in PROGRAM_KEYS for word in words_of(arguments.get(key))]
    # dbt's own images have it as their entry point.
    if not program and "dbt" in str(arguments.get("image")):
        program = ["dbt"]
    lines: list[str | list[Any]] = []
    for key in COMMAND_KEYS:
        command = arguments.get(key)
        if isinstance(command, str):
            lines.append(f"dbt {command}" if program == ["dbt"] and re.match(VERBS, command) else command)
        elif isinstance(command, (list, tuple)) and command:
            is_whole = program == ["dbt"] and not re.match(f"{VERBS}|-", str(command[0]))
            lines.append([*([] if is_whole else program), *command])
    for key in NESTING_KEYS:
        for nested in words_of(arguments.get(key)):
            lines += command_lines(nested) if isinstance(nested, dict) else []
    return lines or ([program] if len(program) > 1 else [])


def words_of(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return list(value)
    return [value] if isinstance(value, (str, int, dict, PurePath)) and value != "" else []


def operator_command(task: Any, arguments: dict[str, Any]) -> list[Any] | None:
    """Under Cosmos, a task that runs one node is no project of its own."""
    verbs = [found[1] for owner in type(task).__mro__ if (found := OPERATOR_NAME.match(owner.__name__))]
    context = arguments.get("extra_context")
    if not verbs or (isinstance(context, dict) and context.get("dbt_node_config")):
        return None
    profile = arguments.get("profile_config")
    given = {
        "target": getattr(profile, "target_name", None),
        "profiles_dir": os.path.dirname(getattr(profile, "profiles_yml_filepath", None) or ""),
        **arguments,
    }
    words: list[Any] = ["dbt", verbs[0].lower()]
    for flag, names in OPERATOR_FLAGS.items():
        values = [value for name in names for value in words_of(given.get(name))]
        if values:
            words += [
                f"--{flag}",
                *(json.dumps(each, default=str) if isinstance(each, dict) else each for each in values),
            ]
    return words + words_of(arguments.get("dbt_cmd_flags"))


def env_of(arguments: dict[str, Any]) -> list[tuple[str, str]]:
    pairs: list[tuple[Any, Any]] = []
    for key in ("env", "env_vars", "environment"):
        for each in words_of(arguments.get(key)):
            # A pod has a list of objects.
            pairs += (
                each.items()
                if isinstance(each, dict)
                else [(getattr(each, "name", None), getattr(each, "value", None))]
            )
    return [(name, value) for name, value in pairs if isinstance(name, str) and isinstance(value, str)]


def threads_in(facts: list[str]) -> list[int]:
    return [int(re.sub(r"\D", "", found[0])) for fact in facts for found in THREADS.finditer(fact)]


def without_threads(facts: list[str]) -> list[str]:
    return [rest for fact in facts if (rest := THREADS.sub("", fact))]
