//! The bounds that a fit rests on, and where it would go without them.
//!
//! A coefficient on its bound makes others take up its error, so a bound can hold a figure that does not read it.

use super::status::Evidence;
use crate::learn::fit::search::WARM;
use crate::model::coefficient::Coefficient;
use crate::text::figure;

/// A fit without the bounds that it rests on.
pub(super) struct Released {
    /// Every coefficient's value.
    pub values: Vec<f64>,
    /// The axes that passed their bounds.
    pub axes: Vec<usize>,
}

impl Evidence<'_> {
    fn coefficient_on(&self, axis: usize) -> (&Coefficient, f64) {
        let index = self.fitter.space().axes[axis].coefficient;
        (&self.fitter.input.coefficients[index], self.fit.values[index])
    }

    pub(super) fn rests_on_bound(&self, axis: usize) -> bool {
        let (coefficient, value) = self.coefficient_on(axis);
        value == coefficient.min || value == coefficient.max
    }

    /// The bound that an axis rests on, in words.
    pub(super) fn bound_in_words(&self, axis: usize) -> String {
        let (coefficient, value) = self.coefficient_on(axis);
        let side = if value == coefficient.min { "lower" } else { "upper" };
        format!("the {side} bound of {} on `{}`", figure(value), coefficient.name)
    }

    /// A bound of zero stays, since beyond it a formula has no meaning.
    pub(super) fn released(&self) -> Released {
        let can_pass = |&axis: &usize| self.rests_on_bound(axis) && self.coefficient_on(axis).1 != 0.0;
        let mut axes: Vec<_> = (0..self.fitter.space().axes.len()).filter(can_pass).collect();
        if axes.is_empty() {
            return Released { values: self.fit.values.clone(), axes };
        }
        let unbounded = self.fitter.redeclared(|axis, coefficient| match axes.contains(&axis) {
            true => Coefficient { min: coefficient.min.min(0.0), max: f64::INFINITY, ..coefficient },
            false => coefficient,
        });
        let start = self.fit.moved(self.fitter.space(), unbounded.space());
        let values = unbounded.refit(&start, self.packed, WARM, unbounded.rough());
        axes.retain(|&axis| {
            let Coefficient { min, max, .. } = *self.coefficient_on(axis).0;
            !(min..=max).contains(&values[self.fitter.space().axes[axis].coefficient])
        });
        Released { values, axes }
    }
}
