//! The rows that are not runs, counted by reason.

use std::collections::{BTreeMap, BTreeSet};

use super::origin::Origin;

/// Why a row is not a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DropReason {
    Filtered,
    Comment,
    Note,
    RepeatedHeader,
    Total,
    CutShort,
    EmptyTime,
    MissingTime,
    NanTime,
    InfiniteTime,
    ZeroTime,
    NegativeTime,
    HugeTime,
    TinyTime,
    UnpricedDefault,
    TotalWithoutRows,
    RowWithoutTotal,
    ZeroWeight,
}

impl DropReason {
    /// Its key in a card.
    pub fn key(self) -> &'static str {
        self.words().0
    }

    pub fn description(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Filtered => ("filtered", "left out by `where`"),
            Self::Comment => ("comment", "a comment"),
            Self::Note => ("note", "a note in place of a run"),
            Self::RepeatedHeader => ("repeated_header", "a repeated header"),
            Self::Total => ("total", "a total of the rows above"),
            Self::CutShort => ("cut_short", "a last line cut short"),
            Self::EmptyTime => ("empty_time", "an empty time"),
            Self::MissingTime => ("missing_time", "a word such as N/A or failed for a time"),
            Self::NanTime => ("nan_time", "a NaN time"),
            Self::InfiniteTime => ("infinite_time", "an infinite time"),
            Self::ZeroTime => ("zero_time", "a zero time"),
            Self::NegativeTime => ("negative_time", "a negative time"),
            Self::HugeTime => ("huge_time", "a huge time that stands for a failure"),
            Self::TinyTime => ("tiny_time", "a time too small for any clock"),
            Self::UnpricedDefault => ("unpriced_default", "a default that leaves the model's columns empty"),
            Self::TotalWithoutRows => ("total_without_rows", "no rows for its total"),
            Self::RowWithoutTotal => ("row_without_total", "no measured total"),
            Self::ZeroWeight => ("zero_weight", "a weight of zero"),
        }
    }
}

/// The places that are kept of each reason's rows.
const PLACES_KEPT: usize = 50;

/// The rows dropped for each reason: how many, and where the first are. Then the names of those that no origin stands for.
#[derive(Clone, Debug, Default)]
pub struct Dropped(pub BTreeMap<DropReason, (usize, Vec<Origin>)>, pub BTreeMap<DropReason, BTreeSet<String>>);

impl Dropped {
    pub fn add(&mut self, reason: DropReason, count: usize, origins: &[Origin]) {
        let (total, kept) = self.0.entry(reason).or_default();
        *total += count;
        // Huge times are found in two passes, so places may arrive out of order.
        if kept.len() < PLACES_KEPT || origins.first() < kept.last() {
            kept.extend(origins);
            kept.sort_unstable();
            kept.truncate(PLACES_KEPT);
        }
    }

    /// Counts rows, if there are any, that are known by `names`, as totals are.
    pub fn add_named(&mut self, reason: DropReason, count: usize, names: impl IntoIterator<Item = String>) {
        if count > 0 {
            self.add(reason, count, &[]);
            self.1.entry(reason).or_default().extend(names);
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        other.1.iter().for_each(|(&reason, names)| self.1.entry(reason).or_default().extend(names.iter().cloned()));
        other.0.iter().for_each(|(&reason, (count, origins))| self.add(reason, *count, origins));
    }

    /// The counts by the reasons' keys, as a card gives them.
    pub fn counts(&self) -> BTreeMap<String, usize> {
        self.0.iter().map(|(reason, (count, _))| (reason.key().to_owned(), *count)).collect()
    }

    pub fn total(&self) -> usize {
        self.0.values().map(|(count, _)| count).sum()
    }
}
