//! A card in a few lines, for the terminal.

use crate::tabulate::table;
use calibrate::internal::text::{counted, figure, list, percent};
use calibrate::internal::{Correction, Estimate};
use calibrate::{Card, Scores, Status};

use super::output::{Detail, wrapped};

/// What was read of a data set.
fn runs(card: &Card) -> String {
    let runs = &card.runs;
    let dropped: Vec<_> = runs.dropped.iter().map(|(reason, count)| format!("{count} {reason}")).collect();
    let dropped = if dropped.is_empty() { String::new() } else { format!(" (dropped: {})", dropped.join(", ")) };
    let groups = if runs.groups > 0 { format!(" in {}", counted(runs.groups, "group")) } else { String::new() };
    let stopped =
        runs.time_limit.as_ref().map(|limit| format!(", {} stopped at a time limit", limit.runs)).unwrap_or_default();
    format!("{} read{dropped}, {}{groups}{stopped}", counted(runs.read, "row"), counted(runs.used, "distinct run"))
}

fn with_interval(estimate: &Estimate) -> String {
    let interval = estimate.low.zip(estimate.high).map(|(low, high)| format!(" ({} to {})", figure(low), figure(high)));
    figure(estimate.value) + &interval.unwrap_or_default()
}

fn reasons(card: &Card) -> impl Iterator<Item = String> {
    card.verdict.reasons.iter().map(|reason| wrapped("  - ", 4, reason))
}

/// The verdict of a card that was not fitted just now.
pub fn saved_verdict(card: &Card, with_reasons: bool) -> String {
    let lines =
        std::iter::once(format!("  verdict: {}", card.verdict.grade)).chain(reasons(card).filter(|_| with_reasons));
    lines.map(|line| line + "\n").collect()
}

/// What `fit` prints of a card.
pub fn summary(card: &Card) -> String {
    of(card, None, Detail::Brief)
}

/// `replaced` is how the card that this one replaces scores on the same runs.
pub fn of(card: &Card, replaced: Option<&Scores>, detail: Detail) -> String {
    let line = |prose: String| wrapped("  ", 4, &prose);
    let mut lines = vec![wrapped("", 4, &format!("{}: verdict: {}", card.name, card.verdict.grade))];
    lines.extend(reasons(card));
    lines.push(line(format!("model `{}`: {}", card.model.name(), runs(card))));
    lines.extend(card.drafted_formula().map(|formula| line(format!("drafted formula: {formula}"))));
    let of_code = "This card cannot price by itself: its times come from your own code.";
    lines.extend((!card.model.has_formula()).then(|| line(of_code.to_owned())));
    lines.extend(card.from.as_ref().map(|from| line(from.description())));
    let learned =
        |runs: usize| format!("learned from {}: `predict` gives each row a `p_fail`", counted(runs, "failed run"));
    lines.extend(card.failures.as_ref().map(|failures| line(learned(failures.runs))));
    lines.push(scores(card, replaced));
    lines.extend(card.correction.as_ref().map(correction).map(line));
    lines.extend(card.metrics.main_scores().basis().map(|basis| line(format!("ranking scores rest on {basis}"))));
    lines.extend(card.ranking_choice().map(|choice| line(format!("ranking term: {choice}"))));
    lines.extend(constants(card, detail).map(line));
    lines.join("\n") + "\n"
}

fn correction(correction: &Correction) -> String {
    let (influence, standing) = (&correction.influence, if correction.validated { "" } else { " (not validated)" });
    let follows = list(influence.follows.iter().take(3).map(|followed| format!("`{}`", followed.quantity)), 3);
    let follows = if follows.is_empty() { follows } else { format!(", mostly along {follows}") };
    format!("correction{standing}: moves a typical time by {}{follows}", percent(influence.typical))
}

fn scores(card: &Card, replaced: Option<&Scores>) -> String {
    let (held_out, extrapolated) = (card.metrics.held_out.as_ref(), card.metrics.extrapolated.as_ref());
    let rows = [
        ("held out", held_out.map(|held| &held.scores)),
        ("  without outliers", held_out.and_then(|held| held.without_outliers.as_ref())),
        ("formula alone", held_out.and_then(|held| held.baselines.formula.as_ref())),
        ("unfitted priors", held_out.map(|held| &held.baselines.priors).filter(|_| !card.drafted)),
        ("error-only fit", held_out.map(|held| &held.baselines.error_only).filter(|scores| scores.regret.is_some())),
        ("best single", held_out.and_then(|held| held.baselines.best_single.as_ref())),
        ("replaced card", replaced),
        ("larger problems", extrapolated.map(|larger| &larger.scores)),
        ("on the fit", Some(&card.metrics.fit)),
        ("  without outliers", card.metrics.fit_without_outliers.as_ref().filter(|_| held_out.is_none())),
    ];
    let header = ["", "regret", "top-5 regret", "pair accuracy", "mean error"].map(str::to_owned);
    let rows = rows.into_iter().filter_map(|(name, scores)| {
        let Scores { regret, regret_top_5, pair_accuracy, mape, .. } = *scores?;
        Some([format!("  {name}"), percent(regret), percent(regret_top_5), percent(pair_accuracy), percent(mape)])
    });
    let rows = std::iter::once(header).chain(rows);
    match card.metrics.fit.regret {
        Some(_) => table(rows, 1),
        None => table(rows.map(|[name, .., error]| [name, error]), 1),
    }
}

fn constants(card: &Card, detail: Detail) -> impl Iterator<Item = String> {
    let statuses = [Status::Fitted, Status::Fixed, Status::OneSided, Status::Confounded, Status::Unexercised]
        .into_iter()
        .filter_map(|status| {
            let count = card.coefficients.values().filter(|estimate| estimate.status == status).count();
            (count > 0).then(|| format!("{count} {status}"))
        });
    let fitted = card.coefficients.iter().filter(|(_, estimate)| estimate.status == Status::Fitted);
    let most = if detail == Detail::Whole { usize::MAX } else { 6 };
    let fitted = list(fitted.map(|(name, estimate)| format!("{name} {}", with_interval(estimate))), most);
    let standing = if card.model_misses() { "fitted, in a model that misses" } else { "fitted" };
    let determined = card.hardware.iter().filter(|(_, figure)| figure.is_determined());
    let determined = list(determined.map(|(name, determined)| format!("{name} {}", figure(determined.fitted))), most);
    let lines = [
        Some(format!("coefficients: {}; the search {}", statuses.collect::<Vec<_>>().join(", "), card.search.stop)),
        (!fitted.is_empty()).then(|| format!("{standing}: {fitted}")),
        (!determined.is_empty()).then(|| format!("determined: {determined}")),
    ];
    lines.into_iter().flatten()
}
