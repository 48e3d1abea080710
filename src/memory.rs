//! Asks for large amounts of memory in a way that fails with an error, where Rust would abort.

use std::cell::Cell;

use crate::error::{Error, Result};

pub(crate) const REMEDY: &str =
    "Use fewer rows or columns, as a sample of the runs often fits as well; or allow the process more memory.";

thread_local! {
    static IS_FALLIBLE: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread's caller copes with an allocation that fails.
#[cfg(feature = "cli")]
pub(crate) fn is_fallible() -> bool {
    IS_FALLIBLE.get()
}

/// Runs work that allocates only through `try_reserve`, as `read_to_end` does.
pub(crate) fn fallibly<T>(work: impl FnOnce() -> T) -> T {
    let before = IS_FALLIBLE.replace(true);
    let result = work();
    IS_FALLIBLE.set(before);
    result
}

pub(crate) fn exhausted() -> Error {
    Error::limit("the table is too large for the memory that is left").with_remedy(REMEDY)
}

/// Makes room for `more` items.
#[inline]
pub(crate) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    if items.capacity() - items.len() >= more {
        return Ok(());
    }
    fallibly(|| items.try_reserve(more)).map_err(|_| exhausted())
}

/// Refuses to start on work that will need `bytes`, if the system would not grant them now.
pub(crate) fn check(bytes: usize) -> Result<()> {
    let mut probe = Vec::<u8>::new();
    let granted = reserve(&mut probe, bytes);
    std::hint::black_box(probe);
    granted
}
