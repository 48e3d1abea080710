//! What made a file of runs. It is kept beside that file, which stays plain CSV.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::options::Options;
use super::time_columns::FileUnit;
use crate::error::{Error, Result};
use crate::{digest, files};

/// The hexadecimal digits that are kept of a digest: enough to notice a change, and too few to give away a secret.
const DIGITS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Origin {
    /// `None` for runs that no command is known to have made.
    pub made_by: Option<Maker>,
    pub unit: FileUnit,
    /// The candidates that failed while none had run, by row. They are not blamed, but others are tried first.
    pub tried_in_vain: Vec<usize>,
    pub agreeing: Vec<Agreeing>,
}

/// A repeat that `-n` had no room for, and that is not stored since it agrees with its plan's run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Agreeing {
    pub plan: u64,
    /// Its time over that run's; `None` if both failed.
    pub ratio: Option<f64>,
}

/// The digests of a command and of its `--time`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Maker {
    command: String,
    time: Option<String>,
}

impl Origin {
    /// Where there is no record, nothing is known.
    pub fn load(path: &Path) -> Self {
        std::fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        files::replace_all(&[(path.to_owned(), serde_json::to_vec(self).expect("it has only text and numbers"))])
    }

    /// The record once this command adds runs. If the file `has_runs` of another, the user must have said to keep them.
    pub fn continued_by(mut self, options: &Options, has_runs: bool) -> Result<Self> {
        let short = |digest: String| digest[..DIGITS].to_owned();
        let time = options.time.as_ref().map(|time| short(digest::of(time)));
        let maker = Maker { command: short(digest::of(&options.command)), time };
        let changed = match &self.made_by {
            Some(earlier) if earlier.command != maker.command => Some("another command"),
            // A first `--time` is what output that is unclear asks for.
            Some(earlier) if earlier.time.is_some() && earlier.time != maker.time => Some("another `--time`"),
            _ => None,
        };
        if let Some(what) = changed.filter(|_| has_runs && !options.keep_runs) {
            return Err(Error::usage(format!("the command has changed: these runs were made with {what}"))
                .in_file(options.runs.display())
                .with_remedy(
                    "Name a new file with `--runs`. If both measure the same thing, add `--keep-runs` once.",
                ));
        }
        if self.made_by.as_ref() != Some(&maker) {
            self.tried_in_vain.clear();
            if self.unit == FileUnit::None {
                self.unit = FileUnit::Unknown;
            }
        }
        Ok(Self { made_by: Some(maker), ..self })
    }
}
