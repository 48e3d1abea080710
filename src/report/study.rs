//! What the page, the plots and the table of residuals all draw on, worked out once.

use rayon::prelude::*;

use super::picks::{self, Pick};
use super::plot::{self, Shape, Style};
use crate::text::figure;
use crate::{Calibration, Card, DataSet, Scores, stats};

/// The characters of a run's name that a hover shows, which bounds the size of a page.
const LONGEST_NAME: usize = 160;

/// The card that was there before.
#[derive(Clone, Copy)]
pub(super) enum Replaced {
    /// There was none, or it was the same.
    Nothing,
    /// Its model reads columns that today's tables lack.
    Unscored,
    /// Its scores on all of today's runs.
    Scored(Scores),
}

pub(super) struct Study<'c> {
    pub card: &'c Card,
    pub data: &'c DataSet,
    pub replaced: Replaced,
    pub predicted: &'c [f64],
    /// Each run's median prediction by the fits that did not see it; NaN where none scored it.
    pub held_out: Vec<f64>,
    pub bottlenecks: Vec<&'c str>,
    /// Each term's part of every run's predicted time.
    pub split: Vec<(String, Vec<f64>)>,
    /// The groups of two or more runs, worst first.
    pub picks: Vec<Pick>,
    /// The terms that have a colour of their own.
    coloured: Vec<String>,
}

impl<'c> Study<'c> {
    pub fn new(calibration: &'c Calibration, replaced: Option<&Card>) -> Self {
        let Calibration { card, data, assessment } = calibration;
        let (model, values, predicted) = (&data.model, &assessment.fit.values, calibration.predicted());
        let splits = assessment.held_out.as_ref().map_or(&[][..], |trial| &trial.predicted);
        let held_out = |run: usize| {
            stats::median(splits.iter().map(|split| split[run]).filter(|time| time.is_finite())).unwrap_or(f64::NAN)
        };
        let (bottlenecks, split) = (model.bottlenecks(values, &data.frame), model.split(values, &data.frame));
        Self {
            card,
            data,
            replaced: replaced
                .map_or(Replaced::Nothing, |old| old.score(data).map_or(Replaced::Unscored, Replaced::Scored)),
            predicted,
            held_out: (0..data.len()).into_par_iter().map(held_out).collect(),
            coloured: coloured(data, &bottlenecks, &split),
            bottlenecks,
            split,
            picks: picks::worst_first(data, predicted),
        }
    }

    /// The terms with a colour of their own, in the order of the palette.
    pub fn coloured(&self) -> &[String] {
        &self.coloured
    }

    /// How a term is drawn, in every plot.
    pub fn style_of(&self, term: &str) -> Style {
        match self.coloured.iter().position(|name| name == term) {
            Some(index) => Style { colour: plot::PALETTE[index], shape: Shape::FILLED[index % Shape::FILLED.len()] },
            None => Style::dot(if term.is_empty() { plot::BLUE } else { plot::GREY }),
        }
    }

    /// A time with its unit.
    pub fn time(&self, time: f64) -> String {
        format!("{} {}", figure(time), self.data.model.unit())
    }

    /// A run's name, short enough for a hover.
    pub fn name(&self, run: usize) -> String {
        plot::shortened(&self.data.namer().run(run), LONGEST_NAME)
    }

    /// What a hover says of a run and a prediction of it.
    pub fn describe(&self, run: usize, predicted: f64) -> String {
        let measured = self.data.times[run];
        format!(
            "{}\nmeasured {}, predicted {} ({:+.1}%)",
            self.name(run),
            self.time(measured),
            figure(predicted),
            100.0 * (predicted / measured - 1.0)
        )
    }
}

/// The bottlenecks first, and then the terms that give the most time, while colours last.
fn coloured(data: &DataSet, bottlenecks: &[&str], split: &[(String, Vec<f64>)]) -> Vec<String> {
    let mut weights = indexmap::IndexMap::<&str, (usize, f64), foldhash::fast::FixedState>::default();
    for (name, parts) in split.iter().filter(|(name, _)| data.model.term(name).is_some()) {
        weights.insert(name, (0, parts.iter().zip(&data.times).map(|(part, time)| part.abs() / time).sum()));
    }
    bottlenecks.iter().filter(|name| !name.is_empty()).for_each(|name| weights.entry(name).or_default().0 += 1);
    weights.sort_by(|_, a, _, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
    weights.keys().take(plot::PALETTE.len()).map(|&name| name.to_owned()).collect()
}
