"""Tell the user of a download, a fallback or a skipped file."""

import logging
from functools import lru_cache


@lru_cache(maxsize=100_000)
def notify(message: str) -> None:
    """Log a message, once. It goes to standard error unless the program has set up logging."""
    logging.getLogger("skal").warning(message)
