//! Runs one command, in a process group that ends with it, and with this process.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{self, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// The bytes that are kept of the end of each output.
const KEPT_BYTES: usize = 4 << 20;
/// How long a command has between SIGTERM and SIGKILL, in which `srun` cancels its job.
const GRACE: Duration = Duration::from_secs(2);
/// How long output may still arrive after the command has exited, from a process that it left behind.
const LAST_OUTPUT: Duration = Duration::from_millis(300);

pub(crate) enum Ending {
    Exited(ExitStatus),
    TimedOut,
    /// It was stopped on request, and says nothing of its candidate.
    Stopped,
}

pub(crate) struct Output {
    pub ending: Ending,
    pub stdout: String,
    pub stderr: String,
}

/// Fails only if the command cannot be started or waited for.
pub(super) fn run(arguments: &[OsString], timeout: Option<Duration>, stop: &AtomicBool) -> io::Result<Output> {
    run_keeping(KEPT_BYTES, arguments, timeout, stop)
}

/// The same with this many `bytes` kept of each output.
pub(crate) fn run_keeping(
    bytes: usize,
    arguments: &[OsString],
    timeout: Option<Duration>,
    stop: &AtomicBool,
) -> io::Result<Output> {
    let mut command = Command::new(&arguments[0]);
    command.args(&arguments[1..]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut group = Group::around(&mut command)?;
    let (mut child, started) = (command.spawn()?, Instant::now());
    let (stdout, stderr) = (child.stdout.take().expect("piped"), child.stderr.take().expect("piped"));
    let tails = [Tail::of(stdout, bytes)?, Tail::of(stderr, bytes)?];
    let must_end = || stop.load(Ordering::Relaxed) || timeout.is_some_and(|timeout| started.elapsed() >= timeout);
    wait_until(|| must_end() || has_exited(&mut child));
    let ending = match child.try_wait()? {
        Some(status) => Ending::Exited(status),
        None => {
            group.terminate();
            let asked = Instant::now();
            wait_until(|| asked.elapsed() >= GRACE || (has_exited(&mut child) && tails.iter().all(Tail::is_closed)));
            // The command itself may have left the group.
            child.kill().and_then(|()| child.wait())?;
            if stop.load(Ordering::Relaxed) { Ending::Stopped } else { Ending::TimedOut }
        }
    };
    let ended = Instant::now();
    wait_until(|| ended.elapsed() >= LAST_OUTPUT || tails.iter().all(Tail::is_closed));
    let [stdout, stderr] = tails.map(Tail::text);
    Ok(Output { ending, stdout, stderr })
}

fn has_exited(child: &mut Child) -> bool {
    !matches!(child.try_wait(), Ok(None))
}

fn wait_until(mut is_over: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_over() {
        std::thread::sleep((started.elapsed() / 20).clamp(Duration::from_micros(200), Duration::from_millis(10)));
    }
}

/// The end of a stream. Its reader holds the other reference until the stream closes.
struct Tail(Arc<Mutex<VecDeque<u8>>>);

impl Tail {
    fn of(mut stream: impl Read + Send + 'static, bytes: usize) -> io::Result<Self> {
        let kept = Arc::new(Mutex::new(VecDeque::new()));
        let tail = Self(kept.clone());
        let read = move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = stream.read(&mut buffer) {
                let mut kept = kept.lock().expect("nothing here panics");
                kept.extend(&buffer[..count]);
                let excess = kept.len().saturating_sub(bytes);
                kept.drain(..excess);
            }
        };
        std::thread::Builder::new().stack_size(1 << 16).spawn(read).map(|_| tail)
    }

    fn is_closed(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    fn text(self) -> String {
        String::from_utf8_lossy(self.0.lock().expect("nothing here panics").make_contiguous()).into_owned()
    }
}

/// A process group, whose leader is a small fixed script that signals the rest. A first line on its input asks for SIGTERM,
/// and a second for SIGKILL. If this process dies, even by SIGKILL, that input closes, and it sends both.
#[cfg(unix)]
struct Group(Child);

#[cfg(unix)]
impl Group {
    fn around(command: &mut Command) -> io::Result<Self> {
        use std::os::unix::process::CommandExt;
        let script =
            format!("trap '' TERM HUP INT; read _; kill -TERM 0; read _ || sleep {}; kill -KILL 0", GRACE.as_secs());
        let mut leader = Command::new("/bin/sh");
        leader.args(["-c", &script]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let leader = leader.process_group(0).spawn()?;
        command.process_group(leader.id() as i32);
        Ok(Self(leader))
    }

    fn terminate(&mut self) {
        // If the command has killed its own group, there is nothing left to do.
        let _ = self.0.stdin.as_mut().map(|input| io::Write::write_all(input, b"\n"));
    }
}

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        self.terminate();
        self.terminate();
        let _ = self.0.wait();
    }
}

/// Elsewhere, only the command itself is ended.
#[cfg(not(unix))]
struct Group;

#[cfg(not(unix))]
impl Group {
    fn around(_: &mut Command) -> io::Result<Self> {
        Ok(Self)
    }

    fn terminate(&mut self) {}
}
