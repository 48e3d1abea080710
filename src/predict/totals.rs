//! A total for each program of a table, and what those leave out.

use super::contest::Chip;
use super::counts::Workload;
use super::listing::Listing;
use super::predictions::Predictions;
use super::programs::{Program, programs_by};
use super::total::Total;
use crate::error::Result;
use crate::judge::detail::FindingDetail;
use crate::judge::finding::{Finding, Words};
use crate::text::{self, counted, first_few};

/// One total for each value of a column.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Totals {
    /// The column, as the table spells it.
    pub by: String,
    /// Each value with its total, in the order that they first appear. A value has none if nothing can run in one of its
    /// groups, or if none of its rows has a price.
    pub totals: Vec<(String, Option<Total>)>,
    /// The values that have no total, or whose totals leave out rows, and groups whose rows' weights were added up.
    pub warnings: Vec<Finding>,
}

impl Totals {
    /// The table that `predict --total --by` prints.
    pub fn table(&self) -> Listing {
        let totals: Vec<_> = self.totals.iter().map(|(_, total)| total.as_ref()).collect();
        let mut table = Listing::default();
        table.add_numbers("predicted", totals.iter().map(|total| Some((*total)?.total)));
        table.add_numbers("low", totals.iter().map(|total| (*total)?.low));
        table.add_numbers("high", totals.iter().map(|total| (*total)?.high));
        let changes: Vec<_> = totals.iter().map(|total| (*total)?.change).collect();
        if changes.iter().any(Option::is_some) {
            table.add_changes(&changes, true);
        }
        table.add_copied(&self.by, self.totals.iter().map(|(name, _)| Some(name.as_str())));
        table
    }
}

impl Predictions {
    /// A [total](Predictions::total) for each value of one of the table's columns. Each has its own winners, so a problem
    /// that two programs share counts in both.
    pub fn totals_by(&self, column: &str) -> Result<Totals> {
        self.check_rows_to_add()?;
        let (by, programs) = programs_by(&self.candidates, column)?;
        self.totals_of(by, &programs)
    }

    pub(super) fn totals_of(&self, by: String, programs: &[Program]) -> Result<Totals> {
        programs.iter().try_for_each(|program| self.check_one_chip(program.rows.iter().copied()))?;
        let mut added_up = Vec::new();
        let count = |program: &Program| {
            self.counted_workloads(self.workloads_among(program.rows.iter().copied()), &mut added_up)
        };
        let workloads = programs.iter().map(count).collect::<Result<Vec<_>>>()?;
        let named = |(program, total): (&Program, Option<Total>)| {
            (program.name.clone(), total.filter(|_| !program.rows.is_empty()))
        };
        let totals = programs.iter().zip(self.sums(&workloads)?).map(named).collect();
        let warnings = [self.without_total(programs, &workloads), self.partial(programs), self.added_up(added_up)];
        Ok(Totals { by, totals, warnings: warnings.into_iter().flatten().collect() })
    }

    /// The warning for the programs in which some group has no winner.
    fn without_total(&self, programs: &[Program], workloads: &[Vec<Workload>]) -> Option<Finding> {
        let stuck = |own| Vec::from_iter(self.without_winner(own, Chip::AsAsked).map(|group| group.rows[0]));
        let all = programs.iter().zip(workloads.iter().map(|own| stuck(own)));
        let lacking: Vec<_> = all.filter(|(_, firsts)| !firsts.is_empty()).collect();
        let describe = |(program, firsts): &(&Program, Vec<usize>)| {
            let noun = if self.predictor.model.group.is_empty() { "row" } else { "group" };
            share_of(program, counted(firsts.len(), noun), &self.candidates.place(firsts[0]))
        };
        let words = Words::new(
            format!("Left {} empty, since nothing can run for a part of the work", counted(lacking.len(), "total")),
            first_few(&lacking, describe),
            "Add an alternative that can run, or leave that part out with `--where`.",
        );
        let rows: Vec<_> = lacking.into_iter().flat_map(|(_, firsts)| firsts).collect();
        let places = rows.clone().into_iter().map(|row| self.candidates.place(row));
        (!rows.is_empty()).then(|| Finding::new(FindingDetail::CannotRun { rows }, words, places))
    }

    /// The warning for the programs that have rows with no price.
    fn partial(&self, programs: &[Program]) -> Option<Finding> {
        let place = |&position: &u32| self.candidates.binding().table.place(position);
        let partial: Vec<_> = programs.iter().filter(|program| !program.left_out.is_empty()).collect();
        let positions = || partial.iter().flat_map(|program| &program.left_out);
        let describe = |program: &&Program| {
            share_of(program, counted(program.left_out.len(), "row"), &place(&program.left_out[0]))
        };
        let words = Words::new(
            format!(
                "Left {} with no price out of {}",
                counted(positions().count(), "row"),
                counted(partial.len(), "total")
            ),
            first_few(&partial, describe),
            "They cannot run, are defaults that leave its columns empty, or the card's `where` or `[[runs]]` does not take them.",
        );
        let detail = FindingDetail::UnclearCount { rows: Vec::new() };
        (!partial.is_empty()).then(|| Finding::new(detail, words, positions().map(place)))
    }
}

/// How many of a program's rows a warning is about. The one program of a whole table has no name.
fn share_of(program: &Program, count: String, first: &str) -> String {
    match text::excerpt(program.name.as_bytes()).as_str() {
        "" => format!("{count}, first at {first}"),
        name => format!("{count} of `{name}`, first at {first}"),
    }
}
