"""Times the Python package beside Rust, NumPy and a CSV file, and says how busy `measure` keeps its workers.

    pip install . pandas polars pyarrow && python benches/python_package.py

It takes about five minutes. The runs and the simulator are generated.
"""

import concurrent.futures
import functools
import itertools
import math
import os
import random
import sys
import tempfile
import time
import timeit
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import peers
import polars as pl
import pyarrow as pa
from compare import MODEL, build_engine, row, run

import calibrate

GROUPS, SIZE = "10000", "100"
WORKERS, RUNS = 16, 320
ROOFLINE = {
    "measured": "seconds",
    "predict": "launch + max(2 * m * n * k / flops, bytes / bandwidth)",
    "coefficients": {"launch": {"prior": 5e-6}, "flops": {"prior": 1e13}, "bandwidth": {"prior": 5e11}},
}
TILED = {
    "measured": "us",
    "group": ["m"],
    "predict": "launch + max(c_math * m * (1 + 4 / tile_m + 4 / tile_n), c_load * m * 64 / tile_k) + c_stage * stages",
    "coefficients": {name: {"prior": 1} for name in ["launch", "c_math", "c_load", "c_stage"]},
}


def least(work: Callable[[], object], tries: int = 9) -> float:
    return min(timeit.repeat(work, number=1, repeat=tries))


def compare(work: str, ours: float, peer: str, theirs: float) -> None:
    row(work, f"{ours * 1e3:,.1f} ms", f"{peer}: {theirs * 1e3:,.1f} ms", ours / theirs)


def price_plans(engine: str, frame: pd.DataFrame) -> None:
    card = calibrate.fit(frame[:10_000], model=MODEL, quick=True)
    card.save("card.json")
    rust = run(engine, "price-batch", "card.json", GROUPS, SIZE, "1").json["seconds"]
    frame = frame.astype({"fidelity": "category"})
    values = [card.coefficients[name].value for name in peers.NAMES]
    columns = peers.quantities(frame)
    np.testing.assert_allclose(card.price(frame), peers.predict(np, values, columns), rtol=1e-12)
    compare("`price`, plans, one thread", least(lambda: card.price(frame, threads=1)), "Rust batch", rust)
    tables = {"pandas": frame, "polars": pl.from_pandas(frame), "Arrow": pa.table(frame)}
    for kind, table in (tables | {"pandas with text": frame.astype({"fidelity": str})}).items():
        compare(f"`price`, plans, {kind}", least(functools.partial(card.price, table)), "Rust batch", rust)
    by_numpy = least(lambda: peers.predict(np, values, columns))
    compare("`price`, plans", least(lambda: card.price(frame)), "NumPy", by_numpy)
    one = frame[:1].to_dict("records")
    print(f"One row takes {least(lambda: card.price(one), 200) * 1e3:.2f} ms.")


def price_roofline() -> None:
    """NumPy does best on a short formula."""
    generator = np.random.default_rng(0)
    rows = {name: np.exp2(generator.uniform(4, 13, 1_000_000)).round() for name in "mnk"}
    rows["bytes"] = 2 * (rows["m"] + rows["n"]) * rows["k"]

    def by_numpy(launch: float, flops: float, bandwidth: float) -> Any:
        return launch + np.maximum(2 * rows["m"] * rows["n"] * rows["k"] / flops, rows["bytes"] / bandwidth)

    runs = {name: column[:500] for name, column in (rows | {"seconds": by_numpy(3e-6, 4e13, 3e11)}).items()}
    card = calibrate.fit(runs, model=ROOFLINE, quick=True)
    values = [estimate.value for estimate in card.coefficients.values()]
    np.testing.assert_allclose(card.price(rows), by_numpy(*values), rtol=1e-12)
    compare("`price`, a roofline", least(lambda: card.price(rows), 30), "NumPy", least(lambda: by_numpy(*values), 30))


def fit_plans(frame: pd.DataFrame) -> None:
    for rows in [10_000, len(frame)]:
        frame[:rows].to_csv("runs.csv", index=False)
        fits = [functools.partial(calibrate.fit, runs, model=MODEL, quick=True) for runs in (frame[:rows], "runs.csv")]
        if fits[0]().coefficients != fits[1]().coefficients:
            sys.exit("the table and its file give different cards")
        times = np.min([[least(fit, 1) for fit in fits] for _ in range(5 if rows > 10_000 else 25)], axis=0)
        compare(f"`fit(quick=True)`, {rows:,} runs in pandas", times[0], "their CSV file", times[1])


def simulate(spread: float, candidate: dict[str, Any]) -> dict[str, float]:
    """Takes a second on average, and says when it began and ended."""
    began, generator = time.time(), random.Random(str(candidate))
    time.sleep(generator.uniform(1 - spread, 1 + spread))
    m, tile_m, tile_n, tile_k, stages = candidate.values()
    us = 20 + max(m * (1 + 4 / tile_m + 4 / tile_n), 0.7 * m * 64 / tile_k) * (1 + 0.2 / stages) + 3 * stages
    return {"us": us * math.exp(generator.gauss(0, 0.02)), "began": began, "ended": time.time()}


def keep_workers_busy() -> None:
    tiles = [8, 16, 24, 32, 48, 64, 96, 128]
    rows = itertools.product([64, 256, 1024, 4096], tiles, tiles, tiles, range(1, 6))
    candidates = pd.DataFrame(rows, columns=["m", "tile_m", "tile_n", "tile_k", "stages"])
    models: dict[str, dict[str, Any]] = {"a formula": {"model": TILED}, "no model": {"measured": "us", "group": "m"}}
    print(f"\n| {RUNS} runs of {len(candidates):,} candidates | Each takes 1 s | 0.5 to 1.5 s |\n|---|--:|--:|")
    for goal, (name, options) in itertools.product(["card", "best"], models.items()):
        shares = []
        for spread in [0.0, 0.5]:
            with concurrent.futures.ProcessPoolExecutor(WORKERS) as pool, tempfile.TemporaryDirectory() as folder:
                settings = options | {"goal": goal, "quick": True, "executor": pool, "runs": f"{folder}/runs.csv"}
                runs = calibrate.measure(functools.partial(simulate, spread), candidates, n=RUNS, **settings).runs
            shares.append((runs["ended"] - runs["began"]).sum() / WORKERS / (runs["ended"].max() - runs["began"].min()))
        print(f'| `goal="{goal}"`, {name} | {shares[0]:.1%} | {shares[1]:.1%} |', flush=True)


def main() -> None:
    warnings.simplefilter("ignore", calibrate.CalibrateWarning)
    engine = build_engine()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        run(engine, "generate", "plans.csv", GROUPS, SIZE, "1")
        frame = pd.read_csv("plans.csv")
        print("| Work, on a million rows | calibrate | Compared with | Times as long |\n|---|---|---|---|")
        price_plans(engine, frame)
        price_roofline()
        fit_plans(frame)
    del frame
    keep_workers_busy()


if __name__ == "__main__":
    main()
