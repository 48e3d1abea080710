"""Prices GPUs that a card never saw, on the public timings in the folder that `CALIBRATE_CORPUS` names.

    cargo build --release && python benches/chips.py [neusight] [pipeweave] [miopen]

It needs pandas, and takes about five minutes.
"""

import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).resolve().parent.parent
CORPUS = Path(os.environ["CALIBRATE_CORPUS"]).resolve()
MIOPEN_GPUS = ["mi100", "mi210", "mi250x", "mi300x"]
OWN_PROBLEMS = 50


def calibrate(folder: str, *arguments: str | Path) -> str:
    command = [ROOT / "target/release/calibrate", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def priced(train: pd.DataFrame, test: pd.DataFrame, measured: str, *flags: str) -> pd.DataFrame:
    """The test rows with their predictions, by a drafted card of the training rows."""
    with tempfile.TemporaryDirectory() as folder:
        train.drop(columns="split").to_csv(f"{folder}/runs.csv", index=False)
        test.drop(columns=["split", measured]).to_csv(f"{folder}/new.csv", index=False)
        calibrate(folder, "fit", "runs.csv", "--measured", measured, *flags)
        rows = pd.read_csv(io.StringIO(calibrate(folder, "predict", "fits/runs.json", "new.csv")))
    return scored(rows.assign(time=test[measured].to_numpy()))


def scored(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(error=(rows.predicted / rows.time - 1).abs(), holds=rows.time.between(rows.low, rows.high))


def print_row(name: str, rows: pd.DataFrame, *further: str) -> None:
    print("|", " | ".join([name, f"{rows.error.mean():.1%}", f"{rows.holds.mean():.0%}", *further]), "|", flush=True)


def neusight() -> None:
    data, started = CORPUS / "neusight", time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        calibrate(folder, "fit", data / "ops.csv.gz", "--manifest", ROOT / "examples/neusight/calibrate.toml")
        by_program = ["--total", "--by", "program", "--weight", "count"]
        totals = calibrate(folder, "predict", "fits/ops.json", data / "programs.csv.gz", *by_program)
    seconds = time.perf_counter() - started
    networks = pd.read_csv(data / "totals.csv").merge(pd.read_csv(io.StringIO(totals)))
    networks = scored(networks.assign(time=networks.time_ms))
    print(f"| NeuSight's networks, in {seconds:.0f} s | Mean error | Intervals hold | NeuSight's own error |")
    parts = {"All": networks, "Seen GPUs": networks[networks.seen == 1], "Unseen GPUs": networks[networks.seen == 0]}
    for name, rows in parts.items():
        print_row(f"{name}, {len(rows)}", rows, f"{(rows.neusight_ms / rows.time - 1).abs().mean():.1%}")


def pipeweave() -> None:
    runs = pd.read_csv(CORPUS / "pipeweave/gemm_fp8.csv.gz")
    rows = priced(runs[runs.split == "train"], runs[runs.split == "test"], "time_us", "--chip", "device")
    print("| PipeWeave's GEMMs, from the H20 and H800 | Mean error | Intervals hold |")
    for device, own in rows.groupby("device"):
        print_row(str(device), own)


def miopen() -> None:
    tables = [pd.read_csv(CORPUS / f"miopen/{gpu}.csv.gz").assign(gpu=gpu) for gpu in MIOPEN_GPUS]
    runs = pd.concat(tables).drop(columns="workspace_bytes")
    train, test = runs[runs.split == "train"], runs[runs.split == "test"]
    print("| MIOpen, from the other three GPUs | Mean error | Intervals hold | Regret | Without the worst 1% |")
    for gpu in MIOPEN_GPUS:
        own = train[train.gpu == gpu]
        for count in (0, OWN_PROBLEMS):
            known = own[own.problem.isin(own.problem.drop_duplicates().sample(count, random_state=0))]
            fitted = pd.concat([train[train.gpu != gpu], known])
            rows = priced(fitted, test[test.gpu == gpu], "time_ms", "--chip", "gpu", "--group", "problem")
            problems = rows.groupby("problem")
            picked = rows.loc[problems["rank"].idxmin()].set_index("problem").time
            regret = (picked / problems.time.min() - 1)[problems.size() > 1]
            trimmed = regret[regret <= regret.quantile(0.99)].mean()
            print_row(f"{gpu}, with {count} problems of its own", rows, f"{regret.mean():.1%} | {trimmed:.1%}")


if __name__ == "__main__":
    benchmarks: list[Callable[[], None]] = [neusight, pipeweave, miopen]
    for benchmark in benchmarks:
        if benchmark.__name__ in sys.argv or len(sys.argv) == 1:
            benchmark()
            print()
