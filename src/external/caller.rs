//! Calls the user's code, and checks what it gives.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use indexmap::{IndexMap, IndexSet};

use super::rows::Rows;
use crate::error::{Error, ErrorKind, Result};
use crate::progress::{Monitor, Progress};
use crate::read::dataset::DataSet;
use crate::runs::roles::role::shell_word;
use crate::settings::Loss;
use crate::text::{self, counted};
use crate::{limits, parallel, stats};

/// Each coefficient's value, by its name in the card: `launch`, or `flops[bf16]` for one level of a `per` coefficient.
pub type Values = IndexMap<String, f64>;

/// A cost model: it gives one time for each row, in their order. An error at some trial values is a step to back away from,
/// unless its kind is [`ErrorKind::Cancelled`], which ends the fit.
pub type Code<'c> = dyn Fn(&Rows, &Values) -> Result<Vec<f64>> + Sync + 'c;

/// Two calls with the same input may differ by this share, as sums in another order do in single precision.
const SAME: f64 = 1e-6;
/// The times whose digits are counted.
const SAMPLE: usize = 200;

pub(super) struct Caller<'c> {
    pub data: &'c DataSet,
    pub monitor: Monitor<'c>,
    code: &'c Code<'c>,
    /// The runs in the order of the rows, which says nothing of their times.
    order: Vec<usize>,
    /// Each run by its fastest repeat, and by its slowest.
    rows: [Rows; 2],
    loss: Loss,
    /// `None` for one job, which runs on the caller's thread.
    pool: Option<rayon::ThreadPool>,
    cancellation: OnceLock<Error>,
    calls: AtomicUsize,
    failures: AtomicUsize,
    /// The bits of the finest [`resolution`] so far. Positive numbers sort as their bits do.
    finest: AtomicU64,
}

impl<'c> Caller<'c> {
    pub fn new(data: &'c DataSet, code: &'c Code, jobs: usize, loss: Loss, progress: &'c dyn Progress) -> Result<Self> {
        if !(1..=limits::JOBS).contains(&jobs) {
            return Err(Error::usage(format!("`--jobs` is {jobs}, and must be from 1 to {}", limits::JOBS)));
        }
        let pool = (jobs > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(jobs).build()).transpose();
        let pool = pool.map_err(|cause| Error::limit(format!("cannot start {jobs} jobs: {cause}")))?;
        let mut order = Vec::from_iter(0..data.runs().len());
        order.sort_by_cached_key(|&run| data.runs().frame.identity(run));
        Ok(Self {
            rows: Rows::of_extreme_repeats(data, &order)?,
            monitor: Monitor::new(progress),
            cancellation: OnceLock::new(),
            calls: AtomicUsize::new(0),
            failures: AtomicUsize::new(0),
            finest: AtomicU64::new(1f64.to_bits()),
            data,
            code,
            order,
            loss,
            pool,
        })
    }

    /// Each run's time at these values.
    pub fn call(&self, values: &[f64]) -> Result<Vec<f64>> {
        self.call_on(&self.rows[0], values)
    }

    /// The same, after a second call has shown that the times depend on nothing but the run and the values.
    pub fn call_twice(&self, values: &[f64]) -> Result<Vec<f64>> {
        let differing = |a: &[f64], b: &[f64]| (0..a.len()).find(|&run| (a[run] - b[run]).abs() > SAME * a[run].abs());
        let (times, of_slowest) = (self.call(values)?, self.call_on(&self.rows[1], values)?);
        let Some(run) = differing(&times, &of_slowest) else { return Ok(times) };
        let (place, [fastest, slowest]) = (self.data.runs().place(run), self.rows.each_ref().map(Rows::columns));
        if fastest == slowest || differing(&times, &self.call(values)?).is_some() {
            let (first, second) = (times[run], of_slowest[run]);
            return Err(Error::model(format!(
                "your code is not deterministic: with the same values, it gave {first} and then {second} for the row at {place}"
            ))
            .with_remedy("Seed its random numbers. The fit tells each coefficient's effect from small changes of the times."));
        }
        let varying: Vec<_> = fastest.keys().filter(|&name| fastest[name] != slowest[name]).collect();
        Err(Error::data(format!(
            "your code gives different times to rows that were taken for repeats of the one at {place}; they differ in {}",
            text::names(&varying)
        ))
        .with_remedy(format!(
            "Name each of those that it reads with `--allow`, as in `--allow {}`.",
            shell_word(varying[0])
        )))
    }

    /// The times at each set of values; `None` where the call failed.
    pub fn call_all(&self, all: &[&[f64]]) -> Vec<Option<Vec<f64>>> {
        let mut distinct = IndexSet::<Vec<u64>>::new();
        let place = |values: &&[f64]| distinct.insert_full(values.iter().map(|value| value.to_bits()).collect()).0;
        let places: Vec<_> = all.iter().map(place).collect();
        self.monitor.stage("pricing held-out runs", distinct.len());
        let times = self.each(distinct, |bits| self.call(&Vec::from_iter(bits.into_iter().map(f64::from_bits))).ok());
        places.into_iter().map(|place| times[place].clone()).collect()
    }

    /// Runs jobs that make calls, as many at once as were allowed.
    pub fn each<I: Send, T: Send>(&self, items: impl IntoIterator<Item = I>, job: impl Fn(I) -> T + Sync) -> Vec<T> {
        let items = Vec::from_iter(items);
        let stepping = |item| {
            let result = job(item);
            self.monitor.step();
            result
        };
        match &self.pool {
            Some(pool) => pool.install(|| parallel::map(items, stepping)),
            None => items.into_iter().map(stepping).collect(),
        }
    }

    fn call_on(&self, rows: &Rows, values: &[f64]) -> Result<Vec<f64>> {
        self.check()?;
        self.calls.fetch_add(1, Relaxed);
        let names = self.data.input.coefficients.iter().map(|coefficient| coefficient.name.to_string());
        let times =
            (self.code)(rows, &names.zip(values.iter().copied()).collect()).and_then(|times| self.by_run(times));
        match &times {
            Ok(times) => _ = self.finest.fetch_min(resolution(times).to_bits(), Relaxed),
            Err(error) if error.kind() == ErrorKind::Cancelled => _ = self.cancellation.set(error.clone()),
            Err(_) => _ = self.failures.fetch_add(1, Relaxed),
        }
        times
    }

    fn by_run(&self, by_row: Vec<f64>) -> Result<Vec<f64>> {
        if by_row.len() != self.order.len() {
            let (times, rows) = (counted(by_row.len(), "time"), counted(self.order.len(), "row"));
            return Err(Error::model(format!("your code gave {times} for {rows}"))
                .with_remedy("Give one time for each row that it is passed, in their order."));
        }
        let mut times = vec![0.0; by_row.len()];
        for (&run, time) in self.order.iter().zip(by_row) {
            if !self.loss.accepts(time) {
                let place = self.data.runs().place(run);
                return Err(Error::model(format!("your code gave {time} for the row at {place}, which is no time"))
                    .with_remedy("Give each row a positive time, or leave such rows out with `--where`."));
            }
            times[run] = time;
        }
        Ok(times)
    }

    /// Fails once the fit is cancelled.
    pub fn check(&self) -> Result<()> {
        self.cancellation.get().cloned().map_or_else(|| self.monitor.check(), Err)
    }

    /// The share of a time that the code's last digit is. Round values give round times, so the finest call counts.
    pub fn resolution(&self) -> f64 {
        f64::from_bits(self.finest.load(Relaxed))
    }

    pub fn calls(&self) -> usize {
        self.calls.load(Relaxed)
    }

    /// How many calls were made, in words.
    pub fn tally(&self) -> String {
        let failed = match self.failures.load(Relaxed) {
            0 => String::new(),
            count => format!(", of which {count} failed at trial values"),
        };
        format!("made {} of your code{failed}", counted(self.calls(), "call"))
    }
}

/// The typical share of a time that its last digit is, whether the times have so many decimals or so many digits.
pub(super) fn resolution(times: &[f64]) -> f64 {
    let sample = || times.iter().step_by(times.len().div_ceil(SAMPLE)).map(|time| time.abs());
    let first_and_last_place = |time: f64| {
        let written = format!("{time:e}");
        let (digits, exponent) = written.split_once('e').expect("a finite number has an exponent");
        let first: i32 = exponent.parse().expect("which is whole");
        (first, first + 1 - digits.replace('.', "").len() as i32)
    };
    let places: Vec<_> = sample().map(first_and_last_place).collect();
    let lowest = places.iter().map(|(_, last)| *last).min().unwrap_or(0);
    let longest = places.iter().map(|(first, last)| first - last).max().unwrap_or(0);
    let share = |(time, (first, _)): (f64, &(i32, i32))| libm::exp10(lowest.max(first - longest).into()) / time;
    stats::median(sample().zip(&places).map(share)).unwrap_or(1.0).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::resolution;

    #[test]
    fn the_resolution_is_that_of_whole_numbers_of_decimals_or_of_digits() {
        for (times, expected) in
            [([17.0, 2000.0, 98765.0], 5e-4), ([0.013, 4.0, 512.25], 2.5e-4), ([1.23e-6, 2e-3, 4.56], 5e-3)]
        {
            assert!((resolution(&times) / expected - 1.0).abs() < 1e-9, "{times:?}");
        }
    }
}
