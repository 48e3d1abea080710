"""A search strategy for Kernel Tuner, which asks calibrate what to measure.

    kernel_tuner.tune_kernel(..., strategy=OptAlgWrapper(CalibrateStrategy()), strategy_options={"max_fevals": 50})

Run as a script, it replays one of Kernel Tuner's cache files in simulation mode, which needs no GPU:

    python strategy.py CACHE.json --runs 50
"""

import argparse
import gzip
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import kernel_tuner
import numpy as np
from kernel_tuner.strategies.wrapper import OptAlg, OptAlgWrapper

import calibrate


class CalibrateStrategy(OptAlg):  # type: ignore[misc]
    """Minimises a time. `options` are those of `calibrate.Search`, such as `model`, `start_from` and `seed`."""

    def __init__(self, **options: Any) -> None:
        super().__init__()
        self.options = options

    def __call__(self, cost: Callable[[tuple[Any, ...]], float], space: Any) -> None:
        names = list(space.tune_params)
        candidates = [dict(zip(names, values, strict=True)) for values in space.list]
        self.search = calibrate.Search(candidates, goal="best", **self.options)
        # Kernel Tuner ends the loop, by raising from `cost` when its budget is spent.
        while batch := self.search.ask(1):
            time = cost(tuple(batch[0].values()))
            # The greatest float stands for a kernel that did not compile or run.
            self.search.tell(batch, ["failed" if time == sys.float_info.max else time])


def replay(cache_file: Path, runs: int, **options: Any) -> tuple[list[float], list[float]]:
    """The times of the configurations that the strategy tried, and of the whole space. Failures are left out."""
    with (gzip.open if cache_file.suffix == ".gz" else open)(cache_file, "rt") as file:
        cache = json.load(file)
    names = cache["tune_params_keys"]
    known = {tuple(entry[name] for name in names) for entry in cache["cache"].values()}

    def is_in_cache(configuration: dict[str, Any]) -> bool:
        return tuple(configuration[name] for name in names) in known

    with tempfile.TemporaryDirectory() as scratch:
        # Kernel Tuner may write to the file that it is given.
        copy = Path(scratch, "cache.json")
        copy.write_text(json.dumps(cache))
        tried, _ = kernel_tuner.tune_kernel(
            cache["kernel_name"],
            # A replay compiles nothing, so any kernel will do.
            f"__global__ void {cache['kernel_name']}(int size) {{}}",
            cache["problem_size"],
            [np.int32(0)],
            {name: cache["tune_params"][name] for name in names},
            restrictions=is_in_cache,
            cache=str(copy),
            simulation_mode=True,
            strategy=OptAlgWrapper(CalibrateStrategy(**options)),
            strategy_options={"max_fevals": runs},
            quiet=True,
        )

    def times(entries: Any) -> list[float]:
        return [entry["time"] for entry in entries if isinstance(entry.get("time"), int | float)]

    return times(tried), times(cache["cache"].values())


def main() -> None:
    parser = argparse.ArgumentParser(description="Replays a cache file of Kernel Tuner's with calibrate's search.")
    parser.add_argument("cache", type=Path)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    tried, space = replay(arguments.cache, arguments.runs, seed=arguments.seed)
    print(f"The best of {arguments.runs} runs takes {min(tried):.4g} ms; of all {len(space)}, {min(space):.4g} ms.")


if __name__ == "__main__":
    main()
