//! Scores a card on the runs of a data set.

use std::borrow::Cow;

use foldhash::HashMap;

use super::predictor::Predictor;
use crate::card::fields::Card;
use crate::error::Result;
use crate::judge::time_limit::TimeLimit;
use crate::read::dataset::DataSet;
use crate::read::manifest::Manifest;
use crate::runs::origin::Origin;
use crate::runs::selection::Selection;
use crate::validation::score::{Scores, score};

impl Card {
    /// How well the card ranks and times the runs of a data set. Any that were stopped at the card's own time
    /// limit are left out. A joint card scores them by the kind of their name, or else of their header.
    pub fn score(&self, data: &DataSet) -> Result<Scores> {
        if self.is_joint() {
            let (name, data) = data.kinds()[0];
            let by_header = |_| self.kind_for(&data.tables()[0], &Manifest::default(), None).map(Cow::into_owned);
            return self.of_kind(name).or_else(by_header)?.score(data);
        }
        let timed = TimeLimit::finished(self.runs.time_limit.as_ref(), Selection::all(data.runs()), data.times());
        Ok(score(data.times(), &self.predict_runs(data)?, &timed, self.settings.tie))
    }

    /// The card's prediction for each run of a data set, which may be of another model.
    pub(crate) fn predict_runs(&self, data: &DataSet) -> Result<Vec<f64>> {
        let (runs, digest) = (data.runs(), data.model().digest());
        let is_same_model = self.model.digest() == digest;
        if is_same_model || self.digests.model == digest {
            let data = data.with_columns(&self.correction_columns())?;
            let (model, rows) = (data.model(), data.runs().every_row());
            // A family's card has factors by chip that the runs' own model lacks.
            let with_factors = (!is_same_model).then(|| model.with_text(self.model.text())).transpose()?;
            let predictor = Predictor::new(self, with_factors.as_ref().unwrap_or(model), &rows.levels)?;
            return Ok(runs.sums(predictor.times(&rows)));
        }
        data.check_no_totals("scoring the card of another model")?;
        let mut by_origin = HashMap::default();
        for (table, rows) in (0..).zip(data.tables()) {
            let (predictor, candidates) = self.predictor_for(&rows, &Manifest::default())?;
            let times = predictor.checked_times(&candidates, |time| self.settings.loss.accepts(time))?;
            by_origin.extend(candidates.origins.iter().map(|&origin| Origin { table, ..origin }).zip(times));
        }
        Ok((0..runs.len()).map(|run| by_origin.get(&runs.origin(run)).copied().unwrap_or(f64::NAN)).collect())
    }
}
