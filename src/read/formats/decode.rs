//! From a file to its unpacked bytes and its text, within the limits on size.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::LazyLock;

use flate2::read::MultiGzDecoder;
use rayon::prelude::*;
use regex::bytes::Regex;

use crate::error::{Error, Result};
use crate::{limits, memory};

const READ_JOB_BYTES: usize = 4 << 20;
const ESCAPE: u8 = 0x1b;

pub(crate) fn too_large(what: &str, limit: u64) -> Error {
    Error::limit(format!("{what} is over the limit of {} MiB", limit >> 20))
        .with_remedy("Save it as plain CSV files of under 4 GiB each; the tables of one directory are pooled.")
}

pub(super) fn too_deep(what: &str) -> Error {
    Error::limit(format!("{what} is over the limit of {} levels of nesting", limits::DATA_NESTING))
        .with_remedy("Write the runs nearer the top.")
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    let failed = |cause: io::Error| Error::io("read", path, &cause);
    let (source, length): (Box<dyn Read>, u64) = if path == Path::new("-") {
        (Box::new(io::stdin()), 0)
    } else {
        let file = File::open(path).map_err(failed)?;
        let length = file.metadata().map_err(failed)?.len();
        (Box::new(file), length)
    };
    if length >= limits::FILE_BYTES {
        return Err(too_large("the file", limits::FILE_BYTES));
    }
    if length > READ_JOB_BYTES as u64 {
        memory::check(length as usize)?;
        return read_in_parallel(path, length as usize).map_err(failed);
    }
    let limit = limits::STREAM_BYTES;
    let bytes = read_all(source, length as usize, limit, failed)?;
    if bytes.len() as u64 > limit { Err(too_large("the stream", limit)) } else { Ok(bytes) }
}

/// Most of the time goes on touching new memory, which threads can share.
fn read_in_parallel(path: &Path, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    bytes.par_chunks_mut(READ_JOB_BYTES).enumerate().try_for_each(|(job, part)| {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start((job * READ_JOB_BYTES) as u64))?;
        file.read_exact(part)
    })?;
    Ok(bytes)
}

/// Reads up to one byte past `limit`.
fn read_all(source: impl Read, expected: usize, limit: u64, failed: impl Fn(io::Error) -> Error) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(expected + 1);
    match memory::fallibly(|| source.take(limit + 1).read_to_end(&mut bytes)) {
        Ok(_) => Ok(bytes),
        Err(cause) if cause.kind() == io::ErrorKind::OutOfMemory => Err(memory::exhausted()),
        Err(cause) => Err(failed(cause)),
    }
}

/// The formats that are not text.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Binary {
    Gzip,
    Zstd,
    Parquet,
    /// Which an xlsx workbook is.
    Zip,
}

impl Binary {
    /// Goes by the first bytes, since a file that was cut short has no footer.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // The second is a frame of metadata, with which `pzstd` starts.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [b'P', b'A', b'R', b'1', ..] if bytes.contains(&0) => Some(Self::Parquet),
            [b'P', b'K', 3, 4, ..] => Some(Self::Zip),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Parquet => "Parquet",
            Self::Zip => "xlsx or zip",
        }
    }
}

/// The error for a format whose feature is off.
#[cfg(not(all(feature = "xlsx", feature = "zstd")))]
pub(crate) fn not_built(format: &str, feature: &str) -> Error {
    Error::data(format!("this is a {format} file, and this build does not read {format}"))
        .with_remedy(format!("Build or install calibrate with `--features {feature}`."))
}

/// The most that a compressed file of `length` bytes may hold.
pub(crate) fn unpacked_limit(length: usize) -> u64 {
    (length as u64 * limits::GZIP_RATIO).clamp(limits::GZIP_FREE_BYTES, limits::STREAM_BYTES)
}

/// The bytes themselves, or what they hold if they are compressed.
pub(crate) fn unpacked(bytes: Vec<u8>) -> Result<Vec<u8>> {
    let Some(format @ (Binary::Gzip | Binary::Zstd)) = Binary::of(&bytes) else { return Ok(bytes) };
    let damaged = |cause| {
        Error::data(format!("the {} file is damaged or cut short: {cause}", format.name()))
            .with_remedy("Compress the table again.")
    };
    let source: Box<dyn Read> = match format {
        #[cfg(feature = "zstd")]
        Binary::Zstd => {
            let mut decoder = zstd::Decoder::with_buffer(&bytes[..]).map_err(damaged)?;
            // As `zstd --long` may ask for. Only the part of the window that is filled takes memory.
            decoder.window_log_max(if usize::BITS < 64 { 30 } else { 31 }).map_err(damaged)?;
            Box::new(decoder)
        }
        #[cfg(not(feature = "zstd"))]
        Binary::Zstd => return Err(not_built("zstd", "zstd")),
        _ => Box::new(MultiGzDecoder::new(&bytes[..])),
    };
    let limit = unpacked_limit(bytes.len());
    let unpacked = read_all(source, 0, limit, damaged)?;
    if unpacked.len() as u64 > limit {
        return Err(too_large(&format!("unpacked, this {} file", format.name()), limit));
    }
    Ok(unpacked)
}

/// The error for a file of another known kind, such as an archive.
pub(crate) fn other_kind(bytes: &[u8]) -> Option<Error> {
    let kind = infer::get(bytes).filter(|kind| kind.matcher_type() != infer::MatcherType::Text)?;
    let (name, remedy) = match kind.extension() {
        "bz2" => ("bzip2", "Unpack it, or compress the table with gzip or zstd."),
        name @ ("xz" | "lz" | "lz4" | "Z" | "gz" | "zst") => {
            (name, "Unpack it, or compress the table once, with gzip or zstd.")
        }
        name @ ("zip" | "tar" | "7z" | "rar") => {
            (name, "Unpack the archive, and name the CSV files in it or their directory.")
        }
        // Older Office files all start alike.
        "doc" | "xls" | "ppt" | "msi" => {
            ("xls, or another of Office's binary formats", "Save it as xlsx or CSV, with no password.")
        }
        name => (name, "Export its runs as CSV."),
    };
    Some(Error::data(format!("the file's format is {name}, so it is not a text table")).with_remedy(remedy))
}

/// Text as a terminal shows it: without the codes for colours, for the cursor, for links and for the usual character set.
pub(crate) fn without_escapes(text: &[u8]) -> Cow<'_, [u8]> {
    static CODE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\r\n]*(?:\x07|\x1b\\)|\(B)")
            .expect("a valid expression")
    });
    if memchr::memchr(ESCAPE, text).is_none() { text.into() } else { CODE.replace_all(text, b"") }
}

/// A file's text, decoded.
pub(crate) fn text(mut bytes: Vec<u8>) -> Result<Vec<u8>> {
    // Some formats' marks are letters that a header may start with too, so text is not asked about.
    const HEAD_BYTES: usize = 512;
    let is_control = |byte: &u8| matches!(byte, 0..=6 | 14..=25);
    let is_utf16 = matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    if !is_utf16
        && bytes.iter().take(HEAD_BYTES).any(is_control)
        && let Some(error) = other_kind(&bytes)
    {
        return Err(error);
    }
    // ASCII at the start rules out a byte-order mark, and spares a large file a copy.
    if !bytes.get(..2).is_some_and(<[u8]>::is_ascii) {
        let mut text = Vec::new();
        memory::fallibly(|| crate::documents::decode(&bytes[..], limits::FILE_BYTES - 1, &mut text))
            .map_err(|_| memory::exhausted())?;
        if text.len() as u64 >= limits::FILE_BYTES {
            return Err(too_large("the file", limits::FILE_BYTES));
        }
        bytes = text;
    }
    let first_control = memchr::memchr2(0, ESCAPE, &bytes);
    if let Some(offset) = first_control.and_then(|_| memchr::memchr(0, &bytes)) {
        return Err(Error::data("the file holds a NUL byte, so it is not a text table")
            .at_line(memchr::memchr_iter(b'\n', &bytes[..offset]).count() as u64 + 1)
            .with_remedy("Save it as CSV, and UTF-16 with its byte-order mark; remove what a crash left."));
    }
    if first_control.is_some() {
        memory::check(bytes.len())?;
        bytes = without_escapes(&bytes).into_owned();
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
