//! Which of a table's columns can be learned from, and why the rest cannot.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use crate::error::{Error, Result};
use crate::text;

/// The roles of the columns that the formula does not read.
#[derive(Clone, Debug, Default)]
pub struct Roles {
    /// Those that vary and are known before a run, and whether each holds text.
    pub settings: Vec<(String, bool)>,
    /// The settings that have one value in every run, and that value.
    pub unvaried: IndexMap<String, String>,
    pub left_out: Vec<LeftOut>,
}

/// A column that nothing is learned from.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LeftOut {
    /// Its name.
    pub column: String,
    /// Why not.
    pub reason: Reason,
    /// The row that shows it, if one does.
    #[serde(skip)]
    pub place: Option<String>,
}

/// Why a column is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// The measured time is mapped from it, or it from the time.
    Time,
    /// It follows the time as a rate or a second clock does.
    FollowsTime,
    /// It looks like another result of the run.
    LooksMeasured,
    /// It numbers or dates the rows.
    NumbersRows,
    /// It could be a setting or a result.
    Unclear,
    /// The caller asked.
    Ignored,
    /// It holds text that hardly recurs.
    Text,
    /// It holds numbers, but not in every row.
    NotAllNumbers,
    /// Some table lacks it or has it twice, or its mapping fails.
    Incomplete,
    /// It varies among the repeats of one run.
    VariesInRepeats,
    /// A term or coefficient has its name, or no expression can spell it.
    Name,
    /// The table has too many columns.
    TooMany,
}

impl Reason {
    /// Why, and what would make the column usable, where a user might have expected it to be.
    pub fn words(self) -> (&'static str, Option<&'static str>) {
        let allow = Some("If a column is a setting, known before a run, name it with `--allow`.");
        match self {
            Self::Time => ("it is a source of the measured time", None),
            Self::Ignored => ("it is ignored", None),
            Self::Text => ("it holds labels that hardly recur", None),
            Self::FollowsTime => ("it follows the measured time", allow),
            Self::LooksMeasured | Self::Unclear => ("it looks like a result of the run", allow),
            Self::NumbersRows => ("it numbers or dates the rows", allow),
            Self::NotAllNumbers => (
                "it has no number",
                Some("Fill in a missing number, or leave out its row with `--where \"COLUMN != ''\"`."),
            ),
            Self::Incomplete => ("some tables lack it", Some("Add a missing column to each table.")),
            Self::VariesInRepeats => (
                "it varies among repeats of one run",
                Some("If a column tells alternatives apart, and not repeats, add it to `id`."),
            ),
            Self::Name => (
                "no formula can use its name",
                Some("Rename a column that has a backtick, or the name of a coefficient."),
            ),
            Self::TooMany => {
                ("the table has too many columns", Some("Drop the columns that do not matter with `--ignore`."))
            }
        }
    }
}

impl LeftOut {
    pub fn description(&self) -> String {
        let (why, _) = self.reason.words();
        self.place.as_ref().map_or(why.to_owned(), |place| format!("{why} at {place}"))
    }
}

impl Roles {
    pub fn usable(&self) -> Vec<(&str, bool)> {
        self.settings.iter().map(|(name, is_text)| (name.as_str(), *is_text)).collect()
    }

    /// The columns that a user might have expected to be settings.
    pub fn surprises(&self) -> impl Iterator<Item = &LeftOut> {
        self.left_out.iter().filter(|left| left.reason.words().1.is_some())
    }

    /// What would make those usable.
    pub fn remedy(&self) -> String {
        let remedies: IndexSet<_> = self.left_out.iter().filter_map(|left| left.reason.words().1).collect();
        Vec::from_iter(remedies).join(" ")
    }

    pub fn leave_out(&mut self, name: &str, reason: Reason, place: Option<String>) {
        self.settings.retain(|(usable, _)| usable != name);
        self.left_out.push(LeftOut { column: name.to_owned(), reason, place });
    }

    /// Refuses to guess at a column that could be either, and gives the flag for each reading.
    pub fn check_clear(&self) -> Result<()> {
        let unclear = self.left_out.iter().filter(|left| left.reason == Reason::Unclear);
        let unclear: Vec<_> = unclear.map(|left| left.column.as_str()).collect();
        if unclear.is_empty() {
            return Ok(());
        }
        let sure: Vec<_> =
            self.settings.iter().map(|(name, _)| name).chain(self.unvaried.keys()).map(String::as_str).collect();
        let (names, with, without) =
            (text::names(&unclear), inputs_flag(&[&sure[..], &unclear].concat()), inputs_flag(&sure));
        Err(Error::data(format!("{names} could be a setting or a result of the run, and the card depends on which"))
            .with_remedy(format!(
                "If it is known before a run, give {with}. If it is measured with the time, give {without}."
            )))
    }
}

/// The flag that names these columns, as a shell takes it.
pub fn inputs_flag(names: &[&str]) -> String {
    format!("`--inputs {}`", shell_word(&names.join(",")))
}

/// Text as one argument of a shell's command.
pub fn shell_word(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|letter| letter.is_alphanumeric() || "_,.-/".contains(letter));
    let text = text.replace(char::is_control, " ");
    if is_plain { text } else { format!("'{}'", text.replace('\'', "'\\''")) }
}

/// Refuses a name to ignore, allow or take as an input that is none of the `known` columns.
pub fn check_known(asked: &[String], verb: &str, known: &[&str]) -> Result<()> {
    let Some(asked) = asked.iter().find(|asked| !known.iter().any(|name| text::same_name(name, asked))) else {
        return Ok(());
    };
    let nearest = text::nearest(asked, known.iter().copied()).unwrap_or_default();
    Err(Error::usage(format!("the runs have no column `{asked}` to {verb}"))
        .with_remedy(format!("The nearest is `{}`.", text::excerpt(nearest.as_bytes()))))
}
