"""Bring the contents of a file in an earlier format up to the current one."""

import re
from typing import Any

from skal.features.paper import PAPER_ROW_FEATURES
from skal.policy.layers import Weights

# In format 1, these features of a stream's rows shared their names with other ones of a pool's.
_RAW = re.compile(
    r"(log_margin_rank|(first|second)_distance|radius|first_anchor"
    r"|\w+_(density|lean|support|rival|reduction|pull))(_in_window)?"
)


def from_format_1(description: dict[str, Any], weights: Weights) -> None:
    """Name the network, drop a bias that nothing read, and rename features, all in place."""
    sizes = description["architecture"]
    if description["kind"] == "stream":
        description["network"] = "QArchitecture"
        if sizes["items"] == "rows":
            sizes["features"] = [f"raw_{n}" if _RAW.fullmatch(n) else n for n in sizes["features"]]
    elif description["kind"] == "pool":
        paper = "MLPGAL" if sizes["meta_hidden"] else "SingleRL"
        is_paper = tuple(sizes["row_features"]) == PAPER_ROW_FEATURES
        description["network"] = paper if is_paper else "Architecture"
        if not sizes["context"]:
            del weights["output.bias"]
