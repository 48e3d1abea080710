//! Findings about how the tables were read, and about what the fit could not settle.

use super::finding::{Finding, FindingKind, first_few};
use super::hardware::Hardware;
use super::status::{Estimate, Status};
use super::units::Unit;
use super::validate::Metrics;
use crate::dataset::{Origin, Reason};
use crate::model::Name;
use crate::text::{self, counted, figure, percent};
use crate::{DataSet, Scores, Stop};

/// A mean error above this is a poor fit: the times cannot be relied on.
const POOR_ERROR: f64 = 0.2;
/// So is a regret above this: the picks cannot.
const POOR_REGRET: f64 = 0.1;

/// A poor guess is off by tens of times, and a wrong unit by a thousand.
const FAR_FROM_PRIORS: f64 = 200.0;

pub(super) fn on_reading(data: &DataSet, scores: &Scores) -> impl Iterator<Item = Finding> {
    [dropped(data), unterminated(data), defaulted(data), no_pairs(data, scores)].into_iter().flatten()
}

fn dropped(data: &DataSet) -> Option<Finding> {
    let failed = || data.dropped.0.iter().filter(|(reason, _)| **reason != Reason::Filtered);
    let place = |origin: &Origin| origin.place(&data.bindings);
    let reasons: Vec<_> = failed()
        .map(|(reason, (count, origins))| {
            let shown: Vec<_> = origins.iter().take(10).collect();
            let of_table = |origins: &[&Origin]| {
                let table = &data.bindings[origins[0].table as usize].table;
                let lines = text::list(origins.iter().map(|origin| table.line_at(origin.offset)), 10);
                format!("{} line{} {lines}", table.file_name(), if origins.len() > 1 { "s" } else { "" })
            };
            let places: Vec<_> = shown.chunk_by(|a, b| a.table == b.table).map(of_table).collect();
            let more = if *count > shown.len() { format!(" and {} more", count - shown.len()) } else { String::new() };
            format!("{count} with {} ({}{more})", reason.words().1, places.join("; "))
        })
        .collect();
    reasons.first()?;
    let total = counted(failed().map(|(_, (count, _))| count).sum(), "row");
    let message = format!("Dropped {total}: {}. Measure again any that should have a time.", reasons.join("; "));
    Some(Finding::new(FindingKind::Dropped, message).at(failed().flat_map(|(_, (_, origins))| origins).map(place)))
}

/// A killed writer may stop in the middle of the last cell, and nothing in the row shows it.
fn unterminated(data: &DataSet) -> Option<Finding> {
    let cut_short = data.dropped.0.get(&Reason::CutShort).map_or(&[][..], |(_, origins)| origins);
    let at_risk = data.bindings.iter().zip(0..).filter_map(|(binding, table)| {
        let origin = Origin { table, block: 0, offset: binding.table.unterminated_line()? };
        let reads_last_cell = binding.read.contains(&(binding.header.names.len() - 1));
        (reads_last_cell && origin.offset != binding.header.offset && !cut_short.contains(&origin))
            .then(|| origin.place(&data.bindings))
    });
    let places: Vec<_> = at_risk.collect();
    places.first()?;
    let message = format!(
        "The last line has no line end, so its last cell may be cut short: {}. It was read as it stands. Check it, then end the line.",
        first_few(&places, String::clone)
    );
    Some(Finding::new(FindingKind::Unterminated, message).at(places))
}

fn defaulted(data: &DataSet) -> Option<Finding> {
    let misses: Vec<_> = data.near_misses().into_iter().collect();
    misses.first()?;
    let pairs =
        first_few(&misses, |(column, header)| format!("`{column}` took its default, and the table has `{header}`"));
    Some(Finding::new(
        FindingKind::DefaultedColumn,
        format!("{pairs}. If that is the same column, rename it or map it with `--column`."),
    ))
}

fn no_pairs(data: &DataSet, scores: &Scores) -> Option<Finding> {
    let model = &data.model;
    (!model.group.is_empty() && scores.pair_accuracy.is_none()).then_some(())?;
    let name = |column: usize| &model.columns[column].name;
    let distinct = |column: &usize| {
        data.frame.values[*column].iter().map(|value| value.to_bits()).collect::<foldhash::HashSet<_>>().len()
    };
    let cause = if data.group_count() == data.len() {
        let finest = name(model.group.iter().copied().max_by_key(distinct)?);
        format!(
            "Every group has one run. The `group` key is likely too fine: `{finest}` has the most values, so try it without that"
        )
    } else {
        let measured = model.measured();
        format!(
            "The times in every group tie. Either the `group` key holds the column that the alternatives differ in, or `{measured}` is not each run's own time"
        )
    };
    let key = text::names(model.group.iter().map(|&column| name(column)));
    Some(Finding::new(
        FindingKind::NoPairs,
        format!("Nothing can be ranked, so the fit uses error alone. {cause}. The key is {key}."),
    ))
}

pub(super) fn on_quality(data: &DataSet, metrics: &Metrics, stop: Stop) -> Vec<Finding> {
    let mut findings = Vec::new();
    let (scores, which) =
        metrics.held_out.as_ref().map_or((&metrics.fit, "on the fit"), |held| (&held.scores, "held out"));
    if scores.mape > Some(POOR_ERROR) || scores.regret > Some(POOR_REGRET) {
        let regret = scores.regret.map(|regret| format!(" and the regret {}", percent(regret))).unwrap_or_default();
        let message = format!(
            "The model does not describe these runs well: {which}, the mean error is {}{regret}. Its coefficients are a compromise, not the hardware's constants. See what the residuals follow in the report, or run `calibrate propose`.",
            percent(scores.mape)
        );
        findings.push(Finding::new(FindingKind::PoorFit, message));
    }
    if stop != Stop::Converged {
        let message = format!(
            "The search {stop}, so better coefficients may exist. Give priors nearer the truth, or raise `--starts`."
        );
        findings.push(Finding::new(FindingKind::NotConverged, message));
    }
    if metrics.held_out.as_ref().is_some_and(|held| held.unit == Unit::Runs) {
        let message = format!(
            "With only {}, too few groups to hold out, validation holds out runs instead. Its figures say nothing of other problems; measure more problems for that.",
            counted(data.problem_count(), "problem")
        );
        findings.push(Finding::new(FindingKind::FewProblems, message));
    }
    findings
}

/// A wrong unit fits as well as the right one, and only the priors can tell.
pub(super) fn on_scale(estimates: &[Estimate]) -> Option<Finding> {
    let fitted = estimates.iter().filter(|estimate| estimate.status == Status::Fitted);
    let ratios: Vec<_> =
        fitted.map(|estimate| (estimate.value / estimate.prior).abs()).filter(|ratio| ratio.is_normal()).collect();
    let typical = crate::stats::median(ratios.iter().map(|ratio| ratio.max(1.0 / ratio)))?;
    let message = format!(
        "The fitted coefficients are typically {} times off their priors. Check the units of the times and the columns; if they are right, update the priors.",
        figure(typical)
    );
    (typical > FAR_FROM_PRIORS).then(|| Finding::new(FindingKind::FarFromPriors, message))
}

pub(super) fn on_hardware(hardware: &Hardware) -> Option<Finding> {
    let mut by_doubts = indexmap::IndexMap::<_, Vec<_>>::new();
    for (name, doubted) in hardware.figures.iter().filter(|(_, figure)| !figure.is_determined()) {
        by_doubts
            .entry(doubted.doubts.join(", and "))
            .or_default()
            .push(format!("`{name}` fits at {}", figure(doubted.fitted)));
    }
    let doubted: Vec<_> =
        by_doubts.iter().map(|(doubts, figures)| format!("{}, but {doubts}", text::list(figures, 8))).collect();
    doubted.first()?;
    let message = format!(
        "{}. The card gives the published value, or else the prior. Runs on a timed simulator or a chip, in which that term takes most of the time, would settle it.",
        doubted.join("; ")
    );
    Some(Finding::new(FindingKind::Undetermined, message))
}

pub(super) fn on_coefficients(data: &DataSet, estimates: &[Estimate]) -> Vec<Finding> {
    let with_status =
        |status: Status| data.coefficients.iter().zip(estimates).filter(move |(_, estimate)| estimate.status == status);
    let mut findings = Vec::new();
    let mut add = |kind, items: Vec<String>, wording: &dyn Fn(String) -> String| {
        if !items.is_empty() {
            findings.push(Finding::new(kind, wording(text::list(items, 16))));
        }
    };

    let sets = with_status(Status::Confounded).map(|(coefficient, estimate)| {
        let set: std::collections::BTreeSet<_> = estimate.partners.iter().chain([&coefficient.name]).collect();
        format!("({})", text::names(set))
    });
    add(FindingKind::Confounded, sets.collect::<indexmap::IndexSet<_>>().into_iter().collect(), &|sets| {
        format!(
            "Only a combination of each set is determined: {sets}. Runs in which the quantities that they multiply vary apart would settle it; if they only ever appear together, `--fix` all but one."
        )
    });
    let limits = with_status(Status::OneSided).map(|(coefficient, estimate)| {
        let limit = match (estimate.low, estimate.high) {
            (Some(low), _) => format!(" is at least {}", figure(low)),
            (_, Some(high)) => format!(" is at most {}", figure(high)),
            _ => String::new(),
        };
        let bound = if [coefficient.min, coefficient.max].contains(&estimate.value) { " (on its bound)" } else { "" };
        format!("`{}`{limit}{bound}", coefficient.name)
    });
    let terms = |status| {
        text::names(
            with_status(status)
                .filter_map(|(coefficient, _)| term_of(data, &coefficient.name))
                .collect::<indexmap::IndexSet<_>>(),
        )
    };
    let runs_for = |status| {
        Some(terms(status))
            .filter(|terms| !terms.is_empty())
            .map_or("their terms".to_owned(), |terms| format!("their terms ({terms})"))
    };
    add(FindingKind::OneSided, limits.collect(), &|limits| {
        format!(
            "The runs limit these from one side at most: {limits}. Runs in which {} set the pace would settle them.",
            runs_for(Status::OneSided)
        )
    });
    add(
        FindingKind::Unexercised,
        with_status(Status::Unexercised).map(|(coefficient, _)| format!("`{}`", coefficient.name)).collect(),
        &|names| {
            format!(
                "No run depends on these, so they stay at their priors: {names}. Runs that exercise {} would settle them.",
                runs_for(Status::Unexercised)
            )
        },
    );
    findings
}

/// The first term that reads a coefficient.
fn term_of<'d>(data: &'d DataSet, coefficient: &str) -> Option<&'d str> {
    let family = coefficient.split('[').next()?;
    let reads = |name: &str| name == family && matches!(data.model.meaning(name), Name::Coefficient(_));
    data.model.terms.iter().find(|term| term.formula.expr.names().any(reads)).map(|term| term.name.as_str())
}
