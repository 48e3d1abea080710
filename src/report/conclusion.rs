//! What the errors follow, in words.

use maud::{Markup, html};

use super::quantities::Followed;
use super::study::Study;
use super::trend::Trend;
use crate::stats;
use crate::text::{figure, percent};

/// A quantity that explains this share of the variance points to a missing term.
const TELLING: f64 = 0.25;
/// A trend whose bands' errors differ by less than a point is not worth a term.
const NOTICEABLE: f64 = 0.01;

pub(super) fn of_errors(study: &Study) -> Markup {
    let whose = if study.left_over.is_some() { "The formula's errors" } else { "The errors" };
    let (strongest, left_over) = (study.follows.first(), study.left_over.as_ref().map(|follows| follows.first()));
    html! {
        p.conclusion {
            @if let Some((found, [under, over])) = strongest.and_then(noticeable) {
                b { (whose) " follow " code { (found.name) } " most: it explains " (share(&found.trend)) " of their variance." }
                " A typical prediction is " (off_by(under.1)) " where that quantity is " (value(study, found, under.0))
                ", and " (off_by(over.1)) " where it is " (value(study, found, over.0)) ". "
                @if found.trend.explained >= TELLING {
                    "The formula probably lacks a term in it; " code { "calibrate propose" } " searches for one."
                } @else { "It explains little, so one more term would not remove the errors." }
            } @else if study.card.runs.totals.is_some() {
                "A total has no one value in a column, so the errors are not compared with any."
            } @else {
                b { "No column, term or simple product stands out in " (whose.to_lowercase()) "." }
                " Any trend below is too small to matter, or is one that chance could give among so many quantities."
            }
        }
        @if let Some(left_over) = left_over {
            p {
                @if let Some((found, _)) = left_over.and_then(noticeable) {
                    "What the correction leaves follows " code { (found.name) } ", which explains " (share(&found.trend)) "."
                } @else { "Nothing stands out in what the correction leaves." }
            }
        }
    }
}

/// A real trend that is large enough to matter, with the bands that are predicted lowest and highest.
fn noticeable(found: &Followed) -> Option<(&Followed, [(f64, f64); 2])> {
    let medians = stats::sorted_by(found.medians.clone(), |median| median.1);
    let ends = [*medians.first()?, *medians.last()?];
    (found.is_real && ends[1].1 - ends[0].1 > NOTICEABLE).then_some((found, ends))
}

pub(super) fn share(trend: &Trend) -> String {
    format!("{:.0}%", 100.0 * trend.explained)
}

/// A ratio of predicted to measured time, in words.
fn off_by(ratio: f64) -> String {
    format!("{} too {}", percent((ratio - 1.0).abs()), if ratio < 1.0 { "low" } else { "high" })
}

fn value(study: &Study, found: &Followed, value: f64) -> String {
    found.column.and_then(|column| study.word(column, value)).unwrap_or_else(|| format!("about {}", figure(value)))
}
