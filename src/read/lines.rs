//! Finds where lines start, and holds them to the limits on their number and length.

use std::ops::Range;

use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::{limits, memory};

const JOB_BYTES: usize = 1 << 20;

pub(super) fn starts(text: &[u8]) -> Result<Vec<u32>> {
    let jobs = || text.par_chunks(JOB_BYTES).enumerate();
    let count = |end: u8| jobs().map(|(_, part)| memchr::memchr_iter(end, part).count()).sum::<usize>();
    let ends = count(b'\n').max(count(b'\r'));
    if ends > limits::LINES {
        return Err(too_many_lines());
    }
    // They are gathered in parts, and then joined.
    memory::check(2 * ends * size_of::<u32>())?;
    let later = jobs().flat_map_iter(|(job, part)| {
        let after_ends = memchr::memchr2_iter(b'\n', b'\r', part).map(move |at| job * JOB_BYTES + at + 1);
        after_ends.filter(|&start| start < text.len() && text[start - 1..=start] != *b"\r\n").map(|start| start as u32)
    });
    let starts: Vec<u32> = rayon::iter::once(0).chain(later).collect();
    let ends = starts[1..].iter().map(|&end| end as usize).chain([text.len()]);
    match starts.iter().zip(ends).position(|(&start, end)| end - start as usize > limits::LINE_BYTES) {
        Some(line) => Err(line_too_long().at_line(line as u64 + 1)),
        None => Ok(starts),
    }
}

/// Where `part`, which is a slice of `text`, lies in it.
pub(super) fn range_in(text: &[u8], part: &[u8]) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

pub(super) fn line_too_long() -> Error {
    Error::limit(format!("the line is over the limit of {} MiB", limits::LINE_BYTES >> 20))
        .with_remedy("Check that the file is a table with one run on each line, and that its quotes are closed.")
}

pub(super) fn too_many_columns() -> Error {
    Error::limit(format!("the table is over the limit of {} columns", limits::COLUMNS))
        .with_remedy("Leave out the columns that the model does not read.")
}

pub(super) fn too_many_lines() -> Error {
    Error::limit(format!("the table is over the limit of {} lines", limits::LINES))
        .with_remedy("Split it into several files; the tables of one directory are pooled.")
}
