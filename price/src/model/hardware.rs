//! A model's `[hardware]` table: which figures a card reports, and how each follows from the
//! coefficients.

use super::file::{HardwareDeclaration, StreamDeclaration, StreamsDeclaration};
use super::formula::{Formula, ModelText};
use crate::error::Result;

/// The streams of a card, in order.
pub const STREAMS: [&str; 3] = ["read", "rewrite", "append"];

#[derive(Clone, Debug)]
pub struct Hardware {
    pub fastest: Option<Formula>,
    /// `per_cycle`, `ops_per_issue` and `arithmetic_per_issue`, or nothing.
    pub matrix_rate: Vec<Formula>,
    /// The share of each declared stream.
    pub shares: Vec<Formula>,
}

impl Hardware {
    pub(super) fn parse(source: &ModelText, declared: &HardwareDeclaration) -> Result<Self> {
        let matrix_rate = declared.matrix_rates.iter().flat_map(|rates| {
            [
                ("per_cycle", &rates.per_cycle),
                ("ops_per_issue", &rates.ops_per_issue),
                ("arithmetic_per_issue", &rates.arithmetic_per_issue),
            ]
            .map(|(key, text)| source.formula(&["hardware", "matrix_rates", key], text))
        });
        let shares = declared.streams.iter().flat_map(StreamsDeclaration::each);
        Ok(Self {
            fastest: declared
                .fastest
                .as_ref()
                .map(|text| source.formula(&["hardware", "fastest"], text))
                .transpose()?,
            matrix_rate: matrix_rate.collect::<Result<_>>()?,
            shares: shares
                .map(|(key, stream)| source.formula(&["hardware", "streams", key, "share"], &stream.share))
                .collect::<Result<_>>()?,
        })
    }
}

impl StreamsDeclaration {
    /// The declared streams with their names, in the order of [`STREAMS`].
    pub fn each(&self) -> impl Iterator<Item = (&'static str, &StreamDeclaration)> {
        let streams = [Some(&self.read), self.rewrite.as_ref(), self.append.as_ref()];
        STREAMS.into_iter().zip(streams).filter_map(|(name, stream)| Some((name, stream?)))
    }
}
