//! Tables as profilers and benchmarks lay them out: aligned, headerless, ragged, long, or with units in their cells.

use calibrate::{FindingKind, Grade};

use crate::runs::{LINE, fitted, predicted, read, refusal, times, values};
use crate::workdir::{Workdir, assert_close, assert_mentions};

#[track_caller]
fn dropped(manifest: &str, table: &str) -> Vec<(String, usize)> {
    fitted(LINE, manifest, table).runs.dropped.into_iter().collect()
}

fn counts<const N: usize>(counts: [(&str, usize); N]) -> Vec<(String, usize)> {
    counts.map(|(reason, count)| (reason.to_owned(), count)).into()
}

#[test]
fn columns_aligned_with_spaces_are_read() {
    for table in [
        "   x      t\n    64     4.28\n   128     5.5\n",
        "x t\r\n64 4.28\r\n128 5.5",
        "# a sweep of x and t\n#   x     t\n#  (B)  (us)\n   64  4.28\n  128  5.5\n",
        "Kernel Name   x    t\n-----------  ---  ----\nconv 3x3      64  4.28\nadd          128  5.5\n",
        "     x     t\n0   64  4.28\n1  128  5.5\n",
        "x   t   unit\n64  4,28  us\n128 5,5   us\n",
    ] {
        assert_eq!(times("", table), [4.28, 5.5], "{table}");
    }
    assert_eq!(times("columns.t = 'to_seconds(Time)'", "x    Time\n1    2 ms\n2    3 s\n"), [0.002, 3.0]);
}

#[test]
fn a_title_is_not_taken_for_the_header_of_aligned_columns() {
    assert_eq!(times("", "x t\n1 2 of 3\nx,t\n1,10\n"), [10.0]);
    assert_eq!(times("", "x against t\nsweep of 3\nx,t\n1,10\n"), [10.0]);
}

#[test]
fn what_lies_between_aligned_rows_is_counted() {
    let table =
        "  x   t\n (B) (us)\n  1  10\nnode:12 [0] INFO 2 rings\n# again\n  x   t\n  2  failed\n  3  30\nAll done\n";
    assert_eq!(times("", table), [10.0, 30.0]);
    assert_eq!(dropped("", table), counts([("comment", 1), ("missing_time", 1), ("note", 3), ("repeated_header", 1)]));
}

#[test]
fn an_aligned_row_with_a_gap_is_refused_even_where_the_last_column_is_unread() {
    assert_mentions(&refusal(LINE, "", "x  t   rate\n1  10  0.1\n2      0.3\n"), &["line 3", "2 cells", "N/A"]);
    let shifted = "name    x     t   rate\nadd     1000  6   0.1\nconv 3  8000  13\n";
    assert_mentions(&refusal(LINE, "", shifted), &["line 3", "3 cells"]);
    let with_units = "x     time    note\n1000  6 us    ok\n1000000  1.005 ms\n";
    assert_mentions(&refusal(LINE, "columns.t = \"to_seconds(time, 'us')\"", with_units), &["line 3", "2 cells"]);
}

#[test]
fn a_later_header_or_line_of_units_that_differs_is_refused_in_aligned_columns_too() {
    for (first, second, what) in
        [("x  t", "x  ms", "columns"), ("# x  t", "# t  x", "columns"), ("x  t\n# (B)  (us)", "# (B)  (ms)", "units")]
    {
        assert_eq!(times("", format!("{first}\n1  10\n{first}\n2  20\n")), [10.0, 20.0]);
        assert_mentions(&refusal(LINE, "", format!("{first}\n1  10\n{second}\n2  20\n")), &["second header", what]);
    }
}

#[test]
fn a_total_above_a_repeated_header_is_no_run() {
    let report = "label,x,t\na,1,10\nb,2,20\nTotal,3,30\n";
    assert_eq!(dropped("", &report.repeat(2)), counts([("repeated_header", 1), ("total", 2)]));
}

#[test]
fn a_table_with_no_header_says_so_and_is_read_with_given_names() {
    for table in
        ["64, 512, 4.28\n128, 512, 5.5\n", "64;512;4,28\n128;512;5,5\n", "Sweep 3\n 64 512 4.28\n128 512 5.5\n"]
    {
        assert_mentions(&refusal(LINE, "", table), &["has no header", "--header"]);
        assert_eq!(times("header = ['x', 'n', 't']", table), [4.28, 5.5], "{table}");
        assert_mentions(&refusal(LINE, "header = 'x,t,n,m'", table), &["names 4 columns", "3 cells"]);
    }
    assert_mentions(&refusal(LINE, "header = 'x,t'", "#DIV/0!,5\n1,10\n"), &["line 1, column 1", "not a number"]);
    assert_eq!(dropped("header = 'x,t'", "a,b\n1,10\n"), counts([("note", 1)]));
}

#[test]
fn given_names_never_move_a_column_that_the_table_names() {
    assert_eq!(times("header = 'x,t'", "t,x\n10,1\n"), [10.0]);
    assert_mentions(&refusal(LINE, "header = 'x,t'", "t,size\n10,1\n"), &["missing 1 column", "`x`"]);
    assert_mentions(&refusal(LINE, "", "# x  t  t\n  1 10 20\n"), &["duplicated", "--header"]);
    assert_eq!(times("header = 'x,first,t'", "# x  t  t\n  1 10 20\n"), [20.0]);
}

#[test]
fn a_card_prices_tables_with_or_without_the_header_that_its_runs_lacked() {
    let dir = Workdir::new();
    dir.write("line.toml", LINE)
        .write("runs.csv", "1,3\n2,6\n4,12\n")
        .write("own.csv", "x\n5\n")
        .write("bare.csv", "5,0\n");
    dir.ok(&["fit", "runs.csv", "--model", "line.toml", "--header", "x,t", "--quick"]);
    for table in ["own.csv", "bare.csv"] {
        let rows = crate::workdir::records(&dir.ok(&["predict", "fits/runs.json", table]).stdout);
        assert_close(rows[0]["predicted"].parse().unwrap(), 15.0, 1e-3);
    }
}

#[test]
fn a_header_may_be_repeated_with_a_counter() {
    let table = "Version 1\n[0]:x,n,t\n    1,8,10\n    --Solution index: 12\n[11]:x,n,t\n    2,8,20\n";
    assert_eq!(times("", table), [10.0, 20.0]);
    assert_eq!(dropped("", table), counts([("note", 1), ("repeated_header", 1)]));
    assert_mentions(&refusal(LINE, "", "[0]:x,n,t\n1,8,10\n[1]:n,x,t\n8,2,20\n"), &["line 3", "second header"]);
}

#[test]
fn a_line_of_one_cell_is_a_note_unless_it_may_be_a_run() {
    assert_eq!(dropped("", "x,t\n1,10\nsecond try\n2,20\n2 runs in 3 s\n"), counts([("note", 2)]));
    for line in ["3", "3;30", "3 30", "1e3"] {
        assert_mentions(&refusal(LINE, "", format!("x,t\n1,10\n{line}\n2,20\n")), &["line 3", "1 cells"]);
    }
}

#[test]
fn a_row_may_lack_only_cells_that_nothing_reads() {
    let table = "x,t,rule,advice\n1,10\n2,20,a,b\n3,30,\n";
    assert_eq!(times("", table), [10.0, 20.0, 30.0]);
    assert_mentions(&refusal(LINE, "where = \"rule != 'b'\"", table), &["line 2, column 3 (`rule`)", "2 cells"]);
    // Only the last of these may have lost a digit.
    assert_eq!(times("", table.trim_end()), [10.0, 20.0, 30.0]);
    assert_eq!(times("", table.trim_end_matches([',', '\n'])), [10.0, 20.0]);
}

#[test]
fn a_valid_quoted_cell_may_hold_what_looks_like_rows() {
    let table = "x,t,note\n1,10,\"slow, \"\"very\"\"\n2,20,a\nx,t,note\n# b\"\n3,30,\"\n,,\n\"";
    assert_eq!(times("", table), [10.0, 30.0]);
    for stray in ["1,10,\"a\n2,20,b\n", "1,10,\"a\n2,20,\"b\"\n", "1,10,\"a\n2,20\n"] {
        assert_mentions(&refusal(LINE, "", format!("x,t,note\n{stray}")), &["line 2, column 3", "not closed"]);
    }
}

#[test]
fn a_section_title_gives_a_column_to_the_rows_below_it() {
    let manifest = "sections.op = 'test: (\\w+)'\nwhere = \"op == 'b'\"";
    assert_eq!(times(manifest, "# test: a\n# x  t\n  1  10\n# test: b\n# x  t\n  1  20\n"), [20.0]);
    assert_eq!(times(manifest, "test: a\nx,t,note\n1,10\ntest: b, again\n1,20\n"), [20.0]);
    let sizes = "size 1\nrep t\n1 6\nsize 2\nrep t\n1 12\n";
    assert_eq!(times("sections.x = 'size (.*)'", sizes), [6.0, 12.0]);
    assert_eq!(predicted(&fitted(LINE, "sections.x = 'size (.*)'", sizes), sizes).len(), 2);
    assert_eq!(times(manifest, "op,x,t\na,1,10\nb,1,20\n"), [20.0]);
    assert_mentions(
        &calibrate::Manifest::parse("\nsections.op = '(a'").unwrap_err().to_string(),
        &["line 2", "unclosed"],
    );
}

#[test]
fn a_default_stands_in_only_for_a_column_that_the_table_lacks() {
    let manifest = "defaults.Clock = 2\ncolumns.t = 'cycles / clock'";
    assert_eq!(times(manifest, "x,cycles\n1,10\n"), [5.0]);
    assert_eq!(times(manifest, "x,cycles,clock\n1,10,5\n"), [2.0]);
    assert_mentions(&refusal(LINE, "defaults.t = 't'", "x\n1\n"), &["over the limit"]);
}

const PIVOT: &str = "[pivot]\nby = 'id'\nname = 'metric'\nvalue = 'value'\nunit = 'unit'\n";
const LONG: &str = "id,kernel,metric,unit,value,advice\n\
    0,a,x,Kbyte,2.5\n1,b,t,ms,1.5\n0,a,t,usecond,\"1,250.5\"\n0,a,,,,be quick\n1,b,x,Mbyte,0.003\n2,c,x,byte,7\n";

#[test]
fn a_long_table_is_joined_into_runs_in_seconds_and_bytes() {
    for mapping in
        ["", "columns = { t = 'to_seconds(t)', x = 'to_bytes(x)' }\n", "columns.t = \"to_seconds(t, 'us')\"\n"]
    {
        let manifest = format!("{mapping}where = 'x == 2500 or x == 3000 or kernel == \"c\"'\n{PIVOT}");
        assert_eq!(times(&manifest, LONG), [0.0012505, 0.0015]);
        assert_eq!(dropped(&manifest, LONG), counts([("empty_time", 1), ("note", 1)]));
    }
    let without_unit = PIVOT.replace("unit = 'unit'\n", "");
    assert_eq!(times(&without_unit, "id;metric;value\n0;x;2\n0;t;1,5\n1;x;3\n1;t;1.250\n"), [1.5, 1250.0]);
}

#[test]
fn the_order_of_a_long_tables_rows_changes_nothing_and_its_card_prices_both_forms() {
    let mut lines: Vec<_> = LONG.lines().collect();
    lines[1..].reverse();
    let [card, reversed] = [LONG.to_owned(), lines.join("\n") + "\n"].map(|table| fitted(LINE, PIVOT, table));
    assert_eq!(values(&card), values(&reversed));
    assert_eq!(predicted(&card, "id,metric,unit,value\n9,x,KB,4\n"), predicted(&card, "x\n4000\n"));
}

#[test]
fn a_metric_that_is_not_one_number_in_one_unit_is_refused_only_if_it_is_read() {
    let with = |rows: &str| format!("id,section,metric,unit,value\n0,a,x,,1\n0,a,t,us,2\n{rows}");
    assert_eq!(times(PIVOT, with("0,a,rate,%,3\n0,b,rate,Gbyte/s,4\n0,b,t,ns,2000\n")), [2e-6]);
    assert_mentions(&refusal(LINE, PIVOT, with("0,b,t,us,3\n")), &["line 2", "`t`", "more than once", "`by`"]);
    assert_mentions(&refusal(LINE, PIVOT, with("1,a,x,,1\n1,a,t,cycle,3\n")), &["line 4", "`3 cycle` is not a number"]);
    let by_section =
        "columns = { x = '`a.x`', t = '`b.t`' }\n".to_owned() + &PIVOT.replace("'metric'", "['section', 'metric']");
    assert_eq!(times(&by_section, with("0,b,t,us,3\n")), [3e-6]);
}

#[test]
fn a_long_table_whose_last_value_may_be_cut_short_says_so() {
    let warns = |table: &str| {
        fitted(LINE, PIVOT, table).findings.iter().any(|finding| finding.kind == FindingKind::Unterminated)
    };
    let table = "id,metric,unit,value\n0,x,,1\n0,t,ns,13";
    assert_eq!([table, &format!("{table}\n"), &format!("{table}\n0,rate,,1")].map(warns), [true, false, false]);
}

#[test]
fn a_long_table_that_is_not_joined_is_told_why() {
    assert_mentions(&refusal(LINE, "", LONG), &["The column `metric` holds such names", "[pivot]"]);
    assert_mentions(
        &refusal(LINE, &PIVOT.replace("'id'", "'idx'"), LONG),
        &["line 1", "`idx`", "nearest header is `id`"],
    );
    assert_mentions(&refusal(LINE, &PIVOT.replace("'value'", "'val'"), LONG), &["was not applied", "`val`"]);
}

#[test]
fn a_unit_may_be_in_the_cell_in_a_column_or_in_the_mapping() {
    let table = "x,time\n1,4.2 us\n2,1.3ms\n3,\"1,500 µs\"\n4,2e-3 S\n5,N/A\n6,-1\n";
    assert_eq!(times("columns.t = 'to_seconds(time)'", table), [4.2e-6, 1.3e-3, 1.5e-3, 2e-3]);
    assert_eq!(times("columns.t = 'to_seconds(time, unit)'", "x;time;unit\n1;2,5;ns\n2;3 s;ns\n"), [2.5e-9, 3.0]);
    assert_eq!(times("columns.t = \"to_bytes(size, 'KiB')\"", "x,size\n1,2\n2,2.33 Mbyte\n"), [2048.0, 2_330_000.0]);
    for (cell, cause) in
        [("4.2", "has no unit"), ("4.2 MB", "`MB` is no unit that `to_seconds` knows"), ("fast", "not a number")]
    {
        let message = refusal(LINE, "columns.t = 'to_seconds(time)'", format!("x,time\n1,{cell}\n"));
        assert_mentions(&message, &["line 2, column 2", cause]);
    }
    assert_mentions(&refusal(LINE, "", "x,t\n1,4.2 us\n"), &["to_seconds(t)"]);
}

#[test]
fn number_never_drops_units_that_differ() {
    let (by_number, mixed) = ("columns.t = 'number(time, 1)'", "x,time\n1,900 us\n2,1.8 ms\n");
    assert_mentions(&refusal(LINE, by_number, mixed), &["line 3", "`1.8 ms`", "`900 us`", "to_seconds(time)"]);
    assert_eq!(times(by_number, "x,time\n1,900 us\n2,1800µs\n"), [900.0, 1800.0]);
    assert_eq!(times("columns.t = \"number(time, 1) * if(has(time, 'ms'), 1000, 1)\"", mixed), [900.0, 1800.0]);
}

#[test]
fn rows_of_statistics_are_named_with_a_filter_that_leaves_them_out() {
    let rows = |x: f64| {
        format!("copy/{x}_mean,{0}\ncopy/{x}_median,{0}\ncopy/{x}_stddev,{1}\ncopy/{x}_cv,0.01\n", 3.0 * x, 0.03 * x)
    };
    let table = "name,t\n".to_owned() + &[1.0, 2.0, 4.0].map(rows).concat();
    let mapping = "columns.x = 'number(name, 1)'\n";
    let card = fitted(LINE, mapping, &table);
    assert_eq!((card.findings[0].kind, card.verdict.grade), (FindingKind::SummaryRows, Grade::Reject));
    assert_mentions(&card.findings[0].headline, &["`name`"]);
    let filter = card.findings[0].remedy.split('"').nth(1).unwrap();
    assert_eq!(times(&format!("{mapping}where = \"{filter}\""), &table), [3.0, 6.0, 12.0]);

    let kernels = fitted(LINE, "", "op,x,t\nstd,1,3\nstd,1,9\nmean,2,6\n");
    assert!(kernels.findings.iter().all(|finding| finding.kind != FindingKind::SummaryRows));
}

#[test]
fn capture_gives_a_part_of_a_cell_as_a_number_or_as_text() {
    let manifest = r#"where = "capture(name, '^[a-z]+') == 'gemm'"
        columns.t = '''capture(name, 'k=(\d+)|K(\d+)')'''"#;
    assert_eq!(times(manifest, "x,name\n1,gemm m=4 k=16\n2,gemm_K32\n3,conv k=8\n4,12\n"), [16.0, 32.0]);
    assert_mentions(
        &refusal(LINE, "columns.x = \"capture(a, 'n=(.)')\"", "a,t\nm=1,2\n"),
        &["line 2, column 1", "does not match"],
    );
    let bad = |manifest: &str| calibrate::Manifest::parse(manifest).unwrap_err().to_string();
    assert_mentions(&bad("where = \"capture(a, '(')\""), &["column 21", "no regular expression"]);
    assert_mentions(&bad("where = \"capture(a, '(.{999}){999}')\""), &["size limit"]);
    assert_mentions(
        &refusal(&LINE.replace("c * x", "c * to_bytes(x)"), "", "x,t\n1,1\n"),
        &["model.toml, line 3", "[columns]"],
    );
}

#[test]
fn numbers_with_more_digits_than_a_float_subtract_exactly() {
    let (start, end) = ("1766682000123456789", "1766682000123456889");
    let grouped = "x;start;end\n1;1.766.682.000.123.456.789;1 766 682 000 123 456 889\n".to_owned();
    let json = format!("[{{\"x\": 1, \"start\": {start}, \"end\": {end}}}]");
    for table in [format!("x,start,end\n1,{start},{end}\n"), json, grouped] {
        assert_eq!(times("columns.t = 'end - start'\nwhere = 'end > start'", &table), [100.0]);
        assert_eq!(times("columns.t = '(max(end, start) - start - 20) / 2'", &table), [40.0]);
    }
    assert_eq!(times("columns.t = 'b - a'", "x,a,b\n1,1766682000.123456789,1766682000.123456889\n"), [1e-7]);
    // Any other difference is the float's, as it always was.
    assert_eq!(
        read(LINE, "columns.t = 'b - a'", "x,a,b\n1,1000000.1,1000000.3\n").unwrap().times(),
        [1000000.3 - 1000000.1]
    );
}
