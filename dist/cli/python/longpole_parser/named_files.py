"""Finds the templates, scripts and folders that a piece of text names by path."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable
from typing import Any

from .configuration import plugins_folder
from .contents import content_digest, essence_of, files_under, text_of, without, yaml_of
from .parts import Part, Parts, digest
from .request import Tree, is_within
from .search_path import walk_sources
from .syntax import Summary
from .unloaded_code import UnloadedCode

PATH_WORD = re.compile(r"[\w./@+-]+")
WORD = re.compile(r"\w+")
MODULE_NAME = re.compile(r"\w+(\.\w+)*")
RUN_MODULE = re.compile(r"\s-m\s+([\w.]+)")
COMPUTED_INCLUDE = re.compile(r"""\{%[-+]?\s*(?:include|import|from|extends)\s+(?!\s|(["'])[^"']*\1\s*[^\s~+|])""")
# Files that can name further files, by an include or a command.
NAMING_FILES = (".sql", ".hql", ".sh", ".bash", ".j2", ".jinja", ".jinja2", ".tpl", ".html")

SCRIPTS = (".py", ".sql", ".hql", ".sh", ".ipynb", ".R")
# Every repository has these, so code that names one may well mean another's.
COMMON_NAMES = ("README", "CHANGELOG", "LICENSE")
# Code with one of these may use any file of a folder that it names.
LISTING_WORDS = frozenset(("glob", "iglob", "rglob", "iterdir", "listdir", "scandir", "walk", "copytree"))


class NamedFiles:
    def __init__(
        self,
        tree: Tree,
        parts: Parts,
        dag_file: str,
        template_folders: list[str],
        roots: list[str],
        packages: dict[str, str],
    ) -> None:
        self.tree = tree
        self.parts = parts
        self.dag_file = dag_file
        self.template_folders = [self.in_this_copy(folder) for folder in template_folders]
        folders = [*self.template_folders, tree.dags_folder, tree.project, tree.root]
        self.folders = [folder for folder in dict.fromkeys(folders) if tree.holds(folder)]
        self.unloaded = UnloadedCode(tree, parts, self.link_from_code, roots, packages)
        self.found: dict[tuple[str, str | None], list[str]] = {}

    def in_this_copy(self, folder: str) -> str:
        """A folder may be named as it is mounted in production, such as /opt/airflow/include."""
        if self.tree.holds(self.tree.moved(folder)):
            return self.tree.moved(folder)
        paths = [
            os.path.join(top, ending) for ending in endings_of(folder) for top in (self.tree.project, self.tree.root)
        ]
        return next(filter(os.path.isdir, paths), folder)

    def link_from_code(self, user: Part, path: str, summary: Summary) -> None:
        user.words |= summary.words
        self.unloaded.link_imports(user, path, summary.imports, summary.names)
        imports_by_name = any(name[-1] in ("import_module", "import_string", "__import__") for name in summary.names)
        beside = os.path.dirname(path)
        for text in summary.strings:
            self.link_named(user, text, beside)
            if imports_by_name and MODULE_NAME.fullmatch(text):
                self.unloaded.link_module(user, path, text.split("."))
            elif imports_by_name and text.endswith(".") and MODULE_NAME.fullmatch(text[:-1]):
                user.folders.update(self.unloaded.folders_of(text[:-1]))
                user.words.add(".py")
            elif ("__file__",) in summary.names and WORD.fullmatch(text) and os.path.isdir(f"{beside}/{text}"):
                self.link_path(user, f"{beside}/{text}", is_bare=False)

    def link_named(self, user: Part, text: str, beside: str | None = None) -> None:
        if "{{" in text or "{%" in text:
            user.template_words.update(WORD.findall(text))
            if COMPUTED_INCLUDE.search(text):
                self.link_every_template(user)
        for module in RUN_MODULE.findall(text):
            self.unloaded.link_module(user, self.dag_file, module.split("."))
        # The copy's own path may hold characters that would split a word.
        text = text.replace(self.tree.root, "/.")
        words = set(PATH_WORD.findall(text))
        if "\n" not in text:
            words.add(text)
            self.add_scripts(user, [text], beside)
        user.file_names.update(word for word in words if "." in word)
        for word in words:
            # A bare word is a path only as the folder of a dbt command.
            if "/" in word or "." in word or "dbt" in text:
                for path in self.find(word, beside):
                    self.link_path(user, path, is_bare="/" not in word)
        if "dbt" in words and os.path.isfile(self.tree.absolute("dbt_project.yml")):
            self.suspect_folder(user, self.tree.root)

    def add_scripts(self, user: Part, words: Iterable[str], beside: str | None = None) -> None:
        """For words that are surely meant as paths, unlike those of a message."""
        user.scripts.update((word, beside) for word in words if word.endswith(SCRIPTS) and PATH_WORD.fullmatch(word))

    def add_command(self, user: Part, command: str, beside: str | None = None) -> None:
        self.add_scripts(user, PATH_WORD.findall(command.replace(self.tree.root, "/.")), beside)

    def link_within_folders(self, root: Part) -> None:
        """A folder is where a task finds the files that it names. If it names none there, it may use any."""
        self.parts.fill_all()
        folders = {folder for part in root.reachable() for folder in part.folders}
        if not folders:
            return
        parts = root.reachable(only_sure=True)
        names = {name for part in parts for name in part.file_names}
        words = {word for part in parts for word in part.words | part.texts}
        # As with f"{name}.sql".
        names.update(word + ending for ending in words.intersection(SCRIPTS) for word in words)
        for folder in sorted(folders):
            files = files_by_name(self.tree, folder)
            named = {
                path
                for name in names
                for path in files.get(os.path.basename(name), [])
                if name.endswith(os.path.relpath(path, folder)) or len(files[os.path.basename(name)]) == 1
            }
            for path in sorted(named):
                self.link_file(root, path)
            if not named or not words.isdisjoint(LISTING_WORDS):
                self.suspect_folder(root, folder)
        self.parts.fill_all()

    def scripts_among(self, parts: set[Part]) -> dict[str, list[Any]]:
        """For each script that they name: its file or None, and whether that is where the name says."""
        folders = [*self.folders, *(folder for part in parts for folder in part.folders)]
        scripts = {}
        for word, beside in sorted({script for part in parts for script in part.scripts}, key=str):
            places = [os.path.normpath(os.path.join(folder, word)) for folder in [*folders, beside or self.tree.root]]
            exact = [path for path in places if self.tree.holds(path) and os.path.isfile(path)]
            found = exact or [path for path in self.find(word, beside) if self.tree.holds(path)]
            file = self.tree.relative(min(found)) if found else None
            is_exact = bool(exact or (file and "/" in word and file.endswith("/".join(word.split("/")[-2:]))))
            scripts[digest(word)] = [file, is_exact]
        return scripts

    def find(self, word: str, beside: str | None) -> list[str]:
        if (word, beside) not in self.found:
            self.found[word, beside] = self.search(word, [beside, *self.folders] if beside else self.folders)
        return self.found[word, beside]

    def search(self, word: str, folders: list[str]) -> list[str]:
        if not word.strip("./") or "\0" in word:
            return []
        if word.startswith("//"):
            return self.search_anywhere(word)
        names = [word]
        if word.startswith("/./"):
            names, folders = [word[3:]], [self.tree.root]
        # What comes before the repository's part of a path may be a mount point or a variable.
        elif word.startswith("/") or word.split("/")[0].isupper():
            names = endings_of(word)
        for name in names:
            paths = {os.path.normpath(os.path.join(folder, name)) for folder in folders}
            found = [path for path in paths if os.path.exists(path) and not self.tree.is_git_ignored(path)]
            # /usr/bin/dbt is a program, and not the repository's folder of that name.
            if word.endswith("/bin/" + name):
                found = [path for path in found if os.path.isfile(path)]
            if found:
                return found
        return self.search_anywhere(word)

    def search_anywhere(self, word: str) -> list[str]:
        """A script's path may start in a variable or a URL. It counts if just one file has its longest ending."""
        if not word.endswith(SCRIPTS):
            return []
        alike = scripts_by_name(self.tree).get(os.path.basename(word), [])
        for ending in endings_of(word):
            found = [path for path in alike if path.endswith("/" + ending)]
            if found:
                return found if len(found) == 1 else []
        return []

    def link_plugin_macros(self, user: Part, template_words: set[str]) -> None:
        for path, names in macro_plugins(self.tree):
            for name in sorted(names & template_words - {"macros"}):
                self.unloaded.link(user, path, (name,))

    def link_path(self, user: Part, path: str, is_bare: bool) -> None:
        if path == self.dag_file:
            return
        if os.path.isfile(path) and is_bare and os.path.basename(path).upper().startswith(COMMON_NAMES):
            self.parts.suspect(user, path, functools.partial(self.fill_file, path=path))
        elif os.path.isfile(path):
            self.link_file(user, path)
        elif os.path.isfile(os.path.join(path, "dbt_project.yml")):
            self.suspect_folder(user, path)
        # A folder that holds the DAG file is a starting point for other paths, and not an input.
        elif not (is_bare or is_within(self.dag_file, path)):
            user.folders.add(path)

    def link_every_template(self, user: Part) -> None:
        for folder in filter(self.tree.holds, self.template_folders):
            for path in files_under(self.tree, folder):
                if path.endswith(NAMING_FILES):
                    self.parts.suspect(user, path, functools.partial(self.fill_file, path=path))

    def link_file(self, user: Part, path: str) -> None:
        if path.endswith(".py"):
            self.unloaded.link(user, path)
        else:
            self.parts.link(user, path, lambda part: self.fill_file(part, path))

    def fill_file(self, part: Part, path: str) -> None:
        part.files.add(self.tree.relative(path))
        part.label = (self.tree.relative(path), "")
        part.facts += [self.tree.relative(path), content_digest(path), str(os.access(path, os.X_OK))]
        text = text_of(path) if path.endswith(NAMING_FILES) else None
        if text:
            essence = essence_of(path, text)
            self.link_named(part, essence, os.path.dirname(path))
            if path.endswith((".sh", ".bash")):
                self.add_command(part, essence, os.path.dirname(path))

    def suspect_folder(self, user: Part, folder: str) -> None:
        self.parts.suspect(user, folder, lambda part: self.fill_folder(part, folder))

    def fill_folder(self, part: Part, folder: str) -> None:
        part.is_dbt_project = os.path.isfile(os.path.join(folder, "dbt_project.yml"))
        name = self.tree.relative(folder)
        members = self.tree.dbt_projects.get(name, [name + "/"])
        part.files.update(members)
        for member in map(self.tree.absolute, members):
            for path in [member] if os.path.isfile(member) else files_under(self.tree, member):
                part.facts.append(self.tree.relative(path))
                if path.endswith(".py"):
                    self.unloaded.link(part, path)
                    continue
                is_described = part.is_dbt_project and path.endswith((".yml", ".yaml"))
                part.file_facts[self.tree.relative(path)] = (properties_digest if is_described else content_digest)(
                    path
                )
                part.facts.append(part.file_facts[self.tree.relative(path)])


@functools.lru_cache(maxsize=None)
def properties_digest(path: str) -> str:
    """Only workers call this, and each of them serves one side."""
    data = yaml_of(text_of(path) or "")
    return content_digest(path) if data is None else digest(repr(without(data, ("description", "docs"))))


@functools.lru_cache(maxsize=None)
def files_by_name(tree: Tree, folder: str) -> dict[str, list[str]]:
    files: dict[str, list[str]] = {}
    for path in files_under(tree, folder):
        files.setdefault(os.path.basename(path), []).append(path)
    return files


@functools.lru_cache(maxsize=1)
def scripts_by_name(tree: Tree) -> dict[str, list[str]]:
    scripts: dict[str, list[str]] = {}
    for parent, _, names in walk_sources(tree.root):
        for name in names:
            if name.endswith(SCRIPTS):
                scripts.setdefault(name, []).append(os.path.join(parent, name))
    return scripts


@functools.lru_cache(maxsize=1)
def macro_plugins(tree: Tree) -> list[tuple[str, set[str]]]:
    """Each file that may give macros, with the words in it."""
    texts = {path: text_of(path) or "" for path in files_under(tree, plugins_folder(tree)) if path.endswith(".py")}
    return [
        (path, set(WORD.findall(text))) for path, text in texts.items() if "AirflowPlugin" in text and "macros" in text
    ]


def endings_of(path: str) -> list[str]:
    """For /a/b/c, these are a/b/c, b/c and c."""
    segments = [segment for segment in path.split("/") if segment]
    return ["/".join(segments[start:]) for start in range(len(segments))]
