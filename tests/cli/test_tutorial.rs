//! The tutorial's commands, run as they are written.

use std::path::Path;
use std::process::Command;

use crate::workdir::{Workdir, assert_mentions, number, repo};

#[test]
fn the_tutorial_runs_and_ends_with_a_better_model_as_source() {
    let page = std::fs::read_to_string(repo("docs/tutorial.md")).unwrap();
    let script: String = page.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap()).collect();
    let dir = Workdir::new();
    for file in ["measurements/ttsim-wormhole/plans.csv", "measurements/ttsim-wormhole/calibrate.toml"] {
        dir.write(file, std::fs::read(repo(file)).unwrap());
    }
    let binaries = Path::new(env!("CARGO_BIN_EXE_calibrate")).parent().unwrap().display();
    let path = format!("{binaries}:{}", std::env::var("PATH").unwrap());
    let output =
        Command::new("sh").args(["-ec", &script]).env("PATH", path).current_dir(dir.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let [before, after] = ["before", "after"].map(|folder| {
        serde_json::from_str::<serde_json::Value>(&dir.read(&format!("tutorial/{folder}/ttsim-wormhole.json"))).unwrap()
    });
    assert!(number(&after["metrics"]["held_out"]["mape"]) < 0.8 * number(&before["metrics"]["held_out"]["mape"]));
    assert!(dir.path("tutorial/before/ttsim-wormhole/index.html").exists());
    assert_mentions(&dir.read("tutorial/cost.rs"), &[after["digests"]["card"].as_str().unwrap()]);
}
