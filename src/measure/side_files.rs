//! The files that are kept beside a file of runs, none of which may land on a file of the user's.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::limits;
use crate::read::listing::head_of;

pub(super) struct SideFiles {
    /// The end of each failed run's output.
    pub log: PathBuf,
    /// Failures that were told before the file had a header.
    pub waiting: PathBuf,
    /// What made the runs.
    pub origin: PathBuf,
}

/// Whether two paths lead to one file, by any kind of link.
pub(super) fn is_same_file(a: &Path, b: &Path) -> bool {
    #[cfg(unix)]
    let identity = |path: &Path| {
        use std::os::unix::fs::MetadataExt;
        path.metadata().ok().map(|found| (found.dev(), found.ino()))
    };
    #[cfg(not(unix))]
    let identity = |path: &Path| path.canonicalize().ok();
    identity(a).is_some_and(|a| Some(a) == identity(b))
}

impl SideFiles {
    /// Fails if one of them, or the file of `runs`, is the `candidates`; or if something else has its name.
    pub fn beside(runs: &Path, candidates: &Path) -> Result<Self> {
        let refusal = |path: &Path, message: &str| {
            Error::usage(message)
                .in_file(path.display())
                .with_remedy("Name another file with `--runs`, or move this away.")
        };
        if is_same_file(runs, candidates) {
            return Err(refusal(candidates, "this file holds the candidates, and cannot hold their runs too"));
        }
        // What is known of a file holds under each link to it, even before it exists.
        let link = |path: &PathBuf| Some(path.with_file_name(path.read_link().ok()?));
        let real = std::iter::successors(Some(runs.to_owned()), link).take(MOST_LINKS).last().unwrap_or_default();
        let hidden =
            |ending| real.with_file_name(format!(".{}.{ending}", real.file_name().unwrap_or_default().display()));
        let this = Self { log: runs.with_added_extension("log"), waiting: hidden("waiting"), origin: hidden("origin") };
        let marks: [(_, &[&str], _); 3] = [
            (&this.log, &["\nfailed: "], "the output of failed runs"),
            (&this.waiting, &[",failed", ",timeout"], "failed runs"),
            (&this.origin, &["{\"made_by\":"], "the record of the command"),
        ];
        for (path, marks, content) in marks {
            let is_ours = match head_of(path, limits::LINE_BYTES as u64) {
                Some(text) => text.is_empty() || marks.iter().any(|mark| String::from_utf8_lossy(&text).contains(mark)),
                None => path.exists() || !path.is_symlink(),
            };
            if !is_ours || is_same_file(path, candidates) || is_same_file(path, runs) {
                return Err(refusal(path, &format!("{content} would go to this file, which holds something else")));
            }
        }
        Ok(this)
    }
}

/// The longest chain of links that is followed, as in Linux.
const MOST_LINKS: usize = 40;
