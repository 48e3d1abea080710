//! Failed runs never count as times, and damaged files are never misread in silence.

use rand::seq::SliceRandom;

use crate::generate::{self, PlanConstants};
use crate::runs::{Grid, LINE, PLANS, fitted, json, predicted, refusal, times, values};
use crate::workdir::{Workdir, assert_mentions, finding};

/// The plans, with a further plan on line 3 that has this time.
fn with_run(time: &str) -> String {
    let mut grid = Grid::plans();
    grid.0.insert(2, grid.0[1].clone());
    grid.with(3, "label", "extra").with(3, "cycles", time).csv()
}

#[track_caller]
fn assert_dropped(cases: &[(&str, &str)]) {
    let clean = json(&fitted("plan", "", PLANS));
    for (time, reason) in cases {
        let card = json(&fitted("plan", "", with_run(time)));
        assert_eq!(card["runs"]["dropped"], serde_json::json!({ *reason: 1 }), "{time}");
        assert_eq!((&card["coefficients"], &card["metrics"]), (&clean["coefficients"], &clean["metrics"]), "{time}");
        assert_eq!(card["runs"]["read"], 332);
        assert_mentions(finding(&card, "dropped").unwrap(), &["runs.csv line 3"]);
    }
}

#[test]
fn a_time_that_is_none_is_dropped_counted_and_named() {
    assert_dropped(&[
        ("", "empty_time"),
        ("0", "zero_time"),
        ("-1", "negative_time"),
        ("NaN", "nan_time"),
        ("inf", "infinite_time"),
        ("N/A", "missing_time"),
        ("#DIV/0!", "missing_time"),
        ("-nan(ind)", "missing_time"),
        ("RuntimeFailedConfig", "missing_time"),
    ]);
}

#[test]
fn a_failure_stored_as_a_huge_time_is_dropped_counted_and_named() {
    let markers = ["1e10", "1e20", "2147483647", "4294967295", "18446744073709551615", "3.40282e38", "999999999"];
    assert_dropped(&markers.map(|time| (time, "huge_time")));
}

#[test]
fn a_huge_time_is_found_through_a_change_of_unit() {
    let table = "x,cycles\n1,4772\n2,5195\n3,31007\n4,1e10\n";
    assert_eq!(times("columns.t = 'cycles * 1e-9'", table).len(), 3);
    assert_eq!(times("columns.t = 'cycles / 1.35e9'", table).len(), 3);
    assert_eq!(times("columns.t = 'cycles / 1.35e9'", table.replace("1e10", "4294967295")).len(), 3);
}

#[test]
fn a_types_largest_value_is_found_through_any_mapping_however_near_the_real_times() {
    let table = "x,ns,clock\n1,10000017,1.1\n2,20000311,1.2\n3,30000123,1.3\n4,MARKER,1.35\n";
    for marker in ["4294967295", "2147483647"] {
        for time in ["ns * 1e-9", "ns / 1.35e9", "ns / clock", "(ns - 500) / 3", "if(x > 2, ns / 7, ns)"] {
            assert_eq!(times(&format!("columns.t = '{time}'"), table.replace("MARKER", marker)).len(), 3, "{time}");
        }
    }
    assert_eq!(times("columns.t = 'ns * 1e-9'", table.replace("MARKER", "4294967294")).len(), 4);
    assert_eq!(times("", "x,t\n1,0.010\n2,0.021\n3,4.294967295\n").len(), 2);
    // The time does not come from the marker here.
    assert_eq!(times("columns.t = 'min(a, b)'", "x,a,b\n1,5,6\n2,4294967295,7\n").len(), 2);
}

#[test]
fn a_real_run_a_hundred_times_slower_than_its_groups_best_is_kept() {
    for time in ["477200", "1000000"] {
        let card = fitted("plan", "", with_run(time));
        assert!(card.runs.dropped.is_empty());
        assert_eq!(card.runs.used, fitted("plan", "", PLANS).runs.used + 1);
    }
}

#[test]
fn a_failed_run_may_lack_its_quantities() {
    assert_eq!(times("", "x,t\n1,5\n,\n?,N/A\n,0\n"), [5.0]);
}

#[test]
fn the_bare_nan_and_infinity_of_python_are_failed_runs() {
    let lines = ["NaN", "Infinity", "-Infinity", "null", "5"]
        .map(|time| format!(r#"{{"label": "\"NaN", "x": 1, "t": {time}}}"#));
    let dropped = &json(&fitted(LINE, "", lines.join("\n")))["runs"]["dropped"];
    assert_eq!(*dropped, serde_json::json!({ "nan_time": 1, "infinite_time": 2, "empty_time": 1 }));
}

#[test]
fn rows_of_one_group_far_apart_or_in_different_files_give_the_same_fit() {
    let mut grid = Grid::plans();
    grid.0[1..].shuffle(&mut generate::rng(1));
    let second = Grid([&grid.0[..1], &grid.0[150..]].concat()).each(|_, row| row.reverse());
    grid.0.truncate(150);
    let dir = Workdir::new();
    dir.write("whole.csv", PLANS).write("parts/a.csv", grid.csv()).write("parts/b.tsv", second.joined("\t"));
    dir.ok(&["fit", "whole.csv", "parts", "--quick"]);
    for field in ["coefficients", "metrics", "runs"] {
        assert_eq!(dir.card("parts")[field], dir.card("whole")[field]);
    }
}

#[test]
fn with_nothing_to_rank_the_fit_uses_error_alone_and_suggests_the_wrong_key() {
    for (table, cause) in [
        ("g,x,t\n1,1,3\n2,2,7\n3,3,8\n", "Every group has one run"),
        ("g,x,t\n1,1,3\n1,2,3\n2,3,8\n2,4,8\n", "The times in every group tie"),
    ] {
        let dir = Workdir::new();
        dir.write("runs.csv", table).write("model.toml", format!("group = ['g']\n{LINE}"));
        let fit = ["fit", "runs.csv", "--model", "model.toml", "--quick"];
        dir.ok(&fit);
        let card = dir.card("runs");
        assert_mentions(finding(&card, "no_pairs").unwrap(), &[cause, "`g`"]);
        for metric in ["regret", "worst_regret", "pair_accuracy", "kendall_tau"] {
            assert!(card["metrics"]["fit"][metric].is_null(), "{metric}: {cause}");
        }
        dir.ok(&[&fit[..], &["--rank-weight", "0"]].concat());
        assert_eq!(dir.card("runs")["coefficients"], card["coefficients"]);
    }
}

#[test]
fn tied_predictions_score_as_a_fair_draw_in_any_row_order() {
    for rows in ["a,1,1,10\nb,1,1,20\n", "b,1,1,20\na,1,1,10\n", "a,1,1,20\nb,1,1,10\n"] {
        let scores = fitted(LINE, "group = ['g']", format!("label,g,x,t\n{rows}")).metrics.fit;
        assert_eq!((scores.regret, scores.pair_accuracy), (Some(0.5), Some(0.5)));
    }
}

#[test]
fn a_stale_counter_in_one_run_of_twenty_moves_the_other_predictions_by_under_two_percent() {
    let rng = &mut generate::rng(3);
    let runs = PlanConstants::draw(rng).measure(&generate::plans(50, 8, rng), 0.01, rng);
    let mut stale = runs.clone();
    stale.iter_mut().step_by(20).for_each(|(_, time)| *time *= 1000.0);
    let [clean, moved] = [&runs, &stale].map(|fitted| {
        let card = generate::fit(fitted, &calibrate::Settings::quick());
        predicted(&card, &generate::csv(&runs))
    });
    let changes: Vec<_> =
        (0..runs.len()).filter(|run| run % 20 > 0).map(|run| (moved[run] / clean[run] - 1.0).abs()).collect();
    let mean = changes.iter().sum::<f64>() / changes.len() as f64;
    assert!(mean < 0.02, "{mean}");
}

#[test]
fn a_last_line_cut_at_any_byte_is_dropped_or_warned_of() {
    let (whole, last) = ("label,x,t\na,1,1003\nb,2,2011\n", "\"c, d\",30,30456");
    for length in 1..last.len() {
        let card = json(&fitted(LINE, "", format!("{whole}{}", &last[..length])));
        let message = finding(&card, "dropped").or(finding(&card, "unterminated"));
        assert!(message.is_some_and(|message| message.contains("line 4")), "{}", &last[..length]);
    }
}

#[test]
fn a_line_cut_short_before_other_rows_is_refused() {
    assert_mentions(&refusal(LINE, "", "host,x,t\na,1,10\na,2\na,3,30\n"), &["line 3", "2 cells", "header has 3"]);
    assert_mentions(&refusal(LINE, "", "x,t\n1,10\n2,23,30\n"), &["line 3", "two lines ran together"]);
    assert_mentions(&refusal(LINE, "", "x,t,note\n1,10,\"a\n2,20,b\n"), &["line 2, column 3", "quote"]);
}

#[test]
fn a_duplicated_column_is_refused_only_if_it_is_read() {
    assert_mentions(&refusal(LINE, "", "x,t,t\n1,2,3\n"), &["line 1, column 3", "`t` is duplicated"]);
    assert_mentions(&refusal(LINE, "", "X,x ,T,T\n1,1,2,3\n"), &["duplicated"]);
    assert_eq!(times("", "x,t,note,note\n1,2,a,b\n"), [2.0]);
}

#[test]
fn a_header_repeated_by_cat_is_counted_and_one_in_another_order_is_refused() {
    let (header, body) = PLANS.split_once('\n').unwrap();
    let (first, second) = body.split_at(body[..9000].rfind('\n').unwrap() + 1);
    let card = fitted("plan", "", format!("{header}\n{first}\u{feff}{header}\r\n{second}"));
    assert_eq!(values(&card), values(&fitted("plan", "", PLANS)));
    assert_eq!(card.runs.dropped["repeated_header"], 1);
    assert_mentions(&refusal(LINE, "", "x,t\n1,10\nt,x\n20,2\n"), &["line 3", "second header"]);
}

#[test]
fn a_second_header_is_seen_though_a_column_name_starts_with_a_digit() {
    let table = "kind,x,t,99th\nop,1,10,11\nkind,t,x,99th\nop,20,2,21\n";
    assert_mentions(&refusal(LINE, "where = \"kind == 'op'\"", table), &["line 3", "second header"]);
}

#[test]
fn a_time_too_small_for_any_clock_is_dropped_and_counted() {
    for tiny in ["4.94e-324", "2.3e-308", "1.4e-45"] {
        let card = crate::runs::fitted(crate::runs::LINE, "", format!("x,t\n1,3e-9\n2,6e-9\n3,9e-9\n4,{tiny}\n"));
        assert_eq!((card.runs.used, card.runs.dropped["tiny_time"]), (3, 1));
        calibrate::Card::from_json(&card.to_json()).unwrap();
    }
    // It is the distance from the rest that counts, and not the unit.
    assert_eq!(crate::runs::times("", "x,t\n1,3e-40\n2,6e-40\n").len(), 2);
}
