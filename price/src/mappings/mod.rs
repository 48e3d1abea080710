//! A manifest's mappings and conditions, as they apply to a row with given columns.
//!
//! Tables, the pricer and exported source all find a name's meaning through one [`resolver::Resolver`].

pub mod cell;
pub mod evaluate;
pub mod of_card;
pub mod resolver;
