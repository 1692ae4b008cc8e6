"""Make calls safe from several threads, and keep idle BLAS threads from slowing them."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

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


_lock, _limit, _n_callers = Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread, and restore it when the last of any overlapping callers is done.

    Fits on few labels are small. NumPy's and SciPy's spare threads only spin, and on a busy
    machine that multiplies the time.
    """
    global _n_callers
    with _lock:
        if _n_callers == 0:
            _limit.enter_context(_blas().limit(limits=1))
        _n_callers += 1
    try:
        yield
    finally:
        with _lock:
            _n_callers -= 1
            if _n_callers == 0:
                _limit.close()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")  # finding them takes milliseconds
