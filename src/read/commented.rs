//! Tells a run that was commented out from one whose label starts with `#`.
//!
//! `# text`, `#64` in a column of numbers, and `#run7` beside `run8` are comments. A quoted label, `#12` among words,
//! `#pragma`, `#N/A` and a label that comes again after other rows are runs. Any other is a comment if the table quotes
//! another such label, and is refused if it does not.

use std::convert::Infallible;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use super::cells::{is_value_with_hash, trimmed_field};
use super::delimited::Delimited;
use super::header::Header;
use super::number::starts_with_number;
use crate::error::{Error, Result};
use crate::text;

/// What the first column of a table holds.
#[derive(Clone, Debug, Default)]
pub(super) struct FirstColumn {
    /// The labels that do not start with `#`, without their digits, so that `run7` is like `run8`.
    plain: HashSet<Vec<u8>>,
    has_numbers: bool,
    /// Whether a label that starts with `#` is quoted, as any other would be then.
    quotes_hashes: bool,
    /// For each such label without quotes, the number of separate stretches of rows that have it.
    stretches: HashMap<Vec<u8>, usize>,
}

pub(super) fn without_digits(label: &[u8]) -> Vec<u8> {
    label.iter().filter(|byte| !byte.is_ascii_digit()).map(u8::to_ascii_lowercase).collect()
}

impl Delimited {
    /// Whether a whole row, whose unquoted first cell is `label`, is a comment. `column` is found on first need.
    #[cold]
    pub(super) fn is_commented_out(
        &self,
        header: &Header,
        label: &[u8],
        column: &OnceLock<FirstColumn>,
    ) -> Result<bool> {
        let rest = &label[label.iter().take_while(|&&byte| byte == b'#').count()..];
        if rest.first().is_none_or(u8::is_ascii_whitespace) {
            return Ok(true);
        }
        let column = column.get_or_init(|| self.first_column(header));
        if starts_with_number(rest) && column.has_numbers {
            return Ok(true);
        }
        if is_value_with_hash(label) && (starts_with_number(rest) || !column.plain.contains(&without_digits(rest))) {
            return Ok(false);
        }
        let is_among_numbers = column.has_numbers && column.plain.is_empty();
        if column.quotes_hashes || is_among_numbers || column.plain.contains(&without_digits(rest)) {
            return Ok(true);
        }
        // Lines are commented out one at a time or in a block, whereas a label comes round again.
        if column.stretches.get(label).is_some_and(|&stretches| stretches > 1)
            || (column.plain.is_empty() && !column.has_numbers)
        {
            return Ok(false);
        }
        let label = text::excerpt(label);
        Err(Error::data(format!("the row may be commented out, or be a run whose label is `{label}`"))
            .at_column(1, header.names.first().map(String::as_str))
            .with_remedy("Put a space after the `#` if it is a comment, or quotes around the label if it is a run."))
    }

    fn first_column(&self, header: &Header) -> FirstColumn {
        let (mut column, mut above) = (FirstColumn::default(), Vec::new());
        let Ok(()) = self.each_record(header, header.body..self.text.len(), |row| {
            let label = trimmed_field(row.cells, 0);
            if label == above || row.cells.len() < header.needed || header.repeated_by(row.cells).is_some() {
                return Ok(());
            }
            match label {
                [b'#', ..] if row.source[0] == b'"' => column.quotes_hashes = true,
                [b'#', ..] => *column.stretches.entry(label.to_vec()).or_default() += 1,
                _ if starts_with_number(label) => column.has_numbers = true,
                _ => drop(column.plain.insert(without_digits(label))),
            }
            label.clone_into(&mut above);
            Ok::<_, Infallible>(())
        });
        column
    }
}
