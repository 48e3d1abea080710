//! Repeats: no plan is the best for one lucky timing, or ruled out for a failure that was not its own.

use std::collections::{BTreeMap, BTreeSet};

use calibrate::measure::{Cause, Failure, Search, Standings};
use calibrate::suggest::Goal;
use calibrate::{Columns, Manifest, Result, Table};

use crate::test_measure::{LINE, arguments, lines, with_simulator};
use crate::workdir::{Workdir, assert_mentions, records};

/// 24 tiles for each of some sizes. The best tile is 10.
fn search(sizes: usize, goal: Goal) -> Search {
    let column = |of: fn(usize) -> usize| Vec::from_iter((0..24 * sizes).map(|row| of(row) as f64));
    let columns = Columns::new().with("size", column(|row| 1 + row / 24)).unwrap().with("tile", column(tile)).unwrap();
    let manifest = Manifest::parse("measured = 'time'\ngroup = ['size']").unwrap();
    Search::open(Table::from_columns("space", columns).unwrap().into(), &manifest, None, goal, None).unwrap()
}

fn tile(row: usize) -> usize {
    1 + row % 24
}

fn true_time(row: usize) -> f64 {
    (1 + row / 24) as f64 * (100.5 + tile(row) as f64 + 100.0 / tile(row) as f64)
}

/// Jobs end in the order that they began. `run` is given the row and the count of earlier calls. Also gives the calls.
fn drive(
    search: &Search,
    [total, jobs]: [usize; 2],
    mut run: impl FnMut(usize, usize) -> Result<f64, Cause>,
) -> (Result<Standings>, Vec<usize>) {
    let mut calls = Vec::new();
    let mut go = || loop {
        search.next_jobs(total, jobs, 0, &())?;
        let Some(&row) = search.pending().first() else { return search.conclude(total, &()) };
        let outcome = run(row, calls.len()).map_err(|cause| Failure::new("it failed").with_cause(cause));
        calls.push(row);
        search.tell(row, outcome.map(|time| vec![("time".to_owned(), time.to_string())]))?;
    };
    (go(), calls)
}

fn repeats(calls: &[usize]) -> usize {
    calls.len() - calls.iter().collect::<BTreeSet<_>>().len()
}

fn failed_tiles(search: &Search) -> Vec<String> {
    let columns: BTreeMap<_, _> = search.runs().unwrap().into_iter().collect();
    let runs = columns["tile"].iter().zip(&columns["time"]);
    runs.filter(|(_, time)| *time == "failed").map(|(tile, _)| tile.clone()).collect()
}

#[test]
fn one_lucky_timing_is_never_the_best_whenever_it_comes() {
    for (goal, jobs) in [(Goal::Best, 1), (Goal::Card, 3)] {
        for lucky in [0, 4, 9, 12, 14, 15] {
            let timing = |row, call| Ok(true_time(row) / if call == lucky { 3.0 } else { 1.0 });
            let (standings, calls) = drive(&search(1, goal), [16, jobs], timing);
            let best = &standings.unwrap().best[0];
            let row = best["tile"].parse::<usize>().unwrap() - 1;
            assert_eq!((best["time"].parse(), calls.len()), (Ok(true_time(row)), 16), "{goal:?} {lucky}");
            assert!(true_time(row) < 1.02 * true_time(9), "{goal:?} {lucky}");
        }
    }
}

#[test]
fn an_exact_command_is_repeated_once_or_twice_however_many_groups_it_has() {
    for (sizes, limits) in [(1, [16, 1]), (1, [16, 4]), (6, [30, 2]), (1, [99, 1])] {
        let (standings, calls) = drive(&search(sizes, Goal::Best), limits, |row, _| Ok(true_time(row)));
        assert!((1..=2).contains(&repeats(&calls)), "{calls:?}");
        assert!(!standings.unwrap().confirmed.contains(&false));
    }
}

#[test]
fn a_noisy_command_has_each_groups_best_repeated_within_the_budget() {
    // No two calls have the same noise, which would show the command to be exact.
    let noisy = |row, call: usize| Ok(true_time(row) * (1.0 + 0.001 * (call * 7 % 31) as f64));
    let (standings, calls) = drive(&search(3, Goal::Best), [30, 2], noisy);
    for (size, best) in standings.unwrap().best.iter().map(|best| (best["size"].parse::<usize>().unwrap(), best)) {
        let row = 24 * (size - 1) + best["tile"].parse::<usize>().unwrap() - 1;
        assert!(calls.iter().filter(|&&call| call == row).count() > 1, "{best:?} {calls:?}");
    }
    assert_eq!(calls.len(), 30);
}

#[test]
fn a_plan_that_failed_once_is_tried_again_until_failures_prove_exact() {
    let mut has_failed = false;
    let fails_once = |row, _| match row == 9 && !std::mem::replace(&mut has_failed, true) {
        true => Err(Cause::Error),
        false => Ok(true_time(row)),
    };
    assert_eq!(drive(&search(1, Goal::Best), [40, 1], fails_once).0.unwrap().best[0]["tile"], "10");

    let limited = search(1, Goal::Card);
    let (standings, _) =
        drive(&limited, [60, 1], |row, _| if row % 4 == 0 { Err(Cause::Error) } else { Ok(true_time(row)) });
    assert_eq!(standings.unwrap().failed, 6 + 2);
}

#[test]
fn an_outage_is_blamed_on_no_plan_whether_or_not_it_ends() {
    for jobs in [1, 4] {
        let lost = search(2, Goal::Best);
        let (stopped, calls) =
            drive(&lost, [40, jobs], |row, call| if call < 8 { Ok(true_time(row)) } else { Err(Cause::Error) });
        assert_mentions(stopped.unwrap_err().message(), &["plans that ran before fail too"]);
        assert!(calls.len() <= 8 + 2 * jobs + 5 && failed_tiles(&lost).is_empty(), "{calls:?}");
    }
    let brief = search(2, Goal::Best);
    let (standings, _) =
        drive(
            &brief,
            [20, 1],
            |row, call| if (6..11).contains(&call) { Err(Cause::Error) } else { Ok(true_time(row)) },
        );
    assert_eq!(standings.map(|standings| (standings.runs, standings.failed)).unwrap(), (20, 0));
}

#[test]
fn a_preempted_run_is_made_again_and_fails_only_if_it_always_is() {
    let spot = search(1, Goal::Card);
    let (standings, _) =
        drive(
            &spot,
            [24, 2],
            |row, call| if row == 3 || call % 5 == 0 { Err(Cause::Preempted) } else { Ok(true_time(row)) },
        );
    assert_eq!((standings.unwrap().runs, failed_tiles(&spot)), (24, vec!["4".to_owned()]));
}

#[test]
fn a_signal_from_outside_is_no_failure_and_an_overrun_under_slurm_is_a_timeout() {
    let overrun = "echo 'slurmstepd: error: *** STEP 7.0 ON n1 CANCELLED AT 10:00 DUE TO TIME LIMIT ***' >&2; exit 143";
    let dir = with_simulator(&format!("case $1 in 1) mkdir once && kill $$;; 2) {overrun};; esac; {LINE}"));
    dir.write("candidates.csv", "x\n1\n2\n3\n4\n").ok(&arguments("4", &["--quick"]));
    assert_mentions(&dir.read("runs.csv"), &["\n1,32\n", "\n2,timeout\n"]);
}

#[test]
fn after_a_lost_device_the_same_command_goes_on_and_confirms_a_best_from_before() {
    let dir = with_simulator(&format!("[ -e lost ] && exit 1; {LINE}"));
    dir.write("runs.csv", "x,time\n1,32\n2,34\n30,9\n").write("lost", "");
    assert_mentions(&dir.refused(&arguments("20", &["--quick"])), &["ran before fail too", "runs.csv.log"]);
    assert_eq!(lines(&dir, "runs.csv").len(), 4);
    std::fs::remove_file(dir.path("lost")).unwrap();
    assert_mentions(&dir.ok(&arguments("9", &["--quick"])).stdout, &["holds 9 runs. The best:\n  x=1 time=32\n"]);
}

#[test]
fn a_card_rules_a_row_out_only_for_a_failure_that_is_repeated_or_has_a_reason() {
    let dir = Workdir::new();
    let model = "name = 'tiles'\nmeasured = 't'\npredict = 'a + b / x'\ncoefficients = { a.prior = 1, b.prior = 9 }\n";
    let ran = [1, 2, 3, 4, 6, 12].map(|x| format!("{x},{}\n", 2 + 12 / x)).concat();
    dir.write("model.toml", model).write("table.csv", "x\n8\n6\n");
    for (failures, is_sure) in [
        ("8,failed\n", false),
        ("8,-1\n", false),
        ("8,failed\n8,timeout\n", true),
        ("8,OOM\n", true),
        ("8,failed\n5,failed\n5,failed\n7,failed\n7,failed\n", true),
    ] {
        dir.write("runs.csv", format!("x,t\n{ran}{failures}")).ok(&[
            "fit",
            "runs.csv",
            "--model",
            "model.toml",
            "--quick",
        ]);
        let row = records(&dir.ok(&["predict", "fits/runs.json", "table.csv"]).stdout).remove(0);
        let p_fail: f64 = row["p_fail"].parse().unwrap();
        assert_eq!((p_fail == 1.0, row["rank"] == "2", p_fail > 0.5), (is_sure, is_sure, true), "{failures}");
    }
}

#[test]
fn a_budget_of_just_the_candidates_still_confirms_the_best_and_retries_a_failure() {
    let (exact, calls) = drive(&search(1, Goal::Card), [24, 2], |row, _| Ok(true_time(row)));
    let exact = exact.unwrap();
    assert_eq!((exact.runs, calls.len(), &exact.confirmed[..]), (24, 25, &[true][..]));

    for (wrong_row, wrong) in [(2, Ok(40.0)), (9, Err(Cause::Error))] {
        let mut is_first = true;
        let timing =
            |row, _| if row == wrong_row && std::mem::take(&mut is_first) { wrong } else { Ok(true_time(row)) };
        let standings = drive(&search(1, Goal::Best), [24, 1], timing).0.unwrap();
        assert_eq!((&*standings.best[0]["tile"], &standings.confirmed[..]), ("10", &[true][..]));
    }
}
