//! How often the audit passes clean runs, and finds a planted fault. `cargo bench --bench audit` prints its tables.

#[path = "../tests/support/faults.rs"]
mod faults;
#[path = "../tests/support/generate.rs"]
mod generate;
#[path = "../tests/support/simple.rs"]
mod simple;

use calibrate::FindingKind;
use calibrate::internal::text::percent;
use faults::{Fault, audits, clean_audits, passes_check};
use simple::{LINE, ROOFLINE};

const DRAWS: u64 = 200;

fn share(audits: &[Vec<FindingKind>], holds: impl Fn(&[FindingKind]) -> bool) -> f64 {
    audits.iter().filter(|kinds| holds(kinds)).count() as f64 / audits.len() as f64
}

fn main() {
    println!("| Repeats | `check` passes | In the worst setting | Any of the three findings |\n|---|---|---|---|");
    for repeats in [1, 2, 3, 5, 30, 100] {
        let (mut all, mut worst) = (Vec::new(), 1.0f64);
        for (model, runs) in [(&LINE, 8), (&LINE, 24), (&ROOFLINE, 12), (&ROOFLINE, 48), (&ROOFLINE, 200)] {
            for spread in [0.005, 0.02, 0.05, 0.1] {
                let audits = clean_audits(model, DRAWS, runs, repeats, spread);
                worst = worst.min(share(&audits, passes_check));
                all.extend(audits);
            }
        }
        let faults = [FindingKind::TimeLimit, FindingKind::CoarseTimer, FindingKind::LackOfFit];
        let blamed = share(&all, |kinds| kinds.iter().any(|kind| faults.contains(kind)));
        println!("| {repeats} | {} | {} | {} |", percent(share(&all, passes_check)), percent(worst), percent(blamed));
    }

    println!("\n| Fault | Finding | Found in 40 runs | In 200 runs |\n|---|---|---|---|");
    let planted = [
        ("Half the runs are stopped", &LINE, Fault::TimeLimit(0.5)),
        ("One run in eight is stopped", &ROOFLINE, Fault::TimeLimit(0.125)),
        ("Times are rounded up to 10 us; the launch cost is 8", &ROOFLINE, Fault::CoarseTimer(1e-5)),
        ("Times are rounded up to 2 us", &ROOFLINE, Fault::CoarseTimer(2e-6)),
        ("The terms add, and the model takes their `max`", &ROOFLINE, Fault::SumNotMax),
        ("The bandwidth halves above 30 MB", &ROOFLINE, Fault::Cliff(3e7)),
        ("Two runs in three are 1.5 times slow", &ROOFLINE, Fault::SlowBatch(1.5)),
    ];
    for (name, model, fault) in planted {
        let found = [40, 200].map(|runs| {
            let audits = audits(model, DRAWS, |rng| fault.measure(model, runs, rng));
            percent(share(&audits, |kinds| kinds.contains(&fault.kind())))
        });
        println!("| {name} | `{}` | {} |", fault.kind(), found.join(" | "));
    }
}
