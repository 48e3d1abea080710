//! The labels that set runs apart, and the error of each of their values.

use maud::{Markup, html};
use rayon::prelude::*;

use super::address;
use super::hover::{fitted, signed};
use super::html::{keyed, share, table};
use super::study::Study;
use crate::model::column::ColumnKind;
use crate::model::definition::Model;
use crate::model::frame::hash_of;
use crate::runs::labels::Labels;
use crate::stats;
use crate::text::{counted, excerpt};

/// The labels that get a table, and the values that it lists.
const MOST_LABELS: usize = 4;
const MOST_VALUES: usize = 8;
const GROUP: &str = "group";

/// One of the model's columns, or several that together name a problem or a group.
pub(super) struct Label {
    pub name: String,
    pub columns: Vec<usize>,
    pub is_composite: bool,
}

/// Those of the group, where the model names no others.
pub(super) fn problem_columns(model: &Model) -> &[usize] {
    if model.problem.is_empty() { &model.group } else { &model.problem }
}

/// The problem, then the group's other keys, the chip, the other columns of words, and the group.
pub(super) fn of_model(model: &Model) -> Vec<Label> {
    let is_words = |&at: &usize| model.columns[at].has_levels() || model.columns[at].kind == ColumnKind::Flag;
    let sizes = problem_columns(model);
    let keys = model.group.iter().copied().filter(|at| !sizes.contains(at));
    let singles = keys.chain(model.chip).chain((0..model.columns.len()).filter(is_words));
    let singles: indexmap::IndexSet<_> = singles.filter(|&at| sizes != [at]).collect();
    let single = |at: usize| Label { name: model.columns[at].name.clone(), columns: vec![at], is_composite: false };
    let composite =
        |name: &str, columns: &[usize]| Label { name: name.to_owned(), columns: columns.to_vec(), is_composite: true };
    let problem = (!sizes.is_empty()).then(|| composite("problem", sizes));
    let group = (model.group.len() > sizes.len().max(1)).then(|| composite(GROUP, &model.group));
    problem.into_iter().chain(singles.into_iter().map(single)).chain(group).collect()
}

/// The runs that share one value of a label.
pub(super) struct Value {
    /// As `name=value` for each column.
    pub text: String,
    pub runs: usize,
    pub mean_error: f64,
    /// The least, the mean and the greatest of the signed errors.
    pub signed: [f64; 3],
}

/// The errors of the page's main prediction by one label.
pub(super) struct Breakdown {
    pub label: String,
    pub count: usize,
    /// Those with the largest mean error.
    pub worst: Vec<Value>,
}

/// For the first labels that differ between the runs. A total has none.
pub(super) fn breakdowns(study: &Study) -> Vec<Breakdown> {
    let (model, runs) = (study.data.model(), study.data.runs());
    let mut texts = Labels::new(model, &runs.frame, &*runs.names);
    let breakdown = |label: Label| {
        let key = |run: usize| hash_of(&label.columns, |at| runs.frame.values[at][run]);
        let mut keyed: Vec<_> = (0..runs.len()).into_par_iter().map(|run| (key(run), run)).collect();
        keyed.par_sort_unstable();
        let error = |&(_, run): &(u64, usize)| study.error(run, study.main);
        let mean_error = |own: &[(u64, usize)]| stats::mean(own.iter().map(|run| error(run).abs())).unwrap_or(0.0);
        let mut by_value: Vec<_> = keyed.chunk_by(|a, b| a.0 == b.0).map(|own| (own, mean_error(own))).collect();
        by_value.par_sort_by(|a, b| b.1.total_cmp(&a.1));
        let value = |&(own, mean_error): &(&[(u64, usize)], f64)| {
            let (errors, first) = (stats::sorted_by(own.iter().map(error), |&error| error), own[0].1);
            Value {
                text: fitted(&texts.keys(first, runs.origin(first), &label.columns)),
                runs: own.len(),
                mean_error,
                signed: [errors[0], stats::mean(errors.iter().copied()).unwrap_or(0.0), errors[errors.len() - 1]],
            }
        };
        (by_value.len() > 1).then(|| Breakdown {
            label: excerpt(label.name.as_bytes()),
            count: by_value.len(),
            worst: by_value.iter().take(MOST_VALUES).map(value).collect(),
        })
    };
    // Where each problem is one group, the groups would repeat the problems.
    let is_repeat =
        |label: &Label| label.name == GROUP && label.is_composite && runs.group_count() == runs.problem_count();
    let labels = of_model(model).into_iter().filter(|label| runs.totals.is_none() && !is_repeat(label));
    labels.filter_map(breakdown).take(MOST_LABELS).collect()
}

impl Value {
    pub fn link(&self) -> Markup {
        html! { a href=(address::of_search(&self.text)) { @if self.text.is_empty() { "(empty)" } @else { (self.text) } } }
    }
}

impl Breakdown {
    pub fn table(&self, study: &Study) -> Markup {
        let rows = html! { @for value in &self.worst {
            @let [least, mean, most] = value.signed;
            tr {
                td { (value.link()) }
                (keyed(Some(value.runs as f64), value.runs)) (share(Some(value.mean_error)))
                (keyed(Some(mean), signed(mean))) (keyed(Some(least), html! { (signed(least)) " to " (signed(most)) }))
            }
        } };
        html! {
            h3 { "Error " (study.main.whose()) ", by " (self.label) }
            (table(&["Value", ">Runs", ">Mean error", ">Bias", ">Range"], &rows))
            @if self.count > self.worst.len() {
                p.aside { "These are the worst " (self.worst.len()) " of " (counted(self.count, "value")) "." }
            }
        }
    }
}
