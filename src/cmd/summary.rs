//! A card in a few lines, for the terminal.

use crate::card::fields::Kind;
use crate::tabulate::table;
use calibrate::internal::text::{counted, excerpt, figure, list, percent};
use calibrate::internal::{Correction, Estimate};
use calibrate::{Card, Scores, Status};
use serde_json::{Value, json};

use super::output::{Detail, wrapped};

/// What was read of a data set.
fn runs(card: &Card) -> String {
    let runs = &card.runs;
    let dropped: Vec<_> = runs.dropped.iter().map(|(reason, count)| format!("{count} {reason}")).collect();
    let dropped = if dropped.is_empty() { String::new() } else { format!(" (dropped: {})", dropped.join(", ")) };
    let groups = if runs.groups > 0 { format!(" in {}", counted(runs.groups, "group")) } else { String::new() };
    let stopped =
        runs.time_limit.as_ref().map(|limit| format!(", {} stopped at a time limit", limit.runs)).unwrap_or_default();
    let totals =
        runs.totals.map(|totals| format!("{} of {}", counted(totals.runs, "total"), counted(totals.rows, "row")));
    let singles = Some(runs.used - runs.totals.map_or(0, |totals| totals.runs)).filter(|&count| count > 0);
    let used: Vec<_> =
        singles.map(|count| counted(count, "distinct run") + &groups).into_iter().chain(totals).collect();
    let chips =
        if card.chips.is_empty() { String::new() } else { format!(" on {}", counted(card.chips.len(), "chip")) };
    format!("{} read{dropped}, {}{chips}{stopped}", counted(runs.read, "row"), used.join(" and "))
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
    let mut lines = vec![wrapped("", 4, &format!("{}: verdict: {}", card.name, card.verdict.grade))];
    lines.extend(reasons(card));
    match card.is_joint() {
        true => lines.extend(of_kinds(card)),
        false => lines.extend(of_runs(card, replaced)),
    }
    lines.extend(constants(card, detail));
    lines.join("\n") + "\n"
}

fn line(prose: String) -> String {
    wrapped("  ", 4, &prose)
}

/// What was read of each kind of runs, and a row of scores for each.
fn of_kinds(card: &Card) -> Vec<String> {
    let (mut lines, kinds) = (Vec::new(), card.each_kind());
    for (name, kind) in &kinds {
        let notes = [
            kind.from.as_ref().map(|from| from.description()),
            observed(kind),
            kind.correction.as_ref().map(correction),
        ];
        let notes: Vec<_> = std::iter::once(runs(kind)).chain(notes.into_iter().flatten()).collect();
        lines.push(line(format!("`{name}`: {}", notes.join("; "))));
    }
    let row = |(name, kind): &(&str, Card)| {
        let Scores { regret, pair_accuracy, mape, .. } = kind.metrics.main_scores();
        let scored_on = if kind.metrics.held_out.is_some() { "held out" } else { "training runs" };
        let larger = kind.metrics.extrapolated.as_ref().and_then(|larger| larger.scores.mape);
        let name = format!("  {}, {scored_on}", name.replace(char::is_control, " "));
        [name, percent(regret), percent(pair_accuracy), percent(mape), percent(larger)]
    };
    let header = ["", "regret", "pair accuracy", "mean error", "on larger problems"].map(str::to_owned);
    lines.push(table(std::iter::once(header).chain(kinds.iter().map(row)), 1));
    lines
}

/// The same for `--json`; null for a card of one model.
pub fn kinds_as_json(card: &Card) -> Value {
    let of_kind = |(name, kind): (&String, &Kind)| {
        let Kind { verdict, model, runs, metrics, observed, .. } = kind;
        (
            name.clone(),
            json!({ "verdict": verdict, "model": model.name(), "runs": runs, "metrics": metrics, "observed": observed }),
        )
    };
    card.is_joint().then(|| Value::Object(card.kinds.iter().map(of_kind).collect())).into()
}

fn observed(card: &Card) -> Option<String> {
    let columns = card.observed.iter().map(|(column, own)| format!("{column} {}", percent(own.error)));
    (!card.observed.is_empty()).then(|| format!("error of the counters on the training runs: {}", list(columns, 8)))
}

fn of_runs(card: &Card, replaced: Option<&Scores>) -> Vec<String> {
    let mut lines = vec![line(format!("model `{}`: {}", card.model.name(), runs(card)))];
    lines.extend(observed(card).map(line));
    lines.extend(card.drafted_formula().map(|formula| line(format!("drafted formula: {formula}"))));
    let of_code = "This card cannot price by itself: its times come from your own code.";
    lines.extend((!card.model.has_formula()).then(|| line(of_code.to_owned())));
    lines.extend(card.from.as_ref().map(|from| line(from.description())));
    let learned =
        |runs: usize| format!("learned from {}: `predict` gives each row a `p_fail`", counted(runs, "failed run"));
    lines.extend(card.failures.as_ref().map(|failures| line(learned(failures.runs))));
    lines.extend(card.chips.values().next().map(|chip| {
        let figures =
            Some(list(chip.data_sheet.keys().map(|name| format!("`{name}`")), 8)).filter(|own| !own.is_empty());
        let figures = figures.unwrap_or_else(|| "none".to_owned());
        line(format!("data-sheet columns that the formula reads: {figures}"))
    }));
    lines.push(scores(card, replaced));
    let as_new = |(name, scores): (&String, &Scores)| format!("{} {}", excerpt(name.as_bytes()), percent(scores.mape));
    let each_as_new = card.metrics.new_chip.as_ref().map(|held| list(held.chips.iter().map(as_new), 12));
    lines.extend(each_as_new.map(|errors| line(format!("mean error on each chip when it is held out: {errors}"))));
    lines.extend(card.correction.as_ref().map(correction).map(line));
    lines.extend(card.metrics.main_scores().basis().map(|basis| line(format!("ranking scores are from {basis}"))));
    lines.extend(card.ranking_choice().map(|choice| line(format!("ranking term: {choice}"))));
    lines
}

fn correction(correction: &Correction) -> String {
    let (influence, standing) = (&correction.influence, if correction.validated { "" } else { " (not validated)" });
    format!("correction{standing}: moves a typical time by {}", percent(influence.typical))
}

fn scores(card: &Card, replaced: Option<&Scores>) -> String {
    let (held_out, extrapolated) = (card.metrics.held_out.as_ref(), card.metrics.extrapolated.as_ref());
    let rows = [
        ("held out", held_out.map(|held| &held.scores)),
        ("  without outliers", held_out.and_then(|held| held.without_outliers.as_ref())),
        ("  totals alone", held_out.and_then(|held| held.totals.as_ref())),
        ("formula alone", held_out.and_then(|held| held.baselines.formula.as_ref())),
        ("unfitted priors", held_out.map(|held| &held.baselines.priors).filter(|_| !card.drafted)),
        ("error-only fit", held_out.map(|held| &held.baselines.error_only).filter(|scores| scores.regret.is_some())),
        ("best single choice", held_out.and_then(|held| held.baselines.best_single.as_ref())),
        ("default", held_out.and_then(|held| held.baselines.default.as_ref())),
        ("replaced card", replaced),
        ("larger problems", extrapolated.map(|larger| &larger.scores)),
        ("new chip", card.metrics.new_chip.as_ref().map(|held| &held.scores)),
        ("training runs", Some(&card.metrics.fit)),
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

/// The fitted coefficients that are listed without `--verbose`.
const LISTED_COEFFICIENTS: usize = 6;

/// A row for each of the first `most` fitted coefficients.
fn fitted_table(card: &Card, most: usize) -> Vec<String> {
    let fitted: Vec<_> = card.coefficients.iter().filter(|(_, estimate)| estimate.status == Status::Fitted).collect();
    let row = |&(name, estimate): &(&String, &Estimate)| {
        let interval =
            estimate.low.zip(estimate.high).map(|(low, high)| format!("{} to {}", figure(low), figure(high)));
        [format!("    {}", name.replace(char::is_control, " ")), figure(estimate.value), interval.unwrap_or_default()]
    };
    let header = ["    fitted", "value", "95% interval"].map(str::to_owned);
    let misfit = "The model misses the runs, so these values may not be the hardware's.";
    let lines = [
        Some(table(std::iter::once(header).chain(fitted.iter().take(most).map(row)), 1)),
        (fitted.len() > most).then(|| format!("    and {} more, which the card lists", fitted.len() - most)),
        card.model_misses().then(|| line(misfit.to_owned())),
    ];
    lines.into_iter().flatten().filter(|_| !fitted.is_empty()).collect()
}

fn constants(card: &Card, detail: Detail) -> Vec<String> {
    let statuses = [Status::Fitted, Status::Fixed, Status::OneSided, Status::Confounded, Status::Unexercised]
        .into_iter()
        .filter_map(|status| {
            let count = card.coefficients.values().filter(|estimate| estimate.status == status).count();
            (count > 0).then(|| format!("{count} {status}"))
        });
    let statuses = statuses.collect::<Vec<_>>().join(", ");
    let mut lines = vec![line(format!("coefficients: {statuses}; the search {}", card.search.stop))];
    let most = if detail == Detail::Whole { usize::MAX } else { LISTED_COEFFICIENTS };
    lines.extend(fitted_table(card, most));
    let determined = card.hardware.iter().filter(|(_, figure)| figure.is_determined());
    let determined =
        list(determined.map(|(name, determined)| format!("{name}\u{a0}{}", figure(determined.fitted))), most.max(8));
    lines.extend((!determined.is_empty()).then(|| line(format!("hardware figures: {determined}"))));
    lines
}
