//! Does `plan` find a simulated chip's true constants, and do its intervals hold them where its formula is only approximate?
//!
//! `cargo bench --bench constants [-- CHIPS]` fits 240 plans from each of several chips of each design. It fails if under
//! nine in ten intervals hold, if most rates are not `Measured`, or if `--quick` claims more than the full fit.

#[path = "../tests/support/simulated.rs"]
mod simulated;

use std::process::ExitCode;

use calibrate::internal::text::percent;
use simulated::{Claim, DESIGNS, determined, held, mean_error};

const PLANS: usize = 240;

fn print_row(name: &str, claims: &[Vec<Claim>; 2]) {
    let cells = claims.each_ref().map(|claims| {
        let (held, intervals) = held(claims);
        format!("{} | {} of {} | {held} of {intervals}", percent(mean_error(claims)), determined(claims), claims.len())
    });
    println!("| {name} | {} |", cells.join(" | "));
}

fn main() -> ExitCode {
    let chips: u64 = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(5);
    println!(
        "| Design | Constants' error | `fitted` | Hold | Rates' error | `Measured` | Hold |\n|{}",
        "---|".repeat(7)
    );
    let (mut all, mut overclaimed) = ([Vec::new(), Vec::new()], Vec::new());
    for (index, design) in (0..).zip(DESIGNS) {
        let mut claims = [Vec::new(), Vec::new()];
        for seed in 1000 * index..1000 * index + chips {
            let chip = simulated::chip(design, seed);
            let runs = simulated::runs(&chip, PLANS, seed);
            let (card, quick) = (simulated::fit(&runs), simulated::quick_fit(&runs));
            claims[0].extend(simulated::constants(&card, &chip));
            claims[1].extend(simulated::rates(&card, &chip));
            let placed = |name| format!("`{name}` ({}, seed {seed})", design.0);
            overclaimed.extend(simulated::overclaimed(&quick, &card).into_iter().map(placed));
        }
        print_row(design.0, &claims);
        all.iter_mut().zip(claims).for_each(|(all, claims)| all.extend(claims));
    }
    print_row("All", &all);
    overclaimed.iter().for_each(|claim| println!("Determined only with `--quick`: {claim}"));
    let hold = all.iter().map(|claims| held(claims)).all(|(held, intervals)| 10 * held >= 9 * intervals);
    ExitCode::from(u8::from(!hold || 2 * determined(&all[1]) <= all[1].len() || !overclaimed.is_empty()))
}
