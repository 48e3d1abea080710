//! The tutorial's commands, run as they are written.

use std::path::Path;
use std::process::Command;

use crate::workdir::{Workdir, assert_close, assert_mentions, number, repo};

#[test]
fn the_tutorial_runs_and_its_cards_are_as_it_says() {
    let page = std::fs::read_to_string(repo("docs/tutorial.md")).unwrap();
    let script: String = page.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap()).collect();
    let dir = Workdir::new();
    for plans in ["measurements/wormhole-plans/plans.csv", "measurements/tilesim/plans.csv"] {
        dir.write(plans, std::fs::read(repo(plans)).unwrap());
    }
    let binaries = Path::new(env!("CARGO_BIN_EXE_calibrate")).parent().unwrap().display();
    let path = format!("{binaries}:{}", std::env::var("PATH").unwrap());
    let output =
        Command::new("sh").args(["-ec", &script]).env("PATH", path).current_dir(dir.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let [raw, chip, simulated, better] = ["raw/chip", "fits/chip", "first/simulated", "fits/simulated"]
        .map(|card| serde_json::from_str::<serde_json::Value>(&dir.read(&format!("tutorial/{card}.json"))).unwrap());
    let score = |card: &serde_json::Value, name: &str| number(&card["metrics"]["held_out"][name]);
    assert!(score(&chip, "regret") < score(&raw, "regret") && score(&chip, "mape") < score(&raw, "mape"));
    assert_ne!(chip["matrix_rates"]["HiFi2"]["per_cycle"]["provenance"], "Measured");
    assert_eq!(simulated["coefficients"]["f_fill"]["status"], "fitted");
    assert_close(number(&better["coefficients"]["c_reload_tiles_cost"]["value"]), 14.0, 0.05);
    assert_mentions(&dir.read("tutorial/reports/chip/index.html"), &["What to measure next", "Residuals"]);
    assert_mentions(&dir.read("tutorial/cost.rs"), &[chip["digests"]["card"].as_str().unwrap()]);
}
