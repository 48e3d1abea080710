//! A local model of the user's code, which passes through the times of one real call.
//!
//! Cost models are sums and maxima of terms that are linear in a cost, or in one over a rate. So each coefficient has a *load*
//! `x`, which is the one or the other. With `t` a run's time at the loads `x₀`:
//!
//! ```text
//! T    = t * (1 + Σ (g(x) - g(x₀)) / (t * S)) ^ S
//! g(x) = slope * max(x, floor) + gain * max(x, knee)
//! S    = max(1, Σ slope * x₀ / t)
//! ```
//!
//! A term loses its `max` below the floor, and wins one above the knee. `S` is 1 for a sum, where `T` is then exact, and 2 for a
//! product of two loads, where it keeps `T` positive. A coefficient that moves times only by jumps has those for its `g`.

use std::sync::Arc;

use crate::engine::graph::{Graph, Id, Node};
use crate::engine::operation::Binary::{self, *};
use crate::model::definition::{Name, StandIn};
use crate::model::lower::Lowered;
use crate::runs::fit_input::FitInput;

/// The local model gives no less than about this share of a run's time, however far it is taken.
const LEAST_SHARE: f64 = 1e-6;
/// A power `S` that is no further above 1 is the rounding error of a sum.
const ONLY_A_SUM: f64 = 1e-6;

/// What the times are linear in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Load {
    Cost,
    /// One over the coefficient.
    Rate,
    /// What it falls short of this value by, as `1 - overlap` does.
    Short(f64),
}

impl Load {
    pub fn of(self, value: f64) -> f64 {
        match self {
            Self::Cost => value,
            Self::Rate => value.recip(),
            Self::Short(top) => top - value,
        }
    }
}

/// For each run, a place on a coefficient's axis and the size of what happens there.
#[derive(Clone, Debug)]
pub(super) struct Breaks {
    pub places: Vec<f64>,
    pub sizes: Vec<f64>,
}

/// How each run's time follows one declared coefficient. A run reads only its own level of a `per` coefficient, so one call
/// shows them all.
#[derive(Clone, Debug)]
pub(super) struct Response {
    /// Its place in the model file.
    pub declared: usize,
    /// The place of each run's level among all the coefficients, and the levels that may move.
    pub level_of_run: Arc<[usize]>,
    pub free: Vec<usize>,
    pub load: Load,
    pub slopes: Vec<f64>,
    /// How far each slope may be off, since the times are rounded.
    pub blur: Vec<f64>,
    pub floors: Option<Vec<f64>>,
    /// The knees, with the slope that is gained above them.
    pub knees: Option<Breaks>,
    /// The nearest values below and above at which each time is known to have jumped.
    pub jumps: Option<[Breaks; 2]>,
    /// The side to nudge it to, 1 or -1, and whether the code fails just there.
    pub side: f64,
    pub is_blocked: bool,
    /// A value too small to matter, which nudges are scaled by where it is smaller still.
    pub minor: Option<f64>,
}

impl Response {
    /// Each run's load at these values.
    pub fn loads(&self, values: &[f64]) -> Vec<f64> {
        self.level_of_run.iter().map(|&level| self.load.of(values[level])).collect()
    }

    pub fn has_slope(&self) -> bool {
        self.slopes.iter().any(|&slope| slope != 0.0)
    }
}

#[derive(Clone)]
pub(super) struct Local<'i> {
    /// The runs, with the model that has no formula.
    pub plain: &'i FitInput,
    pub values: Vec<f64>,
    pub times: Vec<f64>,
    pub responses: Vec<Response>,
}

impl<'i> Local<'i> {
    /// The model of one call, which has no slopes yet.
    pub fn new(plain: &'i FitInput, values: Vec<f64>, times: Vec<f64>) -> Self {
        let frame = &plain.runs.frame;
        let mut lowered = Lowered::new(&plain.model, &frame.levels);
        let places: Vec<_> = (0..values.len()).map(|place| place as f64).collect();
        let response = |declared: usize| {
            let node = lowered.named(Name::Coefficient(declared));
            let level_of_run: Arc<[_]> =
                lowered.evaluate(&[node], &places, frame)[0].iter().map(|&at| at as usize).collect();
            let mut free = level_of_run.to_vec();
            free.sort_unstable();
            free.dedup();
            free.retain(|&level| plain.coefficients[level].fixed.is_none());
            (!free.is_empty()).then(|| Response {
                declared,
                level_of_run,
                free,
                load: Load::Cost,
                slopes: vec![0.0; times.len()],
                blur: Vec::new(),
                floors: None,
                knees: None,
                jumps: None,
                side: 1.0,
                is_blocked: false,
                minor: None,
            })
        };
        let responses = (0..plain.model.file.coefficients.len()).filter_map(response).collect();
        Self { plain, values, times, responses }
    }

    /// Each run's `S`.
    fn powers(&self) -> Vec<f64> {
        let mut powers = vec![0.0; self.times.len()];
        for response in &self.responses {
            for (run, load) in response.loads(&self.values).into_iter().enumerate() {
                powers[run] += response.slopes[run] * load / self.times[run];
            }
        }
        powers
            .into_iter()
            .map(|power| if power.is_finite() && power > 1.0 + ONLY_A_SUM { power } else { 1.0 })
            .collect()
    }

    /// The same model through the times of another call.
    pub fn moved(&self, values: Vec<f64>, times: Vec<f64>) -> Self {
        let mut responses = self.responses.clone();
        for (run, power) in self.powers().into_iter().enumerate().filter(|&(_, power)| power > 1.0) {
            let factor = libm::pow((times[run] / self.times[run]).abs(), 1.0 - power.recip());
            responses.iter_mut().for_each(|response| response.slopes[run] *= factor);
        }
        Self { plain: self.plain, values, times, responses }
    }

    /// The runs with this model in the place of a formula. What it knows of each run follows the table's columns in the frame,
    /// where nothing that names a column looks.
    pub fn input(&self) -> FitInput {
        let mut input = self.plain.clone();
        let mut add = |values: Vec<f64>| {
            input.runs.frame.values.push(values);
            input.runs.frame.values.len() - 1
        };
        let (times, powers) = (add(self.times.clone()), self.powers());
        let powers = powers.iter().any(|&power| power > 1.0).then(|| add(powers));
        let term = |response: &Response| {
            let mut breaks = |breaks: &Breaks| [add(breaks.places.clone()), add(breaks.sizes.clone())];
            Term {
                knees: response.knees.as_ref().map(&mut breaks),
                jumps: response.jumps.as_ref().map(|sides| sides.each_ref().map(&mut breaks)),
                declared: response.declared,
                load: response.load,
                values: add(response.level_of_run.iter().map(|&level| self.values[level]).collect()),
                slopes: response.has_slope().then(|| add(response.slopes.clone())),
                floors: response.floors.clone().map(&mut add),
            }
        };
        let terms = self.responses.iter().map(term).collect();
        let stays_positive = self.times.iter().all(|&time| time > 0.0);
        input.model.stand_in = Some(Arc::new(Formula { times, powers, terms, stays_positive }));
        input
    }

    /// Each run's time at other values.
    pub fn predict(&self, values: &[f64]) -> Vec<f64> {
        let input = self.input();
        input.model.predict(values, &input.runs.frame)
    }
}

/// A [`Local`] with the place of each of its vectors in a frame.
#[derive(Debug)]
struct Formula {
    times: usize,
    powers: Option<usize>,
    terms: Vec<Term>,
    /// Plain least squares takes times of any sign.
    stays_positive: bool,
}

#[derive(Debug)]
struct Term {
    declared: usize,
    load: Load,
    values: usize,
    slopes: Option<usize>,
    floors: Option<usize>,
    knees: Option<[usize; 2]>,
    jumps: Option<[[usize; 2]; 2]>,
}

fn with_input(graph: &mut Graph, op: Binary, node: Id, input: usize) -> Id {
    let input = graph.push(Node::Input(input));
    graph.binary(op, node, input)
}

impl Term {
    /// The summands of `g` at a coefficient's `value`.
    fn parts(&self, graph: &mut Graph, value: Id) -> Vec<Id> {
        let load = match self.load {
            Load::Cost => (Add, 0.0),
            Load::Rate => (Div, 1.0),
            Load::Short(top) => (Sub, top),
        };
        let first = graph.constant(load.1);
        let load = graph.binary(load.0, first, value);
        let floored = self.floors.map_or(load, |floors| with_input(graph, Max, load, floors));
        let mut parts = Vec::from_iter(self.slopes.map(|slopes| with_input(graph, Mul, floored, slopes)));
        let jumps = self.jumps.into_iter().flatten().zip([LessOrEqual, GreaterOrEqual]);
        let breaks = jumps.map(|(jump, op)| (jump, op, value)).chain(self.knees.map(|knees| (knees, Max, load)));
        for ([places, sizes], op, of) in breaks {
            let shape = with_input(graph, op, of, places);
            parts.push(with_input(graph, Mul, shape, sizes));
        }
        parts
    }
}

impl StandIn for Formula {
    fn lower(&self, graph: &mut Graph, coefficients: &[Id]) -> Id {
        let [zero, one, least] = [0.0, 1.0, LEAST_SHARE].map(|value| graph.constant(value));
        let (mut sum, mut at_call) = (zero, zero);
        for term in &self.terms {
            let own = graph.push(Node::Input(term.values));
            for (sum, value) in [(&mut sum, coefficients[term.declared]), (&mut at_call, own)] {
                *sum = term.parts(graph, value).into_iter().fold(*sum, |sum, part| graph.binary(Add, sum, part));
            }
        }
        let time = graph.push(Node::Input(self.times));
        let power = self.powers.map_or(one, |powers| graph.push(Node::Input(powers)));
        let whole = graph.binary(Mul, time, power);
        let rest = graph.binary(Sub, whole, at_call);
        // The fitter takes a coefficient's natural size to be that of what it is added to, and the rest may be next to nothing.
        let padded = graph.binary(Add, rest, whole);
        let sum = graph.binary(Add, sum, padded);
        let sum = graph.binary(Sub, sum, whole);
        if !self.stays_positive && self.powers.is_none() {
            return sum;
        }
        let share = graph.binary(Div, sum, whole);
        let share = graph.binary(Max, share, least);
        let factor = graph.binary(Pow, share, power);
        graph.binary(Mul, time, factor)
    }
}
