//! Held out means held out: no score rests on a time that it is a score of, and noise earns nothing.

use calibrate::{Calibration, Card, DataSet, Grade, Manifest, Settings, Table};
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use crate::generate::{log_uniform, noise, rng};
use crate::workdir::{Workdir, assert_close, assert_mentions, number, records, repo, unwrapped};

const LINE: &str = "name = 'line'\nmeasured = 'us'\ngroup = ['n']\npredict = 'call + item * n'\n\
                    coefficients = { call.prior = 5, item.prior = 0.01 }\n";

/// A table with a row for each of `rows`.
fn table(header: &str, rows: impl IntoIterator<Item = String>) -> String {
    std::iter::once(header.to_owned()).chain(rows).map(|line| line + "\n").collect()
}

fn read(text: &str, manifest: &Manifest) -> DataSet {
    DataSet::from_table("runs", &Table::from_bytes("runs", text.into()).unwrap().into(), manifest).unwrap()
}

fn with_line(manifest: &str) -> Manifest {
    Manifest::parse(manifest).unwrap().with_model(&calibrate::Model::parse(LINE, "line").unwrap())
}

/// One split, and no resampling.
fn fit(data: &DataSet, start: Option<&Card>) -> Calibration {
    let mut settings = data.manifest().fit.settings();
    (settings.splits, settings.resamples) = (1, 0);
    calibrate::fit_from(start, data, &settings, &()).unwrap()
}

fn error(card: &Card) -> f64 {
    card.metrics.held_out.as_ref().unwrap().scores.mape.unwrap()
}

/// Twenty-four sizes, each with four tiles of two kinds. The line lacks the tile's cost and the kind's. `changed` scales the
/// times of one size.
fn tiled(seed: u64, changed: (usize, f64)) -> String {
    let mut rng = rng(seed);
    let mut rows = Vec::new();
    for problem in 0..24 {
        let n = (200.0 * 1.25f64.powi(problem as i32)).round();
        for (tile, kind) in [(8.0, "a"), (16.0, "b"), (32.0, "a"), (64.0, "b")] {
            let time = (5.0 + 0.01 * n + 0.4 * n / tile) * if kind == "a" { 1.0 } else { 1.4 } * noise(&mut rng, 0.03);
            // Each run by a factor of its own, so that the order changes too.
            let factor = if problem == changed.0 { changed.1.powf(tile / 64.0) } else { 1.0 };
            rows.push(format!("{n},{tile},{kind},{}", time * factor));
        }
    }
    table("n,tile,kind,us", rows)
}

#[test]
fn changing_a_held_out_problems_times_changes_no_prediction_for_it() {
    let (corrected, draft) =
        (with_line("fit.correct = true"), Manifest::parse("measured = 'us'\ngroup = ['n']").unwrap());
    let other_chip = |manifest: &Manifest| fit(&read(&tiled(9, (0, 1.0)).replace(",a,", ",c,"), manifest), None).card;
    let routes = [
        ("formula", with_line("id = ['tile']"), None),
        ("correction", corrected.clone(), None),
        ("draft", draft.clone(), None),
        ("from a corrected card", corrected.clone(), Some(other_chip(&corrected))),
        ("from a draft", draft.clone(), Some(other_chip(&draft))),
    ];
    for (seed, (route, manifest, start)) in (0..).zip(routes) {
        let (problem, factor) = (rng(seed).random_range(0..24), log_uniform(&mut rng(seed), 1.3, 2.0));
        let [before, after] = [1.0, factor].map(|factor| {
            let calibration = fit(&read(&tiled(seed, (problem, factor)), &manifest), start.as_ref());
            assert_eq!(calibration.card.correction.is_some(), route != "formula", "{route}");
            let mut by_row = vec![0.0; 96];
            (0..96).for_each(|run| by_row[calibration.data.input_rows(run)[0].row] = calibration.held_out()[run]);
            by_row
        });
        let own = 4 * problem..4 * problem + 4;
        assert_eq!(before[own.clone()], after[own], "{route}");
        assert_ne!(before, after, "{route}: the other folds do see the change");
    }
}

#[test]
fn a_proposals_figures_rest_on_no_held_out_time() {
    // The mean error moves by just what the changed problem's own errors do, where a third of the problems are held back.
    let runs = |changed: Option<(usize, f64)>| {
        let mut rng = rng(0);
        let row = |run: usize| {
            let (problem, hops) = (run / 21, (run % 21) as f64);
            let n = (100.0 * 1.05f64.powi(problem as i32)).round();
            let factor = changed.filter(|changed| changed.0 == problem).map_or(1.0, |changed| changed.1);
            format!("{n},{hops},{}", factor * (5.0 + 0.01 * n + 2.0 * hops) * noise(&mut rng, 0.02))
        };
        read(&table("n,hops,us", (0..2100).map(row)), &with_line(""))
    };
    let proposed = |changed| {
        let mut options = calibrate::propose::Options::default();
        options.max_terms = 1;
        let proposal = calibrate::propose::propose(&runs(changed), &Settings::default(), &options, &()).unwrap();
        assert_eq!(proposal.changes.len(), 1);
        (proposal.unseen.after.mape.unwrap(), proposal.unseen.runs as f64)
    };
    let (unchanged, held) = proposed(None);
    let is_held = |&problem: &usize| proposed(Some((problem, 0.5))).0 > unchanged + 10.0 / held;
    let problem = (0..100).find(is_held).unwrap();
    // With its predictions p fixed, its errors p / (f t) - 1 are linear in 1 / f.
    let [half, third, quarter] = [2.0, 3.0, 4.0].map(|inverse| proposed(Some((problem, 1.0 / inverse))).0);
    assert_close(quarter - third, third - half, 1e-9);
}

/// Shapes in four layouts that hardly differ, with three tiles. Each shape has a factor that no column explains.
fn twins(shapes: usize, rng: &mut ChaCha8Rng) -> String {
    let mut rows = Vec::new();
    for _ in 0..shapes {
        let ([m, n], own) = ([(); 2].map(|()| log_uniform(rng, 64.0, 8192.0).round()), noise(rng, 0.15));
        for (layout, tile) in (0..4).flat_map(|layout| [16.0, 32.0, 64.0].map(|tile| (layout, tile))) {
            rows.push(format!("{m},{n},{layout},{tile},{}", (4.0 + 1e-3 * m * n / tile) * own * noise(rng, 0.005)));
        }
    }
    table("m,n,layout,tile,us", rows)
}

#[test]
fn near_twins_go_out_together_so_the_claim_and_the_intervals_hold_on_new_shapes() {
    let (dir, mut rng) = (Workdir::new(), rng(1));
    dir.write("runs.csv", twins(30, &mut rng)).write("new.csv", twins(100, &mut rng));
    dir.ok(&["fit", "runs.csv", "--measured", "us", "--group", "m,n,layout", "--splits", "2"]);
    // The mean size of a normal log error of 0.15 is 0.12.
    assert_close(number(&dir.card("runs")["metrics"]["held_out"]["mape"]), 0.12, 0.3);
    let rows = records(&dir.ok(&["predict", "fits/runs.json", "new.csv"]).stdout);
    let cell = |row: usize, name: &str| rows[row][name].parse::<f64>().unwrap();
    let inside = (0..rows.len()).filter(|&row| (cell(row, "low")..=cell(row, "high")).contains(&cell(row, "us")));
    assert!(inside.count() as f64 > 0.88 * rows.len() as f64);
}

#[test]
fn a_card_cannot_vouch_for_its_own_runs_or_for_some_of_them_or_for_them_measured_again() {
    let all = std::fs::read_to_string(repo("measurements/scalesim-systolic/gemm_rows.csv")).unwrap();
    let manifest = Manifest::parse("model = 'gemm'\nfit.correct = true").unwrap();
    let (data, first) = (read(&all, &manifest), |rows: usize| {
        all.lines().take(1 + rows).map(|line| format!("{line}\n")).collect::<String>()
    });
    let mut in_other_unit = manifest.clone();
    in_other_unit.columns.insert("cycles".to_owned(), "1.5 * cycles + mod(m + lanes, 7)".to_owned());
    let cold = fit(&data, None).card;
    for (name, runs) in
        [("the same", data.clone()), ("half", read(&first(96), &manifest)), ("again", read(&all, &in_other_unit))]
    {
        let mut settings = manifest.fit.settings();
        (settings.splits, settings.resamples) = (1, 20);
        let start = calibrate::fit(&runs, &settings, &()).unwrap().card;
        let warm = fit(&data, Some(&start)).card;
        assert!(warm.from.as_ref().unwrap().may_have_seen, "{name}");
        assert_eq!((error(&warm), warm.verdict.grade), (error(&cold), cold.verdict.grade), "{name}");
    }
}

#[test]
fn a_card_of_other_problems_is_credited_even_where_it_predicts_the_runs_but_for_a_factor() {
    let sweep = |sizes: &[f64], speed: f64| {
        let mut rng = rng(0);
        let runs = sizes.iter().flat_map(|&m| [16.0, 32.0, 64.0].map(|tile: f64| (m, tile)));
        let time = |m: f64, tile: f64| (4.0 + 0.1 * m / tile + 0.2 * tile) / speed;
        let rows: Vec<_> =
            runs.map(|(m, tile)| format!("{m},{tile},{}", time(m, tile) * noise(&mut rng, 0.02))).collect();
        read(&table("m,tile,us", rows), &Manifest::parse("measured = 'us'\ngroup = ['m']").unwrap())
    };
    let old: Vec<_> = (0..14).map(|step| (64.0 * 1.6f64.powi(step)).round()).collect();
    let start = calibrate::fit(&sweep(&old, 1.0), &Settings::default(), &()).unwrap().card;
    let was_doubted = |sizes: &[f64]| fit(&sweep(sizes, 2.0), Some(&start)).card.from.unwrap().may_have_seen;
    assert!(was_doubted(&old[4..10]));
    assert!(!was_doubted(&Vec::from_iter(old[4..10].iter().map(|size| (1.26 * size).round()))));
}

/// A hundred times that follow none of six columns.
fn pure_noise(seed: u64) -> String {
    let mut rng = rng(seed);
    let mut row = |_| {
        [(); 6].map(|()| rng.random_range(10..1000).to_string()).join(",")
            + &format!(",{}", 100.0 * noise(&mut rng, 0.3))
    };
    table("a,b,c,d,e,f,us", (0..100).map(&mut row))
}

#[test]
fn pure_noise_earns_no_skill_even_from_a_card_that_has_learned_it_by_heart() {
    for seed in 0..3 {
        let data = read(&pure_noise(seed), &Manifest::parse("measured = 'us'").unwrap());
        let mut quick = data.manifest().fit.settings();
        quick.quick = true;
        let by_heart = calibrate::fit(&data, &quick, &()).unwrap().card;
        for card in [None, Some(&by_heart)].map(|start| fit(&data, start).card) {
            // The mean size of a normal log error of 0.3 is 0.24.
            assert!(error(&card) > 0.2 && card.correction.is_none() && card.verdict.grade == Grade::Reject, "{seed}");
        }
    }
}

#[test]
fn noise_columns_and_a_noise_label_are_not_kept_beside_a_real_one() {
    for seed in 0..10 {
        let mut rng = rng(seed);
        let row = |run: usize| {
            let (n, stages) = (1000 + 200 * run, rng.random_range(1..5));
            let time = (5.0 + 0.01 * n as f64) * if stages > 2 { 1.5 } else { 1.0 } * noise(&mut rng, 0.1);
            let idle = [(); 12].map(|()| rng.random_range(1..100).to_string()).join(",");
            format!("{n},{stages},tag{},{idle},{time}", rng.random_range(0..40))
        };
        let data = read(
            &table("n,stages,tag,a,b,c,d,e,f,g,h,i,j,k,l,us", (0..160).map(row)),
            &with_line("fit = { correct = true, quick = true }"),
        );
        let card = calibrate::fit(&data, &data.manifest().fit.settings(), &()).unwrap().card;
        assert_eq!(card.correction.unwrap().inputs, ["n", "stages"], "{seed}");
    }
}

#[test]
fn a_fixed_coefficient_of_a_draft_is_fixed_in_its_folds() {
    let runs = table("n,us", (1..=30).map(|step| format!("{},{}", 500 * step, 5 + 5 * step)));
    let card =
        fit(&read(&runs, &Manifest::parse("measured = 'us'\nfix.c_1 = 0.02\nfit.correct = false").unwrap()), None).card;
    assert_close(error(&card), card.metrics.fit.mape.unwrap(), 0.05);
    assert!(error(&card) > 0.5);
}

#[test]
fn the_larger_problems_are_not_those_that_happened_to_be_slow() {
    let mut rng = rng(2);
    let runs = table("n,us", (1..=200).map(|n| format!("{},{}", 10 * n, 100.0 * noise(&mut rng, 0.15))));
    let metrics = fit(&read(&runs, &with_line("fix.item = 1e-6")), None).card.metrics;
    assert_close(metrics.extrapolated.unwrap().scores.mape.unwrap(), 0.12, 0.2);
}

#[test]
fn a_draft_that_was_edited_is_the_users_model_and_a_fit_from_it_keeps_its_formula_and_mappings() {
    let model = "name = 'draft'\nmeasured = 'us'\npredict = 'overhead + max(term_1, term_2)'\n\
                 coefficients = { overhead.prior = 3, c_1.prior = 0.05, c_2.prior = 1e-4 }\n\
                 terms = { term_1 = 'c_1 * m', term_2 = 'c_2 * m * n' }\n";
    let (dir, mut rng) = (Workdir::new(), rng(3));
    let row = |_| {
        let [m, n] = [(); 2].map(|()| log_uniform(&mut rng, 30.0, 4000.0).round());
        format!("{},{n},{}", m / 1024.0, 3.0 + (0.05 * m).max(1e-4 * m * n))
    };
    dir.write("mine.toml", model).write("runs.csv", table("m,n,us", (0..40).map(row)));
    let first =
        dir.ok(&["fit", "runs.csv", "--model", "mine.toml", "--measured", "us", "--column", "m=m * 1024", "--quick"]);
    assert!(!first.stdout.contains("drafted"));
    dir.ok(&["fit", "runs.csv", "--from", "fits/runs.json", "--quick", "--fits", "next"]);
    let next = Card::load(dir.path("next/runs.json")).unwrap();
    assert!(!next.drafted && next.metrics.fit.mape < Some(1e-3));
    assert_close(next.coefficients["c_1"].value, 0.05, 1e-3);
}

/// Each row's chance of failing, from 40 runs of which those fail that `fails` picks.
fn chances(mut fails: impl FnMut(usize) -> bool) -> Vec<f64> {
    let row = |n: usize| format!("{},{}", 100 * n, if fails(n) { "failed".to_owned() } else { (5 + n).to_string() });
    let card =
        calibrate::fit(&read(&table("n,us", (1..=40).map(row)), &with_line("")), &Settings::quick(), &()).unwrap().card;
    let new = Table::from_bytes("new", table("n", (1..=40).map(|n| (100 * n + 50).to_string())).into()).unwrap();
    card.predict(&new.into()).unwrap().rows().iter().map(|row| row.p_fail.unwrap()).collect()
}

#[test]
fn failures_at_random_get_their_base_rate_and_a_real_limit_is_learned() {
    for seed in 0..10 {
        let mut rng = rng(seed);
        let chances = chances(|_| rng.random_bool(0.25));
        assert!(chances.iter().all(|&chance| chance == chances[0] && (0.08..0.45).contains(&chance)), "{seed}");
    }
    let chances = chances(|n| n > 28);
    assert!(chances[5] < 0.1 && chances[37] > 0.7, "{chances:?}");
}

#[test]
fn a_draft_stays_sane_in_a_corner_that_no_run_reached_and_its_interval_there_is_wide() {
    // The sides grow together, and a little of the time happens to follow their ratio.
    let (dir, mut rng) = (Workdir::new(), rng(4));
    let row = |_| {
        let m = log_uniform(&mut rng, 64.0, 16384.0).round();
        let (k, split) = ((m * log_uniform(&mut rng, 0.5, 2.0)).round(), [0, 2, 4][rng.random_range(0..3)]);
        format!("{m},{k},{split},{}", (20.0 + 1e-5 * m * k + 1.5 * m / k) * noise(&mut rng, 0.03))
    };
    dir.write("runs.csv", table("m,k,split,us", (0..150).map(row)))
        .write("new.csv", "m,k,split\n1000,1100,2\n12000,80,2\n");
    dir.ok(&["fit", "runs.csv", "--measured", "us", "--splits", "1"]);
    let output = dir.ok(&["predict", "fits/runs.json", "new.csv"]);
    let rows = records(&output.stdout);
    let cell = |row: usize, name: &str| rows[row][name].parse::<f64>().unwrap();
    assert!(cell(1, "predicted") < 60.0, "{rows:?}");
    assert!(cell(0, "high") / cell(0, "low") < 1.3 && cell(1, "high") / cell(1, "low") > 20.0, "{rows:?}");
    assert_mentions(&unwrapped(&output.stderr), &["1 row far from the measured runs"]);
}

#[test]
fn no_drafted_term_cancels_itself() {
    let row = |run: usize| {
        let (block, k) = ([0, 16, 32, 64][run % 4], 100 + 37 * (run / 4));
        format!("{block},{k},{}", 10 + if block == 0 { 0 } else { k })
    };
    let data = read(&table("block,k,us", (0..80).map(row)), &Manifest::parse("measured = 'us'").unwrap());
    let card = calibrate::fit(&data, &Settings::quick(), &()).unwrap().card;
    let formula = card.drafted_formula().unwrap();
    assert!(formula.split(" + ").all(|term| term.matches("block").count() <= 1), "{formula}");
}
