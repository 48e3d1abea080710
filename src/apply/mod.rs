//! Writes a card's values into the marked lines of the user's own files.
//!
//! Files are handled as bytes, and only the marked numbers are replaced, so their layout and encoding survive.
//!
//! # Marks
//!
//! A mark is `calibrate: EXPR` in a comment. It stands for the last number before that comment. The expression may read the
//! card's coefficients, such as `c_launch` or `per_cycle[HiFi4]`, its hardware figures, such as `matrix_rates.HiFi4` or
//! `streams.read`, and `peak_bytes_per_s`. It ends with the comment, or at a `;`, `#` or `//`. A line may have several marks,
//! each after its own number: `[0.8 /* calibrate: a */, 0.6 /* calibrate: b */]`.
//!
//! The file's extension says how it writes comments and strings. A file of an unknown kind may use `#`, `//` or `/* */`, or
//! start a `;`, `%`, `!` or `--` comment with the mark. Text in a string, in a line that is commented out, or in a sentence
//! such as `# to calibrate: run make` is no mark.
//!
//! # Numbers
//!
//! A float is written with seven significant digits, and an integer is rounded in its own base. Suffixes and digit separators
//! stay. A quoted number counts as a number. The digits of a name such as `f64` do not, nor does the length of a Rust array.
//!
//! A value that the runs do not determine is left as it is, and does not make the file out of date. With `--all` it gets the
//! fitted value, never the published peak. A rate or share that no run measured is left even then.
//!
//! # Errors
//!
//! All the files are replaced, or none. Permissions and symbolic links stay. It is an error if:
//!
//! - the card's verdict is `reject`;
//! - a mark has an unknown name, or no finite value;
//! - a marked line has no number, or ends in a power or shift such as `1 << 10`;
//! - an integer would have to hold a value between -1 and 1, or one that rounding moves by over 5%;
//! - the value does not fit the literal's suffix, as 300 does not fit `1u8`.

mod literal;
mod marks;
mod values;

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::bytes::Regex;
use serde::Serialize;

use self::literal::Literal;
use self::marks::Mark;
use self::values::{Value, Values};
use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::files;
use crate::gate::Grade;
use crate::text::{counted, excerpt};

/// What stands before the `10` of `1u32 << 10` or the `3` of `10 ** 3`.
static POWER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\b\d[\w.]*[ \t]*(?:\*\*|<<|\^)[ \t(]*$").expect("the pattern is fixed"));
/// In bytes.
const LONGEST_BASE: usize = 40;

/// What [`apply`] writes.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
#[non_exhaustive]
pub struct Options {
    /// Write nothing, and exit 1 if a file is out of date
    #[cfg_attr(feature = "cli", arg(long))]
    pub check: bool,
    /// Also write the values that the runs do not determine
    #[cfg_attr(feature = "cli", arg(long))]
    pub all: bool,
}

/// What [`apply`] did, or with [`Options::check`] would do.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Applied {
    /// The card's digest.
    pub digest: String,
    /// Whether the files needed no change.
    pub up_to_date: bool,
    /// Whether they were changed.
    pub written: bool,
    /// Each marked number, in the order of the files.
    pub numbers: Vec<MarkedNumber>,
    /// What to know of the card, and the files that have no mark.
    pub warnings: Vec<String>,
}

/// One marked number.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MarkedNumber {
    /// Its file.
    pub file: String,
    /// Its line, from 1.
    pub line: u64,
    /// What its mark asks for.
    pub expression: String,
    /// The literal that the file had.
    pub old: String,
    /// The literal for the card's value; `None` where the number was left as it is.
    pub new: Option<String>,
    /// Why the runs do not determine the value, if they do not.
    pub doubt: Option<String>,
}

/// Gives each line whose comment holds `calibrate: EXPR` that value, in place of the last number before the comment.
/// All the files are replaced, or none.
///
/// ```
/// use calibrate::apply::{Options, apply};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("chip.yaml");
/// std::fs::write(&path, "rate: 4096  # calibrate: matrix_rates.HiFi4\n")?;
/// let card = calibrate::Card::load("fits/wormhole-n150.json")?;
/// assert!(apply(&card, &[&path], &Options::default())?.written);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn apply(card: &Card, paths: &[impl AsRef<Path>], options: &Options) -> Result<Applied> {
    if card.verdict.grade == Grade::Reject {
        let reason = card.verdict.reasons.first().map_or("", String::as_str);
        return Err(Error::card(format!("the verdict of the card `{}` is `reject`. {reason}", card.name))
            .with_remedy("Mend what its findings name, and fit again. No file was changed."));
    }
    let (values, mut warnings) = (Values::of(card), caveats(card));
    let (mut seen, mut numbers, mut changed) = (IndexSet::new(), Vec::new(), Vec::new());
    for path in paths.iter().map(AsRef::as_ref) {
        if !seen.insert(path.canonicalize().map_err(|cause| Error::io("read", path, &cause))?) {
            continue;
        }
        let old = read(path).map_err(|error| error.in_file(path.display()))?;
        let (new, marked) = rewritten(path, &old, &values, options)?;
        if marked.is_empty() {
            warnings.push(format!("{} has no line that is marked `calibrate: EXPR` in a comment.", path.display()));
        }
        numbers.extend(marked);
        changed.extend((new != old).then(|| (path.to_owned(), new)));
    }
    let written = !options.check && !changed.is_empty();
    if written {
        files::replace_all(&changed)?;
    }
    Ok(Applied { digest: card.digest(), up_to_date: changed.is_empty(), written, numbers, warnings })
}

fn caveats(card: &Card) -> Vec<String> {
    let caveats = [
        (card.is_edited(), "The card was edited; its statuses and hardware figures are still those of the fit."),
        (
            card.model_misses(),
            "The card's model misses the runs, so its coefficients are that formula's best compromise, and need not be the hardware's.",
        ),
        (card.drafted, "The card's formula was drafted from the runs, so its coefficients hold only in that formula."),
        (
            card.has_correction(),
            "The card's scores include a learned correction, which these values lack. `calibrate export` writes both.",
        ),
    ];
    caveats.into_iter().filter(|&(applies, _)| applies).map(|(_, caveat)| caveat.to_owned()).collect()
}

fn read(path: &Path) -> Result<Vec<u8>> {
    if !path.is_file() {
        return Err(Error::usage("it is not a regular file").with_remedy("Name each file that has marked lines."));
    }
    let bytes = fs::read(path).map_err(|cause| Error::io("read", path, &cause))?;
    if matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        return Err(Error::usage("it is in UTF-16, in which marks cannot be read").with_remedy("Save it as UTF-8."));
    }
    Ok(bytes)
}

/// A file's new contents, and its marked numbers.
fn rewritten(path: &Path, old: &[u8], values: &Values, options: &Options) -> Result<(Vec<u8>, Vec<MarkedNumber>)> {
    let (mut new, mut copied, mut numbers) = (Vec::new(), 0, Vec::new());
    for mark in marks::find(path, old).into_iter().filter(|mark| mark.is_sure || !values.is_prose(&mark.expression)) {
        let Mark { line, column, expression, number, .. } = mark;
        let placed = |error: Error| error.in_file(path.display()).at_line(line).at_column(column, None);
        let number = number.filter(|number| number.start >= copied).ok_or_else(|| {
            placed(Error::usage("this line is marked, but has no number of its own before its comment"))
                .with_remedy("Put the mark after its number, on the same line, as in `rate: 1.0  # calibrate: NAME`.")
        })?;
        if POWER.is_match(&old[number.start.saturating_sub(LONGEST_BASE)..number.start]) {
            return Err(placed(Error::usage("the last number of this line is a power or a shift, and not its value"))
                .with_remedy("Write the value as one number, such as `1024` for `1 << 10`."));
        }
        let text = String::from_utf8_lossy(&old[number.clone()]).into_owned();
        let literal = Literal::parse(&text).map_err(placed)?;
        let Value { number: value, doubt } = values.evaluate(&expression).map_err(placed)?;
        let value = value.filter(|_| options.all || doubt.is_none());
        let replacement = value.map(|value| literal.with_value(value)).transpose().map_err(placed)?;
        let now = replacement.as_ref().unwrap_or(&text);
        new.extend(&old[copied..number.start]);
        // C would read two minus signs as a decrement.
        new.extend((*now != text && now.starts_with('-') && new.ends_with(b"-")).then_some(b' '));
        new.extend(now.bytes());
        copied = number.end;
        let file = path.display().to_string();
        numbers.push(MarkedNumber { file, line, expression, old: text, new: replacement, doubt });
    }
    new.extend(&old[copied..]);
    Ok((new, numbers))
}

impl MarkedNumber {
    fn is_stale(&self) -> bool {
        self.new.as_ref().is_some_and(|new| *new != self.old)
    }
}

/// A line for each number that differs or is in doubt, and then the counts.
impl std::fmt::Display for Applied {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for number in self.numbers.iter().filter(|number| number.is_stale() || number.doubt.is_some()) {
            let MarkedNumber { file, line, expression, old, new, doubt } = number;
            let change = new.as_ref().map_or_else(|| format!("left at {old}"), |new| format!("{old} -> {new}"));
            let doubt = doubt.as_ref().map(|doubt| format!("; {doubt}")).unwrap_or_default();
            let text = format!("{file}:{line}: {}: {change}{doubt}", excerpt(expression.as_bytes()));
            writeln!(f, "{}", text.replace(char::is_control, " "))?;
        }
        let stale = self.numbers.iter().filter(|number| number.is_stale()).count();
        let left = self.numbers.iter().filter(|number| number.new.is_none()).count();
        let (all, current) = (counted(self.numbers.len(), "marked number"), self.numbers.len() - stale - left);
        let verb = if self.written { "changed" } else { "out of date" };
        writeln!(f, "{all}: {stale} {verb}, {current} up to date, {left} left undetermined")
    }
}
