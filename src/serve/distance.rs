//! Says when a posted batch is far from the current card, as one in the wrong unit is.

use std::sync::Arc;

use crate::card::fields::Card;
use crate::read::manifest::Manifest;
use crate::read::table::Table;
use crate::stats;
use crate::text::{counted, figure};

/// A run is far off by this factor, or by [`ERRORS`] times the card's own mean error if that is more.
const LEAST_FACTOR: f64 = 2.0;
const ERRORS: f64 = 4.0;
/// A batch is far if this share of its runs are. Fewer are outliers, which the fit leaves out.
const FAR_SHARE: f64 = 0.25;

/// How a batch's times compare with a card's predictions.
#[derive(Default)]
pub(super) struct Distance {
    /// The median of measured over predicted.
    pub ratio: Option<f64>,
    pub warning: Option<String>,
}

impl Distance {
    /// It is unknown where the card cannot price the batch, as at a level that it has not seen.
    pub fn of(card: &Card, table: &Arc<Table>, manifest: &Manifest) -> Self {
        let Ok(card) = card.kind_for(table, &Manifest::default(), None) else { return Self::default() };
        let Ok((predictor, runs)) = card.predictor_for_runs(std::slice::from_ref(table), manifest, manifest) else {
            return Self::default();
        };
        let times = runs.attempts.iter().zip(predictor.times(&runs.frame));
        let ratios = times.filter_map(|(attempt, predicted)| Some(attempt.time()? / predicted));
        let ratios: Vec<_> = ratios.filter(|ratio| ratio.is_finite() && *ratio > 0.0).collect();
        let error = card.metrics.held_out.as_ref().map_or(&card.metrics.fit, |held| &held.scores).mape;
        let factor = LEAST_FACTOR.max(1.0 + ERRORS * error.unwrap_or(0.0).min(1.0));
        let far: Vec<_> = ratios.iter().copied().filter(|ratio| ratio.max(1.0 / ratio) > factor).collect();
        let typical =
            stats::median(far.iter().copied()).filter(|_| far.len() as f64 >= FAR_SHARE * ratios.len() as f64);
        let warning = typical.map(|ratio| {
            format!(
                "This batch is far from the current card: {} of its {} took about {} times the predicted time. Check its units.",
                far.len(),
                counted(ratios.len(), "run"),
                figure(ratio)
            )
        });
        Self { ratio: stats::median(ratios), warning }
    }
}
