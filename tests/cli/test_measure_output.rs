//! What `measure` stores of a command's output, and in which files.

use std::collections::BTreeMap;

use crate::test_measure::{LINE, arguments, lines, with_simulator};
use crate::workdir::{Workdir, assert_close, assert_mentions, number, records};

/// Takes 400 x microseconds, and prints milliseconds from 2 ms on.
const TWO_UNITS: &str = "if [ $1 -lt 5 ]; then echo done in $((400 * $1)) us; else echo done in $((400 * $1 / 1000)).$((400 * $1 % 1000 / 100)) ms; fi";
const LINEAR: &str = "name = 'line'\nmeasured = 't'\npredict = 'b * x'\ncoefficients = { b.prior = 1 }\n";

fn times(dir: &Workdir, column: &str) -> BTreeMap<u32, f64> {
    records(&dir.read("runs.csv")).iter().map(|run| (run["x"].parse().unwrap(), run[column].parse().unwrap())).collect()
}

#[test]
fn times_stay_in_the_first_runs_unit_across_a_stop() {
    let dir = with_simulator(TWO_UNITS);
    dir.write("candidates.csv", "x\n6\n7\n8\n").ok(&arguments("3", &["--quick"]));
    dir.write("candidates.csv", "x\n1\n2\n").ok(&arguments("5", &["--quick"]));
    assert_eq!(times(&dir, "time"), [(1, 0.4), (2, 0.8), (6, 2.4), (7, 2.8), (8, 3.2)].into());
}

#[test]
fn a_file_with_no_record_has_its_unit_found_by_running_one_of_its_plans() {
    let dir = with_simulator(TWO_UNITS);
    dir.write("runs.csv", "x,time\n1,400\n2,800\n").write("candidates.csv", "x\n1\n2\n9\n");
    dir.ok(&arguments("3", &["--quick"]));
    assert_eq!(dir.read("runs.csv"), "x,time\n1,400\n2,800\n9,3600\n");
}

#[test]
fn times_are_put_in_the_unit_that_the_column_or_the_model_states() {
    for (flags, column, step) in [(["--measured", "time_ns"], "time_ns", 4e5), (["--model", "model.toml"], "t", 4e-4)] {
        let dir = with_simulator(TWO_UNITS);
        dir.write("model.toml", format!("unit = 's'\n{LINEAR}")).write("candidates.csv", "x\n1\n3\n7\n");
        dir.ok(&arguments("3", &[&flags[..], &["--quick"]].concat()));
        times(&dir, column).into_iter().for_each(|(x, time)| assert_close(time, step * f64::from(x), 1e-12));
    }
}

#[test]
fn a_mapping_gets_units_only_if_it_reads_them() {
    let dir = with_simulator(TWO_UNITS);
    dir.write("model.toml", LINEAR).write("candidates.csv", "x\n1\n3\n7\n");
    let flags = |mapping| arguments("3", &["--model", "model.toml", "--quick", "--column", mapping]);
    assert_mentions(&dir.refused(&flags("t=raw * 1e-6")), &["earlier runs gave", "to_seconds"]);
    std::fs::remove_file(dir.path("runs.csv")).unwrap();
    dir.ok(&flags("t=to_seconds(raw)"));
    assert_close(number(&dir.card("runs")["coefficients"]["b"]["value"]), 4e-4, 1e-6);
}

#[test]
fn a_line_that_may_mean_two_things_stops_at_once_and_stores_nothing() {
    let dir = with_simulator("echo $1 >> calls; echo kernel $1 ms, setup 9 ms");
    let message = dir.refused(&arguments("9", &[]));
    assert_mentions(&message, &["ms, setup 9 ms", r"--time 'kernel ([\d.]+)'"]);
    assert_eq!((lines(&dir, "calls").len(), dir.read("runs.csv").as_str()), (1, ""));
    dir.ok(&arguments("4", &["--quick", "--time", r"kernel ([\d.]+)"]));
    assert!(times(&dir, "time").into_iter().all(|(x, time)| time == f64::from(x)));
}

#[test]
fn a_decimal_comma_in_the_candidates_makes_no_stored_number_a_thousand_times_larger() {
    let dir = with_simulator("echo $1");
    dir.write("model.toml", LINEAR).write("candidates.csv", "x;kind\n0,5;a\n1,5;a\n2,125;a\n");
    let flags = arguments("9", &["--model", "model.toml", "--decimal", "comma", "--quick"]);
    assert_mentions(&dir.ok(&flags).stderr, &["] 2.125  x=2.125 kind=a\n"]);
    assert_mentions(&dir.ok(&flags).stdout, &["holds 4 runs"]);
}

#[test]
fn a_part_of_a_sum_may_be_zero() {
    let dir = with_simulator(r#"echo "{\"wait\": 0, \"busy\": $1}""#);
    let output = dir.ok(&arguments("4", &["--measured", "t", "--column", "t=wait + busy", "--quick"]));
    assert_mentions(&output.stdout, &["holds 4 runs. The best"]);
}

#[test]
fn another_command_needs_the_users_word_and_is_not_written_down() {
    let dir = with_simulator(LINE);
    let with = |count, flags: &[&'static str], token| [&arguments(count, flags)[..], &[token]].concat();
    dir.ok(&with("3", &["--quick"], "token=hunter2"));
    assert!(!dir.read(".runs.csv.origin").contains("hunter2"));
    assert_mentions(&dir.refused(&with("3", &["--quick"], "other")), &["command has changed", "--keep-runs"]);
    dir.ok(&with("4", &["--quick", "--keep-runs"], "other"));
    dir.ok(&with("5", &["--quick"], "other"));
    std::fs::remove_file(dir.path("runs.csv")).unwrap();
    dir.ok(&with("3", &["--quick"], "third"));
    assert_eq!(lines(&dir, "runs.csv").len(), 4);
}

#[test]
fn a_time_that_may_be_cut_short_is_never_kept() {
    let dir = with_simulator(LINE);
    dir.write("candidates.csv", "x\n1\n2\n3\n");
    for cut in ["x,time\n1,32\n3,3", "x,time,bytes\n1,32,8\n3,3"] {
        assert_mentions(&dir.write("runs.csv", cut).refused(&arguments("3", &[])), &["line 3", "`3,3`", "cut short"]);
        assert_eq!(dir.read("runs.csv"), cut);
    }
    // A campaign's own lines all have an end.
    dir.write("runs.csv", "").ok(&arguments("3", &["--quick"]));
    let whole = dir.read("runs.csv");
    dir.write("runs.csv", &whole[..whole.len() - 2]).ok(&arguments("3", &["--quick"]));
    assert_eq!(dir.read("runs.csv"), whole);
}

#[cfg(unix)]
#[test]
fn no_file_beside_the_runs_lands_on_an_input_by_any_link() {
    let links: [fn(_, _) -> _; 2] = [std::fs::hard_link, std::os::unix::fs::symlink];
    for name in ["runs.csv", "runs.csv.log", ".runs.csv.waiting", ".runs.csv.origin"] {
        for (link, input) in links.into_iter().zip(["candidates.csv", "model.toml"]) {
            let dir = with_simulator("exit 1");
            let before = dir.read(input);
            link(dir.path(input), dir.path(name)).unwrap();
            assert!(!dir.refused(&arguments("2", &["--model", "model.toml"])).contains("runs failed"), "{name}");
            assert_eq!((dir.read(input), dir.read(name)), (before.clone(), before));
        }
    }
}

#[test]
fn a_report_does_not_replace_the_candidates() {
    let (dir, path) = (with_simulator(LINE), "reports/runs/residuals.csv");
    let mut arguments = arguments("4", &[]);
    arguments[1] = path;
    assert_mentions(&dir.write(path, "x\n1\n2\n").refused(&arguments), &["holds the candidates", "--reports"]);
}

#[test]
fn a_column_of_durations_is_read_in_the_models_unit_or_in_seconds() {
    let (dir, table) = (Workdir::new(), "x,t\n1,0 days 00:00:45\n2,0:01:30\n4,3m0.0s\n5,failed\n");
    let fit = ["fit", "runs.csv", "--model", "model.toml", "--quick"];
    for (unit, slope) in [("", 45.0), ("unit = 'ms'\n", 45_000.0)] {
        dir.write("model.toml", format!("{unit}{LINEAR}")).write("runs.csv", table).ok(&fit);
        assert_close(number(&dir.card("runs")["coefficients"]["b"]["value"]), slope, 1e-4);
    }
    assert_mentions(&dir.write("runs.csv", format!("{table}6,270\n")).refused(&fit), &["line 6", "no unit"]);
}

#[test]
fn a_run_that_reports_an_error_beside_its_time_has_failed() {
    let dir = Workdir::new();
    dir.write("space.csv", "tile\n1\n2\n3\n4\n5\n");
    let script =
        r#"if [ $1 = 5 ]; then echo '{"ms": 0.01, "error": "launch failed"}'; else echo "{\"ms\": $((60 / $1))}"; fi"#;
    let flags = ["measure", "space.csv", "--runs", "runs.csv", "-n", "5", "--measured", "ms", "--quick", "--"];
    let printed = dir.ok(&[&flags[..], &["sh", "-c", script, "sh", "{tile}"]].concat()).stdout;
    assert_mentions(&printed, &["1 failed", "tile=4 ms=15"]);
}
