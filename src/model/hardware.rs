//! A model's `[hardware]` table: which figures a card reports, and how each follows from the
//! coefficients.

use super::file::{HardwareDeclaration, StreamDeclaration, StreamsDeclaration};
use super::formula::{Formula, ModelText};
use crate::error::Result;

/// The streams of a card, in order.
pub(crate) const STREAMS: [&str; 3] = ["read", "rewrite", "append"];

#[derive(Clone, Debug)]
pub(crate) struct Hardware {
    pub fastest: Option<Formula>,
    /// `per_cycle`, `ops_per_issue` and `arithmetic_per_issue`, or nothing.
    pub matrix_rate: Vec<Formula>,
    /// The share of each of [`STREAMS`], or nothing.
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
        let shares = declared.streams.iter().flat_map(|streams| STREAMS.into_iter().zip(streams.each()));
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
    /// The streams in the order of [`STREAMS`].
    pub(crate) fn each(&self) -> [&StreamDeclaration; 3] {
        [&self.read, &self.rewrite, &self.append]
    }
}
