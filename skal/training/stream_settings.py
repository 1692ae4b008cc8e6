"""Everything about deep Q-learning that most users leave alone."""

from dataclasses import dataclass, replace

from skal._checks import require, require_count


@dataclass(frozen=True)
class StreamSettings:
    """The finer settings of `fit_stream_policy`. `stream_settings` gives each kind's own.

    Attributes
    ----------
    hidden : tuple of int
    widths : tuple of int
    word_filters, marginal_filters : int
        Sizes of a new network, as in `QArchitecture`. Rows use only ``hidden``.
    prior : tuple of (str, float)
        Features and their weights: a ranking that a new network starts from, and that weight decay
        draws it back to. So it learns only what the rewards show to be better.
    look_ahead : int
        Items whose labels are tried each time, besides the one asked for. With 0, the policy
        learns only from the labels that it asks for.
    held_out_size : int
        Items on which rewards are measured. Each episode draws its own.
    refit_every : int
        Labelled sentences between refits of the tagger. For rows it varies with the episode.
    memory : int
        Rounds kept for replay. A round is an item asked for, with those tried beside it.
    batch_size, updates : int
        Each round brings ``updates`` steps of AdamW, each on ``batch_size`` rounds.
    learning_rate : float
        The first step size. It falls to zero.
    weight_decay : float
    discount : float
        For each item that passes.
    target_rate : float
        How far the target network moves towards the online one at each step. As an average of
        many, it is the network that is returned.
    exploration : float
        The share of items that are ranked at random. It starts at 1, and falls to this over the
        first tenth of training.
    """

    hidden: tuple[int, ...] = (96, 48)
    widths: tuple[int, ...] = (3, 4, 5)
    word_filters: int = 8
    marginal_filters: int = 20
    prior: tuple[tuple[str, float], ...] = ()
    look_ahead: int = 55
    held_out_size: int = 384
    refit_every: int = 10
    memory: int = 12_000
    batch_size: int = 8
    updates: int = 1
    learning_rate: float = 6e-4
    weight_decay: float = 0.1
    discount: float = 0.9
    target_rate: float = 0.002
    exploration: float = 0.05

    def __post_init__(self) -> None:
        for name in ("held_out_size", "refit_every", "memory", "batch_size", "updates"):
            require_count(name, getattr(self, name), 1)
        require_count("look_ahead", self.look_ahead, 0)
        for name in ("discount", "target_rate", "exploration"):
            require(0 <= getattr(self, name) <= 1, f"{name} must be from 0 to 1")
        require(self.learning_rate > 0, "learning_rate must be above 0")


_SENTENCES = StreamSettings(
    hidden=(64,),
    prior=(("entropy_in_window", 0.5),),
    look_ahead=11,
    memory=1000,
    updates=2,
    learning_rate=1e-3,
    weight_decay=4.0,  # each reward costs a refit, so they are few, and easy to memorise
    target_rate=0.01,
)
_DEFAULTS = {
    "rows": StreamSettings(),
    "sentences": _SENTENCES,
    "words": replace(_SENTENCES, prior=(("confidence_in_window", -0.5),)),
}


def stream_settings(items: str) -> StreamSettings:
    """Return the settings for ``"rows"``, ``"sentences"``, or sentences that cost ``"words"``.

    Change them with `dataclasses.replace`.

    Examples
    --------
    >>> from skal.stream import stream_settings
    >>> stream_settings("sentences").widths
    (3, 4, 5)
    """
    require(items in list(_DEFAULTS), f"items must be one of {list(_DEFAULTS)}, not {items!r}")
    return _DEFAULTS[items]
