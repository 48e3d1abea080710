use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use calibrate::internal::{FitOptions, files};
use calibrate::serve::{Options, Server};
use calibrate::{Gate, Result};

use super::fitting::Folders;
use super::input::Reading;
use super::outcome::Outcome;
use super::output;

/// Accept runs over HTTP, refit in the background, and serve the cards and reports
///
/// If `CALIBRATE_TOKEN` is set, requests must carry it as a bearer token. Any address but loopback needs it.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  calibrate serve measurements/ --listen 127.0.0.1:8080\n  curl --data-binary @runs.csv localhost:8080/v1/datasets/my-chip/runs"
)]
pub struct Serve {
    /// The directory of data sets, where accepted runs are stored
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// The address to listen on; port 0 takes any free port
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    #[command(flatten)]
    folders: Folders,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    options: FitOptions,
    #[command(flatten)]
    gate: Gate,
}

fn address(flag: &str) -> Result<SocketAddr, String> {
    let mut found = flag.to_socket_addrs().map_err(|cause| format!("{cause}; write it as 127.0.0.1:8080"))?;
    found.next().ok_or_else(|| "the name has no address".to_owned())
}

impl Serve {
    pub fn run(self) -> Result<Outcome> {
        self.gate.check()?;
        // A log on a full disk must not take the server down with it.
        let log = tracing_subscriber::fmt().with_writer(std::io::stderr).log_internal_errors(false);
        log.with_ansi(false).with_target(false).init();
        let mut options = Options::new(self.directory, self.folders.fits, self.folders.reports);
        options.listen = self.listen;
        options.token = std::env::var_os("CALIBRATE_TOKEN").map(|token| token.to_string_lossy().into_owned());
        options.flags = self.reading.flags(&self.options);
        options.flags.gate = self.gate;
        options.manifest = self.reading.manifest;
        let server = Server::bind(options)?;
        output::print(&format!("listening on http://{}\n", server.address()))?;
        server.run()?;
        // A refit may still be running, and must not be halfway through its files at the exit.
        std::mem::forget(files::pause_writes());
        Ok(Outcome::Success)
    }
}
