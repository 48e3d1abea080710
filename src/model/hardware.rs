//! A model's `[hardware]` table: which figures a card reports, and how each follows from the
//! coefficients.

use super::file::HardwareDeclaration;
use super::parse::Mistake;
use super::{Formula, Model, Source};
use crate::Result;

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
    pub(super) fn parse(source: &Source, declared: &HardwareDeclaration) -> Result<Self> {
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

impl super::file::StreamsDeclaration {
    /// The streams in the order of [`STREAMS`].
    pub(crate) fn each(&self) -> [&super::file::StreamDeclaration; 3] {
        [&self.read, &self.rewrite, &self.append]
    }
}

impl Model {
    pub(super) fn check_hardware(&self) -> Result<()> {
        if let Some(rates) = &self.file.hardware.matrix_rates {
            let per = self.column_at(&["hardware", "matrix_rates", "per"], &rates.per)?;
            self.fitted_term_at(&["hardware", "matrix_rates", "term"], &rates.term)?;
            self.check_reads_only(&self.hardware.matrix_rate, per)?;
        }
        if let Some(streams) = &self.file.hardware.streams {
            let peak = self.column_at(&["hardware", "streams", "peak"], &streams.peak)?;
            for (key, stream) in STREAMS.into_iter().zip(streams.each()) {
                self.fitted_term_at(&["hardware", "streams", key, "term"], &stream.term)?;
            }
            self.check_reads_only(&self.hardware.shares, peak)?;
        }
        Ok(())
    }

    /// A figure is one number, so it may not vary from run to run.
    fn check_reads_only(&self, figures: &[Formula], allowed: usize) -> Result<()> {
        for figure in figures {
            if let Some(other) = self.columns_read_by(&figure.expr).into_iter().find(|&column| column != allowed) {
                let message = format!("this figure varies with the column `{}`", self.columns[other].name);
                let remedy = format!("Use only coefficients, numbers and `{}`.", self.columns[allowed].name);
                return Err(self.source.mistake_in(figure, &Mistake::new(0, message, remedy)));
            }
        }
        Ok(())
    }
}
