"""Runs calibrate and its peers side by side, and prints time, peak memory and held-out quality.

    pip install -r benches/requirements.txt && python benches/compare.py

It takes about twelve minutes, 2 GB of disk and 8 GB of memory. `--small` leaves out the ten million runs.
"""

import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
TTSIM = str(ROOT / "measurements/ttsim-wormhole/plans.csv")
# The generated runs follow this model too.
MODEL = str(ROOT / "measurements/ttsim-wormhole/model.toml")


@dataclass
class Run:
    seconds: float
    megabytes: float
    output: str

    @property
    def json(self) -> Any:
        return json.loads(self.output)

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.megabytes:.0f} MB"


def run(*command: str, tries: int = 1, threads: int = 0) -> Run:
    """The fastest of several tries of a whole process."""
    runs = []
    for _ in range(tries):
        with tempfile.TemporaryFile("w+") as output:
            environment = os.environ | {"RAYON_NUM_THREADS": str(threads)}
            began = time.perf_counter()
            process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL, env=environment)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
            if status != 0:
                sys.exit(f"failed: {' '.join(command)}")
            output.seek(0)
            runs.append(Run(seconds, usage.ru_maxrss / 1024, output.read()))
    return min(runs, key=lambda run: run.seconds)


def build(name: str, *flags: str) -> str:
    """The path of the executable `name`, which `cargo build` makes with these flags."""
    command = ["cargo", "build", *flags, "--message-format", "json"]
    messages = map(json.loads, subprocess.check_output(command, cwd=ROOT, text=True).splitlines())
    built = {message["target"]["name"]: message["executable"] for message in messages if message.get("executable")}
    return str(built[name])


def build_engine() -> str:
    return build("engine", "--profile", "bench", "--bench", "engine")


def row(work: str, ours: object, other: object, ratio: float) -> None:
    print(f"| {work} | {ours} | {other} | {ratio:.3g} |", flush=True)


def check_agreement(ours: dict[str, Any], peer: dict[str, Any]) -> None:
    """Exits unless the value, gradient and curvature agree to nine digits, in each coefficient's own scale."""
    roots = [math.sqrt(entries[axis]) for axis, entries in enumerate(ours["curvature"])]
    compared = [("value", ours["value"], peer["value"], ours["value"])]
    for i, root in enumerate(roots):
        compared.append((f"gradient[{i}]", ours["gradient"][i], peer["gradient"][i], root * math.sqrt(ours["value"])))
        for j, other in enumerate(roots):
            compared.append((f"curvature[{i}][{j}]", ours["curvature"][i][j], peer["curvature"][i][j], root * other))
    for name, found, expected, scale in compared:
        if not abs(found - expected) <= 1e-9 * scale:
            sys.exit(f"calibrate gives {found} for the {name}, and JAX gives {expected}")


def scores(found: dict[str, float]) -> str:
    return f"regret {found['regret']:.2%}, error {found['mape']:.2%}"


def write_levels(levels: int, columns: int) -> list[str]:
    """Writes 3,000 runs in groups of ten, of a model with four `per` coefficients, and returns their arguments."""
    generator, name = random.Random(levels), f"levels-{levels}-{columns}"
    truth = [[generator.lognormvariate(0, 0.5) for _ in range(levels)] for _ in range(4)]
    lines = ["problem,kind0,kind1,kind2,kind3,x,y,z,unread,t"]
    for index in range(3000):
        kinds = [generator.randrange(levels) for _ in range(4)]
        a, b, c, d = (truth[which][kinds[which % columns]] for which in range(4))
        x, y, z, unread = (10 ** generator.uniform(-1, 1) for _ in range(4))
        # The model lacks the factor, so that `propose` has work until its time runs out.
        measured = (a + max(b * x, c * y) + d * z) * (1 + 0.05 * unread) * generator.lognormvariate(0, 0.02)
        lines.append(",".join(map(str, [index // 10, *kinds, x, y, z, unread, measured])))
    Path(f"{name}.csv").write_text("\n".join(lines) + "\n")
    head = "name = 'levels'\nmeasured = 't'\ngroup = ['problem']\npredict = 'a + max(b * x, c * y) + d * z'\n"
    split = [f"{cost} = {{ prior = 1, per = 'kind{which % columns}' }}\n" for which, cost in enumerate("abcd")]
    Path(f"{name}.toml").write_text(f"{head}[coefficients]\n{''.join(split)}")
    return [f"{name}.csv", "--model", f"{name}.toml"]


class Benchmark:
    def __init__(self) -> None:
        self.engine, self.binary = build_engine(), build("calibrate", "--release")

    def fit(self, table: str, *flags: str, tries: int = 3) -> Run:
        return run(self.binary, "fit", table, "--json", *flags, tries=tries)

    def peer(self, *arguments: str, tries: int = 1) -> Run:
        return run(sys.executable, str(ROOT / "benches/peers.py"), *arguments, tries=tries)

    def generate(self, name: str, groups: int, size: int, seed: int = 1, kind: str = "generate") -> str:
        run(self.engine, kind, f"{name}.csv", str(groups), str(size), str(seed))
        return f"{name}.csv"

    def loss(self) -> None:
        # Runs of equal times could be put in panels in either order, and JAX must get the same pairs.
        table = "unrounded.csv"
        run(self.engine, "generate-unrounded", table, "10000", "100", "1")
        for work, rank_weight in [("Error loss", "0"), ("Error and ranking loss", "2")]:
            ours, alone = (run(self.engine, "loss", table, rank_weight, threads=threads).json for threads in (2, 1))
            point, time_taken = [str(value) for value in ours["point"]], f"{ours['seconds'] * 1e3:.1f} ms"
            for form, name in [("whole", "JAX"), ("blocked", "JAX blocked by hand")]:
                jax = run(sys.executable, str(ROOT / "benches/jax_loss.py"), form, table, rank_weight, *point).json
                check_agreement(ours, jax)
                other = f"{name}: {jax['seconds'] * 1e3:.1f} ms"
                row(f"{work}, gradient and curvature, 1M runs", time_taken, other, jax["seconds"] / ours["seconds"])
            other = f"one thread: {alone['seconds'] * 1e3:.1f} ms"
            row("The same, two threads", time_taken, other, alone["seconds"] / ours["seconds"])

    def ttsim(self) -> None:
        quick = self.fit(TTSIM, "--quick", "--correct=false", tries=10)
        peer = self.peer("scipy_lbfgs", TTSIM, "fits/plans.json", tries=3)
        scipy = peer.json
        other = f"SciPy L-BFGS-B: {scipy['seconds']:.3g} s, {peer.megabytes:.0f} MB, objective {scipy['objective']:.3f}"
        ratio = scipy["seconds"] / quick.seconds
        row("`fit --quick`, ttsim", f"{quick}, objective {scipy['at_card']:.3f}", other, ratio)
        full = self.fit(TTSIM, "--correct=false")
        held_out = scores(full.json[0]["metrics"]["held_out"])
        row("Full `fit`, ttsim", f"{full}, {held_out}", "that one SciPy fit", full.seconds / scipy["seconds"])
        squares = self.peer("scipy_least_squares", TTSIM).json
        other = f"SciPy `least_squares`, one start, no ranking: {squares['seconds']:.3g} s, {scores(squares)}"
        row("`fit --quick`, ttsim", quick, other, squares["seconds"] / quick.seconds)

    def large(self) -> None:
        million, unseen = self.generate("million", 10_000, 100), self.generate("unseen", 1000, 100, seed=2)
        ours, trees = self.fit(million, "--quick"), self.peer("xgboost_fit", million, unseen)
        Path("predicted.csv").write_text(run(self.binary, "predict", "fits/million.json", unseen).output)
        held_out, ratio = self.peer("score", "predicted.csv").json, trees.json["seconds"] / ours.seconds
        other = f"pandas and XGBoost: {trees.json['seconds']:.3g} s, {trees.megabytes:.0f} MB, {scores(trees.json)}"
        row("`fit --quick`, 1M runs", f"{ours}, {scores(held_out)}", other, ratio)
        two, one = (self.fit(million, "--quick", "--threads", threads) for threads in "21")
        row("The same, two threads", two, f"one thread: {one}", one.seconds / two.seconds)
        timings = run(self.engine, "arrays", million).json
        for work, fitting in [("Making 1M runs from arrays", 0.0), ("The same, with a quick fit", timings["fit"])]:
            arrays, file = timings["arrays"] + fitting, timings["file"] + fitting
            row(work, f"{arrays:.3g} s", f"from CSV: {file:.3g} s", file / arrays)
        full = self.fit(million, tries=1)
        row("Full `fit`, 1M runs", full, "`--quick`", full.seconds / ours.seconds)

        smaller, single = self.fit(unseen, "--quick"), self.fit(self.generate("single", 1, 100_000), "--quick")
        row("One group of 100,000", single, f"groups of 100: {smaller}", single.seconds / smaller.seconds)
        steps = [("1M runs", ours, smaller)]
        if "--small" not in sys.argv:
            steps.append(("10M runs", self.fit(self.generate("huge", 100_000, 100), "--quick", tries=2), ours))
        for name, more, fewer in steps:
            row(name, more, f"a tenth of them: {fewer}", more.seconds / fewer.seconds)

    def correction(self) -> None:
        unseen = self.generate("missed-unseen", 1000, 100, seed=2, kind="generate-missed")
        # A correction of 400 runs has a Gaussian process beside its trees.
        for name, groups, size in [("400", 40, 10), ("10,000", 1000, 10), ("50,000", 5000, 10), ("1M", 10_000, 100)]:
            table, tries = self.generate("missed", groups, size, kind="generate-missed"), 3 if size == 10 else 1
            ours = self.fit(table, "--quick", "--correct", tries=tries)
            Path("predicted.csv").write_text(run(self.binary, "predict", "fits/missed.json", unseen).output)
            fitted = f"{ours}, {scores(self.peer('score', 'predicted.csv').json)}"
            timings, stored = (
                run(self.engine, "price", "fits/missed.json").json,
                Path("fits/missed.json").stat().st_size,
            )
            priced = f"{timings['batch']:.0f} ns a plan; singly, {timings['one']:.0f} ns"
            for library, function, *rounds in [("LightGBM", "lightgbm_fit"), ("XGBoost", "xgboost_fit", "400")]:
                trees = self.peer(function, table, unseen, *rounds, tries=tries)
                peer = trees.json
                other = f"pandas and {library}: {peer['seconds']:.3g} s, {trees.megabytes:.0f} MB, {scores(peer)}"
                row(f"`fit --quick --correct`, {name} runs", fitted, other, peer["seconds"] / ours.seconds)
                work, other = f"Pricing in batches with that card, of {stored // 1000} kB", f"{peer['pricing']:.0f} ns"
                row(work, priced, f"{library}: {other}", peer["pricing"] / timings["batch"])
        full = self.fit(table, "--correct", tries=1)
        row("Full `fit --correct`, 1M runs", full, "`--quick`", full.seconds / ours.seconds)

    def levels(self) -> None:
        for work, columns in [("one column", 1), ("four columns", 4)]:
            flags = {levels: write_levels(levels, columns) for levels in (50, 250)}
            few, many = (self.fit(*flags[levels], "--quick") for levels in (50, 250))
            name = f"`fit --quick`, four coefficients of 250 levels, by {work}"
            row(name, many, f"50 levels: {few}", many.seconds / few.seconds)
            search = run(self.binary, "propose", *flags[250], "--budget", "2")
            row("`propose --budget 2`, the same", search, "its budget", search.seconds / 2)

    def pricing(self) -> None:
        timings = run(self.engine).json
        for work, key in [("Pricing one plan", "one"), ("Pricing in batches", "batch")]:
            ours, by_hand = timings[key], timings[f"{key}_by_hand"]
            row(work, f"{ours:.1f} ns a plan", f"hand-written Rust: {by_hand:.1f} ns", ours / by_hand)


def main() -> None:
    benchmark = Benchmark()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("calibrate.toml").write_text(f"model = {json.dumps(MODEL)}\n")
        print("| Work | calibrate | Compared with | Ratio |\n|---|---|---|---|")
        benchmark.loss()
        benchmark.ttsim()
        benchmark.large()
        benchmark.correction()
        benchmark.levels()
        benchmark.pricing()


if __name__ == "__main__":
    main()
