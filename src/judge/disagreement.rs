//! Finds the constants on which two kinds of runs, two tables, or a counter and the times really disagree.

use std::cell::OnceCell;

use super::audited_fit::AuditedFit;
use super::bias::{APPROXIMATE, Bias};
use super::claims::declared_figures;
use super::detail::FindingDetail;
use super::information::Information;
use super::quantity::{Quantity, moving_axes};
use super::regimes::Regime;
use super::status::Evidence;
use crate::runs::joint::part::Source;
use crate::runs::joint::stack::Stack;

/// Two values differ surely beyond this many half-widths of their difference: three standard errors, since many are compared.
const SURELY_APART: f64 = 1.5;

impl Evidence<'_> {
    /// Each finding, with the two kinds that it concerns. `classes` are the noise classes, each fitted alone.
    pub fn disagreements(
        &self,
        stack: &Stack,
        classes: &[Regime],
        audits: &[AuditedFit],
    ) -> Vec<([usize; 2], FindingDetail)> {
        let mut found = Vec::new();
        if classes.is_empty() {
            return found;
        }
        let axes = &self.fitter.space().axes;
        // A figure may follow from other coefficients in each kind that declares it.
        let mut quantities = indexmap::IndexMap::<String, Vec<Quantity>>::new();
        for figure in stack.parts.iter().flat_map(declared_figures) {
            quantities.entry(figure.name).or_default().push(figure.quantity);
        }
        let figures = quantities.len();
        for (part, index) in stack.parts.iter().flat_map(|part| (0..part.sources.len()).map(move |index| (part, index)))
        {
            if matches!(part.sources[index], Source::Fitted(_)) {
                quantities
                    .entry(part.names[index].to_string())
                    .or_insert_with(|| vec![Quantity::of_coefficient(part, index)]);
            }
        }
        let own_biases = vec![OnceCell::new(); classes.len()];
        let first_row = |class: usize| stack.observation(classes[class].runs.0[0].run as usize);
        let mut explained = Vec::new();
        for (place, (name, forms)) in quantities.iter().enumerate() {
            let moving = moving_axes(&forms[0].slopes_on(axes, &self.fit.values));
            if place >= figures && moving.iter().any(|axis| explained.contains(axis)) {
                continue;
            }
            // A value with the half-width of its interval, which takes further refits if it is to allow for bias.
            let by_class = |class: usize, allows_for_bias: bool| {
                let Regime { values, information, .. } = &classes[class];
                let own = forms.iter().find(|form| std::ptr::eq(form.part, &stack.parts[first_row(class).kind]));
                let form = own.unwrap_or(&forms[0]);
                let figure = |values: &[f64], information: &Information| {
                    [form.at(values), information.half_width_of(&form.slopes_on(axes, values))]
                };
                let [value, half_width] = figure(values, information);
                let bias = || {
                    own_biases[class]
                        .get_or_init(|| Bias::within(self.fitter, self.fit, stack, &classes[class], audits))
                };
                let bias = if allows_for_bias { bias().of(values, information, figure) } else { 0.0 };
                [value, information.cautious(half_width, &moving_axes(&form.slopes_on(axes, values))) + bias]
            };
            let by_chance: Vec<_> = (0..classes.len()).map(|class| by_class(class, false)).collect();
            let pairs = (0..classes.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
            let disagree = |pair: &[usize; 2]| {
                are_apart(pair.map(|class| by_chance[class])) && are_apart(pair.map(|class| by_class(class, true)))
            };
            let gap = |pair: &[usize; 2]| (by_chance[pair[0]][0] - by_chance[pair[1]][0]).abs();
            let Some(pair) = pairs.filter(disagree).max_by(|a, b| gap(a).total_cmp(&gap(b))) else { continue };
            let side = |class: usize| (stack.describe(&classes[class].runs), by_chance[class][0]);
            let (name, sides, fitted) = (name.clone(), pair.map(side), forms[0].at(&self.fit.values));
            found.push((pair.map(|class| first_row(class).kind), FindingDetail::Disagreement { name, sides, fitted }));
            explained.extend(moving);
        }
        found
    }
}

/// Each is a value with the half-width of its interval.
fn are_apart([[a, a_half_width], [b, b_half_width]]: [[f64; 2]; 2]) -> bool {
    let gap = (a - b).abs();
    let are_determined = a_half_width < a.abs() && b_half_width < b.abs();
    are_determined
        && gap > SURELY_APART * libm::hypot(a_half_width, b_half_width)
        && gap > APPROXIMATE * a.abs().min(b.abs())
}
