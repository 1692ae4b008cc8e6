"""Everything about a training run that most users leave alone."""

from dataclasses import dataclass, field

from skal._checks import require, require_count
from skal.policy import Architecture


@dataclass(frozen=True)
class Situation:
    """A kind of episode to train on.

    Attributes
    ----------
    share : float
        How often it comes up, relative to the other situations.
    head_start : (int, int)
        Range of the labels held at the start, beyond one for each class.
    batch_sizes : tuple of int
        Picks between refits; an episode uses one of these.
    classes : (int, int)
        Range of the number of classes, as far as the data sets have them. Regression ignores it,
        with ``rare`` and ``tokens``.
    cold : bool
        Start with no labels at all.
    rare : bool
        Thin one class to between 1 and 8 percent of the rows.
    tokens : bool
        Recode the table as wide, sparse rows of unit length, as TF-IDF does with text.
    whole_rows : bool
        Keep all the columns as they are, as embeddings need, and vary only the classes.
    """

    share: float = 1.0
    head_start: tuple[int, int] = (0, 0)
    batch_sizes: tuple[int, ...] = (1,)
    classes: tuple[int, int] = (2, 2)
    cold: bool = False
    rare: bool = False
    tokens: bool = False
    whole_rows: bool = False

    def __post_init__(self) -> None:
        require(self.share > 0, "share must be above 0")
        require(0 <= self.head_start[0] <= self.head_start[1], "head_start must be a range from 0")
        require(2 <= self.classes[0] <= self.classes[1], "classes must be a range from 2")
        require(min(self.batch_sizes, default=0) >= 1, "batch_sizes must be 1 or more")
        require(not (self.cold and self.head_start[1]), "a cold start cannot have a head_start")


MANY = (3, 12)
SITUATIONS = (
    Situation(50),
    Situation(10, head_start=(8, 50), batch_sizes=(1, 2)),
    Situation(5, batch_sizes=(2, 5, 10)),
    Situation(10, head_start=(20, 500), batch_sizes=(10, 10, 20)),
    Situation(6, cold=True, batch_sizes=(1, 1, 1, 5)),
    Situation(4, rare=True, batch_sizes=(1, 2)),
    Situation(6, rare=True, head_start=(8, 80), batch_sizes=(2, 5)),
    Situation(7, classes=MANY, batch_sizes=(1, 5, 5)),
    Situation(8, classes=MANY, head_start=(10, 150), batch_sizes=(5, 10)),
    Situation(2, classes=MANY, cold=True, batch_sizes=(1, 5, 10)),
    Situation(5, classes=(4, 16), tokens=True, head_start=(0, 100), batch_sizes=(5,)),
    Situation(1, tokens=True, head_start=(0, 100), batch_sizes=(1, 5)),
)
_CLASS_SHARES = {(2, 2): 2, (3, 5): 3, (5, 10): 4, (11, 25): 3.5, (30, 80): 2.5, (100, 150): 0.5}
EMBEDDING_SITUATIONS = tuple(
    Situation(share * weight, head_start, batches, classes, cold=not head_start[1], whole_rows=True)
    for classes, share in _CLASS_SHARES.items()
    for weight, head_start, batches in ((3, (0, 0), (5, 10, 10, 10)), (1, (30, 150), (10, 20)))
)
NUMBER_SITUATIONS = (
    Situation(4, cold=True, batch_sizes=(5, 5, 10)),
    Situation(1, head_start=(0, 8), batch_sizes=(2, 4)),
    Situation(4, head_start=(10, 160), batch_sizes=(10, 20, 40)),
)
STREAM_SITUATIONS = (
    Situation(32),
    Situation(20, head_start=(8, 80)),
    Situation(5, head_start=(20, 300), batch_sizes=(1, 2, 5)),
    Situation(5, batch_sizes=(2, 5, 10)),
    Situation(6, cold=True, batch_sizes=(1, 1, 1, 5)),
    Situation(2, rare=True),
    Situation(3, rare=True, head_start=(8, 80)),
    Situation(11, classes=MANY, batch_sizes=(1, 1, 1, 5)),
    Situation(10, classes=MANY, head_start=(10, 150), batch_sizes=(1, 1, 2)),
    Situation(3, classes=MANY, cold=True),
    Situation(3, classes=(2, 12), tokens=True, head_start=(0, 100), batch_sizes=(1, 2)),
)


@dataclass(frozen=True)
class TrainingSettings:
    """The finer settings of `fit_policy`.

    Attributes
    ----------
    situations : tuple of Situation
        The kinds of episode to train on. The default mix covers what users meet.
    vary_tasks : bool
        Make many tasks of each data set by regrouping its classes, dropping and rescaling its
        columns, and now and then adding label noise or relabelling it with a curved boundary.
    architecture : Architecture
        Sizes of a new policy. Ignored when training continues from a given one.
    pool_size, test_size : int
        Rows that an episode picks from, and rows on which its reward is measured.
    tasks, rollouts : int
        A later iteration plays ``rollouts`` episodes from each of ``tasks`` starts.
    learning_rate : float
        Adam's first step size after the warm start. It falls to zero.
    weight_decay : float
        AdamW's, in both stages.
    entropy_weight, reconstruction_weight : float
        Weights of the two regularisers, beside standardised returns.
    warm_tasks : int
        Episodes in an iteration of the warm start.
    warm_candidates : int
        Rows for which the warm start refits the classifier at each state.
    warm_learning_rate, warm_entropy_weight : float
        As above, beside standardised gains.
    warm_replay : int
        How many times, on average, the warm start learns from each state.
    reconstruction_rows : int
        Random unlabelled rows of each state that REINFORCE rebuilds. With 0, it rebuilds the rows
        that it drew from the policy.
    decoder_alone : bool
        In REINFORCE, reconstruction trains only the decoder, and not the encoder too.
    gradient_smoothing : float
        Above 0, REINFORCE reads the paper literally: one return for an episode, from the gains in
        test score, times a running mean of the picks' gradients that moves at this rate.
    jitter : float
        Above 0, evolution strategies replace REINFORCE, and jitter each weight by this much.
    """

    situations: tuple[Situation, ...] = SITUATIONS
    vary_tasks: bool = True
    architecture: Architecture = field(default_factory=Architecture)
    pool_size: int = 128
    test_size: int = 384
    tasks: int = 8
    rollouts: int = 8
    learning_rate: float = 2e-4
    weight_decay: float = 0.05
    entropy_weight: float = 0.005
    reconstruction_weight: float = 0.05
    warm_tasks: int = 24
    warm_candidates: int = 24
    warm_learning_rate: float = 1e-3
    warm_entropy_weight: float = 0.06
    warm_replay: int = 4
    reconstruction_rows: int = 0
    gradient_smoothing: float = 0.0
    jitter: float = 0.0
    decoder_alone: bool = False

    def __post_init__(self) -> None:
        require(len(self.situations) > 0, "situations must not be empty")
        for name in ("test_size", "tasks", "warm_tasks", "warm_replay"):
            require_count(name, getattr(self, name), 1)
        for name in ("pool_size", "rollouts", "warm_candidates"):
            require_count(name, getattr(self, name), 2)
        require_count("reconstruction_rows", self.reconstruction_rows, 0)
        require(0 <= self.gradient_smoothing <= 1, "gradient_smoothing must be from 0 to 1")
        require(self.jitter >= 0, "jitter must not be negative")
        require(min(self.learning_rate, self.warm_learning_rate) > 0, "learning rates must be > 0")
