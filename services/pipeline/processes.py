"""A worker process of the standard library's pool, started so that it is safe inside anyone's program."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from types import ModuleType
from typing import Any, TypeVar

Result = TypeVar("Result")

# Idle BLAS threads would spin on the parent's core, and a `socket.py` in the working folder would be imported.
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "PYTHONSAFEPATH": "1"}
_starting = threading.Lock()

log = logging.getLogger("offermatch.processes")


def spare_cores() -> int:
    """None in a daemon, such as a worker of another pool, since it may have no children."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return 0 if multiprocessing.current_process().daemon else cores - 1


class WorkerProcess:
    """It takes no task until `load` has run in it, nor after one has failed. The caller then does the work."""

    def __init__(self, load: Callable[..., None], *arguments: object) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._children: set[multiprocessing.process.BaseProcess] = set()
        self._loaded = Future[None]()
        try:
            self._start(load, arguments)
        except (OSError, NotImplementedError) as error:  # no room for a process, or no semaphores
            self._loaded.set_exception(error)
        self._failed = False

    def _start(self, load: Callable[..., None], arguments: tuple[object, ...]) -> None:
        with _starting, _environment():
            self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _end_with_parent)
            others = multiprocessing.active_children()
            with _without_main_module(), _without_interrupts():
                self._loaded = self._pool.submit(load, *arguments)
            self._children = set(multiprocessing.active_children()).difference(others)
        # While this process holds the pipe open too, the pool waits for ever on a child that dies in mid-reply.
        self._pool._result_queue._writer.close()  # type: ignore[attr-defined]

    def is_ready(self, wait: bool = False) -> bool:
        if not self._failed and (wait or self._loaded.done()):
            self.result(self._loaded)
            return not self._failed
        return False

    def submit(self, task: Callable[..., Result], *arguments: object) -> Future[Result]:
        assert self._pool
        try:
            return self._pool.submit(task, *arguments)
        except RuntimeError as error:  # the pool is broken
            (failed := Future[Result]()).set_exception(error)
            return failed

    def result(self, future: Future[Result]) -> Result | None:
        """None after a failure, which is logged with the child's traceback."""
        if not (error := future.exception()):
            return future.result()
        if not self._failed:
            self._failed = True
            log.warning("A worker process failed. Matching goes on without it, more slowly.", exc_info=error)
        return None

    def close(self) -> None:
        self._failed = True
        for child in self._children:
            child.kill()  # it has nothing to save, and may still be loading
        if self._pool:
            self._pool.shutdown()


@contextmanager
def _environment() -> Iterator[None]:
    added = {name: value for name, value in _ENVIRONMENT.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


@contextmanager
def _without_main_module() -> Iterator[None]:
    """The child would run the user's script again, all of it if it has no `__main__` guard."""
    main = sys.modules["__main__"]
    stand_in: Any = ModuleType("__main__")
    stand_in.__dict__.update({name: value for name, value in vars(main).items() if name != "__file__"}, __spec__=None)
    sys.modules["__main__"] = stand_in
    try:
        yield
    finally:
        sys.modules["__main__"] = main


@contextmanager
def _without_interrupts() -> Iterator[None]:
    """The child inherits this, so Ctrl+C and a notebook's stop button reach only the parent."""
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _end_with_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
