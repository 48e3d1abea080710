//! Looks inside the files of a folder: which hold runs, and which only repeat the runs of others.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::bind::{Purpose, bind};
use super::binding::{Binding, Block};
use super::cells::Cells;
use super::chunks::read_chunks;
use super::delimited::Form;
use super::formats::decode::{self, Binary};
use super::formats::json::Json;
use super::manifest::Manifest;
use super::mapping::Scope;
use super::number::starts_with_number;
use super::table::Table;
use crate::limits;
use crate::model::definition::Model;

/// A header lies within this many bytes of a file's start.
const HEAD_BYTES: usize = 2 * limits::LINE_BYTES;
/// The parts of a file that are tried one by one.
const MOST_PARTS: usize = 8;

/// What a file holds, for the models and the manifest that its folder is read with.
pub(super) enum Holding {
    /// It lacks the header.
    Nothing,
    /// It has the header and a run, and something that reading it will report.
    Fault,
    Runs(Runs),
}

/// Runs, as a hash of what describes each and the bits of its time, in order.
pub(super) struct Runs(pub Vec<(u64, u64)>);

/// Reads files as a fit would.
pub(super) struct Inspector(Vec<(Manifest, Vec<Model>)>);

impl Inspector {
    pub fn new(manifest: &Manifest) -> Self {
        let manifests = manifest.over_inherited().into_iter().chain([manifest.clone()]);
        Self(manifests.filter_map(|manifest| Some((manifest.clone(), manifest.models().ok()?))).collect())
    }

    /// Whether a file with no table's ending is worth reading whole: a large one must show its header at its start.
    pub fn may_be_table(&self, path: &Path) -> bool {
        let mut head = Vec::new();
        if File::open(path).and_then(|file| file.take(HEAD_BYTES as u64).read_to_end(&mut head)).is_err() {
            return false;
        }
        if head.len() < HEAD_BYTES {
            return true;
        }
        let name = path.to_string_lossy().to_lowercase();
        match Binary::of(&head) {
            Some(Binary::Gzip | Binary::Zstd) => !name.contains(".tar.") && !name.ends_with(".tgz"),
            Some(Binary::Zip) => name.ends_with(".xlsm"),
            Some(Binary::Parquet) => true,
            None => decode::text(head).is_ok_and(|head| {
                Json::of(&head).is_some()
                    || Table::from_bytes("", head).is_ok_and(|table| self.bound(&Arc::new(table)).is_some())
            }),
        }
    }

    fn bound(&self, table: &Arc<Table>) -> Option<(&Manifest, &Model, Binding)> {
        self.0.iter().find_map(|(manifest, models)| {
            let (model, binding) = bind(table, models, manifest, Purpose::Runs).ok()?;
            Some((manifest, &models[model], binding))
        })
    }

    /// Whether some sheet or place has the header, in a file that does not show which of them is meant.
    fn has_header_in_a_part(&self, table: &Arc<Table>) -> bool {
        let parts = table.container().map_or(&[][..], |container| container.names());
        let has_header = |part: &String, (manifest, models): &(Manifest, Vec<Model>)| {
            let mut manifest = manifest.clone();
            manifest.rows.replace(part.clone()).is_none() && bind(table, models, &manifest, Purpose::Runs).is_ok()
        };
        parts.len() > 1
            && parts.iter().take(MOST_PARTS).any(|part| self.0.iter().any(|reading| has_header(part, reading)))
    }

    pub fn holding(&self, path: &Path) -> Holding {
        let Ok(table) = Table::read(path).map(Arc::new) else { return Holding::Nothing };
        let Some((manifest, model, binding)) = self.bound(&table) else {
            return if self.has_header_in_a_part(&table) { Holding::Fault } else { Holding::Nothing };
        };
        let Ok(chunks) = read_chunks(model, std::slice::from_ref(&binding)) else {
            // A script that writes the table has the header too.
            let is_table = table.text().is_none_or(|text| text.form != Form::Written) || has_a_time(&binding);
            return if is_table { Holding::Fault } else { Holding::Runs(Runs(Vec::new())) };
        };
        let (mut runs, mut reader, width) = (Vec::new(), binding.row_reader(), model.columns.len());
        // Before a draft, the model reads next to nothing. Settings are mostly whole numbers, which no export rounds.
        let further =
            (0..binding.header.width).filter(|column| manifest.outline().is_some() && !binding.read.contains(column));
        let further: Vec<_> = further.filter(|&column| !binding.header.names[column].is_empty()).collect();
        for chunk in &chunks {
            for (index, row) in chunk.rows.iter().enumerate() {
                let values = chunk.values[index * width..][..width].iter();
                let mut key = values.fold(0, |key, value| xxh3_64_with_seed(&value.to_le_bytes(), key));
                if !further.is_empty() {
                    let cells = reader.at(row.origin.position);
                    for &column in &further {
                        let whole =
                            binding.numbers.of_cell(cells.get(column)).ok().filter(|number| number.fract() == 0.0);
                        let name = binding.header.squashed[column].as_bytes();
                        key = key.wrapping_add(whole.map_or(0, |whole| xxh3_64_with_seed(name, whole.to_bits())));
                    }
                }
                runs.push((key, row.time.to_bits()));
            }
        }
        runs.sort_unstable();
        Holding::Runs(Runs(runs))
    }
}

/// Whether some whole row near the top has a time.
fn has_a_time(binding: &Binding) -> bool {
    let mut is_found = false;
    binding.table.glance(&binding.header, |cells| {
        let is_whole = matches!(cells, Cells::Text(cells) if cells.len() == binding.header.width);
        let scope = Scope { cells, numbers: binding.numbers };
        let is_timed = |block: &Block| match block.time_in(scope) {
            Ok(time) => time.is_ok(),
            Err(fault) => starts_with_number(fault.text) && !fault.text.iter().any(|byte| b"()[]{}'\"".contains(byte)),
        };
        is_found |= is_whole && binding.blocks.iter().any(is_timed);
    });
    is_found
}

/// Whether one time is the other, printed with fewer digits.
fn is_rounding_of(short: f64, long: f64) -> bool {
    let spelled = format!("{short:e}");
    let Some((mantissa, exponent)) = spelled.split_once('e') else { return false };
    let decimals = mantissa.len().saturating_sub("0.".len());
    // A whole number's last zeros are digits too.
    let last_digit = (exponent.parse::<f64>().unwrap_or(0.0) - decimals as f64).min(0.0);
    (short - long).abs() <= 0.5 * libm::exp10(last_digit) + 1e-12 * long
}

impl Runs {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// How many of these runs are among `others`, with the very same times.
    pub fn count_among(&self, others: &HashSet<(u64, u64)>) -> usize {
        self.0.iter().filter(|run| others.contains(run)).count()
    }

    /// Whether most runs of the smaller table are in the larger.
    pub fn mostly_overlaps(&self, other: &Self) -> bool {
        2 * self.0.iter().filter(|run| other.0.binary_search(run).is_ok()).count() > self.len().min(other.len())
    }

    /// Whether both have the same runs, but for the rounding of an export.
    pub fn is_export_of(&self, other: &Self) -> bool {
        let are_alike = |(&(key, a), &(other_key, b)): (&(u64, u64), &(u64, u64))| {
            let [a, b] = [a, b].map(f64::from_bits);
            key == other_key && (is_rounding_of(a, b) || is_rounding_of(b, a))
        };
        self.len() == other.len() && self.0.iter().zip(&other.0).all(are_alike)
    }
}
