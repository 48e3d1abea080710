"""Asks a `calibrate serve` what to measure next, runs that on SCALE-Sim, and posts the result."""

import argparse
import csv
import itertools
import json
import math
import os
import random
import sys
import tempfile
import urllib.error
import urllib.request
import uuid
from pathlib import Path
from typing import Any

from scalesim.scale_sim import scalesim

Row = dict[str, int]

# SCALE-Sim traces every operand, so a larger problem takes long and needs much memory.
MOST_MACS = 1_000_000
# Suggestions need a card, and the first card needs a few runs.
FIRST_RUNS = 8


def tiling(m: int, n: int, k: int, tile_m: int, tile_n: int, lanes: int) -> Row:
    """The `gemm` model's columns for an output-stationary array of tile_m by tile_n."""
    row_tiles, col_tiles = math.ceil(m / tile_m), math.ceil(n / tile_n)
    return {
        "m": m,
        "n": n,
        "k": k,
        "tile_m": tile_m,
        "tile_n": tile_n,
        "lanes": lanes,
        "row_tiles": row_tiles,
        "col_tiles": col_tiles,
        "chunks_in_sequence": row_tiles * col_tiles,
        "chunk_load_cycles": (tile_m + tile_n) * k // lanes,
        "chunk_compute_cycles": k + tile_m + tile_n - 2,
    }


def candidates() -> list[Row]:
    sides, depths, tiles, lanes = (32, 64, 96), (32, 64, 128), (8, 16, 32), (4, 16, 64)
    rows = itertools.starmap(tiling, itertools.product(sides, sides, depths, tiles, tiles, lanes))
    return [row for row in rows if row["m"] * row["n"] * row["k"] < MOST_MACS]


def simulate(row: Row) -> int:
    """The cycles that SCALE-Sim counts for a tiling, with prefetch."""
    with tempfile.TemporaryDirectory() as scratch:
        config, topology, layout = (Path(scratch, name) for name in ("scale.cfg", "topology.csv", "layout.csv"))
        config.write_text(Path(__file__).with_name("scale.cfg").read_text().format(**row))
        topology.write_text("Layer,M,N,K,\ngemm,{m},{n},{k},\n".format(**row))
        layout.write_text("Layer,\n")
        files = {"config": str(config), "topology": str(topology), "layout": str(layout)}
        scalesim(save_disk_space=True, verbose=False, input_type_gemm=True, **files).run_scale(top_path=scratch)
        with Path(scratch, "run", "COMPUTE_REPORT.csv").open() as report:
            return int(float(next(csv.DictReader(report, skipinitialspace=True))["Total Cycles (incl. prefetch)"]))


def call(url: str, rows: list[Row] | None = None, key: str | None = None) -> Any:
    """Posts rows, or without any gets the URL, and returns the answer's JSON."""
    request = urllib.request.Request(url, None if rows is None else json.dumps(rows).encode())
    request.add_header("Content-Type", "application/json")
    if key:
        request.add_header("Idempotency-Key", key)
    if token := os.environ.get("CALIBRATE_TOKEN"):
        request.add_header("Authorization", f"Bearer {token}")
    try:
        with urllib.request.urlopen(request, timeout=660) as answer:
            return json.load(answer)
    except urllib.error.HTTPError as refusal:
        sys.exit(f"{url}: {refusal.read().decode()}")
    except urllib.error.URLError as failure:
        sys.exit(f"{url}: {failure.reason}. Is `calibrate serve` running?")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", default="http://127.0.0.1:8080")
    parser.add_argument("--name", default="systolic", help="the data set")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--runs", type=int, default=4, help="runs in each round")
    options = parser.parse_args()
    api, pool = f"{options.server}/v1", candidates()

    def measure(rows: list[Row]) -> None:
        runs = [row | {"cycles": simulate(row)} for row in rows]
        call(f"{api}/datasets/{options.name}/runs", runs, key=str(uuid.uuid4()))
        card = call(f"{api}/cards/{options.name}?wait=600")
        error = (card["metrics"]["held_out"] or {}).get("mape")
        print(f"{card['runs']['used']} runs, held-out error {'unknown' if error is None else f'{error:.1%}'}")

    if not any(listed["name"] == options.name and listed["runs"] for listed in call(f"{api}/datasets")):
        measure(random.Random(0).sample(pool, FIRST_RUNS))
    for _ in range(options.rounds):
        suggested = call(f"{api}/cards/{options.name}/suggest?n={options.runs}&wait=600", pool)
        if not suggested:
            break
        for row in suggested:
            print("  {m}x{n}x{k} on {tile_m}x{tile_n}, {lanes} lanes: {reason}".format(**row))
        measure([{column: int(row[column]) for column in pool[0]} for row in suggested])


if __name__ == "__main__":
    main()
