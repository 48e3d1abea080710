//! Cost models: their files and their expression language.

pub mod build;
pub mod check;
pub mod coefficient;
pub mod coefficient_name;
pub mod column;
pub mod combination;
pub mod combined_levels;
pub mod definition;
pub mod explain;
pub mod expr;
pub mod file;
pub mod formula;
pub mod frame;
pub mod hardware;
pub mod label;
pub mod lex;
pub mod load;
pub mod lower;
pub mod mistake;
pub mod parse;
pub mod peaks;
pub mod portable;
pub mod stored;
mod widen;
mod word_set;
