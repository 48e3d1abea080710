//! The words of the findings about how well the model fits, and how much the scores rest on.

use crate::card::remark::brief;
use crate::judge::detail::{ErrorPattern, ErrorTrend};
use crate::judge::finding::Words;
use crate::text::{self, counted, figure, percent};
use crate::validation::score::Scores;

const FIND_THE_TERM: &str = "See what the residuals follow in the report, or run `calibrate propose`.";

fn in_words(scores: &Scores) -> String {
    let regret = scores.regret.map(|regret| format!(" and the regret {}", percent(regret))).unwrap_or_default();
    format!("the mean error is {}{regret}", percent(scores.mape))
}

pub(super) fn poor_fit(scores: &Scores, held_out: bool, without_outliers: Option<&Scores>) -> Words {
    let remedy = match without_outliers {
        Some(rest) => format!(
            "Without the outliers {}, so either those runs are bad or the model lacks a term for them. Measure them again.",
            in_words(rest)
        ),
        None => format!("Unless the runs are that noisy, it lacks a term. {FIND_THE_TERM}"),
    };
    let place = if held_out { "held out" } else { "on the training runs" };
    Words::new("The model does not describe these runs well", format!("{place}, {}", in_words(scores)), remedy)
}

/// An error, `predicted / measured - 1`, in words.
fn off_by(error: f64) -> String {
    format!("{} too {}", percent(error.abs()), if error < 0.0 { "low" } else { "high" })
}

impl ErrorTrend {
    /// Which way the errors go along the quantity, with no full stop.
    pub(crate) fn direction(&self) -> String {
        let [low, high] = self.ends.each_ref().map(|(value, error)| format!("{} at {value}", off_by(*error)));
        format!("it is typically {low}, and {high}")
    }
}

pub(super) fn lack_of_fit(
    pattern: &ErrorPattern,
    trend: Option<&ErrorTrend>,
    coefficient: &str,
    values: [f64; 2],
) -> Words {
    let [whole, part] = values.map(figure);
    let (quantity, direction) = match (pattern, trend) {
        (ErrorPattern::FasterRuns { share }, _) => {
            return Words::new(
                format!("{} of the runs are far faster than the fit", percent(*share)),
                format!("fitted to them alone, `{coefficient}` is {part}, not {whole}"),
                "Either the other runs were slowed down, or the model lacks a term. Measure some of each again.",
            );
        }
        (_, Some(trend)) => (format!("`{}`", trend.quantity), trend.direction()),
        (ErrorPattern::Follows { quantity, errors }, None) => {
            let [low, high] = errors.map(off_by);
            (quantity.clone(), format!("along it, the predictions range from {low} to {high}"))
        }
    };
    Words::new(
        format!("The formula's errors follow {quantity}"),
        direction,
        format!(
            "Fitted to a part of the runs alone, `{coefficient}` is {part}, not {whole}, so the formula has the wrong shape or lacks a term. {FIND_THE_TERM}"
        ),
    )
}

pub(super) fn disagreement(name: &str, sides: &[(String, f64); 2], fitted: f64) -> Words {
    let [first, second] = sides.each_ref().map(|(source, value)| format!("{source} give {}", figure(*value)));
    Words::new(
        format!("The runs disagree on `{name}`"),
        format!("{first}, and {second}"),
        format!(
            "The card has {}, which leans to the more exact. Check that both are of one chip, clock and unit; if so, a model lacks a term.",
            figure(fitted)
        ),
    )
}

pub(super) fn too_few_runs(runs: usize) -> Words {
    Words::new(
        "Too few runs",
        format!(
            "the coefficients can fit {} exactly, so nothing shows the noise and no coefficient has an interval",
            counted(runs, "run")
        ),
        "Measure more runs, or `--fix` some coefficients.",
    )
}

pub(super) fn few_runs(runs: usize) -> Words {
    Words::new(
        format!("The scores rest on only {}", counted(runs, "run")),
        "",
        "Measure more; `calibrate suggest` chooses which.",
    )
}

pub(super) fn few_pairs(scores: &Scores, single_groups: usize) -> Words {
    let tied_groups = scores.tied_groups.unwrap_or(0);
    let all = scores.groups.unwrap_or(0) + tied_groups + single_groups;
    let unranked =
        [(tied_groups, "all ties"), (single_groups, "single runs")].into_iter().filter(|&(count, _)| count > 0);
    let unranked: Vec<_> = unranked.map(|(count, what)| format!("{count} of {all} groups are {what}")).collect();
    let remedy = match tied_groups > single_groups {
        true => {
            "Check that each time is its own run's and that the timer is fine enough; then measure alternatives that differ."
        }
        false => "Measure several alternatives for more problems, or check that the `group` key is not too fine.",
    };
    Words::new(
        format!("The ranking scores rest on only {}", scores.basis().unwrap_or_default()),
        unranked.join(", and "),
        remedy,
    )
}

pub(super) fn few_problems(problems: usize) -> Words {
    Words::new(
        format!(
            "With only {}, too few groups to hold out, validation holds out runs instead",
            counted(problems, "problem")
        ),
        "",
        "Its figures say nothing of other problems; measure more problems for that.",
    )
}

pub(super) fn formula_misses(scores: &Scores) -> Words {
    Words::new(
        "The formula alone does not describe these runs well",
        format!("held out, {}", in_words(scores)),
        "The correction makes up for that near the measured runs only. What the formula's errors follow, in the report, hints at the missing term.",
    )
}

pub(super) fn no_correction(corrected: Option<&Scores>, formula: &Scores) -> Words {
    match corrected {
        Some(corrected) => Words::new(
            "A correction did not clearly help on held-out runs, so the card has none",
            format!("{} with one, and {} without", brief(corrected), brief(formula)),
            "What the formula misses is noise, or takes more runs or other columns to learn.",
        ),
        None => {
            Words::new("Too few runs differ to learn a correction from, so the card has none", "", "Measure more runs.")
        }
    }
}

/// `columns` are names, each with why it was left out.
pub(super) fn left_out_columns(columns: &[(String, String)], remedy: &str) -> Words {
    const MOST_REASONS: usize = 8;
    let mut by_reason = indexmap::IndexMap::<&str, Vec<_>>::new();
    for (name, why) in columns {
        by_reason.entry(why).or_default().push(format!("`{}`", text::excerpt(name.as_bytes())));
    }
    let reasons = by_reason.iter().map(|(why, names)| match why.strip_prefix("it ") {
        Some(rest) if names.len() > 1 => format!("{} (each {rest})", text::list(names, 6)),
        _ => format!("{} ({why})", text::list(names, 6)),
    });
    let reasons: Vec<_> = reasons.collect();
    let more = if reasons.len() > MOST_REASONS { "; and others" } else { "" };
    let listed = reasons[..reasons.len().min(MOST_REASONS)].join("; ");
    Words::new(format!("Did not learn from {listed}{more}"), "", remedy)
}
