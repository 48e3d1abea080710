//! One value for each of a page's runs, packed as `script/series.js` unpacks it.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use indexmap::IndexSet;
use serde::Serialize;
use serde_json::Value;

use crate::text::{self, excerpt};

const IN_MEMORY: &str = "writing into memory cannot fail";

/// What the page offers a series as.
#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Role {
    /// The script knows it by its key.
    #[default]
    Internal,
    Label,
    Column,
    Term,
}

#[derive(Default, Serialize)]
pub(super) struct Series {
    pub key: String,
    pub name: String,
    pub role: Role,
    pub unit: String,
    /// Its header in the table, where that is another word.
    pub header: String,
    /// For a label of several columns, their keys.
    pub parts: Vec<String>,
    /// The distinct values, which `codes` index. With none, the codes are the values.
    levels: Option<Vec<Value>>,
    #[serde(skip)]
    codes: Vec<u32>,
}

impl Series {
    pub fn integers(key: &str, values: impl IntoIterator<Item = usize>) -> Self {
        Self { key: key.to_owned(), codes: values.into_iter().map(|value| value as u32).collect(), ..Self::default() }
    }

    /// One that is not finite is no value.
    pub fn numbers(key: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let values: Vec<_> = values.into_iter().map(|value| if value.is_finite() { value } else { f64::NAN }).collect();
        let mut levels = values.clone();
        levels.sort_unstable_by(f64::total_cmp);
        levels.dedup_by(|a, b| a.total_cmp(b).is_eq());
        let codes = values.iter().map(|value| levels.partition_point(|level| level.total_cmp(value).is_lt()));
        Self { levels: Some(levels.iter().map(|&level| level.into()).collect()), ..Self::integers(key, codes) }
    }

    pub fn texts(key: &str, values: impl IntoIterator<Item = String>) -> Self {
        let mut levels = IndexSet::<String, foldhash::fast::FixedState>::default();
        let codes: Vec<_> = values.into_iter().map(|value| levels.insert_full(value).0).collect();
        Self { levels: Some(levels.into_iter().map(Value::from).collect()), ..Self::integers(key, codes) }
    }

    /// Numbers, if all the cells that are not empty hold one that names them fully.
    pub fn cells(key: &str, cells: Vec<String>) -> Self {
        // Above this, two long identifiers could be one number.
        const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
        let number = |cell: &String| match cell.is_empty() {
            true => Some(f64::NAN),
            false => text::number(cell.as_bytes()).filter(|number| number.abs() < EXACT),
        };
        match cells.iter().map(number).collect::<Option<Vec<_>>>() {
            Some(numbers) => Self::numbers(key, numbers),
            None => Self::texts(key, cells),
        }
    }

    pub fn offered(self, role: Role, name: &str) -> Self {
        Self { role, name: excerpt(name.as_bytes()), ..self }
    }

    /// A line of JSON, then every code's lowest byte, then their next, and so on: bytes of one place compress well together.
    pub fn packed(&self) -> String {
        let planes = self.codes.iter().max().map_or(0, |most| most.checked_ilog2().unwrap_or(0) / 8 + 1);
        let bytes = (0..planes as usize).flat_map(|plane| self.codes.iter().map(move |code| code.to_le_bytes()[plane]));
        pack(self, &Vec::from_iter(bytes))
    }
}

/// Deflated and in Base64, so that no user's text in it can end the element that holds it.
pub(super) fn pack(header: &impl Serialize, bytes: &[u8]) -> String {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    for part in [&serde_json::to_vec(header).expect(IN_MEMORY), &b"\n"[..], bytes] {
        encoder.write_all(part).expect(IN_MEMORY);
    }
    BASE64_STANDARD.encode(encoder.finish().expect(IN_MEMORY))
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    fn unpacked(series: &Series) -> (Value, Vec<u8>) {
        let (packed, mut bytes) = (BASE64_STANDARD.decode(series.packed()).unwrap(), Vec::new());
        flate2::read::ZlibDecoder::new(&packed[..]).read_to_end(&mut bytes).unwrap();
        let end = bytes.iter().position(|&byte| byte == b'\n').unwrap();
        (serde_json::from_slice::<Value>(&bytes[..end]).unwrap()["levels"].take(), bytes[end + 1..].to_vec())
    }

    #[test]
    fn numbers_are_sorted_levels_and_integers_are_planes_of_bytes() {
        let numbers = Series::numbers("", [2.5, f64::INFINITY, -1.0, 2.5, -f64::NAN]);
        assert_eq!(unpacked(&numbers), (serde_json::json!([-1.0, 2.5, null]), vec![1, 2, 0, 1, 2]));
        assert_eq!(unpacked(&Series::integers("", [1, 258])), (Value::Null, vec![1, 2, 0, 1]));
    }

    #[test]
    fn cells_stay_text_where_a_number_would_merge_two() {
        let levels = |cells: [&str; 2]| unpacked(&Series::cells("", cells.map(str::to_owned).to_vec())).0;
        assert_eq!(levels(["64", ""]), serde_json::json!([64.0, null]));
        assert!(levels(["18446744073709551614", "18446744073709551615"])[1].is_string());
    }
}
