"""Names the real cause of a DAG file's failure, and says whether the file itself is at fault."""

from __future__ import annotations

import os
import re

from .contents import text_of
from .guard import Guard
from .named_files import endings_of
from .records import Record, set_problem
from .request import Tree
from .search_path import own_packages
from .secrecy import without_secrets, without_values
from .shown import without_strange_words

FRAME = re.compile(r'^  File "(.*)", line (\d+).*\n(?:    .*\n)*', re.MULTILINE)
# DagBag catches both of these, and reports them as it does any import error.
EXITED = re.compile(r"^SystemExit\b|Received SIGSEGV", re.MULTILINE)
MISSING_MODULE = re.compile(r"^ModuleNotFoundError: No module named '([\w.]+)'", re.MULTILINE)
# Only a plain path, since it is shown whatever `quote-log` says.
MISSING_FILE = re.compile(
    r"No such file or directory: '([\w./ -]+)'|(?:not find|not exist)[^/]*(?<![^\s'\"`])(/[\w./-]+\w)"
)
BROKEN_SYNTAX = re.compile(r"^(Syntax|Indentation|Tab)Error\b", re.MULTILINE)
# As YAML names a place. The last is where it gave up.
DOCUMENT_LINE = re.compile(r"\bline (\d+), column \d+")
LIBRARY = re.compile(r"/site-packages/(\w+)")
# The frame of a library's module as it is run, or as it fails to compile.
LIBRARY_IMPORT = re.compile(r'/(?:site|dist)-packages/([\w/]+?)(?:/__init__)?\.py", line \d+(?:, in <module>)?\n')
# Python puts this between an error and the one that was raised while it was handled.
CHAINED = re.compile(
    r"^(?:During handling of the above exception|The above exception was the direct cause).*\n", re.MULTILINE
)
# A driver that is written in C connects unseen.
DRIVER_CONNECTS = re.compile(r'/(?:site|dist)-packages/.*", line \d+, in _?[cC]onnect\w*\n|\.connect\(')
# A stand-in for an address fails in one of these, before the call that a real one would get to.
HTTP_CLIENT = re.compile(
    r'/(?:site|dist)-packages/(httpx/_transports|requests/sessions|urllib3|aiohttp)\b.*", line \d+, in [^<]'
)
NEEDS = {"network": "the network", "database": "Airflow's database"}


def diagnose(record: Record, error: str, tree: Tree, guard: Guard) -> None:
    """`error` is as Airflow reports it, and is empty if the file only gave no DAG."""
    error = root_cause_of(error, tree)
    own_frames = [frame for frame in FRAME.finditer(error) if tree.holds(frame[1])]
    place = f"{tree.relative(os.path.normpath(own_frames[-1][1]))}:{own_frames[-1][2]}" if own_frames else None
    in_document = None if FRAME.search(error) else DOCUMENT_LINE.findall(error)
    if in_document:
        place = f"{record['file']}:{in_document[-1]}"
    trace = FRAME.sub(lambda frame: frame[0] if tree.holds(frame[1]) else "", error)

    def masked(text: str) -> str:
        return without_secrets(without_values(tree.without_location(text), guard.unseen), guard.inputs.values)

    def shown_name(name: str) -> str:
        code = " ".join(frame[0] for frame in FRAME.finditer(error))
        return without_strange_words(masked(name), tree, record["files"], code)

    # The frames are the repository's own words.
    trace = "".join(line if line.startswith("  ") else masked(line) for line in trace.splitlines(keepends=True))
    trace = without_values(tree.without_location(trace), guard.unseen).strip()
    ending = FRAME.split(error)[-1].strip()
    # A login gives the file no value that it could trip over.
    answers = {key: answer for key, answer in guard.inputs.answers.items() if key[0] != "credential"}

    def named(*wanted: str) -> list[tuple[str, str]]:
        return [key for key, (answer, _) in answers.items() if answer in wanted]

    def blame(kind: str, *names: str) -> None:
        set_problem(record, kind, place=place, names=names, trace=trace)
        is_certain = kind in ("module", "syntax") or not named("stand-in", "withheld")
        record["status"] = "import-error" if is_certain else "unread"

    module, file = MISSING_MODULE.search(ending), MISSING_FILE.search(ending)
    unset = [
        name for kind, name in named("missing") if kind != "Variable" and re.search(rf"\b{re.escape(name)}\b", ending)
    ]
    doubted = [key for key in named("stand-in", "missing") if key[0] == "Variable" or answers[key][0] == "stand-in"]
    frames = list(FRAME.finditer(error))
    libraries = LIBRARY_IMPORT.findall(error[own_frames[-1].end() :]) if own_frames else []
    if BROKEN_SYNTAX.search(ending) and not libraries:
        blame("syntax")
    elif module and "stand_in_" not in module[1]:
        blame("module", shown_name(module[1]))
    elif guard.refusal:
        kind, where = guard.refusal
        withheld = [name for _, name in named("withheld")]
        set_problem(record, kind, f"It needs {NEEDS[kind]} when it is imported.", where, withheld)
    elif frames and DRIVER_CONNECTS.search(frames[-1][0]) and not libraries:
        set_problem(record, "network", "It connects to a database when it is imported.", place)
    elif doubted and HTTP_CLIENT.search(error):
        set_problem(record, "network", f"It needs {NEEDS['network']} when it is imported.", place)
    elif EXITED.search(ending):
        set_problem(record, "exit", "It exited while it was imported.", place, trace=trace)
    elif unset:
        set_problem(record, "environment", place=place, names=map(shown_name, unset), trace=trace)
    elif file and "stand_in_" not in file[0]:
        path = os.path.normpath(file[1] or file[2])
        # Cosmos looks for the project first. Its manifest will be missing next, and the cure for that covers both.
        if path.endswith("/dbt_project.yml") and own_frames and "manifest.json" in (text_of(own_frames[-1][1]) or ""):
            path = os.path.join(os.path.dirname(path), "target", "manifest.json")
        blame("file", shown_name(path))
        mount, record["problem"]["found_at"] = mount_in(tree, path)
        if mount:
            record["problem"]["names"].append(shown_name(mount))
            record["status"] = "unread"
    elif libraries:
        blame("library", libraries[-1].replace("/", "."))
    elif doubted:
        set_problem(record, "stand-in", place=place, trace=trace)
    else:
        last_frames = [frame[1] for frame in frames[-1:]]
        blame("error", *[name for path in last_frames for name in LIBRARY.findall(path) if name != "airflow"])


def root_cause_of(error: str, tree: Tree) -> str:
    """Leaves out the errors that the repository's code raised in place of one that it caught."""
    *earlier, last = CHAINED.split(error)
    while earlier:
        frames = list(FRAME.finditer(last))
        if not (frames and tree.holds(frames[-1][1]) and re.search(r"\n +raise\b", frames[-1][0])):
            break
        last = earlier.pop()
    return last


def mount_in(tree: Tree, path: str) -> tuple[str | None, str | None]:
    """For a path as production has it: the start of it that stands for a part of the repository, and that part."""
    for name in (
        os.path.basename(tree.origin),
        *(name for name, place in own_packages().items() if place == tree.root),
    ):
        start, found_name, rest = path.rpartition(f"/{name}/")
        if found_name and not tree.holds(path) and os.path.exists(tree.absolute(rest)):
            return f"{start}/{name}", "."
    best: tuple[str | None, str | None] = (None, None)
    most_found = 1
    for ending in [] if tree.holds(path) or not path.startswith("/") else endings_of(path):
        segments = ending.split("/")
        for top in (tree.root, tree.project):
            found = sum(os.path.exists(os.path.join(top, *segments[: end + 1])) for end in range(len(segments)))
            if found >= most_found:
                most_found = found
                best = (path[: -len(ending)] + segments[0], tree.relative(os.path.join(top, segments[0])))
    return best
