//! `predict --total --by`.

use super::{ask, json, roofline};
use crate::workdir::{Record, Workdir, assert_close, assert_mentions, records, repo, unwrapped};

/// Size 1 is in both programs, and only `small` may take the plan that runs it in 170. The rows of one are not together.
pub const PROGRAMS: &str = "net,label,size,ops,bytes,barriers,count\nsmall,moves,1,100,1000,0,3\n\
                            large,moves,1,100,1000,0,5\nSmall,computes,1,300,200,0,3\nlarge,only,2,400,500,0,2\n";

pub fn cell(row: &Record, name: &str) -> f64 {
    row[name].parse().unwrap_or_else(|_| panic!("no number for {name} in {row:?}"))
}

#[test]
fn each_program_has_the_sum_of_its_own_winners() {
    let dir = roofline(&[]);
    dir.write("rows.csv", PROGRAMS);
    let by = |flags: &[&str]| ask(&dir, "predict", &[&["--total", "--by", "NET"], flags].concat());
    let plain = by(&[]);
    assert_eq!((plain.stdout.lines().next(), &*plain.stderr), (Some("net,predicted,low,high"), ""));
    let cases: [(&[&str], [f64; 2]); 4] = [
        (&[], [170.0, 220.0 + 220.0]),
        (&["--weight", "count"], [3.0 * 170.0, 5.0 * 220.0 + 2.0 * 220.0]),
        (&["--where", "label == 'moves'"], [220.0, 220.0]),
        (&["--set", "bandwidth=2*bandwidth"], [120.0, 120.0 + 220.0]),
    ];
    for (flags, expected) in cases {
        let rows = records(&by(flags).stdout);
        assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["net"])), ["small", "large"]);
        rows.iter().zip(expected).for_each(|(row, time)| assert_close(cell(row, "predicted"), time, 1e-3));
    }
    let changed = json(&by(&["--set", "bandwidth=2*bandwidth", "--json"]));
    assert_eq!(changed[1]["net"], "large");
    assert_close(changed[1]["speedup"].as_f64().unwrap(), 440.0 / 340.0, 1e-3);
}

#[test]
fn a_programs_total_and_interval_are_those_of_its_rows_alone_at_any_thread_count() {
    let (card, plans) = (repo("fits/tilesim.json"), repo("measurements/tilesim/plans.csv"));
    let (dir, set) = (Workdir::new(), ["predict", &card, &plans, "--total", "--set", "c_dram_tile=c_dram_tile/2"]);
    let by = [&set[..], &["--by", "kt"]].concat();
    let printed = dir.ok(&by).stdout;
    assert_eq!(dir.command(&by).env("RAYON_NUM_THREADS", "1").output().unwrap().stdout, printed.as_bytes());
    let rows = records(&printed);
    assert!(rows.len() > 2);
    for row in rows {
        let alone = &records(&dir.ok(&[&set[..], &["--where", &format!("kt == {}", row["kt"])]].concat()).stdout)[0];
        assert_eq!(row["predicted"], alone["total"]);
        for name in ["low", "high", "was", "speedup", "speedup_low", "speedup_high"] {
            assert_eq!(row[name], alone[name], "{name}");
        }
    }
}

#[test]
fn a_program_with_work_that_cannot_run_has_no_total_and_rows_with_no_price_are_named() {
    let dir = roofline(&["--quick"]);
    dir.write("rows.csv", format!("{PROGRAMS}small,lost,1,,,1,3\nempty,lost,1,,,1,3\n"));
    let output = ask(&dir, "predict", &["--total", "--by", "net", "--valid", "size < 2 and barriers == 0"]);
    let rows = records(&output.stdout);
    assert_close(cell(&rows[0], "predicted"), 170.0, 1e-3);
    assert_eq!(output.stdout.lines().skip(2).collect::<Vec<_>>(), ["large,,,", "empty,,,"]);
    let said = [
        "Left 1 total empty",
        "1 group of `large`, first at rows.csv line 5",
        "Left 2 rows with no price out of 2 totals",
        "1 row of `small`, first at rows.csv line 6",
        "1 row of `empty`, first at rows.csv line 7",
    ];
    assert_mentions(&unwrapped(&output.stderr), &said);
}

#[test]
fn programs_are_told_apart_as_labels_are_and_their_names_stay_text() {
    let dir = roofline(&["--quick"]);
    let names = ["8", "8.0", "3.1", "3.10", "=1+1", "9007199254740992", "9007199254740993"];
    let rows: String = (1..).zip(names).map(|(size, name)| format!("{name},{size},200,0,0\n")).collect();
    dir.write("rows.csv", format!("low,size,ops,bytes,barriers\n{rows}"));
    let rows = records(&ask(&dir, "predict", &["--total", "--by", "low"]).stdout);
    let expected = ["8", "3.1", "3.10", "'=1+1", "9007199254740992", "9007199254740993"];
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["low_input"])), expected);
    assert_close(cell(&rows[0], "predicted"), 240.0, 1e-3);
}

#[test]
fn a_column_that_names_no_program_for_some_row_is_refused() {
    let dir = roofline(&["--quick"]);
    dir.write("rows.csv", PROGRAMS.replace("Small", ""));
    let refused = |flags: &[&str]| dir.refused(&[&["predict", "fits/runs.json", "rows.csv"], flags].concat());
    assert_mentions(&refused(&["--total", "--by", "net"]), &["line 4", "`net`", "in no total"]);
    assert_mentions(&refused(&["--total", "--by", "nets"]), &["no column `nets`", "`net`, `label`"]);
    assert_mentions(&refused(&["--by", "net"]), &["--total"]);
}
