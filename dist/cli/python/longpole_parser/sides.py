"""Gets a side ready to be loaded: puts it in place, and runs `prepare` in it."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from typing import Iterable

from .contents import content_digest
from .named_files import files_by_name, macro_plugins, scripts_by_name
from .request import Request, Tree
from .secrecy import job_secrets, without_values
from .syntax import source_of
from .unloaded_code import module_at

# `dbt deps` and `dbt parse` of a very large project take a few minutes.
PREPARE_SECONDS = 15 * 60
QUOTED_LINES = 5


class PrepareError(Exception):
    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output


def swap_sides(request: Request) -> None:
    tree = request.tree
    own, others = dict(request.variables), dict(request.other_variables)
    for variables, values in ((request.variables, others), (request.other_variables, own)):
        variables.clear()
        variables.update(values)
    assert tree.other is not None
    aside = tree.other + ".aside"
    os.rename(tree.root, aside)
    os.rename(tree.other, tree.root)
    os.rename(aside, tree.other)
    for cached in (content_digest, source_of, module_at, scripts_by_name, macro_plugins, files_by_name):
        cached.cache_clear()


def prepare(request: Request) -> set[str]:
    """Gives the changed files that the command was seen to read."""
    if request.prepare is None:
        return set()
    tree = request.tree
    watched = [path for path in map(tree.absolute, request.changed) if os.path.isfile(path) and tree.holds(path)]
    watched = [path for path in watched if not tree.is_git_ignored(path)]
    # A read brings an access time that is older than the file up to date, unless the disk keeps none.
    for path in watched:
        os.utime(path, (0, os.path.getmtime(path)))
    run(request.prepare, tree, job_secrets(request))
    return {tree.relative(path) for path in watched if os.path.isfile(path) and os.path.getatime(path) > 0}


def run(command: str, tree: Tree, secrets: list[str]) -> None:
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
    environment = {**os.environ, "PATH": path, "PWD": tree.root}
    # A file, since a process that the command leaves behind would hold a pipe open.
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen(
            command, shell=True, cwd=tree.root, env=environment, stdout=log, stderr=log, start_new_session=True
        )
        try:
            status = child.wait(PREPARE_SECONDS)
        except subprocess.TimeoutExpired:
            raise PrepareError(f"It was still running after {PREPARE_SECONDS // 60} minutes.") from None
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
        if status != 0:
            log.seek(0)
            last_lines = (
                without_values(log.read().decode(errors="replace"), secrets).strip().splitlines()[-QUOTED_LINES:]
            )
            raise PrepareError(f"It exited with status {status}.", tree.without_location(" ".join(last_lines)))


def differing(tree: Tree, files: Iterable[str]) -> set[str]:
    paths = [tree.absolute(file) for file in files if not file.endswith("/")]
    return {tree.relative(path) for path in paths if content_digest(path) != content_digest(tree.on_other_side(path))}
