"""What the readers of all fitted estimators share, and the reader of regressors."""

from typing import Any

import numpy as np

from skal._arrays import Floats
from skal._checks import require
from skal.inputs.estimators.parts import accept_new_categories, rebuilt
from skal.inputs.rows import Rows


class Adapter:
    """A fitted estimator from any library, read in one way. Other attributes are its own."""

    wrapped: Any

    def __getattr__(self, name: str) -> Any:
        if "wrapped" not in vars(self) or name in ("partial_fit", "__setstate__"):
            raise AttributeError(name)
        found = getattr(self.wrapped, name)
        adapted = _OPTIONAL.get(name, "")
        return getattr(self, adapted) if hasattr(type(self), adapted) else found

    def __repr__(self) -> str:
        return f"Adapter({self.wrapped!r})"

    @property
    def template(self) -> Any:
        """The estimator to clone for a refit."""
        return self.wrapped


class NumberAdapter(Adapter):
    """A fitted regressor whose predictions are a vector of floats."""

    def __init__(self, estimator: Any) -> None:
        self.wrapped = estimator
        self.reader = rebuilt(estimator, lambda part, _: accept_new_categories(part))

    def predict(self, X: Rows) -> Floats:
        """Predict a number for each row."""
        predicted = np.asarray(self.reader.predict(X), dtype=float)
        require(predicted.shape[1:] in ((), (1,)), "Multi-output regression is not supported")
        return predicted.ravel()


def unwrapped(estimator: Any) -> Any:
    """Undo `adapt`."""
    return estimator.template if isinstance(estimator, Adapter) else estimator


# Methods that only some estimators have, and what replaces them where they exist.
_OPTIONAL = {"predict_proba": "_probabilities", "decision_function": "_decision_function"}
