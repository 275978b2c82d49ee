"""Follows loaded functions and classes to the code and the values that they use."""

from __future__ import annotations

import functools
import inspect
import os
import sys
from types import CodeType, FunctionType, ModuleType
from typing import Any, Callable

from .named_files import NamedFiles
from .parts import Part, Parts
from .request import Tree
from .spelling import FUNCTIONS
from .syntax import ANY_OWN_NAME, Keys, Summary, is_plain, source_of
from .watcher import is_module_of

METHODS = (FunctionType, staticmethod, classmethod, property)
PLAIN_DATA = (str, bool, int, float, list, tuple, dict, set)


class LiveCode:
    def __init__(
        self, tree: Tree, parts: Parts, named_files: NamedFiles, describe: Callable[[object, Part], str]
    ) -> None:
        self.tree = tree
        self.parts = parts
        self.named_files = named_files
        self.describe = describe
        # Holding each value keeps its id from being given to another.
        self.held: list[object] = []

    def link(self, user: Part, code: Any) -> str:
        """Gives the name of a function, class or module. The repository's own are followed, and libraries are not."""
        if isinstance(code, ModuleType):
            if is_module_of(self.tree, code):
                self.parts.link(user, code, lambda part: self.fill_module(part, code))
                return self.tree.relative(vars(code).get("__file__") or self.tree.root)
            return self.tree.without_location(code.__name__)
        if isinstance(code, FunctionType):
            if self.tree.holds(code.__code__.co_filename):
                self.parts.link(user, code, lambda part: self.fill_function(part, code))
                return code.__name__
            self.parts.link(user, code, lambda part: self.fill_library_function(part, code))
        elif self.home_of(code) is not None:
            self.parts.link(user, code, lambda part: self.fill_class(part, code))
            return str(code.__name__)
        return self.tree.without_location(f"{code.__module__}.{code.__qualname__}")

    def fill_function(self, part: Part, function: FunctionType) -> None:
        code = function.__code__
        path = os.path.normpath(code.co_filename)
        part.files.add(self.tree.relative(path))
        part.label = (self.tree.relative(path), function.__qualname__.split("<locals>.")[-1])
        scope = {name: function.__globals__[name] for name in global_names(code) if name in function.__globals__}
        scope.update(closure_of(function))
        source = source_of(path)
        nodes = source.functions.get((code.co_firstlineno, code.co_name)) if source else None
        if source and nodes:
            for node in nodes:
                self.add_code(part, path, source.summary(node), scope)
        else:
            self.named_files.link_file(part, path)
            part.facts.append(self.describe(scope, part))
        part.facts.append(self.describe([function.__defaults__, function.__kwdefaults__], part))

    def fill_library_function(self, part: Part, function: FunctionType) -> None:
        """A library's decorator may hide one of the repository's functions, and `exec` makes some with no file."""
        for inner in [vars(function).get("__wrapped__"), *closure_of(function).values()]:
            if isinstance(inner, FunctionType):
                self.link(part, inner)
        if function.__code__.co_filename == "<string>":
            code = function.__code__
            constants = [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
            part.facts.append(self.describe([code.co_code, code.co_names, constants], part))

    def home_of(self, owner: type) -> dict[str, Any] | None:
        """The globals of a class of the repository's. A module that is loaded by path is not in sys.modules."""
        module = sys.modules.get(owner.__module__)
        if is_module_of(self.tree, module):
            return vars(module)
        for member in vars(owner).values():
            function = inspect.unwrap(member) if isinstance(member, FunctionType) else None
            if isinstance(function, FunctionType) and self.tree.holds(function.__code__.co_filename):
                return function.__globals__
        return {} if module is None and any(self.home_of(base) for base in owner.__bases__) else None

    def file_of(self, owner: type) -> str | None:
        file = (self.home_of(owner) or {}).get("__file__")
        return self.tree.moved(os.path.normpath(file)) if file else None

    def looks_up_own_names(self, owner: type) -> bool:
        path = self.file_of(owner)
        source = source_of(path) if path else None
        return bool(
            source
            and any(ANY_OWN_NAME in source.summary(node).words for node in source.classes.get(owner.__name__, []))
        )

    def fill_class(self, part: Part, owner: type) -> None:
        scope = self.home_of(owner) or {}
        path = self.file_of(owner)
        source = source_of(path) if path else None
        nodes = source.classes.get(owner.__name__, []) if source else []
        methods = {name: member for name, member in vars(owner).items() if isinstance(member, METHODS)}
        # Python and libraries call methods that no code here names.
        called = {name for base in owner.__mro__ if self.home_of(base) is None for name in vars(base)}
        if any(map(self.looks_up_own_names, owner.__mro__)):
            called |= methods.keys()
        registered = {
            each.name for node in nodes for each in node.body if isinstance(each, FUNCTIONS) and not is_plain(each)
        }
        optional = {
            name for name in methods.keys() - called - registered if not name.startswith(("__", f"_{owner.__name__}__"))
        }
        for name in sorted(optional):
            part.methods[name] = self.parts.get((owner, name), functools.partial(self.fill_method, methods[name]))

        if path:
            part.files.add(self.tree.relative(path))
            part.label = (self.tree.relative(path), owner.__name__)
        if path and source:
            for node in nodes:
                self.add_code(part, path, source.skeleton(node, frozenset(methods.keys() - registered)), scope)
        # The source does not show closures, or attributes that were set later.
        members = {
            name: member
            for name, member in vars(owner).items()
            if name not in optional
            and (isinstance(member, METHODS) or (isinstance(member, PLAIN_DATA) and not name.startswith("_")))
        }
        part.facts.append(self.describe([owner.__bases__, members], part))

    def fill_method(self, member: object, part: Part) -> None:
        part.facts.append(self.describe(member, part))

    def fill_module(self, part: Part, module: ModuleType) -> None:
        """For a module that is passed around whole, of which anything may be used."""
        if vars(module).get("__file__"):
            part.files.add(self.tree.relative(str(module.__file__)))
        members = {name: member for name, member in vars(module).items() if not name.startswith("__")}
        part.facts.append(self.describe(members, part))

    def fill_data(self, label: tuple[str, str], keys: Keys, value: object, part: Part) -> None:
        part.label = label
        part.facts.append(f"{label[1]}{keys}={self.describe(value, part)}")
        # One entry's text is no key of the task's.
        if keys:
            part.texts.clear()

    def add_code(self, part: Part, path: str, summary: Summary, scope: dict[str, Any]) -> None:
        part.facts.append(summary.digest)
        facts = set()
        for (name, *attributes), keys in summary.readings:
            if name not in scope or name in ("__file__", "__name__", "__doc__"):
                continue
            value, followed = self.follow(part, scope[name], attributes)
            shown = ".".join([summary.numbers.get(name, name), *attributes[:followed]])
            if type(value) in (dict, list) and len(value) > 1:
                label = (self.tree.relative(path), shown)
                self.link_table(part, label, value, keys if followed == len(attributes) else ())
            else:
                facts.add(f"{shown}={self.describe(value, part)}")
        part.facts += sorted(facts)
        self.named_files.link_from_code(part, path, summary)

    def follow(self, user: Part, value: Any, attributes: list[str]) -> tuple[Any, int]:
        """The member of the repository's module or settings that some attributes lead to, and how many of them do."""
        for count, attribute in enumerate(attributes):
            if type(value) is ModuleType and is_module_of(self.tree, value) and attribute in vars(value):
                if vars(value).get("__file__"):
                    user.files.add(self.tree.relative(str(value.__file__)))
                value = vars(value)[attribute]
                continue
            member = inspect.getattr_static(value, attribute, None)
            owner = value if issubclass(type(value), type) else type(value)
            if type(member) not in PLAIN_DATA or self.home_of(owner) is None:
                return value, count
            value = member
        return value, len(attributes)

    def link_table(self, user: Part, label: tuple[str, str], table: Any, keys: Keys) -> None:
        """Links the entries that the keys read. A table that many functions share is described once."""

        def part_of(path: Keys, value: object) -> Part:
            self.held.append(value)
            return self.parts.get((label, path, id(value)), functools.partial(self.fill_data, label, path, value))

        for depth, key in enumerate(keys):
            if type(table) is not dict or not all(type(each) is str for each in table):
                break
            if key is None:
                user.tables.append({name: part_of((*keys[:depth], name), entry) for name, entry in table.items()})
                return
            table = table.get(key)
        user.uses.append(part_of(keys, table))


def global_names(code: CodeType) -> set[str]:
    """Attribute names come with them, but only those that the syntax tree also reads as a name are used."""
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= global_names(constant)
    return names - set(code.co_varnames)


def closure_of(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        try:
            values[name] = cell.cell_contents
        except ValueError:
            continue  # The enclosing function never assigned it.
    return values
