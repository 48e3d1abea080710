//! What a fit takes: a model, its coefficients and runs.

use super::names::Namer;
use super::run_set::RunSet;
use crate::model::coefficient::Coefficient;
use crate::model::definition::Model;

#[derive(Clone, Debug)]
pub(crate) struct FitInput {
    pub model: Model,
    /// One for each level in the runs, with any changed priors, bounds and fixed values.
    pub coefficients: Vec<Coefficient>,
    pub runs: RunSet,
}

impl FitInput {
    /// The coefficients before any fit.
    pub fn priors(&self) -> Vec<f64> {
        self.coefficients.iter().map(Coefficient::start).collect()
    }

    pub fn namer(&self) -> Namer<'_> {
        Namer::new(&self.model, &self.runs)
    }
}
