"""Make joblib jobs that are safe on a Dask cluster too."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from joblib import parallel_config
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed


def job(function: Callable[..., Any], *arguments: Any) -> Any:
    """Delay a call. Dask would scatter unbound arrays, and lose them with a dead worker."""
    return delayed(partial(_run, function, *arguments))()


def run_jobs(jobs: Iterable[Any], n_jobs: int | None) -> Iterable[Any]:
    """Return the results in order: as they come or, if the backend cannot, all at the end."""
    is_lazy = get_active_backend()[0].supports_return_generator
    return Parallel(n_jobs, return_as="generator" if is_lazy else "list")(jobs)


def _run(function: Callable[..., Any], *arguments: Any) -> Any:
    if not hasattr(get_active_backend()[0], "client"):
        return function(*arguments)
    # Otherwise a forest would send each of its trees back to the cluster, which can deadlock.
    with parallel_config(backend="threading", n_jobs=1):
        return function(*arguments)
