//! From a file's bytes to its text, within the limits on size.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::{files, limits};

const READ_JOB_BYTES: usize = 4 << 20;

pub(super) fn too_large(what: &str, limit: u64) -> Error {
    Error::limit(format!("{what} is over the limit of {} MiB", limit >> 20))
        .with_remedy("Save it as plain CSV files of under 4 GiB each; the tables of one directory are pooled.")
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    let failed = |cause: std::io::Error| Error::io("read", path, &cause);
    let (source, length): (Box<dyn Read>, u64) = if path == Path::new("-") {
        (Box::new(std::io::stdin()), 0)
    } else {
        let file = File::open(path).map_err(failed)?;
        let length = file.metadata().map_err(failed)?.len();
        (Box::new(file), length)
    };
    let mut bytes = Vec::new();
    if length >= limits::FILE_BYTES {
        return Err(too_large("the file", limits::FILE_BYTES));
    } else if bytes.try_reserve_exact(length as usize + 1).is_err() {
        return Err(too_large("for the memory that is left, the file", length));
    }
    if length > READ_JOB_BYTES as u64 {
        drop(bytes);
        return read_in_parallel(path, length as usize).map_err(failed);
    }
    let limit = limits::STREAM_BYTES;
    source.take(limit + 1).read_to_end(&mut bytes).map_err(failed)?;
    if bytes.len() as u64 > limit { Err(too_large("the stream", limit)) } else { Ok(bytes) }
}

/// Most of the time goes on touching new memory, which threads can share.
fn read_in_parallel(path: &Path, length: usize) -> std::io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    bytes.par_chunks_mut(READ_JOB_BYTES).enumerate().try_for_each(|(job, part)| {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start((job * READ_JOB_BYTES) as u64))?;
        file.read_exact(part)
    })?;
    Ok(bytes)
}

/// The footer is no test, since a file that was cut short has none.
pub(crate) fn is_parquet(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PAR1") && bytes.contains(&0)
}

/// A file's text, unpacked and decoded.
pub(super) fn text(mut bytes: Vec<u8>) -> Result<Vec<u8>> {
    let length = bytes.len() as u64;
    let (source, limit, what): (Box<dyn Read>, _, _) = if bytes.starts_with(b"\x1f\x8b") {
        let limit = (length * limits::GZIP_RATIO).clamp(limits::GZIP_FREE_BYTES, limits::STREAM_BYTES);
        (Box::new(MultiGzDecoder::new(&bytes[..])), limit, "unpacked, this gzip file")
    } else {
        (Box::new(&bytes[..]), limits::FILE_BYTES - 1, "the file")
    };
    // ASCII at the start rules out a byte-order mark, and spares a large file a copy.
    if bytes.get(..2).is_some_and(<[u8]>::is_ascii) {
        drop(source);
    } else {
        let mut text = Vec::new();
        files::decode(source, limit, &mut text).map_err(|cause| match cause.kind() {
            std::io::ErrorKind::OutOfMemory => too_large("for the memory that is left, the text", text.len() as u64),
            _ => Error::data(format!("the gzip file is damaged or cut short: {cause}"))
                .with_remedy("Compress the table again."),
        })?;
        if text.len() as u64 > limit {
            return Err(too_large(what, limit));
        }
        bytes = text;
    }
    if let Some(offset) = memchr::memchr(0, &bytes) {
        return Err(Error::data("the file holds a NUL byte, so it is not a text table")
            .at_line(memchr::memchr_iter(b'\n', &bytes[..offset]).count() as u64 + 1)
            .with_remedy("Save a spreadsheet as CSV, and UTF-16 with its byte-order mark; remove what a crash left."));
    }
    // A quoted cell may span lines, and must not depend on how the file was checked out.
    if memchr::memchr(b'\r', &bytes).is_some() && memchr::memchr(b'"', &bytes).is_some() {
        bytes.dedup_by(|next, previous| {
            let is_line_end = [*previous, *next] == *b"\r\n";
            if is_line_end {
                *previous = b'\n';
            }
            is_line_end
        });
    }
    Ok(bytes)
}
