//! Writes an answer of rows into memory. JSON repeats every name in every row, so a small request can ask for a huge one.

use std::io::{self, Write};

use axum::http::StatusCode;

use super::problem::Problem;
use crate::{limits, memory};

pub(super) struct Bounded {
    bytes: Vec<u8>,
    most: usize,
    is_full: bool,
}

impl Write for Bounded {
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        self.is_full |=
            self.bytes.len() + more.len() > self.most || memory::reserve(&mut self.bytes, more.len()).is_err();
        if self.is_full { Err(io::ErrorKind::OutOfMemory.into()) } else { self.bytes.write(more) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What `write` writes, unless that is too much.
pub(super) fn written(write: impl FnOnce(&mut Bounded) -> io::Result<()>) -> Result<Vec<u8>, Problem> {
    within(limits::STREAM_BYTES as usize, write)
}

fn within(most: usize, write: impl FnOnce(&mut Bounded) -> io::Result<()>) -> Result<Vec<u8>, Problem> {
    let mut answer = Bounded { bytes: Vec::new(), most, is_full: false };
    let outcome = write(&mut answer);
    if answer.is_full {
        let remedy = "Send fewer rows or columns, or ask for CSV.";
        return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "the answer is too large for the server", remedy));
    }
    outcome.map(|()| answer.bytes).map_err(Problem::internal)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_whole_or_refused() {
        let twice = |answer: &mut Bounded| answer.write_all(b"row\n").and_then(|()| answer.write_all(b"row\n"));
        assert_eq!(within(8, twice).unwrap(), b"row\nrow\n");
        assert_eq!(within(7, twice).unwrap_err().status, StatusCode::PAYLOAD_TOO_LARGE);
    }
}
