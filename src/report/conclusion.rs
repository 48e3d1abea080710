//! What the errors follow, and where they are largest, in words.

use maud::{Markup, html};

use super::address;
use super::columns::key_of_followed;
use super::hover::signed;
use super::html::prose;
use super::labels::Breakdown;
use super::study::Study;
use crate::judge::detail::ErrorTrend;
use crate::judge::finding::FindingKind;
use crate::text::{counted, percent};

/// A quantity that explains this share of the variance points to a missing term.
const TELLING: f64 = 0.25;

pub(super) fn of_errors(study: &Study, breakdowns: &[Breakdown]) -> Markup {
    let trend = study.follows.first().and_then(|found| Some((found, found.noticeable()?)));
    let lack_of_fit = study.card.findings.iter().find(|finding| finding.kind == FindingKind::LackOfFit);
    html! { div.conclusion #follows {
        p {
            @if let Some((found, trend)) = &trend {
                (of_trend(trend)) " "
                a.scripted href=(address::of_axis(study.formula(), &key_of_followed(found))) { "Plot it" }
            } @else if let Some(finding) = lack_of_fit {
                b { (prose(&finding.headline)) } " See the " a href="#findings" { "findings" } "."
            } @else if study.card.runs.totals.is_some() {
                "A total has no one value in a column, so the errors are not compared with any."
            } @else {
                b { "No column, term or simple product explains the formula's errors" }
                " by more than chance could, among so many quantities."
            }
        }
        @if !breakdowns.is_empty() {
            p { "The largest mean error " (study.main.whose()) ":" }
            ul { @for Breakdown { label, worst, .. } in breakdowns {
                @let [least, _, most] = worst[0].signed;
                li {
                    @if !worst[0].text.starts_with(&format!("{label}=")) { (label) " " } (worst[0].link()) ": " b { (percent(worst[0].mean_error)) } " in " (counted(worst[0].runs, "run"))
                    " (" (signed(least)) @if worst[0].runs > 1 { " to " (signed(most)) } ")"
                }
            } }
        }
    } }
}

fn of_trend(trend: &ErrorTrend) -> Markup {
    html! {
        b { "The formula's errors follow " code { (trend.quantity) } ":" } " " (trend.direction()) ". "
        (format!("That explains {:.0}% of their variance", 100.0 * trend.explained))
        @if trend.explained >= TELLING {
            ", so the formula probably lacks a term; " code { "calibrate propose" } " searches for one."
        } @else { ", so one more term would not remove the errors." }
    }
}
