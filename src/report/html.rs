//! What the pages share: their shell, and cells that sort.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::script;
use crate::card::remark::Weight;
use crate::text::{figure, interval_or_limit, percent};

/// The page may load nothing from anywhere.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

const STYLE: &str = concat!(
    include_str!("style/colours.css"),
    include_str!("style/page.css"),
    include_str!("style/explorer.css"),
    include_str!("style/narrow.css"),
);

pub(super) const TITLE_END: &str = " · calibrate";

/// With `runs` for it, the page also has the script that explores them.
pub(super) fn document(title: &str, body: &Markup, runs: Option<Markup>) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                link rel="icon" href="data:,";
                title { (title) (TITLE_END) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                main { (body) }
                div #tip role="tooltip" hidden {}
                @if let Some(runs) = &runs { (runs) }
                script type="module" { (PreEscaped(script::source(runs.is_some()))) }
            }
        }
    };
    // A line for each row keeps the diff of a committed report readable.
    page.0.replace("</tr>", "</tr>\n").replace("</section>", "</section>\n") + "\n"
}

/// A table that sorts by any column. A heading that starts with `>` is over numbers.
pub(super) fn table(headings: &[&str], rows: &Markup) -> Markup {
    // A narrow screen has no room for columns, and labels each cell from these.
    let labels =
        (1..).zip(headings).map(|(place, heading)| format!("--h{place}:\"{}\";", heading.trim_start_matches('>')));
    html! {
        div.scroll { table style=(labels.collect::<String>()) {
            thead { tr { @for heading in headings {
                th.number[heading.starts_with('>')] scope="col" {
                    button type="button" { (heading.trim_start_matches('>')) }
                }
            } } }
            tbody { (rows) }
        } }
    }
}

/// A plot at the page's width. On a narrow screen the reader may enlarge it, and scroll.
pub(super) fn picture(svg: &str, caption: &Markup) -> Markup {
    html! { figure {
        label.enlarge { input type="checkbox"; " Enlarge" }
        div.scroll { (PreEscaped(svg)) }
        figcaption { (caption) }
    } }
}

/// A cell that shows `shown` and sorts by `value`.
pub(super) fn keyed(value: Option<f64>, shown: impl maud::Render) -> Markup {
    html! { td.number data-sort=(value.map(|value| format!("{value:.6e}")).unwrap_or_default()) { (shown) } }
}

pub(super) fn number(value: Option<f64>) -> Markup {
    keyed(value, value.map_or("–".to_owned(), figure))
}

pub(super) fn interval(low: Option<f64>, high: Option<f64>) -> Markup {
    keyed(low.or(high), low.or(high).map_or("–".to_owned(), |_| interval_or_limit(low, high)))
}

pub(super) fn share(value: Option<f64>) -> Markup {
    keyed(value, value.map_or("–".to_owned(), percent))
}

impl Weight {
    pub(super) fn class(self) -> &'static str {
        ["bad", "warn", "note", "good"][self as usize]
    }

    /// A sign that does not rest on colour.
    pub(super) fn sign(self) -> &'static str {
        ["✕", "!", "i", "✓"][self as usize]
    }
}

pub(super) fn badge(weight: Weight, text: impl maud::Render) -> Markup {
    html! { span.badge.(weight.class()) { (text) } }
}

/// A message, with the names that it has in backticks set as code.
pub(super) fn prose(message: &str) -> Markup {
    let paired = message.matches('`').count().is_multiple_of(2);
    html! {
        @if paired {
            @for (index, part) in message.split('`').enumerate() {
                @if index % 2 == 1 { code { (part) } } @else { (part) }
            }
        } @else { (message) }
    }
}

/// Says so where only the first `most` of `count` are shown.
pub(super) fn cut(count: usize, most: usize, which: &str) -> Markup {
    html! { @if count > most { " Only the " (which) " " (most) " of " (count) " are shown." } }
}
