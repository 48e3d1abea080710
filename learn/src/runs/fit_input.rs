//! What a fit takes: a model, its coefficients and runs.

use std::collections::BTreeMap;

use super::names::Namer;
use super::run_set::RunSet;
use crate::engine::tape::Tape;
use crate::error::Result;
use crate::model::coefficient::{Coefficient, amend};
use crate::model::definition::Model;
use crate::model::expr::Expr;
use crate::model::file::CoefficientOverride;
use crate::model::lower::Lowered;

#[derive(Clone, Debug)]
pub struct FitInput {
    pub model: Model,
    /// One for each level in the runs, with any changed priors, bounds and fixed values.
    pub coefficients: Vec<Coefficient>,
    pub runs: RunSet,
}

impl FitInput {
    /// `overrides` and `fixes` are a manifest's `[coefficients]` and `[fix]`.
    pub fn new(
        model: Model,
        mut runs: RunSet,
        overrides: &BTreeMap<String, CoefficientOverride>,
        fixes: &BTreeMap<String, f64>,
    ) -> Result<Self> {
        // A prior for a level that no run has is what the card will predict that level by.
        overrides.keys().for_each(|name| model.add_level_of(name, &mut runs.frame.levels));
        let mut coefficients = model.coefficients(&runs.frame.levels)?;
        amend(&mut coefficients, overrides, fixes)?;
        Ok(Self { model, coefficients, runs })
    }

    /// The same with only the given runs, which are in ascending order.
    pub fn only(&self, runs: &[usize]) -> Self {
        Self { model: self.model.clone(), coefficients: self.coefficients.clone(), runs: self.runs.only(runs) }
    }

    /// The coefficients before any fit.
    pub fn priors(&self) -> Vec<f64> {
        self.coefficients.iter().map(Coefficient::start).collect()
    }

    /// Each run's value of one of the model's expressions, at those. A total's is the weighted sum of its rows'.
    pub fn at_priors(&self, expr: &Expr) -> Vec<f64> {
        let mut lowered = Lowered::new(&self.model, &self.runs.frame.levels);
        let node = lowered.expr(expr);
        let tape = Tape::compile(&lowered.graph, &[node]);
        self.runs.evaluate(&tape, &self.priors(), self.runs.len(), |run| run).swap_remove(0)
    }

    pub fn namer(&self) -> Namer<'_> {
        Namer::new(&self.model, &self.runs)
    }
}
