"""The peers of the quality suite: XGBoost, and LightGBM in three ways, on the card's own folds.

The benchmark sends a JSON request on standard input. The answer holds each peer's prediction for every run.
"""

import json
import re
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import xgboost

XGBOOST = {"tree_method": "hist", "max_depth": 6}
XGBOOST_TREES = 400
LIGHTGBM = {"num_leaves": 127, "learning_rate": 0.06, "force_col_wise": True, "verbose": -1}
LIGHTGBM_TREES = 800
# `lambdarank` takes whole grades of relevance. The best run has this one, and it falls with the gap.
BEST_GRADE = 10
# And it takes groups of at most this many runs.
LARGEST_GROUP = 10_000
Learner = Callable[[Any, Any], Any]


def rows_of(request: dict[str, Any]) -> pd.DataFrame:
    """Each run's row of its table, and which of that row's runs it is."""
    tables = pd.concat({index: pd.read_csv(path) for index, path in enumerate(request["tables"])})
    rows = tables.loc[[(table, row) for table, row, _ in request["rows"]]].reset_index(drop=True)
    return rows.assign(run_in_row=[str(block) for _, _, block in request["rows"]])


class Peers:
    def __init__(self, request: dict[str, Any]) -> None:
        rows = rows_of(request)
        known = rows[[name for name in rows if not re.fullmatch(request["unknown"], name) and rows[name].nunique() > 1]]
        labels = list(known.select_dtypes(exclude=["number", "bool"]))
        self.one_hot = np.log1p(pd.get_dummies(known).to_numpy(float))
        self.coded = known.assign(**{name: pd.factorize(known[name])[0] for name in labels}).to_numpy(float)
        self.labels = [known.columns.get_loc(name) for name in labels]
        self.folds = [[np.sort(runs) for runs in fold] for fold in request["folds"]]
        self.groups = np.repeat(np.arange(len(request["group_sizes"])), request["group_sizes"])
        self.log_times = np.log(request["times"])
        self.log_sizes = np.asarray(np.log(rows.eval(request["size"])))

    def held_out(self, learner: Learner) -> Any:
        predicted = np.zeros(len(self.log_times))
        with ThreadPoolExecutor(cpu_count()) as pool:
            for (_, held), own in zip(self.folds, pool.map(lambda fold: learner(*fold), self.folds), strict=True):
                predicted[held] = own
        return predicted

    def xgboost(self, offsets: Any) -> Any:
        def learn(training: Any, held: Any) -> Any:
            runs = xgboost.QuantileDMatrix(self.one_hot[training], (self.log_times - offsets)[training], nthread=1)
            return xgboost.train(XGBOOST | {"nthread": 1}, runs, XGBOOST_TREES).inplace_predict(self.one_hot[held])

        return self.held_out(learn) + offsets

    def lightgbm(self, training: Any, held: Any, target: Any, objective: str = "l2", groups: Any = None) -> Any:
        runs = lightgbm.Dataset(self.coded[training], target, group=groups, categorical_feature=self.labels)
        trees = lightgbm.train(LIGHTGBM | {"objective": objective, "num_threads": 1}, runs, LIGHTGBM_TREES)
        return trees.predict(self.coded[held], num_threads=1)

    def gaps(self, training: Any) -> Any:
        """The square root of ln(time / best), capped at 1. The best is of the training runs alone."""
        logs = pd.Series(self.log_times[training])
        return np.sqrt(logs - logs.groupby(self.groups[training]).transform("min")).clip(upper=1).to_numpy()

    def on_log_time(self, training: Any, held: Any) -> Any:
        return self.lightgbm(training, held, self.log_times[training])

    def on_gap(self, training: Any, held: Any) -> Any:
        return self.lightgbm(training, held, self.gaps(training))

    def lambdarank(self, training: Any, held: Any) -> Any:
        # A group that is too large is dealt out into several, each with fast and slow runs.
        hands = -(-np.bincount(self.groups[training]).max() // LARGEST_GROUP)
        queries = self.groups[training] * hands + np.arange(len(training)) % hands
        order, sizes = np.argsort(queries, kind="stable"), np.unique(queries, return_counts=True)[1]
        grades = np.round(BEST_GRADE * (1 - self.gaps(training)))
        return -self.lightgbm(training[order], held, grades[order], "lambdarank", sizes)


def answer(gives_times: bool, *logs: Any) -> dict[str, Any]:
    return {"gives_times": gives_times, "by_target": [np.exp(own).tolist() for own in logs]}


def main() -> None:
    peers = Peers(json.load(sys.stdin))
    answers = {
        "XGBoost": answer(True, peers.xgboost(0.0), peers.xgboost(peers.log_sizes)),
        "LightGBM on log time": answer(True, peers.held_out(peers.on_log_time)),
    }
    has_groups = np.bincount(peers.groups).max() > 1
    for name, ranker in [("LightGBM on the gap", peers.on_gap), ("lambdarank", peers.lambdarank)]:
        answers[name] = answer(False, peers.held_out(ranker)) if has_groups else answer(False)
    json.dump(answers, sys.stdout)


if __name__ == "__main__":
    main()
