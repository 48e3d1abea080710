//! Settings, results and bookkeeping are told apart by their values. Where they cannot be, the fit stops and asks.

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use crate::generate::{log_uniform, noise, rng};
use crate::workdir::{Workdir, assert_close, assert_mentions, finding, number, records, unwrapped};

const LINE: &str = "name = 'line'\nmeasured = 'us'\npredict = 'call + item * n'\ncoefficients = { call.prior = 5, item.prior = 0.01 }\n";
const DRAFT: [&str; 6] = ["fit", "runs.csv", "--measured", "us", "--splits", "1"];

fn with_runs(header: &str, count: usize, mut row: impl FnMut(usize, &mut ChaCha8Rng) -> String) -> Workdir {
    let (dir, mut rng) = (Workdir::new(), rng(0));
    let rows: String = (0..count).map(|run| row(run, &mut rng) + "\n").collect();
    dir.write("runs.csv", format!("{header}\n{rows}")).write("line.toml", LINE);
    dir
}

fn draft<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    [&DRAFT, flags].concat()
}

fn error(dir: &Workdir) -> f64 {
    number(&dir.card("runs")["metrics"]["held_out"]["mape"])
}

/// One column of the predictions for a table.
fn predicted(dir: &Workdir, table: &str, column: &str) -> Vec<f64> {
    let output = dir.write("new.csv", table).ok(&["predict", "fits/runs.json", "new.csv"]);
    records(&output.stdout).iter().map(|row| row[column].parse().unwrap()).collect()
}

/// Ten sizes by five tiles.
fn grid(run: usize) -> (f64, f64) {
    (256.0 * (1 + run / 5) as f64, f64::from(16 << (run % 5)))
}

#[test]
fn a_size_is_a_setting_whatever_its_name_and_a_counter_is_not() {
    for name in ["seq_len", "run_length", "row_bytes", "start_size"] {
        let dir = with_runs(&format!("index,batch,{name},us"), 60, |run, rng| {
            let (batch, size) = (1 << rng.random_range(0..4), rng.random_range(100..8000));
            format!("{run},{batch},{size},{}", (20.0 + 0.05 * f64::from(batch * size)) * noise(rng, 0.02))
        });
        dir.ok(&DRAFT);
        assert!(error(&dir) < 0.025, "{name}");
        assert_mentions(finding(&dir.card("runs"), "left_out_column").unwrap(), &["`index` (it numbers"]);
    }
}

#[test]
fn a_count_that_sets_the_time_beside_another_size_is_used_once_the_user_says_so() {
    let dir = with_runs("rows,nonzeros,us", 60, |_, rng| {
        let rows = log_uniform(rng, 1e3, 1e6).round();
        let nonzeros = (rows * log_uniform(rng, 3.0, 40.0)).round();
        format!("{rows},{nonzeros},{}", (8.0 + 0.002 * nonzeros) * noise(rng, 0.02))
    });
    assert_mentions(
        &unwrapped(&dir.refused(&DRAFT)),
        &["`nonzeros` could be", "`--inputs rows,nonzeros`", "`--inputs rows`"],
    );
    dir.ok(&draft(&["--inputs", "rows,nonzeros"]));
    assert!(error(&dir) < 0.025);
}

#[test]
fn a_column_that_the_sweep_did_not_need_and_that_decides_the_time_is_asked_about() {
    let dir = with_runs("n,tile,events,us", 50, |run, rng| {
        let ((n, tile), events) = (grid(run), rng.random_range(100..9000));
        format!("{n},{tile},{events},{}", 20.0 + 0.1 * n + 0.15 * f64::from(events))
    });
    assert_mentions(&unwrapped(&dir.refused(&DRAFT)), &["`--inputs n,tile,events`", "`--inputs n,tile`"]);
    dir.ok(&draft(&["--inputs", "n,tile"]));
    assert!(error(&dir) > 0.2 && !dir.read("fits/runs.json").contains("events"));
    assert_mentions(&dir.refused(&draft(&["--inputs", "n,tyle"])), &["`tyle`", "`tile`"]);
}

#[test]
fn a_scores_own_percentiles_are_left_out_and_named() {
    let dir = with_runs("src,dst,p50,p99,us", 49, |run, rng| {
        let time = 35.0 * noise(rng, 0.15);
        format!("{},{},{},{},{time}", run / 7, run % 7, time * noise(rng, 0.005), 1.03 * time * noise(rng, 0.01))
    });
    dir.ok(&DRAFT);
    assert!(error(&dir) > 0.08);
    assert_mentions(finding(&dir.card("runs"), "left_out_column").unwrap(), &["`p50`", "`p99`"]);
}

#[test]
fn propose_leaves_out_what_fit_does() {
    let dir = with_runs("n,power,us", 80, |_, rng| {
        let (n, luck) = (rng.random_range(1000..40000), noise(rng, 0.2));
        format!("{n},{:.1},{}", 220.0 / luck.sqrt() * noise(rng, 0.01), (5.0 + 0.01 * f64::from(n)) * luck)
    });
    let output = dir.ok(&["propose", "runs.csv", "--model", "line.toml"]).stdout;
    assert_mentions(&output, &["nothing to propose", "Left out: `power`"]);
}

#[test]
fn a_few_empty_cells_among_a_few_numbers_are_one_more_setting() {
    let dir = with_runs("n,splits,us", 200, |run, rng| {
        let (n, splits) = (256.0 * (1 + run / 10) as f64, if run % 20 == 0 { None } else { Some(1 << (run % 5)) });
        let time = (10.0 + 0.1 * n / f64::from(splits.unwrap_or(2))) * noise(rng, 0.02);
        format!("{n},{},{time}", splits.map(|splits| splits.to_string()).unwrap_or_default())
    });
    dir.ok(&draft(&["--group", "n"]));
    let times = predicted(&dir, "n,splits\n2048,\n2048,1\n2048,16\n", "predicted");
    [112.4, 214.8, 22.8].into_iter().zip(times).for_each(|(expected, time)| assert_close(time, expected, 0.15));
}

#[test]
fn columns_whose_names_differ_in_case_are_both_read() {
    let dir = with_runs("K,k,us", 20, |run, _| {
        let (channels, side) = (32 << (run / 4), 1 + 2 * (run % 4));
        format!("{channels},{side},{}", 5.0 + 0.1 * (channels * side * side) as f64)
    });
    dir.ok(&DRAFT);
    let times = predicted(&dir, "K,k\n128,1\n128,7\n", "predicted");
    [17.8, 632.2].into_iter().zip(times).for_each(|(expected, time)| assert_close(time, expected, 1e-3));
}

#[test]
fn a_setting_that_matters_and_lacks_a_number_is_refused_with_its_line() {
    for cell in ["14*", ""] {
        let dir = with_runs("work,tile,us", 50, |run, _| {
            let work = if run == 7 { cell.to_owned() } else { (10 + 2 * run).to_string() };
            format!("{work},{},{}", grid(run).1, 25 + 4 * run)
        });
        assert_mentions(&dir.refused(&DRAFT), &["line 9", "`work`"]);
    }
}

#[test]
fn another_value_of_a_setting_that_never_varied_is_out_of_range_and_its_interval_says_so() {
    let dir = with_runs("device,batch,n,tile,us", 50, |run, rng| {
        let (n, tile) = grid(run);
        format!("alpha,1,{n},{tile},{}", (5.0 + n / tile) * noise(rng, 0.02))
    });
    dir.ok(&DRAFT);
    let table = "device,batch,n,tile\nAlpha,1.0,512,64\nalpha,64,512,64\nbeta,1,512,64\n,,512,64\n";
    let highs = predicted(&dir, table, "high");
    assert!(highs[0] < 14.0 && highs[1] > 60.0 * 13.0 && highs[2] > 3.0 * 13.0 && highs[3] == highs[0], "{highs:?}");
    let warnings = unwrapped(&dir.ok(&["predict", "fits/runs.json", "new.csv"]).stderr);
    assert_mentions(&warnings, &["2 rows are outside", "`batch` was measured at 1", "`device` was measured at alpha"]);
    assert_eq!(predicted(&dir, "n,tile\n512,64\n", "high"), highs[..1]);
}

#[test]
fn a_rate_is_refused_with_the_flags_that_invert_it() {
    for name in ["GFLOP/s", "tokens_per_second", "Throughput", "bandwidth (GB/s)"] {
        let dir = with_runs(&format!("n,tile,{name}"), 50, |run, _| {
            format!("{},{},{}", grid(run).0, grid(run).1, grid(run).1 * 6.0)
        });
        let refusal = unwrapped(&dir.refused(&["fit", "runs.csv", "--measured", name, "--group", "n"]));
        let mapping = refusal.split('\'').nth(1).unwrap();
        dir.ok(&["fit", "runs.csv", "--measured", "cost", "--column", mapping, "--group", "n", "--quick"]);
        assert_eq!(predicted(&dir, "n,tile\n512,16\n512,256\n", "rank"), [2.0, 1.0], "{name}");
    }
    for name in ["ns/op", "seconds_per_token", "flops_time"] {
        let dir = with_runs(&format!("n,{name}"), 20, |run, _| format!("{},{}", 1 + run, 3 + 2 * run));
        dir.ok(&["fit", "runs.csv", "--measured", name, "--quick"]);
    }
}

#[test]
fn timed_rows_that_a_status_marks_as_wrong_are_counted_and_the_filter_is_given() {
    for (column, good, bad) in [
        ("status", "ok", "wrong_result"),
        ("Outcome", "", "PARTIAL"),
        ("correct", "true", "false"),
        ("exit_code", "0", "137"),
    ] {
        let dir = with_runs(&format!("n,tile,us,{column}"), 50, |run, _| {
            let (n, tile) = grid(run);
            format!("{n},{tile},{},{}", 5.0 + 0.01 * n, if run % 5 == 4 { bad } else { good })
        });
        let with_model = ["fit", "runs.csv", "--model", "line.toml", "--quick"];
        for command in [&DRAFT[..], &with_model] {
            let refusal = unwrapped(&dir.refused(command));
            assert_mentions(&refusal, &["line 6", "10 timed rows", &format!("`--ignore {column}`")]);
            dir.ok(&[command, &["--where", refusal.split('\'').nth(1).unwrap()]].concat());
            assert_eq!(dir.card("runs")["runs"]["dropped"]["filtered"], 10);
        }
        dir.ok(&[&with_model[..], &["--ignore", column]].concat());
    }
}

#[test]
fn repeats_that_a_column_separates_are_not_merged_unless_the_user_says_so() {
    let on_chips = |slowdown: f64| {
        with_runs("chip,n,us", 60, |run, rng| {
            let (chip, n) = (run % 2, 100.0 * (1 + run / 2) as f64);
            format!("c{chip},{n},{}", (5.0 + 0.01 * n) * slowdown.powi(chip as i32) * noise(rng, 0.01))
        })
    };
    let (dir, fit) = (on_chips(1.5), ["fit", "runs.csv", "--model", "line.toml", "--quick"]);
    let refusal = unwrapped(&dir.refused(&fit));
    assert_mentions(&refusal, &["`chip`", "`--inputs chip`", "`--ignore chip`"]);
    dir.ok(&[&fit[..], &["--where", refusal.split('\'').nth(1).unwrap()]].concat());
    assert_close(number(&dir.card("runs")["coefficients"]["item"]["value"]), 0.01, 0.03);
    dir.ok(&[&fit[..], &["--ignore", "chip"]].concat());
    assert_mentions(&unwrapped(&dir.refused(&draft(&["--inputs", "n"]))), &["`--inputs n,chip`"]);
    on_chips(1.0).ok(&fit);
    // One chip is slower only for some plans.
    let dir = with_runs("chip,clock,n,us", 240, |run, _| {
        let (chip, n) = (run % 2, 100.0 * (1 + run / 2) as f64);
        format!("c{chip},{},{n},{}", 900 + chip, (5.0 + 0.01 * n) * if run % 6 == 1 { 1.3 } else { 1.0 })
    });
    assert_mentions(&unwrapped(&dir.refused(&fit)), &["by `chip`"]);
}

#[test]
fn the_groups_columns_are_inputs_and_a_start_asks_only_for_those_that_it_reads() {
    let row = |run: usize| format!("{},{},{}", grid(run).0, grid(run).1, 5.0 + grid(run).0 / grid(run).1);
    let dir = with_runs("n,tile,us,idle", 50, |run, rng| format!("{},{}", row(run), rng.random_range(1..9)));
    dir.ok(&draft(&["--group", "n", "--inputs", "tile,idle"]));
    assert!(error(&dir) < 1e-3);
    let rows: String = (0..20).map(|run| row(run) + "\n").collect();
    dir.write("next.csv", format!("n,tile,us\n{rows}")).ok(&["fit", "next.csv", "--from", "fits/runs.json", "--quick"]);
}

#[test]
fn an_index_that_the_time_follows_is_asked_about() {
    let dir = with_runs("token_idx,us", 60, |run, _| format!("{run},{}", 890 + 3 * run));
    assert_mentions(&unwrapped(&dir.refused(&DRAFT)), &["`--inputs token_idx`"]);
}

#[test]
fn a_table_that_lacks_what_the_runs_had_is_told_the_flag_for_it() {
    let dir = with_runs("m,reads,us", 40, |run, _| {
        let (m, reads) = (run % 5 + 1, 8 << (run / 5));
        format!("{m},{reads},{}", 50 * m + reads)
    });
    dir.ok(&draft(&["--quick", "--correct=false"]));
    dir.write("new.csv", "m\n2\n").write("bad.csv", "m,reads\n2,many\n");
    assert_mentions(&dir.refused(&["predict", "fits/runs.json", "new.csv"]), &["`reads`", "--ignore"]);
    assert!(!dir.refused(&["predict", "fits/runs.json", "bad.csv"]).contains("--ignore"));
    assert_mentions(&dir.refused(&["suggest", "new.csv", "--runs", "runs.csv"]), &["--measured"]);
}
