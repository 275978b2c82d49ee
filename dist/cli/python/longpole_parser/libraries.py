"""Imports the DAG files' libraries before any worker is forked, so that all workers and both sides share them."""

from __future__ import annotations

import contextlib
import importlib
import math
import os
import signal
import sys

# With no bytecode, a large library takes minutes to compile on a small runner.
LEAST_SECONDS = 120


def preload(libraries: list[tuple[str, str | None]], file_seconds: float) -> None:
    """Returns in a child that has them. If one hangs or crashes it, the parent goes on, and its files get the blame."""
    outcome, report = os.pipe()
    child = os.fork()
    if child == 0:
        for module, name in libraries:
            signal.alarm(max(LEAST_SECONDS, math.ceil(file_seconds)))
            import_quietly(module, name)
        signal.alarm(0)
        os.write(report, b"loaded")
        return

    os.close(report)
    try:
        has_loaded = bool(os.read(outcome, 1))
        status = os.waitpid(child, 0)[1]
    except SystemExit:
        os.kill(child, signal.SIGTERM)
        raise
    if has_loaded:
        sys.exit(1 if status else 0)


def import_quietly(module: str, name: str | None) -> None:
    # Whatever goes wrong will go wrong again in the file that imports it.
    with contextlib.suppress(Exception):
        library = importlib.import_module(module)
        if name and name != "*" and not hasattr(library, name):
            importlib.import_module(f"{module}.{name}")
