//! Prices rows with a card: tables, the runs of a data set, and a simulator's own values. It also answers what an
//! architect asks: what if a coefficient changed, why a row wins, and how long a whole workload takes.
//!
//! A group's rows are ranked in this order:
//!
//! 1. Rows whose levels were all measured, by their times.
//! 2. Rows with levels that no run had, those with the fewest first. A level that was fixed or set counts as measured.
//! 3. Rows that cannot run, which never win.
//!
//! A card that was fitted with a `where` leaves out the rows that break it. Each part that it joins by `and` applies if the table
//! has that part's columns, unless it reads a result of the run.

mod cannot_run;
mod card_names;
mod change;
mod change_warnings;
pub(crate) mod contest;
mod counts;
mod default_rule;
pub(crate) mod exclusion;
pub(crate) mod explanation;
pub(crate) mod grid;
pub(crate) mod keep_default;
mod kind;
pub(crate) mod listing;
mod new_chip;
mod novelty;
pub(crate) mod predictions;
pub(crate) mod predictor;
mod price;
mod programs;
pub(crate) mod question;
mod reading;
pub(crate) mod resampled;
pub(crate) mod scoring;
pub(crate) mod sweep;
mod sweeping;
pub(crate) mod table;
pub(crate) mod total;
pub(crate) mod totals;
pub(crate) mod warnings;
pub(crate) mod what_if;
mod winning;
mod write;
