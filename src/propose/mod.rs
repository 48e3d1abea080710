//! Searches for the terms that a model lacks. docs/propose.md describes the method.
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
