//! The runs that have a time: all but those that were stopped at a limit.

use std::borrow::Cow;

use crate::judge::time_limit::TimeLimit;
use crate::read::dataset::DataSet;

/// The data set without the runs that were stopped at a limit. The rest keep their order.
pub(crate) fn timed_runs<'d>(data: &'d DataSet, limit: Option<&TimeLimit>) -> Cow<'d, DataSet> {
    let Some(limit) = limit else { return Cow::Borrowed(data) };
    let runs: Vec<_> = (0..data.times().len()).filter(|&run| !limit.stopped(data.times()[run])).collect();
    Cow::Owned(data.only(&runs))
}
