//! The loss as a plain function, for callers with an optimiser or a benchmark of their own.

use crate::error::{Error, Result};
use crate::learn::fit::fitter::Fitter;
use crate::learn::fit::packed::PackedRuns;
use crate::learn::fit::pair_scale::PAIR_SCALES;
use crate::progress::UNMONITORED;
use crate::read::dataset::DataSet;
use crate::runs::selection::Selection;
use crate::settings::Settings;

/// The error and ranking loss of a data set, without the prior penalty and with no run left out.
pub struct LossFunction<'d> {
    fitter: Fitter<'d>,
    packed: PackedRuns,
    names: Vec<String>,
}

/// The loss and its derivatives at one set of coefficients, in the order of [`LossFunction::priors`].
///
/// A coefficient that is fixed, or that no run depends on, has derivatives of zero.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LossEvaluation {
    /// The error loss plus the weighted ranking loss.
    pub value: f64,
    /// The derivative of the value with respect to each coefficient.
    pub gradient: Vec<f64>,
    /// The Gauss-Newton approximation of the Hessian, by rows. It is symmetric and positive
    /// semi-definite, and is the Hessian itself where the model fits every run exactly.
    pub curvature: Vec<Vec<f64>>,
}

impl<'d> LossFunction<'d> {
    /// Compiles the data set's model, and lays out its runs. The ranking term has its finest scale, 0.03.
    pub fn new(data: &'d DataSet, settings: &Settings) -> Result<Self> {
        Self::with_pair_scale(data, settings, Some(PAIR_SCALES[0]))
    }

    /// The same with a card's `search.pair_scale`, or any other that is positive.
    pub fn with_pair_scale(data: &'d DataSet, settings: &Settings, pair_scale: Option<f64>) -> Result<Self> {
        if let Some(scale) = pair_scale.filter(|scale| !scale.is_normal() || *scale < 0.0) {
            return Err(Error::usage(format!("the pair scale is {scale}, and must be a positive number"))
                .with_remedy("Give a card's `search.pair_scale`, or none for no ranking term."));
        }
        let fitter = Fitter::new(&data.input, settings, &UNMONITORED)?;
        let names = data.input.coefficients.iter().map(|coefficient| coefficient.name.to_string()).collect();
        Ok(Self { packed: fitter.pack(&Selection::all(data.runs()), pair_scale), fitter, names })
    }

    /// Every coefficient's name and prior, in the order that a card lists them.
    pub fn priors(&self) -> Vec<(&str, f64)> {
        self.names.iter().map(String::as_str).zip(self.fitter.input.priors()).collect()
    }

    /// The loss and its gradient, which is zero for a fixed coefficient. It costs as much as
    /// [`LossFunction::evaluate`].
    ///
    /// # Panics
    /// If `coefficients` is not as long as [`LossFunction::priors`].
    pub fn value_and_gradient(&self, coefficients: &[f64]) -> (f64, Vec<f64>) {
        let LossEvaluation { value, gradient, .. } = self.evaluate(coefficients);
        (value, gradient)
    }

    /// The loss, its gradient and its Gauss-Newton curvature: the evaluation that the solver makes
    /// at each iteration.
    ///
    /// # Panics
    /// If `coefficients` is not as long as [`LossFunction::priors`].
    pub fn evaluate(&self, coefficients: &[f64]) -> LossEvaluation {
        assert_eq!(coefficients.len(), self.fitter.input.coefficients.len(), "one value for each coefficient");
        let local = self.fitter.objective(&self.packed).data_loss(coefficients);
        let (axes, by_axes) = (&self.fitter.space().axes, local.curvature.to_dense());
        let mut gradient = vec![0.0; coefficients.len()];
        let mut curvature = vec![gradient.clone(); coefficients.len()];
        for (row, axis) in axes.iter().enumerate() {
            gradient[axis.coefficient] = local.gradient[row];
            for (column, other) in axes.iter().enumerate() {
                curvature[axis.coefficient][other.coefficient] = by_axes[(row, column)];
            }
        }
        LossEvaluation { value: local.value, gradient, curvature }
    }
}
