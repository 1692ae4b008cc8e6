"""A tagger, and the sentences that it has been taught."""

import warnings
from collections.abc import Sequence
from typing import Any, Self
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from skal._arrays import Positions
from skal._checks import require
from skal._threads import Lock
from skal.encoding.memo import Memo
from skal.inputs import pretrained
from skal.inputs.sentences import Sentence, Tags, as_sentences, as_tags, span_f1, to_iob2
from skal.inputs.tagger import Tagger, Tagging
from skal.stream.tagging.crf import CRFTagger


class TaggingLearner:
    """What `ActiveLearner` is for rows, for sentences with entity tags.

    Parameters
    ----------
    tagger : Tagger, optional
        The learner fits copies and never changes it. The default is ``CRFTagger()``. One that is
        already fitted stays in use until a refit beats it.
    X_training, y_training : optional
        Sentences and tags to start with, perhaps in another language. A fitted ``tagger`` is
        refitted on them.

    Attributes
    ----------
    estimator : Tagger
        The latest fitted copy.
    X_training, y_training
        Every sentence taught and its IOB2 tags, in order, or `None` before the first.

    Examples
    --------
    >>> from skal.stream import TaggingLearner
    >>> learner = TaggingLearner().teach([["Ask", "Ada"]], [["O", "B-PER"]])
    >>> learner.predict([["Ask", "Alan"]])
    [['O', 'B-PER']]
    """

    def __init__(
        self, tagger: Tagger | None = None, X_training: Any = None, y_training: Any = None
    ) -> None:
        tagger = CRFTagger() if tagger is None else tagger
        if isinstance(tagger, type) or not (hasattr(tagger, "fit") and hasattr(tagger, "tag")):
            raise TypeError(f"tagger must be an object with fit and tag methods, not {tagger!r}.")
        self.estimator = self._blank = tagger
        self.X_training: NDArray[np.object_] | None = None
        self.y_training: list[Tags] | None = None
        self._taggings, self._lock, self._revision = Memo(512), Lock(), uuid4()
        is_fitted = "classes_" in getattr(tagger, "__dict__", ())
        self._is_pretrained = is_fitted and X_training is None
        require(X_training is not None or y_training is None, "y_training needs X_training")
        if X_training is not None:
            self.teach(X_training, y_training)
            if is_fitted:
                warnings.warn(pretrained.REFITTED, stacklevel=2)

    def teach(self, sentences: Any, tags: Any) -> Self:
        """Add sentences, and refit on all so far. If it fails, the learner is as it was.

        Parameters
        ----------
        sentences : list of list of str
        tags : list of list of str
            One for each word: IO, IOB1, IOB2, BIOES or BILOU.
        """
        X = as_sentences(sentences, "sentences")
        y = as_tags(tags, X)
        if not y:
            return self
        with self._lock:
            if self.X_training is not None and self.y_training is not None:
                X, y = np.concatenate([self.X_training, X]), self.y_training + y
            if not self._is_pretrained or _is_outgrown(self.estimator, X, y):
                self.estimator, self._is_pretrained = fit_copy(self._blank, X, y), False
            elif self.y_training is None:
                warnings.warn(pretrained.KEPT, stacklevel=2)
            self.X_training, self.y_training, self._taggings = X, y, Memo(512)
            self._revision = uuid4()
        return self

    def predict(self, sentences: Any) -> list[list[str]]:
        """Return each sentence's IOB2 tags."""
        taggings = self.tag(list(as_sentences(sentences, "sentences")))
        return [list(to_iob2(one.tags)) for one in taggings]

    def score(self, sentences: Any, tags: Any) -> float:
        """Return the `span_f1` on tagged sentences."""
        X = as_sentences(sentences, "sentences")
        return span_f1(as_tags(tags, X), self.predict(X))

    def tag(self, sentences: Sequence[Sentence]) -> list[Tagging]:
        """Return the tagger's opinion of each tuple of words."""
        if not hasattr(self.estimator, "classes_"):
            raise NotFittedError("The tagger is not fitted yet: teach it a sentence first.")
        return self._taggings(self._checked_taggings, sentences)

    def _checked_taggings(self, sentences: list[Sentence]) -> Sequence[Tagging]:
        taggings, n_classes = self.estimator.tag(sentences), len(self.estimator.classes_)
        require(
            [np.shape(one.marginals) for one in taggings]
            == [(len(words), n_classes) for words in sentences],
            "The tagger must return a Tagging for each sentence, with (words, classes) marginals",
        )
        return taggings


def fit_copy(tagger: Tagger, sentences: Any, tags: Sequence[Tags]) -> Tagger:
    """Fit a copy, so that nothing of an earlier fit can linger."""
    fitted: Tagger = clone(tagger, safe=False)
    fitted.fit(list(sentences), list(tags))
    return fitted


def _is_outgrown(tagger: Tagger, sentences: NDArray[np.object_], tags: list[Tags]) -> bool:
    def right_tags(model: Tagger, positions: Positions) -> Positions:
        found = (to_iob2(one.tags) for one in model.tag(list(sentences[positions])))
        return np.array(
            [np.equal(one, tags[at]).sum() for one, at in zip(found, positions, strict=True)]
        )

    return pretrained.wins_cross_validation(
        lambda train, test: right_tags(
            fit_copy(tagger, sentences[train], [tags[at] for at in train]), test
        ),
        right_tags(tagger, np.arange(len(tags))),
    )
