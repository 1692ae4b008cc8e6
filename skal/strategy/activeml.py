"""skal's strategies inside scikit-activeml. Importing this needs the ``activeml`` extra."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import clone

from skal._arrays import Floats, Positions
from skal._checks import require, require_extra
from skal.encoding.pool import Pool, takes_pool
from skal.inputs.estimators import (
    TooFewLabelsError,
    blank_clone,
    fit_clone,
    is_fitted,
    split_weights,
)
from skal.inputs.learners import Learned
from skal.inputs.rows import Rows, as_rows, take, width
from skal.inputs.targets import target_of
from skal.models import FewLabelClassifier, FewLabelRegressor
from skal.strategy.base import PoolStrategy
from skal.strategy.meta_rl import MetaRLQueryStrategy

require_extra("The adapter for scikit-activeml", "activeml", "skactiveml")

from skactiveml.base import (  # noqa: E402
    SingleAnnotatorPoolQueryStrategy,
    SkactivemlClassifier,
    SkactivemlRegressor,
)
from skactiveml.classifier import SklearnClassifier  # noqa: E402
from skactiveml.regressor import SklearnRegressor  # noqa: E402
from skactiveml.utils import is_labeled  # noqa: E402

_WRAPPERS = SklearnClassifier, SklearnRegressor


class SkalSampling(SingleAnnotatorPoolQueryStrategy):
    """skal's learned policy as a scikit-activeml pool strategy, for classes and for numbers.

    Parameters
    ----------
    strategy : PoolStrategy, optional
        By default `MetaRLQueryStrategy`. Its own ``random_state`` is replaced.
    missing_label : scalar, str or None
        Marks the rows of ``y`` that have no label.
    random_state : int, RandomState or None

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from skal.strategy.activeml import SkalSampling
    >>> X, y_true = load_diabetes(return_X_y=True)
    >>> y = np.r_[y_true[:10], np.full(len(X) - 10, np.nan)]
    >>> SkalSampling(random_state=0).query(X, y, reg=Ridge(), batch_size=5).shape
    (5,)
    """

    def __init__(
        self,
        strategy: PoolStrategy | None = None,
        missing_label: Any = np.nan,
        random_state: Any = None,
    ) -> None:
        super().__init__(missing_label=missing_label, random_state=random_state)
        self.strategy = strategy

    def query(
        self,
        X: Any,
        y: Any,
        clf: Any = None,
        fit_clf: bool = True,
        sample_weight: Any = None,
        candidates: Any = None,
        batch_size: int = 1,
        return_utilities: bool = False,
        *,
        reg: Any = None,
        fit_reg: bool = True,
    ) -> Positions | tuple[Positions, Floats]:
        """Pick the rows to label next.

        Parameters
        ----------
        X : array, list, sparse matrix or data frame
            All rows, labelled or not.
        y : array of shape (n_samples,)
            With ``missing_label`` for the rows that have none.
        clf, reg : estimator, optional
            One of the two, from scikit-activeml or plain scikit-learn. It is not changed. Without
            one, `FewLabelRegressor` is used if a label has a fraction, else `FewLabelClassifier`.
        fit_clf, fit_reg : bool
            Fit a clone on ``X`` and ``y`` first. If not, the estimator must be fitted.
        sample_weight : array of shape (n_samples,), optional
            For that fit.
        candidates : None, positions in ``X``, or rows
            What to pick from. By default the rows with no label.
        batch_size : int
            Past the number of candidates, it is cut with a warning.
        return_utilities : bool
            Also score every candidate, which takes longer.

        Returns
        -------
        query_indices : ndarray of shape (batch_size,)
            Positions in ``X`` or, if ``candidates`` are rows, in those.
        utilities : ndarray of shape (batch_size, n_samples or n_candidates)
            Each line is highest at its pick, and NaN for earlier picks and for rows that are not
            candidates. The others have their score as a first pick, held below that of the pick.
        """
        require(clf is None or reg is None, "Pass clf or reg, and not both")
        X, are_rows = as_rows(X, "X"), _are_rows(candidates)
        pool = as_rows(candidates, "candidates") if are_rows else X
        # Their checks take only numeric arrays, so they get blanks in place of the rows.
        blanks, candidates = (
            np.zeros((X.shape[0], 1)),
            np.zeros((pool.shape[0], 1)) if are_rows else candidates,
        )
        _, y, chosen, batch_size, return_utilities = self._validate_data(
            blanks, y, candidates, batch_size, return_utilities
        )
        self.n_features_in_, is_known = width(X), is_labeled(y, self.missing_label_)
        where = np.flatnonzero(~is_known) if chosen is None else chosen
        where = np.arange(pool.shape[0]) if are_rows else where
        picks, utilities = np.arange(0), np.full((batch_size, pool.shape[0]), np.nan)
        if batch_size:
            estimator, seed = clf if reg is None else reg, self.random_state_.randint(2**31)
            learner = _learner(estimator, fit_clf and fit_reg, X, y, is_known, sample_weight, seed)
            strategy = MetaRLQueryStrategy() if self.strategy is None else clone(self.strategy)
            strategy.set_params(random_state=seed)
            picks, scores = strategy(learner, rows := take(pool, where), batch_size)
            if return_utilities:
                utilities[:, where] = _utilities(
                    strategy.score_samples(learner, rows), picks, scores
                )
        return (where[picks], utilities) if return_utilities else where[picks]


def _are_rows(candidates: Any) -> bool:
    """Tell rows, which may be texts, from positions."""
    if candidates is None or np.ndim(candidates) > 1:
        return candidates is not None
    return np.asarray(candidates).dtype.kind in "OU"


def _learner(
    estimator: Any, fit: bool, X: Rows, y: Any, is_known: Any, weights: Any, seed: int
) -> Learned:
    """Return the estimator, fitted if the labels allow it, with the labelled rows."""
    rows, labels = take(X, np.flatnonzero(is_known)), np.array(y[is_known].tolist())
    if estimator is None:
        has_fractions = labels.dtype.kind == "f" and (labels != labels.round()).any()
        estimator, fit = FewLabelRegressor() if has_fractions else FewLabelClassifier(), True
    if not fit:
        # A wrapper takes over its estimator's fit only when it is asked.
        is_wrapper = isinstance(estimator, _WRAPPERS)
        require(
            estimator.__sklearn_is_fitted__() if is_wrapper else is_fitted(estimator),
            "The estimator is not fitted; fit it, or leave fit_clf and fit_reg on",
        )
        return Learned(_unwrapped(estimator), rows, labels)
    pool, model = Pool(X) if takes_pool(estimator) else None, blank_clone(estimator)
    if not isinstance(model, SkactivemlClassifier | SkactivemlRegressor):
        given = {"sample_weight": None if weights is None else np.asarray(weights)[is_known]}
        weights, options = split_weights(model, given)[0], {"X_pool": pool} if pool else {}
        with suppress(TooFewLabelsError):
            model = fit_clone(model, rows, labels, seed, weights, **options)
    elif target_of(model).can_fit(labels):  # theirs may learn from the unlabelled rows too
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*could not be fitted")
            model.fit(X, y, *([] if weights is None else [weights]))
    return Learned(_unwrapped(model), rows, labels, pool)


def _unwrapped(estimator: Any) -> Any:
    """Read a wrapper's own estimator, as its classes and decision values may not match."""
    if not isinstance(estimator, _WRAPPERS):
        return estimator
    is_usable = vars(estimator).get("is_fitted_")
    return estimator.estimator_ if is_usable else blank_clone(estimator.estimator)


def _utilities(firsts: Floats, picks: Positions, scores: Floats) -> Floats:
    utilities = np.minimum(firsts, np.nextafter(scores, -np.inf)[:, None])
    for turn, pick in enumerate(picks):
        utilities[turn, pick], utilities[turn + 1 :, pick] = scores[turn], np.nan
    return utilities
