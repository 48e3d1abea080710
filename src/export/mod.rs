//! A card's cost function as source code with no dependencies.
//!
//! The model's own expressions are translated term by term, so the source reads like the model
//! file and does its arithmetic in the same order.

mod build;
mod c;
mod code;
mod correction;
mod dialect;
mod inputs;
mod listing;
mod names;
mod numpy;
mod python;
mod python_rows;
mod rows;
mod rust;
mod tier;
mod translate;

use self::dialect::Dialect;
use self::listing::Listing;
use crate::card::fields::Card;
use crate::error::Result;
use crate::model::parse::parse_expression;

/// A language that [`export`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Language {
    /// A Rust module.
    Rust,
    /// A header for C99 or C++.
    C,
    /// A Python module.
    Python,
}

/// The source of a function that gives the times of [`Card::price`], with the card's mappings, `valid` and `where`.
/// It is an error if a mapping needs more than the language has; see [`Card::for_model_columns`].
///
/// ```
/// use calibrate::export::{Language, export};
///
/// let card = calibrate::Card::load("fits/wormhole-plans.json")?;
/// assert!(export(&card, Language::Rust)?.contains("let math = row.tile_macs * mac;"));
/// # Ok::<(), calibrate::Error>(())
/// ```
pub fn export(card: &Card, language: Language) -> Result<String> {
    let dialects: &[&dyn Dialect] = match language {
        Language::Rust => &[&rust::Rust],
        Language::C => &[&c::C { prefix: names::snake(&card.name) }],
        Language::Python => &[&python::Python, &numpy::NumPy],
    };
    let model = card.reading_model(&card.model);
    let part = |&dialect: &&dyn Dialect| Ok(dialect.source(&Listing::new(card, &model, dialect)?).join("\n") + "\n");
    dialects.iter().map(part).collect()
}

/// A note for each column that the source takes as the table has it, and that the model knows by the same name.
pub fn notes(card: &Card) -> Vec<String> {
    let (model, mappings) = (card.reading_model(&card.model), card.for_pricing().manifest.mappings);
    let note = |(name, source): (&str, &str)| {
        let reads_itself = parse_expression(source).ok()?.names().any(|read| read == name);
        (reads_itself && model.columns[model.column(name)?].priced).then(|| {
            format!("The source takes `{name}` as the table has it, and maps it to `{source}`. For a caller that has done so, add `--model-columns`.")
        })
    };
    mappings.shared().into_iter().filter_map(note).collect()
}
