//! A card's cost function as source code with no dependencies.
//!
//! The model's own expressions are translated term by term, so the source reads like the model
//! file and does its arithmetic in the same order.

mod build;
mod c;
mod code;
mod correction;
mod dialect;
mod listing;
mod names;
mod numpy;
mod python;
mod rust;
mod translate;

use self::dialect::Dialect;
use self::listing::Listing;
use crate::card::fields::Card;
use crate::error::Result;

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

/// The source of a function that gives the times of [`Card::predict`].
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
