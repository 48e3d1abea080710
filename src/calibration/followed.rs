//! What the errors of a card's formula follow, among all the columns that the card reads.

use super::quality_wording::lack_of_fit;
use super::timed::timed_runs;
use crate::card::fields::Card;
use crate::error::Result;
use crate::judge::detail::FindingDetail;
use crate::judge::finding::Finding;
use crate::judge::followed::{Followed, strongest};
use crate::predict::predictor::Predictor;
use crate::read::dataset::DataSet;

/// `timed` has the card's runs, but for any that were stopped.
pub(crate) fn by_formula(card: &Card, timed: &DataSet) -> Result<Vec<Followed>> {
    let data = timed.with_columns(&card.correction_columns())?;
    let (model, runs) = (data.model(), data.runs());
    let predictor = Predictor::of_formula(card, model, &runs.frame.levels)?;
    Ok(strongest(model, &predictor.values, runs, &predictor.times(&runs.frame)))
}

/// Words a lack of fit again once a card has a correction, whose columns the audit did not see.
pub(super) fn restate(card: &mut Card, data: &DataSet) -> Result<()> {
    for index in 0..card.findings.len() {
        if let Some(FindingDetail::LackOfFit { pattern, coefficient, values, .. }) = card.findings[index].detail.clone()
        {
            let found = by_formula(card, &timed_runs(data, card.runs.time_limit.as_ref()))?;
            let trend = found.first().and_then(Followed::noticeable);
            let words = lack_of_fit(&pattern, trend.as_ref(), &coefficient, values);
            card.findings[index] =
                Finding::new(FindingDetail::LackOfFit { pattern, trend, coefficient, values }, words, []);
        }
    }
    Ok(())
}
