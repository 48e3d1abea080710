//! What a card knows of when to replace a default.

use crate::card::fields::Card;
use crate::judge::metrics::Validated;

/// How a card treats defaults.
pub(super) struct DefaultRule {
    pub column: String,
    /// The margin among the runs, and that outside them; `None` where no default was scored.
    pub margins: Option<[f64; 2]>,
    /// Whether each row is outside the runs.
    pub is_outside: Vec<bool>,
}

impl DefaultRule {
    pub fn of(card: &Card, is_outside: impl FnOnce() -> Vec<bool>) -> Option<Self> {
        let margin = |validated: &Option<Validated>| Some(validated.as_ref()?.against_default.as_ref()?.margin);
        let larger = margin(&card.metrics.extrapolated).unwrap_or(0.0);
        let margins = margin(&card.metrics.held_out).map(|margin| [margin, margin.max(larger)]);
        Some(Self { column: card.manifest.default_column.clone()?, margins, is_outside: is_outside() })
    }
}
