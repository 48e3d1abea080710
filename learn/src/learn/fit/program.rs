//! A model compiled for one data set: which coefficients the runs can move, and the tapes that
//! give the prediction and its slopes in them.

use std::collections::BTreeMap;

use rand::Rng;

use super::space::{Axis, Space};
use super::threshold::Threshold;
use crate::engine::derive::Gathered;
use crate::engine::graph::{Graph, Id, Node};
use crate::engine::tape::Tape;
use crate::model::lower::Lowered;
use crate::runs::fit_input::FitInput;
use crate::runs::selection::Selection;
use crate::stats;

/// Runs that are tried first, before all are searched for one that exercises a coefficient.
const FIRST_LOOK: usize = 1024;
/// The points at which a coefficient must have no slope to count as unexercised.
const PROBES: usize = 4;
/// The smoothing under which a term that loses its `max` still has a slope.
const PROBE_SOFTNESS: f64 = 0.1;
/// Where a threshold may hide a branch, there are this many times the probes, each with its inequalities set at
/// random. A branch behind three of them is then missed once in 5,000 times.
const PROBES_OF_BRANCHES: usize = 16;
/// The distinct rows of a long total.
const LONG_TOTAL: usize = 256;
/// Up to this many levels, each has a column of slopes, which is the faster way for vector instructions.
const MOST_DENSE_LEVELS: usize = 8;

/// Which derivatives a tape's outputs hold, after the prediction.
#[derive(Clone, Default)]
pub struct Layout {
    pub(super) axes: usize,
    /// The axes that have an output each, in ascending order.
    pub(super) dense: Vec<usize>,
    /// For each `per` coefficient of many levels, the axis of each level that has one. Each has two
    /// outputs: the slope in the level that a run reads, and that level's code.
    pub(super) sparse: Vec<Vec<Option<usize>>>,
}

impl Layout {
    pub(super) fn first_output_of(&self, family: usize) -> usize {
        1 + self.dense.len() + 2 * family
    }
}

#[derive(Clone)]
pub struct Program {
    pub space: Space,
    /// From the data set's columns to the prediction.
    pub predict: Tape,
    /// From the columns to the inputs of the tapes below.
    pub(super) fold: Tape,
    pub(super) value: Tape,
    pub(super) layout: Layout,
    /// The prediction, then its slopes in the coefficients.
    pub(super) exact: Tape,
    /// The same with `max` and `min` smoothed; the softness follows the coefficients.
    pub(super) smooth: Tape,
    /// Whether there is any kink to smooth.
    pub(super) has_kinks: bool,
    /// Whether the runs are totals of so many rows that each is smooth, and costly.
    pub(super) has_long_totals: bool,
    pub thresholds: Vec<Threshold>,
    /// The axes that move the runs of each noise class; empty where all the runs have one.
    pub(super) axes_by_class: BTreeMap<u32, Vec<usize>>,
}

impl Program {
    /// `natural` holds every coefficient's natural value.
    pub fn compile(input: &FitInput, natural: &[f64]) -> Self {
        let mut lowered = Lowered::new(&input.model, &input.runs.frame.levels);
        let space = free_space(input, natural, &mut lowered);
        let axes_by_class = axes_by_class(input, &space, &mut lowered);
        let mut folded = lowered.graph.folded(lowered.prediction);
        let smooth = folded.graph.smoothed(folded.output, lowered.params);
        let has_kinks = smooth != folded.output;
        let inputs: Vec<_> = (0..folded.inputs.len()).collect();
        let value = Tape::with_inputs(&folded.graph, &[folded.output], inputs.clone());
        // A total has a slope in every level that its rows read, and a sparse layout holds only one.
        let most_dense = if input.runs.totals.is_some() { usize::MAX } else { MOST_DENSE_LEVELS };
        let (layout, [exact, smooth]) = differentiate(&mut folded.graph, [folded.output, smooth], &space, most_dense);
        let [exact, smooth] = [exact, smooth].map(|outputs| Tape::with_inputs(&folded.graph, &outputs, inputs.clone()));
        let (predict, fold) =
            (Tape::compile(&lowered.graph, &[lowered.prediction]), Tape::compile(&lowered.graph, &folded.inputs));
        let thresholds = Threshold::all(&mut folded.graph, folded.output, inputs.len(), &space);
        let runs = &input.runs;
        let has_long_totals = runs.single_count() == 0
            && (0..runs.len()).map(|run| runs.rows(run).len()).sum::<usize>() >= LONG_TOTAL * runs.len();
        Self {
            space,
            predict,
            fold,
            value,
            layout,
            exact,
            smooth,
            has_kinks,
            has_long_totals,
            thresholds,
            axes_by_class,
        }
    }
}

fn axes_by_class(input: &FitInput, space: &Space, lowered: &mut Lowered) -> BTreeMap<u32, Vec<usize>> {
    if input.runs.noise_classes.is_empty() {
        return BTreeMap::new();
    }
    let smooth = lowered.graph.smoothed(lowered.prediction, lowered.params);
    let tape = lowered.with_slopes(smooth, &Vec::from_iter(space.axes.iter().map(|axis| axis.coefficient)));
    let (params, all) = ([space.values(&space.inside()), vec![PROBE_SOFTNESS]].concat(), Selection::all(&input.runs));
    let moving = |runs: &Selection| {
        let count = runs.len().min(runs.affordable(FIRST_LOOK, &input.runs));
        let slopes = input.runs.evaluate(&tape, &params, count, |at| runs.0[at].run as usize);
        (0..space.axes.len()).filter(|axis| slopes[1 + axis].iter().any(|&slope| slope != 0.0)).collect()
    };
    all.by_noise_class(&input.runs).into_iter().map(|(class, runs)| (class, moving(&runs))).collect()
}

/// The outputs that give each of two forms of the prediction with its slopes, and their layout.
fn differentiate(graph: &mut Graph, predictions: [Id; 2], space: &Space, most_dense: usize) -> (Layout, [Vec<Id>; 2]) {
    let mut axis_of = vec![None; space.held.len()];
    space.axes.iter().enumerate().for_each(|(index, axis)| axis_of[axis.coefficient] = Some(index));
    let gradients = predictions.map(|prediction| {
        let (slopes, mut gathered) = graph.gradient_and_gathered(prediction, space.held.len());
        gathered.retain(|family| family.params.len() > most_dense);
        gathered.sort_by_key(|family| family.params.start);
        (prediction, slopes, gathered)
    });
    let families = &gradients[0].2;
    let is_dense = |axis: &usize| families.iter().all(|family| !family.params.contains(&space.axes[*axis].coefficient));
    let layout = Layout {
        axes: space.axes.len(),
        dense: (0..space.axes.len()).filter(is_dense).collect(),
        sparse: families.iter().map(|family| axis_of[family.params.clone()].to_vec()).collect(),
    };
    let outputs = gradients.map(|(prediction, slopes, gathered)| {
        let dense = layout.dense.iter().map(|&axis| slopes[space.axes[axis].coefficient]);
        let sparse = gathered.iter().flat_map(|family| [family.slope, family.code]);
        std::iter::once(prediction).chain(dense).chain(sparse).collect()
    });
    (layout, outputs)
}

/// The coefficients that are not fixed and that some run depends on, even through a term that
/// loses its `max`, or a branch that a threshold has yet to choose.
fn free_space(input: &FitInput, natural: &[f64], lowered: &mut Lowered) -> Space {
    let movable = input.coefficients.iter().enumerate().filter(|(_, coefficient)| coefficient.fixed.is_none());
    let axes = movable.map(|(index, coefficient)| Axis::new(index, coefficient, natural[index])).collect();
    let mut space = Space { axes, held: input.priors() };

    // Each inequality that a fit may turn becomes a parameter, after the softness.
    let switches = (lowered.params + 1..).map(Node::Param);
    let switches: Vec<_> = lowered.graph.inequalities(lowered.prediction).into_iter().zip(switches).collect();
    let switched = lowered.graph.substituted(lowered.prediction, &switches);
    let smooth = lowered.graph.smoothed(switched, lowered.params);
    let (slopes, mut families) = lowered.graph.gradient_and_gathered(smooth, lowered.params);
    let first_level = lowered.graph.constant(0.0);
    let is_lone = |index: &usize| families.iter().all(|family| !family.params.contains(index));
    let lone = (0..lowered.params).filter(is_lone);
    let lone: Vec<_> = lone.map(|at| Gathered { params: at..at + 1, code: first_level, slope: slopes[at] }).collect();
    families.extend(lone);
    for compared in lowered.graph.compared_params(lowered.prediction) {
        families.push(Gathered { params: compared.params, code: compared.code, slope: lowered.graph.constant(1.0) });
    }

    let mut is_unexercised: Vec<_> = input.coefficients.iter().map(|coefficient| coefficient.fixed.is_none()).collect();
    // The rows are listed only where they are not just the runs.
    let runs = &input.runs;
    let listed = runs.totals.as_ref().map(|_| Vec::from_iter((0..runs.len()).flat_map(|run| runs.rows(run))));
    let rows = listed.as_ref().map_or(runs.len(), Vec::len);
    let few = rows.min(FIRST_LOOK);
    let rounds = if switches.is_empty() { 1 } else { PROBES_OF_BRANCHES };
    let on_all_runs = vec![rows; if few < rows { 2 * rounds } else { 0 }];
    for (probe, count) in std::iter::repeat_n(few, PROBES * rounds).chain(on_all_runs).enumerate() {
        let around = if probe % 2 == 0 { space.inside() } else { space.natural_start() };
        let mut rng = stats::rng(0, "probe", probe);
        let point = space.scatter(&around, (probe % PROBES) as f64, &mut rng);
        let mut params = [&space.values(&point)[..], &[PROBE_SOFTNESS]].concat();
        params.extend(switches.iter().map(|_| f64::from(rng.random::<bool>())));
        families.retain(|family| is_unexercised[family.params.clone()].contains(&true));
        // A few at a time, so that a large data set needs no column for each.
        for some in families.chunks(4) {
            let nodes: Vec<_> = some.iter().flat_map(|family| [family.slope, family.code]).collect();
            let row =
                |index: usize| listed.as_ref().map_or(index * rows / count, |listed| listed[index * rows / count]);
            let outputs = Tape::compile(&lowered.graph, &nodes).evaluate(&params, runs.row_values(), count, row);
            for (family, [slopes, codes]) in some.iter().zip(outputs.as_chunks().0) {
                let exercised = slopes.iter().zip(codes).filter(|(slope, _)| **slope != 0.0);
                exercised.for_each(|(_, &code)| is_unexercised[family.params.start + code as usize] = false);
            }
        }
    }
    space.axes.retain(|axis| !is_unexercised[axis.coefficient]);
    space
}
