//! Input past a stated limit is refused, and input at one is read, within 2 GB of memory.
#![cfg(target_os = "linux")]

use std::fs::File;
use std::process::Command;

use calibrate::limits;

use crate::runs::{LINE, gzip};
use crate::workdir::{Workdir, assert_mentions};

const TABLE: &str = "x,t\n1,3\n2,6\n";

/// Fits `runs` to `model.toml` under the cap, expecting an exit `code`, and returns the messages.
#[track_caller]
fn capped(dir: &Workdir, code: i32) -> String {
    let output = Command::new("sh")
        .args(["-c", "ulimit -v 2000000 && exec \"$@\"", "sh", env!("CARGO_BIN_EXE_calibrate")])
        // Each thread reserves address space, which the cap counts.
        .args(["fit", "runs", "--model", "model.toml", "--quick", "--starts", "1", "--threads", "2"])
        .current_dir(dir.path(""))
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(code), "{stderr}");
    stderr
}

fn files(model: &str, table: impl AsRef<[u8]>) -> Workdir {
    let dir = Workdir::new();
    dir.write("model.toml", model).write("runs", table);
    dir
}

#[track_caller]
fn assert_over(model: &str, table: impl AsRef<[u8]>, limit: &str) {
    assert_mentions(&capped(&files(model, table), 2), &[&format!("over the limit of {limit}")]);
}

#[test]
fn a_file_past_the_limit_or_the_memory_is_refused_unread() {
    for (length, cause) in [(limits::FILE_BYTES, "limit of 4096 MiB"), (3 << 30, "memory")] {
        let dir = files(LINE, TABLE);
        File::options().write(true).open(dir.path("runs")).unwrap().set_len(length).unwrap();
        assert_mentions(&capped(&dir, 2), &["runs", cause]);
    }
}

#[test]
fn a_small_gzip_file_that_unpacks_to_gigabytes_is_refused() {
    let bomb = [gzip(TABLE), gzip("1,3\n".repeat(1 << 18)).repeat(3000)].concat();
    assert!(bomb.len() < 4 << 20);
    assert_mentions(&capped(&files(LINE, bomb), 2), &["unpacked, this gzip file is over the limit"]);
}

#[test]
fn a_line_past_the_limit_is_refused_in_every_format() {
    let long = "a".repeat(limits::LINE_BYTES);
    assert_over(LINE, format!("x,t,note\n1,3,{long}\n"), "1 MiB");
    assert_over(LINE, gzip(format!("x,t,note\n1,3,{long}\n")), "1 MiB");
    assert_over(LINE, format!("{{\"x\": 1, \"t\": 3, \"note\": \"{long}\"}}\n"), "1 MiB");
    assert_over(LINE, format!("x,t,note\n1,3,\"{}\"\n", "a\n".repeat(limits::LINE_BYTES)), "1 MiB");
    capped(&files(LINE, format!("x,t,note\n1,3,{}\n", &long[10..])), 0);
}

#[test]
fn lines_past_the_limit_are_refused() {
    assert_over(LINE, format!("{TABLE}{}", "\n".repeat(limits::LINES)), "50000000 lines");
}

#[test]
fn columns_are_read_up_to_the_limit() {
    let table = |columns: usize| {
        let extra: String = (2..columns).map(|column| format!(",c{column}")).collect();
        format!("x,t{extra}\n1,3{}\n", ",0".repeat(columns - 2))
    };
    capped(&files(LINE, table(limits::COLUMNS)), 0);
    assert_over(LINE, table(limits::COLUMNS + 1), "4096 columns");
    assert_over(
        LINE,
        (0..=limits::COLUMNS).map(|key| format!("{{\"c{key}\": 1}}\n")).collect::<String>(),
        "4096 columns",
    );
}

#[test]
fn a_header_is_found_only_among_the_first_rows() {
    capped(&files(LINE, "log\n".repeat(limits::HEADER_ROWS - 1) + TABLE), 0);
    assert_mentions(&capped(&files(LINE, "log\n".repeat(limits::HEADER_ROWS) + TABLE), 2), &["missing"]);
}

#[test]
fn levels_and_coefficients_are_fitted_up_to_the_limit() {
    let table = |levels: usize| (0..levels).fold("op,x,t\n".to_owned(), |table, op| table + &format!("op{op},1,3\n"));
    let model = LINE.replace("prior = 1", "prior = 1, per = 'op'");
    capped(&files(&model, table(limits::LEVELS)), 0);
    assert_over(&model, table(limits::LEVELS + 1), "256 levels");
    let more: String = (0..4).map(|index| format!("c{index} = {{ prior = 1, per = 'op' }}\n")).collect();
    assert_over(&(model + &more), table(limits::LEVELS), "1024");
}

#[test]
fn expressions_are_fitted_up_to_the_limits_of_length_and_nesting() {
    let model = |predict: String| LINE.replace("c * x", &predict);
    let nested = |depth: usize| format!("{}c{}", "(".repeat(depth), ")".repeat(depth));
    let sum = |terms: usize| format!("c{}", "+x".repeat(terms - 1));
    capped(&files(&model(nested(limits::NESTING - 1)), TABLE), 0);
    capped(&files(&model(sum(limits::EXPRESSION_TOKENS / 2)), TABLE), 0);
    assert_over(&model(nested(limits::NESTING)), TABLE, "64 levels");
    assert_over(&model("-".repeat(1000) + "c"), TABLE, "64 levels");
    assert_over(&model("x^".repeat(900) + "c"), TABLE, "64 levels");
    assert_over(&model(sum(limits::EXPRESSION_TOKENS / 2 + 1)), TABLE, "2000 names");
    assert_over(&model(nested(100_000)), TABLE, "16384 bytes");
    assert_over(&format!("{LINE}#{}", " ".repeat(limits::TOML_BYTES as usize)), TABLE, "1 MiB");
}

#[test]
fn a_long_chain_of_terms_is_fitted_up_to_the_limit_of_operations() {
    let model = |terms: usize| {
        let chain: String = (0..terms).map(|term| format!("s{term} = 's{0} + 0 * s{0}'\n", term + 1)).collect();
        format!("{}[terms]\n{chain}s{terms} = 'c * x'\n", LINE.replace("c * x", "s0"))
    };
    capped(&files(&model(700), TABLE), 0);
    assert_over(&model(900), TABLE, "4000 operations");
}

#[test]
fn mappings_that_use_each_other_are_held_to_the_limit_of_operations() {
    let with_chain = |links: usize, link: &dyn Fn(String) -> String| {
        let chain: String = (0..links).map(|at| format!("m{at} = '{}'\n", link(format!("m{}", at + 1)))).collect();
        let dir = files(LINE, TABLE);
        dir.write("calibrate.toml", format!("[columns]\nx = 'm0'\n{chain}m{links} = '1'\n"));
        dir
    };
    assert_mentions(&capped(&with_chain(40, &|next| format!("{next} + {next}")), 2), &["limit of 4000 operations"]);
    let deep = |next: String| next + &"+1".repeat(990);
    capped(&with_chain(2, &deep), 0);
    assert_mentions(&capped(&with_chain(60, &deep), 2), &["limit of 4000 operations"]);
}
