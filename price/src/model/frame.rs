//! Rows of a model's columns, as the numbers that the engine reads.

/// One value of a text column, in the bytes of its file.
pub type Level = Vec<u8>;

/// The level that stands for all that are not listed. No table has it, since cells are trimmed.
pub const UNSEEN: &str = " unseen";

/// Rows of a model's columns. A text column holds codes into its levels, and a key holds hashes.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub values: Vec<Vec<f64>>,
    /// The levels of each column, and then of each of the model's combinations.
    pub levels: Vec<Vec<Level>>,
    pub rows: usize,
}

impl Frame {
    /// A frame of these rows alone.
    pub fn of_rows(&self, rows: &[usize]) -> Self {
        let values = self.values.iter().map(|values| rows.iter().map(|&row| values[row]).collect()).collect();
        Self { values, levels: self.levels.clone(), rows: rows.len() }
    }

    /// A hash that rows share if they are alike in every column, and so are one alternative.
    pub fn identity(&self, row: usize) -> u64 {
        self.values.iter().fold(0, |hash, values| hash_with(hash, values[row]))
    }

    /// A cell as people read it.
    pub fn text(&self, column: usize, row: usize) -> String {
        let value = self.values[column][row];
        match self.levels[column].get(value as usize) {
            Some(level) => String::from_utf8_lossy(level).into_owned(),
            None => value.to_string(),
        }
    }
}

/// One hash of a row's values in `columns`.
pub fn hash_of(columns: &[usize], value: impl Fn(usize) -> f64) -> u64 {
    columns.iter().fold(0, |hash, &column| hash_with(hash, value(column)))
}

fn hash_with(hash: u64, value: f64) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(&value.to_le_bytes(), hash)
}
