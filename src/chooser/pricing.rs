//! A card's time for every pair of a problem and a choice, measured or not.

use super::grid::Grid;
use crate::calibration::fit::Prepared;
use crate::error::Result;
use crate::learn::learner::Training;
use crate::model::frame::Frame;
use crate::progress::Monitor;
use crate::read::dataset::DataSet;
use crate::read::spliced::Spliced;
use crate::settings::Settings;
use crate::validation::cross_validation::Subset;

/// What a card is learned from, and the rows that it is to price.
pub(super) struct Pricing<'p> {
    prepared: Prepared<'p>,
    /// With the columns that a correction may read.
    data: DataSet,
    settings: &'p Settings,
    /// Its labels have the codes that they have in the runs.
    pub spliced: Spliced,
}

impl<'p> Pricing<'p> {
    pub fn new(data: &'p DataSet, grid: &Grid, settings: &'p Settings) -> Result<Self> {
        data.model().check_prices()?;
        let prepared = Prepared::new(None, data, settings)?;
        let data = data.with_columns(&prepared.further())?.into_owned();
        let mut spliced = data.spliced(&grid.timed, &grid.rows)?;
        let (Frame { values, levels, rows }, known) = (&mut spliced.frame, &data.runs().frame.levels);
        let mut is_known = vec![true; *rows];
        for ((values, levels), known) in values.iter_mut().zip(levels).zip(known).filter(|(_, known)| !known.is_empty())
        {
            let place = |level: &Vec<u8>| known.iter().position(|known| known.eq_ignore_ascii_case(level));
            let codes: Vec<_> = levels.iter().map(place).collect();
            for (value, is_known) in values.iter_mut().zip(&mut is_known) {
                let code = codes[*value as usize];
                (*value, *is_known) = (code.unwrap_or(0) as f64, *is_known && code.is_some());
            }
        }
        let kept: Vec<_> = (0..is_known.len()).filter(|&row| is_known[row]).collect();
        (spliced.frame, spliced.rows) =
            (spliced.frame.of_rows(&kept), kept.iter().map(|&row| spliced.rows[row]).collect());
        Ok(Self { prepared, data, settings, spliced })
    }

    /// For each problem, each choice's time by a card that saw the `training` problems alone; NaN where it has none.
    pub fn times(&self, grid: &Grid, training: &[usize], monitor: &Monitor) -> Result<Vec<Vec<f64>>> {
        let runs = Vec::from_iter(grid.runs_of(&self.data, training).runs());
        let all = Training { input: self.data.input.clone(), by_start: Vec::new() };
        let card = self.prepared.learner(self.settings, monitor).learn(&all.only(&runs))?;
        let (Spliced { frame, rows, .. }, count) = (&self.spliced, grid.choices.len());
        let mut times = vec![vec![f64::NAN; count]; grid.outcomes.len()];
        for (pair, time) in rows.iter().zip(card.corrected(frame, &Vec::from_iter(0..frame.rows))) {
            times[pair / count][pair % count] = if time.is_finite() && time > 0.0 { time } else { f64::NAN };
        }
        Ok(times)
    }
}
