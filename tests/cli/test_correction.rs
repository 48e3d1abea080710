//! A learned correction, on generated runs whose hidden effects are known.

use calibrate::{Card, PlanQuantities, Row, Settings};
use rand::seq::SliceRandom;

use crate::generate::{self, PlanConstants, rng};
use crate::runs::{Grid, predicted, read};
use crate::tiled::{self, HEADER, KERNELS, MODEL, Run};
use crate::workdir::{Record, Workdir, assert_close, assert_mentions, finding, number, records, repo, unwrapped};

const FIT: [&str; 6] = ["fit", "runs.csv", "--splits", "1", "--resamples", "40"];

fn measured(problems: usize, time: fn(&Run) -> f64, seed: u64) -> String {
    let mut rng = rng(seed);
    tiled::table(&tiled::runs(problems, &mut rng), time, &mut rng)
}

fn project(runs: &str) -> Workdir {
    let dir = Workdir::new();
    dir.write("model.toml", MODEL).write("calibrate.toml", "model = 'model.toml'\n[fit]\ncorrect = true\n");
    dir.write("runs.csv", runs);
    dir
}

fn quick(runs: &str) -> Workdir {
    let dir = project(runs);
    dir.ok(&["fit", "runs.csv", "--quick"]);
    dir
}

fn cell(row: &Record, name: &str) -> f64 {
    row[name].parse().unwrap()
}

#[test]
fn it_learns_what_the_formula_misses_and_its_intervals_and_chances_hold() {
    let dir = project(&measured(150, Run::time, 0));
    assert_mentions(&unwrapped(&dir.ok(&FIT).stdout), &["formula alone", "correction: moves a typical time by"]);
    let card = dir.card("runs");
    assert_eq!(card["correction"]["inputs"], serde_json::json!(["m", "n", "tile", "kernel"]));
    let follows = card["correction"]["influence"]["follows"].as_array().unwrap();
    assert!(follows[..2].iter().any(|followed| followed["quantity"] == "kernel"), "{follows:?}");
    assert_mentions(&dir.read("reports/runs/index.html"), &["id=\"correction\"", "kernel explains"]);

    dir.write("unseen.csv", measured(500, Run::time, 1));
    let [rows, alone] = [&[][..], &["--no-correction"]]
        .map(|flags| records(&dir.ok(&[&["predict", "fits/runs.json", "unseen.csv"], flags].concat()).stdout));
    let mean = |rows: &[Record], of: &dyn Fn(&Record) -> f64| rows.iter().map(of).sum::<f64>() / rows.len() as f64;
    let error = |row: &Record| (cell(row, "predicted") / cell(row, "us") - 1.0).abs();
    assert!(mean(&rows, &error) < 0.04 && mean(&alone, &error) > 0.2, "{}", mean(&rows, &error));
    assert_close(number(&card["metrics"]["held_out"]["mape"]), mean(&rows, &error), 0.3);
    for (row, alone) in rows.iter().zip(&alone) {
        assert_close(cell(row, "formula") * cell(row, "correction"), cell(row, "predicted"), 1e-14);
        assert!(row["formula"] == alone["predicted"] && !alone.contains_key("correction"));
    }
    let is_covered = |row: &Record| f64::from((cell(row, "low")..=cell(row, "high")).contains(&cell(row, "us")));
    for rows in [&rows, &alone] {
        assert!((0.92..0.995).contains(&mean(rows, &is_covered)), "{}", mean(rows, &is_covered));
    }
    let width = |row: &Record| (cell(row, "high") / cell(row, "low")).ln();
    assert!(mean(&rows, &width) < mean(&alone, &width) / 3.0);
    let (mut expected, mut won) = (0.0, 0.0);
    for group in rows.chunks(4) {
        let pick = group.iter().find(|row| row["rank"] == "1").unwrap();
        expected += cell(pick, "p_best");
        won += f64::from(group.iter().all(|row| cell(row, "us") >= cell(pick, "us")));
    }
    assert_close(won, expected, 0.05);
}

#[test]
fn it_learns_a_fast_path_for_multiples_of_four_and_an_older_release_refuses_that_card() {
    let time: fn(&Run) -> f64 = |run| run.formula() * if run.m % 4.0 == 0.0 { 0.6 } else { 1.0 };
    let dir = quick(&measured(300, time, 0));
    let card = dir.card("runs");
    assert_eq!(card["correction"]["influence"]["follows"][0]["quantity"], "gcd(m, 256)");
    assert_eq!(card["format"], 3);
    dir.write("unseen.csv", measured(100, time, 1));
    let rows = records(&dir.ok(&["predict", "fits/runs.json", "unseen.csv"]).stdout);
    let error = rows.iter().map(|row| (cell(row, "predicted") / cell(row, "us") - 1.0).abs()).sum::<f64>() / 400.0;
    // The noise is 2%.
    assert!(error < 0.03, "{error}");
}

#[test]
fn many_runs_get_the_same_deep_trees_at_any_thread_count_and_no_more_than_held_out_problems_need() {
    let dir = project(&measured(5000, Run::formula, 0));
    let [one, three] = ["1", "3"].map(|threads| {
        dir.ok(&["fit", "runs.csv", "--quick", "--threads", threads]);
        dir.read("fits/runs.json")
    });
    assert!(one == three);
    // So many runs could have 800 trees, but these hold only noise.
    let trees = dir.card("runs")["correction"]["factor"]["trees"].as_array().unwrap().clone();
    assert_eq!((trees.len(), trees[0]["leaves"].as_array().unwrap().len()), (400, 256));
}

#[test]
fn runs_of_the_formula_itself_get_none_nineteen_times_in_twenty() {
    let mut settings = Settings::default();
    (settings.correct, settings.resamples, settings.splits) = (true, 0, 1);
    let is_kept = |&seed: &u64| {
        let data = read(MODEL, "", measured(10 + seed as usize, Run::formula, seed)).unwrap();
        let card = calibrate::fit(&data, &settings, &()).unwrap().card;
        assert_eq!(card.correction.is_none(), finding(&crate::runs::json(&card), "no_correction").is_some());
        assert_eq!(card.correction.is_none(), card.format == 1);
        card.correction.is_some()
    };
    assert!((0..20).filter(is_kept).count() <= 1);
}

#[test]
fn a_quick_fit_keeps_it_and_says_that_it_is_not_validated() {
    let dir = project(&measured(30, Run::formula, 0));
    assert_mentions(
        &unwrapped(&dir.ok(&["fit", "runs.csv", "--quick"]).stdout),
        &["correction (not validated)", "The findings are of the formula alone"],
    );
    assert_eq!(dir.card("runs")["correction"]["validated"], false);
}

#[test]
fn it_fades_to_one_far_from_the_runs_and_for_an_unseen_label() {
    let dir = quick(&measured(60, Run::time, 0));
    let rows = "300,300,16,fused\n300,300,16,FUSED\n300,300,16,other\n100000,300,16,fused\n300,300,0.1,fused\n";
    let output = dir.write("new.csv", format!("{HEADER}\n{rows}")).ok(&["predict", "fits/runs.json", "new.csv"]);
    let factors: Vec<_> = records(&output.stdout).iter().map(|row| cell(row, "correction")).collect();
    assert!(factors[0] < 0.85 && factors[1] == factors[0], "{factors:?}");
    assert_eq!(factors[2..], [1.0; 3]);
    assert_mentions(&unwrapped(&output.stderr), &["The correction fades for 3 rows", "new.csv line 4"]);
}

#[test]
fn it_reads_no_column_that_leaks_the_time_and_none_that_it_does_not_need() {
    let grid = Grid::of(&measured(100, Run::time, 0)).each(|line, row| {
        if line == 0 {
            return row.extend(["cycles", "rate", "speed", "placing", "weekday"].map(String::from));
        }
        let [m, n, us] = [0, 1, 4].map(|column| row[column].parse::<f64>().unwrap());
        row.extend([(us * 1350.0).round(), m * n / us].map(|value| value.to_string()));
        row.push(format!("{:.1} GB/s", m * n / us));
        row.push(format!("class {}", (8.0 * us.ln()).round()));
        row.push(["mon", "tue", "wed"][line * 7 / 5 % 3].to_owned());
    });
    let card = quick(&grid.csv()).card("runs");
    assert_eq!(card["correction"]["inputs"], serde_json::json!(["m", "n", "tile", "kernel"]));
    assert_mentions(finding(&card, "left_out_column").unwrap(), &["`cycles`", "`rate`", "`placing`"]);
}

#[test]
fn a_place_in_the_group_is_read_by_no_correction_draft_or_proposal() {
    let grid = Grid::of(&measured(100, Run::time, 0));
    let times: Vec<f64> = grid.0[1..].iter().map(|row| row[4].parse().unwrap()).collect();
    let grid = grid.each(|line, row| {
        let Some(run) = line.checked_sub(1) else { return row.extend(["place", "relative"].map(String::from)) };
        let group = &times[run / 4 * 4..][..4];
        row.push(group.iter().filter(|&&other| other <= times[run]).count().to_string());
        row.push(format!("{:.3}", times[run] / group.iter().copied().fold(f64::MAX, f64::min)));
    });
    let [corrected, raw] = [quick(&grid.csv()), Workdir::new()];
    raw.write("runs.csv", grid.csv()).ok(&["fit", "runs.csv", "--measured", "us", "--group", "m,n", "--quick"]);
    for card in [corrected.card("runs"), raw.card("runs")] {
        assert_mentions(finding(&card, "left_out_column").unwrap(), &["`place`", "`relative`", "--allow"]);
        assert_eq!(card["correction"]["inputs"].as_array().unwrap().len(), 4);
    }
    corrected.ok(&["propose", "runs.csv", "--max-terms", "2", "--write", "new.toml"]);
    let proposed = corrected.read("new.toml");
    assert!(proposed.contains("kernel") && !proposed.contains("place") && !proposed.contains("relative"), "{proposed}");
}

#[test]
fn rows_that_differ_only_in_an_unread_setting_are_alternatives_and_repeats_stay_repeats() {
    let mut rng = rng(0);
    let runs =
        tiled::runs(40, &mut rng).into_iter().flat_map(|run| [0, 0, 1, 1, 2, 2].map(|kernel| Run { kernel, ..run }));
    let grid = Grid::of(&tiled::table(&runs.collect::<Vec<_>>(), Run::time, &mut rng));
    let host =
        |line: usize, row: &mut Vec<String>| row.push(if line == 0 { "host" } else { ["a", "b"][line % 2] }.into());
    let dir = project(&grid.each(host).csv());
    dir.ok(&FIT);
    let card = dir.card("runs");
    assert_eq!((&card["runs"]["used"], &card["manifest"]["id"]), (&480.into(), &serde_json::json!(["kernel"])));
    assert!(number(&card["metrics"]["held_out"]["mape"]) < 0.07, "{}", card["metrics"]);
    dir.ok(&[&FIT[..], &["--check"]].concat());
    dir.ok(&["suggest", "fits/runs.json", "runs.csv", "--runs", "runs.csv"]);

    dir.write("model.toml", MODEL.replace("group = ['m', 'n']", "")).ok(&["fit", "runs.csv", "--quick"]);
    assert_eq!(["used", "problems"].map(|count| number(&dir.card("runs")["runs"][count])), [480.0, 160.0]);
}

#[test]
fn intervals_widen_outside_the_runs_while_the_factor_is_still_at_full_strength() {
    let time = |run: &Run| run.formula() * run.m.powf(0.3);
    let dir = project(&measured(100, time, 0));
    dir.ok(&FIT);
    let mut beyond = tiled::runs(100, &mut rng(1));
    beyond.iter_mut().zip(0..).for_each(|(run, step)| run.m = 2100.0 + 4.0 * f64::from(step));
    dir.write("new.csv", tiled::table(&beyond, time, &mut rng(2)));
    let rows = records(&dir.ok(&["predict", "fits/runs.json", "new.csv"]).stdout);
    let covered = rows.iter().filter(|row| (cell(row, "low")..=cell(row, "high")).contains(&cell(row, "us"))).count();
    assert!(covered >= 360, "{covered} of 400");
}

#[test]
fn predict_names_an_input_that_a_table_lacks() {
    let dir = quick(&measured(60, Run::time, 0));
    dir.write("new.csv", "m,n,tile\n100,100,8\n");
    assert_mentions(&dir.refused(&["predict", "fits/runs.json", "new.csv"]), &["kernel", "--no-correction"]);
    dir.ok(&["predict", "fits/runs.json", "new.csv", "--no-correction"]);
    dir.ok(&["fit", "runs.csv", "--quick", "--ignore", "kernel"]);
    dir.ok(&["predict", "fits/runs.json", "new.csv"]);
    assert_mentions(&dir.refused(&["fit", "runs.csv", "--ignore", "kernal"]), &["`kernal`", "`kernel`"]);
}

#[test]
fn neither_threads_nor_row_order_change_it() {
    // Below and above the most runs that a Gaussian process is fitted to, and that are searched on one thread.
    for problems in [40, 600] {
        let runs = measured(problems, Run::time, 0);
        let dir = project(&runs);
        let [one, three] = ["1", "3"].map(|threads| {
            dir.ok(&["fit", "runs.csv", "--quick", "--threads", threads]);
            dir.read("fits/runs.json")
        });
        assert!(one == three && one.len() < 2_000_000);
        let mut grid = Grid::of(&runs);
        grid.0[1..].shuffle(&mut rng(1));
        assert!(quick(&grid.csv()).card("runs")["correction"] == dir.card("runs")["correction"]);
    }
}

#[test]
fn check_and_diff_see_it() {
    let dir = project(&measured(40, Run::time, 0));
    dir.ok(&FIT);
    dir.ok(&[&FIT[..], &["--check"]].concat());
    dir.exits(1, &[&FIT[..], &["--check", "--correct=false"]].concat());
    dir.ok(&[&FIT[..], &["--correct=false", "--fits", "plain"]].concat());
    dir.ok(&["diff", "fits/runs.json", "fits/runs.json"]);
    assert_mentions(&dir.exits(1, &["diff", "fits/runs.json", "plain/runs.json"]).stdout, &["correction"]);

    // The formula is the same, and the trees add 400 thousandths.
    let mut card = dir.card("runs");
    for tree in card["correction"]["factor"]["trees"].as_array_mut().unwrap() {
        tree["leaves"].as_array_mut().unwrap().iter_mut().for_each(|leaf| *leaf = (number(leaf) as i64 + 1000).into());
    }
    let output =
        dir.write("moved.json", card.to_string()).exits(1, &["diff", "fits/runs.json", "moved.json", "--json"]);
    let diff: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    assert_close(number(&diff["predictions"]["change"]), 0.4f64.exp() - 1.0, 1e-6);
    dir.write("fits/runs.json", card.to_string()).exits(1, &[&FIT[..], &["--check"]].concat());
}

#[test]
fn a_damaged_correction_is_refused() {
    let dir = quick(&measured(20, Run::time, 0));
    let damages = [
        ("/trees/0/features/0", 9999.into()),
        ("/trees/0/leaves", serde_json::json!([1])),
        ("/extents/0/feature", 9999.into()),
        ("/features/0", serde_json::json!({ "product": [0, 0] })),
        ("/features/0", serde_json::json!({ "term": "none" })),
        ("/features/0", serde_json::json!({ "column": "launch" })),
        ("/process/centres/0", serde_json::json!([])),
    ];
    for (place, value) in damages {
        let mut card = dir.card("runs");
        *card["correction"]["factor"].pointer_mut(place).unwrap() = value;
        let message = dir.write("bad.json", card.to_string()).refused(&["predict", "bad.json", "runs.csv"]);
        assert_mentions(&message, &["bad.json", "damaged"]);
    }
}

#[test]
fn suggest_reads_its_inputs_and_weighs_candidates_by_it() {
    let dir = quick(&measured(40, Run::time, 0));
    dir.ok(&["fit", "runs.csv", "--quick", "--correct=false", "--fits", "plain"]);
    dir.write("new.csv", measured(50, Run::time, 1)).write("lacking.csv", "m,n,tile\n100,100,8\n");
    let suggest = |card, table| ["suggest", card, table, "--runs", "runs.csv", "-n", "20"];
    let [corrected, plain] = ["fits/runs.json", "plain/runs.json"].map(|card| dir.ok(&suggest(card, "new.csv")).stdout);
    assert!(records(&corrected).len() == 20 && corrected != plain);
    assert_mentions(&dir.refused(&suggest("fits/runs.json", "lacking.csv")), &["kernel"]);
}

#[test]
fn it_corrects_a_formula_with_a_cliff_and_a_coefficient_split_by_a_term() {
    let model = MODEL
        .replace("c_edge.prior = 1e-2", "c_edge = { prior = 1e-2, per = ['is_odd', 'tile'] }\nlimit.prior = 1e4")
        .replace("'launch + work + edges'", "'(launch + work + edges) * if(m * tile > limit, 1.6, 1)'");
    let dir = project(&measured(80, Run::time, 0));
    dir.write("model.toml", model + "is_odd = 'mod(m, 2)'\n").ok(&FIT);
    let card = Card::load(dir.path("fits/runs.json")).unwrap();
    assert_close(card.coefficients["limit"].value, 16_000.0, 0.05);
    let runs = tiled::runs(50, &mut rng(1));
    let expected = predicted(&card, &tiled::table(&runs, Run::time, &mut rng(2)));
    assert_eq!(card.pricer().unwrap().price_all(&runs), expected);
    let error: f64 = runs.iter().zip(expected).map(|(run, time)| (time / run.time()).ln().abs()).sum();
    assert!(error < 0.04 * runs.len() as f64, "{error}");
}

impl Row for Run {
    const MODEL: &'static str = "tiled";
    const MEASURED: &'static str = "us";
    const COLUMNS: &'static [&'static str] = &["kernel", "m", "n", "tile"];

    fn values(&self) -> impl AsRef<[f64]> {
        [self.kernel as f64, self.m, self.n, self.tile]
    }

    fn levels(column: &str) -> Vec<String> {
        KERNELS.iter().filter(|_| column == "kernel").map(|kernel| kernel.0.to_owned()).collect()
    }
}

#[test]
fn the_pricer_agrees_with_predict_and_allocates_nothing() {
    let card = Card::load(quick(&measured(40, Run::time, 0)).path("fits/runs.json")).unwrap();
    let mut runs = tiled::runs(50, &mut rng(1));
    runs.iter_mut().step_by(3).for_each(|run| run.m *= 8.0);
    let (pricer, expected) = (card.pricer().unwrap(), predicted(&card, &tiled::table(&runs, Run::time, &mut rng(2))));
    assert_eq!(pricer.price_all(&runs), expected);
    let price_each = || assert!(runs.iter().map(|run| pricer.price(run)).eq(expected.iter().copied()));
    assert_eq!(allocation_counter::measure(price_each).count_total, 0);
}

#[test]
fn a_card_of_a_simulators_own_values_prices_them() {
    let mut rng = rng(3);
    let (chip, plans) = (PlanConstants::draw(&mut rng), generate::plans(100, 8, &mut rng));
    let time = |plan: &PlanQuantities| chip.cycles(plan) * if plan.sites_used > 32 { 1.5 } else { 1.0 };
    let mut settings = Settings::quick();
    settings.correct = true;
    let runs: Vec<_> = plans.iter().map(|plan| (*plan, time(plan))).collect();
    let card = generate::fit(&runs, &settings);
    let [corrected, alone] = [card.clone(), card.without_correction()].map(|card| {
        let (pricer, unseen) = (card.pricer().unwrap(), generate::plans(50, 8, &mut generate::rng(4)));
        unseen.iter().map(|plan| (pricer.price(plan) / time(plan)).ln().abs()).sum::<f64>()
    });
    assert!(corrected < alone / 2.0, "{corrected} and {alone}");
}

#[test]
fn the_first_card_with_a_correction_still_opens_and_prices_alike() {
    let [card, folder, table] =
        ["card.json", "", "predicted.txt"].map(|name| repo(&format!("tests/fixtures/format-2/{name}")));
    let (loaded, table) = (Card::load(&card).unwrap(), std::fs::read_to_string(table).unwrap());
    assert!(loaded.format == 2 && !loaded.is_edited());
    for (time, row) in predicted(&loaded, &table).into_iter().zip(records(&table)) {
        assert_close(time, cell(&row, "predicted"), 1e-12);
    }
    let dir = Workdir::new();
    dir.write("fits/format-2.json", std::fs::read(card).unwrap()).ok(&["fit", &folder, "--check"]);
    dir.ok(&["fit", &folder]);
}
