"""``skal train``: a policy from a folder of tables."""

from argparse import Namespace

from skal._checks import require
from skal._files import check_destination
from skal.cli.tables import labelled_rows
from skal.cli.terminal import note, say
from skal.learner import default_estimator
from skal.policy import Policy
from skal.sheets import is_table
from skal.training import fit_policy
from skal.training.fit import require_train_extra

METHODS = {"classes": "default", "numbers": "regression"}  # each is a shipped policy's name too
TRAINED = "a policy is trained on classes or on numbers"


def run(options: Namespace) -> None:
    """Train and save. An interrupted run resumes from its checkpoint."""
    require_train_extra()
    files = [path for path in sorted(options.folder.iterdir()) if is_table(path)]
    require(files, f"{options.folder} holds no CSV, TSV, JSON Lines, Parquet or Excel file")
    check_destination(options.out, *files)
    start = options.policy and Policy.resolve(options.policy)
    datasets, kinds = {}, {}
    for path in files:
        note([f"Reading {path.name}."])
        frame, y, kind = labelled_rows(path, options)
        require(kind in METHODS, f"The labels of {path} are {kind}; {TRAINED}")
        kinds[kind] = f"{path.name} has {kind}"
        require(len(kinds) == 1, f"{' and '.join(kinds.values())}; {TRAINED}. --kind names which")
        datasets[path.name] = default_estimator().encode(frame, X_pool=frame), y

    checkpoint = options.out.with_name(f"{options.out.name}.checkpoint")
    policy = fit_policy(
        datasets,
        method=METHODS[kind],
        budget=options.budget,
        n_iter=options.iterations,
        random_state=options.seed,
        policy=None if options.from_scratch else start or METHODS[kind],
        checkpoint=checkpoint,
    )
    policy.save(options.out)
    checkpoint.unlink()
    say(f"The policy is in {options.out}. Judge it with skal compare, on a table it has not seen.")
