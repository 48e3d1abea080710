//! What the page, the plots and the table of residuals all draw on, worked out once.

use super::names::Names;
use super::picks::{self, Pick};
use super::plot::{self, Marker, Style};
use super::prediction::Prediction;
use super::replaced::Replaced;
use crate::calibration::followed;
use crate::calibration::outcome::Calibration;
use crate::card::fields::Card;
use crate::error::Result;
use crate::judge::followed::Followed;
use crate::predict::predictor::Predictor;
use crate::predict::total::main_bottleneck;
use crate::read::dataset::DataSet;
use crate::read::units::Unit;
use crate::runs::run_set::RunSet;
use crate::text::{excerpt, figure};

pub(super) struct Study<'c> {
    pub calibration: &'c Calibration,
    pub card: &'c Card,
    /// The runs that a report shows, which are all but those stopped at a time limit.
    pub data: &'c DataSet,
    /// The formula, without any correction.
    pub predictor: &'c Predictor,
    pub replaced: Replaced,
    pub names: &'c Names,
    /// By [`Prediction`], and then by run. A run that was never held out has NaN for that.
    times: [Vec<f64>; 3],
    /// The predictions that exist and differ.
    pub predictions: Vec<Prediction>,
    /// The prediction that the page opens with: held out, if every run was.
    pub main: Prediction,
    /// What the formula's errors follow, the strongest first.
    pub follows: Vec<Followed>,
    pub bottlenecks: Vec<&'c str>,
    /// Each term's part of every run's time by the formula.
    pub split: Vec<(String, Vec<f64>)>,
    /// When held out and by the card.
    picks: [Vec<Pick>; 2],
    /// The terms with a colour of their own, in the order of the palette.
    pub coloured: Vec<String>,
    /// Of the times; empty where the model gives none.
    pub unit: String,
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
        let formula = runs.sums(row_times);
        let predictions = [
            held_out.iter().any(|time| !time.is_nan()).then_some(Prediction::HeldOut),
            Some(Prediction::Card),
            card.correction.as_ref().map(|_| Prediction::Formula),
        ];
        Ok(Self {
            follows: followed::by_formula(card, data)?,
            main: if held_out.iter().any(|time| time.is_nan()) { Prediction::Card } else { Prediction::HeldOut },
            picks: [&held_out, &predicted].map(|times| picks::worst_first(data, times)),
            predictions: predictions.into_iter().flatten().collect(),
            times: [held_out, predicted, formula],
            coloured: coloured(data, &bottlenecks, &split),
            unit: excerpt(Unit::word_for_times(data.model()).unwrap_or_default().as_bytes()),
            calibration,
            card,
            data,
            predictor,
            replaced,
            names,
            bottlenecks,
            split,
        })
    }

    pub fn predicted(&self, by: Prediction) -> &[f64] {
        &self.times[by as usize]
    }

    /// The formula's prediction, which is the card's unless that has a correction.
    pub fn formula(&self) -> Prediction {
        if self.card.correction.is_some() { Prediction::Formula } else { Prediction::Card }
    }

    /// `predicted / measured - 1`, which is what "error" means everywhere in a report.
    pub fn error(&self, run: usize, by: Prediction) -> f64 {
        self.predicted(by)[run] / self.data.times()[run] - 1.0
    }

    /// Each group's pick when held out, or else by the card, worst first.
    pub fn picks(&self, by: Prediction) -> &[Pick] {
        &self.picks[usize::from(by != Prediction::HeldOut)]
    }

    /// Those that cost more than a tie.
    pub fn wrong_picks(&self, by: Prediction) -> &[Pick] {
        &self.picks(by)[..self.picks(by).partition_point(|pick| self.is_wrong(pick))]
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
        format!("{} {}", figure(time), self.unit).trim_end().to_owned()
    }

    /// The title of an axis of times.
    pub fn with_unit(&self, title: &str) -> String {
        if self.unit.is_empty() { title.to_owned() } else { format!("{title} ({})", self.unit) }
    }

    /// The factor by which a prediction of a run is off, which is 1 or more.
    pub fn miss(&self, run: usize, by: Prediction) -> f64 {
        let ratio = self.predicted(by)[run] / self.data.times()[run];
        if ratio > 0.0 { ratio.max(1.0 / ratio) } else { f64::INFINITY }
    }

    /// Whether a pick costs more than a tie.
    pub fn is_wrong(&self, pick: &Pick) -> bool {
        pick.regret > self.card.settings.tie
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
