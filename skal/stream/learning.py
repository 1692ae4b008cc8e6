"""`fit_stream_policy`: hand simulated streams to the trainer."""

import math
import os
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from skal._checks import require, require_count, resolve_seed
from skal.inputs.rows import take
from skal.learner import unattended
from skal.policy import QArchitecture, StreamPolicy, StreamPolicySource
from skal.policy.layers import initial_weights
from skal.stream.budget import Budget, budget_in, check_rate
from skal.stream.kinds import ItemKind
from skal.stream.rows import RowKind
from skal.stream.selector import StreamSelector, feature_names
from skal.stream.sentences import SentenceKind
from skal.training.fit import require_train_extra
from skal.training.stream_settings import StreamSettings, stream_settings
from skal.training.tables import Datasets

_SCHEDULES = {"rows": (20, 2000), "sentences": (200, 30), "words": (3000, 30)}  # budget, episodes


def fit_stream_policy(
    datasets: Datasets,
    estimator: Any = None,
    rate: float = 0.1,
    budget: int | None = None,
    n_episodes: int | None = None,
    random_state: int | None = 0,
    *,
    unit: str = "items",
    features: Any = None,
    policy: StreamPolicySource | None = None,
    settings: StreamSettings | None = None,
    verbose: bool = True,
    checkpoint: str | os.PathLike[str] | None = None,
) -> StreamPolicy:
    """Train a stream policy by Double DQN, on data sets whose labels are known.

    Each episode starts a learner afresh on a shuffled stream, and rewards a label with the change
    in score on items held out from the same data set. Needs the ``train`` extra.

    Parameters
    ----------
    datasets : list of (X, y), or dict of name to (X, y)
        Numeric tables or embeddings as in `fit_policy`, or sentences and their tags as from
        `read_conll`. Leave out whatever you will test on.
    estimator : classifier or Tagger, or a list of them, optional
        By default, `fit_policy`'s mix of classifiers with `FewLabelClassifier`, or ``CRFTagger()``.
    rate : float
        The share of a stream's items that are labelled.
    budget : int, optional
        Labels in an episode, as far as a data set has the items: by default 20 rows, 200
        sentences or 3,000 words.
    n_episodes : int, optional
        By default 2,000 of rows, or 30 of sentences; either takes some minutes.
    random_state : int or None
        One seed gives one policy, on one machine with one number of threads.
    unit : {"items", "words"}
        What ``rate`` and ``budget`` count. With words, a sentence's reward is its gain per word.
    features : transformer or callable, optional
        As in `DQNStreamStrategy`, which must then be given the same.
    policy : StreamPolicy, path or shipped name, optional
        Continue from this policy, which is left unchanged.
    settings : StreamSettings, optional
    verbose : bool
        Show a progress bar.
    checkpoint : path, optional
        A file to keep the progress in. The same call resumes from it, to the same policy.

    Returns
    -------
    StreamPolicy

    Examples
    --------
    >>> from sklearn.datasets import load_iris, load_wine
    >>> from skal.stream import fit_stream_policy
    >>> datasets = [load_iris(return_X_y=True), load_wine(return_X_y=True)]
    >>> len(fit_stream_policy(datasets, n_episodes=3, verbose=False).history)
    3
    """
    require_train_extra()
    from skal.stream.simulated_rows import RowSources
    from skal.stream.simulated_sentences import SentenceSources, holds_sentences
    from skal.training.dqn import DeepQLearning
    from skal.training.trainer import train

    datasets = datasets if isinstance(datasets, Mapping) else list(datasets)
    of_sentences = holds_sentences(datasets)
    kind: ItemKind = SentenceKind(features) if of_sentences else RowKind(features)
    make_budget, name = budget_in(unit, kind.name), "words" if unit == "words" else kind.name
    settings, seed = settings or stream_settings(name), resolve_seed(random_state)
    budget = _SCHEDULES[name][0] if budget is None else budget
    n_episodes = _SCHEDULES[name][1] if n_episodes is None else n_episodes
    check_rate(rate)
    require_count("budget", budget, 1)
    require_count("n_episodes", n_episodes, 0)

    rng = np.random.default_rng(seed)
    terms = datasets, estimator, budget, math.ceil(budget / rate), settings, rng
    sources = SentenceSources(*terms, unit) if of_sentences else RowSources(*terms)
    if policy is None:
        architecture = _architecture(kind, settings)
        start = StreamPolicy(architecture, initial_weights(architecture, rng))
    else:
        start = StreamPolicy.resolve(policy)
    record = {
        "datasets": sources.names,
        "estimators": [_describe(model) for model in sources.estimators],
        "features": _describe(features),
        "unit": unit,
        "rate": rate,
        "budget": budget,
        "n_episodes": n_episodes,
        "seed": seed,
        "settings": asdict(settings),
    }
    network = start.architecture
    episode = partial(start_episode, sources.start, kind, network, rate, budget, rng, make_budget)
    dqn = partial(DeepQLearning, network, settings, rng, episode, budget, not start.training)
    # The products here are tiny, and idle threads would spin on the cores that do the work.
    with threadpool_limits(1), unattended():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        return train(start, [(dqn, n_episodes)], rng, record, sources.contents, checkpoint, verbose)


def start_episode(
    make_environment: Callable[[], Any],
    kind: ItemKind,
    network: QArchitecture,
    rate: float,
    n_labels: int,
    rng: np.random.Generator,
    make_budget: type[Budget] = Budget,
) -> tuple[Any, StreamSelector]:
    """Return a fresh environment, and a selector that has watched its earlier items pass."""
    environment = make_environment()
    stream, n_earlier = environment.stream, environment.n_earlier
    # Users may or may not say where the budget and the stream end.
    ends = n_labels, stream.shape[0] - n_earlier
    total, n_items = (end if rng.random() < 0.5 else None for end in ends)
    selector = StreamSelector(kind, make_budget(rate, total, n_items), network)
    if n_earlier:
        selector.window.add(take(stream, slice(n_earlier)), asked=False)
    return environment, selector


def _architecture(kind: ItemKind, settings: StreamSettings) -> QArchitecture:
    size, names, prior = kind.word_size, feature_names(kind), dict(settings.prior)
    require(prior.keys() <= set(names), f"The prior must name features among {names}")
    encoders = (settings.widths, settings.word_filters, settings.marginal_filters) if size else ()
    network = QArchitecture(kind.name, names, settings.hidden, size, *encoders)
    return replace(network, prior=tuple(prior.get(name, 0.0) for name in names if prior))


def _describe(part: Any) -> str:
    """Leave out memory addresses, which would stop a checkpoint from matching its own run."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(part))
