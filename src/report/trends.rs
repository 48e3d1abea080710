//! Which quantities the residuals follow.

use rayon::prelude::*;

use super::axis::Axis;
use super::study::Study;
use crate::model::column::ColumnKind;
use crate::stats;

/// Trends are judged on about this many runs, evenly spaced.
const MOST_RUNS: usize = 20_000;
/// A quantity is cut into at most this many bands of equal count, which also catches a trend that turns.
const MOST_BANDS: usize = 8;
/// And a band aims at this many runs or more.
const LEAST_IN_BAND: usize = 6;
/// Values in one of this many steps along their axis look equal, and stay in one band.
const STEPS: f64 = 24.0;
/// A text column with more values does not fit along an axis.
const MOST_LEVELS: usize = 6;

pub(super) struct Trend {
    /// The share of the log residuals' variance that the bands explain, less what chance would.
    pub explained: f64,
    /// Each band's median value, and its median of predicted over measured.
    pub medians: Vec<(f64, f64)>,
    /// Each band's size and mean log residual, which two quantities share if they say the same.
    bands: Vec<(usize, f32)>,
}

impl Trend {
    /// The trend along `values`; `None` where they do not vary. `discrete` gives each its own band.
    pub fn along(study: &Study, values: &[f64], discrete: bool) -> Option<Self> {
        let runs = (0..values.len()).step_by(values.len().div_ceil(MOST_RUNS));
        let predicted = study.for_residuals();
        let points = runs.map(|run| (values[run], libm::log(predicted[run] / study.data.times()[run])));
        let mut points: Vec<_> = points.filter(|(value, residual)| value.is_finite() && residual.is_finite()).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let least = if discrete { 1 } else { (points.len() / MOST_BANDS).max(LEAST_IN_BAND).min(points.len() / 2) };
        let mut bands: Vec<Vec<(f64, f64)>> = Vec::new();
        let axis = Axis::quantity(&points.iter().map(|point| point.0).collect::<Vec<_>>(), "");
        let step = |value: f64| (axis.share(value) * STEPS).round();
        for equal in points.chunk_by(|a, b| step(a.0) == step(b.0)) {
            match bands.last_mut().filter(|band| band.len() < least && equal.len() < least) {
                Some(band) => band.extend(equal),
                None => bands.push(equal.to_vec()),
            }
        }
        if bands.len() < 2 {
            return None;
        }
        let mean = |points: &[(f64, f64)]| stats::mean(points.iter().map(|point| point.1)).unwrap_or(0.0);
        let squares = |points: &[(f64, f64)]| {
            let centre = mean(points);
            points.iter().map(|point| (point.1 - centre) * (point.1 - centre)).sum::<f64>()
        };
        let within = bands.iter().map(|band| squares(band)).sum::<f64>() / (points.len() - bands.len()) as f64;
        let medians = |band: &Vec<(f64, f64)>| {
            Some((band[band.len() / 2].0, libm::exp(stats::median(band.iter().map(|point| point.1))?)))
        };
        Some(Self {
            explained: (1.0 - within * (points.len() - 1) as f64 / squares(&points)).max(0.0),
            medians: bands.iter().filter_map(medians).collect(),
            bands: bands.iter().map(|band| (band.len(), mean(band) as f32)).collect(),
        })
    }
}

/// The `count` columns that explain most of the residuals, each with its trend.
pub(super) fn strongest(study: &Study, count: usize) -> Vec<(usize, Trend)> {
    let (columns, frame) = (&study.data.model().columns, &study.data.runs().frame);
    let trend = |index: usize| {
        if columns[index].kind == ColumnKind::Key || frame.levels[index].len() > MOST_LEVELS {
            return None;
        }
        Some((index, Trend::along(study, &frame.values[index], columns[index].has_levels())?))
    };
    let mut trends: Vec<_> = (0..columns.len()).into_par_iter().filter_map(trend).collect();
    trends.sort_by(|a, b| b.1.explained.total_cmp(&a.1.explained));
    trends.dedup_by(|a, b| a.1.bands == b.1.bands);
    trends.truncate(count);
    trends
}
