"""Which packages a changed requirements file or lock file moves."""

from __future__ import annotations

import os
import re
from typing import Any, Iterable

from .contents import text_of
from .request import Tree

LIST = re.compile(r"(^|/)([^/]*(requirements|constraints)[^/]*|requirements/[^/]*)\.(txt|in)$")
DEVELOPMENT_LIST = re.compile(r"(^|[-_.])(dev|tests?|lint|docs)[-_.]")
LOCK = re.compile(r"(^|/)(uv|poetry|pdm)\.lock$")
REQUIREMENT = re.compile(r"""^\s*["']?([A-Za-z][\w.-]*)(\[[\w, .-]*\])?\s*([=<>~!]=?[\w.*,<>=!~ +-]*)?["']?,?\s*\\?$""")
LOCKED = re.compile(r'^name = "(.+)"\nversion = "(.+)"(?:\n(source = .*))?|^(resolved_reference = .*)', re.MULTILINE)
# What the sections of a pyproject.toml hold that no worker installs or reads.
TOOL_SECTION = re.compile(
    r"\[+(dependency-groups|tool\.(?!poetry\b(?!\.group\.(dev|test|lint))|uv|setuptools|hatch|pdm))"
)
# These check code or build docs, or only serve those that do.
DEVELOPMENT_TOOL = re.compile(
    r"ruff|black|isort|flake8.*|py(lint.*|flakes|codestyle|docstyle|right|upgrade|test.*)|mypy|types-.*|.*-stubs|bandit"
    r"|pre-commit|nodeenv|identify|cfgv|astroid|mccabe|yamllint|sqlfluff.*|sqlfmt|codespell|coverage|tox|nox|iniconfig"
    r"|hypothesis|(mkdocs|sphinx).*|pip-tools|autopep8|yapf"
)


def package_changes(tree: Tree, changed: Iterable[str]) -> tuple[list[dict[str, Any]], dict[str, str]]:
    """The packages that move, and the files that are harmless as only development tools move in them."""
    changes = []
    harmless = {}
    for file in sorted(changed):
        path = tree.absolute(file)
        if not (LIST.search(file) or LOCK.search(file) or os.path.basename(file) == "pyproject.toml"):
            continue
        new_text, old_text = text_of(path, any_size=True), text_of(tree.on_other_side(path), any_size=True)
        (new, new_rest), (old, old_rest) = pins_in(file, new_text or ""), pins_in(file, old_text or "")
        moved = sorted(name for name in new.keys() | old.keys() if new.get(name) != old.get(name))
        changes += [{"file": file, "name": name, "from": old.get(name), "to": new.get(name)} for name in moved]
        was_read = None not in (new_text, old_text) and bool(new or not LOCK.search(file))
        moves_only_tools = was_read and new_rest == old_rest and all(map(DEVELOPMENT_TOOL.fullmatch, moved))
        if moves_only_tools or DEVELOPMENT_LIST.search(os.path.basename(file)):
            harmless[file] = "tooling"
    return changes, harmless


def pins_in(file: str, text: str) -> tuple[dict[str, str], set[str]]:
    """The version of each package, and the other lines that bear on what is installed."""
    pins: dict[str, str] = {}
    rest = set()

    def pin(name: str, version: str) -> None:
        key = re.sub(r"[-_.]+", "-", name).lower()
        pins[key] = f"{pins[key]}, {version}" if key in pins else version

    if LOCK.search(file):
        for name, version, source, reference in LOCKED.findall(text):
            if name:
                pin(name, version)
            if reference or (source and "registry" not in source):
                rest.add(reference or source)
        return pins, rest

    is_tool_section = False
    for whole_line in text.lstrip("\ufeff").splitlines():
        line = re.sub(r"(^|\s)#.*", "", whole_line).strip()
        if line.startswith("["):
            is_tool_section = bool(TOOL_SECTION.match(line))
        if not line or is_tool_section or line.startswith("--hash"):
            continue
        requirement = REQUIREMENT.match(line)
        if requirement and (LIST.search(file) or line[0] in "\"'"):
            version = re.sub(r"^==|[ ,]+$", "", requirement[3] or "any")
            pin(requirement[1], (requirement[2] or "") + version)
        else:
            rest.add(line)
    return pins, rest
