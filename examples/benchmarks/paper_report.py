"""Print the results of reproduce_paper.py as Markdown."""

import pandas as pd

COLUMNS = [
    *("MLP-GAL (Tr)", "MLP-GAL (Te)", "SingleRL (Te)", "Entropy", "DFF", "RAND", "ALBL", "QUIRE"),
    *("QBB", "Shipped mlp-gal", "Shipped default"),
]
PAPER_AVERAGES = {
    "Linear SVM": (72.98, 70.33, 70.19, 69.41, 66.25, 68.21, 66.12, 59.17, 69.37),
    "RBF SVM": (71.32, 69.30, 67.64, 68.72, 66.75, 67.77, 66.52, 62.99, 67.82),
}


def print_markdown(table: pd.DataFrame) -> None:
    rows = [["", *table.columns], ["---"] * (1 + table.shape[1]), *table.fillna("").itertuples()]
    print("\n".join(f"| {' | '.join(map(str, row))} |" for row in rows), end="\n\n")


def lead(results: pd.DataFrame, rival: pd.DataFrame, metric: str) -> pd.Series:
    """Return each column's paired lead over entropy sampling, with its standard error."""
    entropy = rival[rival.column == "Entropy"].set_index(["data", "trial"])[metric]
    leads = results.groupby(["column", "data", "trial"])[metric].mean() - entropy
    by_trial = leads.groupby(["column", "trial"]).mean().groupby("column")
    return by_trial.mean().map("{:+.1f}".format) + by_trial.sem().map(" ± {:.1f}".format)


def print_tables(learner: str, results: pd.DataFrame) -> None:
    areas = results.pivot_table("accuracy", "data", "column")[COLUMNS]
    balanced = results.pivot_table("balanced accuracy", "data", "column")
    contest = areas[COLUMNS[1:9]]  # the paper's own
    table = areas.map("{:.1f}".format)
    table.loc["**Average**"] = areas.mean().map("{:.1f}".format)
    table.loc["The paper's average"] = pd.Series(PAPER_AVERAGES[learner], COLUMNS[:9]).map(
        "{:.1f}".format
    )
    table.loc["Wins"] = contest.eq(contest.max(axis=1), axis=0).sum().map(str)
    table.loc["Lead over entropy"] = lead(results, results, "accuracy").drop("Entropy")
    table.loc["**Balanced accuracy**"] = balanced.mean().map("{:.1f}".format)
    table.loc["Its lead"] = lead(results, results, "balanced accuracy").drop("Entropy")
    print(f"## {learner}\n")
    print_markdown(table)


def print_study(learner: str, results: pd.DataFrame, rival: pd.DataFrame) -> None:
    """Print leads and not levels, as each cell averages over different data sets."""
    leads = lead(results, rival, "accuracy")
    cells = [(*column.split(), value) for column, value in leads.items()]
    table = pd.DataFrame(cells).astype({1: int}).pivot(index=0, columns=1, values=2)
    print(f"### {learner}: lead over entropy, by the number of source data sets\n")
    print_markdown(table)
