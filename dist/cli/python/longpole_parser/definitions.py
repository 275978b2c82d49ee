"""Compares the two versions of a Python file by their syntax trees."""

from __future__ import annotations

import ast
import re

from .spelling import FUNCTIONS, drop_annotations, dump_without_locals
from .syntax import drop_docstrings, is_plain, parse_with_directives

# A docstring is data to code that reads it, unless that only passes it on as documentation.
READS_DOCSTRING = re.compile(rb"^(?!.*(doc_md|doc\b|description)).*(__doc__|getdoc)", re.MULTILINE)
LOOKS_UP_NAMES = re.compile(r"id='(globals|eval|vars|getattr)'")


def syntax_of(path: str, with_annotations: bool = False) -> ast.Module | None:
    try:
        with open(path, "rb") as file:
            text = file.read()
        module = parse_with_directives(text)
        # Some errors, such as a `return` outside a function, only the compiler finds.
        compile(module, path, "exec", dont_inherit=True)
    except (OSError, SyntaxError, ValueError):
        return None
    if not with_annotations:
        drop_annotations(module, text)
    keeps_docstrings = READS_DOCSTRING.search(text)
    for node in ast.walk(module):
        if isinstance(node, (ast.Module, ast.ClassDef, *FUNCTIONS)) and not keeps_docstrings:
            drop_docstrings(node)
        elif isinstance(node, ast.Constant):
            node.kind = None
    return module


def has_same_syntax(path: str, old: str) -> bool:
    new_module, old_module = syntax_of(path, with_annotations=True), syntax_of(old, with_annotations=True)
    return new_module is not None and old_module is not None and ast.dump(new_module) == ast.dump(old_module)


def differ_only_in_spelling(path: str, old: str) -> bool:
    """That is, in annotations and in the names of local variables."""
    new_text, old_text = (module and dump_without_locals(module)[0] for module in map(syntax_of, (path, old)))
    return new_text is not None and new_text == old_text


def changed_functions(path: str, old: str) -> set[str]:
    """Empty unless they are all that changed, and the rest of the file names none of them."""
    new_module, old_module = syntax_of(path), syntax_of(old)
    if new_module is None or old_module is None:
        return set()
    new_functions, old_functions = functions_in(new_module), functions_in(old_module)
    changed = set()
    for key in new_functions.keys() | old_functions.keys():
        versions = [functions[key] for functions in (new_functions, old_functions) if key in functions]
        is_method = key[0] != ""
        # A library may call a method that no code here names. That it calls one just added is left to fingerprints.
        if len(versions) == 1 or (not is_method and versions[0] != versions[1]):
            changed.add(key)

    rest = dump_without(new_module, changed)
    names = {name for _, name in changed}
    is_named = any(re.search(rf"(?<!\w){name}(?!\w)", rest) for name in names)
    if rest != dump_without(old_module, changed) or is_named or LOOKS_UP_NAMES.search(rest):
        return set()
    return names


def owners_in(module: ast.Module) -> list[tuple[str, ast.Module | ast.ClassDef]]:
    return [("", module), *((node.name, node) for node in module.body if isinstance(node, ast.ClassDef))]


def functions_in(module: ast.Module) -> dict[tuple[str, str], str]:
    """The plain ones, by class and name."""
    return {
        (owner_name, node.name): ast.dump(node)
        for owner_name, owner in owners_in(module)
        for node in owner.body
        if isinstance(node, FUNCTIONS) and is_plain(node)
    }


def unnamed_functions(path: str, old: str) -> set[str]:
    """The plain functions that changed, and that their own file names nowhere else."""
    new_module, old_module = syntax_of(path), syntax_of(old)
    if new_module is None:
        return set()
    old_functions = functions_in(old_module) if old_module else {}
    changed = {key[1] for key, text in functions_in(new_module).items() if old_functions.get(key) != text}
    whole = ast.dump(new_module)
    return {name for name in changed if len(re.findall(rf"(?<!\w){name}(?!\w)", whole)) == 1}


def dump_without(module: ast.Module, functions: set[tuple[str, str]]) -> str:
    for owner_name, owner in owners_in(module):
        owner.body = [
            node for node in owner.body if not (isinstance(node, FUNCTIONS) and (owner_name, node.name) in functions)
        ]
    return ast.dump(module)
