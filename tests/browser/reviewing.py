"""A reviewer's questions, on the shipped runs."""

import re

from fits import mean_error, residuals
from playwright.sync_api import Page, expect
from reading import choose, column, expect_selected, search, selected_count


def the_worst_problem_and_fidelity_come_with_their_count_and_error(page: Page) -> None:
    rows = residuals(page)
    names = {
        "problem": lambda row: "m={m} n={n} k={k}".format(**row),
        "fidelity": lambda row: "fidelity=" + row["math_fidelity"].split(".")[-1],
    }
    for label, name in names.items():
        by_value = {value: [row for row in rows if name(row) == value] for value in map(name, rows)}
        value, worst = max(by_value.items(), key=lambda item: mean_error(item[1]))
        expect(page.locator("#follows")).to_contain_text(f"{value}: {mean_error(worst):.1f}% in {len(worst)} runs")
        choose(page, "by", label)
        cells = page.locator("#breakdown tbody tr").first.locator("td").all_text_contents()
        assert cells[:3] == [value, str(len(worst)), f"{mean_error(worst):.1f}%"], cells
        page.locator("#follows").get_by_role("link", name=value).click()
        expect_selected(page, worst)
    search(page, "math_fidelity=HiFi4")
    expect_selected(page, [row for row in rows if row["math_fidelity"].endswith("HiFi4")])


def each_prediction_has_its_own_name_in_the_table_and_the_plots(page: Page) -> None:
    rows = residuals(page)
    for number, (option, whose, name) in enumerate(
        [
            ("Held out", "when held out", "held_out"),
            ("The card", "by the card", "predicted"),
            ("The formula alone", "by the formula alone", "formula"),
        ],
        start=5,
    ):
        choose(page, "prediction", option)
        expect_selected(page, rows, name)
        expect(page.locator("#plots")).to_contain_text(f"Error {whose}")
        expect(page.locator("#runs th").nth(number - 1)).to_have_text(f"Predicted {whose}")
        row = next(row for row in rows if row["line"] == column(page, 3).first.inner_text().split()[-1])
        assert float(column(page, number).first.inner_text()) == float(f"{float(row[name]):.4g}")


def a_rate_leads_to_the_runs_that_show_it(page: Page) -> None:
    link = page.locator("#hardware tr", has_text="matrix_rates.HiFi4").get_by_role("link")
    count = int(link.inner_text().split()[0])
    link.click()
    assert selected_count(page) == count and all("HiFi4" in name for name in column(page, 1).all_text_contents())


def the_rankings_labels_come_first(page: Page) -> None:
    assert page.locator("[name=by] option").all_text_contents()[:3] == ["problem", "fp32_acc", "fidelity"]


def every_name_that_the_page_prints_finds_its_runs(page: Page) -> None:
    places = [
        "#follows li a",
        "#ranking td a[href^='#run-']",
        "#ranking details td:not(.number)",
        "#timeline .head span",
    ]
    for place in [*places, "#order small", "#next td a[href^='#run-']"]:
        names = page.locator(place).all_text_contents()
        assert names, place
        for name in names[:3]:
            search(page, name)
            assert 0 < selected_count(page) < (2 if "line" in name else 300), name


def a_timeline_has_fill_the_overlaps_and_drain_beside_the_runner_up(page: Page) -> None:
    expect(page.locator("#timeline .head b")).to_contain_text(["The card's pick", "The runner-up"])
    for stage, constant in [("cold_0", "f_fill"), ("compute", "pack_overlap"), ("move", "engine_balance")]:
        expect(page.locator(".stage", has_text=stage).first).to_contain_text(f"{constant} = ")
    expect(page.locator(".stage", has_text="drain_tiles")).to_contain_text("f_drain = ")
    page.locator("#plans [name=run]").select_option(index=7)
    expect(page.locator("#timeline .head b")).to_contain_text(["Another plan", "The card's pick"])
    line = re.search(r"line (\d+)", page.locator("#selection").inner_text())[1]
    row, end = next(row for row in residuals(page) if row["line"] == line), 0.0
    for stage in page.locator(".phase").all():
        lane, name = stage.locator("[data-plan='0']"), stage.locator("code").inner_text()
        assert abs(float(lane.locator("span").inner_text()) / float(row[name]) - 1) < 1e-3, name
        left, width = lane.locator("i").evaluate("bar => [bar.style.left, bar.style.width].map(parseFloat)")
        assert abs(left - end) < 0.2, name
        end = left + width
    assert abs(end - 100) < 0.2
