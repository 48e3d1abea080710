//! Does `drift` name the constant that was changed in a simulated chip, and keep quiet when none was?
//!
//! `cargo bench --bench drift [-- CHIPS]` takes the designs of chip in turn. It fails if, on the same plans, the right
//! coefficient is first under 7 times in 9, or if any kind of unchanged runs raises over 1 false alarm in 20.

#[path = "../tests/support/simulated.rs"]
mod simulated;

use std::process::ExitCode;

use calibrate::drift::{Build, Cause, Options, Step, Verdict, drift};
use calibrate::internal::models;
use calibrate::internal::text::percent;
use calibrate::{Columns, DataSet, Manifest, PlanQuantities};
use calibrate_learn::stats::{median, normal, rng};
use indexmap::IndexMap;
use rand::Rng;
use rand::seq::SliceRandom;
use simulated::DESIGNS;
use simulated::tilesim::hardware::Hardware;

type Run = (PlanQuantities, f64);
type Constant = (&'static str, fn(&mut Hardware, f64));

const PLANS: usize = 240;
const RISE: f64 = 1.15;
/// The comparisons of each kind of unchanged runs, for each chip.
const DRAWS: usize = 6;
const CONSTANTS: [Constant; 9] = [
    ("f_fill", |chip, by| chip.engines.f_fill *= by),
    ("f_drain", |chip, by| chip.engines.f_drain *= by),
    ("pack_overlap", |chip, by| chip.compute.pack_overlap *= by),
    ("engine_balance", |chip, by| chip.engines.engine_balance *= by),
    ("c_dram_tile", |chip, by| chip.engines.tile *= by),
    ("c_noc_tile", |chip, by| chip.multicast.tile *= by),
    ("c_reload", |chip, by| chip.compute.reload_tile *= by),
    ("c_pack", |chip, by| chip.compute.pack_tile *= by),
    ("c_mac", |chip, by| chip.matrix_rates.values_mut().for_each(|rate| *rate /= by)),
];

fn step(old: &[Run], new: &[Run]) -> Step {
    let build = |runs: &[Run]| {
        let times: Vec<_> = runs.iter().map(|run| run.1).collect();
        let columns = Columns::from_rows(runs.iter().map(|run| &run.0)).unwrap().with("cycles", times).unwrap();
        let model = models::built_in("plan").unwrap();
        Build::new("", DataSet::from_columns("plans", columns, &model, &Manifest::default()).unwrap())
    };
    drift(&[build(old), build(new)], &Options::default(), &()).unwrap().steps.remove(0)
}

/// The runs with each time multiplied by the exponential of what `error` gives.
fn with_errors(runs: &[Run], mut error: impl FnMut(&Run) -> f64) -> Vec<Run> {
    runs.iter().map(|run| (run.0, run.1 * error(run).exp())).collect()
}

/// How a comparison did, where the `changed` coefficients rose.
struct Trial {
    moved: bool,
    first: bool,
    top_two: bool,
    /// Whether another coefficient is among the likeliest, and no changed one is as likely.
    blames_another: bool,
    factor: Option<f64>,
    holds: bool,
}

impl Trial {
    fn new(step: &Step, changed: &[&str]) -> Self {
        let within =
            |count: usize| changed.iter().all(|name| step.suspects.iter().take(count).any(|own| own.name == *name));
        let is_excused = |name: &str| {
            let mut rivals = step.suspects.iter().filter(|own| own.verdict == Verdict::Indistinguishable);
            changed.contains(&name)
                || rivals.any(|own| changed.contains(&&*own.name) && own.instead_of.as_deref() == Some(name))
        };
        let own = step.suspects.iter().find(|own| own.name == changed[0]).map(|own| own.change);
        Self {
            moved: step.moved,
            first: within(changed.len()),
            top_two: within(changed.len() + 1),
            blames_another: step.suspects.iter().any(|own| own.verdict == Verdict::Likeliest && !is_excused(&own.name)),
            factor: own.map(|own| own.factor),
            holds: own.is_some_and(|own| (own.low..=own.high).contains(&RISE)),
        }
    }
}

fn changed(chip: &Hardware, seed: u64, trials: &mut IndexMap<&str, Vec<Trial>>) {
    let (old, mut rng) = (simulated::runs(chip, 2 * PLANS, seed), rng(seed, "noise", 0));
    let (old, others) = old.split_at(PLANS);
    let mut noisy = |runs: &[Run]| with_errors(runs, |_| 0.01 * normal(&mut rng));
    for (index, constant) in CONSTANTS.into_iter().enumerate() {
        let raised = |constants: &[Constant]| {
            let mut chip = chip.clone();
            constants.iter().for_each(|(_, raise)| raise(&mut chip, RISE));
            simulated::runs(&chip, PLANS, seed)
        };
        let mut record = |kind, step: Step, names: &[&str]| {
            trials.entry(kind).or_default().push(Trial::new(&step, names));
        };
        let new = raised(&[constant]);
        record("Same plans", step(old, &new), &[constant.0]);
        record("Same plans, 1% noise", step(&noisy(old), &noisy(&new)), &[constant.0]);
        record("Other plans", step(others, &new), &[constant.0]);
        if index % 3 == seed as usize % 3 {
            let second = CONSTANTS[(index + 4) % CONSTANTS.len()];
            record("Same plans, two constants", step(old, &raised(&[constant, second])), &[constant.0, second.0]);
        }
    }
}

fn unchanged(chip: &Hardware, seed: u64, alarms: &mut IndexMap<&str, Vec<bool>>) {
    let (pool, mut rng) = (simulated::runs(chip, 4 * PLANS, seed), rng(seed, "noise", 1));
    for _ in 0..DRAWS {
        let mut problems: Vec<_> = pool.chunks(4).collect();
        problems.shuffle(&mut rng);
        let runs = problems.concat();
        let (old, half, other) = (&runs[..PLANS], &runs[PLANS / 2..][..PLANS], &runs[PLANS..][..PLANS]);
        let mut by_size = runs[..2 * PLANS].to_vec();
        by_size.sort_by_key(|(plan, _)| plan.tile_macs);
        let (small, large) = by_size.split_at(PLANS);
        let mut check = |kind, [old, new]: [Vec<Run>; 2]| alarms.entry(kind).or_default().push(step(&old, &new).moved);
        let mut noisy = |runs: &[Run]| with_errors(runs, |_| 0.01 * normal(&mut rng));
        check("Same plans, 1% noise", [old, old].map(&mut noisy));
        check("Half the same, 1% noise", [old, half].map(&mut noisy));
        check("Other plans, 1% noise", [old, other].map(&mut noisy));
        check("Half the same", [old, half].map(Vec::from));
        check("Other plans", [old, other].map(Vec::from));
        check("Small plans, then large ones", [small, large].map(Vec::from));
        let mut rough = |runs: &[Run]| {
            let by_problem = |problem: &[Run]| {
                let shared = 0.02 * normal(&mut rng);
                with_errors(problem, |run| shared + 1e3 / run.1 * normal(&mut rng) + f64::from(rng.random_bool(0.02)))
            };
            runs.chunks(4).flat_map(by_problem).collect()
        };
        check("Same plans; noise by problem, worse in short runs, with outliers", [old, old].map(&mut rough));
    }
}

fn main() -> ExitCode {
    let chips: u64 = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(10);
    let (mut trials, mut alarms, mut clocks) = (IndexMap::new(), IndexMap::new(), 0);
    for (seed, design) in (200..200 + chips).zip(DESIGNS.into_iter().cycle()) {
        let mut chip = simulated::chip(design, seed);
        // A share must have room to rise.
        [&mut chip.compute.pack_overlap, &mut chip.engines.engine_balance]
            .into_iter()
            .for_each(|share| *share = share.min(1.0 / RISE));
        changed(&chip, seed, &mut trials);
        unchanged(&chip, seed, &mut alarms);
        let (runs, mut rng) = (simulated::runs(&chip, PLANS, seed), rng(seed, "noise", 2));
        let slower = with_errors(&runs, |_| 0.05 + 0.01 * normal(&mut rng));
        clocks += usize::from(step(&runs, &slower).data_sets[0].cause == Some(Cause::Clock));
    }
    let mut has_passed = true;
    println!(
        "| Changed | Trials | Moved | First | Top two | Blames another | Factor off by | Interval holds |\n|{}",
        "---|".repeat(8)
    );
    for (kind, trials) in &trials {
        let count = |holds: fn(&Trial) -> bool| trials.iter().filter(|trial| holds(trial)).count();
        let counts =
            [count(|own| own.moved), count(|own| own.first), count(|own| own.top_two), count(|own| own.blames_another)];
        let error = percent(median(trials.iter().filter_map(|trial| Some((trial.factor? / RISE - 1.0).abs()))));
        let held = format!("{} of {}", count(|own| own.holds), count(|own| own.factor.is_some()));
        println!(
            "| {kind} | {} | {} | {error} | {held} |",
            trials.len(),
            counts.map(|count| count.to_string()).join(" | ")
        );
        has_passed &= !kind.starts_with("Same") || 9 * counts[1] >= 7 * trials.len();
    }
    println!(
        "\nA clock 5% slower, with 1% noise, is named on {clocks} of {chips} chips.\n\n| Unchanged | False alarms |\n|---|---|"
    );
    for (kind, alarms) in &alarms {
        let count = alarms.iter().filter(|&&alarm| alarm).count();
        println!("| {kind} | {count} of {} |", alarms.len());
        has_passed &= 20 * count <= alarms.len();
    }
    ExitCode::from(u8::from(!has_passed))
}
