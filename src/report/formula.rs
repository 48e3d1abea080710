//! The page's listing of the formula, which defines the terms that the rest of it names.

use maud::{Markup, html};

use super::plot::shortened;
use super::study::Study;

/// The terms that are shown, and the characters of each.
const MOST_TERMS: usize = 100;
const LONGEST_EXPRESSION: usize = 600;

pub(super) fn section(study: &Study) -> Markup {
    let (model, mappings) = (&study.card.model, &study.card.manifest.columns);
    if !model.has_formula() {
        return html! { p {
            "The times come from your own code, so this card cannot price by itself. Write its constants into that code with "
            code { "calibrate apply" } "."
        } };
    }
    let line = |name: &str, source: &str| {
        let source = shortened(&source.split_whitespace().collect::<Vec<_>>().join(" "), LONGEST_EXPRESSION);
        html! { dt { code { (shortened(name, LONGEST_EXPRESSION)) } } dd { code { "= " (source) } } }
    };
    let left_out = |count: usize| html! { @if count > MOST_TERMS { p.aside { "And " (count - MOST_TERMS) " more." } } };
    html! {
        dl.formula {
            (line(model.measured(), &model.predict.source))
            @for (name, source) in model.file.terms.iter().take(MOST_TERMS) { (line(name, source)) }
        }
        (left_out(model.file.terms.len()))
        @if !mappings.is_empty() {
            p { "These columns are computed from the table's own:" }
            dl.formula { @for (name, source) in mappings.iter().take(MOST_TERMS) { (line(name, source)) } }
            (left_out(mappings.len()))
        }
        p.aside { "Any other name is a coefficient, or a column of the table." }
    }
}
