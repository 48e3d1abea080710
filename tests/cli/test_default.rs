//! Scoring a card against each group's present choice, and keeping that unless a gain is likely.

use serde_json::Value;

use crate::generate;
use crate::workdir::{
    Record, Workdir, assert_close, assert_mentions, corpus, finding, number, records, repo, unwrapped,
};

const MODEL: &str = "name = 'tiles'\nmeasured = 't'\ngroup = ['m']\nid = ['tile']\npredict = 'a * m / tile + b * tile'\n\
                     coefficients = { a.prior = 2, b.prior = 2 }\n";
const HEADER: &str = "m,tile,now,t\n";
const TILES: [f64; 4] = [2.0, 4.0, 8.0, 16.0];
const FAST: [&str; 6] = ["--splits", "1", "--resamples", "0", "--starts", "1"];

fn time(m: f64, tile: f64) -> f64 {
    m / tile + tile
}

fn best(m: f64) -> f64 {
    TILES.iter().map(|&tile| time(m, tile)).fold(f64::INFINITY, f64::min)
}

fn sizes() -> impl Iterator<Item = f64> + Clone {
    (1..=12).map(|step| f64::from(step * step) * 1.5)
}

/// Exact runs, with `flag` of each one's size and tile.
fn sweep(flag: impl Fn(f64, f64) -> &'static str) -> String {
    let rows = sizes().flat_map(|m| TILES.map(|tile| format!("{m},{tile},{},{}\n", flag(m, tile), time(m, tile))));
    HEADER.to_owned() + &rows.collect::<String>()
}

fn tile_four() -> String {
    sweep(|_, tile| if tile == 4.0 { "1" } else { "0" })
}

/// The same beside a library call that has no tile, and takes `factor` times the best.
fn with_library(factor: f64) -> String {
    sweep(|_, _| "") + &sizes().map(|m| format!("{m},,yes,{}\n", factor * best(m))).collect::<String>()
}

fn fit(runs: &str, flags: &[&str]) -> (Workdir, Value) {
    let dir = Workdir::new();
    dir.write("model.toml", MODEL).write("runs.csv", runs);
    let model: &[&str] = if flags.contains(&"--measured") { &[] } else { &["--model", "model.toml"] };
    dir.ok(&[&["fit", "runs.csv", "--default", "now"], model, &FAST, flags].concat());
    let card = dir.card("runs");
    (dir, card)
}

/// What `predict --best` prints of a table, and its warnings.
fn picks(dir: &Workdir, table: &str) -> (Vec<Record>, String) {
    let output = dir.write("new.csv", table).ok(&["predict", "fits/runs.json", "new.csv", "--best"]);
    (records(&output.stdout), unwrapped(&output.stderr))
}

fn cells<'r>(rows: &'r [Record], column: &str) -> Vec<&'r str> {
    rows.iter().map(|row| row[column].as_str()).collect()
}

fn against(card: &Value) -> &Value {
    &card["metrics"]["held_out"]["against_default"]
}

#[test]
fn the_card_the_verdict_and_the_report_give_the_speed_up_over_the_default() {
    let (dir, card) = fit(&tile_four(), &[]);
    let ratios = || sizes().map(|m| time(m, 4.0) / best(m));
    let regret = &card["metrics"]["held_out"]["baselines"]["default"]["regret"];
    assert_close(number(regret), ratios().sum::<f64>() / 12.0 - 1.0, 1e-9);
    let speedup = ratios().product::<f64>().powf(1.0 / 12.0);
    for way in ["fastest", "best"] {
        assert_close(number(&against(&card)[way]["speedup"]), speedup, 1e-9);
        assert_eq!(against(&card)[way]["slower"], 0.0);
    }
    let said = format!("its picks beat the default: a speed-up of {speedup:.3}");
    assert_mentions(&card["verdict"].to_string(), &[&said]);
    assert_mentions(&dir.read("reports/runs/index.html"), &[&said, "Over 5% slower"]);
}

#[test]
fn the_flag_is_read_as_people_type_it_and_nothing_else_is() {
    let spelled = |m: f64, tile: f64| {
        [["", "0", "FALSE", "no", "0.0"], ["1", "True", "YES", "1.0", " y "]][usize::from(tile == 4.0)][m as usize % 5]
    };
    let (dir, card) = fit(&sweep(spelled), &[]);
    assert_eq!(card, fit(&tile_four(), &[]).1);
    let refusal = |runs: String, column: &str| {
        unwrapped(&dir.write("bad.csv", runs).refused(&[
            "check",
            "bad.csv",
            "--model",
            "model.toml",
            "--default",
            column,
        ]))
    };
    for cell in ["2", "*", "maybe"] {
        let message = refusal(format!("{HEADER}1,2,0,3\n1,4,{cell},3\n"), "now");
        assert_mentions(&message, &["bad.csv", "line 3", "column 3", "neither true nor false", "--column"]);
    }
    assert_mentions(&refusal(tile_four(), "nov"), &["no table has the column `nov`", "`now`"]);
}

#[test]
fn the_flag_is_never_learned_from_though_it_gives_the_winners_away() {
    let rng = &mut generate::rng(0);
    let mut row = |m: u32, tile: u32| {
        let is_default = tile == 1 + m * m % 5;
        format!(
            "{m},{tile},{is_default},{}\n",
            f64::from(m * tile) * generate::noise(rng, 0.02) * if is_default { 0.1 } else { 1.0 }
        )
    };
    let rows: String =
        (1..=12).flat_map(|m| (1..=5).map(move |tile| (m, tile))).map(|(m, tile)| row(m, tile)).collect();
    let draft = ["--measured", "t", "--group", "m", "--quick"];
    let dir = Workdir::new();
    dir.write("runs.csv", format!("m,tile,chosen,t\n{rows}")).ok(&[
        &["fit", "runs.csv", "--ignore", "chosen"],
        &draft[..],
    ]
    .concat());
    let blind = dir.card("runs");
    for flag in [&["--default", "chosen"][..], &["--default", "now", "--column", "now=chosen == 'true'"]] {
        dir.ok(&[&["fit", "runs.csv"], flag, &draft].concat());
        let card = dir.card("runs");
        assert!(card["model"] == blind["model"] && card["correction"]["factor"] == blind["correction"]["factor"]);
    }
    // A setting stays one where a rule reads it.
    dir.ok(&[&["fit", "runs.csv", "--ignore", "chosen", "--default", "now", "--column", "now=tile == 2"], &draft[..]]
        .concat());
    assert_eq!(dir.card("runs")["model"], blind["model"]);
}

#[test]
fn repeats_are_one_default_and_groups_without_just_one_are_named() {
    let odd = "200,2,0,102\n200,4,0,54\n\
               300,2,1,152\n300,4,1,79\n\
               400,2,1,failed\n400,4,0,104\n\
               500,4,1,129\n";
    let repeats = format!("6,4,1,{0}\n6,4,0,{0}\n", time(6.0, 4.0));
    let (dir, card) = fit(&(tile_four() + &repeats + odd), &[]);
    assert_eq!((&card["runs"]["used"], &against(&card)["groups"]), (&(48 + 6).into(), &12.into()));
    let named = ["1 group has no default", "no default for m=200", "several defaults for m=300"];
    assert_mentions(finding(&card, "unclear_default").unwrap(), &[&named[..], &["no time for m=400"]].concat());

    let (rows, warnings) = picks(&dir, &(HEADER.to_owned() + odd));
    assert_eq!(cells(&rows, "tile"), ["4"; 4]);
    assert_eq!(cells(&rows, "decision"), ["no_default", "kept_default", "replaced_default", "kept_default"]);
    assert_mentions(&warnings, &named);

    // The same times with another default are other runs.
    dir.write("runs.csv", tile_four() + &repeats + &odd.replace("200,2,0", "200,2,1"));
    dir.exits(1, &[&["fit", "runs.csv", "--default", "now", "--model", "model.toml", "--check"], &FAST[..]].concat());
}

#[test]
fn a_default_is_kept_unless_the_gain_is_beyond_what_the_errors_have_undone() {
    let runs = |seed: u64, count: usize| {
        let (rng, mut text) = (&mut generate::rng(seed), HEADER.to_owned());
        for _ in 0..count {
            let m = generate::log_uniform(rng, 8.0, 250.0);
            text.extend(
                TILES
                    .map(|tile| format!("{m},{tile},{},{}\n", tile == 4.0, time(m, tile) * generate::noise(rng, 0.12))),
            );
        }
        text
    };
    let ((dir, card), new) = (fit(&runs(0, 400), &[]), runs(1, 1000));
    let defaults: Vec<_> = records(&new).into_iter().filter(|row| row["now"] == "true").collect();
    let outcome = |picks: &[Record]| {
        let ratio = |(pick, default): (&Record, &Record)| {
            pick["t"].parse::<f64>().unwrap() / default["t"].parse::<f64>().unwrap()
        };
        let ratios = || picks.iter().zip(&defaults).map(ratio);
        (-ratios().map(f64::ln).sum::<f64>() / 1000.0, ratios().filter(|&ratio| ratio > 1.05).count())
    };
    let (gain, harmed) = outcome(&picks(&dir, &new).0);
    let mut fastest = records(&dir.ok(&["predict", "fits/runs.json", "new.csv"]).stdout);
    fastest.retain(|row| row["rank"] == "1");
    let (whole_gain, unguarded) = outcome(&fastest);
    assert!(unguarded > 30 && harmed <= 20 && gain > 0.75 * whole_gain, "{unguarded} {harmed} {gain} {whole_gain}");
    assert_close(number(&against(&card)["best"]["speedup"]), gain.exp(), 0.03);
}

#[test]
fn a_margin_is_not_scored_on_the_problem_that_set_it() {
    // One default is far faster than the model can know.
    let (_, card) = fit(&tile_four().replace("216,4,1,58", "216,4,1,20"), &[]);
    let (best, margin) = (&against(&card)["best"], number(&against(&card)["margin"]));
    assert!(margin > 0.99 * (time(216.0, 4.0) / time(216.0, 16.0) - 1.0), "{margin}");
    assert_eq!(best["worst_group"], "m=216");
    assert_close(number(&best["worst_slowdown"]), time(216.0, 16.0) / 20.0 - 1.0, 1e-9);
    assert_eq!(card["verdict"]["grade"], "check");
}

#[test]
fn a_default_that_the_model_cannot_price_still_scores_it_and_is_kept_if_it_wins() {
    for (factor, grade, decision, tile) in
        [(1.5, "accept", "replaced_default", "8"), (0.8, "reject", "kept_default", "")]
    {
        let (dir, card) = fit(&with_library(factor), &[]);
        assert_eq!(
            (&card["runs"]["dropped"]["unpriced_default"], &card["verdict"]["grade"]),
            (&12.into(), &grade.into())
        );
        assert_close(number(&against(&card)["fastest"]["speedup"]), factor, 1e-9);
        let (rows, _) = picks(&dir, "m,tile,now\n64,4,\n64,,1\n64,8,\n100,,1\n");
        assert_eq!((cells(&rows, "decision"), cells(&rows, "tile")), (vec![decision, "kept_default"], vec![tile, ""]));
    }
}

#[test]
fn a_draft_learns_from_defaults_that_have_no_sizes_and_prices_them() {
    // Another call with no tile is no repeat of the default.
    let runs = with_library(1.5) + &format!("24,,,{}\n", 1.6 * best(24.0));
    let (dir, card) = fit(&runs, &["--measured", "t", "--group", "m"]);
    assert_eq!((&card["runs"]["used"], &card["ranges"]["tile"]), (&61.into(), &serde_json::json!([2.0, 16.0])));
    let output = dir.write("new.csv", "m,tile,now\n54,,1\n").ok(&["predict", "fits/runs.json", "new.csv"]);
    let predicted: f64 = records(&output.stdout)[0]["predicted"].parse().unwrap();
    assert!((best(54.0)..2.0 * best(54.0)).contains(&predicted), "{predicted}");
    assert!(!output.stderr.contains("out_of_range"), "{}", output.stderr);
}

#[test]
fn a_row_that_is_likely_to_fail_does_not_replace_a_default() {
    let row = |m: f64, tile: f64| {
        let time = if tile == 16.0 && m > 100.0 { "OOM".to_owned() } else { time(m, tile).to_string() };
        format!("{m},{tile},{},{time}\n", u8::from(tile == 2.0))
    };
    let runs: String = (1..=40).flat_map(|step| TILES.map(|tile| row(6.0 * f64::from(step), tile))).collect();
    let (dir, _) = fit(&(HEADER.to_owned() + &runs), &[]);
    // By its time alone, tile 16 would win.
    let (rows, _) = picks(&dir, "m,tile,now\n201,2,1\n201,16,0\n");
    assert_eq!((cells(&rows, "tile"), cells(&rows, "decision")), (vec!["2"], vec!["kept_default"]));
}

#[test]
fn a_quick_card_keeps_every_default_and_a_table_without_the_flag_has_none() {
    let (dir, _) = fit(&tile_four(), &["--quick"]);
    let (rows, warnings) = picks(&dir, "m,tile,now\n200,4,1\n200,16,0\n");
    assert_eq!(cells(&rows, "tile"), ["4"]);
    assert_mentions(&warnings, &["every default is kept", "--quick"]);
    let (rows, warnings) = picks(&dir, "m,tile\n200,4\n200,16\n");
    assert_eq!((cells(&rows, "tile"), cells(&rows, "decision")), (vec!["16"], vec!["no_default"]));
    assert_mentions(&warnings, &["The table lacks `now`"]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn blackhole_configurations_beat_the_librarys_own_choice() {
    let (dir, runs, manifest) =
        (Workdir::new(), corpus("tt-bio/configs_p300.csv"), repo("examples/tt-bio/configs.toml"));
    dir.ok(&["fit", &runs, "--manifest", &manifest, "--splits", "1", "--resamples", "0"]);
    let card = dir.card("configs_p300");
    // 71 of the 79 groups have a default, and two of those nothing else.
    assert_eq!((&card["runs"]["dropped"], &against(&card)["groups"]), (&serde_json::json!({}), &69.into()));
    assert_mentions(finding(&card, "unclear_default").unwrap(), &["8 groups have no default"]);
    let gain = |way: &str| number(&against(&card)[way]["speedup"]) - 1.0;
    assert!(gain("fastest") > 0.25 && gain("best") > 0.75 * gain("fastest"), "{}", against(&card));
    // The margin holds the expected share to 2%. Then 69 groups have four or more with a chance of 5%.
    let harmed = |way: &str| (69.0 * number(&against(&card)[way]["much_slower"])).round();
    assert!(harmed("best") < 4.0 && harmed("best") < harmed("fastest"), "{}", against(&card));
}
