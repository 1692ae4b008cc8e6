"""Make calls safe from several threads, and keep idle BLAS threads from slowing them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


class Lock:
    """A re-entrant lock for objects that get pickled. A copy is a new lock."""

    def __init__(self) -> None:
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Lock, ()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *error: object) -> None:
        self._lock.release()


_lock, _n_callers = Lock(), 0
_limited: list[tuple[Any, int]] = []  # each library, and the threads that it had


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread, and restore it when the last of any overlapping callers is done.

    Fits on few labels are small. NumPy's and SciPy's spare threads only spin, and on a busy
    machine that multiplies the time.
    """
    global _n_callers
    with _lock:
        if _n_callers == 0:
            # Not threadpoolctl's own limiter, which would take a tenth of a stream's decision.
            _limited[:] = [(one, n) for one in _blas() if (n := one.get_num_threads()) != 1]
            for library, _ in _limited:
                library.set_num_threads(1)
        _n_callers += 1
    try:
        yield
    finally:
        with _lock:
            _n_callers -= 1
            for library, n_threads in _limited if _n_callers == 0 else ():
                library.set_num_threads(n_threads)


@cache
def _blas() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers
