//! The quality suite's rules, on every real data set. `benches/quality.rs` prints its table.

use crate::folds::only_for_folds;
use crate::outside;
use crate::suite::{RAW, SUITE, faults};
use crate::winners::{Outcomes, held_out_outcomes};
use crate::workdir::{Workdir, corpus, number};

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn on_every_data_set_the_correction_helps_and_ranking_does_no_harm() {
    for entry in &SUITE {
        let (data, _) = entry.load().unwrap();
        let mut settings = data.manifest().fit.settings();
        (settings.resamples, settings.splits) = (0, 3);
        let metrics = calibrate::fit(&data, &settings, &()).unwrap().card.metrics;
        assert_eq!(faults(&metrics), [""; 0], "{}", entry.name);
        let held_out = metrics.held_out.unwrap();
        // Two formulas are within 2% by themselves, and six problems are too few to learn a correction from.
        let share = if ["DDR4", "tilesim", "Wormhole plans"].contains(&entry.name) { 1.0 } else { 0.85 };
        let bar = share * held_out.formula_scores().mape.unwrap();
        assert!(held_out.scores.mape.unwrap() <= bar, "{}: {:?}", entry.name, held_out.scores);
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
fn on_other_problems_every_card_has_the_error_and_the_intervals_that_it_claims() {
    let checked = SUITE.iter().chain(&RAW).map(|entry| (entry.name, outside::check(entry, 0).unwrap()));
    let faulty: Vec<_> = checked.filter(|(_, outside)| !outside.faults().is_empty()).collect();
    assert!(faulty.is_empty(), "{faulty:?}");
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn rows_of_unseen_groups_win_and_lie_in_their_intervals_as_often_as_the_card_says() {
    for entry in SUITE.iter().filter(|entry| !entry.group.is_empty()) {
        let (data, tables) = entry.load().unwrap();
        let mut settings = data.manifest().fit.settings();
        (settings.resamples, settings.splits) = (40, 1);
        let all = held_out_outcomes(&only_for_folds(&data), &tables, entry.group, &settings);
        assert!(all.iter().all(Outcomes::are_as_promised), "{}: {all:?}", entry.name);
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
