"""The changed files that cannot change what a DAG does, each with the reason."""

from __future__ import annotations

import os
import re

from .configuration import plugins_folder
from .contents import content_digest, files_under, text_of
from .definitions import changed_functions, has_same_syntax, unnamed_functions
from .labels import differ_only_in_labels
from .records import Record, changed_among, files_used_by
from .request import Request, Tree, is_within

DOC = re.compile(
    r"\.(md|mdx|rst|adoc|png|jpe?g|gif|svg|drawio)$|(^|/)(LICEN[CS]E|NOTICE|AUTHORS|README|CHANGELOG)[^/]*$"
)
ABOUT_THE_CODE = re.compile(r"(^|/)(docs?/|README|CHANGELOG|CONTRIBUTING|LICEN[CS]E)", re.IGNORECASE)
# What comes before a program's name in a command.
RUNS = r"""(?:(?<=["'])|(?<=[&;] )|(?<=-m ))"""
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
PROJECT_FILE = re.compile(
    r"pyproject\.toml|setup\.py|requirements\.txt|package\.json|go\.mod|Cargo\.toml|pom\.xml|build\.(gradle.*|sbt)"
    r"|Dockerfile|Chart\.yaml|kustomization\.yaml|.*\.tf"
)
# A folder with such a name builds or deploys the Airflow itself.
DEPLOYS_AIRFLOW = re.compile(r"airflow|composer|mwaa|astro|docker|requirements|^images?$", re.IGNORECASE)


def harmless_among(request: Request, usage: Usage, prepared_from: set[str]) -> dict[str, str]:
    """Must be called with the head in place."""
    reasons = {file: reason_for(request, usage, file) for file in sorted(request.changed)}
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


class Usage:
    """What the DAG files load, and what their tasks lead to."""

    def __init__(self, tree: Tree, head: list[Record]) -> None:
        self.tree = tree
        self.used = set().union(*map(files_used_by, head))
        self.sought = {path for record in head for path in record["sought"] + record["listed"]}
        self.has_shared_files = any(record["shared"] for record in head)
        self.texts: dict[str, str] | None = None

    def has(self, file: str) -> bool:
        return bool(changed_among(self.used, [file]))

    def runs(self, program: str) -> bool:
        return self.mentions(RUNS + program, endings=(".py", ".sh", ".yml", ".yaml"))

    def mentions(self, pattern: str, apart_from: str = "", endings: tuple[str, ...] = ("",)) -> bool:
        if self.texts is None:
            paths = {self.tree.absolute(file) for file in self.used} | set(
                files_under(self.tree, plugins_folder(self.tree))
            )
            self.texts = {self.tree.relative(path): text_of(path) or "" for path in paths}
        word = re.compile(rf"(?<![^\W_])({pattern})(?![^\W_])")
        return any(
            word.search(text) for file, text in self.texts.items() if file != apart_from and file.endswith(endings)
        )


def reason_for(request: Request, usage: Usage, file: str) -> str | None:
    tree = request.tree
    path = tree.absolute(file)
    old = tree.on_other_side(path)
    if are_alike_files(path, old):
        if has_same_syntax(path, old) if file.endswith(".py") else has_same_content(path, old):
            return "layout"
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
        if any(PROJECT_FILE.fullmatch(name) for name in names_in(tree, folder)):
            own = tree.relative(folder)
            if any(is_within(file, own) for file in usage.used):
                return False
            if "dags" in names_in(tree, folder):
                return True
            is_infrastructure = path.endswith((".tf", ".tfvars", ".hcl"))
            return not DEPLOYS_AIRFLOW.search(own) and (is_infrastructure or not may_be_run(tree, usage, folder, path))
    return False


def may_be_run(tree: Tree, usage: Usage, project: str, path: str) -> bool:
    """A task may run a project by its name or by its package's, or as an image of any name."""
    name = "[-_]".join(map(re.escape, re.split(r"[-_]", os.path.basename(project))))
    packages = [re.escape(each) + r"(?=\.\w)" for each in os.path.relpath(path, project).split("/")[:-1][:2]]
    is_image = "Dockerfile" in names_in(tree, project) and usage.mentions(r"image(?=\s*[=:])|docker run")
    return is_image or usage.mentions("|".join([name, *packages]))
