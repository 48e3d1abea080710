"""Generated runs of a known chip, and the installed command."""

import itertools
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

ROOT = Path(__file__).resolve().parents[2]
COMMAND = str(Path(sys.executable).with_name("calibrate"))
CORPUS = Path(os.environ.get("CALIBRATE_CORPUS", ""))
needs_corpus = pytest.mark.skipif("CALIBRATE_CORPUS" not in os.environ, reason="CALIBRATE_CORPUS is not set")

MODEL = {
    "name": "tiled",
    "measured": "us",
    "group": ["m"],
    "predict": "launch + math + traffic",
    "coefficients": {"launch": {"prior": 3.0}, "rate": {"prior": 50.0, "per": "dtype"}, "c_byte": {"prior": 0.3}},
    "terms": {"math": "m * tile / rate", "traffic": "c_byte * m * 64 / tile * if(fused, 0.5, 1)"},
}
TRUTH = {"launch": 5.0, "rate[bf16]": 40.0, "rate[fp8]": 90.0, "c_byte": 0.2}


def true_time(row):
    rate = np.where(np.asarray(row["dtype"]) == "fp8", TRUTH["rate[fp8]"], TRUTH["rate[bf16]"])
    traffic = TRUTH["c_byte"] * row["m"] * 64 / row["tile"] * np.where(row["fused"], 0.5, 1)
    return TRUTH["launch"] + row["m"] * row["tile"] / rate + traffic


def simulate(row):
    return float(true_time(row))


def candidates(sizes=(4, 8, 16, 32, 64, 128)):
    rows = itertools.product(sizes, [4, 8, 16, 32, 64], ["bf16", "fp8"], [False, True])
    return pd.DataFrame(rows, columns=["m", "tile", "dtype", "fused"])


def runs(noise=0.01):
    table = candidates()
    return table.assign(us=true_time(table) * np.random.default_rng(0).lognormal(0, noise, len(table)))


def _chunked(frame):
    table = pa.Table.from_pandas(frame.astype({"dtype": "category"}), preserve_index=False)
    return pa.concat_tables([table.slice(0, 7), table.slice(7)])


# Each kind of table, made from a DataFrame.
KINDS = {
    "pandas": lambda frame: frame,
    "pandas-categorical": lambda frame: frame.astype({"dtype": "category", "tile": "category", "fused": "category"}),
    "pandas-nullable": lambda frame: frame.astype({"m": "Int32", "tile": "UInt8", "fused": "boolean"}),
    "pandas-arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "pandas-objects": lambda frame: frame.astype(object),
    "polars": pl.from_pandas,
    "polars-categorical": lambda frame: pl.from_pandas(frame).cast({"dtype": pl.Categorical, "m": pl.Float32}),
    "polars-enum": lambda frame: pl.from_pandas(frame).cast({"dtype": pl.Enum(["unused", "fp8", "bf16"])}),
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "arrow-chunked": _chunked,
    "arrow-batch": lambda frame: pa.RecordBatch.from_pandas(frame, preserve_index=False),
    "arrays": lambda frame: {name: np.array(frame[name].tolist()) for name in frame},
    "strided": lambda frame: {name: np.array(frame[name].tolist()).repeat(2)[::2] for name in frame},
    "lists": lambda frame: frame.to_dict("list"),
    "series": lambda frame: {name: frame[name] for name in frame},
    "records": lambda frame: frame.to_dict("records"),
    "structured": lambda frame: frame.to_records(index=False),
}


def as_frame(table):
    if isinstance(table, dict):
        return pd.DataFrame({name: list(column) for name, column in table.items()})
    return (table.to_pandas() if hasattr(table, "to_pandas") else pd.DataFrame(table)).reset_index(drop=True)


def command(*arguments, status=0):
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == status, done.stderr
    return done.stdout


def script(source, *arguments, **options):
    """Starts another Python, which can import this module."""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    call = [sys.executable, "-W", "ignore", "-c", source, *map(str, arguments)]
    return subprocess.Popen(call, env=environment, text=True, **options)


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
