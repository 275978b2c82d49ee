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
from typing import Any, Callable

from .inputs import place_of_caller
from .loader import Loader
from .records import Record, new_record, set_fault, set_problem

# A fork for each file would cost more than a small file does. A limit bounds what libraries can pile up.
FILES_PER_WORKER = 100
# Each worker may import the team's heaviest libraries, so more would cost memory for little time.
MOST_WORKERS = 4
# A process that a DAG file started can hold the pipe open after the worker died, so deaths are also polled for.
POLL_SECONDS = 1.0
# A worker reports its own overrun, with the line that it is on. One that is stuck in C code cannot, and is killed.
GRACE_SECONDS = 2.0
# Describing tasks is Longpole's own work, and takes seconds for the largest DAGs.
DESCRIBING_SECONDS = 300.0


class Worker:
    def __init__(self, new_loader: Callable[[], Loader], file_seconds: float, others: list[Worker]) -> None:
        self.file = ""
        self.files_given = 0
        self.file_seconds = file_seconds
        self.deadline = 0.0
        self.is_describing = False
        self.pipe, far_end = Pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                # With these closed, a worker sees its pipe end if the parser is killed.
                for worker in (self, *others):
                    worker.pipe.close()
                detach()
                serve(new_loader, far_end, file_seconds)
            finally:
                os._exit(1)
        far_end.close()

    def give(self, file: str) -> None:
        self.file = file
        self.files_given += 1
        self.is_describing = False
        self.deadline = time.monotonic() + self.file_seconds + GRACE_SECONDS
        # If the worker is dead, `result` says so.
        with contextlib.suppress(OSError):
            self.pipe.send(file)

    def result(self) -> Record | None:
        is_cut_off = False
        try:
            while self.pipe.poll():
                record: Record | None = self.pipe.recv()
                if record is not None:
                    return record
                self.is_describing = True
                self.deadline = time.monotonic() + DESCRIBING_SECONDS
        except (EOFError, OSError):
            is_cut_off = True

        pid, status = os.waitpid(self.pid, os.WNOHANG)
        if pid:
            return set_problem(new_record(self.file), "exit", f"{death_of(status)} while it was imported.")
        if time.monotonic() < self.deadline:
            # Its pipe closes a moment before it can be waited for.
            time.sleep(0.01 if is_cut_off else 0)
            return None
        if self.is_describing:
            return set_problem(new_record(self.file), "description", "Its tasks took too long to describe.")
        return set_problem(new_record(self.file, self.file_seconds), "hang", overrun(self.file_seconds))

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


def serve(new_loader: Callable[[], Loader], pipe: Any, file_seconds: float) -> None:
    """Sends None once a file is imported, and then its record."""
    loader: Loader | None = None

    def give_up(*_arguments: object) -> None:
        assert loader is not None
        record = loader.record_so_far(file, file_seconds)
        pipe.send(set_problem(record, "hang", overrun(file_seconds), place_of_caller(loader.tree)))
        os._exit(1)

    def on_imported() -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        pipe.send(None)

    while True:
        file = pipe.recv()
        try:
            loader = loader or new_loader()
            signal.signal(signal.SIGALRM, give_up)
            signal.setitimer(signal.ITIMER_REAL, file_seconds)
            record = loader.load(file, on_imported)
        except Exception as fault:
            record = set_fault(new_record(file), fault)
        signal.setitimer(signal.ITIMER_REAL, 0)
        pipe.send(record)


def overrun(file_seconds: float) -> str:
    return f"It was still loading after {file_seconds:g} s."


def death_of(status: int) -> str:
    if os.WIFSIGNALED(status):
        return f"It crashed with {signal.Signals(os.WTERMSIG(status)).name}"
    return f"It exited with status {os.WEXITSTATUS(status)}"


def parse_files(new_loader: Callable[[], Loader], files: list[str], file_seconds: float) -> Iterator[Record]:
    waiting = deque(files)
    workers: list[Worker] = []
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

    def start(file: str) -> None:
        workers.append(Worker(new_loader, file_seconds, workers))
        workers[-1].give(file)

    try:
        while waiting or workers:
            while waiting and len(workers) < min(cores, MOST_WORKERS):
                start(waiting.popleft())
            wait([worker.pipe for worker in workers], POLL_SECONDS)
            for worker in list(workers):
                record = worker.result()
                if record is None:
                    continue
                kind = record["problem"] and record["problem"]["kind"]
                is_in_doubt = kind == "error" and worker.files_given > 1
                is_fit = kind not in ("error", "hang", "exit", "description")
                if is_fit and waiting and worker.files_given < FILES_PER_WORKER:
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
