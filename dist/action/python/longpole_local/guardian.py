"""Outlives Longpole, however that ends, to end every process and delete every file of the local Airflow."""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import os
import shutil
import signal
import stat
import sys
import time
import traceback
from typing import Any, Callable

ORDERS_FD = 3
PR_SET_CHILD_SUBREAPER = 36
# A process may start another while it is being ended.
SWEEPS = 50


def forked(work: Callable[[], object]) -> int:
    """Gives the id of a process that does the work, and exits with 1 if that raises."""
    sys.stdout.flush()
    pid = os.fork()
    if pid > 0:
        return pid
    status = 1
    try:
        work()
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def guard(scratch: str, serve: Callable[[str, int], None]) -> None:
    if sys.platform == "linux":
        # What a task leaves running in the background then still descends from this process.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def serve_alone() -> None:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.set_inheritable(ORDERS_FD, False)
        serve(scratch, ORDERS_FD)

    try:
        forked(serve_alone)
        os.close(ORDERS_FD)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: sys.exit(1))
        sys.stdin.buffer.read()
    finally:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        with contextlib.suppress(ImportError):
            end_all(lambda: started_for(scratch))
        remove(scratch)


def started_for(scratch: str) -> list[Any]:
    """All that descends from this process, and what Longpole itself started with its temporary files in `scratch`."""
    psutil = importlib.import_module("psutil")
    own = psutil.Process()
    others = [
        process
        for process in psutil.process_iter(["environ"])
        if process != own and (process.info["environ"] or {}).get("TMPDIR") == scratch
    ]
    return [*own.children(recursive=True), *others]


def family_of(pid: int) -> list[Any]:
    process = importlib.import_module("psutil").Process(pid)
    return [process, *process.children(recursive=True)]


def end_all(find: Callable[[], list[Any]]) -> None:
    psutil = importlib.import_module("psutil")
    for _ in range(SWEEPS):
        living = 0
        for process in find():
            with contextlib.suppress(psutil.Error):
                if process.status() != psutil.STATUS_ZOMBIE:
                    process.kill()
                    living += 1
        if living == 0:
            return
        time.sleep(0.02)


def remove(folder: str) -> None:
    """A task may have made a folder that cannot be written to."""
    for parent, names, _ in os.walk(folder):
        for path in (os.path.join(parent, name) for name in names):
            if not os.path.islink(path):
                with contextlib.suppress(OSError):
                    os.chmod(path, stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)
