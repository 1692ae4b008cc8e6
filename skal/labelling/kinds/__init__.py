"""All that a labelling does differently for classes, numbers and tags.

How each is read and spelt is its `Codebook`'s matter. A `Kind` has the rest: the model, and what is
made of its outputs.
"""

from skal.labelling.kinds.classes import ClassKind
from skal.labelling.kinds.kind import Kind
from skal.labelling.kinds.numbers import NumberKind
from skal.labelling.kinds.tags import TagKind

KINDS: dict[str, Kind] = {"classes": ClassKind(), "numbers": NumberKind(), "tags": TagKind()}

__all__ = ["KINDS", "Kind"]
