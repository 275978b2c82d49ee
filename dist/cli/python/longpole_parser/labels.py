"""Tells whether two versions of a file differ only in what people read: owners, tags, docs and descriptions."""

from __future__ import annotations

import ast
import re

from .contents import text_of, without, yaml_of
from .definitions import syntax_of
from .settings import LABELS
from .spelling import dump_without_locals

DATA_FILES = (".yml", ".yaml", ".json")
LABEL_NAME = re.compile(r"(^|_)(docs?|doc_md|tags|owner|description|emails?)($|_)", re.IGNORECASE)


def differ_only_in_labels(path: str, old: str) -> bool:
    new_rest, old_rest = without_labels(path), without_labels(old)
    return new_rest is not None and new_rest == old_rest


def without_labels(path: str) -> str | None:
    if path.endswith(DATA_FILES):
        data = yaml_of(text_of(path) or "")
        return None if data is None else repr(without(data, tuple(LABELS)))
    module = syntax_of(path) if path.endswith(".py") else None
    if module is None:
        return None
    module = LabelRemover().visit(module)
    remove_empty_default_args(module)
    read = {node.id for node in ast.walk(module) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    return "".join(dump_without_locals(each)[0] for each in module.body if not only_holds_a_label(each, read))


def remove_empty_default_args(module: ast.Module) -> None:
    """With their labels gone, they are the same as none."""
    calls = [node for node in ast.walk(module) if isinstance(node, ast.Call)]
    names = [node for node in ast.walk(module) if isinstance(node, ast.Name)]
    given = {keyword.value for call in calls for keyword in call.keywords if keyword.arg == "default_args"}
    empty = {value for value in given if is_empty_dict(value)}
    for statement in list(module.body):
        if isinstance(statement, ast.Assign) and len(statement.targets) == 1 and is_empty_dict(statement.value):
            target = statement.targets[0]
            name = getattr(target, "id", None)
            uses = {node for node in names if node.id == name and node is not target}
            if uses and uses <= given:
                empty.update(uses)
                module.body.remove(statement)
    for call in calls:
        call.keywords = [keyword for keyword in call.keywords if keyword.value not in empty]


def is_empty_dict(node: ast.expr) -> bool:
    return isinstance(node, ast.Dict) and not node.keys


def only_holds_a_label(statement: ast.stmt, read: set[str]) -> bool:
    names = [getattr(target, "id", "") for target in statement.targets] if isinstance(statement, ast.Assign) else [""]
    return all(LABEL_NAME.search(name) and name not in read for name in names)


class LabelRemover(ast.NodeTransformer):
    def visit_keyword(self, node: ast.keyword) -> ast.AST | None:
        return None if node.arg in LABELS else self.generic_visit(node)

    def visit_Dict(self, node: ast.Dict) -> ast.AST:
        kept = [
            index for index, key in enumerate(node.keys) if not (isinstance(key, ast.Constant) and key.value in LABELS)
        ]
        node.values = [self.visit(node.values[index]) for index in kept]
        node.keys = [node.keys[index] for index in kept]
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        is_label = all(isinstance(target, ast.Attribute) and target.attr in LABELS for target in node.targets)
        return None if is_label else self.generic_visit(node)
