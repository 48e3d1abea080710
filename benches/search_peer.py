"""Sets the scores of `cargo bench --bench search` beside Kernel Tuner's simulation mode, Optuna and random choice.

It also times one batch among 100,000 candidates, beside a Gaussian process of scikit-learn's.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import kernel_tuner
import matplotlib.pyplot as plt
import numpy as np
import optuna
import pandas as pd
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel

STRATEGIES = {
    "Kernel Tuner, grey wolf": "adaptive_tabu_greywolf",
    "Kernel Tuner, VNDX": "hybrid_vndx",
    "Kernel Tuner, genetic": "genetic_algorithm",
    "Kernel Tuner, Bayesian": "bayes_opt",
}
STYLES = {
    "calibrate": ("#0072b2", "-"),
    "from another GPU": ("#009e73", "-"),
    "with a formula": ("#cc79a7", "-"),
    "Kernel Tuner, grey wolf": ("#000000", "--"),
    "Kernel Tuner, VNDX": ("#56b4e9", "--"),
    "Kernel Tuner, genetic": ("#e69f00", "--"),
    "Kernel Tuner, Bayesian": ("#d55e00", "--"),
    "Optuna, TPE": ("#882255", "-."),
    "random": ("#777777", ":"),
}


def scores(times: list[float], best: float, sizes: list[int]) -> list[float]:
    """The best time over the best among the first runs. A failure is infinitely slow."""
    return [best / min(times[:size]) for size in sizes]


def tuned(table: pd.DataFrame, cache: Path, strategy: str, runs: int, seed: int) -> list[float]:
    """The times of the distinct configurations that Kernel Tuner tries, in order."""
    names = list(table.columns[:-1])
    known = dict(zip(table[names].itertuples(index=False, name=None), table["time"], strict=True))

    def is_in_space(row: dict[str, int]) -> bool:
        return tuple(row[name] for name in names) in known

    random.seed(seed)
    np.random.seed(seed)
    results, _ = kernel_tuner.tune_kernel(
        "kernel",
        "__global__ void kernel() {}",
        1,
        [],
        {name: sorted(set(table[name])) for name in names},
        restrictions=is_in_space,
        cache=str(cache),
        simulation_mode=True,
        strategy=strategy,
        strategy_options={"max_fevals": runs},
        quiet=True,
    )
    return [known[key] for key in dict.fromkeys(tuple(result[name] for name in names) for result in results)]


def sampled_by_tpe(table: pd.DataFrame, runs: int, seed: int) -> list[float]:
    """The same for Optuna's TPE, which is given each parameter's values in order.

    It knows no restrictions and repeats itself, so such a proposal is replaced by the nearest untried configuration.
    """
    places = table.iloc[:, :-1].rank(method="dense").astype(int)
    ranges = {name: optuna.distributions.IntDistribution(1, int(places[name].max())) for name in places}
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    points, times = places.to_numpy(), table["time"].to_numpy()
    untried, tried = np.random.default_rng(seed).permutation(len(table)), []
    for _ in range(runs):
        trial = study.ask(ranges)
        nearest = (np.abs(points - list(trial.params.values())) @ (1 / points.max(axis=0)))[untried].argmin()
        row, untried = untried[nearest], np.delete(untried, nearest)
        study.tell(trial, state=optuna.trial.TrialState.FAIL)
        parameters = dict(zip(ranges, points[row].tolist(), strict=True))
        study.add_trial(optuna.trial.create_trial(params=parameters, distributions=ranges, value=times[row]))
        tried.append(times[row])
    return tried


def write_cache(table: pd.DataFrame, path: Path) -> None:
    names = list(table.columns[:-1])
    costs = dict.fromkeys(["compile_time", "verification_time", "benchmark_time", "strategy_time", "framework_time"], 0)
    entries = {}
    for row in table.to_dict("records"):
        result = row["time"] if np.isfinite(row["time"]) else "RuntimeFailedConfig"
        entries[",".join(str(row[name]) for name in names)] = row | costs | {"time": result}
    parameters = {name: sorted(set(table[name])) for name in names}
    head = {"device_name": "replay", "kernel_name": "kernel", "problem_size": 1, "objective": "time"}
    path.write_text(json.dumps(head | {"tune_params_keys": names, "tune_params": parameters, "cache": entries}))


def peer_curves(path: str, seeds: int, sizes: list[int]) -> dict[str, list[float]]:
    table = pd.read_csv(Path(os.environ["CALIBRATE_CORPUS"], path))
    table["time"] = pd.to_numeric(table["time"], errors="coerce").fillna(np.inf)
    times, best = list(table["time"]), table["time"].min()
    runs = {"random": [random.Random(seed).sample(times, sizes[-1]) for seed in range(1000)]}
    runs["Optuna, TPE"] = [sampled_by_tpe(table, sizes[-1], seed) for seed in range(seeds)]
    with tempfile.TemporaryDirectory() as scratch:
        cache = Path(scratch, "cache.json")
        write_cache(table, cache)
        for name, strategy in STRATEGIES.items():
            runs[name] = [tuned(table, cache, strategy, sizes[-1], seed) for seed in range(seeds)]
    return {name: list(np.mean([scores(run, best, sizes) for run in each], axis=0)) for name, each in runs.items()}


def plot(spaces: dict[str, dict[str, list[float]]], sizes: list[int], path: str) -> None:
    plt.rcParams["svg.fonttype"] = "none"
    figure, panels = plt.subplots(2, 2, figsize=(9, 6.5), sharex=True, sharey=True, layout="constrained")
    for panel, (space, curves) in zip(panels.flat, spaces.items(), strict=True):
        for name in filter(curves.__contains__, STYLES):
            panel.semilogx(sizes, curves[name], STYLES[name][1], color=STYLES[name][0], marker="o", label=name)
        panel.set(title=space, xlabel="runs measured", ylabel="best time over the best found")
        panel.set_xticks(sizes, [str(size) for size in sizes])
        panel.minorticks_off()
        panel.grid(alpha=0.3)
        panel.label_outer()
    figure.legend(*panels.flat[-1].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path, metadata={"Date": None} if path.endswith(".svg") else None)


def time_a_batch(binary: str) -> None:
    """Both read 100,000 generated candidates and 100 runs, tune a process and score every candidate."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(2 ** rng.integers(0, 8, (100_000, 10)), columns=[f"x{column}" for column in range(10)])
    runs = table[:100].assign(time=1 + ((np.log2(table[:100]) - 4) ** 2 / np.arange(10, 110, 10)).sum(axis=1))
    with tempfile.TemporaryDirectory() as scratch:
        table.to_csv(Path(scratch, "candidates.csv"), index=False)
        runs.to_csv(Path(scratch, "runs.csv"), index=False)

        def ours() -> None:
            command = [os.path.abspath(binary), "suggest", "candidates.csv", "--runs", "runs.csv", "--goal", "best"]
            subprocess.run(command, cwd=scratch, check=True, capture_output=True)

        def peer() -> None:
            offered, measured = (np.log2(pd.read_csv(Path(scratch, name))) for name in ("candidates.csv", "runs.csv"))
            process = GaussianProcessRegressor(Matern(np.ones(10)) + WhiteKernel(), normalize_y=True)
            process.fit(measured[offered.columns], measured["time"]).predict(offered, return_std=True)

        def seconds(work: Any) -> float:
            started = time.perf_counter()
            work()
            return time.perf_counter() - started

        own, other = np.median([[seconds(ours), seconds(peer)] for _ in range(5)], axis=0)
    print(f"A batch of 10 among 100,000: {own:.2f} s, and scikit-learn {other:.2f} s; ratio {own / other:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scores", help="what `cargo bench --bench search -- --json FILE` wrote")
    parser.add_argument("--plot", help="where to draw them")
    parser.add_argument("--speed", metavar="BINARY", help="the calibrate to time")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    if options.speed:
        time_a_batch(options.speed)
    if not options.scores:
        return
    ours = json.loads(Path(options.scores).read_text())
    spaces: dict[str, dict[str, list[float]]] = {}
    for curve in ours["curves"]:
        if curve["space"] not in spaces:
            spaces[curve["space"]] = peer_curves(curve["path"], ours["seeds"], ours["sizes"])
        spaces[curve["space"]][curve["search"]] = curve["scores"]
    for space, curves in spaces.items():
        for name, curve in curves.items():
            print(f"| {space} | {name} | " + " | ".join(f"{score:.3f}" for score in curve) + " |")
    if options.plot:
        plot(spaces, ours["sizes"], options.plot)


if __name__ == "__main__":
    main()
