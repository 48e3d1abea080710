//! A card's cost function as source code with no dependencies.
//!
//! The model's own expressions are translated term by term, so the source reads like the model
//! file and does its arithmetic in the same order.
//!
//! # Calling the source
//!
//! Each coefficient and hardware figure is a named constant, with its unit, status and interval in a comment. A name becomes its
//! ASCII letters and digits joined by underscores, so `bytes [kB]` is `bytes_kb`. A keyword or a name in use gets a suffix.
//!
//! | Column | Rust | C | Python |
//! |---|---|---|---|
//! | Number | `f64` | `double` | `float` |
//! | Flag | `bool` | `bool` | `bool` |
//! | `one_of` | `Fidelity::LoFi` | `CARD_fidelity_LoFi` | `"LoFi"` |
//! | `any_of` | A struct of `bool`s | A struct of `bool`s | `{"Exp", "Recip"}` |
//! | Other text | `&str` | `const char *`, in UTF-8 | `str` |
//!
//! Text is read as a table's cell is. Python's `predict` takes keywords, a whole row, or NumPy columns, for which it returns an
//! array. It raises `ValueError` for an undeclared word, and for text that must be a number. Times match those of
//! `calibrate predict` to 1e-12, or to 1e-9 with a correction, whose tables add a few hundred kB.
//!
//! `tier` counts a row's levels that no run had, and is infinite for a row that has no time or is known to have failed. It knows
//! a failure only by the columns that the source takes. If the card needs others to tell, the opening comment says so.
//!
//! # Mappings
//!
//! A column that the fitted table had too is always mapped. With `work = "work * 1024"`, pass the table's `work`. A card is
//! refused if its time or `valid` needs one of the following; [`Card::for_model_columns`](crate::Card::for_model_columns) gives
//! a card without them.
//!
//! - `capture`, `to_seconds` or `to_bytes`.
//! - A mapping over a column that differs between `[[runs]]` blocks.
//! - In Rust and C, text that is compared by `<`, or a computed number that is read as text.

mod build;
mod c;
pub(crate) mod chooser;
mod code;
mod constants;
mod correction;
mod dialect;
mod inputs;
mod listing;
mod names;
mod numpy;
mod python;
mod python_module;
mod python_rows;
mod rows;
mod rust;
mod tier;
mod translate;

use self::constants::Constants;
use self::dialect::Layout;
use self::listing::{Listing, Opening};
use self::names::{Scope, comment, remark, snake};
use crate::card::fields::Card;
use crate::error::Result;
use crate::model::parse::parse_expression;
use crate::text::{counted, percent};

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

/// The card's constants, and the source of a function that gives the times of [`Card::price`], with the card's mappings,
/// `valid` and `where`. A joint card has a function for each kind of runs, and a card of the user's own code has none.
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
    let layout: &dyn Layout = match language {
        Language::Rust => &rust::Rust,
        Language::C => &c::C { prefix: snake(&card.name) },
        Language::Python => &python_module::PythonModule,
    };
    let (kinds, mut constants) = (card.each_kind(), Constants::new(card, layout.constant_prefix()));
    let mut header = vec![
        "A fitted cost function, written by `calibrate export`. Export it again rather than editing it.".to_owned(),
        String::new(),
    ];
    let (mut source, mut names) = (String::new(), Scope::new(&layout.reserved()));
    for (index, (kind, card)) in kinds.iter().enumerate() {
        let further = (index > 0).then(|| names.claim(&snake(kind)));
        let (model, mut own, mut misses_failures) = (card.reading_model(&card.model), String::new(), false);
        for dialect in layout.dialects(further.as_deref()).iter().filter(|_| model.has_formula()) {
            let mut constant = |name: &_, value| constants.coefficient(kind, &model, name, value);
            let listing = Listing::new(card, &model, dialect.as_ref(), &mut constant)?;
            misses_failures |= listing.misses_failures;
            own += &(dialect.source(&listing).join("\n") + "\n");
        }
        let about = description(card, misses_failures);
        match further {
            Some(name) => source += &layout.nested(&name, &about, &own),
            None => (header, source) = ([header, about].concat(), own),
        }
    }
    let digest = layout.dialects(None)[0].string(&card.digest());
    Ok(layout.file(&Opening { header, digest, constants: constants.into_all(&kinds) }, &source))
}

/// Lines of a comment on one kind's card.
fn description(card: &Card, misses_failures: bool) -> Vec<String> {
    let scores = card.metrics.held_out.as_ref().map(|held_out| held_out.scores);
    let quality = scores.map_or("Not validated on held-out runs.".to_owned(), |scores| {
        format!("Held out: mean error {}, regret {}.", percent(scores.mape), percent(scores.regret))
    });
    let description = Some(card.model.description()).filter(|text| !text.is_empty()).map(str::to_owned);
    let caveats = [
        (!card.model.has_formula(), "Your own code gives its times, so here are only its constants."),
        (
            card.correction.is_some(),
            "The time is the formula's, times a learned correction that fades far from the runs.",
        ),
        (
            misses_failures,
            "The card tells its failed runs by columns that this does not read, so `tier` may miss them.",
        ),
        (card.is_edited(), "The card was edited after it was fitted, so these scores and intervals may not hold."),
        (
            card.coefficients.values().any(|estimate| estimate.model_misses),
            "The intervals are those of a model that misses its runs, not of the hardware.",
        ),
    ];
    let mut lines = vec![
        comment(&format!("Card: {}, fitted to {}.", card.name, counted(card.runs.used, "run"))),
        remark([Some(format!("Model: {}", card.model.name())), description]),
        quality,
    ];
    lines.extend(caveats.into_iter().filter(|&(applies, _)| applies).map(|(_, caveat)| caveat.to_owned()));
    lines
}

/// A note for each column that the source takes as the table has it, and that the model knows by the same name.
pub fn notes(card: &Card) -> Vec<String> {
    card.each_kind()
        .iter()
        .filter(|(_, card)| card.model.has_formula())
        .flat_map(|(_, card)| notes_of_kind(card))
        .collect()
}

fn notes_of_kind(card: &Card) -> Vec<String> {
    let (model, mappings) = (card.reading_model(&card.model), card.for_pricing().manifest.mappings);
    let note = |(name, source): (&str, &str)| {
        let reads_itself = parse_expression(source).ok()?.names().any(|read| read == name);
        (reads_itself && model.columns[model.column(name)?].priced).then(|| {
            format!("The source takes `{name}` as the table has it, and maps it to `{source}`. For a caller that has done so, add `--model-columns`.")
        })
    };
    mappings.shared().into_iter().filter_map(note).collect()
}
