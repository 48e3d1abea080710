//! The page over all data sets.

use maud::html;

use super::html::{self, badge, keyed, share};
use super::names::PAGE;
use super::replaced::Replaced;
use super::verdict::{self, Grade, Verdict};
use crate::card::fields::Card;
use crate::text::counted;

/// The address of a data set's report, whatever characters its name has.
fn link(name: &str) -> String {
    let encoded = name.bytes().map(|byte| match byte {
        b'-' | b'_' | b'.' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    });
    format!("{}/{}", encoded.collect::<String>(), PAGE)
}

pub(super) fn page(cards: &[Card]) -> String {
    let rows = html! { @for card in cards {
        @let verdict = Verdict::new(card, Replaced::Nothing);
        @let scores = card.metrics.held_out.as_ref().map(|held| held.scores).unwrap_or_default();
        @let (fitted, free) = verdict::determined(card);
        tr {
            td.key data-sort=(card.name) {
                a href=(link(&card.name)) { b { (card.name) } } small { "model " code { (card.model.name()) } }
            }
            td data-sort=(verdict.grade as u8) {
                (badge(verdict.grade, html! { (verdict.grade.sign()) " " (verdict.grade.headline()) }))
                @for reason in verdict.reasons.iter().filter(|reason| reason.grade < Grade::Note) {
                    small { (reason.text) }
                }
            }
            (keyed(Some(card.runs.used as f64), card.runs.used))
            (share(scores.regret)) (share(scores.pair_accuracy)) (share(scores.mape))
            (keyed(Some(fitted as f64 / free.max(1) as f64), format!("{fitted} of {free}")))
        }
    } };
    let headings = ["Data set", "Verdict", ">Runs", ">Regret", ">Pair accuracy", ">Mean error", ">Determined"];
    let body = html! {
        header { p.eyebrow { "calibrate" } h1 { "Calibration reports" } p { (counted(cards.len(), "data set")) } }
        section {
            (html::table(&headings, &rows))
            p.aside {
                "Regret, pair accuracy and mean error are held out. "
                "A dash means that nothing was ranked, or nothing held out. "
                "Determined counts the coefficients that the runs settle, of those that are not fixed."
            }
        }
    };
    html::document("Calibration reports", &body)
}
