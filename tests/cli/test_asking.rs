//! `predict --set`, `explain` and `predict --total`.

mod programs;
mod sweeps;

use std::fmt::Write;
use std::sync::Arc;

use calibrate::{DataSet, Manifest, Model, Settings, Table};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use crate::folds::Lines;
use crate::generate::{log_uniform, noise};
use crate::totals::Totals;
use crate::workdir::{Output, Workdir, assert_close, assert_mentions, number, records, repo, unwrapped};

const ROOFLINE: &str = r#"
name = "roofline"
measured = "us"
group = ["size"]
predict = "launch + max(math, memory) + sync"
[coefficients]
launch = { prior = 30 }
flops = { prior = 3 }
bandwidth = { prior = 4, max = 8 }
c_sync = { prior = 1 }
[terms]
math = "ops / flops"
memory = "bytes / bandwidth"
sync = "barriers * c_sync"
"#;

fn true_time(ops: f64, bytes: f64, bandwidth: f64) -> f64 {
    20.0 + (ops / 2.0).max(bytes / bandwidth)
}

/// A card of exact runs, in which nothing exercises `c_sync`, and two problems to ask it about.
fn roofline(flags: &[&str]) -> Workdir {
    let mut runs = "size,ops,bytes,barriers,us\n".to_owned();
    for (size, plan) in (1..=12).flat_map(|size| (1..=4).map(move |plan| (size, plan))) {
        let (ops, bytes) = (f64::from(20 * size * plan), f64::from(60 * size * (5 - plan)));
        writeln!(runs, "{size},{ops},{bytes},0,{}", true_time(ops, bytes, 5.0)).unwrap();
    }
    let dir = Workdir::new();
    dir.write("model.toml", ROOFLINE).write("runs.csv", runs);
    dir.ok(&[&["fit", "runs.csv", "--model", "model.toml", "--splits", "1", "--resamples", "20"], flags].concat());
    // In size 1, `computes` takes 170 against 220 for `moves`, which takes 120 with twice the bandwidth.
    let rows =
        "label,size,ops,bytes,barriers,count\nmoves,1,100,1000,0,3\ncomputes,1,300,200,0,3\nonly,2,400,500,0,2\n";
    dir.write("rows.csv", rows);
    dir
}

fn ask(dir: &Workdir, command: &str, flags: &[&str]) -> Output {
    dir.ok(&[&[command, "fits/runs.json", "rows.csv"], flags].concat())
}

fn json(output: &Output) -> Value {
    serde_json::from_str(&output.stdout).unwrap()
}

#[test]
fn setting_a_coefficient_gives_the_times_of_that_chip_and_names_the_winner_that_changes() {
    let dir = roofline(&[]);
    let plain = ask(&dir, "predict", &[]).stdout;
    let output = ask(&dir, "predict", &["--set", "bandwidth=2*bandwidth"]);
    assert_eq!(output.stdout.lines().next().unwrap(), format!("{},was,speedup", plain.lines().next().unwrap()));
    for (row, before) in records(&output.stdout).iter().zip(records(&plain)) {
        let cell = |name: &str| row[name].parse::<f64>().unwrap();
        let [was, now] = [5.0, 10.0].map(|bandwidth| true_time(cell("ops"), cell("bytes"), bandwidth));
        assert_eq!(row["was"], before["predicted"]);
        assert_close(cell("predicted"), now, 1e-3);
        assert_close(cell("speedup"), was / now, 1e-3);
        assert!(cell("low") <= cell("predicted") && cell("high") < 1.05 * now, "{row:?}");
    }
    let said = [
        "changes in 1 of 2 problems",
        "size=1 170 120 1.417 moves now wins, in place of computes",
        "size=2 220 220 1.000",
    ];
    assert_mentions(&unwrapped(&output.stderr), &said);
    assert_mentions(&output.stderr, &["outside the model's bounds", "above 8"]);
    assert!(!output.stderr.contains("did not determine") && !output.stderr.contains("correction"));
}

#[test]
fn a_change_warns_of_an_undetermined_coefficient_and_keeps_each_rows_correction() {
    assert_mentions(
        &unwrapped(&ask(&roofline(&[]), "predict", &["--set", "c_sync=0"]).stderr),
        &["`c_sync` is unexercised"],
    );

    let (card, plans) = (repo("fits/ttsim-wormhole.json"), repo("measurements/ttsim-wormhole/plans.csv"));
    let predict = |flags: &[&str]| Workdir::new().ok(&[&["predict", &card, &plans], flags].concat());
    let (before, after) = (predict(&[]), predict(&["--set", "c_dram_tile = c_dram_tile / 2"]));
    assert_mentions(&after.stderr, &["The correction was learned on the unchanged chip"]);
    for (before, after) in records(&before.stdout).iter().zip(records(&after.stdout)) {
        assert_eq!([&before["correction"], &before["predicted"]], [&after["correction"], &after["was"]]);
        assert!(after["speedup"].parse::<f64>().unwrap() >= 1.0);
    }
}

#[test]
fn a_peak_that_a_column_states_is_set_as_a_coefficient_is() {
    let (card, dir) = (repo("fits/ddr4-2400.json"), Workdir::new());
    // Streams so long that their time is all the memory's.
    dir.write("rows.csv", "weights,rewritten,appended,peak_bytes_per_s\n1e12,0,0,1.92e10\n0,1e12,1e11,1.92e10\n");
    let set = ["predict", &card, "rows.csv", "--set", "peak_bytes_per_s=2*peak_bytes_per_s"];
    let output = dir.ok(&set);
    assert_mentions(
        &unwrapped(&output.stderr),
        &["Set `peak_bytes_per_s` from 1.92e10 to 3.84e10", "one value in every run"],
    );
    assert!(!output.stderr.contains("winner"));
    let total = json(&dir.ok(&[&set[..], &["--total", "--json"]].concat()));
    let speedups = records(&output.stdout).into_iter().map(|row| row["speedup"].parse().unwrap());
    let ends = ["speedup_low", "speedup_high"].map(|end| number(&total[end]));
    speedups.chain(ends).for_each(|speedup| assert_close(speedup, 2.0, 1e-6));
}

#[test]
fn a_rejected_card_says_so_with_every_answer() {
    let (dir, runs) = (Workdir::new(), repo("measurements/scalesim-systolic/gemm_rows.csv"));
    dir.ok(&["fit", &runs, "--correct=false", "--splits", "1", "--resamples", "20"]);
    for question in [&["predict", "--total"][..], &["explain"], &["predict"]] {
        let answer = dir.ok(&[question, &["fits/gemm_rows.json", &runs]].concat());
        assert_mentions(&answer.stderr, &["verdict is `reject`"]);
    }
}

#[test]
fn with_no_groups_a_row_is_named_by_its_label_and_its_quantities_or_by_those_alone() {
    let model = "name = 'copy'\nmeasured = 'us'\nid = ['dtype']\npredict = 'bytes / rate'\ncoefficients.rate.prior = 3";
    let dir = Workdir::new();
    dir.write("model.toml", model).write("runs.csv", "dtype,bytes,us\nhalf,8,4\nhalf,16,8\nint8,16,8\n");
    dir.ok(&["fit", "runs.csv", "--model", "model.toml", "--quick"]);
    for (rows, name) in [("dtype,bytes\nhalf,8\nhalf,16\n", "half bytes=8"), ("bytes\n8\n16\n", "bytes=8")] {
        dir.write("rows.csv", rows);
        assert_eq!(json(&ask(&dir, "explain", &["--json"]))["groups"][0]["winner"]["name"], name);
    }
}

#[test]
fn a_family_is_set_level_by_level_and_every_expression_reads_the_unchanged_card() {
    let model = "name = 'copy'\nmeasured = 'us'\npredict = 'launch + moved'\n[terms]\nmoved = 'bytes / rate'\n\
                 [coefficients]\nlaunch = { prior = 10 }\nrate = { prior = 3, per = 'kind' }";
    let runs = (1..=12).flat_map(|size| {
        [("a", 2), ("b", 4)].map(|(kind, rate)| format!("{kind},{},{}\n", 40 * size, 10 + 40 * size / rate))
    });
    let dir = Workdir::new();
    dir.write("model.toml", model).write("runs.csv", "kind,bytes,us\n".to_owned() + &runs.collect::<String>());
    dir.ok(&["fit", "runs.csv", "--model", "model.toml", "--splits", "1", "--resamples", "20"]);
    let cases: [(&str, &[&str], &[f64]); 4] = [
        ("a,80\nb,80\n", &["rate=2*rate"], &[30.0, 20.0]),
        ("a,80\nb,80\n", &["rate[A]=rate[b]", "rate[b]=`rate[a]`"], &[30.0, 50.0]),
        ("a,80\nb,80\n", &["rate[b]=80", "rate=8", "launch=0"], &[10.0, 1.0]),
        ("a,80\n", &["rate[a]=2*rate[b]"], &[20.0]),
    ];
    for (rows, set, expected) in cases {
        dir.write("rows.csv", format!("kind,bytes\n{rows}"));
        let flags: Vec<_> = set.iter().flat_map(|set| ["--set", set]).collect();
        let rows = records(&ask(&dir, "predict", &flags).stdout);
        assert_eq!(rows.len(), expected.len());
        rows.iter().zip(expected).for_each(|(row, &time)| assert_close(row["predicted"].parse().unwrap(), time, 2e-3));
    }
    assert_mentions(&ask(&dir, "predict", &["--set", "rate[b]=1"]).stderr, &["No row reads `rate[b]`"]);
    let message = dir.refused(&["predict", "fits/runs.json", "rows.csv", "--set", "rate[c]=1"]);
    assert_mentions(&message, &["no coefficient `rate[c]`", "`rate[a]`, `rate[b]`"]);
}

#[test]
fn a_question_that_cannot_be_answered_is_refused_with_its_cause() {
    let dir = roofline(&["--quick"]);
    let cases: [(&[&str], &str); 11] = [
        (&["--set", "memory=memory/2"], "is a term, `bytes / bandwidth`"),
        (&["--total", "--where", "size > 9"], "no rows to add up"),
        (&["--set", "bandwith=1"], "The nearest is `bandwidth`"),
        (&["--set", "bytes=2*bytes"], "`bytes` is a column"),
        (&["--set", "bandwidth=2*ops"], "`ops` names no one coefficient"),
        (&["--set", "bandwidth=2*"], "the value of `bandwidth`"),
        (&["--set", "bandwidth=1/0"], "finite"),
        (&["--set", "bandwidth=0"], "bandwidth = 0"),
        (&["--set", "flops=1", "--set", "flops=2"], "set twice"),
        (&["--total", "--weight", "counts"], "no column `counts`"),
        (&["--total", "--valid", "size < 2"], "nothing can run for size=2"),
    ];
    for (flags, cause) in cases {
        assert_mentions(&dir.refused(&[&["predict", "fits/runs.json", "rows.csv"], flags].concat()), &[cause]);
    }
    dir.write("sheet.csv", dir.read("rows.csv") + "Total,4,800,1700,0,8\n");
    assert_mentions(
        &dir.refused(&["predict", "fits/runs.json", "sheet.csv", "--total"]),
        &["line 5", "a sum of the others"],
    );
    for weight in ["-2", "", "many"] {
        dir.write("bad.csv", dir.read("rows.csv").replace("0,2\n", &format!("0,{weight}\n")));
        let message = dir.refused(&["predict", "fits/runs.json", "bad.csv", "--total", "--weight", "count"]);
        assert_mentions(&message, &["bad.csv", "line 4", "`count`", "0 or more"]);
    }
}

#[test]
fn explain_gives_each_terms_part_of_the_gap_and_passes_over_a_copy_of_the_winner() {
    let dir = roofline(&[]);
    dir.write("rows.csv", dir.read("rows.csv") + "computes,1,300,200,0,3\n");
    let found = json(&ask(&dir, "explain", &["--json"]));
    let choice = &found["groups"][0];
    assert_eq!([&found["groups_without_choice"], &choice["alternatives"], &choice["winner"]["line"]], [1, 2, 3]);
    assert_eq!([&choice["winner"]["name"], &choice["runner_up"]["name"]], ["computes", "moves"]);
    assert_eq!([&choice["terms"][0]["term"], &choice["terms"][2]["term"]], ["memory", "math"]);
    for (found, expected) in [
        (&choice["gap"], 50.0),
        (&choice["terms"][0]["difference"], 200.0),
        (&choice["terms"][2]["difference"], -150.0),
    ] {
        assert_close(number(found), expected, 2e-3);
    }
    assert!(number(&choice["p_faster"]) > 0.95 && number(&choice["winner"]["p_best"]) > 0.95);
    assert_mentions(
        &ask(&dir, "explain", &[]).stdout,
        &["loses most in `memory`", "Clear:", "In 1 group, fewer than two"],
    );
    let changed = json(&ask(&dir, "explain", &["--json", "--set", "bandwidth=2*bandwidth"]));
    assert_eq!(changed["groups"][0]["winner"]["name"], "moves");
}

#[test]
fn explain_calls_a_tie_a_tie_and_names_unlabelled_rows_by_what_differs() {
    let dir = roofline(&[]);
    dir.write("rows.csv", "size,ops,bytes,barriers\n1,300,200,0\n1,300,100,0\n");
    let said = ["winner bytes=200 (rows.csv line 2)", "runner-up bytes=100", "A tie", "chance of 50%"];
    assert_mentions(&unwrapped(&ask(&dir, "explain", &[]).stdout), &said);
    assert_mentions(&ask(&roofline(&["--quick"]), "explain", &[]).stdout, &["cannot say how sure"]);
}

#[test]
fn on_a_corrected_card_the_terms_add_up_and_the_winners_are_those_of_predict() {
    let (card, plans, dir) =
        (repo("fits/ttsim-wormhole.json"), repo("measurements/ttsim-wormhole/plans.csv"), Workdir::new());
    let best = records(&dir.ok(&["predict", &card, &plans, "--best"]).stdout);
    let found = json(&dir.ok(&["explain", &card, &plans, "--json"]));
    let choices = found["groups"].as_array().unwrap();
    assert!(choices.len() > 30);
    for choice in choices {
        let sum = |name: &str| choice["terms"].as_array().unwrap().iter().map(|term| number(&term[name])).sum::<f64>();
        let time = number(&choice["winner"]["predicted"]);
        assert!(
            (sum("difference") - number(&choice["gap"])).abs() < 1e-8 * time
                && (sum("winner") - time).abs() < 1e-8 * time
        );
        assert!(
            best.iter().any(|row| row["label"] == choice["winner"]["name"] && row["predicted"].parse() == Ok(time))
        );
        assert!(number(&choice["p_faster"]) >= number(&choice["winner"]["p_best"]) - 1e-9);
    }
}

#[test]
fn a_total_is_the_weighted_sum_of_the_winners_in_any_row_order() {
    let dir = roofline(&[]);
    let total = |flags: &[&str]| ask(&dir, "predict", &[&["--total", "--json"], flags].concat());
    assert_close(number(&json(&total(&[]))["total"]), 170.0 + 220.0, 1e-3);
    let flags = ["--weight", "COUNT", "--set", "bandwidth=2*bandwidth"];
    let found = json(&total(&flags));
    for (name, expected) in [("total", 800.0), ("was", 950.0), ("speedup", 950.0 / 800.0), ("groups", 2.0)] {
        assert_close(number(&found[name]), expected, 1e-3);
    }
    assert!(["low", "total", "high"].map(|name| number(&found[name])).is_sorted());
    assert!(["speedup_low", "speedup", "speedup_high"].map(|name| number(&found[name])).is_sorted());

    let mut lines: Vec<_> = dir.read("rows.csv").lines().map(str::to_owned).collect();
    lines[1..].reverse();
    dir.write("rows.csv", lines.join("\n") + "\n");
    assert_eq!(json(&total(&flags)), found);
    let mapped = ask(&dir, "predict", &["--total", "--weight", "twice", "--column", "twice=2*count"]);
    assert_close(records(&mapped.stdout)[0]["total"].parse().unwrap(), 1900.0, 1e-3);
    assert_eq!(mapped.stderr, "");
}

#[test]
fn rows_that_repeat_a_winner_each_count_by_their_weights_and_stop_a_total_that_has_none() {
    let dir = roofline(&[]);
    let total = |table: &str, flags: &[&str]| {
        dir.write("rows.csv", table)
            .run(&[&["predict", "fits/runs.json", "rows.csv", "--total", "--json"], flags].concat())
    };
    let sum = |table: &str, flags: &[&str]| number(&json(&total(table, flags))["total"]);
    let assert_stops = |table: &str, flags: &[&str], cause: &str| {
        let output = total(table, flags);
        assert_eq!(output.code, 2, "{table}");
        assert_mentions(&unwrapped(&output.stderr), &[cause, "--weight"]);
    };
    // The first plan takes 20 + 200 / 2, and the second 20 + 600 / 2.
    let layers = |name: &str, counts: [u32; 2]| {
        let plans = |(layer, count)| format!("fc{layer},1,200,0,0,{count}\nfc{layer},1,600,0,0,{count}\n");
        format!("{name},size,ops,bytes,barriers,count\n{}", (1..).zip(counts).map(plans).collect::<String>())
    };
    for name in ["layer", "label"] {
        assert_stops(&layers(name, [1, 1]), &[], "listed 2 times");
        assert_close(sum(&layers(name, [1, 1]), &["--weight", "count"]), 240.0, 1e-3);
        assert_close(sum(&layers(name, [2, 3]), &["--weight", "count"]), 600.0, 1e-3);
    }
    let repeats = "size,ops,bytes,barriers,count,us\n1,200,0,0,2,119\n1,200,0,0,2,121\n";
    assert_stops(repeats, &[], "repeats of one run");
    assert_stops(repeats, &["--weight", "count"], "repeats of one run");
    let uneven = "size,ops,bytes,barriers,count\n1,200,0,0,2\n1,600,0,0,3\n";
    assert_stops(uneven, &["--weight", "count"], "different weights");

    // Plans that tie, and a loser that is listed twice, leave no doubt.
    for rows in ["a,1,200,0,0\nb,1,200,0,0\nc,1,600,0,0\n", "a,1,200,0,0\nc,1,600,0,0\nc,1,600,0,0\n"] {
        assert_close(sum(&format!("label,size,ops,bytes,barriers\n{rows}"), &[]), 120.0, 1e-3);
    }
    let twins = "label,size,ops,bytes,barriers\na,1,200,0,0\nb,1,200,0,0\na,2,600,0,0\nb,2,600,0,0\n";
    assert_close(sum(twins, &[]), 440.0, 1e-3);
}

#[test]
fn with_no_groups_every_row_counts_and_a_total_of_one_is_no_surer_than_that_row() {
    let (card, dir) = (repo("fits/ddr4-2400.json"), Workdir::new());
    let runs = std::fs::read_to_string(repo("measurements/ddr4-2400/streams.csv")).unwrap();
    dir.write("all.csv", &runs).write("one.csv", runs.split_inclusive('\n').take(2).collect::<String>());
    let sum = |args: &[&str], name: &str| {
        let rows = records(&dir.ok(&[&["predict", &card], args].concat()).stdout);
        rows.iter().map(|row| row[name].parse::<f64>().unwrap()).sum::<f64>()
    };
    assert_close(sum(&["all.csv", "--total"], "total"), sum(&["all.csv"], "predicted"), 1e-12);
    assert!(sum(&["one.csv", "--total"], "low") <= sum(&["one.csv"], "low") * (1.0 + 1e-12));
    assert!(sum(&["one.csv", "--total"], "high") >= sum(&["one.csv"], "high") * (1.0 - 1e-12));
}

#[test]
fn an_older_card_takes_all_its_noise_to_be_shared() {
    let dir = roofline(&[]);
    let mut card = dir.card("runs");
    card["uncertainty"]["noise"] = 0.5.into();
    card["uncertainty"].as_object_mut().unwrap().remove("total_noise").unwrap();
    dir.write("fits/runs.json", card.to_string());
    let found = json(&ask(&dir, "predict", &["--total", "--json"]));
    assert_close(number(&found["high"]), 390.0 * 0.5f64.exp(), 2e-3);
}

/// Totals of held-out runs of a line, whose times have 8% of noise and a `ripple` along `x` that the model lacks.
fn totals_with(ripple: f64) -> Totals {
    let model =
        "name = 'line'\nmeasured = 't'\npredict = 'a + b * x'\n[coefficients]\na = { prior = 5 }\nb = { prior = 1 }";
    let (model, mut settings, mut totals) =
        (Model::parse(model, "line").unwrap(), Settings::default(), Totals::default());
    (settings.resamples, settings.splits) = (40, 1);
    for seed in 0..3 {
        let (mut rng, mut text) = (ChaCha8Rng::seed_from_u64(seed), "x,t\n".to_owned());
        for _ in 0..900 {
            let x = log_uniform(&mut rng, 1e3, 1e12).round();
            writeln!(text, "{x},{}", (3.0 + 0.5 * x) * (ripple * x.ln().sin()).exp() * noise(&mut rng, 0.08)).unwrap();
        }
        let table = Arc::new(Table::from_bytes("runs", text.clone().into_bytes()).unwrap());
        let data = DataSet::from_tables("runs", &[table], &model, &Manifest::default()).unwrap();
        let lines = Lines::of_texts(&data, &[text]);
        for held in &crate::folds::only_for_folds(&data).folds()[0] {
            totals.add_fold(&lines.card_without(held, &settings), &lines, held, &["x"]);
        }
    }
    totals
}

#[test]
fn independent_errors_cancel_in_a_total_and_errors_that_move_together_do_not() {
    let Totals { alike: independent, .. } = totals_with(0.0);
    assert!(independent.share() > 0.92 && independent.relative_width < 0.75 * independent.networks, "{independent:?}");
    let Totals { alike: together, .. } = totals_with(0.3);
    assert!(together.share() > 0.92 && together.covered_if_independent < 0.8 * together.networks, "{together:?}");
}

#[test]
fn a_column_that_is_set_changes_which_rows_can_run() {
    let model =
        "name = 'm'\nmeasured = 't'\ngroup = ['n']\npredict = 'c * n / tile + 0 * l1'\ncoefficients.c.prior = 1\n";
    let (valid, runs) = ("valid = 'tile <= l1'\n", "n,tile,l1,t\n8,1,4,8\n8,2,4,4\n8,4,4,2\n");
    for (model, manifest) in [(format!("{valid}{model}"), ""), (model.to_owned(), valid)] {
        let card = crate::runs::fitted(&model, manifest, runs);
        let table = Arc::new(Table::from_bytes("rows", b"n,tile,l1\n8,2,4\n8,4,4\n8,8,4\n".to_vec()).unwrap());
        for (l1, winner, speedup) in [("2 * l1", 2, 2.0), ("2", 0, 0.5)] {
            let mut question = calibrate::Question::default();
            question.set.push(("l1".to_owned(), l1.to_owned()));
            let predictions = card.ask(&table, &Manifest::default(), &question, &()).unwrap();
            assert_eq!(predictions.winners(), [winner]);
            assert_close(predictions.what_if().unwrap().groups[0].speedup, speedup, 1e-9);
        }
    }
}
