//! Which of a table's other columns can be learned from, and why the rest cannot.

use super::screen::Suspicion;
use crate::error::{Error, Result};
use crate::text;

#[derive(Clone, Debug, Default)]
pub(crate) struct Survey {
    /// The usable columns, and whether each holds text.
    pub columns: Vec<(String, bool)>,
    /// Those that a user might have expected to be among them.
    pub left_out: Vec<(String, Unusable)>,
}

impl Survey {
    pub fn usable(&self) -> Vec<(&str, bool)> {
        self.columns.iter().map(|(name, is_text)| (name.as_str(), *is_text)).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unusable {
    Suspected(Suspicion),
    NotAllNumbers,
    NotInEveryTable,
    VariesInRepeats,
    TooMany,
}

impl Unusable {
    pub fn description(self) -> &'static str {
        match self {
            Self::Suspected(Suspicion::FollowsTime) => "it follows the measured time",
            Self::Suspected(Suspicion::LooksMeasured) => "it looks like a result of the run",
            Self::Suspected(Suspicion::NumbersRows) => "it numbers the rows",
            Self::NotAllNumbers => "some of its cells are empty or no numbers",
            Self::NotInEveryTable => "some tables lack it",
            Self::VariesInRepeats => "it varies among repeats of one run, so add it to `id` if it is a setting",
            Self::TooMany => "the table has too many columns",
        }
    }
}

/// Refuses a name to ignore or allow that is none of the `known` columns.
pub(crate) fn check_known<'n>(asked: impl IntoIterator<Item = &'n String>, known: &[&str]) -> Result<()> {
    let Some(asked) = asked.into_iter().find(|asked| !known.iter().any(|name| text::same_name(name, asked))) else {
        return Ok(());
    };
    let nearest = text::nearest(asked, known.iter().copied()).unwrap_or_default();
    Err(Error::usage(format!("the runs have no column `{asked}` to ignore or allow"))
        .with_remedy(format!("The nearest is `{}`.", text::excerpt(nearest.as_bytes()))))
}
