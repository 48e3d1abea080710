"""The runs and reports that the browser tests look at. All but the shipped ones are generated."""

import csv
import random
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlparse

from playwright.sync_api import Page

REPOSITORY = Path(__file__).resolve().parents[2]
BRIEFLY = ["--splits", "1", "--resamples", "20"]
HOSTILE = "</script><b>x"
MODEL = """
format = 1
name = "</title><b>x"
measured = "cycles"
group = ["shape"]
predict = "launch + max(math, memory)"
[coefficients]
launch = { prior = 100, unit = "<b>x", description = "<b>x" }
c_op = { prior = 9 }
c_byte = { prior = 0.00002 }
[terms]
math = "ops * c_op"
memory = "bytes * c_byte"
"""


def fit(binary: Path, folder: Path, *arguments: str) -> None:
    done = subprocess.run([binary, "fit", *arguments], cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)


def write_runs(folder: Path) -> None:
    """Generated runs, with markup in their labels and one group that the model must get wrong."""
    rows = ["label,shape,ops,bytes,cycles"]
    for size in range(1, 9):
        for plan in range(1, 5):
            ops, moved = 10 * size * plan, 1_000_000 * size * (5 - plan)
            cycles = (200 + max(8 * ops, 7e-5 * moved)) * (1.5 if (size, plan) == (3, 2) else 1)
            rows.append(f"{HOSTILE} {plan},{HOSTILE}{size},{ops},{moved},{cycles}")
    # Two runs that are one point in every plot, of which one has a repeat on line 36.
    rows += [f"twin {twin},twins,500,1,4200" for twin in "abb"]
    (folder / "runs.csv").write_text("\n".join(rows) + "\n")
    (folder / "model.toml").write_text(MODEL)


def write_many_runs(path: Path, sizes: int, plans: int) -> None:
    """Enough for every plot to be binned. The slow mode takes longer than the model says."""
    rng, rows = random.Random(0), ["label,shape,mode,ops,bytes,cycles"]
    for size in range(1, sizes + 1):
        for plan in range(plans):
            ops, moved, mode = (
                size * rng.randrange(20, 900),
                size * rng.randrange(1, 60) * 10**6,
                ["fast", "slow"][plan % 2],
            )
            cycles = (200 + max(8 * ops, 7e-5 * moved)) * rng.lognormvariate(0.1 * (mode == "slow"), 0.05)
            rows.append(f"plan {plan},{size},{mode},{ops},{moved},{cycles:.0f}")
    path.write_text("\n".join(rows) + "\n")


def residuals(page: Page) -> list[dict[str, str]]:
    """The rows of the residuals.csv beside a page, from which a test works out what to expect."""
    with (Path(unquote(urlparse(page.url).path)).parent / "residuals.csv").open() as table:
        return list(csv.DictReader(table))


def errors(rows: list[dict[str, str]], prediction: str = "held_out") -> list[float]:
    return [float(row[prediction]) / float(row["measured"]) - 1 for row in rows]


def mean_error(rows: list[dict[str, str]], prediction: str = "held_out") -> float:
    return 100 * sum(map(abs, errors(rows, prediction))) / len(rows)
