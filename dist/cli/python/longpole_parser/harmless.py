"""The changed files that cannot change what a DAG does, each with the reason."""

from __future__ import annotations

import os
import re

from .contents import content_digest
from .definitions import changed_functions, differ_only_in_spelling, has_same_syntax, unnamed_functions
from .labels import differ_only_in_labels
from .projects import is_in_dbt_project, is_in_other_project
from .records import changed_among
from .request import Request, is_within
from .usage import Usage

DOC = re.compile(
    r"\.(md|mdx|rst|adoc|png|jpe?g|gif|svg|drawio)$|(^|/)(LICEN[CS]E|NOTICE|AUTHORS|README|CHANGELOG)[^/]*$"
)
ABOUT_THE_CODE = re.compile(r"(^|/)(docs?/|README|CHANGELOG|CONTRIBUTING|LICEN[CS]E)", re.IGNORECASE)
DOC_FOLDER = re.compile(r"(^|/)(docs?|documentation|runbooks)/|(^|/)mkdocs\.yml$")
TEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|conftest)\.py$")
TEST_FOLDER = re.compile(r"(tests?|(unit|integration)_?tests)/")
TOOLING = re.compile(
    r"(^|/)\.(github|circleci|gitlab|buildkite|vscode|idea|devcontainer|husky)/"
    r"|(^|/)(CODEOWNERS|Jenkinsfile|Makefile|justfile|renovate\.json5?|(tox|pytest|mypy)\.ini|noxfile\.py|_?typos\.toml)$"
    r"|(^|/)\.(git(ignore|attributes|keep|lab-ci\.yml|-blame-ignore-revs)|editorconfig|flake8|pylintrc|coveragerc"
    r"|(pre-commit|markdownlint|yamllint|prettier|sqlfluff|isort|readthedocs|secrets\.baseline)[^/]*)$"
    r"|(^|/)\.?ruff\.toml$|(^|/)longpole\.ya?ml$"
)


def harmless_among(request: Request, usage: Usage, prepared_from: set[str]) -> dict[str, str]:
    """Must be called with the head in place."""
    reasons = {file: reason_for(request, usage, file) for file in sorted(request.changed)}
    reasons.update(dict.fromkeys(moved_dag_files(request, usage), "moved"))
    return {
        file: reason
        for file, reason in reasons.items()
        if reason in ("layout", "doc") or (reason and file not in prepared_from)
    }


def spare_functions(request: Request, usage: Usage) -> list[str]:
    """The changed functions that nothing names, each as `file name`."""
    spare = []
    for file in sorted(request.changed & usage.used):
        path = request.tree.absolute(file)
        if file.endswith(".py") and not is_called_by_airflow(file):
            names = unnamed_functions(path, request.tree.on_other_side(path))
            spare += [f"{file} {name}" for name in sorted(names) if not usage.mentions(name, apart_from=file)]
    return spare


def is_called_by_airflow(file: str) -> bool:
    """It calls its local settings by their names, some of them only when a task runs."""
    return "airflow_local_settings" in file


def reason_for(request: Request, usage: Usage, file: str) -> str | None:
    tree = request.tree
    path = tree.absolute(file)
    old = tree.on_other_side(path)
    if are_alike_files(path, old):
        if has_same_syntax(path, old) if file.endswith(".py") else has_same_content(path, old):
            return "layout"
        if file.endswith(".py") and differ_only_in_spelling(path, old):
            return "spelling"
        if usage.has(file) and differ_only_in_labels(path, old):
            return "label"
        if file.endswith(".py") and usage.has(file) and not is_called_by_airflow(file):
            names = changed_functions(path, old)
            if names and not usage.mentions("|".join(names), apart_from=file):
                return "unused"
    if file in usage.used:
        return None
    folder = re.escape(os.path.basename(os.path.dirname(path)))
    # A task may work out the name of a prompt or a template in a folder that it names.
    if DOC.search(file) and (
        ABOUT_THE_CODE.search(file) or "/" not in file or not usage.mentions(f"(?<=[\"'/]){folder}(?=[\"'/])")
    ):
        return "doc"
    if usage.has(file):
        return None
    is_test = TEST.search(file) or any(
        TEST_FOLDER.match(os.path.relpath(path, top)) for top in (tree.root, tree.project, tree.dags_folder)
    )
    if (is_test and usage.runs("pytest")) or (
        file.endswith(("Makefile", "justfile")) and usage.runs("(make|just)(?= [a-z-])")
    ):
        return None
    if TEST.search(file):
        return "test"
    if TOOLING.search(file):
        return "tooling"

    is_among_dags = tree.dags_folder != tree.root and is_within(path, tree.dags_folder)
    # A DAG may list a folder, and a file that is gone was perhaps used at the base.
    if changed_among(usage.sought - {"./"}, [file]) or is_in_dbt_project(tree, path):
        return None
    if is_test:
        return "test"
    if is_among_dags:
        return None
    if DOC_FOLDER.search(file):
        return "doc"
    if file in request.untracked:
        return "untracked"
    # Any project may be the one that generates a file which Git ignores.
    return "other-project" if not usage.has_shared_files and is_in_other_project(tree, usage, path) else None


def are_alike_files(path: str, old: str) -> bool:
    if not all(os.path.isfile(each) and not os.path.islink(each) for each in (path, old)):
        return False
    return os.access(path, os.X_OK) == os.access(old, os.X_OK)


def has_same_content(path: str, old: str) -> bool:
    return content_digest(path) == content_digest(old)


def moved_dag_files(request: Request, usage: Usage) -> set[str]:
    """Both names of each DAG file that is the same in another place."""
    tree = request.tree
    paths = [
        path
        for path in map(tree.absolute, request.changed)
        if path.endswith(".py") and is_within(path, tree.dags_folder)
    ]
    gone = [path for path in paths if not os.path.exists(path)]
    moved: set[str] = set()
    for path in paths:
        if tree.relative(path) in usage.dag_files and not os.path.exists(tree.on_other_side(path)):
            for old in gone:
                if has_same_syntax(path, tree.on_other_side(old)):
                    moved.update(map(tree.relative, (path, old)))
    return moved
