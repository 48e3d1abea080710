//! When the fit uses its ranking term, and the scores and baselines that judge it.

use calibrate::{DataSet, LossFunction, Settings};
use rand::Rng;

use crate::generate;
use crate::runs::{PLANS, read};
use crate::simple::{Noise, ROOFLINE};
use crate::test_fit::model;
use crate::workdir::{Workdir, assert_close, assert_mentions, number};

#[test]
fn ranking_picks_the_winner_that_error_alone_misses() {
    // Across problems, time rises with `y` for a reason that the model lacks. Within one, `y` is
    // nearly free, so the plan that trades `x` for `y` wins.
    let mut table = "problem,x,y,t\n".to_owned();
    for problem in 0..12 {
        let y = 20 + 10 * problem;
        let time = f64::from(30 + y);
        table += &format!("{problem},100,{y},{time}\n{problem},80,{},{}\n", y + 10, 0.9 * time);
    }
    let dir = Workdir::new();
    dir.write("runs.csv", table).write("model.toml", model("a * x + b * y", &["a", "b"], "group = ['problem']"));
    let regret = |flags: &[&str]| {
        dir.ok(&[&["fit", "runs.csv", "--model", "model.toml", "--quick"], flags].concat());
        number(&dir.card("runs")["metrics"]["fit"]["regret"])
    };
    assert_close(regret(&["--rank-weight", "0"]), 1.0 / 0.9 - 1.0, 1e-9);
    assert!(dir.card("runs")["search"]["pair_scale"].is_null());
    assert_eq!(regret(&[]), 0.0);
    assert!(dir.card("runs")["search"]["pair_scale"].is_number());
}

#[test]
fn three_in_ten_runs_slow_leave_the_coefficients_within_a_tenth() {
    for draw in 0..20 {
        let mut rng = generate::rng(draw);
        let runs = ROOFLINE.measure(120, Noise::Stragglers { spread: 0.02, share: 0.3, factor: 1.8 }, &mut rng);
        let card = ROOFLINE.fit(&runs, &ROOFLINE.fair_offsets(&mut rng), &Settings::quick());
        ROOFLINE.truth.iter().for_each(|&(name, truth)| assert_close(card.coefficients[name].value, truth, 0.1));
    }
}

#[test]
fn noise_far_above_the_pair_scale_does_not_flatten_the_fit() {
    // With a fixed scale, a huge `launch` would make every pair a tie, which costs less than a wrong order.
    let mut rng = generate::rng(1);
    let runs = ROOFLINE.measure(2000, Noise::Normal(0.7), &mut rng);
    let card = ROOFLINE.fit(&runs, &[1.0; 3], &Settings::quick());
    assert_close(card.coefficients["launch"].value, 8e-6, 0.3);
    assert_eq!(card.search.pair_scale, None);
    assert_mentions(&card.ranking_choice().unwrap(), &["left out"]);
}

#[test]
fn the_cards_loss_is_that_of_its_pair_scale() {
    let data = read(&std::fs::read_to_string(crate::generate::MODEL).unwrap(), "", PLANS).unwrap();
    let mut settings = Settings::quick();
    // No run is then left out.
    settings.loss = calibrate::Loss::Log;
    let card = calibrate::fit(&data, &settings, &()).unwrap().card;
    let loss_at = |scale| {
        LossFunction::with_pair_scale(&data, &settings, scale)
            .map(|loss| loss.evaluate(&crate::runs::values(&card)).value)
    };
    assert_close(loss_at(card.search.pair_scale).unwrap(), card.search.loss, 1e-9);
    assert!(loss_at(None).unwrap() < card.search.loss);
    assert!(loss_at(Some(0.0)).is_err());
}

/// Twelve problems of three kernels. `b` is 20% faster than `a`, except on the first three, where it is
/// 20% slower. `c` always takes twice `a`'s time. `name` gives a kernel's `id` in a problem.
fn kernels(name: fn(&str, usize) -> String) -> DataSet {
    let mut table = "problem,kernel,x,t\n".to_owned();
    for problem in 0..12 {
        let x = 100.0 * (problem + 1) as f64;
        for (kernel, factor) in [("a", 1.0), ("b", if problem < 3 { 1.2 } else { 0.8 }), ("c", 2.0)] {
            table += &format!("{problem},{},{},{}\n", name(kernel, problem), x * factor, x * factor);
        }
    }
    read(&model("c * x", &["c"], "group = ['problem']\nid = ['kernel']"), "", table).unwrap()
}

#[test]
fn the_best_single_alternative_is_chosen_on_other_problems_and_only_where_ids_recur() {
    let metrics = |data: DataSet| calibrate::fit(&data, &Settings::default(), &()).unwrap().card.metrics;
    let recurring = metrics(kernels(|kernel, _| kernel.to_owned()));
    let single = recurring.held_out.unwrap().baselines.best_single.unwrap();
    assert_close(single.regret.unwrap(), 3.0 * 0.2 / 12.0, 1e-9);
    assert_eq!((single.regret_top_5, single.mape), (Some(0.0), None));
    // On the smaller half `a` has a mean regret of 12.5% and `b` of 10%, and `b` wins all the larger half.
    assert_eq!(recurring.extrapolated.unwrap().baselines.best_single.unwrap().regret, Some(0.0));

    for name in [|kernel: &str, problem| format!("{kernel}{problem}"), |_: &str, _| "same".to_owned()] {
        assert_eq!(metrics(kernels(name)).held_out.unwrap().baselines.best_single, None);
    }
}

#[test]
fn the_folds_are_whole_problems_and_score_another_predictor_as_they_score_the_priors() {
    let mut rng = generate::rng(2);
    let mut row = |row: usize| format!("{},{},{}\n", row / 8, row + 1, rng.random_range(1.0..9.0));
    let table = "problem,x,t\n".to_owned() + &(0..96).map(&mut row).collect::<String>();
    let data = read(&model("c * x", &["c"], "group = ['problem']"), "", table).unwrap();
    let calibration = calibrate::fit(&data, &Settings::default(), &()).unwrap();
    let row_of = |run: usize| data.input_rows(run)[0].row;
    for folds in calibration.folds() {
        let mut problems: Vec<_> = folds.concat().into_iter().map(|run| row_of(run) / 8).collect();
        problems.dedup();
        assert_eq!((folds.len(), folds.concat().len(), problems.len()), (6, 96, 12));
    }
    let at_priors: Vec<_> = (0..96).map(|run| (row_of(run) + 1) as f64).collect();
    let held_out = calibration.card.metrics.held_out.as_ref().unwrap();
    assert_eq!(calibration.score_held_out(&vec![at_priors; held_out.splits]), held_out.baselines.priors);
    assert!(held_out.intervals.contains_key("regret_top_5"));
}
