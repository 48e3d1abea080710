//! Fits the constants of a cost model that exists as code: a function or a command that gives each row's time.
//!
//! There is no second fitter. Calls of the code at nudged values give a local model of it, which the one learner fits as it
//! would a formula. A further call accepts or rejects each step. The last local model is then assessed as any other, with
//! real calls for the held-out predictions.
//!
//! The code must be deterministic, which a second call tests. A row may depend only on its own level of a `per` coefficient.
//! Intervals come from the local model, as do the predictions of a fold whose call fails.
//!
//! ```
//! use calibrate::external::{self, Rows, Values};
//! use calibrate::{Columns, DataSet, Manifest, Model, Settings};
//!
//! let model = Model::parse("measured = 'us'\ncoefficients = { launch.prior = 1, rate.prior = 5 }", "copy")?;
//! let bytes = vec![10.0, 20.0, 40.0, 80.0, 160.0, 320.0];
//! let times: Vec<_> = bytes.iter().map(|bytes| 3.0 + bytes / 8.0).collect();
//! let data = DataSet::from_columns("copies", Columns::new().with("bytes", bytes)?.with("us", times)?, &model, &Manifest::default())?;
//! let code = |rows: &Rows, values: &Values| {
//!     Ok(rows.numbers("bytes")?.iter().map(|bytes| values["launch"] + bytes / values["rate"]).collect())
//! };
//! let card = external::fit(&data, &code, 1, &Settings::quick(), &())?.card;
//! assert!((card.coefficients["rate"].value - 8.0).abs() < 1e-4);
//! # Ok::<(), calibrate::Error>(())
//! ```

mod caller;
mod collinear;
#[cfg(feature = "measure")]
mod command;
mod local;
mod probe;
mod rows;
mod search;

use std::sync::Arc;

use caller::Caller;
pub use caller::{Code, Values};
#[cfg(feature = "measure")]
pub use command::{Command, Options};
pub use rows::Rows;

use crate::calibration::fit::fit_with;
use crate::calibration::outcome::Calibration;
use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::judge::time_limit::TimeLimit;
use crate::judge::validate::RealCode;
use crate::progress::Progress;
use crate::read::dataset::DataSet;
use crate::runs::selection::Selection;
use crate::settings::Settings;
use crate::validation::score::score;

/// Validation makes fewer splits if a fit would take more calls than this.
const CALLS: usize = 300;

/// Fits `code` to the runs of a model that has no `predict`, with up to `jobs` calls at once. The card cannot price by itself.
pub fn fit(
    data: &DataSet,
    code: &Code,
    jobs: usize,
    settings: &Settings,
    progress: &dyn Progress,
) -> Result<Calibration> {
    settings.check()?;
    if settings.correct {
        return Err(Error::usage("a correction cannot be added to your own code, since such a card prices nothing")
            .with_remedy("Leave out `--correct`."));
    }
    data.check_no_totals("a fit of your own code")?;
    let data = data.for_code()?;
    data.check_times()?;
    data.check_repeats(false)?;
    let caller = Caller::new(&data, code, jobs, settings.loss, progress)?;
    let (local, stop) = search::minimum(&caller, settings)?;
    let (times, spare_calls) = (|all: &[&[f64]]| caller.call_all(all), CALLS.saturating_sub(caller.calls()));
    let real = RealCode { values: &local.values, stop, times: &times, spare_calls };
    let mut calibration = fit_with(None, Some(&real), &data.with_input(Arc::new(local.input())), settings, progress)?;
    caller.check()?;
    calibration.card.model.stand_in = None;
    progress.note(&caller.tally());
    Ok(calibration)
}

/// Refuses a card to start from, which [`fit`] does not take.
pub fn check_start(start: Option<&Card>) -> Result<()> {
    start.map_or(Ok(()), |_| {
        Err(Error::usage("a fit of your own code cannot start from a card")
            .with_remedy("Leave out `--from`, and give that card's values as the model's priors."))
    })
}

/// Says so if `code`, at the card's values, no longer gives the card's error on its runs. It makes one call.
pub fn staleness(card: &Card, data: &DataSet, code: &Code) -> Result<Option<String>> {
    /// The change of the mean error that another machine's arithmetic may make.
    const ROUNDING: f64 = 1e-6;
    let data = data.for_code()?;
    let values: Vec<_> = card.coefficients.values().map(|own| own.value).collect();
    let times = Caller::new(&data, code, 1, card.settings.loss, &())?.call(&values)?;
    let timed = TimeLimit::finished(card.runs.time_limit.as_ref(), Selection::all(data.runs()), data.times());
    let now = score(data.times(), &times, &timed, card.settings.tie);
    let has_changed = now.mape.zip(card.metrics.fit.mape).is_some_and(|(now, then)| (now - then).abs() > ROUNDING);
    Ok(has_changed.then(|| "your code now gives other times".to_owned()))
}
