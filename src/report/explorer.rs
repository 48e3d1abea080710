//! The page's section on residuals. Its controls and empty boxes are for `script/`, and its plots are for paper and for
//! readers without scripts.

use maud::{Markup, html};

use super::html::{picture, table};
use super::prediction::Prediction;
use super::study::Study;
use super::{conclusion, labels, scatter};
use crate::text::counted;

pub(super) fn section(study: &Study, predicted: &str, residuals: &str) -> Markup {
    let breakdowns = labels::breakdowns(study);
    let times = study.predictions.iter().copied().flat_map(|by| study.predicted(by));
    let timeless = times.filter(|&&time| time <= 0.0).count();
    html! {
        (conclusion::of_errors(study, &breakdowns))
        div.scripted { (controls(study)) (boxes()) }
        div.unscripted {
            h3 { "Predicted against measured" }
            (picture(predicted, &html! {
                "The pale lines are 10% off."
                @if study.data.runs().len() > scatter::MOST_POINTS {
                    " The runs are binned in grey, darker where there are more; the " (scatter::WORST) " worst are points."
                }
            }))
            h3 { "What the errors follow" }
            (picture(residuals, &html! {
                "A title gives the share of the errors' variance that the quantity explains. "
                "The thick line is the median; where it leaves zero, the model may lack a term."
            }))
            @for breakdown in &breakdowns { (breakdown.table(study)) }
        }
        p.aside {
            "An " b { "error" } " is predicted / measured − 1, so below zero a prediction is too low. "
            b { "Mean error" } " ignores the sign, and " b { "bias" } " keeps it. "
            @if study.predictions.contains(&Prediction::HeldOut) {
                "A run's " b { "held-out" } " prediction is the median of the fits that did not see it. "
                "The verdict scores each of those splits apart, so its figure may differ a little. "
            }
            b { "The card" } " was fitted to all the runs"
            @if study.card.correction.is_some() { ", and " b { "the formula" } " is the card without its correction." }
            @else { ". It has no correction, so it is the formula." }
            @if timeless > 0 { " Drawn at the lower edge: " (counted(timeless, "prediction")) " of zero or less." }
        }
    }
}

fn controls(study: &Study) -> Markup {
    let name = |by: Prediction| match by {
        Prediction::HeldOut => "Held out",
        Prediction::Card if study.card.correction.is_none() => "The card (its formula)",
        Prediction::Card => "The card",
        Prediction::Formula => "The formula alone",
    };
    html! {
        form.controls #view {
            label { "Prediction" select name="prediction" {
                @for &by in &study.predictions { option value=(by.key()) { (name(by)) } }
            } }
            label { "Along the axis" select name="x" {} }
            label { "Label" select name="by" {} }
            label { "Show the label" select name="show" {
                option value="colour" { "as colours" }
                option value="split" { "as separate plots" }
            } }
        }
        form.controls #filters role="search" {
            label.grows { "Search" input name="search" type="search" placeholder="a name, m=64, k>512, line 51, outlier"; }
            label { "Range of" select name="range" {} }
            label.short { "From" input name="from" type="number" step="any"; }
            label.short { "To" input name="to" type="number" step="any"; }
            button type="button" data-clears { "Clear" }
        }
    }
}

fn boxes() -> Markup {
    html! {
        p.tally { b #selected role="status" {} small #against-verdict {} }
        ul #legend .legend {}
        div #plots .panels {}
        div #split .panels.small {}
        p.aside {
            "Click a point or a bin, or drag over several, to select runs; with Shift, to narrow the selection. "
            "A bin is darker where it has more runs, and has a colour if most of them do. "
            "The pale lines are 10% off, and the thick one is the median. "
            span #omitted {}
        }
        h3 #breakdown-title {}
        div #breakdown { (table(&["Value", ">Runs", ">Mean error", ">Bias", ">Range", ">Selected"], &html! {})) }
        p.aside { span #breakdown-cut {} " " button #more-values type="button" { "Show more" } }
    }
}

/// The bar that follows the reader while runs are selected.
pub(super) fn selection_bar() -> Markup {
    html! { div #selection hidden {
        p { b {} span {} }
        a href="#plots" { "Plots" } a href="#runs" { "Table" } a href="#time" { "Timeline" }
        button type="button" data-clears { "Clear" }
    } }
}
