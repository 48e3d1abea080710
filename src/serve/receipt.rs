//! What the service says of a batch.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

use super::batch::Batch;
use super::distance::Distance;
use super::stored::Stored;

/// A stored batch.
#[derive(Serialize, ToSchema)]
pub(super) struct Listing {
    /// The table that holds it, in the data set's folder. While it is withdrawn, `.withdrawn` follows that name.
    file: String,
    /// Rows read; a row that holds several runs counts once for each.
    runs: usize,
    /// Of those, the ones that fits leave out, by reason. They are stored too.
    dropped: BTreeMap<String, usize>,
    /// When its file was written, in seconds since 1970.
    pub stored_at: Option<f64>,
    /// Whether fits leave it out.
    withdrawn: bool,
}

impl Listing {
    /// There is no `batch` where the file cannot be read, as by a manifest that has changed since.
    pub fn new(stored: &Stored, batch: Option<&Batch>) -> Self {
        let (runs, dropped) = batch.map(|batch| (batch.rows(), batch.dropped.counts())).unwrap_or_default();
        let written = stored.path().metadata().and_then(|file| file.modified()).ok();
        let stored_at =
            written.and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok()).map(|age| age.as_secs_f64());
        Self { file: stored.file.clone(), runs, dropped, stored_at, withdrawn: stored.is_withdrawn }
    }
}

/// What became of a posted batch.
#[derive(Serialize, ToSchema)]
pub(super) struct Receipt {
    /// The data set's name.
    dataset: String,
    #[serde(flatten)]
    batch: Listing,
    /// Whether an earlier request with the same key had stored it.
    pub replayed: bool,
    /// The median of its times over those that the current card predicts; null if no card prices it.
    ratio: Option<f64>,
    /// Reasons to doubt it, such as times that are far from that card.
    pub warnings: Vec<String>,
}

impl Receipt {
    pub fn new(dataset: &str, batch: Listing, replayed: bool, distance: Distance) -> Self {
        let route = format!("POST /v1/datasets/{dataset}/batches/{}", batch.file);
        let warning = match batch.withdrawn {
            true => Some(format!("This batch was withdrawn, and stays so. To count it again, {route}/restore.")),
            false => distance.warning.map(|far| format!("{far} It is stored; to take it back, {route}/withdraw.")),
        };
        Self { dataset: dataset.to_owned(), batch, replayed, ratio: distance.ratio, warnings: Vec::from_iter(warning) }
    }
}
