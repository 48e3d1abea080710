//! The tutorial's commands, run as they are written.

use std::path::Path;
use std::process::Command;

use crate::simulated::tilesim::hardware::Hardware;
use crate::workdir::{Workdir, assert_close, assert_mentions, repo, unwrapped};

#[test]
fn the_tutorial_finds_the_simulators_constants_and_the_one_that_moved() {
    let page = std::fs::read_to_string(repo("docs/tutorial.md")).unwrap();
    let blocks = page.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap());
    // The binaries of this build stand in for the installed ones. `tests/manual/commands.py` runs that line too.
    let lines = blocks.flat_map(str::lines).filter(|line| !line.starts_with("cargo install "));
    let script = lines.collect::<Vec<_>>().join("\n");
    let dir = Workdir::new();
    for file in ["examples/tilesim/hardware.toml", "examples/tilesim/compiler.yaml"] {
        dir.write(file, std::fs::read(repo(file)).unwrap());
    }
    let binaries = Path::new(env!("CARGO_BIN_EXE_calibrate")).parent().unwrap();
    // A plain `cargo test` has built it already.
    if !binaries.join("examples/tilesim").exists() {
        Command::new(env!("CARGO")).args(["build", "--example", "tilesim"]).current_dir(repo("")).status().unwrap();
    }

    let path = format!("{0}:{0}/examples:{1}", binaries.display(), std::env::var("PATH").unwrap());
    let output =
        Command::new("sh").args(["-ec", &script]).env("PATH", path).current_dir(dir.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let (file, chip) = (dir.read("tutorial/compiler.yaml"), Hardware::default());
    let written = |key: &str| {
        let line = file.lines().find_map(|line| line.trim_start().strip_prefix(&format!("{key}: "))).unwrap();
        line.split(' ').next().unwrap().parse::<f64>().unwrap()
    };
    chip.matrix_rates.iter().for_each(|(fidelity, &rate)| assert_close(written(&fidelity.to_string()), rate, 0.01));
    assert_close(written("read_gb_per_s"), chip.streams.read * chip.dram.peak_bytes_per_s / 1e9, 0.01);
    for (key, truth) in [
        ("append_share", chip.streams.append),
        ("fill", chip.engines.f_fill),
        ("drain", chip.engines.f_drain),
        ("pack_overlap", chip.compute.pack_overlap),
        ("engine_balance", chip.engines.engine_balance),
    ] {
        assert_close(written(key), truth, 0.15);
    }
    assert_eq!([written("pack_cycles"), written("launch_cycles")], [chip.compute.pack_tile, 1000.0]);
    assert_mentions(
        &unwrapped(&String::from_utf8_lossy(&output.stdout)),
        &["c_pack likeliest ×1.1", "Something moved."],
    );
}
