"""The 14 data sets of Pang et al., and what OpenML has of them."""

import sys

import pandas as pd
from folders import Table
from sklearn.datasets import fetch_openml

OPENML_IDS = {
    "austra": 40981,
    "breast": 15,
    "diabetes": 37,
    "fertility": 1473,
    "german": 31,
    "haberman": 43,
    "heart": 53,
    "ilpd": 1480,
    "ionosphere": 59,
    "planning": 1490,
    "wdbc": 1510,
}
LACKING = {
    "fourclass": "it is one of LIBSVM's",
    "liver": "OpenML's copy has another target, the number of drinks",
    "pima": "it has the same rows as diabetes",
}


def family(name: str) -> str:
    """Name the source of a data set. Sets of one family are held out together."""
    return "diabetes" if name == "pima" else name


def fetch_tables() -> dict[str, Table]:
    """Download the sets, with categories one-hot and incomplete rows dropped."""
    for name, reason in LACKING.items():
        print(f"Not loaded from OpenML: {name}; {reason}.", file=sys.stderr)
    tables = {}
    for name, data_id in OPENML_IDS.items():
        X, y = fetch_openml(data_id=data_id, return_X_y=True, as_frame=True)
        complete = X.notna().all(axis=1)
        tables[name] = pd.get_dummies(X[complete]).to_numpy(float), pd.factorize(y[complete])[0]
    return tables
