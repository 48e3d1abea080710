//! What a fit returns.

use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::judge::detail::SuspectRow;
use crate::judge::hardware::LimitedRuns;
use crate::read::dataset::DataSet;
use crate::runs::origin::InputRow;
use crate::runs::selection::Selection;
use crate::validation::score::{Scores, score};

/// A card, with the runs and predictions behind it that a report draws.
#[derive(Clone)]
pub struct Calibration {
    /// The card.
    pub card: Card,
    /// The runs.
    pub data: DataSet,
    pub(super) predicted: Vec<f64>,
    pub(super) held_out: Vec<f64>,
    pub(super) folds: Vec<Vec<Vec<usize>>>,
    /// The runs that each hardware figure's term limits; empty for a saved card.
    pub(crate) limited_runs: LimitedRuns,
    /// Empty unless the card is joint.
    pub(super) kinds: Vec<(String, Self)>,
}

impl Calibration {
    /// A saved card with the runs that it was fitted to. Nothing is refitted, so no run has a held-out prediction.
    pub fn of_card(card: Card, data: DataSet) -> Result<Self> {
        if data.runs().digest != card.runs.digest {
            return Err(Error::data(format!("these are not the runs that the card `{}` was fitted to", card.name))
                .with_remedy("Give its own runs, or fit these."));
        }
        let (predicted, held_out) = (card.predict_runs(&data)?, vec![f64::NAN; data.times().len()]);
        let of_kind =
            |(name, own): (&str, &DataSet)| Ok((name.to_owned(), Self::of_card(card.of_kind(name)?, own.clone())?));
        let kinds = data
            .kinds()
            .into_iter()
            .filter(|_| card.is_joint() && data.is_joint())
            .map(of_kind)
            .collect::<Result<_>>()?;
        Ok(Self { card, data, predicted, held_out, folds: Vec::new(), limited_runs: LimitedRuns::new(), kinds })
    }

    /// Each kind of runs by name, with an ordinary card. Where the card is joint, the methods below are of the first.
    pub fn kinds(&self) -> Vec<(&str, &Self)> {
        match self.kinds.is_empty() {
            true => vec![(self.card.model.name(), self)],
            false => self.kinds.iter().map(|(name, own)| (name.as_str(), own)).collect(),
        }
    }

    /// The prediction for each run, in the order of [`DataSet::times`].
    pub fn predicted(&self) -> &[f64] {
        &self.predicted
    }

    /// In the same order, each run's median prediction by the fits that did not see it; NaN where none scored it.
    pub fn held_out(&self) -> &[f64] {
        &self.held_out
    }

    /// For each split of the validation, the runs that each of its folds held out, as indices into
    /// [`DataSet::times`]. A fold was fitted on the rest of its split's runs.
    pub fn folds(&self) -> &[Vec<Vec<usize>>] {
        &self.folds
    }

    /// Scores another predictor as validation scores the card. `splits` holds, for each of
    /// [`Calibration::folds`], its prediction for every run in the order of [`DataSet::times`].
    ///
    /// # Panics
    /// If a split lacks a prediction for a run that it held out.
    pub fn score_held_out(&self, splits: &[Vec<f64>]) -> Scores {
        let score_split = |(predicted, folds): (&Vec<f64>, &Vec<Vec<usize>>)| {
            let is_held = |run: usize| folds.iter().any(|held| held.binary_search(&run).is_ok());
            let runs = Selection::all(self.data.runs()).filter(|member| is_held(member.run as usize));
            score(self.data.times(), predicted, &runs, self.card.settings.tie)
        };
        Scores::quantile(&splits.iter().zip(&self.folds).map(score_split).collect::<Vec<_>>(), 0.5)
    }

    /// The prediction for each of the caller's rows that is a run, in the caller's order.
    pub fn predicted_rows(&self) -> Vec<(InputRow, f64)> {
        let rows_of = |(run, &time): (usize, &f64)| self.data.input_rows(run).into_iter().map(move |row| (row, time));
        let mut rows: Vec<_> = self.predicted.iter().enumerate().flat_map(rows_of).collect();
        rows.sort_unstable_by_key(|&(row, _)| row);
        rows
    }
}

impl SuspectRow {
    /// Which of the run's repeats it is, in the data set that the finding is about.
    pub fn input_row(&self, data: &DataSet) -> InputRow {
        data.bound.input_row(self.origin)
    }
}
