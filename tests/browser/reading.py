"""What a reader does on a page, and what the reader then sees."""

import re

from fits import mean_error, residuals
from playwright.sync_api import Locator, Page, expect


def settle(target: Locator) -> None:
    """Scrolling hides the tip, and its event comes a frame late."""
    target.evaluate("target => target.scrollIntoView({block: 'center'})")
    target.evaluate("() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def marks(panel: Locator, selector: str = ".points:not(.dimmed)") -> list[tuple[float, float]]:
    """The centres of a panel's marks, in its own pixels."""
    offset = 3.5 if "bins" in selector else 0
    outlines = "".join(path.get_attribute("d") for path in panel.locator(selector).all())
    return [(int(x) + offset, int(y) + offset) for x, y in re.findall(r"M(\d+) (\d+)", outlines)]


def on_screen(panel: Locator, mark: tuple[float, float]) -> tuple[float, float]:
    settle(panel)
    place = "(svg, [x, y]) => (({x, y}) => [x, y])(new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()))"
    return tuple(panel.evaluate(place, mark))


def drag(panel: Locator, start: tuple[float, float], end: tuple[float, float]) -> None:
    mouse, start, end = panel.page.mouse, on_screen(panel, start), on_screen(panel, end)
    mouse.move(*start)
    mouse.down()
    mouse.move(*end, steps=3)
    mouse.up()


def search(page: Page, query: str) -> None:
    page.get_by_label("Search").fill(query)


def choose(page: Page, name: str, label: str) -> None:
    page.locator(f"select[name={name}]").select_option(label=label)


def column(page: Page, number: int) -> Locator:
    return page.locator(f"#runs tbody td:nth-child({number})")


def selected_count(page: Page) -> int:
    said = page.locator("#selected").inner_text()
    return 0 if said.startswith("None") else int(re.search(r"\d+", said)[0])


def listed_rows(page: Page) -> list[dict[str, str]]:
    """The rows of residuals.csv that the table lists, once it shows them all."""
    while page.locator("#more-runs").is_visible():
        page.locator("#more-runs").click()
    by_line = {row["line"]: row for row in residuals(page)}
    return [by_line[place.split()[-1]] for place in column(page, 3).all_text_contents()]


def expect_selected(page: Page, rows: list[dict[str, str]], prediction: str = "held_out") -> None:
    """The page gives the count and the mean error of these rows."""
    expect(page.locator("#selected")).to_contain_text(re.compile(rf"^(All )?{len(rows)} "))
    said = float(re.search(r"mean error ([\d.]+)%", page.locator("#selected").inner_text())[1])
    assert abs(said - mean_error(rows, prediction)) < 0.06, (said, mean_error(rows, prediction))
