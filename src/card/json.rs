//! A card as JSON, and back.

use std::path::Path;

use serde_json::Value;

use super::correction::FormulaAlone;
use super::fields::{Card, CardVerdict, Kind, Original};
use crate::error::{Error, Result};
use crate::judge::detail::FindingDetail;
use crate::judge::finding::{Finding, Words};
use crate::upgrade::read_upgraded;
use crate::{digest, files, limits, text};

impl Card {
    /// Reads a card's file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with_text(path).map(|(card, _)| card)
    }

    /// The same with the file's text, which for an older card lacks fields that [`Card::to_json`] would add.
    pub fn load_with_text(path: impl AsRef<Path>) -> Result<(Self, String)> {
        let path = path.as_ref();
        let text = crate::documents::read_text(path, limits::CARD_BYTES)?;
        Ok((Self::from_json(&text).map_err(|error| error.in_file(path.display()))?, text))
    }

    /// Reads a card's text.
    pub fn from_json(json: &str) -> Result<Self> {
        let (mut card, content) = read_upgraded::<Self>(json)?;
        card.original = Some(Original { digest: digest_of(content), values: card.values().collect() });
        // A verdict follows from the other fields, and the first release stored none.
        if card.verdict.reasons.is_empty() {
            card.verdict = card.judge();
        }
        card.for_pricing().check().map(|()| card)
    }

    /// The text of the card's file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a card has only text keys") + "\n"
    }

    /// Writes the card's file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        files::replace_all(&[(path.as_ref().to_owned(), self.file_contents()?)])
    }

    /// The bytes of the card's file, or an error if they could not be read back.
    pub(crate) fn file_contents(&self) -> Result<Vec<u8>> {
        let json = self.to_json();
        let unwritten = |why: String| {
            format!("the card of `{}` was not written, since it could not be read back: {why}", self.name)
        };
        if json.len() as u64 > limits::CARD_BYTES {
            let why = format!("it is over the limit of {} MiB", limits::CARD_BYTES >> 20);
            return Err(
                Error::limit(unwritten(why)).with_remedy("Lower `--resamples`, or shorten the labels of the levels.")
            );
        }
        match Self::from_json(&json) {
            Ok(_) => Ok(json.into_bytes()),
            Err(error) => {
                let line = error.line().and_then(|line| json.lines().nth(line as usize - 1));
                let why = line.map_or(error.message().to_owned(), |line| {
                    format!(
                        "it has no finite number at {}",
                        text::excerpt(line.trim().trim_end_matches(',').as_bytes())
                    )
                });
                Err(Error::card(unwritten(why))
                    .with_remedy("Look for extreme times, quantities or priors, and correct them or leave them out."))
            }
        }
    }

    /// The card of the formula alone, with the formula's own scores, intervals and verdict.
    pub fn without_correction(&self) -> Self {
        let mut card = self.clone();
        if !self.has_correction() {
            return card;
        }
        if let Some(FormulaAlone { grade, reasons, metrics, noise, new_chip_noise, total_noise, winner_noise }) =
            card.correction.take().map(|taken| taken.formula)
        {
            card.examples = self.examples().clone();
            (card.format, card.metrics, card.verdict) =
                (self.formula_format(), metrics, CardVerdict { grade, reasons });
            let is_priced =
                |name: &str| self.model.column(name).is_some_and(|column| self.model.columns[column].priced);
            card.ranges.retain(|name, _| is_priced(name) || self.manifest.chip.as_ref() == Some(name));
            if let Some(uncertainty) = &mut card.uncertainty {
                uncertainty.new_chip_noise = new_chip_noise;
                (uncertainty.noise, uncertainty.total_noise, uncertainty.winner_noise) =
                    (noise, total_noise, winner_noise);
            }
        }
        if self.is_joint() {
            for (kind, (_, own)) in card.kinds.values_mut().zip(self.each_kind()) {
                *kind = Kind::new(own.without_correction(), &Vec::from_iter(kind.coefficients.values().cloned()));
            }
            (card.format, card.verdict) = (self.format, card.judge());
        }
        if !self.is_edited() {
            card.seal();
        }
        card
    }

    /// Gives a card that was just made its digest.
    pub(crate) fn seal(&mut self) {
        self.digests.card = self.digest_now();
        self.original = Some(Original { digest: self.digests.card.clone(), values: self.values().collect() });
    }

    /// The digest of what the card holds. It is `digests.card` unless the file, or a coefficient, was edited.
    pub fn digest(&self) -> String {
        match &self.original {
            Some(original) if self.values().eq(original.values.iter().copied()) => original.digest.clone(),
            Some(_) => self.digest_now(),
            None => self.digests.card.clone(),
        }
    }

    /// Whether it differs from what `fit` wrote.
    pub fn is_edited(&self) -> bool {
        self.digest() != self.digests.card
    }

    /// The warning for a card that does.
    pub fn edit_warning(&self) -> Option<Finding> {
        let words = || {
            let symptom = "The card was edited; its scores, intervals, `p_best` and verdict are still those of the fit";
            Words::new(symptom, "", "Fit again; to hold a coefficient at a value of your own, use `--fix`.")
        };
        self.is_edited().then(|| Finding::new(FindingDetail::EditedCard, words(), []))
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        self.coefficients.values().map(|estimate| estimate.value)
    }

    fn digest_now(&self) -> String {
        digest_of(serde_json::from_str(&self.to_json()).unwrap_or_default())
    }
}

/// The digest of a card's text without that digest. It goes by the text, not the struct, so that
/// the fields of a later release do not change it.
fn digest_of(mut card: Value) -> String {
    card.get_mut("digests").and_then(Value::as_object_mut).map(|digests| digests.remove("card"));
    digest::of(&card)
}
