//! Does the search find the truth from priors that are off by 1e3 to 1e9, either way?
//!
//! `cargo bench --bench priors [-- DRAWS]` fits clean runs of correct models, with one prior wrong and with
//! all of them wrong. It fails unless every fit's mean error is within twice the noise.

#[path = "../tests/support/generate.rs"]
mod generate;
#[path = "../tests/support/simple.rs"]
mod simple;

use std::process::ExitCode;

use calibrate::{Manifest, Settings};
use generate::PlanConstants;
use rayon::prelude::*;
use simple::{LINE, Noise, ROOFLINE, Simple, wrong_offsets};

const NOISE: f64 = 0.02;

/// Of one draw, with all the priors wrong or with one.
type MeanError = fn(bool, u64) -> f64;

fn simple_error(model: &Simple, runs: usize, all: bool, draw: u64) -> f64 {
    let mut rng = generate::rng(draw);
    let runs = model.measure(runs, Noise::Normal(NOISE), &mut rng);
    let card = model.fit(&runs, &wrong_offsets(model.truth.len(), all, &mut rng), &Settings::quick());
    card.metrics.fit.mape.unwrap()
}

/// 400 plans. Only the coefficients with no upper bound can be so far off.
fn plan_error(all: bool, draw: u64) -> f64 {
    let mut rng = generate::rng(draw);
    let truth = PlanConstants::draw(&mut rng);
    let runs = truth.measure(&generate::plans(50, 8, &mut rng), NOISE, &mut rng);
    let mut unbounded = truth.named();
    unbounded.retain(|(name, _)| name.starts_with("c_") || ["f_fill", "f_drain"].contains(name));
    let offsets = wrong_offsets(unbounded.len(), all, &mut rng);
    let prior = |((name, truth), offset): (&(&str, f64), f64)| format!("{name}.prior = {:e}\n", truth * offset);
    let manifest = format!("[coefficients]\n{}", unbounded.iter().zip(offsets).map(prior).collect::<String>());
    let data = generate::data_set(&runs, &Manifest::parse(&manifest).unwrap());
    calibrate::fit(&data, &Settings::quick(), &()).unwrap().card.metrics.fit.mape.unwrap()
}

fn main() -> ExitCode {
    let draws = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(100);
    let models: [(&str, MeanError); 4] = [
        ("A line, 6 runs", |all, draw| simple_error(&LINE, 6, all, draw)),
        ("A line, 16 runs", |all, draw| simple_error(&LINE, 16, all, draw)),
        ("A roofline, 80 runs", |all, draw| simple_error(&ROOFLINE, 80, all, draw)),
        ("Plans, 400 runs", plan_error),
    ];
    let mut holds = true;
    println!("| Model | Wrong priors | Within twice the noise | Worst error over the noise |\n|---|---|---|---|");
    for (name, error) in models {
        for (all, which) in [(false, "one"), (true, "all")] {
            let errors: Vec<_> = (0..draws).into_par_iter().map(|draw| error(all, draw) / NOISE).collect();
            let within = errors.iter().filter(|&&error| error <= 2.0).count();
            let worst = errors.iter().copied().fold(0.0, f64::max);
            println!("| {name} | {which} | {within} of {draws} | {worst:.2} |");
            holds &= within == errors.len();
        }
    }
    ExitCode::from(u8::from(!holds))
}
