"""``skal compare``: learning curves on a labelled table."""

import sys
from argparse import Namespace
from typing import Any

from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.metrics import get_scorer_names
from sklearn.pipeline import make_pipeline

from skal import baselines
from skal._checks import require
from skal._files import check_destination, write_atomically
from skal.cli.tables import labelled_rows
from skal.cli.terminal import printable, say
from skal.encoding.vectoriser import Vectoriser
from skal.evaluation import Comparison, compare
from skal.inputs.targets import target_of
from skal.learner import ActiveLearner
from skal.models import FewLabelClassifier, FewLabelRegressor
from skal.models.encoded import EncodedClassifier
from skal.policy import Policy
from skal.strategy import MetaRLQueryStrategy

MAX_ROWS = 5000  # in a trial's pool, and in its test set
PLOTS = (".png", ".svg", ".pdf")
BASELINES = {
    "margin": baselines.UncertaintySampling("margin"),
    "entropy": baselines.UncertaintySampling("entropy"),
    "furthest": baselines.FurthestFirst(),
    "herding": baselines.Herding(),
    "bagging": baselines.QueryByBagging(),
    "greedy": baselines.GreedySampling(),
    "lcmd": baselines.LCMD(),
    "quire": baselines.QUIRE(),
    "albl": baselines.ALBL(),
    "random": baselines.RandomSampling(),
}


def run(options: Namespace) -> None:
    """Print the table, and save the plot."""
    require((options.file is None) == (options.target is None), "FILE and --target go together")
    require(options.plot.suffix.lower() in PLOTS, f"--plot must end in one of {', '.join(PLOTS)}")
    require(
        options.scoring in (None, *get_scorer_names()),
        f"{options.scoring!r} is not a scikit-learn scorer; try balanced_accuracy or f1_macro",
    )
    check_destination(options.plot, options.file)
    known: dict[str, Any] = BASELINES | {
        "skal": MetaRLQueryStrategy(options.policy and Policy.resolve(options.policy))
    }
    if options.file is None:
        title, (X, y), kind = "Handwritten digits", load_digits(return_X_y=True), "classes"
    else:
        title, (X, y, kind) = options.file.name, labelled_rows(options.file, options)

    estimator = (FewLabelRegressor if kind == "numbers" else FewLabelClassifier)(options.encoder)
    result = compare(
        X,
        y,
        estimator,
        strategies={name: known[name] for name in options.strategies or ["skal"]}
        | ({} if options.strategies else _rivals(kind)),
        budget=options.budget,
        batch_size=options.batch_size,
        n_trials=options.trials,
        scoring=options.scoring or target_of(estimator, y).metric,
        test_size=min(0.5, MAX_ROWS / len(y)),
        pool_size=MAX_ROWS,
        random_state=options.seed,
        n_jobs=options.jobs,
        verbose=sys.stderr.isatty(),
    )
    span = f"{result.n_initial} to {result.n_labels[-1]} labels"
    what = "strategies for skal's model" if options.strategies else "whole learners"
    say(f"{title}: {what}, {span}, {options.trials} paired trials")
    best_rival = (
        result.strategies[1 + result.areas()[1:].mean(axis=1).argmax()]
        if not options.strategies
        else None
    )
    _print_summary(result, best_rival)
    _save_plot(result, title, options)
    say(f"The learning curves are in {options.plot}.")


def _rivals(kind: str) -> dict[str, ActiveLearner]:
    """Return what one would assemble from scikit-learn instead."""
    if kind == "numbers":
        plain = {"ridge": RidgeCV((0.1, 1, 10, 100)), "forest": RandomForestRegressor()}
        models = {name: make_pipeline(Vectoriser(), model) for name, model in plain.items()}
    else:
        plain = {"logistic": None, "forest": RandomForestClassifier()}
        models = {name: EncodedClassifier(model) for name, model in plain.items()}
    return {
        f"{name}, {strategy}": ActiveLearner(model, BASELINES[strategy])
        for name, model in models.items()
        for strategy in ("lcmd" if kind == "numbers" else "margin", "random")
    }


def _print_summary(result: Comparison, baseline: str | None) -> None:
    table = result.summary(baseline)
    metric, baseline, target = (table.attrs[name] for name in ("metric", "baseline", "target"))
    lines = [
        ["", f"mean {metric}", f"vs {baseline}", "95% interval", "final", f"labels to {target:.3f}"]
    ]
    needed = table.labels_to_target.astype(object).fillna("never")
    for name, row in table.drop(columns="labels_to_target").iterrows():
        lead = [f"{row.difference:+.3f}", f"{row.low:+.3f} to {row.high:+.3f}"]
        lead = ["", ""] if name == baseline else lead
        lines.append([name, f"{row.area:.3f}", *lead, f"{row.final:.3f}", str(needed[name])])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    say()
    for name, *cells in lines:
        say("   ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:], strict=True)]))
    say()


def _save_plot(result: Comparison, title: str, options: Namespace) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 4), dpi=130, layout="constrained")
    result.plot(ax=figure.add_subplot()).set_title(printable(title), parse_math=False)
    with write_atomically(options.plot) as file:
        figure.savefig(file, format=options.plot.suffix[1:].lower())
