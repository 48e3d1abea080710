//! Cost models: their files, their expression language and the built-in ones.

pub(crate) mod build;
pub(crate) mod check;
pub(crate) mod coefficient;
pub(crate) mod coefficient_name;
pub(crate) mod column;
pub(crate) mod combination;
pub(crate) mod combined_levels;
pub(crate) mod definition;
pub(crate) mod explain;
pub(crate) mod expr;
pub(crate) mod file;
pub(crate) mod formula;
pub(crate) mod frame;
pub(crate) mod hardware;
pub(crate) mod lex;
pub(crate) mod load;
pub(crate) mod lower;
pub(crate) mod mistake;
pub(crate) mod parse;
pub(crate) mod pattern;
pub(crate) mod peaks;
mod portable;
mod widen;
mod word_set;
