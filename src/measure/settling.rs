//! Decides when a campaign has reached `--precision`, by its card's own intervals.

use super::look::{Constant, Look};
use super::search::Search;
use crate::calibration::fit::fit_from;
use crate::error::{ErrorKind, Result};
use crate::progress::Progress;

/// The intervals are looked at each time that the runs grow by one in this many, so all the looks cost about as many fits.
const LOOK_EVERY: usize = 10;
/// A few runs may agree by chance, and one of many looks will find them so. So the intervals must have been as narrow
/// before the latest runs: that share of them, and at least this many.
const CONFIRMING_RUNS: usize = 4;

impl Search {
    /// Whether the constants meet `--precision`, as of a recent look.
    pub(super) fn is_precise(&self, progress: &dyn Progress) -> Result<bool> {
        let state = self.state();
        let is_recent = |last: &Look| !last.is_precise && LOOK_EVERY * (state.file.runs - last.runs) < last.runs;
        if self.plan.chooser.aim.precision.is_none() || state.last_look.as_ref().is_some_and(is_recent) {
            return Ok(false);
        }
        drop(state);
        Ok(self.look(progress)?.is_precise)
    }

    /// Fits the runs as they are now.
    pub(super) fn look(&self, progress: &dyn Progress) -> Result<Look> {
        let state = self.state();
        let (runs, table) = (state.file.runs, state.file.table()?);
        if let Some(last) = state.last_look.as_ref().filter(|last| last.runs == runs) {
            return Ok(last.clone());
        }
        let earlier = state.file.table_without_last(CONFIRMING_RUNS.max(runs / LOOK_EVERY))?;
        drop(state);
        let chooser = &self.plan.chooser;
        let survey = chooser.choose(std::slice::from_ref(&table), &[], 0, progress)?;
        let constants_of = |table| {
            let fit = |data| fit_from(chooser.start.as_ref(), &data, &self.plan.manifest.fit.settings(), progress);
            let card = match self.data_set_of(table).and_then(fit) {
                Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
                // Runs that cannot be fitted yet settle nothing.
                fitted => fitted.ok().map(|fitted| fitted.card),
            };
            Ok(Vec::from_iter(survey.constants.iter().map(|name| Constant::new(name, card.as_ref()))))
        };
        let are_narrow = |constants: &[Constant]| {
            let precision = chooser.aim.precision.filter(|_| !constants.is_empty());
            precision.is_some_and(|precision| constants.iter().all(|own| own.is_within(precision)))
        };
        let within_reach = constants_of(&table)?;
        let is_precise = are_narrow(&within_reach) && are_narrow(&constants_of(&earlier)?);
        let out_of_reach = survey.out_of_reach.iter().map(|own| {
            self.state().note(own.note());
            Constant { doubt: Some(own.why.clone()), ..Constant::new(&own.name, None) }
        });
        let look = Look { runs, within_reach, out_of_reach: out_of_reach.collect(), is_precise };
        self.state().last_look = Some(look.clone());
        Ok(look)
    }
}
