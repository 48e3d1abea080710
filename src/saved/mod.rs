//! A card among a project's files: its path, the card that it replaces, its runs, and whether it
//! is stale. The command line and the service share these.

mod location;
#[cfg(feature = "report")]
pub(crate) mod overwriting;
#[cfg(feature = "report")]
pub(crate) mod ownership;
mod runs;
#[cfg(feature = "report")]
pub(crate) mod sources;
mod staleness;
