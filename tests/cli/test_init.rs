//! The commands that start a project: `init`, `completions` and `schema`.

use crate::workdir::{Workdir, assert_mentions, assert_only_the_fit_meets, number, repo};

#[test]
fn a_new_project_fits_at_once_and_credits_its_runs() {
    let dir = Workdir::new();
    assert_mentions(&dir.ok(&["init"]).stdout, &["models/roofline.toml", "calibrate fit measurements/"]);
    dir.ok(&["fit", "measurements/", "--splits", "1", "--resamples", "20"]);
    let card = dir.card("sample");
    assert_eq!(card["runs"]["read"], 88);
    // The published peak is 4,096 operations a cycle on each of 64 cores at 1 GHz, over four passes.
    let share_of_peak = number(&card["coefficients"]["flops[HiFi4]"]["value"]) / (4096.0 * 64e9 / 4.0);
    assert!((0.7..1.1).contains(&share_of_peak), "{share_of_peak}");
    assert_only_the_fit_meets(&card, |scores| number(&scores["mape"]) < 0.1);
    assert_mentions(&dir.read("measurements/sample/README.md"), &["Tenstorrent", "Apache"]);
}

#[test]
fn init_writes_nothing_where_it_would_overwrite_a_file() {
    let dir = Workdir::new();
    dir.write("chip/models/roofline.toml", "mine").write("other/notes.txt", "mine");
    assert_mentions(&dir.refused(&["init", "chip"]), &["roofline.toml", "nothing was written"]);
    assert_eq!(dir.read("chip/models/roofline.toml"), "mine");
    assert!(!dir.path("chip/measurements").exists());
    dir.ok(&["init", "other"]);
    assert_eq!(dir.read("other/notes.txt"), "mine");
}

#[test]
fn completions_know_the_commands_and_flags() {
    let dir = Workdir::new();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        assert_mentions(&dir.ok(&["completions", shell]).stdout, &["predict", "rank-weight"]);
    }
    assert_mentions(&dir.refused(&["completions", "cmd"]), &["bash"]);
}

#[test]
fn the_committed_schemas_are_current() {
    for kind in ["card", "model", "manifest"] {
        let path = format!("schemas/{kind}.schema.json");
        let is_current = Workdir::new().ok(&["schema", kind]).stdout == std::fs::read_to_string(repo(&path)).unwrap();
        assert!(is_current, "run: calibrate schema {kind} > {path}");
    }
}
