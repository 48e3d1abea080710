//! The last card of a data set that passed. `calibrate fit` writes a card whether or not it passes, so the service
//! keeps a copy of its own, in `FITS/.served/`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::body::Bytes;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::read::dataset::DataSet;
use crate::read::table::Table;
use crate::saved::sources::{Recorded, Sources, has_tables};
use crate::{documents, files, limits, parallel};

const COPIES: &str = ".served";

/// A digest of each table, by its path from the data set's folder.
pub(super) type Tables = BTreeMap<String, String>;

/// A card as its file had it.
pub(super) struct Passed {
    pub card: Card,
    pub json: Bytes,
    pub etag: String,
    /// What it was fitted to; none for a card that the service only found in the folder of cards.
    pub tables: Tables,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    tables: Tables,
    card: String,
}

impl Passed {
    pub fn new(json: String, tables: Tables) -> Result<Arc<Self>> {
        let etag = format!("\"{}\"", digest(json.as_bytes()));
        Ok(Arc::new(Self { card: Card::from_json(&json)?, json: json.into(), etag, tables }))
    }

    /// The service's copy for the data set `name` of `folder`, or else its card in `fits`. Neither may be another folder's.
    pub fn load(fits: &Path, name: &str, folder: &Path) -> Option<Arc<Self>> {
        if let Recorded::At(source) = Sources::of(fits, &[]).recorded(name) {
            let is_own = source
                .canonicalize()
                .ok()
                .zip(folder.canonicalize().ok())
                .is_some_and(|(source, folder)| source == folder || source.parent() == Some(&folder));
            if !is_own && has_tables(&source) {
                return None;
            }
        }
        let copy = std::fs::read(copy_path(fits, name)).ok().and_then(|text| serde_json::from_slice(&text).ok());
        let found = || {
            let card = documents::read_text(&Card::path_in(fits, name), limits::CARD_BYTES).ok()?;
            Some(Kept { tables: Tables::new(), card })
        };
        let Kept { tables, card } = copy.or_else(found)?;
        Self::new(card, tables).ok().filter(|passed| !passed.card.is_edited())
    }

    pub fn save(&self, fits: &Path) -> Result<()> {
        let copy = Kept { tables: self.tables.clone(), card: String::from_utf8_lossy(&self.json).into_owned() };
        let copy = serde_json::to_vec(&copy).expect("it has only text keys");
        files::replace_all(&[
            (fits.join(COPIES).join(".gitignore"), b"*\n".to_vec()),
            (copy_path(fits, &self.card.name), copy),
        ])
    }
}

/// The tables of a data set in `folder`.
pub(super) fn tables_of(data: &DataSet, folder: &Path) -> Result<Tables> {
    let entry = |table: &Arc<Table>| {
        let path = Path::new(table.name());
        let bytes = std::fs::read(path).map_err(|cause| Error::io("read", path, &cause))?;
        Ok((path.strip_prefix(folder).unwrap_or(path).display().to_string(), digest(&bytes)))
    };
    Ok(parallel::try_map(data.tables().iter(), entry)?.into_iter().collect())
}

fn copy_path(fits: &Path, name: &str) -> PathBuf {
    fits.join(COPIES).join(name)
}

fn digest(bytes: &[u8]) -> String {
    format!("{:032x}", xxh3_128(bytes))
}
