//! Starts the service, and stops it on a signal.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::Runtime;

use super::options::Options;
use super::refit::{self, STACK_BYTES};
use super::store::Store;
use super::{api, connections, guard};
use crate::error::{Error, ErrorKind, Result};

/// How long requests in flight may take once the server is told to stop. Schedulers commonly
/// kill a process 30 seconds after they ask it to end.
const GRACE: Duration = Duration::from_secs(25);
/// The most requests that are worked on at once; the others queue.
const WORKERS: usize = 64;
/// The connections that the system may queue while the server is full.
const BACKLOG: u32 = 4096;

/// A service that holds its directory and its address. It logs with `tracing`.
pub struct Server {
    store: Arc<Store>,
    listener: TcpListener,
    address: SocketAddr,
    runtime: Runtime,
}

impl Server {
    /// Locks and reads the directory, and listens. From here on SIGTERM and Ctrl-C do not end the
    /// process; they end [`run`](Self::run).
    pub fn bind(options: Options) -> Result<Self> {
        guard::check_options(&options)?;
        options.flags.fit.settings().check()?;
        let store = Arc::new(Store::open(options)?);
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.enable_all().thread_stack_size(STACK_BYTES).max_blocking_threads(WORKERS).build();
        let runtime = runtime.map_err(cannot_start)?;
        let listen = store.options.listen;
        let listener = runtime.block_on(async { listen_on(listen) }).map_err(|cause| {
            Error::new(ErrorKind::Io, format!("cannot listen on {listen}: {cause}"))
                .with_remedy("Choose another `--listen`; port 0 takes any that is free.")
        })?;
        let address = listener.local_addr().map_err(cannot_start)?;
        let told_to_stop = runtime.block_on(async { stop_signal() }).map_err(cannot_start)?;
        let stopping = store.stopping.clone();
        runtime.spawn(async move {
            told_to_stop.await;
            tracing::info!("stopping once the requests in flight are answered");
            stopping.send_replace(true);
        });
        Ok(Self { store, listener, address, runtime })
    }

    /// The address that it listens on, with the port that was chosen for port 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until SIGTERM or Ctrl-C, then finishes the requests in flight. A refit under way is
    /// cancelled: the next start makes it again.
    pub fn run(self) -> Result<()> {
        let Self { store, listener, runtime, .. } = self;
        refit::start(&store).map_err(cannot_start)?;
        runtime.block_on(async {
            tokio::select! {
                () = connections::serve(listener, api::router(&store), store.stopping.subscribe()) => {}
                () = store.stopped_for(GRACE) => tracing::warn!("gave up on requests that were still in flight"),
            }
        });
        runtime.shutdown_background();
        Ok(())
    }
}

fn listen_on(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // A restart must not wait for the last connections to time out. On Windows this would share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

fn cannot_start(cause: io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot start the service: {cause}"))
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
