"""Selecting among so many runs that the plots bin them."""

import re

from fits import mean_error, residuals
from playwright.sync_api import Page, expect
from reading import choose, drag, expect_selected, listed_rows, marks, on_screen, search, selected_count

BINS = ".bins:not(.dimmed)"


def a_click_on_a_bin_of_each_panel_lists_its_runs(page: Page) -> None:
    choose(page, "by", "mode")
    choose(page, "show", "as separate plots")
    panels = page.locator(".panels svg").all()
    assert len(panels) == 2 + 2 + 6
    for panel in panels:
        bins = marks(panel, BINS)
        x, y = bins[len(bins) // 2]
        page.mouse.click(*on_screen(panel, (x, y)))
        rows, points = listed_rows(page), marks(panel)
        assert len(rows) == len(points) > 0 and all(abs(a - x) <= 3.5 and abs(b - y) <= 3.5 for a, b in points)
        expect_selected(page, rows)
        assert len(marks(page.locator("#order"))) == len(marks(page.locator("#plots"))) / 2 == len(rows)
        page.keyboard.press("Escape")


def a_click_on_a_bar_selects_the_runs_that_it_stands_for(page: Page) -> None:
    bar = page.locator("[data-selects]").nth(150)
    least, most = map(float, re.search(r"runs of (\S+) to (\S+)", bar.locator("title").text_content()).groups())
    bar.click()
    expect_selected(page, [row for row in residuals(page) if least <= float(row["measured"]) <= most])
    assert 1 <= page.locator("[data-selects]:not(.dimmed)").count() <= 3


def a_drag_selects_the_runs_in_its_box_and_shift_narrows_them(page: Page) -> None:
    choose(page, "x", "ops")
    panel = page.locator("#plots svg").first
    drag(panel, (300, 2), (400, 360))
    rows = listed_rows(page)
    least, most = (end(float(row["ops"]) for row in rows) for end in [min, max])
    everything = residuals(page)
    assert 100 < len(rows) == sum(least <= float(row["ops"]) <= most for row in everything) < len(everything) / 2
    choose(page, "by", "mode")
    page.locator("#breakdown").get_by_role("button", name="mode=slow").click(modifiers=["Shift"])
    expect_selected(page, [row for row in rows if row["mode"] == "slow"])


def a_search_dims_the_bins(page: Page) -> None:
    panel = page.locator("#plots svg").last
    before = len(marks(panel, BINS))
    assert not marks(panel, ".bins.dimmed")
    search(page, "ops<100")
    assert not marks(panel, BINS) and 0.8 * before < len(marks(panel, ".bins.dimmed")) <= before
    assert len(marks(panel)) == selected_count(page) == sum(float(row["ops"]) < 100 for row in residuals(page))


def a_sample_estimates_the_count_and_the_error(page: Page) -> None:
    expect(page.locator("#omitted")).to_contain_text("an even sample")
    search(page, "shape<=100")
    rows, said = [row for row in residuals(page) if int(row["shape"]) <= 100], page.locator("#selected").inner_text()
    assert said.startswith("About ") and abs(selected_count(page) / len(rows) - 1) < 0.02, said
    assert abs(float(re.search(r"error ([\d.]+)%", said)[1]) - mean_error(rows, "predicted")) < 0.2, said
