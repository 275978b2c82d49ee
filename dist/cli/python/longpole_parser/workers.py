"""Parses files in forked workers, so that one that hangs or crashes costs only its own DAGs."""

from __future__ import annotations

import contextlib
import os
import signal
import time
from collections import deque
from collections.abc import Iterator
from multiprocessing import Pipe
from multiprocessing.connection import wait
from typing import Any

from .airflow_api import Airflow
from .loader import Loader
from .request import Tree, empty_record
from .search_path import SearchPath

# A fork for each file would cost more than a small file does. A limit bounds what libraries can pile up.
FILES_PER_WORKER = 100
# Each worker may import the team's heaviest libraries, so more would cost memory for little time.
MOST_WORKERS = 4
# A process that a DAG file started can hold the pipe open after the worker died, so deaths are also polled for.
POLL_SECONDS = 1.0


class Worker:
    def __init__(self, airflow: Airflow, search_path: SearchPath, tree: Tree, others: list[Worker]) -> None:
        self.tree = tree
        self.file = ""
        self.files_given = 0
        self.started = 0.0
        self.pipe, far_end = Pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                # With these closed, a worker sees its pipe end if the parser is killed.
                for worker in (self, *others):
                    worker.pipe.close()
                detach()
                search_path.enter(tree)
                loader = Loader(airflow, tree)
                while True:
                    far_end.send(loader.load(far_end.recv()))
            finally:
                os._exit(1)
        far_end.close()

    def give(self, file: str) -> None:
        self.file = file
        self.files_given += 1
        self.started = time.monotonic()
        # If the worker is dead, `result` says so.
        with contextlib.suppress(OSError):
            self.pipe.send(file)

    def seconds(self) -> float:
        return time.monotonic() - self.started

    def result(self, file_seconds: float) -> dict[str, Any] | None:
        if self.pipe.poll():
            with contextlib.suppress(EOFError, OSError):
                record: dict[str, Any] = self.pipe.recv()
                return record
            reason = "It exited or crashed while it was imported."
        elif self.seconds() >= file_seconds:
            reason = f"It was still loading after {file_seconds:g} s."
        elif os.waitpid(self.pid, os.WNOHANG)[0]:
            reason = "It exited or crashed while it was imported."
        else:
            return None
        return empty_record(self.tree, self.file, "unread", reason, self.seconds())

    def end(self) -> None:
        for kill in (os.killpg, os.kill):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                kill(self.pid, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(self.pid, 0)
        self.pipe.close()


def detach() -> None:
    """A process group of its own, to be ended with whatever it starts, and nothing to read or write."""
    os.setsid()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)


def parse_files(
    airflow: Airflow, search_path: SearchPath, tree: Tree, files: list[str], file_seconds: float
) -> Iterator[dict[str, Any]]:
    waiting = deque(files)
    workers: list[Worker] = []
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

    def start(file: str) -> None:
        workers.append(Worker(airflow, search_path, tree, workers))
        workers[-1].give(file)

    try:
        while waiting or workers:
            while waiting and len(workers) < min(cores, MOST_WORKERS):
                start(waiting.popleft())
            seconds_left = file_seconds - max(worker.seconds() for worker in workers)
            wait([worker.pipe for worker in workers], max(0, min(seconds_left, POLL_SECONDS)))
            for worker in list(workers):
                record = worker.result(file_seconds)
                if record is None:
                    continue
                is_in_doubt = record["status"] == "import-error" and worker.files_given > 1
                if record["status"] == "ok" and waiting and worker.files_given < FILES_PER_WORKER:
                    worker.give(waiting.popleft())
                else:
                    workers.remove(worker)
                    worker.end()
                if is_in_doubt:
                    # An earlier file may have changed a library, so blame needs a clean process.
                    start(worker.file)
                else:
                    yield record
    finally:
        for worker in workers:
            worker.end()
