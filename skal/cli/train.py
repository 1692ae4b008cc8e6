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


def run(options: Namespace) -> None:
    """Train and save. An interrupted run resumes from its checkpoint."""
    require_train_extra()
    files = [path for path in sorted(options.folder.iterdir()) if is_table(path)]
    require(files, f"{options.folder} holds no CSV, TSV, JSON Lines, Parquet or Excel file")
    check_destination(options.out, *files)
    start = None if options.from_scratch else Policy.resolve(options.policy or "default")
    datasets = {}
    for path in files:
        note([f"Reading {path.name}."])
        frame, codes, _ = labelled_rows(path, options)
        datasets[path.name] = default_estimator().encode(frame, X_pool=frame), codes

    checkpoint = options.out.with_name(f"{options.out.name}.checkpoint")
    policy = fit_policy(
        datasets,
        budget=options.budget,
        n_iter=options.iterations,
        random_state=options.seed,
        policy=start,
        checkpoint=checkpoint,
    )
    policy.save(options.out)
    checkpoint.unlink()
    say(f"The policy is in {options.out}. Judge it with skal compare, on a table it has not seen.")
