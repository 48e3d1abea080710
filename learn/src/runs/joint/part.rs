//! One kind's place in a stack, and how its coefficients follow from the stack's.

use std::ops::Range;
use std::sync::Arc;

use super::formula::name_in_stack;
use crate::engine::tape::Tape;
use crate::model::coefficient_name::CoefficientName;
use crate::runs::fit_input::FitInput;

pub struct Part {
    pub name: String,
    pub input: Arc<FitInput>,
    /// Its rows of the stack. They start with its times, in their own order.
    pub rows: Range<usize>,
    /// One for each of its coefficients.
    pub sources: Vec<Source>,
    /// The name that each has in the card.
    pub names: Vec<CoefficientName>,
    /// Its number among the kinds; `None` where it is the whole stack.
    pub(super) kind: Option<usize>,
}

/// Where a kind's coefficient gets its value.
pub enum Source {
    /// From this one of the stack's.
    Fitted(usize),
    /// From a `shared` expression at a row of the stack. The tape gives its value, and then its slope in each coefficient.
    Derived { tape: Arc<Tape>, row: Vec<Vec<f64>> },
    /// A level of such a coefficient that no run of any kind has keeps its prior.
    Prior(f64),
}

impl Source {
    fn value(&self, stacked: &[f64]) -> f64 {
        match self {
            Self::Fitted(index) => stacked[*index],
            Self::Derived { tape, row } => tape.evaluate(stacked, row, 1, |_| 0)[0][0].min(f64::MAX),
            Self::Prior(value) => *value,
        }
    }
}

impl Part {
    /// Its coefficients, given the stack's.
    pub fn values(&self, stacked: &[f64]) -> Vec<f64> {
        self.sources.iter().map(|source| source.value(stacked)).collect()
    }

    /// The slopes in the stack's coefficients of something that has `own_slopes` in this kind's: the chain rule.
    pub fn slopes(&self, stacked: &[f64], own_slopes: &[f64]) -> Vec<f64> {
        let mut slopes = vec![0.0; stacked.len()];
        for (source, &outer) in self.sources.iter().zip(own_slopes).filter(|(_, slope)| **slope != 0.0) {
            match source {
                Source::Fitted(index) => slopes[*index] += outer,
                Source::Derived { tape, row } => {
                    let inner = tape.evaluate(stacked, row, 1, |_| 0);
                    slopes.iter_mut().zip(&inner[1..]).for_each(|(slope, inner)| *slope += outer * inner[0]);
                }
                Source::Prior(_) => {}
            }
        }
        slopes
    }

    /// What the stack's model calls one of its columns or terms.
    pub fn name_in_stack(&self, name: &str) -> String {
        self.kind.map_or(name.to_owned(), |kind| name_in_stack(kind, name))
    }
}
