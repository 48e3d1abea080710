//! The loss as a plain function, for callers with an optimiser or a benchmark of their own.

use crate::error::Result;
use crate::fit::batch::Batch;
use crate::fit::fitter::Fitter;
use crate::fit::loss::Order;
use crate::fit::selection::Selection;
use crate::ingest::dataset::DataSet;
use crate::progress::UNMONITORED;
use crate::settings::Settings;

/// The error and ranking loss of a data set, without the pull to the priors and with no run left out.
pub struct LossFunction<'d> {
    fitter: Fitter<'d>,
    batch: Batch,
    names: Vec<String>,
}

impl<'d> LossFunction<'d> {
    /// Compiles the data set's model, and lays out its runs.
    pub fn new(data: &'d DataSet, settings: &Settings) -> Result<Self> {
        let fitter = Fitter::new(&data.input, settings, &UNMONITORED)?;
        let names = data.input.coefficients.iter().map(|coefficient| coefficient.name.to_string()).collect();
        Ok(Self { batch: fitter.batch(&Selection::all(data.runs())), fitter, names })
    }

    /// Every coefficient's name and prior, in the order that a card lists them.
    pub fn priors(&self) -> Vec<(&str, f64)> {
        self.names.iter().map(String::as_str).zip(self.fitter.input.priors()).collect()
    }

    /// The loss, and its slope in each coefficient: zero for a fixed one.
    ///
    /// # Panics
    /// If `coefficients` is not as long as [`LossFunction::priors`].
    pub fn value_and_gradient(&self, coefficients: &[f64]) -> (f64, Vec<f64>) {
        assert_eq!(coefficients.len(), self.fitter.input.coefficients.len(), "one value for each coefficient");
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
