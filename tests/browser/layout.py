"""How the pages look on a phone, on paper, in the dark and without scripts, and how they lead to each other."""

from itertools import pairwise
from pathlib import Path

from playwright.sync_api import Page, expect

# What lies beyond the edge of the page or of a box around it, and so is lost to a reader who does not scroll sideways.
# On paper, a box that scrolls down loses its rows too.
CLIPPED = """(onPaper) => {
  const lost = [];
  const edge = document.documentElement.clientWidth;
  if (document.documentElement.scrollWidth > edge) lost.push("the page");
  for (const element of document.querySelectorAll("main *:not(svg *)")) {
    const box = element.getBoundingClientRect();
    if (box.width === 0 || element.matches("input, select, option, .lane *")) continue;
    const isTooWide = box.right > edge + 1 || box.left < -1 || element.scrollWidth > element.clientWidth + 1;
    const isTooTall = getComputedStyle(element).overflowY !== "visible" && element.scrollHeight > element.clientHeight + 1;
    if (isTooWide || (onPaper && isTooTall)) lost.push(`${element.localName}: ${element.textContent.slice(0, 60)}`);
  }
  return lost;
}"""
# A4 within the page's margins, in pixels.
PAPER_WIDTH = 703


def nothing_is_clipped_on_a_phone_or_a_laptop(page: Page) -> None:
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    for width in [390, 768, 1280]:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(CLIPPED, False) == [], (width, page.evaluate(CLIPPED, False))


def nothing_is_clipped_or_folded_away_on_paper(page: Page) -> None:
    page.emulate_media(media="print")
    page.set_viewport_size({"width": PAPER_WIDTH, "height": 1000})
    assert page.evaluate(CLIPPED, True) == [], page.evaluate(CLIPPED, True)
    printed = "document.querySelectorAll('td:not(.scripted td), details p, figure svg')"
    assert page.evaluate(f"[...{printed}].every(part => part.checkVisibility())")


def captions_of_the_order_plot_stay_apart(page: Page) -> None:
    boxes = page.evaluate("[...document.querySelectorAll('text')].map(text => text.getBoundingClientRect().toJSON())")
    captions = sorted((round(box["top"]), box["left"], box["right"]) for box in boxes if box["width"] > 60)
    neighbours = [(a, b) for a, b in pairwise(captions) if a[0] == b[0]]
    assert len(neighbours) > 20 and all(b[1] - a[2] > 6 for a, b in neighbours)


def dark_mode_reaches_the_page_and_every_plot(page: Page) -> None:
    def brightness(selector: str, name: str) -> float:
        colour = page.locator(selector).first.evaluate("(part, name) => getComputedStyle(part)[name]", name)
        return sum(map(float, colour[4:-1].split(","))) / 3

    for scheme, sign in [("light", 1), ("dark", -1)]:
        page.emulate_media(color_scheme=scheme)
        for behind in [brightness("#residuals", "backgroundColor"), brightness("#time svg rect", "fill")]:
            for text in [("h2:not(.banner *)", "color"), ("#plots text", "fill"), ("#time svg text", "fill")]:
                assert sign * (behind - brightness(*text)) > 120, (scheme, text)


def without_scripts_it_has_plots_errors_by_label_and_runs(page: Page) -> None:
    expect(page.locator("#residuals figure svg:visible")).to_have_count(2)
    expect(page.get_by_role("heading", name="Error when held out, by fidelity")).to_be_visible()
    expect(page.locator("#runs tbody tr")).to_have_count(88)
    expect(page.locator("#timeline")).to_be_visible()
    expect(page.locator("select:visible")).to_have_count(0)


def it_works_in_a_notebooks_frame(page: Page) -> None:
    source = Path(page.url.removeprefix("file://")).read_text().replace("<head>", '<head><base href="about:srcdoc">', 1)
    page.goto("about:blank")
    page.set_content('<iframe sandbox="allow-scripts" style="width:100%;height:700px"></iframe>')
    page.locator("iframe").evaluate("(frame, source) => frame.srcdoc = source", source)
    frame = page.frame_locator("iframe")
    expect(frame.locator("#selected")).to_contain_text("All 88 runs")
    frame.locator("#follows li a").first.click()
    expect(frame.locator("#selected")).to_contain_text("5 of 88 runs")


def the_index_leads_to_the_report_and_back(page: Page) -> None:
    page.get_by_role("link", name="runs").click()
    expect(page.locator("h1")).to_have_text("runs")
    page.get_by_role("link", name="All reports").click()
    expect(page.locator("h1")).to_have_text("Calibration reports")


def a_chip_leads_to_each_kind_and_back(page: Page) -> None:
    for kind in ["</title><b>x", "demand"]:
        page.locator("#metrics").get_by_role("link", name=kind).click()
        expect(page.locator("h1")).to_have_text(f"chip: {kind}")
        expect(page.locator("#plots svg").first).to_be_visible()
        page.get_by_role("link", name="The whole card").click()
        expect(page.locator("h1")).to_have_text("chip")


def a_plot_is_well_formed(page: Page) -> None:
    assert page.evaluate("document.documentElement.localName") == "svg"
    assert page.evaluate("document.querySelectorAll('parsererror, script, b').length") == 0
