//! The HTTP service: takes runs as they finish, refits in the background, and serves the cards.
//!
//! A directory of tables is its only store, so `calibrate fit` on it gives the same cards.
//!
//! # Posts
//!
//! A batch is stored whole or not at all, and is answered with 2xx only once it is synced to disk. It is refused if a row cannot
//! be read or priced, if it fits another model than the stored runs and they are not joint, or if a drafted formula's runs have a
//! column that it lacks. Failed and filtered rows are stored and counted, but cannot create a data set.
//!
//! A retry with the same `Idempotency-Key` and body gets 200 in place of 201 and stores nothing, across restarts too. A key belongs
//! to one data set, and lasts as long as the batch's file. A withdrawn batch's file is renamed to end in `.withdrawn`.
//!
//! # Refits
//!
//! A refit starts half a second after the last post, or five seconds after the first. It fails if it has an error or fails the
//! gate. It also fails if new runs would replace a good card with one that is rejected and clearly worse, or would move its
//! predictions by over 10% beyond its errors. The last card that passed is then still served, from a copy in `FITS/.served/`.
//! That card is no longer served once it fails the present gate, or once all its tables are gone.
//!
//! # Access and limits
//!
//! Without a token, the server listens only on loopback, and a request needs a local `Host` and no foreign `Origin`. With one,
//! every route but `/healthz` needs it, so a browser cannot open the reports. A second server on the same directory is refused.
//! A data set that is a symbolic link out of the directory is served, but refuses posts.
//!
//! It holds half of `ulimit -n` connections, and at most 4,096, of which three quarters may be in `?wait`. A connection may idle
//! for ten seconds. A body may pause for 30 seconds, and take two minutes in all.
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
