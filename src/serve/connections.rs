//! Accepts connections, up to a number that leaves files for refits, and closes those that hold a place for nothing.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, Semaphore, watch};
use tokio::time::{sleep, timeout};

use crate::limits;

/// How long a connection may be idle, or take over a request's headers.
const HEADERS: Duration = Duration::from_secs(10);
/// How long a client must have kept the server waiting before a new one may take its place.
const PATIENCE: Duration = Duration::from_millis(500);
/// How often a full server looks for such a client, and the pause after `accept` fails.
const TICK: Duration = Duration::from_millis(50);

/// Half of the files that the process may open, so that the rest are there for tables, cards and reports.
pub(super) fn most_connections() -> usize {
    #[cfg(unix)]
    if let Some(files) = rustix::process::getrlimit(rustix::process::Resource::Nofile).current {
        return (files / 2).clamp(4, limits::CONNECTIONS as u64) as usize;
    }
    limits::CONNECTIONS
}

/// Whether the server is working for a connection, or waiting on it. Each request carries its connection's.
#[derive(Default)]
pub(super) struct Activity {
    waiting_since: Mutex<Option<Instant>>,
    evicted: Notify,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Activity {
    pub fn waits(&self) {
        *locked(&self.waiting_since) = Some(Instant::now());
    }

    pub fn works(&self) {
        *locked(&self.waiting_since) = None;
    }
}

/// The open connections, by the order in which they came.
type Open = Arc<Mutex<BTreeMap<u64, Arc<Activity>>>>;

/// Serves until `stopping` is set, and then until every connection has ended.
pub(super) async fn serve(listener: TcpListener, router: Router, mut stopping: watch::Receiver<bool>) {
    let (most, open) = (most_connections(), Open::default());
    let places = Arc::new(Semaphore::new(most));
    let for_connections = stopping.clone();
    let accepting = async {
        for number in 0.. {
            let stream = match listener.accept().await {
                Ok((stream, _)) => stream,
                Err(cause) => {
                    tracing::warn!(%cause, "cannot accept a connection");
                    sleep(TICK).await;
                    continue;
                }
            };
            let place = loop {
                if places.available_permits() == 0 {
                    evict_one(&open);
                }
                if let Ok(place) = timeout(TICK, places.clone().acquire_owned()).await {
                    break place;
                }
            };
            let activity = Arc::new(Activity::default());
            activity.waits();
            locked(&open).insert(number, activity.clone());
            let (open, serving) = (open.clone(), serve_one(stream, router.clone(), activity, for_connections.clone()));
            tokio::spawn(async move {
                // A task of its own, so that its place is given back even after a panic.
                let _ = tokio::spawn(serving).await;
                locked(&open).remove(&number);
                drop(place);
            });
        }
    };
    tokio::select! {
        () = accepting => {}
        _ = stopping.wait_for(|&stopping| stopping) => {}
    }
    drop(listener);
    let _ = places.acquire_many(most as u32).await;
}

/// Closes the connection that has kept the server waiting longest, if that is long enough.
fn evict_one(open: &Open) {
    let open = locked(open);
    let waiting =
        open.values().filter_map(|activity| Some((locked(&activity.waiting_since).as_ref().copied()?, activity)));
    if let Some((_, activity)) =
        waiting.min_by_key(|&(since, _)| since).filter(|(since, _)| since.elapsed() >= PATIENCE)
    {
        activity.evicted.notify_one();
    }
}

async fn serve_one(stream: TcpStream, router: Router, activity: Arc<Activity>, mut stopping: watch::Receiver<bool>) {
    let routes = TowerToHyperService::new(router);
    let answer = |mut request: Request<Incoming>| {
        activity.works();
        request.extensions_mut().insert(activity.clone());
        let (answering, activity) = (routes.call(request), activity.clone());
        async move {
            let answer = answering.await;
            activity.waits();
            answer
        }
    };
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEADERS);
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service_fn(answer)));
    tokio::select! {
        _ = connection.as_mut() => return,
        () = activity.evicted.notified() => return,
        _ = stopping.wait_for(|&stopping| stopping) => {}
    }
    connection.as_mut().graceful_shutdown();
    let _ = connection.await;
}
