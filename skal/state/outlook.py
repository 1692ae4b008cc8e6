"""Features that foresee what a label would do: how the classifier moves, and whether that helps.

They rest on a learned forecast of each row's class, which is right more often than the classifier.
"""

from skal._arrays import Array, namespace, normalise, total
from skal.state.base import Features
from skal.state.features import by_kernel, for_each_kernel, of_both_classes
from skal.state.verdict import Verdict, posteriors

REACHES = {"near": 0.2, "wide": 0.6}  # how close a call counts, in typical margins
GEOMETRIES = ("range", "standard")  # the two ways in which users scale their columns

HABIT_ROW_FEATURES = (
    *("first_widest", "second_widest", "first_narrowest", "second_narrowest"),
    *("beyond_widest", "beyond_narrowest"),
)
HABIT_POOL_FEATURES = ("on_margin", "within_margin", "lopsided", "residual", "balanced_residual")
FORECAST_ROW_FEATURES = (
    *("first_forecast", "second_forecast", "forecast_odds"),
    *("first_forecast_share", "second_forecast_share", "excess_share"),
    *(f"{move}_{reach}_gain" for reach in REACHES for move in ("shift", *GEOMETRIES)),
    *for_each_kernel(*(f"{reach}_gain" for reach in REACHES)),
)
FORECAST_POOL_FEATURES = ("forecast_accuracy", "forecast_regret")


def habit_features(
    verdict: Verdict, logits: Array, posterior: Array, targets: Array
) -> tuple[Features, Features]:
    """Say how the classifier treats its own labels, which hints at how it will take the next.

    An SVM's threshold, for one, follows each class's widest margin or rests on its narrowest. All
    three arrays are ``(episodes, classes, all rows)``, and the best logit of each row is zero.
    """
    xp = namespace(logits)
    taught = xp.max(targets, axis=-1, keepdims=True)
    labelled, classes = normalise(targets.sum(axis=1)), normalise(taught.mT)
    rival = xp.max(logits - 100 * (targets + 1 - taught), axis=1)
    margin = (logits * targets).sum(axis=1) - rival
    relative = (margin / (verdict.scale + 0.01)).clip(-5, 5)[:, None]
    widest = xp.max((6 + relative) * targets, axis=-1, keepdims=True) - 6 * taught
    narrowest = 6 * taught - xp.max((6 - relative) * targets, axis=-1, keepdims=True)
    rows = of_both_classes("widest", widest, verdict)
    rows |= of_both_classes("narrowest", narrowest, verdict)
    own = verdict.margin / (verdict.scale + 0.01)
    rows["beyond_widest"] = (own - rows["first_widest"]).clip(-3, 3)
    rows["beyond_narrowest"] = (own - rows["first_narrowest"]).clip(-3, 3)

    # Logistic regression leaves no residual: over its rows, or over its classes if it weighs them.
    weights = xp.stack([labelled, (classes @ normalise(targets))[:, 0]], axis=-1)
    residuals = xp.log(xp.abs((targets - posterior) @ weights).sum(axis=1) + 1e-3) / 2 + 2
    return rows, {
        "on_margin": 3 * total((1.5 - 50 * xp.abs(margin - 1)).clip(0, 1), labelled),
        "within_margin": 2 * total((49.5 - 50 * margin).clip(0, 1), labelled) - 1,
        "lopsided": xp.log((classes @ xp.abs(widest - classes @ widest))[:, 0] + 0.01) / 2 + 1,
        "residual": residuals[:, :1],
        "balanced_residual": residuals[:, 1:],
    }


def forecast_features(
    verdict: Verdict, logits: Array, known: Array, forecast: Array
) -> tuple[Features, Features, Array]:
    """Compare the classifier's calls with the ``forecast``.

    That is ``(episodes, 3, rows)``: logits for a row's first class, its second, and any other.
    Also returns the slopes ``(episodes, reaches, classes, rows)``: how much the forecast accuracy
    would rise with each of the pool's ``logits``.
    """
    xp = namespace(logits)
    weights, chances = verdict.weights[:, None], posteriors(forecast)
    others = verdict.rivals - verdict.second
    others = others / others.sum(axis=1, keepdims=True).clip(1, None)
    first, second, other = (chances[:, index : index + 1] for index in range(3))
    expected = verdict.first * first + verdict.second * second + others * other
    shares = total(expected, weights)

    scaled = logits / (verdict.scale[..., None] + 0.01)
    slopes = []
    for reach in REACHES.values():
        calls = posteriors(scaled / reach - 1e5 * (1 - known)) * known
        right = (calls * expected).sum(axis=1, keepdims=True)
        slopes.append(calls * (expected - right) * (weights / reach))
    excess = total(verdict.first, weights) - shares
    rows = {
        "first_forecast": 4 * first[:, 0] - 2.5,
        "second_forecast": 4 * second[:, 0] - 1.3,
        "forecast_odds": (forecast[:, 0] - forecast[:, 1]).clip(-6, 6) / 2,
        "excess_share": 3 * (excess.mT @ verdict.contrast)[:, 0],
        **of_both_classes("forecast_share", 2 * xp.log(shares + 0.02) + 1.6, verdict),
    }
    regret = total((second - first)[:, 0].clip(0, None), verdict.weights)
    pool = {
        "forecast_accuracy": 8 * total(first[:, 0], verdict.weights) - 5.5,
        "forecast_regret": xp.log(regret + 0.002) / 1.5 + 3,
    }
    return rows, pool, xp.stack(slopes, axis=1)


def linear_gains(verdict: Verdict, slopes: Array, columns: Array, scales: Array) -> Features:
    """Say what a label of the row's first class would gain, if it moved a linear classifier.

    It may shift the threshold, or turn the boundary in one of the `GEOMETRIES`. ``columns`` is
    ``(episodes, columns, rows)``, centred; ``scales`` is ``(episodes, geometries, 1, columns)``.
    """
    xp = namespace(slopes)
    episodes, reaches, classes, n_rows = slopes.shape
    turns = (xp.reshape(slopes, (episodes, -1, n_rows)) @ columns.mT)[:, None] * scales
    moved = xp.reshape(turns, (episodes, -1, turns.shape[-1])) @ columns
    moved = xp.reshape(moved, (episodes, -1, reaches, classes, n_rows))
    turned = _squash(50 * (moved * verdict.contrast[:, None, None]).sum(axis=3))
    shifted = _squash(15 * slopes.sum(axis=-1) @ verdict.contrast)
    gains = {"shift": shifted} | {name: turned[:, index] for index, name in enumerate(GEOMETRIES)}
    return {
        f"{move}_{reach}_gain": values[:, index]
        for move, values in gains.items()
        for index, reach in enumerate(REACHES)
    }


def surrogate_gains(pulls: Array) -> Features:
    """Say the same, if it moved like a surrogate; ``(episodes, kernels, reaches, rows)``."""
    gains = _squash(100 * pulls)
    return by_kernel(**{f"{name}_gain": gains[:, :, index] for index, name in enumerate(REACHES)})


def _squash(values: Array) -> Array:
    """Compress large values to their square root, and leave small ones as they are."""
    xp = namespace(values)
    return values / xp.sqrt(1 + xp.abs(values))
