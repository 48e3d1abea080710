//! Generated plans whose times hold one term that their model lacks, for `propose` to find.

use calibrate::PlanQuantities;
use rand::Rng;

use super::generate::{self, PlanConstants};

/// The planted term's mean share of the time.
const SHARE: f64 = 0.2;
/// The standard deviation of the log noise.
const NOISE: f64 = 0.03;

/// A plan, with two columns that the model does not read.
pub struct Run {
    plan: PlanQuantities,
    hops: f64,
    is_far: bool,
}

/// A planted term, as people would write it and as its value.
pub type Term = (&'static str, fn(&Run, &PlanConstants) -> f64);

pub const TERMS: [Term; 10] = [
    ("iterations * hops", |run, _| run.plan.iterations as f64 * run.hops),
    ("max(sites_used - 32, 0)", |run, _| (run.plan.sites_used as f64 - 32.0).max(0.0)),
    ("iterations", |run, _| run.plan.iterations as f64),
    ("sites_used * n_sems", |run, _| (run.plan.sites_used * run.plan.n_sems) as f64),
    ("cb_handoffs * hops / kernel_classes", |run, _| {
        run.plan.cb_handoffs as f64 * run.hops / run.plan.kernel_classes as f64
    }),
    ("drain_tiles * (bank == 'far')", |run, _| run.plan.drain_tiles as f64 * f64::from(run.is_far)),
    ("dram_tiles_all / sites_used", |run, _| run.plan.dram_tiles_all as f64 / run.plan.sites_used as f64),
    ("pack_tiles * (hops > 5)", |run, _| run.plan.pack_tiles as f64 * f64::from(run.hops > 5.0)),
    ("max(sites_used * hops - 150, 0)", |run, _| (run.plan.sites_used as f64 * run.hops - 150.0).max(0.0)),
    ("the total * hops", |run, constants| constants.cycles(&run.plan) * run.hops),
];

/// A table of 40 problems of 6 plans, with the term if there is one. Beside it, 40 further problems without noise.
pub fn tables(seed: u64, term: Option<Term>) -> [String; 2] {
    let rng = &mut generate::rng(seed);
    let constants = PlanConstants::draw(rng);
    let plans = generate::plans(80, 6, rng).into_iter();
    let runs: Vec<_> =
        plans.map(|plan| Run { plan, hops: rng.random_range(1..=8).into(), is_far: rng.random() }).collect();
    let extra = |run: &Run| term.map_or(0.0, |(_, value)| value(run, &constants));
    let share = |size: f64| {
        let shares = runs.iter().map(|run| size * extra(run) / (size * extra(run) + constants.cycles(&run.plan)));
        shares.sum::<f64>() / runs.len() as f64
    };
    let size = (0..4000).map(|step| 1e-6 * 1.01f64.powi(step)).find(|&size| share(size) >= SHARE).unwrap_or(0.0);
    let (measured, fresh) = runs.split_at(runs.len() / 2);
    [(measured, NOISE), (fresh, 0.0)].map(|(runs, noise)| {
        let timed =
            |run: &Run| (run.plan, (constants.cycles(&run.plan) + size * extra(run)) * generate::noise(rng, noise));
        let table = generate::csv(&runs.iter().map(timed).collect::<Vec<_>>());
        let further = runs.iter().map(|run| format!("{},{}", run.hops, if run.is_far { "far" } else { "near" }));
        let further = ["hops,bank".to_owned()].into_iter().chain(further);
        table.lines().zip(further).map(|(line, further)| format!("{line},{further}\n")).collect()
    })
}

/// The mean error of predictions for the rows of one of those tables.
pub fn mean_error(table: &str, predicted: impl Iterator<Item = f64>) -> f64 {
    let time = table.lines().next().unwrap().split(',').position(|name| name == "cycles").unwrap();
    let times = table.lines().skip(1).map(|row| row.split(',').nth(time).unwrap().parse::<f64>().unwrap());
    let errors: Vec<_> = times.zip(predicted).map(|(time, predicted)| (predicted / time - 1.0).abs()).collect();
    errors.iter().sum::<f64>() / errors.len() as f64
}
