//! Where the runs were. A row may be within the range of each column, and still far from every run.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::failures::risk::logarithmic;
use crate::learn::surrogate::space::least_size;
use crate::linear::squared_distance;
use crate::model::definition::Model;
use crate::model::frame::Frame;
use crate::runs::distinguishing::shared_columns;
use crate::stats;
use crate::validation::units::{Unit, Units};

/// The points that a card keeps.
const MOST_CENTRES: usize = 128;
/// They are chosen among about this many runs.
const MOST_RUNS: usize = 4000;
/// A problem that is further than this log ratio from another is neither that nor its twin.
const APART: f64 = 0.05;

/// Points that cover the measured problems, in the logarithms of their sizes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct Support {
    /// Each column, with its least size but for zero.
    #[serde(serialize_with = "crate::layout::on_one_line")]
    columns: Vec<(String, f64)>,
    /// The distance from the nearest centre within which 95% of held-out problems were.
    reach: f64,
    /// Each centre's coordinates.
    #[serde(serialize_with = "crate::layout::on_one_line")]
    centres: Vec<Vec<f64>>,
}

impl Support {
    /// In the priced columns of numbers that describe a problem, or else in all of them; `None` if there is none.
    pub fn new(model: &Model, frame: &Frame, units: &Units) -> Option<Self> {
        let is_size = |at: &usize| model.columns[*at].priced && !model.columns[*at].has_levels();
        let keys = shared_columns(model).iter().copied().filter(|at| is_size(at) && units.unit == Unit::Problems);
        let keys: Vec<_> = keys.collect();
        let sizes = if keys.is_empty() { (0..model.columns.len()).filter(is_size).collect() } else { keys };
        let column = |&at: &usize| (model.columns[at].name.clone(), least_size(frame.values[at].iter().copied()));
        let mut support = Self { columns: sizes.iter().map(column).collect(), reach: 0.0, centres: Vec::new() };

        let runs = units.runs.runs().zip(units.by_position()).step_by(units.runs.len().div_ceil(MOST_RUNS) | 1);
        let mut points: Vec<_> =
            runs.map(|(run, unit)| (unit, support.point(|place| frame.values[sizes[place]][run]))).collect();
        points.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        points.dedup();
        // Each centre is the point furthest from those before it (Gonzalez, 1985).
        let (mut to_any, mut to_others) = (vec![f64::INFINITY; points.len()], vec![f64::INFINITY; points.len()]);
        while support.centres.len() < MOST_CENTRES && to_any.iter().any(|&square| square > 0.0) {
            let (own_unit, centre) = &points[(0..points.len()).max_by(|&a, &b| to_any[a].total_cmp(&to_any[b]))?];
            for (at, (unit, point)) in points.iter().enumerate() {
                let square = squared_distance(point, centre);
                to_any[at] = to_any[at].min(square);
                to_others[at] = if unit == own_unit { to_others[at] } else { to_others[at].min(square) };
            }
            support.centres.push(centre.iter().map(|at| (at * 100.0).round() / 100.0).collect());
        }
        to_others.retain(|square| square.is_finite());
        support.reach = stats::rounded(stats::quantile(&mut to_others, 0.95)?.sqrt());
        (!sizes.is_empty()).then_some(support)
    }

    fn point(&self, value: impl Fn(usize) -> f64) -> Vec<f64> {
        let coordinate =
            |(place, (_, least)): (usize, &(String, f64))| logarithmic(value(place), *least) * std::f64::consts::LN_2;
        self.columns.iter().enumerate().map(coordinate).collect()
    }

    /// Whether its centres are all the problems of its card's `runs`, and no row is near one.
    pub fn is_apart_from(&self, runs: usize, model: &Model, frame: &Frame) -> bool {
        let is_whole = runs <= MOST_RUNS && self.centres.len() < MOST_CENTRES;
        is_whole && self.beyond(APART, model, frame).is_some_and(|rows| !rows.contains(&0.0))
    }

    /// For each row, the log ratio by which it is further from the runs than a held-out problem was; `None` if the model lacks a column.
    pub fn excess(&self, model: &Model, frame: &Frame) -> Option<Vec<f64>> {
        self.beyond(self.reach, model, frame)
    }

    fn beyond(&self, reach: f64, model: &Model, frame: &Frame) -> Option<Vec<f64>> {
        let columns: Vec<_> =
            self.columns.iter().map(|(name, _)| Some(frame.portable(model.column(name)?))).collect::<Option<_>>()?;
        let excess = |row: usize| {
            let point = self.point(|place| columns[place][row]);
            let mut squares = self.centres.iter().map(|centre| squared_distance(&point, centre));
            let least = squares.try_fold(f64::MAX, |least, square| (square > reach.powi(2)).then(|| least.min(square)));
            least.map_or(0.0, |square| square.sqrt() - reach)
        };
        Some((0..frame.rows).into_par_iter().map(excess).collect())
    }
}
