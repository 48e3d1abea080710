//! Which candidate each run is of.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::read::number::parse_flag;
use crate::runs::array::EXACT_INTEGERS;

/// A row of the file of runs.
#[derive(Clone, Copy)]
pub(super) struct StoredRun {
    /// The same for all its repeats.
    pub plan: u64,
    /// Its row among the candidates, if it is one that may be run.
    pub candidate: Option<usize>,
    /// Whether its time is not empty.
    pub is_run: bool,
    /// The number in its first column of times, if it ran.
    pub number: Option<f64>,
}

pub(super) fn hash_of_cells<C: AsRef<[u8]>>(cells: impl IntoIterator<Item = C>) -> u64 {
    cells.into_iter().fold(0, |hash, cell| xxh3_64_with_seed(cell.as_ref(), hash))
}

/// Finds candidates by their settings: as text, or else as values, so that `4` is `4.0` and `True` is `1`.
pub(super) struct Lookup {
    by_text: HashMap<u64, usize>,
    /// `None` where candidates of different text have these values.
    by_value: HashMap<u64, Option<usize>>,
    /// Whether `0.50` is `0.5`, as it is in a row that was asked for. In any other, `3.10` may be a label of its own.
    are_fractions_values: bool,
}

impl Lookup {
    /// Each candidate's row, with its settings.
    pub fn new(candidates: impl Iterator<Item = (usize, Vec<Vec<u8>>)>, are_fractions_values: bool) -> Self {
        let mut this = Self { by_text: HashMap::default(), by_value: HashMap::default(), are_fractions_values };
        for (row, cells) in candidates {
            if *this.by_text.entry(hash_of_cells(&cells)).or_insert(row) == row {
                let values = this.hash_of_values(&cells);
                this.by_value.entry(values).and_modify(|other| *other = None).or_insert(Some(row));
            }
        }
        this
    }

    pub fn find(&self, cells: &[Vec<u8>]) -> Option<usize> {
        self.by_text.get(&hash_of_cells(cells)).copied().or_else(|| *self.by_value.get(&self.hash_of_values(cells))?)
    }

    fn hash_of_values(&self, cells: &[Vec<u8>]) -> u64 {
        hash_of_cells(cells.iter().map(
            |cell| match fast_float2::parse(cell).ok().or(parse_flag(cell).map(f64::from)) {
                Some(number) if number.is_nan() => Vec::new(),
                Some(number)
                    if number.abs() < EXACT_INTEGERS && (self.are_fractions_values || number.fract() == 0.0) =>
                {
                    (number + 0.0).to_string().into_bytes()
                }
                _ => cell.clone(),
            },
        ))
    }
}
