"""The peers of compare.py: ttsim's model in NumPy and SciPy, XGBoost and LightGBM. JAX is in jax_loss.py.

Each runs as a process of its own, so that its peak memory can be read, and prints one line of JSON.
"""

import json
import sys
import time
import timeit
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

MODEL = tomllib.loads((Path(__file__).parent.parent / "measurements/ttsim-wormhole/model.toml").read_text())
NAMES = list(MODEL["coefficients"])
PRIOR, LOW, HIGH = (
    np.array([float(entry.get(key, default)) for entry in MODEL["coefficients"].values()])
    for key, default in [("prior", 0.0), ("min", 0.0), ("max", np.inf)]
)
SCALE = np.where(HIGH <= 2 * PRIOR, PRIOR, PRIOR / 100)
# The constants of calibrate's loss, at the pair scale that it chooses for ttsim, and its default tie.
ROBUST_SCALE, PAIR_SCALE, TIE = 0.05, 0.03, 0.01
Columns = dict[str, Any]


def quantities(runs: pd.DataFrame) -> Columns:
    """The columns as floats, with what depends on them alone worked out once."""
    columns = {name: runs[name].to_numpy(float) for name in MODEL["columns"] if name != "fidelity"}
    columns |= {name: (runs.fidelity == name).to_numpy() for name in ["HiFi2", "HiFi3"]}
    columns["one_pass"] = runs.fidelity.isin(["LoFi", "Exact"]).to_numpy()
    columns["result_tiles"] = columns["mt"] * columns["nt"]
    columns["fill_tiles"] = np.maximum(columns["fill_tiles_engine_0"], columns["fill_tiles_engine_1"])
    return columns


def predict(xp: Any, values: Any, q: Columns, softness: float = 0.0) -> Any:
    c = dict(zip(NAMES, values, strict=True))

    def larger(a: Any, b: Any) -> Any:
        return (a + b + xp.sqrt((a - b) ** 2 + 4 * softness * a * b)) / 2 if softness else xp.maximum(a, b)

    def overlap(a: Any, b: Any, hidden: Any) -> Any:
        return hidden * larger(a, b) + (1 - hidden) * (a + b)

    by_fidelity = xp.where(
        q["one_pass"], c["f_lofi"], xp.where(q["HiFi2"], c["f_hifi2"], xp.where(q["HiFi3"], c["f_hifi3"], 1))
    )
    mac = c["c_mac"] * by_fidelity * xp.where(q["fp32_acc"] > 0, c["f_fp32"], 1)
    pack = q["pack_tiles"] * c["c_pack"] + q["acquires"] * c["c_acq"]
    compute = overlap(q["tile_macs"] * mac, pack, q["pack_overlaps"] * c["pack_overlap"])
    compute = compute + q["fill_macs"] * mac + q["reload_tiles"] * c["c_reload"] + q["drains"] * c["c_drain"]
    engine0 = (
        q["dram_tiles_engine_0"] * c["c_dram_tile"]
        + q["dram_tiles_all"] * c["c_dram_shared"]
        + q["cb_handoffs"] * c["c_cb"]
    )
    move = overlap(engine0, q["dram_tiles_engine_1"] * c["c_dram_tile"], c["engine_balance"])
    sync = q["mcast_blocks"] * c["c_mcast_block"] + q["mcast_tiles"] * c["c_noc_tile"]
    setup = q["kernel_classes"] * c["c_kernel"] + q["n_sems"] * c["c_sem_setup"] + q["sites_used"] * c["c_site_setup"]
    ends = (q["fill_tiles"] * c["f_fill"] + q["drain_tiles"] * c["f_drain"]) * c["c_dram_tile"]
    return c["c_launch"] + q["result_tiles"] * c["c_result_tile"] + setup + ends + larger(larger(compute, move), sync)


def robust_error(residuals: Any) -> Any:
    return (np.sqrt(residuals**2 + ROBUST_SCALE**2) - ROBUST_SCALE).mean(axis=-1)


def distinct_runs(path: str) -> pd.DataFrame:
    return pd.read_csv(path).groupby([*MODEL["columns"], "label"], as_index=False).cycles.median()


def objective_of(runs: pd.DataFrame) -> Callable[[Any, float], Any]:
    """calibrate's default objective (docs/method.md), for each row of a matrix of points."""
    q, logs = quantities(runs), np.log(runs.cycles.to_numpy())
    groups = [
        [(a, b) for a in rows for b in rows if logs[b] - logs[a] > np.log1p(TIE)]
        for rows in runs.groupby(MODEL["group"]).indices.values()
    ]
    groups = [pairs for pairs in groups if pairs]
    faster, slower = np.concatenate(groups).T
    gaps = logs[slower] - logs[faster]
    weights = (
        np.minimum(gaps, 1) * np.concatenate([np.full(len(pairs), 1 / len(pairs)) for pairs in groups]) / len(groups)
    )
    measured = gaps / PAIR_SCALE

    def objective(points: Any, softness: float) -> Any:
        predicted = np.log(predict(np, (SCALE * np.sinh(points)).T[:, :, None], q, softness))
        differences = (predicted[:, slower] - predicted[:, faster]) / PAIR_SCALE
        divergence = np.sqrt(1 + differences**2) - (1 + differences * measured) / np.sqrt(1 + measured**2)
        loss = robust_error(predicted - logs) + 2 * divergence @ weights
        distances = (points - np.arcsinh(PRIOR / SCALE)) / 0.9
        penalties = -2 * np.logaddexp(-15.5 * np.log1p(distances**2 / 30), -15)
        return len(logs) * (np.log(loss) + loss / 0.25) + penalties.sum(axis=1)

    return objective


def starts() -> tuple[Any, Any, Any]:
    """Eight starts, drawn as calibrate draws them, and the bounds."""
    low, high = np.arcsinh(LOW / SCALE), np.minimum(np.arcsinh(HIGH / SCALE), 30)
    spreads = 1.2 * (np.arange(8) > 0)[:, None] * np.random.default_rng(0).normal(size=(8, len(NAMES)))
    folded = (np.arcsinh(PRIOR / SCALE) + spreads - low) % (2 * (high - low))
    return low + np.minimum(folded, 2 * (high - low) - folded), low, high


def scipy_lbfgs(path: str, card: str) -> dict[str, float]:
    from scipy.optimize import minimize

    began = time.perf_counter()
    objective = objective_of(distinct_runs(path))
    nudges = np.vstack([np.zeros(len(NAMES)), 1e-7 * np.eye(len(NAMES))])

    def value_and_gradient(point: Any, softness: float) -> tuple[float, Any]:
        # All the finite differences in one call, which is many times faster than SciPy's own.
        values = objective(point + nudges, softness)
        return values[0], (values[1:] - values[0]) / 1e-7

    points, low, high = starts()
    best = np.inf
    for start, point in enumerate(points):
        for softness in [0.04, 0.0005, 0.0][start % 2 :]:
            result = minimize(value_and_gradient, point, (softness,), "L-BFGS-B", jac=True, bounds=np.c_[low, high])
            point = result.x
        best = min(best, result.fun)
    seconds = time.perf_counter() - began
    ours = np.array([[entry["value"] for entry in json.loads(Path(card).read_text())["coefficients"].values()]])
    return {"seconds": seconds, "objective": best, "at_card": objective(np.arcsinh(ours / SCALE), 0.0)[0]}


def scipy_least_squares(path: str) -> dict[str, float]:
    """Error alone, held out over one split into six folds of whole problems."""
    from scipy.optimize import least_squares

    def fit(runs: pd.DataFrame) -> Any:
        q, logs = quantities(runs), np.log(runs.cycles.to_numpy())
        points, low, high = starts()

        def residuals(point: Any) -> Any:
            return np.log(predict(np, SCALE * np.sinh(point), q)) - logs

        return SCALE * np.sinh(least_squares(residuals, points[0], bounds=(low, high), loss="soft_l1", f_scale=0.05).x)

    runs = distinct_runs(path)
    began = time.perf_counter()
    fit(runs)
    seconds = time.perf_counter() - began
    folds = runs.groupby(MODEL["problem"]).ngroup().to_numpy() % 6
    predicted = np.empty(len(runs))
    for fold in range(6):
        predicted[folds == fold] = predict(np, fit(runs[folds != fold]), quantities(runs[folds == fold]))
    return {"seconds": seconds, **quality(runs, predicted)}


def boosted(path: str, unseen_path: str, train: Callable[[Any, Any], Callable[[Any], Any]]) -> dict[str, float]:
    """Times the reading and fitting, and then the pricing. `train` takes features and log times, and gives a predictor."""

    def features(runs: pd.DataFrame) -> Any:
        return np.log1p(np.column_stack(list(quantities(runs).values())).astype(np.float32))

    began = time.perf_counter()
    runs = pd.read_csv(path)
    predict_logs = train(features(runs), np.log(runs.cycles))
    seconds = time.perf_counter() - began
    unseen = pd.read_csv(unseen_path)
    inputs = features(unseen)
    pricing = min(timeit.repeat(lambda: predict_logs(inputs), number=1, repeat=3)) * 1e9 / len(unseen)
    return {"seconds": seconds, "pricing": pricing, **quality(unseen, np.exp(predict_logs(inputs)))}


def xgboost_fit(path: str, unseen_path: str, rounds: str = "200") -> dict[str, float]:
    import xgboost

    def train(features: Any, logs: Any) -> Any:
        runs = xgboost.QuantileDMatrix(features, logs)
        return xgboost.train({"tree_method": "hist", "max_depth": 6}, runs, int(rounds)).inplace_predict

    return boosted(path, unseen_path, train)


def lightgbm_fit(path: str, unseen_path: str) -> dict[str, float]:
    import lightgbm

    def train(features: Any, logs: Any) -> Any:
        settings = {"num_leaves": 127, "learning_rate": 0.06, "verbose": -1}
        return lightgbm.train(settings, lightgbm.Dataset(features, logs), 800).predict

    return boosted(path, unseen_path, train)


def quality(runs: pd.DataFrame, predicted: Any) -> dict[str, float]:
    groups = runs.assign(predicted=predicted).groupby(MODEL["group"])
    regrets = runs.cycles[groups.predicted.idxmin()].to_numpy() / groups.cycles.min().to_numpy() - 1
    return {
        "regret": float(regrets[groups.size() > 1].mean()),
        "mape": float(np.abs(predicted / runs.cycles - 1).mean()),
    }


def score(path: str) -> dict[str, float]:
    """The quality of a table that `calibrate predict` wrote."""
    runs = pd.read_csv(path)
    return quality(runs, runs.predicted)


if __name__ == "__main__":
    PEERS: list[Callable[..., Any]] = [scipy_lbfgs, scipy_least_squares, xgboost_fit, lightgbm_fit, score]
    print(json.dumps({peer.__name__: peer for peer in PEERS}[sys.argv[1]](*sys.argv[2:])))
