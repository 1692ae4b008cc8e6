import re

import pytest
from helpers import ROOT

import skal

ROWS = re.findall(
    r"^\| (`[\w.]+/?`(?:, `[\w.]+`)*) \|", (ROOT / "CONTRIBUTING.md").read_text(), re.M
)
LAYERS = [name for row in ROWS for name in re.findall(r"`(\w+)", row)]


def test_the_map_lists_every_part_and_imports_go_down_it():
    files = [path.relative_to(ROOT / "skal") for path in (ROOT / "skal").rglob("*.py")]
    files = [path for path in files if not path.parts[0].startswith("_")]
    assert {path.parts[0].removesuffix(".py") for path in files} == set(LAYERS)
    for path in files:
        below = LAYERS[LAYERS.index(path.parts[0].removesuffix(".py")) :]
        text = (ROOT / "skal" / path).read_text("utf-8")
        assert set(re.findall(r"^ *from skal\.([a-z]\w*)", text, re.M)) <= set(below), path


def test_names_are_imported_at_first_use():
    assert all(getattr(skal, name).__name__ == name for name in skal.__all__)
    assert {"ActiveLearner", "__version__"} <= set(dir(skal))
    assert skal.baselines.QUIRE.__name__ == "QUIRE"
    with pytest.raises(AttributeError, match="no attribute 'missing'"):
        _ = skal.missing
