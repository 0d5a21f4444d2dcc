"""Loops over arrays, which numba compiles once there is work enough to repay loading it.

Until then they run as the plain Python that they are, with the same results. So they turn what they read from a
narrow array into `int` or `float` before doing sums with it, and they call no other loop.
"""

import functools
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar

INTERPRETED_SECONDS = 0.3  # about what loading takes

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Step = TypeVar("Step", bound=Callable[..., Any])


class _Compiler:
    def __init__(self) -> None:
        self.interpreted_seconds = 0.0
        self.steps: list[Callable[..., Any]] = []
        self.compiled: dict[object, Any] = {}
        self._lock = threading.Lock()

    def compile(self, function: Callable[..., Any]) -> Any:
        import numba.extending

        with self._lock:
            while self.steps:
                # Without `_nrt`, it counts no references to the arrays that it is given, which took half its time.
                numba.extending.register_jitable(error_model="numpy", forceinline=True, _nrt=False)(self.steps.pop())
            compiled = numba.njit(function, nogil=True, error_model="numpy")
            with suppress(RuntimeError):  # where no folder can be written, each process compiles for itself
                compiled.enable_caching()
            return self.compiled.setdefault(function, compiled)


_compiler = _Compiler()


def compile_from_now() -> None:
    _compiler.interpreted_seconds = INTERPRETED_SECONDS


def step(function: Step) -> Step:
    """What loops may call. It makes no array or list, and returns none.

    numba's cache sees a change only in the loop's own file.
    """
    _compiler.steps.append(function)
    return function


def loop(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @functools.wraps(function)
    def run(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        if _compiler.interpreted_seconds >= INTERPRETED_SECONDS:
            compiled: Callable[Arguments, Result] = _compiler.compiled.get(function) or _compiler.compile(function)
            return compiled(*arguments, **named)
        started = time.perf_counter()
        result = function(*arguments, **named)
        _compiler.interpreted_seconds += time.perf_counter() - started
        return result

    return run
