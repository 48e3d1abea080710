//! What a prediction is made of: each term's part of the time, the bottleneck, and the term to
//! blame for a time that is not a time.

use super::coefficient::Coefficient;
use super::definition::{Model, Name};
use super::expr::{Expr, Kind};
use super::frame::Frame;
use super::lower::Lowered;
use crate::engine::graph::Id;
use crate::engine::operation::Binary;
use crate::engine::tape::Tape;
use crate::error::Error;
use crate::text;

#[doc(hidden)]
impl Model {
    /// The fitted terms named in an expression, looking through any that only chooses among others. One that
    /// only steps is a condition or a factor, and no part of the time.
    fn leading_terms(&self, expr: &Expr) -> Vec<usize> {
        let mut pending: Vec<_> = expr.names().collect();
        pending.reverse();
        let mut seen = indexmap::IndexSet::new();
        let mut terms = Vec::new();
        while let Some(name) = pending.pop() {
            let Name::Term(index) = self.meaning(name) else { continue };
            let expr = &self.terms[index].formula.expr;
            if !self.terms[index].has_slope || !seen.insert(index) {
                continue;
            }
            let chooses = |node: &Expr| {
                node.name().is_some_and(|name| matches!(self.meaning(name), Name::Term(_))) || is_max(node)
            };
            if is_max(expr) && expr.nodes().all(chooses) {
                pending.extend(expr.names().collect::<Vec<_>>().into_iter().rev());
            } else {
                terms.push(index);
            }
        }
        terms
    }

    fn listed_terms(&self, names: &[String]) -> Vec<usize> {
        names.iter().filter_map(|name| self.term(name)).collect()
    }

    /// The terms that a time is split into.
    pub fn split_terms(&self) -> Vec<usize> {
        self.file
            .split
            .as_ref()
            .map_or_else(|| self.leading_terms(&self.predict.expr), |names| self.listed_terms(names))
    }

    /// The terms that may be the bottleneck.
    fn bottleneck_terms(&self) -> Vec<usize> {
        if let Some(names) = &self.file.bottleneck {
            return self.listed_terms(names);
        }
        let terms = self.reached_by(&self.predict.expr).into_iter().filter_map(|name| match name {
            Name::Term(index) => Some(&self.terms[index].formula.expr),
            _ => None,
        });
        let contests = std::iter::once(&self.predict.expr).chain(terms).flat_map(Expr::nodes).filter_map(|node| {
            match &node.kind {
                Kind::Overlap(three) => Some([self.leading_terms(&three[0]), self.leading_terms(&three[1])].concat()),
                _ => is_max(node).then(|| self.leading_terms(node)),
            }
        });
        contests.into_iter().find(|rivals| rivals.len() > 1).unwrap_or_else(|| self.split_terms())
    }

    /// For each of `terms`, the part of every row's time that it gives: its value times the
    /// prediction's slope in it. A term that loses a `max` gives none.
    pub fn parts(&self, terms: &[usize], coefficients: &[f64], frame: &Frame) -> Vec<Vec<f64>> {
        self.through_slopes(terms, coefficients, frame, |lowered, term, slope| {
            lowered.graph.binary(Binary::Chain, slope, lowered.terms[term])
        })
    }

    /// For each of `terms`, the prediction's slope in it at every row.
    pub fn term_slopes(&self, terms: &[usize], coefficients: &[f64], frame: &Frame) -> Vec<Vec<f64>> {
        self.through_slopes(terms, coefficients, frame, |_, _, slope| slope)
    }

    fn through_slopes(
        &self,
        terms: &[usize],
        coefficients: &[f64],
        frame: &Frame,
        output: impl Fn(&mut Lowered, usize, Id) -> Id,
    ) -> Vec<Vec<f64>> {
        let mut lowered = Lowered::probed(self, &frame.levels);
        let mut params = coefficients.to_vec();
        params.resize(lowered.params + self.terms.len(), 0.0);
        let slopes = lowered.graph.gradient(lowered.prediction, params.len()).split_off(lowered.params);
        let outputs: Vec<_> = terms.iter().map(|&term| output(&mut lowered, term, slopes[term])).collect();
        lowered.evaluate(&outputs, &params, frame)
    }

    /// Every row's time split by term, with what is left over as `other`.
    pub fn split(&self, coefficients: &[f64], frame: &Frame) -> Vec<(String, Vec<f64>)> {
        let terms = self.split_terms();
        let parts = self.parts(&terms, coefficients, frame);
        let mut rest = self.predict(coefficients, frame);
        for (row, rest) in rest.iter_mut().enumerate() {
            let left = *rest - parts.iter().map(|part| part[row]).sum::<f64>();
            *rest = if left.abs() > 1e-9 * rest.abs() { left } else { 0.0 };
        }
        let mut split: Vec<_> = terms.iter().map(|&term| self.terms[term].name.clone()).zip(parts).collect();
        if rest.iter().any(|&left| left != 0.0) {
            split.push((if terms.is_empty() { "total" } else { "other" }.to_owned(), rest));
        }
        split
    }

    /// The name of the largest competing term in every row; empty for a model with no terms.
    pub fn bottlenecks(&self, coefficients: &[f64], frame: &Frame) -> Vec<&str> {
        let terms = self.bottleneck_terms();
        let lowered = Lowered::new(self, &frame.levels);
        let nodes: Vec<_> = terms.iter().map(|&term| lowered.terms[term]).collect();
        let values = lowered.evaluate(&nodes, coefficients, frame);
        let largest = |row: usize| (0..terms.len()).min_by(|&a, &b| values[b][row].total_cmp(&values[a][row]));
        (0..frame.rows).map(|row| largest(row).map_or("", |index| self.terms[terms[index]].name.as_str())).collect()
    }

    /// The error for a row, described as `place`, whose prediction is not a positive number.
    pub fn blame(&self, coefficients: &[Coefficient], values: &[f64], frame: &Frame, row: usize, place: &str) -> Error {
        if let Err(error) = self.check_prices() {
            return error;
        }
        let mut lowered = Lowered::new(self, &frame.levels);
        let at_row = |lowered: &Lowered, node| {
            Tape::compile(&lowered.graph, &[node]).evaluate(values, &frame.values, 1, |_| row)[0][0]
        };
        let predicted = at_row(&lowered, lowered.prediction);
        let is_bad = |value: f64| match predicted {
            0.0 => value <= 0.0,
            _ if predicted.is_finite() => value < 0.0,
            _ => !value.is_finite(),
        };
        let (mut name, mut formula, mut value) = ("predict", &self.predict, predicted);
        // Follow the fault down to the first term that has it and reads none that does.
        while let Some((term, inner)) = formula.expr.names().filter_map(|name| self.term(name)).find_map(|term| {
            Some(at_row(&lowered, lowered.terms[term]))
                .filter(|&value| is_bad(value))
                .map(|value| (&self.terms[term], value))
        }) {
            (name, formula, value) = (&term.name, &term.formula, inner);
        }
        let read: indexmap::IndexSet<_> = formula.expr.names().collect();
        let operands = read.into_iter().map(|name| {
            let value = match self.meaning(name) {
                Name::Column(column) => frame.text(column, row),
                meaning => {
                    let node = lowered.named(meaning);
                    text::figure(at_row(&lowered, node))
                }
            };
            format!("{name} = {value}")
        });
        let operands = text::list(operands, 16);
        let unfitted = coefficients.iter().zip(values).all(|(coefficient, &value)| value == coefficient.start());
        let message = format!(
            "the model yields {}, which is no time, for {place}{}: the term `{name}` is {}, from `{}` with {operands}",
            text::figure(predicted),
            if unfitted { " at its priors" } else { "" },
            text::figure(value),
            text::excerpt(formula.source.as_bytes()),
        );
        let path: Vec<_> = formula.path.iter().map(String::as_str).collect();
        self.source.mistake(
            &path,
            message,
            "Change the term, or its coefficients' priors or bounds, so that every row has a positive time.",
        )
    }
}

fn is_max(expr: &Expr) -> bool {
    matches!(expr.kind, Kind::Binary(Binary::Max, ..))
}
