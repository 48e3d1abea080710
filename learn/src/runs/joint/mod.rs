//! All the observations of one fit as the runs of one model: the times of several kinds of runs, and their busy counters.
//!
//! The fitter sees an ordinary model whose `predict` picks each row's formula, so there is no second fitter.

mod formula;
pub mod part;
mod rows;
pub mod sharing;
pub mod stack;
