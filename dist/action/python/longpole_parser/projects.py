"""The other projects in a repository, and whether a task could be running one."""

from __future__ import annotations

import glob
import os
import re

from .contents import text_of
from .request import Tree, is_within
from .search_path import walk_sources
from .usage import Usage, as_word

PROJECT_FILE = re.compile(
    r"pyproject\.toml|setup\.py|requirements\.txt|package\.json|go\.mod|Cargo\.toml|pom\.xml|build\.(gradle.*|sbt)"
    r"|Dockerfile|Chart\.yaml|kustomization\.yaml|.*\.tf"
)
PYTHON_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
# A folder with such a name builds or deploys the Airflow itself.
DEPLOYS_AIRFLOW = re.compile(r"airflow|composer|mwaa|astro|docker|requirements|^images?$", re.IGNORECASE)
# A project's or a job's name, and the name of a console script.
DECLARED_NAME = re.compile(r"""\bname\s*[=:]\s*["']?([\w-]{4,})|([\w-]{4,})\s*=\s*["']?[\w.]+:\w""")
DECLARING_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "databricks.yml")


def folders_above(tree: Tree, path: str) -> list[str]:
    """The nearest first, without the repository's own."""
    folders = []
    while os.path.dirname(path) != tree.root:
        path = os.path.dirname(path)
        folders.append(path)
    return folders


def names_in(tree: Tree, folder: str) -> list[str]:
    """On either side, as the change may remove the whole folder."""
    return [name for side in (folder, tree.on_other_side(folder)) if os.path.isdir(side) for name in os.listdir(side)]


def is_in_dbt_project(tree: Tree, path: str) -> bool:
    """Its tests are work, and a task may run it from an image or a clone that no path here names."""
    return any("dbt_project.yml" in names_in(tree, folder) for folder in folders_above(tree, path))


def is_in_other_project(tree: Tree, usage: Usage, path: str) -> bool:
    for folder in folders_above(tree, path):
        if is_within(tree.dags_folder, folder):
            return False
        if not any(PROJECT_FILE.fullmatch(name) for name in names_in(tree, folder)):
            continue
        if is_loaded(tree, usage, folder):
            return False
        if "dags" in names_in(tree, folder):
            return True
        if DEPLOYS_AIRFLOW.search(tree.relative(folder)):
            return False
        if path.endswith((".tf", ".tfvars", ".hcl")):
            return True
        stem = re.escape(os.path.splitext(os.path.basename(path))[0])
        return not usage.mentions(f"(?<=[\"']){stem}(?=[\"'])") and not may_be_run(tree, usage, folder, set())
    return False


def is_loaded(tree: Tree, usage: Usage, project: str) -> bool:
    return any(is_within(file, tree.relative(project)) for file in usage.used)


def may_be_run(tree: Tree, usage: Usage, project: str, tried: set[str]) -> bool:
    """A task may run a project by any of its names, as an image of any name, or through one that depends on it."""
    tried.add(project)
    names = "|".join(names_of(project))
    is_image = "Dockerfile" in names_in(tree, project) and usage.mentions(r"image(?=\s*[=:])|docker run")
    if is_image or is_loaded(tree, usage, project) or usage.mentions(names):
        return True
    for folder, _, files in walk_sources(tree.root):
        texts = [text_of(os.path.join(folder, name)) or "" for name in PYTHON_BUILD_FILES if name in files]
        if folder not in tried and any(as_word(names).search(text) for text in texts):
            is_airflows = is_within(tree.dags_folder, folder)
            if is_airflows or may_be_run(tree, usage, folder, tried):
                return True
    return False


def names_of(project: str) -> list[str]:
    """As patterns: its folder's, those that it declares, and those of its packages as an import has them."""
    names = [os.path.basename(project)]
    for file in DECLARING_FILES:
        names += ["".join(found) for found in DECLARED_NAME.findall(text_of(os.path.join(project, file)) or "")]
    patterns = ["[-_]".join(map(re.escape, re.split(r"[-_]", name))) for name in names]
    for start in (project, os.path.join(project, "src")):
        packages = {os.path.basename(os.path.dirname(path)) for path in glob.glob(f"{glob.escape(start)}/*/*.py")}
        patterns += [rf"(?:from|import|-m) {re.escape(name)}" for name in sorted(packages - {"tests", "src"})]
    return patterns
