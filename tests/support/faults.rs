//! Generated runs with one known fault or none, and what the audit finds in them.
#![allow(dead_code, reason = "the test and the benchmark each use a part")]

use calibrate::{FindingKind, Settings};
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::generate::{self, noise};
use super::simple::{Measured, ROOFLINE, Simple};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// This share of the runs are stopped at a limit, give or take a thousandth of it.
    TimeLimit(f64),
    /// Times are rounded up to this step.
    CoarseTimer(f64),
    /// The roofline's two terms add.
    SumNotMax,
    /// The roofline's bandwidth is halved from this many bytes on.
    Cliff(f64),
    /// Two runs in three are this many times slow.
    SlowBatch(f64),
}

impl Fault {
    pub fn kind(self) -> FindingKind {
        match self {
            Self::TimeLimit(_) => FindingKind::TimeLimit,
            Self::CoarseTimer(_) => FindingKind::CoarseTimer,
            Self::SumNotMax | Self::Cliff(_) | Self::SlowBatch(_) => FindingKind::LackOfFit,
        }
    }

    /// Runs of `model` with this fault and 2% noise.
    pub fn measure(self, model: &Simple, runs: usize, rng: &mut ChaCha8Rng) -> Measured {
        let [launch, flops, bandwidth] = [0, 1, 2].map(|index| ROOFLINE.truth[index].1);
        let draw_noise = |rng: &mut ChaCha8Rng| [0.02, 0.001].map(|spread| noise(rng, spread));
        let mut unstopped =
            model.measure_with(runs, 1, &mut rng.clone(), |[.., time], rng| time * draw_noise(rng)[0]).times;
        unstopped.sort_by(|a, b| b.total_cmp(a));
        model.measure_with(runs, 1, rng, |[x, y, time], rng| {
            let [jitter, delay] = draw_noise(rng);
            match self {
                Self::TimeLimit(share) => (time * jitter).min(unstopped[(share * runs as f64) as usize] * delay),
                Self::CoarseTimer(step) => (time * jitter / step).ceil() * step,
                Self::SumNotMax => (launch + x / flops + y / bandwidth) * jitter,
                Self::Cliff(bytes) if y > bytes => (launch + (x / flops).max(2.0 * y / bandwidth)) * jitter,
                Self::SlowBatch(factor) if rng.random_bool(2.0 / 3.0) => time * factor * jitter,
                Self::Cliff(_) | Self::SlowBatch(_) => time * jitter,
            }
        })
    }
}

/// The kinds of finding in each of `draws` data sets that `measure` makes.
pub fn audits(
    model: &Simple,
    draws: u64,
    measure: impl Fn(&mut ChaCha8Rng) -> Measured + Sync,
) -> Vec<Vec<FindingKind>> {
    let audit = |seed| {
        let mut rng = generate::rng(seed);
        let data = model.data(&measure(&mut rng), &model.fair_offsets(&mut rng));
        calibrate::audit(&data, &Settings::default(), &()).unwrap().iter().map(|finding| finding.kind).collect()
    };
    (0..draws).into_par_iter().map(audit).collect()
}

/// The same for clean runs with normal noise.
pub fn clean_audits(model: &Simple, draws: u64, runs: usize, repeats: usize, spread: f64) -> Vec<Vec<FindingKind>> {
    audits(model, draws, |rng| model.measure_with(runs, repeats, rng, |[.., time], rng| time * noise(rng, spread)))
}

pub fn passes_check(kinds: &[FindingKind]) -> bool {
    !kinds.iter().any(|kind| kind.fails_check())
}
