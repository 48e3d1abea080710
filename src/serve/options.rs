//! What to serve, where, and to whom.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use crate::read::manifest::Manifest;

/// What to serve, where, and to whom.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The directory of data sets, which is created if it is missing.
    pub directory: PathBuf,
    /// Where cards go.
    pub fits: PathBuf,
    /// Where reports go.
    pub reports: PathBuf,
    /// The address to listen on; at first `127.0.0.1:8080`.
    pub listen: SocketAddr,
    /// The bearer token that requests must carry. Any address but loopback needs one.
    pub token: Option<String>,
    /// A manifest to use in place of each data set's own.
    pub manifest: Option<PathBuf>,
    /// Settings laid over each data set's manifest.
    pub flags: Manifest,
}

impl Options {
    /// Serves `directory` on loopback, with no token.
    pub fn new(directory: impl Into<PathBuf>, fits: impl Into<PathBuf>, reports: impl Into<PathBuf>) -> Self {
        Self {
            directory: directory.into(),
            fits: fits.into(),
            reports: reports.into(),
            listen: (Ipv4Addr::LOCALHOST, 8080).into(),
            token: None,
            manifest: None,
            flags: Manifest::default(),
        }
    }
}
