//! Refuses runs whose constants a drift of the machine has moved.

use crate::error::{Error, Result};
use crate::judge::time_trend::{self, Drift};
use crate::read::dataset::DataSet;
use crate::runs::roles::role::shell_word;
use crate::runs::selection::Selection;
use crate::settings::Settings;
use crate::text::{figure, percent};

/// The test sees about this many runs.
const MOST_RUNS: usize = 1024;

/// A draft has no constants to get wrong, and its errors are never only noise. The rows of a total have no times to drift.
pub(super) fn check(data: &DataSet, settings: &Settings) -> Result<()> {
    if data.outline.is_some() || data.runs().totals.is_some() {
        return Ok(());
    }
    let runs: Vec<_> = Selection::all(data.runs()).sample(MOST_RUNS, settings.seed).runs().collect();
    let Some((column, clock)) = data.clock(&runs)? else { return Ok(()) };
    let Some(Drift { factor, coefficient, values }) = time_trend::find(&data.input.only(&runs), &clock, settings)?
    else {
        return Ok(());
    };
    let (direction, [as_they_stand, without]) = (if factor > 1.0 { "rise" } else { "fall" }, values.map(figure));
    let message = format!(
        "the order of the runs matters: the times {direction} by {} along `{column}`, as if the machine drifted during the sweep. \
         `{coefficient}` is {as_they_stand} as they stand, and {without} without that drift",
        percent((factor - 1.0).abs())
    );
    Err(Error::data(message).in_file(data.table_names()).with_remedy(format!(
        "Measure again in a shuffled order, or once the machine is steady. If it was steady, the model lacks a term for what was \
         swept last; to fit the runs as they stand, give `--ignore {}`.",
        shell_word(&column)
    )))
}
