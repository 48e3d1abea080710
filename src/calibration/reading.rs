//! Findings about how the tables were read.

use std::collections::BTreeSet;

use crate::judge::against_default::TimedDefault;
use crate::judge::detail::FindingDetail;
use crate::read::dataset::DataSet;
use crate::read::default_rows::GroupDefault;
use crate::read::suspect_rows::SummaryRows;
use crate::runs::dropped::DropReason;
use crate::runs::origin::Origin;

pub(super) fn findings(data: &DataSet) -> impl Iterator<Item = FindingDetail> {
    let mut counts = data.runs().dropped.counts();
    counts.remove(DropReason::Filtered.key());
    let tables: Vec<_> = data.unterminated_rows().iter().map(|origin| origin.table as usize).collect();
    let pairs: Vec<_> =
        data.near_misses().into_iter().map(|(column, header)| [column, header].map(str::to_owned)).collect();
    // The mappings that fill in the defaults' empty cells are not the user's.
    let filled = if data.manifest().default_column.is_some() { data.shadowed() } else { Vec::new() };
    let mut excused = [data.observed_columns(), filled].concat();
    if data.manifest().totals.is_some() {
        excused.extend(data.manifest().sources_of(data.manifest().measured_for(data.model())));
    }
    let mapped: BTreeSet<_> = data.manifest().mapped_names().filter(|name| !excused.contains(name)).collect();
    let unused = data.bound.unused_mappings(mapped.into_iter());
    let empty = data.runs().counters.iter().filter(|own| own.values.iter().all(|value| value.is_nan()));
    let empty: Vec<_> = empty.map(|own| own.column.clone()).collect();
    let groups = unclear_defaults(data).concat();
    let findings = [
        (!groups.is_empty()).then_some(FindingDetail::UnclearDefault { groups }),
        (!empty.is_empty()).then_some(FindingDetail::EmptyCounters { columns: empty }),
        data.summary_rows().map(|SummaryRows { column, filter }| FindingDetail::SummaryRows { column, filter }),
        (!counts.is_empty()).then_some(FindingDetail::Dropped { counts }),
        (!tables.is_empty()).then_some(FindingDetail::Unterminated { tables }),
        (!pairs.is_empty()).then_some(FindingDetail::DefaultedColumn { pairs }),
        (!unused.is_empty()).then_some(FindingDetail::UnusedColumn { columns: unused }),
    ];
    findings.into_iter().flatten()
}

/// Each group's default, where it can be scored.
pub(super) fn timed_defaults(data: &DataSet) -> Vec<Option<TimedDefault>> {
    let timed =
        |default| if let GroupDefault::One { run, time } = default { Some(TimedDefault { run, time }) } else { None };
    data.defaults().into_iter().map(timed).collect()
}

/// A run of each group with no default, of each with several, and of each whose default has no time.
pub(super) fn unclear_defaults(data: &DataSet) -> [Vec<usize>; 3] {
    let defaults = data.defaults();
    [GroupDefault::Missing, GroupDefault::Several, GroupDefault::Untimed].map(|fault| {
        data.group_runs().zip(&defaults).filter(|(_, own)| **own == fault).map(|(group, _)| group.start).collect()
    })
}

/// The unread columns in which the fastest and slowest repeats of these runs differ.
pub(super) fn columns_that_tell_repeats_apart<'d>(data: &'d DataSet, runs: &[usize]) -> Vec<&'d str> {
    const MOST_RUNS: usize = 100;
    let mut reader = data.bound.cell_reader();
    let mut cell = |origin: Origin, name: &str| {
        let column = data.bound.of(origin).header.names.iter().position(|header| header == name)?;
        Some(reader.at(origin).get(column).bytes().into_owned())
    };
    let tells_apart = |name: &&str| {
        let mut extremes = runs.iter().take(MOST_RUNS).map(|&run| data.runs().extreme_repeats(run));
        extremes.any(|[fastest, slowest]| cell(fastest.origin, name) != cell(slowest.origin, name))
    };
    let (unread, markers) = (data.bound.unread_headers(), data.default_markers());
    let marking = data.bound.headers().into_iter().filter(|name| data.is_among(name, &markers));
    unread.into_iter().chain(marking).filter(tells_apart).collect()
}
