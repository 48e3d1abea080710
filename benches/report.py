"""Times a selection in the report of 100,000 runs, and in Bokeh's linked plots of the same runs.

    cargo build --release --bin calibrate --example tilesim && python benches/report.py

The runs are plans that tilesim simulates, with generated noise. It needs `chromium` on PATH, and takes a few minutes.
"""

import argparse
import io
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from bokeh.embed import file_html
from bokeh.layouts import column, row
from bokeh.models import ColumnDataSource, DataTable, TableColumn
from bokeh.plotting import figure
from bokeh.resources import INLINE
from playwright.sync_api import Browser, Page, sync_playwright

RELEASE = Path(__file__).resolve().parent.parent / "target/release"
BATCH = 16_384
TRIALS = 15
# The time from the last input event to the second frame after it, by which the first has been painted.
STOPWATCH = """() => {
  for (const kind of ["pointerup", "input"]) addEventListener(kind, ({ timeStamp }) => {
    const frame = () => new Promise(requestAnimationFrame);
    window.answered = frame().then(frame).then(() => performance.now() - timeStamp);
  }, true);
}"""
# Bokeh is handed the indices, so its time leaves out finding them.
BOKEH_SELECTION = """async (least) => {
  const source = Bokeh.documents[0].get_model_by_name("runs");
  const indices = [...source.data.error.keys()].filter((run) => source.data.error[run] > least);
  const [start, frame] = [performance.now(), () => new Promise(requestAnimationFrame)];
  source.selected.indices = indices;
  await Promise.all(Bokeh.index.roots.map((view) => view.ready));
  await frame().then(frame);
  return performance.now() - start;
}"""


def simulated_runs(count: int, binaries: Path) -> pd.DataFrame:
    runs, seed = pd.DataFrame(), 0
    while len(runs) < count:
        command = [str(binaries / "examples/tilesim"), "sample-plans", str(BATCH), "--seed", str(seed)]
        batch = subprocess.run(command, capture_output=True, text=True, check=True, timeout=1800).stdout
        runs, seed = pd.concat([runs, pd.read_csv(io.StringIO(batch))]).drop_duplicates(), seed + 1
    noise = np.random.default_rng(0).lognormal(0, 0.03, count)
    return runs.head(count).assign(cycles=lambda runs: (runs.cycles * noise).round())


def bokeh_page(residuals: pd.DataFrame) -> str:
    """The two plots and the table, on one source, with only the columns that they show."""
    shown = ["label", "line", "measured", "predicted", "error"]
    source = ColumnDataSource(residuals[shown], name="runs")
    plots = [figure(x_axis_type="log", y_axis_type=scale, width=500, height=370) for scale in ["linear", "log"]]
    for plot, up in zip(plots, ["error", "predicted"], strict=True):
        plot.scatter("measured", up, source=source)
    table = DataTable(source=source, columns=[TableColumn(field=name) for name in shown])
    return str(file_html(column(row(plots), table), INLINE))


def opened(browser: Browser, path: Path, ready: str) -> tuple[Page, float]:
    page, start = browser.new_page(viewport={"width": 1200, "height": 1000}), time.perf_counter()
    page.goto(path.as_uri(), timeout=300_000)
    page.wait_for_function(ready, timeout=300_000)
    return page, time.perf_counter() - start


def selections(page: Page) -> dict[str, Callable[[int], object]]:
    """Each way of selecting, for a trial's number. Every trial selects other runs than the one before."""
    page.locator("#plots").evaluate("plots => plots.scrollIntoView({block: 'center'})")
    box = page.locator("#plots svg").last.bounding_box()
    assert box
    left, top, width, height = box["x"], box["y"], box["width"], box["height"]

    def on_diagonal(share: float) -> tuple[float, float]:
        return left + (70 + 410 * share) / 500 * width, top + (324 - 314 * share) / 370 * height

    def drag(trial: int) -> None:
        page.mouse.move(*on_diagonal(0.05))
        page.mouse.down()
        page.mouse.move(*on_diagonal(0.4 + 0.03 * trial))
        page.mouse.up()

    def typed(name: str, text: str) -> None:
        page.locator(f"#filters [name={name}]").fill(text)

    queries = ["multicast", "fidelity=HiFi2", "blocked kt>16", "spl"]
    return {
        "click": lambda trial: page.mouse.click(*on_diagonal(0.3 + 0.02 * trial)),
        "drag": drag,
        "range": lambda trial: typed("from", str(1 + trial)),
        "search": lambda trial: typed("search", queries[trial % len(queries)]),
    }


def describe(times: list[float]) -> str:
    return f"median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms"


def compare(browser: Browser, ours: Path, peer: Path) -> None:
    page, opening = opened(browser, peer, "() => window.Bokeh?.documents[0]?.is_idle")
    by_peer = [page.evaluate(BOKEH_SELECTION, 0.005 * trial) for trial in range(TRIALS)]
    print(f"Bokeh: {peer.stat().st_size / 1e6:.2f} MB, opens in {opening:.1f} s; a selection: {describe(by_peer)}")
    page.close()

    page, opening = opened(browser, ours, "() => document.querySelector('#selected').textContent")
    size = ours.stat().st_size
    print(f"calibrate: {size / 1e6:.2f} MB ({size / peer.stat().st_size:.2f} of Bokeh's), opens in {opening:.1f} s")
    print(f"  {page.locator('#selected').inner_text()}. {page.locator('#omitted').inner_text()}")
    page.evaluate(STOPWATCH)
    for name, select in selections(page).items():
        times, answers = [], set()
        for trial in range(TRIALS):
            select(trial)
            times.append(page.evaluate("window.answered"))
            answers.add(page.locator("#selected").inner_text())
        if len(answers) < 4:
            sys.exit(f"{name} hardly changed the selection: {answers}")
        print(f"  {name}: {describe(times)}; {statistics.median(times) / statistics.median(by_peer):.2f} of Bokeh's")
        page.keyboard.press("Escape")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--binaries", type=Path, default=RELEASE, help="the folder that cargo built into")
    parser.add_argument("--correct", action="store_true", help="fit a correction too, which adds a third prediction")
    arguments = parser.parse_args()
    chromium, binaries = shutil.which("chromium") or sys.exit("chromium is not on PATH"), arguments.binaries.resolve()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch)
        simulated_runs(arguments.runs, binaries).to_csv(folder / "runs.csv", index=False)
        command = [str(binaries / "calibrate"), "fit", "runs.csv", *["--correct"] * arguments.correct]
        subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=1800)
        report = folder / "reports/runs"
        (folder / "bokeh.html").write_text(bokeh_page(pd.read_csv(report / "residuals.csv")))
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        compare(browser, report / "index.html", folder / "bokeh.html")


if __name__ == "__main__":
    main()
