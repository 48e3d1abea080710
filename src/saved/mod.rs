//! A card among a project's files: its path, the card that it replaces, its runs, and whether it
//! is stale. The command line and the service share these.

mod location;
mod runs;
mod staleness;
