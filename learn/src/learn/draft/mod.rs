//! Drafts a short formula for runs that have no model: a constant, and a few products and ratios of their columns.

pub mod formula;
mod search;
