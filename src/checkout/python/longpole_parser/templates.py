"""Finds the template files that Airflow would look for in vain when a task starts."""

from __future__ import annotations

import os
import subprocess
from typing import Any

from .airflow_api import Airflow
from .named_files import NamedFiles

RENDERING_METHODS = ("render_template", "render_template_fields", "get_template_env")


def missing_templates(airflow: Airflow, named_files: NamedFiles, task: Any) -> list[str]:
    """Empty wherever production may have more folders or files than the repository shows."""
    operator: Any = airflow.class_of(task)
    endings = tuple(getattr(task, "template_ext", ()))
    values = [airflow.setting(task, field) for field in getattr(task, "template_fields", ())] if endings else []
    texts = [text for value in values for text in (value if type(value) is list else [value]) if type(text) is str]
    folders = named_files.template_folders
    names = [
        name
        for name in texts
        if name.endswith(endings) and not any(os.path.isfile(f"{folder}/{name}") for folder in folders)
    ]
    owners = {getattr(getattr(operator, method, None), "__module__", "airflow.") for method in RENDERING_METHODS}
    is_plain = all(owner.startswith("airflow.") and ".providers." not in owner for owner in owners)
    if not names or not is_plain or "loader" in (task.dag.jinja_environment_kwargs or {}):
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
