"""The progress bar."""

from tqdm.auto import tqdm
from tqdm.std import TqdmDefaultWriteLock


class ProgressBar(tqdm):
    """tqdm, less its lock across processes: that starts a watcher, which warns after Ctrl-C."""

    _lock = TqdmDefaultWriteLock.th_lock
