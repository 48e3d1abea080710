//! The HTTP service: takes runs as they finish, refits in the background, and serves the cards.
//!
//! A directory of tables is its only store, so `calibrate fit` on it gives the same cards.
//!
//! ```no_run
//! use calibrate::serve::{Options, Server};
//!
//! let server = Server::bind(Options::new("measurements", "fits", "reports"))?;
//! println!("listening on {}", server.address());
//! server.run()?;
//! # Ok::<(), calibrate::Error>(())
//! ```

mod answer;
mod api;
mod asking;
mod batch;
mod batches;
mod body;
mod cards;
mod changes;
mod connections;
mod distance;
mod folder;
mod gate;
mod guard;
mod harm;
mod media;
mod options;
mod outline;
mod pages;
mod passed;
mod place;
mod problem;
mod receipt;
mod refit;
mod rules;
mod runs;
mod server;
mod setting;
mod stamp;
mod store;
mod stored;
mod wording;

pub use options::Options;
pub use server::Server;
