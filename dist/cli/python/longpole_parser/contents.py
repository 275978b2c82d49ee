"""Hashes of files, blind to comments and layout where the language makes that safe."""

from __future__ import annotations

import functools
import hashlib
import importlib
import os
import re
from typing import Any

from .parts import digest
from .request import Tree

# What dbt and Python write beside their sources.
GENERATED = frozenset(("target", "logs", "dbt_packages", "dbt_modules", "__pycache__", "node_modules"))
# Anything larger is data, and is hashed as it streams by.
LARGEST_TEXT_BYTES = 1 << 20
# Enough for a large dbt project that many DAGs name.
HASHED_FILES = 20_000

SQL_TOKEN = re.compile(
    r"""(?P<kept>'[^']*'|"[^"]*"|`[^`]*`)|(?P<gap>(?:\s|\{\#.*?\#\}|--(?=\s)[^\n{]*(?=\n|\Z)|/\*(?![+!])[^{]*?\*/)+)"""
    r"""|--[^\n]*\n|/\*.*?\*/""",
    re.DOTALL,
)
# With escapes, dollar or triple quotes, # and // comments, or bare paths and data, layout depends on the dialect.
UNSAFE_SQL = re.compile(r"""\\['"]|\$\w*\$|'''|\"\"\"|(?<!\{)#(?!\})|(?<!:)//|\w/\*|\[[^\]]*\s\s|(?i:\bstdin\b)""")
# Comments that a notebook runs, or that name a query or a migration.
SQL_DIRECTIVE = re.compile(r"--\s*(MAGIC|:?name[: ]|migrate:|\+goose|changeset )")
# A comment that starts in capitals, with no space, may be a directive such as #SBATCH.
SHELL_COMMENT = re.compile(r"[ \t]*(#(?![!$]|[A-Z]{3}|\s*(syntax|escape)=)[^\n{]*)?\n?")


def text_of(path: str, any_size: bool = False) -> str | None:
    try:
        if not any_size and os.path.getsize(path) > LARGEST_TEXT_BYTES:
            return None
        with open(path, encoding="utf-8", newline="") as file:
            return file.read()
    except (OSError, UnicodeDecodeError):
        return None


def yaml_of(text: str) -> Any:
    """None if it is not YAML, as a template may not be. PyYAML comes with Airflow."""
    yaml = importlib.import_module("yaml")
    try:
        return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (yaml.YAMLError, ValueError):
        return None


def without(data: Any, keys: tuple[str, ...]) -> Any:
    if isinstance(data, dict):
        return {key: without(value, keys) for key, value in data.items() if key not in keys}
    return [without(item, keys) for item in data] if isinstance(data, list) else data


def essence_of(path: str, text: str) -> str:
    if path.endswith(".sql") and not UNSAFE_SQL.search(text) and not SQL_DIRECTIVE.search(text):
        return SQL_TOKEN.sub(lambda token: " " if token["gap"] else token[0], text).strip()
    if (path.endswith((".sh", ".bash", "airflow.cfg")) or "Dockerfile" in os.path.basename(path)) and "<<" not in text:
        return without_shell_comments(text)
    if path.endswith((".yml", ".yaml", ".json")):
        data = yaml_of(text)
        return text if data is None else repr(data)
    return text


def without_shell_comments(text: str) -> str:
    kept: list[str] = []
    is_quoted = False
    for line in text.splitlines(keepends=True):
        is_continued = bool(kept) and kept[-1].rstrip().endswith("\\")
        if is_quoted or is_continued or not SHELL_COMMENT.fullmatch(line):
            kept.append(line)
            # Where an open quote closes is not worked out, so all that follows it is kept.
            is_quoted = is_quoted or bool(line.count('"') % 2 or line.count("'") % 2)
    return "".join(kept)


@functools.lru_cache(maxsize=HASHED_FILES)
def content_digest(path: str) -> str:
    text = text_of(path)
    if text is not None:
        return digest(essence_of(path, text))
    content = hashlib.sha256()
    try:
        with open(path, "rb") as file:
            for block in iter(lambda: file.read(LARGEST_TEXT_BYTES), b""):
                content.update(block)
    except OSError:
        return "unreadable"
    return content.hexdigest()


def files_under(tree: Tree, folder: str) -> list[str]:
    """Leaves out what is generated, hidden, ignored by git or only there to be read by people."""
    found = []
    for parent, folders, names in os.walk(folder):
        # A model's folder may well be called logs, so only those at the top of a project are dropped.
        generated = GENERATED if parent == folder or "dbt_project.yml" in names else {"__pycache__"}
        folders[:] = [name for name in folders if name not in generated and not name.startswith(".")]
        if parent == folder and "dbt_project.yml" in names:
            folders[:] = [name for name in folders if os.path.join(parent, name) != tree.dags_folder]
        for name in names:
            path = os.path.join(parent, name)
            if not name.startswith(".") and not name.endswith(".md") and not tree.is_git_ignored(path):
                found.append(path)
    return sorted(path for path in found if os.path.isfile(path))
