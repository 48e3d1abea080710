//! The runs that have a time: all but those that were stopped at a limit.

use std::borrow::Cow;

use crate::assess::time_limit::TimeLimit;
use crate::fit::selection::Selection;
use crate::ingest::dataset::DataSet;

/// The data set without the runs that were stopped at a limit, and the index that each of the rest had.
pub(crate) fn timed_runs(data: &DataSet, limit: Option<TimeLimit>) -> (Cow<'_, DataSet>, Vec<usize>) {
    let runs: Vec<_> = TimeLimit::finished(limit, Selection::all(data.runs()), data.times()).runs().collect();
    (if limit.is_some() { Cow::Owned(data.only(&runs)) } else { Cow::Borrowed(data) }, runs)
}
