//! The answer to a post of runs.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

use super::batch::Batch;

/// What became of a batch.
#[derive(Serialize, ToSchema)]
pub(super) struct Receipt {
    /// The data set's name.
    dataset: String,
    /// The table that holds the batch, in the data set's folder.
    file: String,
    /// Rows read; a row that holds several runs counts once for each.
    runs: usize,
    /// Of those, the ones that fits leave out, by reason. They are stored too.
    dropped: BTreeMap<String, usize>,
    /// Whether an earlier request with the same key had stored it.
    pub replayed: bool,
}

impl Receipt {
    /// There is no `batch` where a replay cannot be read by a manifest that has changed since.
    pub fn new(dataset: &str, file: String, batch: Option<&Batch>, replayed: bool) -> Self {
        let (runs, dropped) = batch.map(|batch| (batch.rows(), batch.dropped())).unwrap_or_default();
        Self { dataset: dataset.to_owned(), file, runs, dropped, replayed }
    }
}
