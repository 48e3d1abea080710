//! Keeps what a table costs in proportion to the JSON that it is made of.
//!
//! A table can be far larger than its JSON, since each row repeats what it inherits and has a cell for every other row's
//! keys, and each column's name repeats the keys above it.

use crate::error::{Error, Result};

/// A table may always cost this many bytes.
const FREE_BYTES: u64 = 16 << 20;
/// Beyond that, it may cost this many times its JSON. Tools' own files cost about twice.
const RATIO: u64 = 16;
/// Names are not stored for each row, only looked up, and written again in JSON output. So this many of their bytes count
/// as one.
const NAME_BYTES_IN_ONE: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(in crate::read) struct Allowance {
    limit: u64,
    spent: u64,
}

impl Allowance {
    pub fn for_text(text: &str) -> Self {
        Self { limit: FREE_BYTES.max(RATIO * text.len() as u64), spent: 0 }
    }

    /// Counts bytes that were read or written, and bytes of names.
    pub fn spend(&mut self, bytes: usize, name_bytes: usize) -> Result<()> {
        self.spent += (bytes + name_bytes / NAME_BYTES_IN_ONE) as u64;
        if self.spent <= self.limit {
            return Ok(());
        }
        let message = format!(
            "as a table, the JSON is over the limit of {RATIO} times its own size, or {} MiB if that is more",
            FREE_BYTES >> 20
        );
        Err(Error::limit(message).with_remedy(
            "Each row repeats the fields around it, and has a cell for every key. Leave out large fields, and keys that few rows have.",
        ))
    }

    /// How much of it is spent; over 1 once it has refused.
    pub fn share_spent(self) -> f64 {
        self.spent as f64 / self.limit as f64
    }
}
