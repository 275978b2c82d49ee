"""Finds the templates that Airflow would not find, or could not read, when a task starts."""

from __future__ import annotations

import functools
import os
import re
import subprocess
from collections.abc import Iterator
from typing import Any

from .airflow_api import Airflow
from .contents import text_of
from .named_files import NamedFiles

RENDERING_METHODS = ("render_template", "render_template_fields", "get_template_env")
JINJA_OPENING = re.compile(r"\{[{%#]")


def is_rendered_plainly(airflow: Airflow, task: Any) -> bool:
    operator: Any = airflow.class_of(task)
    owners = {getattr(getattr(operator, method, None), "__module__", "airflow.") for method in RENDERING_METHODS}
    return all(owner.startswith("airflow.") and ".providers." not in owner for owner in owners)


def bad_templates(airflow: Airflow, named_files: NamedFiles, task: Any) -> list[tuple[str, int]]:
    """Each argument or file with a syntax error, and its line. A file that is the same on both sides is not read."""
    if task.dag.jinja_environment_kwargs or not is_rendered_plainly(airflow, task):
        return []
    tree, endings = named_files.tree, tuple(getattr(task, "template_ext", ()))
    found: list[tuple[str, int]] = []
    file_names: list[str] = []

    def read(name: str, source: str) -> None:
        line, included = read_template(source) if JINJA_OPENING.search(source) else (None, [])
        file_names.extend(each for each in included if each not in file_names)
        if line is not None:
            found.append((name, line))

    for field in getattr(task, "template_fields", ()):
        for text in texts_in(airflow.setting(task, field)):
            if text.endswith(endings):
                file_names.append(text)
            else:
                read(field, text)
    for name in file_names:
        paths = [os.path.normpath(f"{folder}/{name}") for folder in named_files.template_folders]
        path = next(filter(os.path.isfile, paths), None)
        if path and tree.holds(path) and text_of(path) != text_of(tree.on_other_side(path)):
            read(tree.relative(path), text_of(path) or "")
    return found


def texts_in(value: Any) -> Iterator[str]:
    if type(value) is str:
        yield value
    elif type(value) in (list, tuple, dict):
        for each in value.values() if type(value) is dict else value:
            yield from texts_in(each)


@functools.lru_cache(maxsize=None)
def read_template(source: str) -> tuple[int | None, list[str]]:
    """The line of its syntax error, or else the files that it includes."""
    import jinja2

    try:
        template = jinja2.Environment(extensions=["jinja2.ext.do"]).parse(source)
    except jinja2.TemplateSyntaxError as error:
        return error.lineno, []
    names = [node.template for node in template.find_all(jinja2.nodes.Include)]
    return None, [name.value for name in names if isinstance(name, jinja2.nodes.Const)]


def missing_templates(airflow: Airflow, named_files: NamedFiles, task: Any) -> list[str]:
    """Empty wherever production may have more folders or files than the repository shows."""
    endings = tuple(getattr(task, "template_ext", ()))
    values = [airflow.setting(task, field) for field in getattr(task, "template_fields", ())] if endings else []
    texts = [text for value in values for text in (value if type(value) is list else [value]) if type(text) is str]
    folders = named_files.template_folders
    names = [
        name
        for name in texts
        if name.endswith(endings) and not any(os.path.isfile(f"{folder}/{name}") for folder in folders)
    ]
    if not names or not is_rendered_plainly(airflow, task) or "loader" in (task.dag.jinja_environment_kwargs or {}):
        return []
    tree = named_files.tree
    # A folder that has no files on either side is filled by a deploy, or is a submodule.
    if not all(tree.holds(each) and (has_files(each) or has_files(tree.on_other_side(each))) for each in folders):
        return []

    def is_generated(name: str) -> bool:
        paths = [tree.relative(os.path.normpath(f"{folder}/{name}")) for folder in folders]
        command = ["git", "check-ignore", "--no-index", "--", *paths]
        return subprocess.run(command, cwd=tree.root, capture_output=True).returncode == 0

    return [name for name in names if "stand_in_" not in name and not is_generated(name)]


def has_files(folder: str) -> bool:
    return os.path.isdir(folder) and bool(os.listdir(folder))
