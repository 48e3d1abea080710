"""Selecting runs, in the report of a few runs whose labels hold markup."""

from fits import HOSTILE, errors, residuals
from playwright.sync_api import Page, expect
from reading import choose, column, expect_selected, listed_rows, marks, on_screen, search, selected_count


def point_of(page: Page, query: str) -> tuple[float, float]:
    """Where on the screen a run is, in the plot of predicted against measured."""
    search(page, query)
    panel = page.locator("#plots svg").last
    mark = marks(panel)[0]
    search(page, "")
    return on_screen(panel, mark)


def hovering_a_point_names_its_run_and_each_prediction(page: Page) -> None:
    page.mouse.move(*point_of(page, "line 11"))
    row = next(row for row in residuals(page) if row["line"] == "11")
    held_out, card = (f"{float(row[name]):.4g}" for name in ["held_out", "predicted"])
    for text in [f"{HOSTILE} 2 (shape={HOSTILE}3)", "measured 1245 cycles", f"held out {held_out}", f"the card {card}"]:
        expect(page.locator("#tip")).to_contain_text(text)
    page.locator("h1").hover()
    expect(page.locator("#tip")).to_be_hidden()


def a_click_selects_every_run_under_it_and_a_double_click_no_other(page: Page) -> None:
    at = point_of(page, "twin")
    for click in [page.mouse.click, page.mouse.dblclick]:
        click(*at)
        assert sorted(column(page, 1).all_text_contents()) == ["twin a", "twin b"]
        page.keyboard.press("Escape")
        expect(column(page, 1)).to_have_count(34)


def a_selection_survives_back_and_can_be_linked_to(page: Page) -> None:
    page.mouse.click(*point_of(page, "twin"))
    choose(page, "prediction", "The card (its formula)")
    link, twins = page.url, [row for row in residuals(page) if row["shape"] == "twins"]
    page.get_by_label("Search").press_sequentially("line 11")
    assert selected_count(page) == 1
    page.go_back()
    expect_selected(page, twins, "predicted")
    page.locator("nav").get_by_role("link", name="Metrics").click()
    page.get_by_role("link", name="All reports").click()
    page.go_back()
    expect_selected(page, twins, "predicted")
    page.goto("about:blank")
    page.goto(link)
    expect_selected(page, twins, "predicted")
    expect(page.locator("#selected")).to_be_in_viewport()


def a_damaged_link_gives_the_usual_view(page: Page) -> None:
    page.goto(page.url + "#prediction=constructor&x=gone&by=%&sort=99&run=1e9&beside=x&within=1,x")
    page.reload()
    expect(page.locator("#selected")).to_have_text("None of 34 runs")
    page.get_by_role("button", name="Clear").first.click()
    expect_selected(page, residuals(page))


def a_search_matches_whole_names_lines_and_ranges(page: Page) -> None:
    for query, count in [
        ("line 3", 1),
        ("line 36", 1),
        ("TWIN", 2),
        ("twi", 2),
        (f"shape={HOSTILE}3", 4),
        ("shape=twin", 0),
        ("ops >= 240", 6),
        ("ops=500 bottleneck=math", 2),
        (f"{HOSTILE} 2 (shape={HOSTILE}2) at runs.csv line 7", 1),
        ("twin a or twin b (a tie)", 2),
        ("", 34),
    ]:
        search(page, query)
        assert selected_count(page) == column(page, 1).count() == count, query


def a_range_selects_the_same_runs_in_every_plot(page: Page) -> None:
    page.get_by_label("From").fill("20")
    rows = residuals(page)
    worst = [row for row, error in zip(rows, errors(rows), strict=True) if abs(error) >= 0.2]
    assert listed_rows(page) == worst and len(worst) == 1
    for plots in ["#plots svg >> nth=0", "#plots svg >> nth=1", "#order"]:
        assert len(marks(page.locator(plots))) == 1
    expect(page.locator("[data-selects]:not(.dimmed)")).to_have_count(1)
    choose(page, "range", "ops")
    page.get_by_label("To", exact=True).fill("40")
    expect_selected(page, [row for row in rows if 20 <= float(row["ops"]) <= 40])


def worst_first_returns_after_a_sort(page: Page) -> None:
    worst_first = column(page, 3).all_text_contents()
    assert worst_first[0] == "runs.csv line 11"
    page.locator("#runs").get_by_role("button", name="Measured").click()
    times = [float(time) for time in column(page, 4).all_text_contents()]
    assert times == sorted(times)
    page.get_by_role("button", name="Worst first").click()
    expect(column(page, 3)).to_have_text(worst_first)


def the_keyboard_leads_from_a_row_to_its_point_and_back(page: Page) -> None:
    page.locator("#runs").get_by_role("button", name="Note").focus()
    for key in ["Tab", "ArrowDown", "ArrowDown", "ArrowUp"]:
        page.keyboard.press(key)
    row, panel = page.locator("#runs tbody tr").nth(1), page.locator("#plots svg").last
    expect(row).to_be_focused()
    page.keyboard.press("Enter")
    expect(panel.locator(".ring")).to_be_in_viewport()
    ring = tuple(int(panel.locator(".ring").get_attribute(name)) for name in ["cx", "cy"])
    page.keyboard.press("Enter")
    expect(row).to_be_focused()
    expect(row).to_be_in_viewport()
    search(page, column(page, 3).nth(1).inner_text())
    assert marks(panel) == [ring]


def a_held_out_wrong_pick_leads_to_both_plans_and_their_timelines(page: Page) -> None:
    group = [row for row in residuals(page) if row["shape"] == f"{HOSTILE}3"]
    pair = [min(group, key=lambda row: float(row[name])) for name in ["held_out", "measured"]]
    search(page, "twin")
    page.locator("#wrong-held_out").get_by_role("link", name="Compare the two").first.dblclick()
    expect(page.locator("#timeline")).to_be_in_viewport()
    expect_selected(page, pair)
    expect(page.locator("#timeline .head b")).to_contain_text(["held-out pick", "fastest"])
    for plan, row in enumerate(pair):
        expect(page.locator("#timeline .head span").nth(plan)).to_contain_text(row["label"])
        lanes = [float(time) for time in page.locator(f"[data-plan='{plan}'] span").all_text_contents()]
        assert lanes[1:] == [float(f"{float(row[term]):.4g}") for term in ["math", "memory"]], lanes
    page.locator("#wrong-held_out").get_by_role("link", name=pair[0]["label"]).click()
    expect(page.locator("#runs tr[aria-current]")).to_contain_text("held-out wrong pick")
    expect(page.locator("#runs tr[aria-current]")).to_be_in_viewport()


def labels_stay_text(page: Page) -> None:
    choose(page, "show", "as separate plots")
    choose(page, "x", "shape")
    for place in ["#ranking table >> nth=0", "#legend", "#split", "#breakdown", "#order", "#plans"]:
        expect(page.locator(place)).to_contain_text(f"shape={HOSTILE}3")
    expect(page.locator("script")).to_have_count(2)
    assert not [text for text in page.locator("b").all_text_contents() if text.startswith("x")]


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
    for _ in range(2):
        table.get_by_role("button", name="Coefficient").click()
    expect(names).to_have_text(["launch", "c_op", "c_byte"])
