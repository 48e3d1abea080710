//! The runs that a correction learns from, as features and targets.

use std::ops::Range;

use foldhash::HashMap;

use super::factor::Factor;
use super::feature::{self, Feature};
use crate::engine::tape::Tape;
use crate::fit::selection::{Member, Selection};
use crate::model::column::{ColumnKind, level_value};
use crate::model::definition::Model;
use crate::model::frame::Frame;
use crate::model::lower::Lowered;
use crate::runs::run_set::RunSet;
use crate::{limits, stats};

/// A larger data set is learned from a sample of this many runs.
const MOST_RUNS: usize = 50_000;
/// With fewer problems, each run counts as one.
const LEAST_PROBLEMS: usize = 4;
/// A label is of use only if this share of the runs have a value that another problem has too.
const RECURRING_SHARE: f64 = 0.9;

/// A fitted formula, and the columns that its correction may read.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'s> {
    /// It has a column for each of the frame's. Those that the formula reads, and no others, are `priced`.
    pub model: &'s Model,
    pub coefficients: &'s [f64],
    /// A row for each run.
    pub frame: &'s Frame,
    pub runs: &'s RunSet,
    /// The columns beside those that are known before a run.
    pub further: &'s [usize],
}

/// A feature that may be used, with its value in each run.
pub(super) struct Offer {
    pub feature: Feature,
    pub values: Vec<f64>,
    /// Whether using it would ask a table for a column that the formula and the groups do not need.
    pub is_optional: bool,
}

pub(super) struct Training {
    pub offers: Vec<Offer>,
    /// `ln(measured / formula)`, with any factor that is known already in the formula.
    pub targets: Vec<f64>,
    /// The runs of each group of alternatives.
    pub groups: Vec<Range<usize>>,
    /// What each run is held out with.
    pub problems: Vec<u32>,
}

impl Training {
    pub fn new(subject: &Subject, runs: &Selection, known: Option<&Factor>, seed: u64) -> Self {
        let Subject { model, coefficients, frame, .. } = *subject;
        let evaluate = |features: &[Feature], runs: &Selection| {
            let mut lowered = Lowered::new(model, &frame.levels);
            let nodes = feature::lower(features, model, &mut lowered);
            let row = |index: usize| runs.0[index].run as usize;
            Tape::compile(&lowered.graph, &nodes).evaluate(coefficients, &frame.values, runs.len(), row)
        };
        let sample = runs.sample(MOST_RUNS, seed);
        let mut formula = evaluate(&[Feature::Formula], &sample).swap_remove(0);
        let applied = known
            .iter()
            .flat_map(|known| known.of_rows(model, coefficients, frame, &sample.runs().collect::<Vec<_>>()));
        formula.iter_mut().zip(applied).for_each(|(time, applied)| *time *= applied.factor);
        let target =
            |(member, time): (Member, f64)| (member, libm::log(subject.runs.times[member.run as usize] / time));
        let priced = sample.0.iter().copied().zip(formula).map(target).filter(|(_, target)| target.is_finite());
        let (members, targets): (Vec<_>, Vec<_>) = priced.unzip();
        let runs = Selection(members);
        let problems = problems(subject.runs, &runs);

        let is_optional = |column: usize| !model.columns[column].priced && !model.group.contains(&column);
        let columns = (0..model.columns.len()).filter(|at| model.columns[*at].priced || subject.further.contains(at));
        let of_column =
            |column| Some((column_feature(subject, column, &runs, &targets, &problems)?, is_optional(column)));
        let (features, optional): (Vec<_>, Vec<_>) = std::iter::once((Feature::Formula, false))
            .chain(columns.filter_map(of_column))
            .chain(term_features(model).map(|feature| (feature, false)))
            .unzip();
        let offer = |((feature, is_optional), values)| Offer { feature, values, is_optional };
        let values = evaluate(&features, &runs);
        let offers = features.into_iter().zip(optional).zip(values).map(offer);
        let offers = offers.filter(|offer| offer.values.iter().all(|value| value.is_finite())).collect();
        Self { offers, groups: runs.group_ranges().collect(), targets, problems }
    }
}

fn problems(all: &RunSet, runs: &Selection) -> Vec<u32> {
    let problems: Vec<_> = runs.0.iter().map(|member| all.problems[member.group as usize]).collect();
    let count = problems.iter().collect::<foldhash::HashSet<_>>().len();
    if count >= LEAST_PROBLEMS { problems } else { (0..runs.len() as u32).collect() }
}

/// The terms that the formula reads. One that a coefficient affects is mostly a part of the time, so its share says more.
fn term_features(model: &Model) -> impl Iterator<Item = Feature> {
    let reached = model.reached_by(&model.predict.expr);
    let terms = model.terms.iter().filter(move |term| reached.contains(&model.meaning(&term.name)));
    terms.map(|term| if term.fitted { Feature::Share(term.name.clone()) } else { Feature::Term(term.name.clone()) })
}

/// A column as a number or, for text, as the mean target of each of its values; `None` if it is neither.
fn column_feature(
    subject: &Subject,
    index: usize,
    runs: &Selection,
    targets: &[f64],
    problems: &[u32],
) -> Option<Feature> {
    let (column, levels) = (&subject.model.columns[index], &subject.frame.levels[index]);
    match column.kind {
        ColumnKind::Key | ColumnKind::AnyOf(_) => return None,
        _ if levels.iter().all(|level| level_value(level).is_finite()) && (column.priced || !column.has_levels()) => {
            return Some(Feature::Column(column.name.clone()));
        }
        _ => {}
    }
    let mut by_level = HashMap::<usize, Vec<usize>>::default();
    for (position, run) in runs.runs().enumerate() {
        by_level.entry(subject.frame.values[index][run] as usize).or_default().push(position);
    }
    let recurs = |positions: &&Vec<usize>| positions.iter().any(|&at| problems[at] != problems[positions[0]]);
    let recurring: usize = by_level.values().filter(recurs).map(Vec::len).sum();
    if by_level.len() > limits::LEVELS || (recurring as f64) < RECURRING_SHARE * runs.len() as f64 {
        return None;
    }
    let value = |(code, level): (usize, &Vec<u8>)| {
        let mean = stats::mean(by_level.get(&code)?.iter().map(|&at| targets[at]))?;
        Some(String::from_utf8(level.clone()).ok().map(|level| (level, stats::rounded(mean))))
    };
    let values = levels.iter().enumerate().filter_map(value).collect::<Option<_>>()?;
    Some(Feature::Label { column: column.name.clone(), values })
}
