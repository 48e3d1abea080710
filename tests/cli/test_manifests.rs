//! Directories, manifests and mappings.

use crate::runs::{Grid, LINE, PLANS, fitted, refusal, times, utf16};
use crate::workdir::{Workdir, assert_close, assert_mentions, number, repo};

const STREAMS: &str = include_str!("../../measurements/ddr4-2400/streams.csv");

#[test]
fn stray_files_in_a_directory_are_passed_over() {
    let dir = Workdir::new();
    dir.write("chip/streams.CSV", STREAMS);
    for stray in ["README.md", "._streams.csv", ".~lock.streams.csv#", "~$streams.csv", "streams.csv~", ".git/a.csv"] {
        dir.write(&format!("chip/{stray}"), "no,table\n");
    }
    dir.ok(&["fit", "chip", "--quick"]);
    assert_eq!(dir.card("chip")["runs"]["read"], 63);
}

#[test]
fn tables_of_two_models_and_a_subdirectory_give_a_card_each() {
    let dir = Workdir::new();
    dir.write("chip/a.csv", STREAMS).write("chip/b.csv", PLANS).write("chip/hbm/c.csv", STREAMS);
    dir.ok(&["fit", "chip", "--quick", "--starts", "1"]);
    assert_eq!(
        ["chip-demand", "chip-plan", "hbm"].map(|name| number(&dir.card(name)["runs"]["read"])),
        [63.0, 331.0, 63.0]
    );
}

#[test]
fn a_table_that_nearly_fits_a_model_names_what_it_lacks() {
    let dir = Workdir::new();
    dir.write("chip/runs.csv", Grid::plans().with(1, "drains", "flushes").csv());
    assert_mentions(
        &dir.refused(&["fit", "chip"]),
        &["runs.csv", "most of the columns of `plan`", "--measured cycles", "`drains`"],
    );
}

#[test]
fn a_manifest_and_a_model_file_are_read_as_windows_saves_them_and_flags_override_them() {
    let dir = Workdir::new();
    dir.write("line.toml", utf16(&LINE.replace('\n', "\r\n"), u16::to_le_bytes));
    dir.write("chip/calibrate.toml", "\u{feff}model = '../line.toml'\r\n[columns]\r\nt = 'ms * 1e-3'\r\n");
    dir.write("chip/runs.csv", "x,ms\n1,3000\n2,6000\n4,12000\n");
    for (flags, expected) in [(&[][..], 3.0), (&["--column", "t=ms * 2e-3"], 6.0)] {
        dir.ok(&[&["fit", "chip", "--quick"], flags].concat());
        assert_close(number(&dir.card("chip")["coefficients"]["c"]["value"]), expected, 0.01);
    }
}

#[test]
fn a_filter_runs_before_any_other_cell_is_parsed() {
    assert_eq!(
        times("where = \"kind != 'signpost' and x > 1\"", "kind,x,t\nsignpost,start,?!x\nop,1,5\nop,2,7\n"),
        [7.0]
    );
}

#[test]
fn a_mapping_may_use_another_and_the_column_that_it_replaces() {
    assert_eq!(times("[columns]\nt = 't * scale'\nscale = 'x + 1'", "x,t\n1,5\n2,7\n"), [10.0, 21.0]);
    assert_mentions(&refusal(LINE, "[columns]\nt = 'a'\na = 'b'\nb = 'a'", "x,t\n1,5\n"), &["cycle", "`a`, `b`"]);
}

#[test]
fn one_row_gives_a_run_for_each_block_that_the_file_has_columns_for() {
    let manifest = "
        [[runs]]
        columns = { t = 'copy', x = 'bytes' }
        [[runs]]
        where = 'bytes > 1'
        columns = { t = 'add', x = '3 * bytes' }
        [[runs]]
        optional = true
        columns = { t = 'norm', x = '5 * bytes' }";
    let table = "bytes,copy,add\n1,10,30\n2,20,60\n";
    assert_eq!(times(manifest, table), [10.0, 20.0, 60.0]);
    assert_mentions(&refusal(LINE, &manifest.replace("true", "false"), table), &["missing", "`norm`"]);
}

#[test]
fn letters_compare_as_text_and_words_for_truth_as_flags() {
    let table = "layout,x,t\nN,1,1\nF,2,2\nnan,3,3\nyes,4,4\n";
    assert_eq!(times("where = \"layout == 'n'\"", table), [1.0]);
    assert_eq!(times("where = \"layout != 'nan'\"", table), [1.0, 2.0, 4.0]);
    assert_eq!(times("where = \"layout == 'True'\"", table), [4.0]);
}

#[test]
fn the_shipped_manifests_refuse_a_word_that_they_do_not_know() {
    for chip in ["wormhole-n150", "blackhole-p150"] {
        let file = |name: &str| std::fs::read_to_string(repo(&format!("measurements/{chip}/{name}"))).unwrap();
        for (known, unknown) in [("DRAM", "DRAM."), ("BFLOAT16", "FLOAT32")] {
            let table = file("matmuls.csv").replacen(known, unknown, 1);
            assert_mentions(&refusal("matmul", &file("calibrate.toml"), table), &["line 2", unknown]);
        }
    }
}

#[test]
fn a_mapping_that_misses_a_column_with_a_default_is_refused() {
    for (name, meant) in [("dram", "dram_bytes"), ("dram_byte", "dram_bytes"), ("Batch", "batch")] {
        assert_mentions(
            &refusal("matmul", &format!("columns.{name} = 2"), "x\n"),
            &[&format!("Did you mean `{meant}`")],
        );
    }
}

#[test]
fn a_manifest_fixes_and_bounds_coefficients() {
    let table = "x,t\n1,3\n2,6\n";
    assert_eq!(fitted(LINE, "fix.c = 5", table).coefficients["c"].value, 5.0);
    assert_close(fitted(LINE, "coefficients.c.max = 2", table).coefficients["c"].value, 2.0, 1e-6);
    assert_mentions(&refusal(LINE, "fix.cc = 5", table), &["no coefficient `cc`", "`c`"]);
    assert_mentions(&refusal(LINE, "fix.c = -5", table), &["outside its bounds"]);
}

#[test]
fn a_mistake_in_a_manifest_is_placed() {
    let dir = Workdir::new();
    dir.write("chip/a.csv", STREAMS);
    for (manifest, parts) in [
        ("format = 1\nwher = 'x'\n", ["line 2, column 1", "`wher`"]),
        ("[columns]\nseconds = 'ns * * 2'\n", ["line 2, column 17", "expected a value"]),
        ("format = 2\nnovelty = 1\n", ["line 1", "format 2"]),
    ] {
        let message = dir.write("chip/calibrate.toml", manifest).refused(&["fit", "chip"]);
        assert_mentions(&message, &["calibrate.toml", parts[0], parts[1]]);
    }
}
