"""What Python code spells out only for its readers: annotations that nothing reads, and local names."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# Any other decorator may read annotations. What Airflow makes of a task's shows among its arguments.
BLIND_DECORATOR = re.compile(r"(^|[._])(task|dag|setup|teardown|(static|class|abstract)method|property|cache)($|[._(])")
READS_ANNOTATIONS = re.compile(rb"get_type_hints|__annotations__|\.annotation\b|\btyper\b")
TYPING_MODULES = ("typing", "typing_extensions", "collections.abc", "__future__")
READS_LOCALS = frozenset(("locals", "vars", "eval", "exec"))
# pandas finds a local variable by its name in a query.
NAMED_IN_TEXT = re.compile(r"@(\w+)")


def drop_annotations(module: ast.Module, text: bytes) -> None:
    """With the imports that served only them."""
    if READS_ANNOTATIONS.search(text):
        return
    dropper = AnnotationDropper()
    dropper.visit(module)
    read = {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}
    kept: list[ast.stmt] = []
    for statement in module.body:
        if isinstance(statement, (ast.Import, ast.ImportFrom)):
            needed = []
            for alias in statement.names:
                name = alias.asname or alias.name.split(".")[0]
                is_for_types = getattr(statement, "module", alias.name) in TYPING_MODULES or name in dropper.names
                if name in read or not is_for_types:
                    needed.append(alias)
            statement.names = needed
            if not needed:
                continue
        kept.append(statement)
    module.body = kept


class AnnotationDropper(ast.NodeTransformer):
    def __init__(self) -> None:
        self.names: set[str] = set()

    def drop(self, owner: Any, field: str) -> None:
        if getattr(owner, field) is not None:
            self.names.update(node.id for node in ast.walk(getattr(owner, field)) if isinstance(node, ast.Name))
            setattr(owner, field, None)

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.AST:
        if all(BLIND_DECORATOR.search(ast.unparse(each).partition("(")[0]) for each in node.decorator_list):
            self.drop(node, "returns")
            for argument in ast.walk(node.args):
                if isinstance(argument, ast.arg):
                    self.drop(argument, "annotation")
        return self.generic_visit(node)

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        """A class's own annotations are its fields."""
        node.body = [each if isinstance(each, ast.AnnAssign) else self.visit(each) for each in node.body]
        node.body = [each for each in node.body if each is not None]
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        self.drop(node, "annotation")
        return node.value and ast.copy_location(ast.Assign([node.target], node.value), node)

    def visit_If(self, node: ast.If) -> ast.AST | None:
        is_for_types = getattr(node.test, "id", getattr(node.test, "attr", "")) == "TYPE_CHECKING"
        return None if is_for_types and not node.orelse else self.generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        return node


def locals_of(function: ast.AST) -> set[str]:
    """Those that could have any other name. Callers and Airflow pass arguments by name, and a function names a task."""
    stored: set[str] = set()
    fixed: set[str] = set()
    for node in ast.walk(function):
        if isinstance(node, ast.Name):
            if node.id in READS_LOCALS:
                return set()
            if isinstance(node.ctx, ast.Store):
                stored.add(node.id)
        elif isinstance(node, ast.ExceptHandler) and node.name:
            stored.add(node.name)
        elif isinstance(node, ast.arg):
            fixed.add(node.arg)
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            fixed.update(node.names)
        elif isinstance(node, ast.ClassDef):
            fixed.update(each.id for each in ast.walk(node) if isinstance(each, ast.Name))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            fixed.update(NAMED_IN_TEXT.findall(node.value))
    return stored - fixed


def outermost_functions(root: ast.AST) -> Iterator[ast.AST]:
    if isinstance(root, (*FUNCTIONS, ast.Lambda)):
        yield root
    else:
        for child in ast.iter_child_nodes(root):
            yield from outermost_functions(child)


def dump_without_locals(root: ast.AST, outer: frozenset[str] = frozenset()) -> tuple[str, dict[str, str]]:
    """Its text with each local variable numbered, and those numbers. `outer` are the locals of a function around it."""
    renamed: list[tuple[ast.AST, str, str]] = []
    numbers: dict[str, str] = {}
    for function in outermost_functions(root):
        names = locals_of(function) | outer
        numbers = {}
        for node in ast.walk(function) if names else ():
            field = "name" if isinstance(node, ast.ExceptHandler) else "id"
            name = getattr(node, field, "")
            if name in names:
                renamed.append((node, field, name))
                setattr(node, field, numbers.setdefault(name, f"#{len(numbers)}"))
    text = ast.dump(root)
    for node, field, name in renamed:
        setattr(node, field, name)
    return text, numbers
