"""Values as a reader should see them, without what came from a Variable, a Connection or the environment."""

from __future__ import annotations

import datetime
import enum
import functools
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from types import FunctionType, ModuleType
from typing import Any

from .airflow_api import Airflow
from .contents import text_of
from .request import Tree
from .secrecy import HIDDEN, SHORTEST_SOUGHT, without_values
from .steady import MARK, from_now
from .values import attributes_of

# A report shows only the part around a difference, which can lie deep in a query.
LONGEST_TEXT = 4000
# A pod's resources lie this far down in an executor_config.
DEEPEST = 7
# Enough for all that a large factory reads.
TOKENISED_FILES = 2000
WORD = re.compile(r"\w+")
TOKEN = re.compile(r"[^\W\d_]+|\d+")
PART = re.compile(r"[^\W_]+")
# Cosmos adds these to a project's path.
DBT_WORDS = ("dbt", "project", "profiles", "yml", "target", "manifest", "json")
NUMBER = re.compile(r"-?\d+(\.\d+)?")
UNITS = (("d", 86400), ("h", 3600), ("m", 60))


@functools.lru_cache(maxsize=TOKENISED_FILES)
def tokens_of(tree: Tree, file: str) -> frozenset[str]:
    """What Git ignores may hold secrets itself, as Variables do."""
    path = tree.absolute(file)
    source = "" if tree.is_git_ignored(path) or file == tree.variables_file else text_of(path) or ""
    # An escape such as \n would otherwise join the word after it.
    return frozenset(TOKEN.findall(" ".join([file, source, re.sub(r"\\[nrt]", " ", source)])))


def without_strange_words(name: str, tree: Tree, files: Iterable[str], code: str = "") -> str:
    """For the name of something missing, which may be a secret that was given in place of a name."""
    known = {*DBT_WORDS, *TOKEN.findall(code), *TOKEN.findall(existing_part_of(tree, name))}
    folded = {token.lower() for token in known.union(*(tokens_of(tree, file) for file in files))}
    return PART.sub(lambda part: part[0] if folded.issuperset(TOKEN.findall(part[0].lower())) else HIDDEN, name)


def existing_part_of(tree: Tree, path: str) -> str:
    while path not in ("", "/") and not os.path.exists(tree.absolute(path)):
        path = os.path.dirname(path)
    return path


class Shown:
    """Code can reshape a secret past recognition, so once one was read, only the words of the source are shown."""

    def __init__(
        self, airflow: Airflow, tree: Tree, secrets: set[str], files: list[str], unseen: Iterable[str] = ()
    ) -> None:
        self.airflow = airflow
        self.tree = tree
        self.secrets = secrets
        sought = [*unseen, *(secret for secret in secrets if len(secret) >= SHORTEST_SOUGHT)]
        self.sought = sorted(sought, key=len, reverse=True)
        self.texts: dict[str, str] = {}
        # Each value takes a character or more, so any past this many would be cut off. Objects can lead to millions.
        self.values_left = LONGEST_TEXT
        self.folded_secrets = {secret.lower() for secret in secrets}
        self.has_numbers = any(NUMBER.fullmatch(secret) for secret in secrets)
        self.vocabulary = {"stand", "in"}.union(*(tokens_of(tree, file) for file in files if secrets))

    def of(self, value: object) -> str | None:
        if value is None:
            return None
        self.values_left = LONGEST_TEXT
        try:
            text = self.words(str(value)) if type(value) is str else self.text(value, 0)
        except Exception:
            text = type(value).__name__
        return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "…"

    def words(self, text: str) -> str:
        if text not in self.texts:
            self.texts[text] = self.masked(
                without_values(self.tree.without_location(text), self.sought)[: 2 * LONGEST_TEXT]
            )
        return self.texts[text]

    def masked(self, text: str) -> str:
        if text.lower() in self.folded_secrets:
            return HIDDEN
        return (
            WORD.sub(lambda word: word[0] if self.is_from_source(word[0]) else HIDDEN, text) if self.secrets else text
        )

    def is_from_source(self, word: str) -> bool:
        return word.lower() not in self.folded_secrets and self.vocabulary.issuperset(TOKEN.findall(word))

    def number(self, value: float) -> str:
        text = str(value)
        is_in_doubt = self.has_numbers and value != 0 and not self.is_from_source(text)
        return HIDDEN if is_in_doubt or text in self.secrets else text

    def duration(self, value: datetime.timedelta) -> str:
        seconds = datetime.timedelta.total_seconds(value)
        unit, size = next((each for each in UNITS if seconds and seconds % each[1] == 0), ("s", 1))
        count = seconds / size
        if any(f"{seconds / other:g}" in self.secrets for _, other in (*UNITS, ("s", 1))):
            return HIDDEN
        return self.number(int(count) if count.is_integer() else count) + unit

    def zone(self, value: object) -> str:
        """It is no secret for being among Airflow's settings too."""
        name = str(getattr(value, "name", value))
        return HIDDEN if name in self.secrets else name

    def moment(self, value: datetime.date) -> str:
        if isinstance(value, datetime.datetime) and value.microsecond == MARK:
            return self.words(from_now(value)) if self.has_numbers else from_now(value)
        text = re.sub(r"( 00:00:00)?\+00:00$", "", value.isoformat().replace("T", " "))
        return HIDDEN if any(str(value.year) in secret for secret in self.secrets) else text

    def text(self, value: Any, depth: int) -> str:
        self.values_left -= 1
        if self.values_left < 0:
            return "…"
        kind = type(value)
        if value is None or kind is bool:
            return str(value)
        if issubclass(kind, enum.Enum):
            return str(value.value)
        if issubclass(kind, (int, float)):
            return self.number(value)
        if issubclass(kind, (str, PurePath)):
            return repr(self.words(str(value))) if depth else self.words(str(value))
        if issubclass(kind, datetime.timedelta):
            return self.duration(value)
        if issubclass(kind, datetime.date):
            return self.moment(value)
        if issubclass(kind, datetime.time) and value.microsecond == MARK:
            return "a time from the clock"
        if issubclass(kind, datetime.tzinfo):
            return self.zone(value)
        if issubclass(kind, datetime.time):
            return self.words(str(value))
        if issubclass(kind, (FunctionType, type, ModuleType)):
            return str(value.__name__)
        if issubclass(kind, (self.airflow.operator_class, self.airflow.mapped_class)):
            return self.words(value.task_id)
        if depth >= DEEPEST or issubclass(kind, (self.airflow.dag_class, self.airflow.group_class)):
            return kind.__name__
        if kind.__name__.endswith("ExpandInput"):
            return self.text(value.value, depth)
        if issubclass(kind, (list, tuple, set, frozenset)):
            items = [self.text(item, depth + 1) for item in value]
            return "[" + ", ".join(sorted(items) if issubclass(kind, (set, frozenset)) else items) + "]"
        if issubclass(kind, Mapping):
            pairs = [f"{self.text(key, depth + 1)}: {self.text(item, depth + 1)}" for key, item in value.items()]
            return "{" + ", ".join(pairs) + "}"
        return self.instance(value, depth)

    def instance(self, value: Any, depth: int) -> str:
        name = type(value).__name__
        if name in ("Asset", "Dataset"):
            return self.words(getattr(value, "name", None) or value.uri)
        if name == "PlainXComArg":
            return f"{self.words(value.operator.task_id)}.output"
        if name.endswith("PriorityWeightStrategy") and name.startswith("_"):
            return name[1 : -len("PriorityWeightStrategy")].lower()
        fields = {key.lstrip("_"): item for key, item in attributes_of(value).items() if item is not None}
        fields.pop("local_vars_configuration", None)
        return f"{name}({', '.join(f'{key}={self.text(item, depth + 1)}' for key, item in fields.items())})"

    def schedule(self, timetable: Any) -> str:
        """Its times, in their zone if that is not UTC, and the assets that it waits for."""
        self.values_left = LONGEST_TEXT
        fields: dict[str, Any] = {key.lstrip("_"): item for key, item in attributes_of(timetable).items()}
        kind = type(timetable)
        if kind.__name__ == "NullTimetable":
            return "none"
        if not kind.__module__.startswith("airflow."):
            return self.text(timetable, 1)
        ways = [self.schedule(each) for each in fields.get("timetables", [])]
        if "timetable" in fields:
            ways.append(self.schedule(fields["timetable"]))
        elif "expression" in fields:
            zone = self.zone(fields["timezone"])
            ways.append(self.cron(fields["expression"]) + ("" if zone == "UTC" else f" {zone}"))
        elif "delta" in fields:
            ways.append(f"every {self.text(fields['delta'], 1)}")
        assets = fields.get("asset_condition") or fields.get("dataset_condition")
        if assets is not None and not type(assets).__name__.startswith("_Null"):
            ways.append(f"on {self.condition(assets, is_inner=False)}")
        return " or ".join(ways) or kind.__name__

    def cron(self, expression: str) -> str:
        """A preset such as @daily comes as zeros and ones that the source does not have."""
        is_preset = expression in ("0 * * * *", "0 0 * * *", "0 0 * * 0", "0 0 1 * *", "0 0 1 1 *")
        is_secret = expression in self.secrets or any(secret.startswith("@") for secret in self.secrets)
        return expression if is_preset and not is_secret else self.words(expression)

    def condition(self, assets: Any, is_inner: bool) -> str:
        name = type(assets).__name__
        if not name.endswith(("All", "Any")):
            return self.text(assets, 0)
        members = sorted(self.condition(each, is_inner=True) for each in assets.objects)
        text = (" & " if name.endswith("All") else " | ").join(members)
        return f"({text})" if is_inner and len(members) > 1 else text
