//! The tutorial's commands, run as they are written.

use std::path::Path;
use std::process::Command;

use crate::workdir::{Workdir, assert_mentions, number, repo};

#[test]
fn the_tutorial_runs_and_ends_with_a_better_model_that_passes_its_gate() {
    let page = std::fs::read_to_string(repo("docs/tutorial.md")).unwrap();
    let script: String = page.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap()).collect();
    let dir = Workdir::new();
    let plans = "measurements/ttsim-wormhole/plans.csv";
    dir.write(plans, std::fs::read(repo(plans)).unwrap());
    let binaries = Path::new(env!("CARGO_BIN_EXE_calibrate")).parent().unwrap().display();
    let path = format!("{binaries}:{}", std::env::var("PATH").unwrap());
    let output =
        Command::new("sh").args(["-ec", &script]).env("PATH", path).current_dir(dir.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let [raw, first, last] = ["raw", "first", "fits"].map(|folder| {
        serde_json::from_str::<serde_json::Value>(&dir.read(&format!("tutorial/{folder}/plans.json"))).unwrap()
    });
    let score = |card: &serde_json::Value, name: &str| number(&card["metrics"]["held_out"][name]);
    assert!(score(&first, "regret") < score(&raw, "regret") && score(&first, "mape") > score(&raw, "mape"));
    assert!(score(&last, "mape") < 0.8 * score(&first, "mape"));
    assert_mentions(&dir.read("tutorial/first/plans/index.html"), &["What to measure next", "The errors follow"]);
    assert_mentions(&dir.read("tutorial/cost.rs"), &[last["digests"]["card"].as_str().unwrap()]);
}
