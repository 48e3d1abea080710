"""Tests the report's page in headless Chromium: python tests/browser/report.py target/debug/calibrate"""

import argparse
import inspect
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import binned
import layout
import reviewing
import selecting
from fits import BRIEFLY, REPOSITORY, fit, write_many_runs, write_runs
from playwright.sync_api import Browser, Page, sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
Test = Callable[[Page], None]


def check(browser: Browser, path: Path, *tests: Test, scripts: bool = True) -> None:
    """Runs each test on a new page, which must log no error and ask for nothing but the page itself."""
    for test in tests:
        page = browser.new_page(offline=True, java_script_enabled=scripts)
        faults: list[str] = []
        page.on("console", lambda message, faults=faults: faults.extend([message.text] * (message.type == "error")))
        page.on("pageerror", lambda error, faults=faults: faults.append(error.message))
        page.on("request", lambda own, faults=faults: faults.extend([own.url] * (not own.is_navigation_request())))
        page.goto(path.as_uri())
        if scripts and page.locator("#data").count():
            page.wait_for_selector("#selected:not(:empty)")
        test(page)
        page.close()
        assert not faults, faults
        print(f"ok: {test.__name__.replace('_', ' ')} ({path.parent.name}/{path.name})", flush=True)


def tests_of(module: ModuleType) -> list[Test]:
    """Its functions that take only a page."""
    functions = [own for own in vars(module).values() if inspect.isfunction(own) and own.__module__ == module.__name__]
    return [own for own in functions if list(inspect.signature(own).parameters) == ["page"]]


def run_tests(browser: Browser, binary: Path, folder: Path) -> None:
    def report_of(runs: str | Path, *flags: str) -> Path:
        fit(binary, folder, str(runs), *flags, *BRIEFLY)
        return folder / "reports" / Path(runs).stem / "index.html"

    write_runs(folder)
    few = report_of("runs.csv", "--model", "model.toml")
    check(browser, few, *tests_of(selecting), layout.dark_mode_reaches_the_page_and_every_plot)
    check(browser, few.parents[1] / "index.html", layout.the_index_leads_to_the_report_and_back)
    for name in ["predicted", "residuals", "order", "terms", "coefficients"]:
        check(browser, few.with_name(f"{name}.svg"), layout.a_plot_is_well_formed)

    *on_every_run, on_a_sample = tests_of(binned)
    write_many_runs(folder / "many.csv", sizes=6, plans=800)
    check(browser, report_of("many.csv", "--model", "model.toml"), *on_every_run)
    write_many_runs(folder / "most.csv", sizes=650, plans=200)
    check(browser, report_of("most.csv", "--model", "model.toml"), on_a_sample)

    shutil.copytree(REPOSITORY / "measurements" / "ddr4-2400", folder / "chip" / "memory")
    shutil.copy(folder / "runs.csv", folder / "chip")
    check(browser, report_of("chip", "--joint", "--model", "model.toml"), layout.a_chip_leads_to_each_kind_and_back)

    matmuls, plans = (report_of(REPOSITORY / "measurements" / name) for name in ["wormhole-n150", "wormhole-plans"])
    check(
        browser,
        matmuls,
        reviewing.the_worst_problem_and_fidelity_come_with_their_count_and_error,
        reviewing.each_prediction_has_its_own_name_in_the_table_and_the_plots,
        reviewing.a_rate_leads_to_the_runs_that_show_it,
        layout.it_works_in_a_notebooks_frame,
    )
    check(browser, matmuls, layout.without_scripts_it_has_plots_errors_by_label_and_runs, scripts=False)
    check(
        browser,
        plans,
        reviewing.the_rankings_labels_come_first,
        reviewing.every_name_that_the_page_prints_finds_its_runs,
        reviewing.a_timeline_has_fill_the_overlaps_and_drain_beside_the_runner_up,
    )
    small_panels = report_of(REPOSITORY / "measurements" / "ttsim-wormhole", "--correct=false").with_name("order.svg")
    check(browser, small_panels, layout.captions_of_the_order_plot_stay_apart)
    for path in sorted((folder / "reports").rglob("*.html")):
        check(browser, path, layout.nothing_is_clipped_on_a_phone_or_a_laptop)
        check(browser, path, layout.nothing_is_clipped_or_folded_away_on_paper)


def take_pictures(browser: Browser, binary: Path, folder: Path, images: Path) -> None:
    fit(binary, folder, str(REPOSITORY / "measurements" / "wormhole-plans"))
    page = browser.new_page(viewport={"width": 960, "height": 1400})
    page.goto((folder / "reports" / "wormhole-plans" / "index.html").as_uri() + "#x=measured")
    for name, (first, last) in {"residuals": ("#legend", "#plots"), "timeline": ("#timeline", "#timeline")}.items():
        page.wait_for_selector("#plots svg")
        top, bottom = (page.locator(part).bounding_box() for part in [first, last])
        height = bottom["y"] + bottom["height"] - top["y"]
        clip = {"x": top["x"] - 8, "y": top["y"] - 2, "width": top["width"] + 16, "height": height + 8}
        page.screenshot(path=images / f"{name}.png", full_page=True, clip=clip)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the calibrate binary")
    parser.add_argument("--pictures", type=Path, metavar="DIR", help="save the manual's pictures of a report instead")
    arguments = parser.parse_args()
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or sys.exit("chromium is not on PATH")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        if arguments.pictures:
            take_pictures(browser, arguments.binary.resolve(), Path(folder), arguments.pictures)
        else:
            run_tests(browser, arguments.binary.resolve(), Path(folder))


if __name__ == "__main__":
    main()
