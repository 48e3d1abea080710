//! The page over all data sets.

use maud::{Markup, html};

use super::address::encoded;
use super::html::{self, badge, keyed, prose, share};
use super::names::PAGE;
use super::verdict;
use crate::card::fields::Card;
use crate::card::remark::Weight;
use crate::judge::metrics::Metrics;
use crate::text::{counted, excerpt, names, percent};
use crate::validation::score::Scores;

/// A held-out score, or that of each kind in a joint card.
fn score(card: &Card, of: fn(&Scores) -> Option<f64>) -> Markup {
    let held_out = |metrics: &Metrics| of(&metrics.held_out.as_ref()?.scores);
    let kinds: Vec<_> = card.kinds.iter().filter_map(|(name, own)| Some((name, held_out(&own.metrics)?))).collect();
    match kinds.first() {
        None => share(held_out(&card.metrics)),
        Some(&(_, first)) => keyed(
            Some(first),
            html! { @for (name, score) in kinds { div { span.quiet { (excerpt(name.as_bytes())) } " " (percent(score)) } } },
        ),
    }
}

/// `notes` are sentences on the cards that are not current, or are left out.
pub(crate) fn page(cards: &[&Card], notes: &[String]) -> String {
    let rows = html! { @for card in cards {
        @let (weight, headline) = verdict::shown(card.verdict.grade);
        @let (quotable, free) = (card.quotable(), card.determined().1);
        tr {
            td.key data-sort=(card.name) {
                a href={ (encoded(&card.name)) "/" (PAGE) } { b { (card.name) } }
                small { (prose(&format!("{} {}", if card.is_joint() { "kinds" } else { "model" }, names(card.kind_names())))) }
            }
            td.wide data-sort=(weight as u8) {
                (badge(weight, html! { (weight.sign()) " " (headline) }))
                @for remark in card.remarks().iter().filter(|remark| remark.weight < Weight::Note) {
                    small { (prose(&remark.text)) }
                }
            }
            (keyed(Some(card.sum_over_kinds(|runs| runs.used) as f64), card.sum_over_kinds(|runs| runs.used)))
            (score(card, |own| own.regret)) (score(card, |own| own.pair_accuracy)) (score(card, |own| own.mape))
            (keyed(Some(quotable as f64 / free.max(1) as f64), html! {
                (quotable) " of " (free)
                @if let Some(doubt) = verdict::doubt_on_coefficients(card) { div { small { (doubt) } } }
            }))
        }
    } };
    let headings = ["Data set", "Verdict", ">Runs", ">Regret", ">Pair accuracy", ">Mean error", ">To quote"];
    let body = html! {
        header { p.eyebrow { "calibrate" } h1 { "Calibration reports" } p { (counted(cards.len(), "data set")) } }
        section {
            @for note in notes { p { (prose(note)) } }
            (html::table(&headings, &rows))
            p.aside {
                "Regret, pair accuracy and mean error are held out. "
                "A dash means that nothing was ranked, or nothing held out. "
                "To quote counts the free coefficients that the runs determine, in a formula that fits them and was not drafted."
            }
        }
    };
    html::document("Calibration reports", &body, None)
}
