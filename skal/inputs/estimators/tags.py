"""Read any classifier of tags in the same way."""

from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.dummy import DummyClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from skal._arrays import Floats, Positions
from skal._checks import require
from skal.inputs.estimators.adapter import Adapter
from skal.inputs.estimators.classes import ClassAdapter
from skal.inputs.estimators.parts import (
    accept_new_categories,
    final_step,
    is_foreign,
    rebuilt,
    with_attributes,
)
from skal.inputs.estimators.scores import SMOOTHING
from skal.inputs.rows import Rows, as_rows
from skal.inputs.tags import Marks, TagForm, as_marks, as_names

SURE = 30.0  # the decision value for a tag that every row has


class TagAdapter(Adapter):
    """A fitted classifier that predicts tags in the user's form, and scores ``(rows, tags)``.

    Parameters
    ----------
    estimator : classifier
        Fitted on the ``varied`` tags, unless there are ``members``.
    form, names
        How the user writes tags, and which there are.
    shares : (tags,)
        Of the labelled rows that have each tag. The others than ``varied`` are predicted by it.
    varied : positions in ``names``
    members : list of classifiers, optional
        One for each of ``varied``.
    template : classifier, optional
        The estimator before it was adjusted to the tags that vary.
    """

    def __init__(
        self,
        estimator: Any,
        form: TagForm,
        names: list[Any],
        shares: Floats,
        varied: Positions,
        members: list[Any] | None = None,
        template: Any = None,
    ) -> None:
        self.wrapped, self.form, self.names = estimator, form, names
        self.classes_ = as_names(names)
        self._shares, self._varied, self._template = shares, varied, template
        self._reader = rebuilt(estimator, lambda part, _: accept_new_categories(part))
        self._members = members and [
            one if isinstance(one, Adapter) else ClassAdapter(one) for one in members
        ]

    @classmethod
    def of(cls, estimator: Any) -> Self:
        """Wrap a classifier that was fitted on all its tags."""
        count, form = len(estimator.classes_), getattr(final_step(estimator), "tag_form_", None)
        if form is None:
            require(
                all(set(np.ravel(one)) <= {0, 1} for one in estimator.classes_ if np.ndim(one)),
                "The estimator predicts several classes for a row (a multi-output target), "
                "which is not supported",
            )
        names = estimator.classes_.tolist() if form else list(range(count))
        form = form or TagForm.of_width(count)
        return cls(estimator, form, names, np.zeros(count), np.arange(count))

    @classmethod
    def constant(cls, form: TagForm, names: list[Any], marks: Marks) -> Self:
        """Return a model that gives every row the tags that most of these have."""
        return cls(DummyClassifier(), form, names, marks.mean(axis=0), np.arange(0), [])

    @property
    def template(self) -> Any:
        """The estimator to clone for a refit."""
        return self.wrapped if self._template is None else self._template

    @property
    def has_probabilities(self) -> bool:
        """Whether the posteriors are the estimator's own."""
        return hasattr(self.wrapped, "predict_proba")

    def predict(self, X: Rows) -> Any:
        """Predict the tags of each row, in the form that was taught."""
        return self.form.write(self.marks(X), self.names, X)

    def marks(self, X: Rows) -> Marks:
        """Predict ``(rows, tags)`` booleans."""
        if self._members is not None:
            found: Any = np.transpose([one.predict(X) for one in self._members])
        elif hasattr(model := final_step(self.wrapped), "tag_form_"):
            predicted = model.tag_form_.read(self._reader.predict(X), as_rows(X, "X"))
            found = as_marks(predicted, model.classes_.tolist())
        else:
            found = self._reader.predict(X)
        found = found.toarray() if hasattr(found, "toarray") else found
        return self._among_all(X, found, self._shares > 0.5)

    def posteriors(self, X: Rows) -> Floats:
        """Return each tag's probability: the estimator's own, or else made from its decisions."""
        return self._probabilities(X) if self.has_probabilities else expit(2 * self.logits(X))

    def logits(self, X: Rows) -> Floats:
        """Return each tag's smoothed log odds or, without probabilities, its decision value."""
        if not self.has_probabilities:
            return self._decision_function(X)
        chances = self._probabilities(X)
        return np.asarray(np.log((chances + SMOOTHING) / (1 - chances + SMOOTHING)))

    def _probabilities(self, X: Rows) -> Floats:
        if self._members is not None:
            found: Any = np.transpose([one.posteriors(X)[:, 1] for one in self._members])
        elif isinstance(found := self._reader.predict_proba(X), list):
            # Each tag has a column for "no" and one for "yes", unless it saw only one of them.
            pairs = zip(found, self.wrapped.classes_, strict=True)
            found = np.transpose([chances @ (np.ravel(seen) == 1) for chances, seen in pairs])
        return np.nan_to_num(self._among_all(X, found, self._shares), nan=0.5)

    def _decision_function(self, X: Rows) -> Floats:
        members, model = self._members, final_step(self._reader)
        rows = X
        if members is None and isinstance(model, MultiOutputClassifier):  # it hides its members'
            is_piped = isinstance(self._reader, Pipeline) and len(self._reader) > 1
            rows = self._reader[:-1].transform(X) if is_piped else X
            members = [ClassAdapter(one) for one in model.estimators_]
        if members is None:
            found = self._reader.decision_function(X)
        else:
            found = np.transpose([np.diff(one.logits(rows))[:, 0] for one in members])
        return self._among_all(X, found, np.where(self._shares > 0.5, SURE, -SURE))

    def _among_all(self, X: Rows, found: Any, constants: Any) -> Any:
        values = np.tile(constants, (X.shape[0] if hasattr(X, "shape") else len(X), 1))
        if len(self._varied):
            values[:, self._varied] = found
        return values


def takes_columns(estimator: Any) -> bool:
    """Say whether a classifier can be fitted on all tags at once."""
    if is_foreign(final_step(estimator)):
        return False
    tags = get_tags(final_step(estimator))
    kind = tags.classifier_tags
    is_wrapper = isinstance(getattr(final_step(estimator), "estimator", None), _COLUMNS_ONLY)
    return bool(tags.target_tags.multi_output or (kind and kind.multi_label) or is_wrapper)


def for_columns(estimator: Any, columns: Positions) -> Any:
    """Return a copy in which a chain that was given its order takes only some of the tags."""

    def shortened(part: Any, is_output: bool) -> Any:
        if not isinstance(part, ClassifierChain) or np.ndim(part.order) == 0:
            return part
        turn = {tag: at for at, tag in enumerate(part.order)}
        turns = [turn.get(tag, len(turn)) for tag in columns.tolist()]
        return with_attributes(part, order=np.argsort(turns, kind="stable").tolist())

    return rebuilt(estimator, shortened)


_COLUMNS_ONLY = (MultiOutputClassifier, ClassifierChain)
