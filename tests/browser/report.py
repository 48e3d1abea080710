"""Tests the report's page in headless Chromium: python tests/browser/report.py target/debug/calibrate"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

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


# What lies beyond the edge of the page or of a box around it, and so is lost to a reader who does not scroll sideways.
# On paper, a box that scrolls down loses its rows too.
CLIPPED = """(onPaper) => {
  const lost = [];
  const edge = document.documentElement.clientWidth;
  if (document.documentElement.scrollWidth > edge) lost.push("the page");
  for (const element of document.querySelectorAll("main *:not(svg *)")) {
    const box = element.getBoundingClientRect();
    if (box.width === 0 || element.matches("input, select, option")) continue;
    const isTooWide = box.right > edge + 1 || box.left < -1 || element.scrollWidth > element.clientWidth + 1;
    const isTooTall = getComputedStyle(element).overflowY !== "visible" && element.scrollHeight > element.clientHeight + 1;
    if (isTooWide || (onPaper && isTooTall)) lost.push(`${element.localName}: ${element.textContent.slice(0, 60)}`);
  }
  return lost;
}"""
# A4 within the page's margins, in pixels.
PAPER_WIDTH = 703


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


def hover(target: Locator) -> None:
    """Scrolling hides the tip, and its event comes a frame late. So the page must settle first."""
    target.scroll_into_view_if_needed()
    target.evaluate("() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    target.hover()


def hovering_a_point_names_its_run(page: Page) -> None:
    plot = page.locator("#residuals svg").first
    hover(plot.locator("path", has_text=f"{HOSTILE} 4 (shape={HOSTILE}8)").first)
    expect(page.locator("#tip")).to_be_visible()
    expect(page.locator("#tip")).to_contain_text(f"{HOSTILE} 4 (shape={HOSTILE}8)\nmeasured 2760 cycles")
    expect(page.locator("#tip")).to_contain_text("runs.csv line 33")
    hover(page.locator("h1"))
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


def shown_runs(page: Page) -> Locator:
    return page.locator("#runs tbody tr:visible td:first-child")


def a_click_on_a_point_leads_to_every_run_under_it(page: Page) -> None:
    page.locator("#residuals svg").first.locator("path", has_text="twin").first.click(force=True)
    assert sorted(shown_runs(page).all_text_contents()) == ["twin a", "twin b"]
    expect(page.locator("#runs tr[aria-current]")).to_be_in_viewport()
    expect(page.locator("#selection")).to_contain_text("runs.csv line 3")
    page.get_by_role("button", name="Clear").click()
    expect(shown_runs(page)).to_have_count(34)
    page.go_back()
    expect(page.locator("#residuals svg").first).to_be_in_viewport()


def runs_are_worst_first_and_can_be_searched_and_filtered(page: Page) -> None:
    expect(page.locator("#runs tbody tr").first).to_contain_text("runs.csv line 11")
    for query, count in [
        ("line 3", 1),
        ("line 36", 1),
        ("TWIN", 2),
        (f"shape={HOSTILE}3", 4),
        ("shape=twin", 0),
        ("", 34),
    ]:
        page.get_by_label("Search").fill(query)
        expect(shown_runs(page)).to_have_count(count)
    page.get_by_label("Error").last.select_option("20")
    expect(shown_runs(page)).to_have_count(1)
    expect(page.locator("#residuals svg").first.locator("[data-run]:not(.dimmed)")).to_have_count(2)
    page.get_by_role("button", name="Clear").click()
    page.locator("#bottleneck").select_option("memory")
    assert set(page.locator("#runs tbody tr:visible td:nth-child(8)").all_text_contents()) == {"memory"}
    page.locator("#runs").get_by_role("button", name="Measured").click()
    times = [float(time) for time in page.locator("#runs tbody td:nth-child(4)").all_text_contents()]
    assert times == sorted(times)


def the_keyboard_leads_from_a_row_to_its_point_and_back(page: Page) -> None:
    page.locator("#runs").get_by_role("button", name="Note").focus()
    for key in ["Tab", "ArrowDown", "ArrowDown", "ArrowUp"]:
        page.keyboard.press(key)
    row = page.locator("#runs tbody tr").nth(1)
    expect(row).to_be_focused()
    page.keyboard.press("Enter")
    plot = page.locator("#residuals svg").first
    expect(plot.locator(".ring").first).to_be_in_viewport()
    mark = plot.locator(f"[data-run='{row.get_attribute('id').removeprefix('run-')}']").first
    assert centre(plot.locator(".ring").first) == centre(mark)
    page.keyboard.press("Enter")
    expect(row).to_be_focused()
    expect(row).to_be_in_viewport()


def centre(shape: Locator) -> list[int]:
    centre_of_box = "({x, y, width, height}) => [x + width / 2, y + height / 2].map(Math.round)"
    return shape.evaluate(f"shape => ({centre_of_box})(shape.getBBox())")


def a_wrong_pick_leads_to_its_run(page: Page) -> None:
    page.get_by_label("Search").fill("twin")
    page.locator("#ranking table a").first.click()
    expect(page.locator("#runs tr[aria-current]")).to_contain_text("wrong pick")
    expect(page.locator("#runs tr[aria-current]")).to_be_in_viewport()


def nothing_is_clipped_on_a_phone_or_a_laptop(page: Page) -> None:
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    for width in [390, 768, 1280]:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(CLIPPED, False) == [], (width, page.evaluate(CLIPPED, False))


def nothing_is_clipped_or_folded_away_on_paper(page: Page) -> None:
    page.emulate_media(media="print")
    page.set_viewport_size({"width": PAPER_WIDTH, "height": 1000})
    assert page.evaluate(CLIPPED, True) == [], page.evaluate(CLIPPED, True)
    # A long table of runs prints its first rows, and says how many more there are.
    printed = "document.querySelectorAll('tr:not(.unprinted) > td, details p')"
    assert page.evaluate(f"[...{printed}].every(cell => cell.checkVisibility())")
    if unprinted := page.locator("tr.unprinted").count():
        expect(page.locator("#unprinted")).to_contain_text(f"{unprinted} more are not printed")


def the_index_leads_to_the_report_and_back(page: Page) -> None:
    page.get_by_role("link", name="runs").click()
    expect(page.locator("h1")).to_have_text("runs")
    page.get_by_role("link", name="All reports").click()
    expect(page.locator("h1")).to_have_text("Calibration reports")


def a_chip_leads_to_each_kind_and_back(page: Page) -> None:
    for kind in ["</title><b>x", "demand"]:
        page.locator("#metrics").get_by_role("link", name=kind).click()
        expect(page.locator("h1")).to_have_text(f"chip: {kind}")
        expect(page.locator("#residuals svg").first).to_be_visible()
        page.get_by_role("link", name="The whole card").click()
        expect(page.locator("h1")).to_have_text("chip")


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
    print(f"ok: {test.__name__.replace('_', ' ')} ({path.parent.name}/{path.name})")


def run_tests(browser: Browser, binary: Path, folder: Path) -> None:
    write_runs(folder)
    fit(binary, folder, "runs.csv", "--model", "model.toml", "--splits", "1", "--resamples", "20")
    report = folder / "reports" / "runs"
    for test in [
        hovering_a_point_names_its_run,
        tables_sort_by_value_and_by_name,
        labels_stay_text,
        a_click_on_a_point_leads_to_every_run_under_it,
        runs_are_worst_first_and_can_be_searched_and_filtered,
        the_keyboard_leads_from_a_row_to_its_point_and_back,
        a_wrong_pick_leads_to_its_run,
    ]:
        check(browser, report / "index.html", test)
    check(browser, report.parent / "index.html", the_index_leads_to_the_report_and_back)
    shutil.copytree(REPOSITORY / "measurements" / "ddr4-2400", folder / "chip" / "memory")
    shutil.copy(folder / "runs.csv", folder / "chip")
    fit(binary, folder, "chip", "--joint", "--model", "model.toml", "--splits", "1", "--resamples", "20")
    check(browser, report.parent / "chip" / "index.html", a_chip_leads_to_each_kind_and_back)
    # Real runs have the widest tables.
    for name, corrects in [("wormhole-plans", "false"), ("wormhole-n150", "true")]:
        runs = str(REPOSITORY / "measurements" / name)
        fit(binary, folder, runs, f"--correct={corrects}", "--splits", "1", "--resamples", "20")
    for path in sorted(report.parent.rglob("*.html")):
        check(browser, path, nothing_is_clipped_on_a_phone_or_a_laptop)
        check(browser, path, nothing_is_clipped_or_folded_away_on_paper)
    for name in ["predicted", "residuals", "order", "terms", "coefficients"]:
        check(browser, report / f"{name}.svg", a_plot_is_well_formed)


def take_screenshot(browser: Browser, binary: Path, folder: Path, png: Path) -> None:
    fit(binary, folder, str(REPOSITORY / "measurements" / "wormhole-plans"))
    page = browser.new_page(viewport={"width": 1100, "height": 900})
    page.goto((folder / "reports" / "wormhole-plans" / "index.html").as_uri())
    bottom = page.locator("#metrics").evaluate("section => section.getBoundingClientRect().bottom")
    page.screenshot(path=png, full_page=True, clip={"x": 0, "y": 0, "width": 1100, "height": bottom + 16})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the calibrate binary")
    parser.add_argument(
        "--screenshot", type=Path, metavar="PNG", help="save the top of the Wormhole plans' report instead"
    )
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
