"""Python source, reduced to what it does: no comments, layout, docstrings or scheduling decorators."""

from __future__ import annotations

import ast
import functools
import re
from dataclasses import dataclass

from .parts import digest

# What @task(pool=...) and its like are given reaches the operator, where work is told from scheduling.
TASK_DECORATOR = re.compile(r"(^|[._])(task|dag|setup|teardown)($|[._])")
# Enough for a repository's shared modules, and small enough that DAG files do not pile up.
PARSED_FILES = 64
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass(frozen=True)
class Summary:
    digest: str
    # Each name that it reads, with the attributes that follow: `a.b.c` is ("a", "b", "c").
    names: frozenset[tuple[str, ...]]
    imports: tuple[ast.Import | ast.ImportFrom, ...]
    strings: frozenset[str]


class Source:
    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            self.module = ast.parse(file.read())
        self.functions: dict[tuple[int, str], list[ast.AST]] = {}
        self.classes: dict[str, list[ast.AST]] = {}
        self.summaries: dict[ast.AST, Summary] = {}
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

    def summary(self, node: ast.AST) -> Summary:
        if node not in self.summaries:
            self.summaries[node] = summarise(node)
        return self.summaries[node]


@functools.lru_cache(maxsize=PARSED_FILES)
def source_of(path: str) -> Source | None:
    try:
        return Source(path)
    except (OSError, SyntaxError, ValueError):
        return None


def drop_docstrings(owner: ast.Module | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
    owner.body = [
        statement
        for statement in owner.body
        if not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))
    ]


def is_task_decorator(decorator: ast.expr) -> bool:
    name = dotted_name(decorator.func if isinstance(decorator, ast.Call) else decorator)
    return bool(TASK_DECORATOR.search(".".join(name)))


def dotted_name(node: ast.AST) -> tuple[str, ...]:
    """Empty unless the node is a name followed by nothing but attributes."""
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    return (node.id, *attributes) if isinstance(node, ast.Name) else ()


def summarise(root: ast.AST) -> Summary:
    names = set()
    imports = []
    strings = set()
    waiting = [root]
    while waiting:
        node = waiting.pop()
        name = dotted_name(node)
        if name:
            names.add(name)
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            imports.append(node)
        elif isinstance(node, ast.Constant):
            # Formatters drop the u of u"text".
            node.kind = None
            if isinstance(node.value, str):
                strings.add(node.value)
        else:
            waiting.extend(ast.iter_child_nodes(node))
    return Summary(digest(ast.dump(root)), frozenset(names), tuple(imports), frozenset(strings))
