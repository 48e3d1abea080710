//! Tables as programs, spreadsheets and people save them.

use std::fs::File;
use std::sync::LazyLock;

use crate::generate::{self, PlanConstants};
use crate::runs::{Grid, LINE, PLANS, fitted, fixture, gzip, read, refusal, times, utf16, values, zip, zstd};
use crate::workdir::{Workdir, assert_mentions};

#[track_caller]
fn assert_same_fit(table: impl AsRef<[u8]>) {
    static CLEAN: LazyLock<Vec<f64>> = LazyLock::new(|| values(&fitted("plan", "", PLANS)));
    assert_eq!(values(&fitted("plan", "", table)), *CLEAN);
}

/// The plans with a separator before the last three digits of each time, and `fraction` after them.
fn with_thousands(separator: &str, fraction: &str) -> Grid {
    Grid::plans().map("cycles", |cell| {
        let (thousands, rest) = cell.split_at(cell.len() - 3);
        format!("\"{thousands}{separator}{rest}{fraction}\"")
    })
}

#[test]
fn encodings_and_line_ends_give_the_same_coefficients() {
    assert_same_fit(format!("\u{feff}{PLANS}"));
    assert_same_fit(utf16(PLANS, u16::to_le_bytes));
    assert_same_fit(utf16(&PLANS.replace(',', "\t").replace('\n', "\r\n"), u16::to_be_bytes));
    assert_same_fit(PLANS.replace('\n', "\r\n"));
    assert_same_fit(PLANS.replace('\n', "\r"));
    assert_same_fit(PLANS.trim_end());
}

#[test]
fn tabs_and_gzip_give_the_same_coefficients() {
    assert_same_fit(Grid::plans().joined("\t"));
    assert_same_fit(gzip(PLANS));
    assert_same_fit(gzip(utf16(&Grid::plans().joined("\t"), u16::to_le_bytes)));
    let (first, second) = PLANS.split_at(20_000);
    assert_same_fit([gzip(first), gzip(second)].concat());
}

#[test]
fn decimal_commas_and_thousands_separators_give_the_same_coefficients() {
    assert_same_fit(Grid::plans().map("cycles", |cell| format!("{cell},0")).joined(";"));
    assert_same_fit(with_thousands(".", ",00").joined(";"));
    assert_same_fit(with_thousands(",", "").csv());
    assert_same_fit(with_thousands("\u{202f}", "").joined(";"));
}

#[test]
fn titles_comments_and_empty_rows_give_the_same_coefficients() {
    assert_same_fit(format!("sep=,\nRuns of \"March, 12\" wide\n# cycles, by plan\n\n,,,\n{PLANS}"));
    assert_same_fit(PLANS.replace('\n', &format!("\n\n  \n{}\n", ",".repeat(29))));
    assert_same_fit(format!("{PLANS}# end of sweep, 331 runs\n"));
}

#[test]
fn the_layout_of_columns_changes_no_coefficient() {
    assert_same_fit(PLANS.replace('\n', ",,\n"));
    assert_same_fit(Grid::plans().each(|_, row| row.reverse()).csv());
    assert_same_fit(Grid::plans().joined(" , "));
    let indexed = |index: usize, row: &mut Vec<String>| {
        row.insert(0, index.checked_sub(1).map(|index| index.to_string()).unwrap_or_default());
    };
    assert_same_fit(Grid::plans().each(indexed).csv());
    let (header, body) = PLANS.split_once('\n').unwrap();
    assert_same_fit(format!("{}\n{body}", header.to_uppercase().replace('_', " ")));
}

#[test]
fn other_spellings_of_flags_fidelities_and_counts_give_the_same_coefficients() {
    for (yes, no) in [("TRUE", "FALSE"), ("yes", "No"), ("1", "0")] {
        assert_same_fit(PLANS.replace(",true,", &format!(",{yes},")).replace(",false,", &format!(",{no},")));
    }
    assert_same_fit(Grid::plans().map("fidelity", str::to_lowercase).csv());
    assert_same_fit(Grid::plans().map("fidelity", |cell| format!("MathFidelity.{cell}")).csv());
    let scientific = |cell: &str| format!("{:E}", cell.parse::<f64>().unwrap()).replace('E', "E+0");
    assert_same_fit(Grid::plans().map("mt", |cell| format!("{cell}.0")).map("tile_macs", scientific).csv());
}

#[test]
fn labels_in_another_script_or_a_legacy_encoding_give_the_same_coefficients() {
    assert_same_fit(PLANS.replace("blocked", "分块").replace("multicast", "рассылка"));
    let latin1: Vec<_> = PLANS.replace("blocked", "bloqué").chars().map(|c| c as u8).collect();
    assert_same_fit(latin1);
}

#[test]
fn shift_jis_labels_stay_apart_though_their_bytes_differ_as_letter_case_does() {
    assert_eq!(times("", b"label,x,t\n\x83\x41,1,10\n\x83\x61,1,20\n"), [10.0, 20.0]);
}

#[test]
fn a_no_break_space_is_a_space() {
    assert_eq!(times("", "label,x,t\na b,1,10\na\u{a0}b,1,20\na b\u{a0},1,60\n"), [20.0]);
    assert_eq!(times("where = \"memory == 'DRAM'\"", "memory,x,t\nDRAM\u{a0},1,10\nL1,2,20\n"), [10.0]);
}

#[test]
fn a_row_that_is_commented_out_is_no_run_and_a_numbered_label_is_one() {
    let table = "label,x,t\n#old,1,10\n# old,2,20\n#3,3,30\n\"#new\",4,40\n";
    assert_eq!(times("", table), [30.0, 40.0]);
    assert_eq!(fitted(LINE, "", table).runs.dropped["comment"], 2);
}

#[test]
fn a_spreadsheets_error_in_the_first_column_is_no_comment() {
    for error in ["#N/A", "#DIV/0!", "#NAME?"] {
        assert_mentions(&refusal(LINE, "", format!("x,t\n1,10\n{error},20\n")), &["line 3, column 1", error]);
    }
}

#[test]
fn a_spreadsheets_total_below_the_runs_is_no_run() {
    let table = "label,x,t\ntotal,1,10\nsum,2,20\nTotal,3,30\n,,\n";
    assert_eq!(times("", table), [10.0, 20.0]);
    assert_eq!(fitted(LINE, "", table).runs.dropped["total"], 1);
}

#[test]
fn an_unquoted_comma_cannot_push_half_a_number_into_an_empty_last_column() {
    assert_mentions(&refusal(LINE, "", "x,t,note\n1,512,\n2,4,772,\n"), &["line 3", "4 cells", "Quote"]);
    assert_eq!(times("", "x,t,note\n1,512,,\n2,4772,slow,\n"), [512.0, 4772.0]);
    assert_eq!(times("", "x,t\n1,512\n2,4772,\n"), [512.0, 4772.0]);
}

#[test]
fn an_ambiguous_number_is_refused_until_the_decimal_mark_is_given() {
    let table = "x;t\n1;4.772\n2;512\n";
    assert_mentions(&refusal(LINE, "", table), &["line 2, column 2", "`4.772` is ambiguous", "--decimal"]);
    assert_eq!(times("decimal = 'comma'", table), [512.0, 4772.0]);
    assert_eq!(times("decimal = 'point'", table), [4.772, 512.0]);
}

#[test]
fn a_mark_that_may_group_thousands_is_read_by_the_evidence_of_its_own_column_first() {
    for (table, expected) in [
        // Times printed with three decimals, whatever lies beside them.
        ("x\tt\n1\t1.250\n2\t17.003\n", [1.25, 17.003]),
        ("x  t\n512  1.250\n2  17.003\n3  0\n", [1.25, 17.003]),
        ("gpus\tx\tt\n0,1\t1\t1.250\n128,256\t2\t17.003\n", [1.25, 17.003]),
        ("x,t\n1,1.234\n2,250\n", [1.234, 250.0]),
        ("x;t\n1;1.250\n2;0.500\n", [0.5, 1.25]),
        // Exports that group thousands.
        ("x;t\n1,5;800\n2,5;1.250\n", [800.0, 1250.0]),
        ("x\tt\n1.024\t3,5\n2.048\t7\n", [3.5, 7.0]),
        ("x;t\n1.000,5;1.250\n2,5;2.750\n", [1250.0, 2750.0]),
        ("x\tt\n1.5\t1,250\n2.5\t2,750\n", [1250.0, 2750.0]),
    ] {
        assert_eq!(times("", table), expected, "{table}");
    }
    for table in [
        "x;t\n1,5;1.250\n2,5;2.750\n",
        "x\tt\n256\t3\n1.500\t7\n",
        "x  t\n256  3.5\n1.500  7.5\n",
        "x|t\n1.024|3\n4.096|7\n",
        "x,t\n256,3\n1.024,7\n",
        "x;t\n1;1,5\n2;2.5\n3;3.125\n",
    ] {
        assert_mentions(&refusal(LINE, "", table), &["is ambiguous", "--decimal point", "--decimal comma"]);
    }
}

#[test]
fn evidence_of_the_decimal_mark_counts_wherever_it_stands() {
    let padding = format!("2\t500\t{}\n", "a".repeat(100_000)).repeat(12);
    for rows in [["1\t1.250\t\n", &padding, "3\t1.000,5\t\n"], ["3\t1.000,5\t\n", &padding, "1\t1.250\t\n"]] {
        assert_eq!(times("", "x\tt\tnote\n".to_owned() + &rows.concat()), [500.0, 1000.5, 1250.0]);
    }
}

#[test]
fn no_route_guesses_at_a_mark_that_may_group_thousands() {
    let table = "n\twork\tt\n256\t1\t5\n512\t2\t9\n1.536\t3\t30\n3.072\t2\t55\n";
    for manifest in ["columns.x = 'number(n, 1)'", "columns.x = 'work'\nwhere = 'n > 300'"] {
        assert_mentions(&refusal(LINE, manifest, table), &["line 4", "`1.536` is ambiguous"]);
    }
    assert_eq!(times("decimal = 'comma'\ncolumns.t = 'number(grid, 2)'", "x;grid\n1;8x1.536\n"), [1536.0]);
    assert_eq!(times("columns.t = 'number(n, 1)'", "x,n\n1,\"2,048\"\n2,\"16,384\"\n"), [2048.0, 16384.0]);
    assert_mentions(&refusal(LINE, "columns.t = 'to_seconds(t)'", "x;t\n1;1.536 ms\n"), &["is ambiguous"]);
    let dir = Workdir::new();
    dir.write("runs.tsv", table).write("plans.csv", "n;work\n512;1,5\n1.536;3\n");
    let echo = ["-n", "2", "--measured", "us", "--quick", "--", "echo", "{n}"];
    for command in [
        &["fit", "runs.tsv", "--measured", "t"][..],
        &["suggest", "runs.tsv"],
        &[&["measure", "runs.tsv", "--runs", "refused.csv"][..], &echo].concat(),
    ] {
        assert_mentions(&dir.refused(command), &["line 4", "decimal comma 1536"]);
    }
    dir.ok(&[&["measure", "plans.csv", "--runs", "new.csv"][..], &echo].concat());
    assert_mentions(&dir.read("new.csv"), &["512,1.5,512", "1536,3,1536"]);
}

#[test]
fn a_row_is_a_total_by_its_numbers_and_not_by_its_label_alone() {
    let runs = "op,x,t\na,1,10.5\nb,2,21.0\nc,6,64.2\n";
    for total in
        ["Total,9,95.7", "Average,3,31.9", "Mean,3,31.9", "Summe:,,95.7", ",Total,95.7", "Grand Total,,1", "Total,9"]
    {
        assert_eq!(times("", format!("{runs}{total}\n")), [10.5, 21.0, 64.2], "{total}");
    }
    for run in ["Total,4,40", "Average,4,40", "sum,4,40"] {
        assert_eq!(times("", format!("{runs}{run}\n")), [10.5, 21.0, 40.0, 64.2], "{run}");
    }
    let subtotals = "op,x,t\na,1,10\nb,2,21\nfp16 Total,3,31\na,4,42\nb,8,83\nfp32 Total,12,125\nGrand Total,15,156\n";
    assert_eq!(times("", subtotals), [10.0, 21.0, 42.0, 83.0]);
    assert_eq!(times("", runs.replace("a,", "Total,9,95.7\na,")), [10.5, 21.0, 64.2]);
    assert_eq!(times("", format!("{runs}Average,20,1\nd,5,2\nAverage,6.8,3\n")).len(), 6);
    assert_mentions(
        &refusal(LINE, "", format!("{runs}Total,8,85.2\n")),
        &["line 5", "Remove the row", "another label"],
    );
}

#[test]
fn a_whole_row_that_starts_with_a_hash_is_a_comment_or_a_run_by_the_other_labels() {
    for (rows, expected) in [
        ("a,1,10\n#a,2,20\n", &[10.0][..]),
        ("run1,1,10\n#run2,2,20\n", &[10.0]),
        ("1,1,10\n#2,2,20\n", &[10.0]),
        ("a,1,10\n#pragma unroll 4,2,20\n", &[10.0, 20.0]),
        ("#tiled,1,10\na,2,20\n#tiled,3,30\n", &[10.0, 20.0, 30.0]),
    ] {
        assert_eq!(times("", format!("op,x,t\n{rows}")), expected, "{rows}");
        assert_eq!(times("", format!("op,x,t\n{rows}").replace(',', "   ")), expected, "{rows}");
    }
    let block = "op,x,t\na,1,10\n#tiled,2,20\n#tiled,3,30\n";
    assert_mentions(&refusal(LINE, "", block), &["line 3", "`#tiled`", "a space after", "quotes"]);
}

#[test]
fn a_last_time_with_no_line_end_is_dropped_only_if_it_is_unlike_its_column() {
    let table =
        |time: fn(u32) -> String| (1..=9).fold("x,t".to_owned(), |table, x| format!("{table}\n{x},{}", time(x)));
    for whole in [table(|x| format!("{}", 1000 + x)), table(|x| format!("{x}0.25")), table(|x| format!("{x}.5e-06"))] {
        assert_eq!(times("", &whole).len(), 9);
        (1..=3).for_each(|lost| assert_eq!(times("", &whole[..whole.len() - lost]).len(), 8, "{whole} less {lost}"));
    }
    assert_eq!(times("", "x,t\n1,100\n2,200\n4,400\n8,800\n16,160").len(), 4);
    assert_eq!(times("", "x,t\n1,10.5\n2,20.5\n4,41").len(), 3);
    assert_eq!(times("", "x,t\n10,100\n20,200\n30,300\n40,400\n1,10").len(), 5);
}

#[test]
fn a_label_or_a_tuple_says_nothing_of_the_decimal_mark() {
    assert_mentions(&refusal(LINE, "", "label;x;t\n1.5;1;4.772\n"), &["ambiguous"]);
    assert_eq!(times("columns.x = 'number(grid, 2)'", "grid,t\n\"4,5\",\"4,772\"\n"), [4772.0]);
}

#[test]
fn a_number_before_its_unit_is_read_whole() {
    let manifest = "columns.t = 'number(time, 1)'";
    assert_eq!(times(manifest, "x;time\n1;1,5 ms\n2;2,25ms\n"), [1.5, 2.25]);
    assert_eq!(times(manifest, "x,time\n1,\"4,772 cycles\"\n"), [4772.0]);
}

#[test]
fn json_lines_as_serde_writes_them_give_the_same_coefficients_as_csv() {
    let rng = &mut generate::rng(1);
    let runs = PlanConstants::PRIORS.measure(&generate::plans(10, 4, rng), 0.01, rng);
    let line = |(plan, cycles): &(calibrate::PlanQuantities, f64)| {
        let mut object = serde_json::to_value(plan).unwrap();
        object["cycles"] = (*cycles).into();
        format!("{object}\r\n")
    };
    let lines: String = runs.iter().map(line).collect();
    let expected = values(&fitted("plan", "", generate::csv(&runs)));
    assert_eq!(values(&fitted("plan", "", &lines)), expected);
    assert_eq!(values(&fitted("plan", "", gzip(format!("\u{feff}// sweep 1\n\n{lines}")))), expected);
}

#[test]
fn nested_json_keys_are_joined_by_a_point() {
    assert_eq!(times("columns.t = '`time.median`'", r#"{"x": 1, "time": {"median": 7, "max": 9}}"#), [7.0]);
}

#[test]
fn a_fault_in_json_lines_is_placed_on_its_own_line() {
    let first = "\n{\"x\": 1, \"t\": 2}\n\n";
    for (line, cause) in [
        (r#"{"x": "many", "t": 3}"#, "not a number"),
        (r#"{"x": 2, "t": 3"#, "cut short"),
        (r#"{"x": 2, "t": 3, "t": 4}"#, "duplicated"),
        ("[2, 3]", "not a JSON object"),
    ] {
        assert_mentions(&refusal(LINE, "", format!("{first}{line}\n")), &["line 4", cause]);
    }
}

#[test]
fn damaged_and_binary_files_are_refused_with_the_cause() {
    let packed = gzip(PLANS);
    assert_mentions(&refusal("plan", "", &packed[..packed.len() / 2]), &["gzip", "cut short"]);
    assert_mentions(&refusal("plan", "", b"PK\x03\x04\x14\x00\x06\x00"), &["not a text table", "CSV"]);
    assert_mentions(&refusal("plan", "", "\n \n"), &["empty"]);
    assert!(read(LINE, "", "PAR1,x,t\n1,1,2\n").is_ok());
}

#[test]
fn a_dash_reads_standard_input() {
    let dir = Workdir::new();
    dir.write("plans.csv", PLANS).write("packed", gzip(PLANS)).ok(&["fit", "plans.csv", "--quick"]);
    let piped = dir.command(&["fit", "-", "--quick"]).stdin(File::open(dir.path("packed")).unwrap()).output().unwrap();
    assert!(piped.status.success());
    assert_eq!(dir.card("stdin")["coefficients"], dir.card("plans")["coefficients"]);
}

#[test]
fn zstd_gives_the_same_coefficients_in_one_frame_or_several() {
    let (first, second) = PLANS.split_at(20_000);
    assert_same_fit(zstd(PLANS));
    assert_same_fit([b"\x50\x2a\x4d\x18\0\0\0\0".to_vec(), zstd(first), zstd(second)].concat());
    assert_mentions(&refusal("plan", "", &zstd(PLANS)[..500]), &["zstd", "cut short"]);
}

#[test]
fn a_workbook_gives_the_sheet_that_has_the_models_columns() {
    let (one, two) = (fixture("runs.xlsx"), fixture("two_sheets.xlsx"));
    for manifest in ["", "columns.t = 'duration'", "where = \"x == 200 or has(at, '2026-03-01')\"", "rows = 'runs'"] {
        assert_eq!(times(manifest, &one), [3.2, 3.4, 4.0, 5.0], "{manifest}");
    }
    assert_eq!(fitted(LINE, "", &one).runs.dropped["missing_time"], 1);
    assert_mentions(&refusal(LINE, "columns.x = 'at'", &one), &["line 4, column 5 (`at`)"]);
    assert_mentions(&refusal(LINE, "", &two), &["several sheets", "`Runs`, `Again`", "--rows"]);
    assert_eq!(times("rows = 'Again'\ndecimal = 'comma'", &two), [1.234, 3.4, 4.0, 5.0]);
    assert_mentions(&refusal(LINE, "", &one[..one.len() / 2]), &["xlsx", "cut short"]);
}

#[test]
fn another_archive_is_named_for_what_it_is() {
    let tar = [&b"runs.csv"[..], &[0; 249], b"ustar\0", &[0; 249]].concat();
    for (bytes, name) in [
        (zip(&[("runs.csv", PLANS)]), "is zip"),
        (b"\xfd7zXZ\0\0\x04\xe6\xd6".to_vec(), "is xz"),
        (b"BZh91AY&SY\x81\0\x02".to_vec(), "is bzip2"),
        (b"7z\xbc\xaf\x27\x1c\0\x04".to_vec(), "is 7z"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0".to_vec(), "is xls"),
        (gzip(&tar), "is tar"),
        (gzip(gzip(PLANS)), "compress the table once"),
    ] {
        let message = refusal(LINE, "", bytes);
        assert!(message.contains(name) && !message.contains("NUL"), "{message}");
    }
    assert_eq!(times("", "BZh,x,t\nBM,1,2\n"), [2.0]);
}

#[cfg(not(feature = "parquet"))]
#[test]
fn a_build_without_parquet_names_the_flag_to_add() {
    assert_mentions(
        &Workdir::new().refused(&["fit", &crate::workdir::repo("tests/fixtures/formats/streams.parquet")]),
        &["streams.parquet", "--features parquet"],
    );
}
