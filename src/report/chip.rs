//! The page of a joint card: what all its kinds of runs say of the chip, and the way to each one's own page.

use maud::{Markup, html};

use super::hardware::KindOfRuns;
use super::html::{self, badge, keyed, share, table};
use super::names::{Names, RESIDUALS};
use super::replaced::Replaced;
use super::{coefficients, hardware, page, verdict};
use crate::calibration::outcome::Calibration;
use crate::card::fields::Card;
use crate::text::counted;
use crate::validation::score::Scores;

/// `names` and `replaced` are for each kind.
pub(super) fn page(calibration: &Calibration, names: &[Names], replaced: &[Replaced], has_index: bool) -> String {
    let (card, kinds) = (&calibration.card, calibration.kinds());
    let bounds = |name: &str| {
        card.kinds.values().zip(&kinds).find_map(|(kind, (_, own))| {
            own.data.input.coefficients.get(kind.coefficients.values().position(|in_card| in_card == name)?)
        })
    };
    let plot = coefficients::of_card(card, bounds);
    let shown = kinds.iter().zip(names);
    let shown = shown.map(|((name, own), names)| KindOfRuns { name, page: names.page(), limited: &own.limited_runs });
    let sections = [
        ("metrics", "Kinds of runs", Some(scores(card, names, replaced))),
        ("hardware", "Hardware", hardware::section(card, &Vec::from_iter(shown))),
        ("coefficients", "Coefficients", Some(page::constants(card, &plot))),
        ("findings", "Findings", Some(page::findings(card))),
    ];
    let sections: Vec<_> = sections.into_iter().filter_map(|(id, title, body)| Some((id, title, body?))).collect();
    let top = html! {
        (page::back_to_index(has_index))
        header {
            p.eyebrow { "Calibration report" }
            h1 { (card.name) }
            p { (counted(card.sum_over_kinds(|runs| runs.used), "run")) " of " (kinds.len()) " kinds, fitted together" }
        }
        (verdict::section(card, Replaced::Nothing, false))
    };
    html::document(&card.name, &page::body(card, &top, &sections, None), None)
}

fn scores(card: &Card, names: &[Names], replaced: &[Replaced]) -> Markup {
    let was_replaced = replaced.iter().any(|old| old.scores().is_some());
    let rows = html! { @for (((name, kind), names), replaced) in card.kinds.iter().zip(names).zip(replaced) {
        @let Scores { regret, pair_accuracy, mape, .. } =
            kind.metrics.held_out.as_ref().map(|held| held.scores).unwrap_or_default();
        @let (weight, _) = verdict::shown(kind.verdict.grade);
        tr {
            td.quiet {
                a href=(names.page()) data-kind=[&names.stem] { b { (name) } }
                small { a href={ (names.page()) "#residuals" } { "plots" } " · " a href=(names.file(RESIDUALS)) { (RESIDUALS) } }
            }
            td data-sort=(weight as u8) { (badge(weight, html! { (weight.sign()) " " (kind.verdict.grade.to_string()) })) }
            (keyed(Some(kind.runs.used as f64), kind.runs.used))
            (share(regret)) (share(pair_accuracy)) (share(mape))
            (share(kind.metrics.extrapolated.as_ref().and_then(|larger| larger.scores.mape)))
            (share(kind.metrics.fit.mape))
            @if was_replaced { (share(replaced.scores().and_then(|old| old.mape))) }
        }
    } };
    let mut headings = vec![
        "Kind",
        "Verdict",
        ">Runs",
        ">Regret",
        ">Pair accuracy",
        ">Mean error",
        ">On larger problems",
        ">On the training runs",
    ];
    headings.extend(was_replaced.then_some(">Replaced card"));
    html! {
        (table(&headings, &rows))
        p.aside {
            "Regret, pair accuracy and mean error are held out, and the columns after them are mean errors too. "
            "A dash means that nothing was ranked, or nothing held out. "
            "Each kind's page has its baselines, formula, residuals and runs."
        }
    }
}
