//! Which card the service answers with.
