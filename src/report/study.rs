//! What the page, the plots and the table of residuals all draw on, worked out once.

use super::names::Names;
use super::picks::{self, Pick};
use super::plot::{self, Marker, Style};
use super::quantities::{Followed, strongest};
use super::replaced::Replaced;
use crate::calibration::outcome::Calibration;
use crate::card::correction::Correction;
use crate::card::fields::Card;
use crate::error::Result;
use crate::learn::correct::influence::Sampled;
use crate::model::column::ColumnKind;
use crate::predict::predictor::Predictor;
use crate::predict::total::main_bottleneck;
use crate::read::dataset::DataSet;
use crate::runs::run_set::RunSet;
use crate::text::{excerpt, figure};
use crate::validation::score::regret;

/// The quantities that the plot of residuals has room for, beside the prediction.
const PLOTTED: usize = 3;

pub(super) struct Study<'c> {
    pub card: &'c Card,
    /// The runs that a report shows, which are all but those stopped at a time limit.
    pub data: &'c DataSet,
    /// The formula, without any correction.
    pub predictor: &'c Predictor,
    pub replaced: Replaced,
    pub names: &'c Names,
    pub predicted: Vec<f64>,
    /// The same by the formula alone.
    pub formula: Vec<f64>,
    /// What the formula's errors follow, the strongest first.
    pub follows: Vec<Followed>,
    /// The same for what a correction leaves, where the card has one.
    pub left_over: Option<Vec<Followed>>,
    /// Each run's median prediction by the fits that did not see it; NaN where none scored it.
    pub held_out: Vec<f64>,
    pub bottlenecks: Vec<&'c str>,
    /// Each term's part of every run's predicted time.
    pub split: Vec<(String, Vec<f64>)>,
    /// The groups of two or more runs, worst first.
    pub picks: Vec<Pick>,
    /// The card's correction of a sample of the runs.
    pub correction: Option<Sampled>,
    /// The terms with a colour of their own, in the order of the palette.
    pub coloured: Vec<String>,
}

/// Each run's bottleneck, given each row's. A total's is that of most of its time.
fn bottlenecks_of_runs<'n>(runs: &RunSet, bottlenecks: &[&'n str], times: &[f64]) -> Vec<&'n str> {
    let mut rows = bottlenecks.iter().zip(times);
    let of_run = |run: usize| {
        main_bottleneck(runs.rows(run).zip(&mut rows).map(|(row, (&term, time))| (term, runs.weight(row) * time))).0
    };
    if runs.totals.is_some() { (0..runs.len()).map(of_run).collect() } else { bottlenecks.to_vec() }
}

impl<'c> Study<'c> {
    pub fn new(
        calibration: &'c Calibration,
        data: &'c DataSet,
        predictor: &'c Predictor,
        replaced: Replaced,
        names: &'c Names,
    ) -> Result<Self> {
        let (card, times) = (&calibration.card, calibration.data.times());
        let [predicted, held_out]: [Vec<_>; 2] = [calibration.predicted(), calibration.held_out()].map(|predictions| {
            let finished = predictions.iter().zip(times).filter(|&(_, &time)| !card.is_stopped(time));
            finished.map(|(&prediction, _)| prediction).collect()
        });
        let (runs, rows) = (data.runs(), data.runs().every_row());
        let split: Vec<_> = predictor.split(&rows).into_iter().map(|(name, times)| (name, runs.sums(times))).collect();
        let (row_times, row_bottlenecks) = (predictor.times(&rows), predictor.bottlenecks(&rows));
        let bottlenecks = bottlenecks_of_runs(runs, &row_bottlenecks, &row_times);
        let sample = |correction: &Correction| {
            let data = data.with_columns(&card.correction_columns())?;
            let (frame, runs) = (&data.runs().frame, (0..data.runs().len()).collect::<Vec<_>>());
            Ok(Sampled::new(&correction.factor, data.model(), &predictor.values, frame, &runs))
        };
        let formula = runs.sums(row_times);
        // A total has no one value in a column for its error to follow.
        let plotted = if runs.totals.is_some() { 0 } else { PLOTTED - usize::from(card.correction.is_some()) };
        let mut study = Self {
            follows: if plotted > 0 { strongest(predictor, runs, &formula, plotted) } else { Vec::new() },
            left_over: None,
            formula,
            predictor,
            correction: card.correction.as_ref().map(sample).transpose()?,
            card,
            data,
            replaced,
            names,
            held_out,
            coloured: coloured(data, &bottlenecks, &split),
            bottlenecks,
            split,
            picks: picks::worst_first(data, &predicted),
            predicted,
        };
        study.left_over = card.correction.as_ref().map(|_| strongest(predictor, data.runs(), study.for_residuals(), 1));
        Ok(study)
    }

    /// Whether the residual plots show held-out errors. A correction leaves next to none on its own runs.
    pub fn has_held_out_residuals(&self) -> bool {
        self.correction.is_some() && self.held_out.iter().all(|time| time.is_finite())
    }

    /// The predictions whose errors the residual plots show.
    pub fn for_residuals(&self) -> &[f64] {
        if self.has_held_out_residuals() { &self.held_out } else { &self.predicted }
    }

    /// How a term is drawn, in every plot.
    pub fn style_of(&self, term: &str) -> Style {
        match self.coloured.iter().position(|name| name == term) {
            Some(index) => Style { colour: plot::PALETTE[index], marker: Marker::FILLED[index % Marker::FILLED.len()] },
            None => Style::dot(if term.is_empty() { plot::BLUE } else { plot::GREY }),
        }
    }

    /// A time with its unit.
    pub fn time(&self, time: f64) -> String {
        format!("{} {}", figure(time), self.data.model().unit())
    }

    /// A value of a text or flag column, as people read it; `None` for a quantity.
    pub fn word(&self, column: usize, value: f64) -> Option<String> {
        match self.data.runs().frame.levels[column].get(value as usize) {
            Some(level) => Some(excerpt(level)),
            None => (self.data.model().columns[column].kind == ColumnKind::Flag).then(|| (value != 0.0).to_string()),
        }
    }

    /// The factor by which a prediction of a run is off, which is 1 or more.
    pub fn miss(&self, run: usize, predicted: f64) -> f64 {
        let ratio = predicted / self.data.times()[run];
        if ratio > 0.0 { ratio.max(1.0 / ratio) } else { f64::INFINITY }
    }

    /// Whether a pick costs more than a tie.
    pub fn is_wrong(&self, pick: &Pick) -> bool {
        pick.regret > self.card.settings.tie
    }

    /// The group's regret by the held-out predictions, where all its runs have one.
    pub fn held_out_regret(&self, pick: &Pick) -> Option<f64> {
        let runs = pick.runs.clone().map(|run| (self.data.times()[run], self.held_out[run]));
        runs.clone().all(|(_, predicted)| predicted.is_finite()).then(|| regret(runs))
    }

    /// The term that charges the fastest run most beyond what it charges the pick, and by how
    /// much; `None` where the model gives both one time.
    pub fn misled_by(&self, pick: &Pick) -> Option<(&str, f64)> {
        let (fastest, picked) = (pick.fastest(), pick.picked[0]);
        if self.predicted[fastest] <= self.predicted[picked] {
            return None;
        }
        if self.correction.is_some() && self.formula[fastest] <= self.formula[picked] {
            return Some(("correction", self.predicted[fastest] - self.predicted[picked]));
        }
        let mut excess: Vec<_> = self.split.iter().map(|(_, parts)| parts[fastest] - parts[picked]).collect();
        // Where a different term wins a `max` in each run, only the gap between the two counts.
        let limits_only = |run: usize, other: usize| {
            self.split.iter().position(|(name, parts)| name == self.bottlenecks[run] && parts[other] == 0.0)
        };
        if let (Some(winner), Some(rival)) = (limits_only(fastest, picked), limits_only(picked, fastest)) {
            excess[winner] += std::mem::take(&mut excess[rival]);
        }
        self.split.iter().map(|(name, _)| name.as_str()).zip(excess).max_by(|a, b| a.1.total_cmp(&b.1))
    }
}

/// The bottlenecks first, and then the terms that give the most time, while colours last.
fn coloured(data: &DataSet, bottlenecks: &[&str], split: &[(String, Vec<f64>)]) -> Vec<String> {
    let mut weights = indexmap::IndexMap::<&str, (usize, f64), foldhash::fast::FixedState>::default();
    for (name, parts) in split.iter().filter(|(name, _)| data.model().term(name).is_some()) {
        weights.insert(name, (0, parts.iter().zip(data.times()).map(|(part, time)| part.abs() / time).sum()));
    }
    bottlenecks.iter().filter(|name| !name.is_empty()).for_each(|name| weights.entry(name).or_default().0 += 1);
    weights.sort_by(|_, a, _, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
    weights.keys().take(plot::PALETTE.len()).map(|&name| name.to_owned()).collect()
}
