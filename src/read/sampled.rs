//! Reads columns of some rows as text, to see what they hold.

use super::dataset::DataSet;
use crate::runs::origin::Repeat;
use crate::runs::roles::column::ColumnSample;

impl DataSet {
    /// Those of the columns whose mappings do not fail on these rows.
    pub(super) fn sampled(&self, names: &[String], rows: &[Repeat]) -> Vec<ColumnSample> {
        if names.is_empty() || rows.is_empty() {
            return Vec::new();
        }
        let origins: Vec<_> = rows.iter().map(|row| row.origin).collect();
        let columns: Vec<_> = names.iter().map(|name| (name.as_str(), true)).collect();
        match self.read_at(&columns, &origins) {
            Ok(frame) => {
                let sampled =
                    |((name, values), levels): ((&String, _), _)| ColumnSample { name: name.clone(), values, levels };
                names.iter().zip(frame.values).zip(frame.levels).map(sampled).collect()
            }
            Err(_) if names.len() > 1 => {
                names.chunks(names.len() / 2).flat_map(|some| self.sampled(some, rows)).collect()
            }
            Err(_) => Vec::new(),
        }
    }
}
