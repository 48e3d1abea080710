//! A card in a few lines, for the terminal.

use calibrate::text::{counted, figure, list, percent, table};
use calibrate::{Card, Estimate, Scores, Status};

/// What was read of a data set.
fn runs(card: &Card) -> String {
    let runs = &card.runs;
    let dropped: Vec<_> = runs.dropped.iter().map(|(reason, count)| format!("{count} {reason}")).collect();
    let dropped = if dropped.is_empty() { String::new() } else { format!(" (dropped: {})", dropped.join(", ")) };
    let groups = if runs.groups > 0 { format!(" in {}", counted(runs.groups, "group")) } else { String::new() };
    format!("{} read{dropped}, {}{groups}", counted(runs.read, "row"), counted(runs.used, "distinct run"))
}

fn with_interval(estimate: &Estimate) -> String {
    let interval = estimate.low.zip(estimate.high).map(|(low, high)| format!(" ({} to {})", figure(low), figure(high)));
    figure(estimate.value) + &interval.unwrap_or_default()
}

/// `replaced` is how the card that this one replaces scores on the same runs.
pub fn of(card: &Card, replaced: Option<&Scores>) -> String {
    let mut lines = vec![format!("{} (model `{}`): {}", card.name, card.model.name(), runs(card))];
    let (held_out, extrapolated) = (card.metrics.held_out.as_ref(), card.metrics.extrapolated.as_ref());
    let rows = [
        ("held out", held_out.map(|held| &held.scores)),
        ("unfitted priors", held_out.map(|held| &held.baselines.priors)),
        ("error-only fit", held_out.map(|held| &held.baselines.error_only).filter(|scores| scores.regret.is_some())),
        ("best single", held_out.and_then(|held| held.baselines.best_single.as_ref())),
        ("replaced card", replaced),
        ("larger problems", extrapolated.map(|larger| &larger.scores)),
        ("on the fit", Some(&card.metrics.fit)),
    ];
    let header = ["", "regret", "top-5 regret", "pair accuracy", "mean error"].map(str::to_owned);
    let rows = rows.into_iter().filter_map(|(name, scores)| {
        let Scores { regret, regret_top_5, pair_accuracy, mape, .. } = *scores?;
        Some([format!("  {name}"), percent(regret), percent(regret_top_5), percent(pair_accuracy), percent(mape)])
    });
    lines.push(table(std::iter::once(header).chain(rows), 1));
    lines.extend(card.ranking_choice().map(|choice| format!("  ranking term: {choice}")));
    let statuses = [Status::Fitted, Status::Fixed, Status::OneSided, Status::Confounded, Status::Unexercised]
        .into_iter()
        .filter_map(|status| {
            let count = card.coefficients.values().filter(|estimate| estimate.status == status).count();
            (count > 0).then(|| format!("{count} {status}"))
        });
    lines.push(format!("  coefficients: {}; the search {}", statuses.collect::<Vec<_>>().join(", "), card.search.stop));
    let fitted = card.coefficients.iter().filter(|(_, estimate)| estimate.status == Status::Fitted);
    let fitted = list(fitted.map(|(name, estimate)| format!("{name} {}", with_interval(estimate))), 6);
    lines.extend((!fitted.is_empty()).then(|| format!("  fitted: {fitted}")));
    let determined = card.hardware.iter().filter(|(_, figure)| figure.is_determined());
    let determined: Vec<_> =
        determined.map(|(name, determined)| format!("{name} {}", figure(determined.fitted))).collect();
    lines.extend((!determined.is_empty()).then(|| format!("  determined: {}", determined.join(", "))));
    lines.join("\n") + "\n"
}
