"""`compare`: simulate labelling on data whose labels are known."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from skal._checks import require, require_count, resolve_seed
from skal._jobs import job, run_jobs
from skal._progress import ProgressBar
from skal.baselines import LCMD, RandomSampling, UncertaintySampling
from skal.encoding.view import columns_read
from skal.evaluation.comparison import Comparison
from skal.evaluation.scoring import scorer_for
from skal.evaluation.splits import Splitter
from skal.evaluation.trial import Protocol, Strategy
from skal.inputs.estimators import check_estimator, is_regressor
from skal.inputs.identity import find_copies
from skal.inputs.rows import as_rows, width
from skal.inputs.targets import Tags, target_of
from skal.learner import ActiveLearner
from skal.strategy import MetaRLQueryStrategy


def compare(
    X: Any,
    y: Any,
    estimator: Any = None,
    strategies: Mapping[str, Strategy | ActiveLearner]
    | Iterable[Strategy | ActiveLearner]
    | None = None,
    *,
    budget: int = 50,
    batch_size: int | Sequence[int] = 1,
    n_trials: int = 20,
    scoring: Any = None,
    n_initial: int | None = None,
    test_size: float = 0.5,
    pool_size: int | None = None,
    transformer: Any = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    verbose: bool = True,
) -> Comparison:
    """Measure learning curves by hiding labels and revealing those that each strategy asks for.

    Each trial splits the rows into a pool and a test set, stratified by class, by quintile of
    numbers, or by each row's rarest tag. Within a trial all strategies get the same
    split and the same starting labels, so their differences are paired. Equal rows stay on one side
    of a split, or the test would reward remembering them.

    Parameters
    ----------
    X, y
        Rows in any form that `ActiveLearner` takes, and all their labels.
    estimator : classifier, regressor or Pipeline, optional
        As in `ActiveLearner`. Until it can be fitted, the commonest label or the mean is predicted.
    strategies : dict of name to strategy, or list of strategies, optional
        skal's or modAL's. By default ``"skal"``, ``"margin"`` (for a regressor, ``"lcmd"``) and
        ``"random"``. Each trial uses a copy, and gives it the trial's seed if it has a
        ``random_state`` parameter. An `ActiveLearner` with no labels may stand for a strategy, and
        brings its own estimator.
    budget : int
        Labels to ask for beyond the start, or all of the pool if that is fewer.
    batch_size : int or list of int
        Labels asked for between refits. Of a list, the last size repeats.
    n_trials : int
    scoring : str, callable, list or dict, optional
        One or several scorers, as in `sklearn.model_selection.cross_validate`. By default
        ``"accuracy"`` for classes, ``"r2"`` for numbers and ``"f1_micro"`` for tags. Scorers are
        given tags as 0/1 columns.
    n_initial : int, optional
        Start with this many random labels, perhaps none. By default, one of each stratum.
    test_size : float or int
        The share, or about the number, of rows to test on.
    pool_size : int, optional
        Keep at most this many of the other rows, for speed.
    transformer : transformer, optional
        Fitted on each trial's pool, without labels, and applied to the pool and the test set. A
        scaler inside the estimator would see only the labelled rows.
    random_state : int or None
        One seed gives the same splits in every call, whatever the strategies and ``n_jobs``.
    n_jobs : int, optional
        Trials to run at once, through joblib; -1 for all processors.
    verbose : bool
        Show a progress bar.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from skal import compare
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> result = compare(X, y, budget=5, n_trials=3, verbose=False)
    >>> list(result.summary().index)
    ['skal', 'margin', 'random']
    """
    X = as_rows(X, "X")
    named = _learners(strategies, estimator)
    estimators = [one.estimator for one in named.values()]
    require(len(set(map(is_regressor, estimators))) == 1, "Regressors and classifiers are mixed")
    target = target_of(estimators[0], y)
    labels = target.read(y, X)
    require(target.can_fit(labels), f"y needs at least {target.needs}")
    y = target.marks(labels).astype(int) if isinstance(target, Tags) else labels
    require(y.shape[1:] != (1,), "y has only one tag; pass its presence as two classes")
    sizes: list[Any] = list(batch_size) if isinstance(batch_size, Iterable) else [batch_size]
    for name, values in ("budget", [budget]), ("batch_size", sizes), ("n_trials", [n_trials]):
        for value in values or [None]:
            require_count(name, value, 1)
    for name, count in ("n_initial", n_initial), ("pool_size", pool_size):
        require_count(name, 0 if count is None else count, 0)

    seeds = np.random.SeedSequence(resolve_seed(random_state)).generate_state(n_trials).tolist()
    readers = estimators if transformer is None else [transformer]
    originals = find_copies(min((columns_read(X, one)[0] for one in readers), key=width))
    splitter = Splitter(target.strata(labels), originals, test_size, pool_size, n_initial)
    n_pool, n_start = splitter.smallest_pool(seeds), splitter.n_initial
    require(n_pool > n_start, f"A pool of {n_pool} rows leaves none after a start of {n_start}")
    budget = min(budget, n_pool - n_start)
    spent = np.unique(np.cumsum([0, *sizes, *sizes[-1:] * budget]).clip(None, budget))
    scorer = scorer_for(target, estimators[0], scoring)
    protocol = Protocol(X, y, transformer, scorer, splitter, np.diff(spent).tolist())

    running = run_jobs((job(protocol.run, named, seed) for seed in seeds), n_jobs)
    trials = list(ProgressBar(running, "trials", n_trials, disable=not verbose))
    metrics = trials[0][next(iter(named))][0]
    scores = {
        metric: np.array([[[at[metric] for at in one[name]] for one in trials] for name in named])
        for metric in metrics
    }
    return Comparison(tuple(named), n_start, n_start + spent[1:], scores)


def _learners(strategies: Any, estimator: Any) -> dict[str, ActiveLearner]:
    if strategies is None:
        is_numbers = estimator is not None and is_regressor(check_estimator(estimator))
        rival = {"lcmd": LCMD()} if is_numbers else {"margin": UncertaintySampling("margin")}
        strategies = {"skal": MetaRLQueryStrategy(), **rival, "random": RandomSampling()}
    if not isinstance(strategies, Mapping):
        listed = list(strategies) if isinstance(strategies, Iterable) else [strategies]
        strategies = {getattr(one, "__name__", None) or repr(one): one for one in listed}
        require(len(strategies) == len(listed), "Two strategies have one name; pass a dict")
    require(strategies, "strategies is empty")
    require(None not in strategies.values(), "A strategy is None")
    learners = {
        name: one if isinstance(one, ActiveLearner) else ActiveLearner(estimator, one)
        for name, one in strategies.items()
    }
    taught = [name for name, one in learners.items() if one.y_training is not None]
    require(not taught, f"The learners {taught} hold labels; pass ones that have none")
    return learners
