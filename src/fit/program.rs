//! A model compiled for one data set: which coefficients the runs can move, and the tapes that
//! give the prediction and its slopes in them.

use super::selection::Selection;
use super::space::{Axis, Space};
use crate::engine::graph::Id;
use crate::engine::tape::Tape;
use crate::model::lower::Lowered;
use crate::runs::fit_input::FitInput;
use crate::stats;

/// Runs that are tried first, before all are searched for one that exercises a coefficient.
const FIRST_LOOK: usize = 1024;
/// The points at which a coefficient must have no slope to count as unexercised.
const PROBES: usize = 4;

pub(crate) struct Program {
    pub space: Space,
    /// From the data set's columns to the prediction.
    pub predict: Tape,
    /// From the columns to the inputs of the tapes below.
    pub(super) fold: Tape,
    pub(super) value: Tape,
    /// The prediction, then its slope in each axis's coefficient.
    pub(super) exact: Tape,
    /// The same with `max` and `min` smoothed; the softness follows the coefficients.
    pub(super) smooth: Tape,
    /// Whether there is any kink to smooth.
    pub(super) has_kinks: bool,
}

impl Program {
    pub fn compile(input: &FitInput) -> Self {
        let mut lowered = Lowered::new(&input.model, &input.runs.frame.levels);
        let space = free_space(input, &mut lowered);
        let mut folded = lowered.graph.folded(lowered.prediction);
        let smooth = folded.graph.smoothed(folded.output, lowered.params);
        let has_kinks = smooth != folded.output;
        let inputs: Vec<_> = (0..folded.inputs.len()).collect();
        let value = Tape::with_inputs(&folded.graph, &[folded.output], inputs.clone());
        let [exact, smooth] = [folded.output, smooth].map(|output| {
            let slopes = folded.graph.gradient(output, lowered.params);
            let outputs: Vec<_> =
                std::iter::once(output).chain(space.axes.iter().map(|axis| slopes[axis.coefficient])).collect();
            Tape::with_inputs(&folded.graph, &outputs, inputs.clone())
        });
        let (predict, fold) =
            (Tape::compile(&lowered.graph, &[lowered.prediction]), Tape::compile(&lowered.graph, &folded.inputs));
        Self { space, predict, fold, value, exact, smooth, has_kinks }
    }

    /// The prediction for each selected run.
    pub fn predict(&self, input: &FitInput, values: &[f64], runs: &Selection) -> Vec<f64> {
        self.predict
            .evaluate(values, &input.runs.frame.values, runs.len(), |index| runs.0[index].run as usize)
            .swap_remove(0)
    }
}

/// The coefficients that are not fixed and that some run depends on, even through a term that
/// loses its `max`.
fn free_space(input: &FitInput, lowered: &mut Lowered) -> Space {
    let smooth = lowered.graph.smoothed(lowered.prediction, lowered.params);
    let slopes = lowered.graph.gradient(smooth, lowered.params);
    let evaluate = |nodes: &[Id], values: &[f64], count: usize| {
        let params = [values, &[0.1]].concat();
        Tape::compile(&lowered.graph, nodes)
            .evaluate(&params, &input.runs.frame.values, count, |index| index * input.runs.len() / count)
    };
    let few = input.runs.len().min(FIRST_LOOK);
    let held = input.priors();
    // The size at which a coefficient gives a tenth of the time of the runs that it affects.
    let natural = |index: usize| {
        let nonzero: Vec<_> =
            input.coefficients.iter().map(|c| c.fixed.unwrap_or(if c.prior == 0.0 { 1.0 } else { c.prior })).collect();
        let slopes = evaluate(&[slopes[index]], &nonzero, input.runs.len()).swap_remove(0);
        let sizes = slopes.iter().zip(&input.runs.times).map(|(slope, time)| 0.1 * time / slope.abs());
        stats::median(sizes.filter(|size| size.is_normal())).unwrap_or(1.0)
    };
    let movable = input.coefficients.iter().enumerate().filter(|(_, coefficient)| coefficient.fixed.is_none());
    let mut space = Space {
        axes: movable.map(|(index, coefficient)| Axis::new(index, coefficient, || natural(index))).collect(),
        held,
    };

    let mut unexercised: Vec<_> = space.axes.iter().map(|axis| axis.coefficient).collect();
    let counts = [few; PROBES].into_iter().chain([input.runs.len(); 2]).take(if few < input.runs.len() {
        PROBES + 2
    } else {
        PROBES
    });
    for (probe, count) in counts.enumerate() {
        let spread = (probe % PROBES) as f64;
        let values = space.values(&space.scatter(&space.inside(), spread, &mut stats::rng(0, "probe", probe)));
        // A few at a time, so that a model of many levels needs no column for each.
        let still = unexercised.chunks(8).flat_map(|indices| {
            let nodes: Vec<_> = indices.iter().map(|&index| slopes[index]).collect();
            let flat =
                evaluate(&nodes, &values, count).into_iter().map(|slopes| slopes.iter().all(|&slope| slope == 0.0));
            indices.iter().zip(flat).filter_map(|(&index, flat)| flat.then_some(index)).collect::<Vec<_>>()
        });
        unexercised = still.collect();
    }
    space.axes.retain(|axis| !unexercised.contains(&axis.coefficient));
    space
}
