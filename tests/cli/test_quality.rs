//! The quality suite's rules, on every real data set. `benches/quality.rs` prints its table.

use crate::suite::{SUITE, faults};
use crate::winners::{Band, held_out_wins};
use crate::workdir::{Workdir, corpus, number};

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn on_no_data_set_does_ranking_make_the_held_out_scores_worse() {
    for entry in &SUITE {
        let (data, _) = entry.load().unwrap();
        let mut settings = data.manifest().fit.settings();
        settings.resamples = 0;
        let held_out = calibrate::fit(&data, &settings, &()).unwrap().card.metrics.held_out.unwrap();
        assert_eq!(faults(&held_out), [""; 0], "{}", entry.name);
        assert_eq!(
            held_out.baselines.best_single.is_some(),
            ["CUTLASS", "TTNN"].contains(&entry.name),
            "{}",
            entry.name
        );
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn rows_of_unseen_groups_win_as_often_as_p_best_says() {
    for entry in SUITE.iter().filter(|entry| !entry.group.is_empty()) {
        let (data, tables) = entry.load().unwrap();
        let mut settings = data.manifest().fit.settings();
        (settings.resamples, settings.splits) = (40, 1);
        let bands = held_out_wins(&calibrate::fit(&data, &settings, &()).unwrap(), &tables, entry.group, &settings);
        assert!(bands.iter().all(Band::is_calibrated), "{}: {bands:?}", entry.name);
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn gemminis_launch_cost_is_of_the_size_of_its_shortest_runs() {
    let dir = Workdir::new();
    dir.ok(&["fit", &corpus("gemmini/rtl_128.csv"), "--model", &corpus("gemmini/model.toml"), "--quick"]);
    // The shortest run takes 1,222 cycles.
    assert!(number(&dir.card("rtl_128")["coefficients"]["c_launch"]["value"]) < 5.0 * 1222.0);
}
