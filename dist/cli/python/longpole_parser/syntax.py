"""Python source, reduced to what it does: no comments, layout, docstrings, annotations or scheduling decorators."""

from __future__ import annotations

import ast
import copy
import functools
import re
from dataclasses import dataclass
from typing import Any, Optional, Tuple

from .parts import ANY_NAME, digest
from .spelling import FUNCTIONS, drop_annotations, dump_without_locals, locals_of, outermost_functions

# What @task(pool=...) and its like are given reaches the operator, where work is told from scheduling.
TASK_DECORATOR = re.compile(r"(^|[._])(task|dag|setup|teardown)($|[._])")
# Enough for a repository's shared modules, and small enough that DAG files do not pile up.
PARSED_FILES = 256
# Among a class's words, this says that it works out the name of one of its own attributes as it runs.
ANY_OWN_NAME = "self.*"
# A cell of a Databricks notebook, a script's own dependencies, and an order to a batch system.
DIRECTIVE = re.compile(rb"^# MAGIC.*\n?|^# /// \w+\n(?:#.*\n)+?# ///$|^#[A-Z]{3,} -.*", re.MULTILINE)
PATH_JOINERS = ("join", "joinpath", "Path", "PurePath")
PLAIN_DECORATORS = ("staticmethod", "classmethod", "property")

# The keys with which code reads a table, one inside the other. None is one that it works out as it runs.
Keys = Tuple[Optional[str], ...]


@dataclass(frozen=True)
class Summary:
    digest: str
    # Each name that it reads, with the attributes that follow: `a.b.c` is ("a", "b", "c").
    names: frozenset[tuple[str, ...]]
    imports: tuple[ast.Import | ast.ImportFrom, ...]
    # With the paths that it puts together from them.
    strings: frozenset[str]
    words: frozenset[str]
    # How it reads each name. No keys is the whole of it.
    readings: frozenset[tuple[tuple[str, ...], Keys]]
    # What stands for each local variable in the digest.
    numbers: dict[str, str]


class Source:
    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            text = file.read()
        self.module = parse_with_directives(text)
        drop_annotations(self.module, text)
        self.functions: dict[tuple[int, str], list[ast.AST]] = {}
        self.classes: dict[str, list[ast.ClassDef]] = {}
        self.summaries: dict[ast.AST, Summary] = {}
        self.skeletons: dict[tuple[ast.AST, frozenset[str]], Summary] = {}
        self.tries: list[ast.Try] = []
        self.outer_locals: dict[Any, frozenset[str] | None] | None = None
        drop_docstrings(self.module)
        for node in ast.walk(self.module):
            if isinstance(node, ast.Lambda):
                self.functions.setdefault((node.lineno, "<lambda>"), []).append(node)
            elif isinstance(node, FUNCTIONS):
                # A code object's first line is that of its first decorator.
                line = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
                self.functions.setdefault((line, node.name), []).append(node)
                node.decorator_list = [each for each in node.decorator_list if not is_task_decorator(each)]
                drop_docstrings(node)
            elif isinstance(node, ast.ClassDef):
                self.classes.setdefault(node.name, []).append(node)
                drop_docstrings(node)
            elif isinstance(node, ast.Try):
                self.tries.append(node)

    def has_fallback_at(self, line: int) -> bool:
        """Whether the line is in a `try` whose handler gives a value."""
        for node in self.tries:
            if node.body[0].lineno <= line <= (node.body[-1].end_lineno or 0):
                endings = [handler.body[-1] for handler in node.handlers]
                if any(isinstance(ending, (ast.Assign, ast.AnnAssign, ast.Return)) for ending in endings):
                    return True
        return False

    def skeleton(self, node: ast.ClassDef, left_out: frozenset[str]) -> Summary:
        """A class without some of its methods."""
        if (node, left_out) not in self.skeletons:
            bare = copy.copy(node)
            bare.body = [each for each in node.body if not (isinstance(each, FUNCTIONS) and each.name in left_out)]
            self.skeletons[node, left_out] = summarise(bare)
        return self.skeletons[node, left_out]

    def summary(self, node: ast.AST) -> Summary:
        if node not in self.summaries:
            self.summaries[node] = summarise(node, self.locals_around(node))
        return self.summaries[node]

    def locals_around(self, node: ast.AST) -> frozenset[str]:
        line = getattr(node, "lineno", 0)
        if self.outer_locals is None:
            self.outer_locals = dict.fromkeys(outermost_functions(self.module))
        for outer, names in self.outer_locals.items():
            if outer is not node and outer.lineno < line <= outer.end_lineno:
                self.outer_locals[outer] = known = frozenset(locals_of(outer)) if names is None else names
                return known
        return frozenset()


@functools.lru_cache(maxsize=PARSED_FILES)
def source_of(path: str) -> Source | None:
    try:
        return Source(path)
    except (OSError, SyntaxError, ValueError):
        return None


def parse_with_directives(text: bytes) -> ast.Module:
    """Comments that a tool acts on become a last statement, so that they count as code."""
    module = ast.parse(text)
    directives = b"".join(DIRECTIVE.findall(text.replace(b"\r", b"")))
    if directives:
        module.body += ast.parse(f"directives({directives!r})").body
    return module


def drop_docstrings(owner: ast.Module | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
    owner.body = [
        statement
        for statement in owner.body
        if not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))
    ]


def is_task_decorator(decorator: ast.expr) -> bool:
    name = dotted_name(decorator.func if isinstance(decorator, ast.Call) else decorator)
    return bool(TASK_DECORATOR.search(".".join(name))) and name[-1] not in ("run_if", "skip_if")


def is_plain(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    """Whether only its name leads to it. A decorator may register it, and Python calls those with two underscores."""
    has_plain_decorators = all(getattr(each, "id", None) in PLAIN_DECORATORS for each in function.decorator_list)
    return has_plain_decorators and not function.name.startswith("__")


def dotted_name(node: ast.AST) -> tuple[str, ...]:
    """Empty unless the node is a name followed by nothing but attributes."""
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    return (node.id, *attributes) if isinstance(node, ast.Name) else ()


def summarise(root: ast.AST, outer_locals: frozenset[str] = frozenset()) -> Summary:
    readings = set()
    imports = []
    strings = set()
    words: set[str] = set()
    waiting: list[tuple[ast.AST, Keys]] = [(root, ())]
    while waiting:
        node, keys = waiting.pop()
        name = dotted_name(node)
        if isinstance(node, (ast.BinOp, ast.Call)):
            strings.update(joined_paths(node))
        words.update(name or words_of(node))
        table, key, rest = lookup_in(node)
        if name:
            readings.add((name, keys))
        elif table is not None:
            waiting += [(table, (key, *keys)), *((each, ()) for each in rest)]
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            imports.append(node)
        elif isinstance(node, ast.Constant):
            # Formatters drop the u of u"text".
            node.kind = None
            if isinstance(node.value, str):
                strings.add(node.value)
        else:
            waiting.extend((child, ()) for child in ast.iter_child_nodes(node))
    text, numbers = dump_without_locals(root, outer_locals)
    names = frozenset(name for name, _ in readings)
    return Summary(
        digest(text), names, tuple(imports), frozenset(strings), frozenset(words), frozenset(readings), numbers
    )


def lookup_in(node: ast.AST) -> tuple[ast.expr | None, str | None, list[ast.expr]]:
    """For `table[key]`, `table.get(key)` or `key in table`: the table, the key if it is text, and the rest."""
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
        table, rest = node.value, [node.slice]
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "get":
        table, rest = node.func.value, [*node.args, *(keyword.value for keyword in node.keywords)]
    elif isinstance(node, ast.Compare) and len(node.ops) == 1 and isinstance(node.ops[0], (ast.In, ast.NotIn)):
        table, rest = node.comparators[0], [node.left]
    else:
        return None, None, []
    key = getattr(rest[0], "value", None) if rest and isinstance(rest[0], ast.Constant) else None
    return table, key if isinstance(key, str) else None, rest


def words_of(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Attribute):
        return [node.attr]
    if isinstance(node, ast.arg):
        return [node.arg]
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value != ANY_NAME:
        return [node.value]
    if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "get":
        return ["get"]
    if isinstance(node, ast.Call) and dotted_name(node.func)[-1:] in (("getattr",), ("methodcaller",)):
        if any(isinstance(each, ast.Constant) for each in node.args[:2]):
            return []
        return [ANY_OWN_NAME if node.args and dotted_name(node.args[0]) in (("self",), ("cls",)) else ANY_NAME]
    return []


def joined_paths(node: ast.BinOp | ast.Call) -> list[str]:
    """For `folder / "sql" / "a.sql"` or `join(folder, "sql", "a.sql")`, this is sql/a.sql."""
    pieces: list[ast.expr] = []
    if isinstance(node, ast.Call) and getattr(node.func, "attr", getattr(node.func, "id", "")) in PATH_JOINERS:
        pieces = node.args
    inner: ast.expr = node
    while isinstance(inner, ast.BinOp) and isinstance(inner.op, ast.Div):
        pieces = [inner.right, *pieces]
        inner = inner.left
    segments: list[str] = []
    for piece in pieces:
        is_text = isinstance(piece, ast.Constant) and isinstance(piece.value, str)
        segments = [*segments, getattr(piece, "value", "")] if is_text else []
    # A folder on the way to a file is not itself an input.
    return ["/".join(segments)] if len(segments) > 1 and "." in segments[-1] else []
