//! Replays `--goal best` on fully measured tuning spaces, on CUTLASS's many problems, and on a space with failures.
//!
//! `cargo bench --bench search` prints the scores as tables. `-- --json FILE` also writes those of the tuning spaces, which
//! `benches/search_peer.py` sets beside other tuners'. `--only spaces|seeds|groups|failures` runs one part.

#[path = "../tests/support/replay.rs"]
mod replay;

use calibrate::suggest::Goal;
use calibrate::{Card, Manifest};
use replay::{CUTLASS_GROUP, Replay, by_seed, data_set, example, in_corpus, means, raw};
use serde_json::json;

const SEEDS: u64 = 20;
const SIZES: [usize; 4] = [25, 50, 100, 200];
const BATCH: usize = 5;
/// Each space, and the other GPU's that its search may start from.
const SPACES: [(&str, &str, &str); 4] = [
    ("Convolution, A100", "tuning-spaces/convolution_a100.csv.gz", "tuning-spaces/convolution_a4000.csv.gz"),
    ("Convolution, A6000", "tuning-spaces/convolution_a6000.csv.gz", "tuning-spaces/convolution_a4000.csv.gz"),
    ("Convolution, MI250X", "tuning-spaces/convolution_mi250x.csv.gz", "tuning-spaces/convolution_a4000.csv.gz"),
    ("GEMM, 2080 Ti", "tuning-spaces/gemm_rtx_2080_ti.csv.gz", "kernel-tuner/gemm_rtx_3090.csv.gz"),
];

fn flag(name: &str) -> Option<String> {
    std::env::args().skip_while(|argument| argument != name).nth(1)
}

fn quick_card(path: &str) -> Card {
    let data = data_set(&in_corpus(path), &raw("time", &[]));
    let mut settings = data.manifest().fit.settings();
    settings.quick = true;
    calibrate::fit(&data, &settings, &()).unwrap().card
}

fn spaces() {
    let most = flag("--runs").map_or(SIZES[3], |runs| runs.parse().unwrap());
    println!(
        "| Space | Search | {} |\n|---|---|{}",
        SIZES.map(|size| size.to_string()).join(" | "),
        "--:|".repeat(SIZES.len())
    );
    let mut curves = Vec::new();
    for (name, path, other) in SPACES {
        let (space, start) = (Replay::read(&in_corpus(path), "time", &[], &[]), quick_card(other));
        let mut ways =
            vec![("calibrate", raw("time", &[]), None), ("from another GPU", raw("time", &[]), Some(&start))];
        ways.extend(name.starts_with("GEMM").then(|| ("with a formula", example("kernel-tuner"), None)));
        for (way, manifest, start) in ways {
            let scores = means(&by_seed(SEEDS, |seed| {
                let chosen = space.search(&manifest, Goal::Best, start, seed, [most, BATCH]);
                SIZES.map(|size| chosen.get(..size).map_or(f64::NAN, |rows| space.score(rows)))
            }));
            println!("| {name} | {way} | {} |", scores.map(|score| format!("{score:.3}")).join(" | "));
            curves.push(json!({ "space": name, "path": path, "search": way, "scores": scores }));
        }
    }
    if let Some(path) = flag("--json") {
        std::fs::write(path, json!({ "seeds": SEEDS, "sizes": SIZES, "curves": curves }).to_string()).unwrap();
    }
}

/// A cold start on other seeds, and more of them.
fn seeds() {
    const FIRST: u64 = 2000;
    println!("\n| Seeds from {FIRST} | 25 | 50 |\n|---|--:|--:|");
    for (name, path, _) in SPACES {
        let space = Replay::read(&in_corpus(path), "time", &[], &[]);
        let [early, late] = means(&by_seed(5 * SEEDS, |seed| {
            let chosen = space.search(&raw("time", &[]), Goal::Best, None, FIRST + seed, [50, BATCH]);
            [space.score(&chosen[..25]), space.score(&chosen)]
        }));
        println!("| {name} | {early:.3} | {late:.3} |");
    }
}

fn groups() {
    const PROBLEMS: usize = 80;
    let space = replay::cutlass();
    println!("\n| CUTLASS: regret at runs a problem | 1 | 2 | 3 | 3, best to worst seed |\n|---|--:|--:|--:|--:|");
    for (way, manifest) in
        [("With the example's formula", example("cutlass")), ("With no model", raw("Runtime", &CUTLASS_GROUP))]
    {
        let regrets = by_seed(SEEDS, |seed| {
            let chosen = space.search(&manifest, Goal::Best, None, seed, [3 * PROBLEMS, 2 * BATCH]);
            [1, 2, 3].map(|each| space.regret(&chosen[..each * PROBLEMS]))
        });
        let percent = |regret: f64| format!("{:.2}%", 100.0 * regret);
        let [best, worst] =
            [f64::min, f64::max].map(|pick| regrets.iter().map(|of_seed| of_seed[2]).reduce(pick).unwrap());
        println!("| {way} | {} | {} to {} |", means(&regrets).map(percent).join(" | "), percent(best), percent(worst));
    }
}

fn failures() {
    let (space, folder) = (replay::tilings(), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("model.toml"), replay::TILING_MODEL).unwrap();
    let mut with_model = Manifest::default();
    with_model.model = Some(folder.path().join("model.toml").display().to_string());
    let all = 100.0 * space.failed(&space.all());
    println!("\n| {all:.0}% fail | Picks 21 to 60 that fail | Score |\n|---|--:|--:|");
    for goal in [Goal::Card, Goal::Best] {
        for (way, manifest) in [("a formula", &with_model), ("no model", &Manifest::default())] {
            let [failed, score] = means(&by_seed(SEEDS, |seed| {
                let chosen = space.search(manifest, goal, None, seed, [60, BATCH]);
                [space.failed(&chosen[20..]), space.score(&chosen)]
            }));
            println!("| {goal:?}, with {way} | {:.1}% | {score:.3} |", 100.0 * failed);
        }
    }
}

fn main() {
    let parts: [(&str, fn()); 4] = [("spaces", spaces), ("seeds", seeds), ("groups", groups), ("failures", failures)];
    parts.into_iter().filter(|(name, _)| flag("--only").is_none_or(|only| only == *name)).for_each(|(_, part)| part());
}
