//! The runs that a page holds for its script, within the bytes that it has left.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use maud::{Markup, PreEscaped, html};
use serde_json::json;

use super::columns::{Columns, digits, key_of_column, key_of_followed, rounded};
use super::hover::Hovers;
use super::notes::Notes;
use super::picks::Pick;
use super::schedule::Schedule;
use super::series::{Series, pack};
use super::study::Study;
use super::{order, timeline};
use crate::judge::followed::Followed;
use crate::parallel;
use crate::runs::distinguishing::shared_columns;

/// Of more runs than this, a page holds a sample.
const MOST_RUNS: usize = 120_000;
/// Of more than this, only the listed runs have a timeline.
const MOST_TIMELINES: usize = 2000;
/// Once this many series have not fitted, no more are made to be tried.
const MOST_REFUSED: usize = 3;

/// Packed series, while there is room for them.
struct Budget {
    packed: Vec<String>,
    keys: HashSet<String>,
    room: usize,
}

impl Budget {
    /// Adds all of `series` that are new, or none. Returns whether they are now held.
    fn add(&mut self, mut series: Vec<Series>) -> bool {
        series.retain(|own| !self.keys.contains(&own.key));
        let packed = parallel::map(&series, Series::packed);
        let Some(room) = self.room.checked_sub(packed.iter().map(|own| own.len() + 1).sum()) else { return false };
        self.keys.extend(series.into_iter().map(|own| own.key));
        self.packed.extend(packed);
        self.room = room;
        true
    }

    /// Adds each that fits, and returns how many did not.
    fn add_each(&mut self, series: impl IntoIterator<Item = Series>) -> usize {
        series.into_iter().map(|own| self.add(vec![own])).filter(|&is_held| !is_held).take(MOST_REFUSED).count()
    }
}

/// `listed` are the runs in the page's own table, which are always held.
pub(super) fn element(
    study: &Study,
    notes: &Notes,
    schedule: Option<&Schedule>,
    listed: &BTreeSet<usize>,
    room: usize,
) -> Markup {
    let count = study.data.runs().len();
    let mut leaders = HashMap::default();
    for &run in listed {
        leaders.entry(study.data.runs().group_of(run)).or_insert_with(|| timeline::leaders(study, run));
    }
    let picks = order::drawn(study).iter().map(|pick| pick.slowest());
    let kept: BTreeSet<_> = leaders.into_values().flatten().flatten().chain(picks).chain(listed.clone()).collect();

    let mut budget = Budget { packed: Vec::new(), keys: HashSet::default(), room };
    // An odd stride does not fall in step with groups of 2, 4 or 8.
    let mut stride = count.div_ceil(MOST_RUNS) | 1;
    let columns = loop {
        let columns =
            Columns { study, runs: (0..count).filter(|run| run % stride == 0 || kept.contains(run)).collect() };
        let mut essential = columns.essential(notes);
        // The kept runs are mostly the worst, so each stands for itself alone, and any other for a stride of runs.
        essential.push(Series::integers("kept", columns.runs.iter().map(|run| usize::from(kept.contains(run)))));
        if stride >= count {
            budget.room = usize::MAX;
        }
        if budget.add(essential) {
            break columns;
        }
        stride = 2 * stride + 1;
    };
    budget.room = budget.room.min(room);

    // What matters most comes first.
    let mut refused = budget.add_each(columns.labels());
    if !budget.add(vec![columns.names(None)]) {
        budget.add(vec![columns.names(Some(&kept))]);
        refused += 1;
    }
    refused += budget.add_each(study.follows.iter().map(|found| columns.followed(found)));
    let timelines = |schedule| timelines(&columns, schedule, (count > MOST_TIMELINES).then_some(&kept));
    budget.add(schedule.map(timelines).unwrap_or_default());
    refused += budget.add_each(std::iter::once(columns.repeats()).chain(columns.further()));

    let about = pack(&about(study, columns.runs.len(), refused == 0), &[]);
    html! { script #data type="text/plain" { (PreEscaped(about)) @for own in budget.packed { "\n" (PreEscaped(own)) } } }
}

/// What the script needs beside the series. See `About` in `script/runs.js`.
fn about(study: &Study, held: usize, has_every_column: bool) -> serde_json::Value {
    let (model, runs, mut hovers) = (study.data.model(), study.data.runs(), Hovers::new(study));
    let predictions = study.predictions.iter().copied().map(|by| (by.key().to_owned(), by.whose().into()));
    let group = |pick: &Pick| {
        json!({
            "group": runs.group_of(pick.fastest()),
            "name": hovers.group(pick.fastest()),
            "outcome": order::outcome(study, pick),
            "isWrong": study.is_wrong(pick),
        })
    };
    let medians = |found: &Followed| {
        (key_of_followed(found), found.bands.iter().map(|band| json!([band.middle, band.ratio - 1.0])).collect())
    };
    json!({
        "count": runs.len(),
        "held": held,
        "hasEveryColumn": has_every_column,
        "verdictError": study.card.metrics.held_out.as_ref().and_then(|held| held.scores.mape),
        "digits": digits(study),
        "unit": study.unit,
        "predictions": serde_json::Map::from_iter(predictions),
        "main": study.main.key(),
        "formula": study.formula().key(),
        "axis": study.follows.first().map(key_of_followed),
        "medians": serde_json::Map::from_iter(study.follows.iter().map(medians)),
        "sharedKeys": Vec::from_iter(shared_columns(model).iter().map(|&at| key_of_column(&model.columns[at].name))),
        "order": Vec::from_iter(order::drawn(study).iter().map(group)),
        "opening": timeline::opening(study),
    })
}

/// Each bar's start and length, for all the runs or `only` for some. A start is in thousandths of the formula's time.
fn timelines(columns: &Columns, schedule: &Schedule, only: Option<&BTreeSet<usize>>) -> Vec<Series> {
    let study = columns.study;
    let runs: Vec<_> = columns.runs.iter().copied().filter(|run| only.is_none_or(|only| only.contains(run))).collect();
    let places: Vec<_> = columns.runs.iter().map(|run| runs.binary_search(run).ok()).collect();
    let (wholes, mut series) = (study.predicted(study.formula()), Vec::new());
    let mut add = |key: String, value: &dyn Fn(usize) -> f64| {
        series.push(Series::numbers(&key, places.iter().map(|place| place.map_or(f64::NAN, value))));
    };
    for (index, bar) in
        schedule.bars(&study.predictor.values, &study.data.runs().frame.of_rows(&runs)).iter().enumerate()
    {
        add(format!("start.{index}"), &|place| (1000.0 * bar.starts[place] / wholes[runs[place]]).round());
        add(format!("length.{index}"), &|place| rounded(bar.lengths[place], digits(study).min(7)));
    }
    series
}
