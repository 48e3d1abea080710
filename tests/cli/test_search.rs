//! Choosing with no card, for either goal.

use calibrate::Manifest;
use calibrate::suggest::{Chooser, Goal};

use crate::replay::{Replay, TILING_MODEL, by_seed, cutlass, example, in_corpus, means, raw, tilings};
use crate::workdir::{Workdir, assert_mentions, records};

fn mean(seeds: u64, of_seed: impl Fn(u64) -> f64 + Sync) -> f64 {
    means(&by_seed(seeds, |seed| [of_seed(seed)]))[0]
}

#[test]
fn where_28_percent_fail_by_size_few_picks_do_after_the_first_twenty() {
    let (dir, space, mut with_model) = (Workdir::new(), tilings(), Manifest::default());
    assert!((space.failed(&space.all()) - 0.28).abs() < 0.01);
    with_model.model = Some(dir.write("model.toml", TILING_MODEL).path("model.toml").display().to_string());
    for (goal, manifest) in [(Goal::Card, &with_model), (Goal::Best, &with_model), (Goal::Best, &Manifest::default())] {
        let failed = mean(4, |seed| space.failed(&space.search(manifest, goal, None, seed, [60, 5])[20..]));
        assert!(failed <= 0.15, "{goal:?}: {failed}");
    }
}

#[test]
fn early_failures_do_not_keep_a_card_from_a_setting_that_often_runs() {
    let (dir, space, mut manifest) = (Workdir::new(), tilings(), Manifest::default());
    manifest.model = Some(dir.write("model.toml", TILING_MODEL).path("model.toml").display().to_string());
    for seed in 0..4 {
        let later = records(&space.text(&space.search(&manifest, Goal::Card, None, seed, [60, 5])[20..]));
        let deep = later.iter().filter(|row| ["3", "4"].contains(&&*row["stages"]) && row["time"] != "OOM").count();
        assert!(deep >= 8, "{seed}: {deep}");
    }
}

#[test]
fn suggest_starts_from_nothing_with_a_model_or_without_whatever_the_order_of_the_rows() {
    let (dir, space) = (Workdir::new(), tilings());
    let mut rows = space.all();
    dir.write("model.toml", TILING_MODEL).write("first.csv", space.text(&rows));
    rows.reverse();
    dir.write("second.csv", space.text(&rows))
        .write("runs.csv", space.text(&(0..4096).step_by(131).collect::<Vec<_>>()));
    for (model, runs) in [
        (&["model.toml"][..], &[][..]),
        (&[], &[]),
        (&["model.toml"], &["--runs", "runs.csv"]),
        (&[], &["--runs", "runs.csv"]),
    ] {
        for goal in ["card", "best"] {
            let [first, second] = [("first.csv", "1"), ("second.csv", "3")].map(|(table, threads)| {
                dir.ok(&[&["suggest"], model, &[table, "--goal", goal, "--threads", threads], runs].concat()).stdout
            });
            assert_eq!((records(&first).len(), &first), (10, &second));
        }
    }
    dir.ok(&["fit", "runs.csv", "--model", "model.toml", "--quick"]);
    assert_mentions(&dir.refused(&["suggest", "fits/runs.json", "first.csv"]), &["needs `--runs`", "--from"]);
}

#[test]
fn rows_that_are_being_measured_are_not_chosen_again() {
    let space = tilings();
    let chooser = Chooser::new(space.table(&space.all()), &Manifest::default(), Goal::Best, None).unwrap();
    let runs = [space.table(&(0..4096).step_by(131).collect::<Vec<_>>())];
    let rows = |pending: &[usize]| {
        chooser.choose(&runs, pending, 4, &()).unwrap().rows().iter().map(|row| row.row).collect::<Vec<_>>()
    };
    let first = rows(&[]);
    assert!(rows(&first).iter().all(|row| !first.contains(row)));
}

#[test]
fn with_no_model_a_search_goes_by_the_order_of_the_times_however_far_apart_they_are() {
    let [near, far] = [0.05, 5.0].map(|power| {
        let row = |index: u32| {
            let (a, b) = (f64::from(1 + index % 20), f64::from(1 + index / 20));
            format!("{a},{b},{}\n", (a + 53.3 / a + 0.71 * b + 97.9 / b).powf(power))
        };
        let space = Replay::new(&format!("a,b,time\n{}", String::from_iter((0..400).map(row))), "time", &[], &[]);
        space.search(&Manifest::default(), Goal::Best, None, 0, [20, 4])
    });
    assert_eq!(near, far);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn fifty_runs_of_a_real_tuning_space_beat_random_choice() {
    // Random choice scores 0.84.
    let space = Replay::read(&in_corpus("tuning-spaces/gemm_rtx_2080_ti.csv.gz"), "time", &[], &[]);
    let score = mean(6, |seed| space.score(&space.search(&raw("time", &[]), Goal::Best, None, seed, [50, 5])));
    assert!(score > 0.9, "{score}");
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn three_runs_a_problem_find_cutlass_kernels_within_one_percent() {
    let space = cutlass();
    // Single seeds fall on both sides of the bound, so this takes as many as the benchmark.
    let regret = mean(20, |seed| space.regret(&space.search(&example("cutlass"), Goal::Best, None, seed, [240, 10])));
    assert!(regret < 0.01, "{regret}");
}
