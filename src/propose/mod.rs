//! Searches for the terms that a model lacks.
//!
//! An addition is a constant, a product or ratio of up to three columns, a cost past or on one side of a threshold, a coefficient
//! split by a label, or a factor for each value of a label. It is tried on the total and inside each fitted term, which becomes
//! `(term + costs) * slowdowns / speedups`. The search is greedy forward selection, with backward elimination:
//!
//! 1. Candidates are screened by the share of the residuals that they explain, to first order.
//! 2. The best are refitted. Each must lower χ² by more than chance would among that many useless terms.
//! 3. Those are tested in order by cross-validation, and the first that is significantly better is accepted.
//! 4. Earlier additions that no longer exceed their penalty are removed, and the search repeats.
//!
//! Up to 2,000 runs, the whole search is repeated without each of six folds, which scores the procedure and not its terms. With more
//! runs, a third of the problems are held out from a single search. Nothing is proposed unless the error on those unseen runs falls
//! by a twentieth. A search that runs out of its time budget is not reproducible.
//!
//! ```
//! use calibrate::propose::{Options, propose};
//! use calibrate::{DataSet, Manifest, Model, Settings, Table};
//!
//! let model = Model::parse(r#"
//!     format = 1
//!     name = "copy"
//!     measured = "cycles"
//!     predict = "bytes * c_byte"
//!     coefficients.c_byte = { prior = 1 }
//! "#, "copy.toml")?;
//! let row = |run: usize| format!("{},{},{}\n", 100 + 37 * run, run % 7, 200 + 74 * run + 90 * (run % 7));
//! let text = "bytes,hops,cycles\n".to_owned() + &(0..60).map(row).collect::<String>();
//! let table = Table::from_bytes("copies", text.into_bytes())?;
//! let data = DataSet::from_tables("copies", &[table.into()], &model, &Manifest::default())?;
//! let proposal = propose(&data, &Settings::default(), &Options::default(), &())?;
//! assert!(proposal.model.contains(r#"hops_cost = "c_hops_cost * hops""#));
//! # Ok::<(), calibrate::Error>(())
//! ```

mod addition;
mod beam;
mod columns;
mod edit;
mod labels;
mod model_text;
mod names;
mod options;
mod penalty;
mod proposal;
mod refit;
mod run;
mod screen;
mod search;
mod wording;

pub use options::Options;
pub use proposal::Proposal;
pub use run::{kind_of, propose};
