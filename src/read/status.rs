//! Columns that say how a run went, and the cells in which they say that it went wrong.

use super::binding::{Binding, Block};
use super::mapping::Scope;
use super::number::starts_with_number;
use super::time::Attempt;
use crate::runs::roles::hints::has_word_of;
use crate::text::{same_name, squash};

/// Words in the names of such columns, and in their cells where it went wrong.
const STATUS: &str = "status state result disposition outcome verdict check verification validation error";
const WRONG: &str = "wrong incorrect mismatch mismatched partial incomplete truncated fail failed failure error invalid timeout aborted killed crashed";
/// Words in the names of flags that are false where it did.
const SUCCESS: &str = "ok correct correctness passed success succeeded verified completed";
/// Whole names, without punctuation, of flags and codes that are 0 or false where it went right.
const FAILURE: &str = "exitcode exitstatus returncode retcode errno failed crashed timedout mismatches erroroccurred";
/// Whole names of keys that say what went wrong, in any words but those for nothing.
const CAUSE: [&str; 7] = ["error", "errors", "err", "errormessage", "errormsg", "exception", "invalidity"];
const NOTHING: &str = "no none null nil noerror nan inf na n false ok correct valid success passed";

fn counts_failures(column: &str) -> bool {
    FAILURE.split(' ').any(|own| same_name(own, column))
}

/// The key may be an object's, as in `error.message`.
fn gives_cause(column: &str) -> bool {
    column.split('.').any(|key| CAUSE.contains(&&*squash(key)))
}

pub(crate) fn is_status(column: &str) -> bool {
    has_word_of(column, STATUS) || has_word_of(column, SUCCESS) || counts_failures(column) || gives_cause(column)
}

/// Whether this cell of a status column says that its run went wrong.
pub(crate) fn marks_wrong(column: &str, cell: &str) -> bool {
    let words = &spaced(cell);
    if counts_failures(column) {
        return cell.parse().map_or(has_word_of(words, "true yes"), |code: f64| code.abs() > 0.0);
    }
    // A number under `error` is how far off a result is, and has a unit at most.
    let is_in_words = cell.contains(char::is_alphabetic) && !starts_with_number(cell.as_bytes());
    if is_in_words && gives_cause(column) && !column.ends_with(".unit") {
        return !NOTHING.split(' ').any(|word| same_name(word, cell));
    }
    let denies_success = has_word_of(column, SUCCESS) && (cell.parse() == Ok(0.0) || has_word_of(words, "false no"));
    denies_success || has_word_of(words, WRONG) && !has_word_of(words, "no not")
}

/// `ValidationFailed` as two words.
fn spaced(cell: &str) -> String {
    let mut words = String::new();
    for letter in cell.chars() {
        words.extend((letter.is_uppercase() && words.ends_with(char::is_lowercase)).then_some(' '));
        words.push(letter);
    }
    words
}

/// The columns of a header that may say so.
pub(super) fn columns_among(names: &[String]) -> Vec<usize> {
    (0..names.len()).filter(|&column| is_status(&names[column])).collect()
}

impl Binding {
    /// What became of a row. One with no time has failed if another cell says so, and is otherwise still to make.
    pub(super) fn attempt_in<'r>(&self, block: &'r Block, scope: Scope<'r>, statuses: &[usize]) -> Attempt {
        let says_failed = |&column: &usize| {
            marks_wrong(&self.header.names[column], &String::from_utf8_lossy(&scope.cells.get(column).bytes()))
        };
        match block.attempt_in(scope) {
            Attempt::Untried | Attempt::NoValue if block.time.is_some() && statuses.iter().any(says_failed) => {
                Attempt::Failed
            }
            attempt => attempt,
        }
    }
}
