"""Keep every test, doctest and subprocess off the network and out of the user's caches."""

import os
from tempfile import TemporaryDirectory

_caches = TemporaryDirectory(prefix="skal-tests-")
os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_CACHE=f"{_caches.name}/hub", SKAL_CACHE=_caches.name)
