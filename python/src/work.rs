//! Runs the library's work on other threads, while the caller's own lets go of the GIL and watches for Ctrl-C.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use calibrate::measure::Finished;
use calibrate::{Error, ErrorKind, Progress};
use pyo3::prelude::*;

use crate::fault;

/// How often the waiting thread looks for a signal, and shows progress.
const POLL: Duration = Duration::from_millis(50);
/// As the command's, since long chains of mappings are evaluated recursively.
const STACK_BYTES: usize = 8 << 20;

/// How to run one call.
#[derive(Default, FromPyObject)]
pub struct Call {
    /// 0 is one for each core.
    threads: usize,
    /// Takes a stage's name, the steps that are done, and all its steps.
    progress: Option<Py<PyAny>>,
}

/// What the work and the waiting thread share.
#[derive(Default)]
pub struct Watch {
    pub cancelled: AtomicBool,
    stage: Mutex<(String, usize)>,
    done: AtomicUsize,
    pub notes: Mutex<Vec<String>>,
    pub finished: Mutex<Vec<Finished>>,
}

impl Progress for Watch {
    fn stage(&self, name: &str, steps: usize) {
        *self.stage.lock().expect("nothing panics with it") = (name.to_owned(), steps);
        self.done.store(0, Ordering::Relaxed);
    }

    fn step(&self) {
        self.done.fetch_add(1, Ordering::Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    fn finished(&self, run: &Finished) {
        self.finished.lock().expect("nothing panics with it").push(run.clone());
    }

    fn note(&self, note: &str) {
        self.notes.lock().expect("nothing panics with it").push(note.to_owned());
    }
}

/// Everything that a list of a [`Watch`] has gathered.
pub fn drained<T>(list: &Mutex<Vec<T>>) -> Vec<T> {
    std::mem::take(&mut list.lock().expect("nothing panics with it"))
}

impl Call {
    /// For work that is too short to share out.
    pub const BRIEF: Self = Self { threads: 1, progress: None };

    /// The threads live only as long as the call. So a forked process never waits for threads that it lacks, and no
    /// thread takes up another call's work while it holds a lock.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Watch) -> calibrate::Result<T> + Send,
    ) -> PyResult<T> {
        let watch = Watch::default();
        let wait = |pool: &rayon::ThreadPool| {
            let (sender, results) = mpsc::channel();
            pool.in_place_scope(|scope| {
                scope.spawn(|_| _ = sender.send(catch_unwind(AssertUnwindSafe(|| work(&watch)))));
                loop {
                    if let Ok(result) = results.recv_timeout(POLL) {
                        return result.map_err(fault::of_panic);
                    }
                    Python::attach(|py| self.attend(py, &watch))
                        .inspect_err(|_| watch.cancelled.store(true, Ordering::Relaxed))?;
                }
            })
        };
        let waited = py.detach(|| {
            let threads = rayon::ThreadPoolBuilder::new().num_threads(self.threads).stack_size(STACK_BYTES);
            threads.build_scoped(rayon::ThreadBuilder::run, wait)
        });
        let no_threads = |cause| {
            Error::new(ErrorKind::Usage, format!("cannot start threads: {cause}")).with_remedy("Lower `--threads`.")
        };
        waited.map_err(no_threads).map_err(fault::raised)??.map_err(fault::raised)
    }

    fn attend(&self, py: Python<'_>, watch: &Watch) -> PyResult<()> {
        py.check_signals()?;
        let (name, steps) = watch.stage.lock().expect("nothing panics with it").clone();
        let done = watch.done.load(Ordering::Relaxed).min(steps);
        self.progress.as_ref().map_or(Ok(()), |progress| progress.call1(py, (name, done, steps)).map(drop))
    }
}
