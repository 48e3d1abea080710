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

    /// What would make the columns that were left out usable.
    pub fn remedy(&self) -> String {
        let remedies: indexmap::IndexSet<_> = self.left_out.iter().map(|(_, why)| why.remedy()).collect();
        remedies.into_iter().collect::<Vec<_>>().join(" ")
    }

    pub fn leave_out(&mut self, name: &str, why: Unusable) {
        self.columns.retain(|(usable, _)| usable != name);
        self.left_out.push((name.to_owned(), why));
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Unusable {
    Suspected(Suspicion),
    /// With the place of a cell that is none.
    NotAllNumbers(String),
    Name,
    NotInEveryTable,
    VariesInRepeats,
    TooMany,
}

impl Unusable {
    pub fn description(&self) -> String {
        let description = match self {
            Self::Suspected(Suspicion::FollowsTime) => "it follows the measured time",
            Self::Suspected(Suspicion::LooksMeasured) => "it looks like a result of the run",
            Self::Suspected(Suspicion::NumbersRows) => "it numbers or dates the rows",
            Self::NotAllNumbers(place) => &format!("it has no number at {place}"),
            Self::Name => "no formula can use its name",
            Self::NotInEveryTable => "some tables lack it",
            Self::VariesInRepeats => "it varies among repeats of one run",
            Self::TooMany => "the table has too many columns",
        };
        description.to_owned()
    }

    fn remedy(&self) -> &'static str {
        match self {
            Self::Suspected(_) => {
                "If a column only looks like a result, and is known before a run, name it with `--allow`."
            }
            Self::NotAllNumbers(_) => "Fill in a missing number, or leave out its row with `--where \"COLUMN != ''\"`.",
            Self::Name => "Rename a column that has a backtick, or the name of a coefficient.",
            Self::NotInEveryTable => "Add a missing column to each table.",
            Self::VariesInRepeats => "If a column tells alternatives apart, and not repeats, add it to `id`.",
            Self::TooMany => "Drop the columns that do not matter with `--ignore`.",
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
