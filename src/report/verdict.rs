//! The top of a page: the card's verdict, its main scores and the reasons.

use maud::{Markup, html};

use super::html::prose;
use super::replaced::Replaced;
use crate::card::fields::Card;
use crate::card::remark::{Remark, Weight, brief, unit};
use crate::gate::Grade;
use crate::judge::against_default::AgainstDefault;
use crate::text::percent;
use crate::validation::score::Scores;

/// One set of scores is worse than another if its regret or mean error is higher by a point.
const NOTICEABLE: f64 = 0.01;

/// How a grade is shown, and its headline.
pub(super) fn shown(grade: Grade) -> (Weight, &'static str) {
    match grade {
        Grade::Reject => (Weight::Reject, "Do not accept this card"),
        Grade::Check => (Weight::Check, "Check before you accept"),
        Grade::Accept => (Weight::Accept, "Accept this card"),
    }
}

/// With `is_part`, the card is of one kind of runs in a joint one, whose other kinds may be worse.
pub(super) fn section(card: &Card, replaced: Replaced, is_part: bool) -> Markup {
    let (weight, headline) = shown(card.verdict.grade);
    let item = |Remark { weight, section, text }: &Remark| {
        // A correction and a default are on their own kind's page.
        let section = if card.is_joint() && matches!(*section, "correction" | "default") { "metrics" } else { section };
        html! { li.(weight.class()) {
            span.sign aria-hidden="true" { (weight.sign()) } a href={ "#" (section) } { (prose(text)) }
        } }
    };
    html! { section #verdict .(weight.class()) data-grade=(card.verdict.grade.to_string()) {
        div.banner {
            span.sign aria-hidden="true" { (weight.sign()) }
            div { h2 { (headline) @if is_part { ", for these runs" } } p { (prose(&summary(card))) } }
        }
        dl.tiles { @for tile in tiles(card) { (tile) } }
        ul.reasons { @for remark in &card.remarks() { (item(remark)) } }
        @if let Some(old) = replaced.scores() { ul.reasons.apart { (item(&against_replaced(card, &old))) } }
    } }
}

/// What the card does on runs that it never saw.
fn summary(card: &Card) -> String {
    let worst = card.each_kind().into_iter().max_by(|a, b| error_of(&a.1).total_cmp(&error_of(&b.1)));
    if let Some((name, worst)) = worst.filter(|_| card.is_joint()) {
        return format!("Its errors are largest for `{name}`. {}", summary(&worst));
    }
    let (scores, runs) = match &card.metrics.held_out {
        Some(held) => (&held.scores, format!("On {} that it never saw", unit(held))),
        None => (&card.metrics.fit, "On the runs that it was fitted to".to_owned()),
    };
    let picks = scores.regret.map(|regret| format!("its pick is {} slower than the best, and ", percent(regret)));
    let basis = scores.basis().map(|basis| format!(" The ranking scores rest on {basis}.")).unwrap_or_default();
    format!("{runs}, {}its times are off by {}, on average.{basis}", picks.unwrap_or_default(), percent(scores.mape))
}

/// Why fewer coefficients may be quoted than the runs determine.
pub(super) fn doubt_on_coefficients(card: &Card) -> Option<&'static str> {
    if card.drafted {
        Some("the formula was drafted")
    } else {
        card.model_misses().then_some("a model misses the runs")
    }
}

fn error_of(card: &Card) -> f64 {
    card.metrics.main_scores().mape.unwrap_or_default()
}

fn tiles(card: &Card) -> Vec<Markup> {
    let tile = |name: &str, value: String, beside: &str| {
        html! { div { dt { (name) } dd { b { (value) } small { (beside) } } } }
    };
    let score = |name: &str, of: fn(&Scores) -> Option<f64>| {
        let (value, name, beside) = match &card.metrics.held_out {
            Some(held) => (
                of(&held.scores)?,
                format!("{name}, held out"),
                match &held.baselines.formula {
                    Some(formula) => format!("formula alone: {}", percent(of(formula))),
                    None if card.drafted => "by a drafted formula".to_owned(),
                    None => format!("unfitted priors: {}", percent(of(&held.baselines.priors))),
                },
            ),
            None => (of(&card.metrics.fit)?, format!("{name}, on the training runs"), "not held out".to_owned()),
        };
        Some(tile(&name, percent(value), &beside))
    };
    let (free, standing) = (card.determined().1, doubt_on_coefficients(card).unwrap_or("determined by the runs"));
    let coefficients =
        (free > 0).then(|| tile("Coefficients to quote", format!("{} of {free}", card.quotable()), standing));
    if card.is_joint() {
        let of_kind = |(name, own): (&str, Card)| {
            let scored_on = if own.metrics.held_out.is_some() { "held out" } else { "on the training runs" };
            tile(&format!("Mean error, {scored_on}"), percent(error_of(&own)), name)
        };
        return card.each_kind().into_iter().map(of_kind).chain(coefficients).collect();
    }
    let against_default = card.metrics.held_out.as_ref().and_then(|held| held.against_default.as_ref());
    let speedup = against_default.map(|AgainstDefault { best, .. }| {
        tile(
            "Over the default, held out",
            format!("{:.2}×", best.speedup),
            &format!("{} get slower", percent(best.slower)),
        )
    });
    let tiles = [
        score("Regret", |scores| scores.regret),
        score("Pair accuracy", |scores| scores.pair_accuracy),
        score("Mean error", |scores| scores.mape),
        speedup.or_else(|| match &card.stability {
            Some(stability) => Some(tile("Decision stability", percent(stability.mean), "of resampled picks agree")),
            None => score("Median error", |scores| scores.median_error),
        }),
        coefficients,
    ];
    tiles.into_iter().flatten().collect()
}

/// This is no part of the verdict, which must not depend on what was there before.
fn against_replaced(card: &Card, old: &Scores) -> Remark {
    let new = &card.metrics.fit;
    let gaps = [(new.regret, old.regret), (new.mape, old.mape)]
        .map(|(new, old)| new.zip(old).map_or(0.0, |(new, old)| new - old));
    let (weight, which) = match [1.0, -1.0].map(|sign| gaps.iter().any(|gap| sign * gap > NOTICEABLE)) {
        [true, false] => (Weight::Check, "worse than"),
        [false, true] => (Weight::Accept, "better than"),
        _ => (Weight::Note, "neither clearly better nor worse than"),
    };
    Remark::on_metrics(
        weight,
        format!(
            "On all of today's runs, which are not held out, it is {which} the card that it replaces ({}).",
            brief(old)
        ),
    )
}
