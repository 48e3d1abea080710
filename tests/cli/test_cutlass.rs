//! The CUTLASS example, on the profiler's own files.

use serde_json::Value;

use crate::workdir::{Workdir, assert_only_the_fit_meets, corpus, finding, number, repo};

fn card(manifest: &str) -> Value {
    let (dir, runs, manifest) = (Workdir::new(), corpus("cutlass"), repo(&format!("examples/cutlass/{manifest}")));
    dir.ok(&["fit", &runs, "--manifest", &manifest, "--resamples", "0"]);
    let card = dir.card("cutlass");
    // 80 problems of 121 kernels, of which one always fails.
    assert_eq!(card["runs"]["read"], 80 * 121);
    assert_eq!(card["runs"]["used"], 80 * 120);
    assert_eq!(card["runs"]["groups"], 80);
    assert_eq!(card["runs"]["dropped"]["zero_time"], 80);
    card
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn the_examples_model_chooses_and_times_unseen_problems() {
    let card = card("calibrate.toml");
    assert_only_the_fit_meets(&card, |scores| number(&scores["regret"]) <= 0.03 && number(&scores["mape"]) <= 0.20);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn the_built_in_gemm_owns_up_to_the_warp_shapes_that_it_cannot_see() {
    let card = card("gemm.toml");
    assert!(number(&card["metrics"]["held_out"]["regret"]) > 0.5);
    // No constants make up for that, so the fit is no better than the priors.
    assert_eq!(card["verdict"]["grade"], "reject");
    assert!(finding(&card, "indistinguishable").is_some() && finding(&card, "poor_fit").is_some());
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn a_factor_for_each_kernel_and_a_few_terms_halve_the_error_without_the_profilers_rates() {
    let runs = corpus("cutlass");
    let manifest = repo("examples/cutlass/calibrate.toml");
    let output = Workdir::new().ok(&["propose", &runs, "--manifest", &manifest, "--max-terms", "15", "--json"]);
    let proposal: Value = serde_json::from_str(&output.stdout).unwrap();
    let left_out = proposal["left_out"].as_array().unwrap().iter().map(|left| left["column"].as_str().unwrap());
    let mut left_out: Vec<_> = left_out.collect();
    left_out.sort_unstable();
    assert_eq!(left_out, ["Disposition", "GB/s", "GFLOPs", "Runtime"]);
    assert!(proposal["changes"][0]["lines"][0].as_str().unwrap().contains(r#"per = "Operation""#));
    assert_eq!(proposal["stopped_at_max_terms"], false);
    let unseen = &proposal["unseen"];
    assert_eq!(unseen["method"], "held_back");
    assert!(number(&unseen["after"]["mape"]) <= 0.10 && number(&unseen["after"]["regret"]) <= 0.03, "{unseen}");
}
