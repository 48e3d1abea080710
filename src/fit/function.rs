//! The loss as a plain function, for callers with an optimiser or a benchmark of their own.

use super::{Batch, Fitter, Order, Selection};
use crate::{DataSet, Result, Settings};

/// The error and ranking loss of a data set, without the pull to the priors and with no run left out.
pub struct LossFunction<'d> {
    fitter: Fitter<'d>,
    batch: Batch,
}

impl<'d> LossFunction<'d> {
    /// Compiles the data set's model, and lays out its runs.
    pub fn new(data: &'d DataSet, settings: &Settings) -> Result<Self> {
        let fitter = Fitter::new(data, settings)?;
        Ok(Self { batch: fitter.batch(&Selection::all(data)), fitter })
    }

    /// Every coefficient's name and prior, in the order that a card lists them.
    pub fn priors(&self) -> Vec<(&str, f64)> {
        self.fitter
            .data
            .coefficients
            .iter()
            .map(|coefficient| (coefficient.name.as_str(), coefficient.start()))
            .collect()
    }

    /// The loss, and its slope in each coefficient: zero for a fixed one.
    ///
    /// # Panics
    /// If `coefficients` is not as long as [`LossFunction::priors`].
    pub fn value_and_gradient(&self, coefficients: &[f64]) -> (f64, Vec<f64>) {
        assert_eq!(coefficients.len(), self.fitter.data.coefficients.len(), "one value for each coefficient");
        let sums = self.fitter.objective(&self.batch).sums(coefficients, Order::Gradient);
        let mut gradient = vec![0.0; coefficients.len()];
        self.fitter
            .space()
            .axes
            .iter()
            .zip(&sums.gradient)
            .for_each(|(axis, &slope)| gradient[axis.coefficient] = slope);
        (sums.total(), gradient)
    }
}
