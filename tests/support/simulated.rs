//! Chips that tilesim simulates, and how near a card comes to their true constants.
#![allow(dead_code, reason = "the test and the benchmark each use a part")]

#[path = "../../examples/tilesim/simulator/mod.rs"]
pub mod tilesim;

use calibrate::{Card, PlanQuantities, Provenance, Settings, Status};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use tilesim::hardware::Hardware;
use tilesim::plan::Plan;
use tilesim::{kernels, sample};

pub const FOUR: [&str; 4] = ["f_fill", "f_drain", "pack_overlap", "engine_balance"];

pub type Design = (&'static str, fn(&mut Hardware));

/// The shipped design, and changes to it that the `plan` formula does not describe or that move its bottlenecks.
pub const DESIGNS: [Design; 10] = [
    ("As shipped", |_| {}),
    ("Single buffers", |chip| chip.input_buffers = 1),
    ("Four buffers", |chip| chip.input_buffers = 4),
    ("Reads and writes interfere", |chip| chip.dram.interference = 0.3),
    ("A multicast slows with each receiver", |chip| chip.multicast.hop = 40.0),
    ("Math waits to acquire the registers", |chip| chip.compute.acquire = 40.0),
    ("A slow unpacker", |chip| chip.compute.unpack_tile = 24.0),
    ("Slow DRAM", |chip| chip.dram.peak_bytes_per_s = 1.6e11),
    ("Slow writes", |chip| chip.streams.rewrite = 0.3),
    ("16 cores", |chip| (chip.rows, chip.columns) = (4, 4)),
];

/// A chip of some design, with the four constants and the matrix rates drawn at random.
pub fn chip((_, change): Design, seed: u64) -> Hardware {
    let (mut chip, mut rng) = (Hardware::default(), ChaCha8Rng::seed_from_u64(seed));
    [chip.engines.f_fill, chip.engines.f_drain] = [(); 2].map(|()| rng.random_range(1.1..2.4));
    [chip.compute.pack_overlap, chip.engines.engine_balance] = [(); 2].map(|()| rng.random_range(0.35..0.9));
    chip.matrix_rates.values_mut().for_each(|rate| *rate = rng.random_range(2900.0..4000.0));
    change(&mut chip);
    chip
}

pub fn runs(chip: &Hardware, count: usize, seed: u64) -> Vec<(PlanQuantities, f64)> {
    let timed = |plan| (Plan::quantities(plan, chip), kernels::time(plan, chip).cycles);
    sample::plans(chip, count, seed).par_iter().map(timed).collect()
}

/// A card with all its intervals, and with one split for its scores.
pub fn fit(runs: &[(PlanQuantities, f64)]) -> Card {
    let mut settings = Settings::default();
    settings.splits = 1;
    calibrate::fit_runs("tilesim", runs, &settings).unwrap()
}

pub fn quick_fit(runs: &[(PlanQuantities, f64)]) -> Card {
    calibrate::fit_runs("tilesim", runs, &Settings::quick()).unwrap()
}

/// What a card says of a constant or a rate, against the truth.
#[derive(Clone, Copy, Debug)]
pub struct Claim {
    /// Of the fitted value, as a fraction.
    pub error: f64,
    /// Whether it is `fitted`, or `Measured`.
    pub is_determined: bool,
    /// Whether the truth is inside its interval or limit, where it has one.
    pub holds: Option<bool>,
}

impl Claim {
    fn new(truth: f64, value: f64, is_determined: bool, low: Option<f64>, high: Option<f64>) -> Self {
        let holds = low.or(high).map(|_| low.is_none_or(|low| low <= truth) && high.is_none_or(|high| truth <= high));
        Self { error: (value / truth - 1.0).abs(), is_determined, holds }
    }
}

/// Fill, drain, pack overlap and engine balance.
pub fn constants(card: &Card, chip: &Hardware) -> Vec<Claim> {
    let claim = |(name, truth): (&str, f64)| {
        let estimate = &card.coefficients[name];
        Claim::new(truth, estimate.value, estimate.status == Status::Fitted, estimate.low, estimate.high)
    };
    let truth = [
        ("f_fill", chip.engines.f_fill),
        ("f_drain", chip.engines.f_drain),
        ("pack_overlap", chip.compute.pack_overlap),
        ("engine_balance", chip.engines.engine_balance),
    ];
    truth.map(claim).into()
}

pub fn rates(card: &Card, chip: &Hardware) -> Vec<Claim> {
    let claim = |(fidelity, &truth): (&calibrate::Fidelity, &f64)| {
        let figure = &card.hardware[&format!("matrix_rates.{fidelity}")];
        let is_measured = card.matrix_rates[&fidelity.to_string()].per_cycle.provenance == Provenance::Measured;
        Claim::new(truth, figure.fitted, is_measured, figure.low, figure.high)
    };
    chip.matrix_rates.iter().map(claim).collect()
}

pub fn mean_error(claims: &[Claim]) -> f64 {
    claims.iter().map(|claim| claim.error).sum::<f64>() / claims.len() as f64
}

pub fn determined(claims: &[Claim]) -> usize {
    claims.iter().filter(|claim| claim.is_determined).count()
}

/// How many intervals hold the truth, and of how many.
pub fn held(claims: &[Claim]) -> (usize, usize) {
    let intervals = claims.iter().filter_map(|claim| claim.holds);
    (intervals.clone().filter(|&holds| holds).count(), intervals.count())
}

/// The coefficients and hardware figures that a quick card determines, and a full card of the same runs does not.
pub fn overclaimed<'c>(quick: &'c Card, full: &Card) -> Vec<&'c str> {
    let determines = |card: &Card, name: &str| match card.hardware.get(name) {
        Some(figure) => figure.is_determined(),
        None => card.coefficients[name].status == Status::Fitted,
    };
    let names = quick.coefficients.keys().chain(quick.hardware.keys()).map(String::as_str);
    names.filter(|name| determines(quick, name) && !determines(full, name)).collect()
}

/// The places of the `plans` that `measure --for` runs to settle the four constants, in their order.
#[cfg(feature = "measure")]
pub fn settle(chip: &Hardware, plans: &[Plan], [count, jobs]: [usize; 2], counters: bool) -> Vec<usize> {
    use calibrate::suggest::{Aim, Goal};

    // A candidate's time is never read.
    let (candidates, mut csv) = (Vec::from_iter(plans.iter().map(|plan| (plan.quantities(chip), 1.0))), Vec::new());
    calibrate::write_csv(&mut csv, &candidates).unwrap();
    let table = calibrate::Table::from_bytes("candidates.csv", csv).unwrap();
    let aim = Aim::new(Goal::Card, &FOUR, None).unwrap();
    let search = calibrate::measure::Search::open(table.into(), &Default::default(), None, aim, None).unwrap();
    let mut runs = Vec::new();
    loop {
        let rows = search.next_jobs(count, jobs, 0, &()).unwrap();
        if rows.is_empty() {
            return runs;
        }
        for row in rows {
            let timing = serde_json::to_value(kernels::time(&plans[row], chip)).unwrap();
            let given = timing.as_object().unwrap().iter().filter(|(key, _)| counters || *key == "cycles");
            search.tell(row, Ok(given.map(|(key, value)| (key.clone(), value.to_string())).collect())).unwrap();
            runs.push(row);
        }
    }
}
