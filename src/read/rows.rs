//! Visits the rows of delimited text below a header, in parallel.

use std::ops::Range;

use csv::ByteRecord;
use rayon::prelude::*;

use super::aligned::SPACES;
use super::cells::{Cells, Line};
use super::classify::Classifier;
use super::delimited::Delimited;
use super::header::Header;
use crate::error::Result;
use crate::parallel;

/// Bytes in one parallel job. Jobs do not depend on the thread count, so no message does.
const JOB_BYTES: usize = 1 << 20;

impl Delimited {
    /// Visits every row with its offset, in parallel jobs that each fill a state from `start`.
    /// The states come back in the order of the file, and so does the first error.
    pub(super) fn scan<S: Send>(
        &self,
        header: &Header,
        start: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, u32, Line) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let classifier = Classifier::new(self, header);
        let job = |range: Range<usize>| {
            let mut state = start();
            self.each_record(header, range.clone(), |row| {
                let line = classifier.reason_to_drop(&row).map(|reason| {
                    self.add_sections(header, row.offset, row.cells);
                    reason.map_or(Line::Cells(Cells::Text(row.cells)), Line::NoRun)
                });
                line.and_then(|line| visit(&mut state, row.offset, line))
                    .map_err(|error| error.at_line(self.line_at(row.offset)))
            })?;
            let [first, end] = [range.start, range.end]
                .map(|at| self.passed_over.partition_point(|&(offset, _)| (offset as usize) < at));
            self.passed_over[first..end]
                .iter()
                .try_for_each(|&(offset, reason)| visit(&mut state, offset, Line::NoRun(reason)))?;
            Ok(state)
        };
        parallel::try_map(self.jobs(header), job)
    }

    /// Visits the rows at the start of the table, passing over any that are malformed.
    pub(super) fn glance(&self, header: &Header, mut visit: impl FnMut(Cells)) {
        let end = self.line_start_from(header.body + JOB_BYTES);
        let Ok(()) = self.each_record(header, header.body..end, |row| {
            visit(Cells::Text(row.cells));
            Ok::<_, std::convert::Infallible>(())
        });
    }

    /// Visits every row, whatever it is, in parallel jobs that each fill a state from `start`.
    pub(super) fn skim<S: Send>(
        &self,
        header: &Header,
        start: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, &ByteRecord) + Sync,
    ) -> Vec<S> {
        parallel::map(self.jobs(header), |range| {
            let mut state = start();
            let Ok(()) = self.each_record(header, range, |row| {
                if row.offset >= header.first_run && !header.has_title_at(row.offset) {
                    visit(&mut state, row.cells);
                }
                Ok::<_, std::convert::Infallible>(())
            });
            state
        })
    }

    fn jobs(&self, header: &Header) -> Vec<Range<usize>> {
        let leaves_a_quote_open =
            |line: &[u32]| memchr::memchr_iter(b'"', &self.text[line[0] as usize..line[1] as usize]).count() % 2 == 1;
        let quoted = header.delimiter != SPACES && memchr::memchr(b'"', &self.text[header.body..]).is_some();
        // A cell may then span lines, and only a reader from the top knows where rows start.
        let step = if quoted && self.line_starts.par_windows(2).any(leaves_a_quote_open) {
            self.text.len()
        } else {
            JOB_BYTES
        };
        let mut jobs = Vec::new();
        let mut start = header.body;
        while start < self.text.len() {
            let end = self.line_start_from(start + step);
            jobs.push(start..end);
            start = end;
        }
        jobs
    }
}
