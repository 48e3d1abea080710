"""Tests the report's page in headless Chromium: python tests/browser/report.py target/debug/calibrate"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Browser, Page, expect, sync_playwright

REPOSITORY = Path(__file__).resolve().parents[2]
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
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
    (folder / "runs.csv").write_text("\n".join(rows) + "\n")
    (folder / "model.toml").write_text(MODEL)


def hovering_a_point_names_its_run(page: Page) -> None:
    plot = page.locator("#residuals svg").first
    plot.locator("path", has_text=f"{HOSTILE} 4 (shape={HOSTILE}8)").first.hover()
    expect(page.locator("#tip")).to_be_visible()
    expect(page.locator("#tip")).to_contain_text(f"{HOSTILE} 4 (shape={HOSTILE}8)\nmeasured 2760 cycles")
    page.locator("h1").hover()
    expect(page.locator("#tip")).to_be_hidden()


def tables_sort_by_value_and_by_name(page: Page) -> None:
    table = page.locator("#coefficients table")
    names = table.locator("tbody td:first-child")
    # As text, the priors would sort 100, 2e-5, 9.
    table.get_by_role("button", name="Prior").click()
    expect(names).to_have_text(["c_byte", "c_op", "launch"])
    table.get_by_role("button", name="Prior").click()
    expect(names).to_have_text(["launch", "c_op", "c_byte"])
    table.get_by_role("button", name="Coefficient").press("Enter")
    expect(names).to_have_text(["c_byte", "c_op", "launch"])


def labels_stay_text(page: Page) -> None:
    expect(page.locator("#ranking table").first).to_contain_text(f"shape={HOSTILE}3")
    expect(page.locator("script")).to_have_count(1)
    assert not [text for text in page.locator("b").all_text_contents() if text.startswith("x")]


def the_page_fits_a_phone(page: Page) -> None:
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def the_index_leads_to_the_report(page: Page) -> None:
    page.get_by_role("link", name="runs").click()
    expect(page.locator("h1")).to_have_text("runs")


def a_plot_is_well_formed(page: Page) -> None:
    assert page.evaluate("document.documentElement.localName") == "svg"
    assert page.evaluate("document.querySelectorAll('parsererror, script, b').length") == 0


def check(browser: Browser, path: Path, test: Callable[[Page], None]) -> None:
    """Runs a test on a new page, which must log no error and ask for nothing but the page itself."""
    page = browser.new_page(offline=True)
    faults: list[str] = []
    page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("request", lambda request: None if request.is_navigation_request() else faults.append(request.url))
    page.goto(path.as_uri())
    test(page)
    page.close()
    assert not faults, faults
    print(f"ok: {test.__name__.replace('_', ' ')} ({path.name})")


def run_tests(browser: Browser, binary: Path, folder: Path) -> None:
    write_runs(folder)
    fit(binary, folder, "runs.csv", "--model", "model.toml", "--splits", "1", "--resamples", "20")
    report = folder / "reports" / "runs"
    for test in [hovering_a_point_names_its_run, tables_sort_by_value_and_by_name, labels_stay_text]:
        check(browser, report / "index.html", test)
    check(browser, report / "index.html", the_page_fits_a_phone)
    check(browser, report.parent / "index.html", the_index_leads_to_the_report)
    for name in ["predicted", "residuals", "order", "terms", "coefficients"]:
        check(browser, report / f"{name}.svg", a_plot_is_well_formed)


def take_screenshot(browser: Browser, binary: Path, folder: Path, png: Path) -> None:
    fit(binary, folder, str(REPOSITORY / "measurements" / "ttsim-wormhole"))
    page = browser.new_page(viewport={"width": 1100, "height": 900})
    page.goto((folder / "reports" / "ttsim-wormhole" / "index.html").as_uri())
    bottom = page.locator("#metrics").evaluate("section => section.getBoundingClientRect().bottom")
    page.screenshot(path=png, full_page=True, clip={"x": 0, "y": 0, "width": 1100, "height": bottom + 16})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the calibrate binary")
    parser.add_argument("--screenshot", type=Path, metavar="PNG", help="save the top of the ttsim report instead")
    arguments = parser.parse_args()
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or sys.exit("chromium is not on PATH")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        if arguments.screenshot:
            take_screenshot(browser, arguments.binary.resolve(), Path(folder), arguments.screenshot)
        else:
            run_tests(browser, arguments.binary.resolve(), Path(folder))


if __name__ == "__main__":
    main()
