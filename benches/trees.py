"""The peer of the quality suite: XGBoost, with 400 trees of depth 6, on the card's own folds.

quality.rs sends a JSON request on standard input. The answer holds every run's held-out prediction, for each
split, for each of two targets: the log time, and the log time per unit of size.
"""

import json
import re
import sys
from typing import Any

import numpy as np
import pandas as pd
import xgboost

TREES, DEPTH = 400, 6


def rows_of(request: dict[str, Any]) -> pd.DataFrame:
    """Each run's row of its table, and which of that row's runs it is."""
    tables = pd.concat({index: pd.read_csv(path) for index, path in enumerate(request["tables"])})
    rows = tables.loc[[(table, row) for table, row, _ in request["rows"]]].reset_index(drop=True)
    return rows.assign(run_in_row=[str(block) for _, _, block in request["rows"]])


def features_of(rows: pd.DataFrame, unknown: str) -> Any:
    """The logarithm of every column that is known before a run, with one column for each value of a label."""
    known = rows[[name for name in rows.columns if not re.fullmatch(unknown, name) and rows[name].nunique() > 1]]
    return np.log1p(pd.get_dummies(known).to_numpy(float))


def held_out(features: Any, target: Any, folds: list[list[int]]) -> Any:
    predicted = np.zeros(len(target))
    for held in folds:
        rest = np.concatenate([other for other in folds if other is not held])
        training = xgboost.QuantileDMatrix(features[rest], target[rest])
        trees = xgboost.train({"tree_method": "hist", "max_depth": DEPTH}, training, TREES)
        predicted[held] = trees.inplace_predict(features[held])
    return predicted


def main() -> None:
    request = json.load(sys.stdin)
    rows, log_times = rows_of(request), np.log(request["times"])
    features, log_sizes = features_of(rows, request["unknown"]), np.log(rows.eval(request["size"]))
    offsets = [0.0, np.asarray(log_sizes)]
    by_target = [
        [np.exp(held_out(features, log_times - offset, folds) + offset).tolist() for folds in request["splits"]]
        for offset in offsets
    ]
    json.dump(by_target, sys.stdout)


if __name__ == "__main__":
    main()
