//! Input past a stated limit is refused, and input at one is read, within 2 GB of memory.
#![cfg(target_os = "linux")]

use std::fs::File;
use std::process::Command;

use calibrate::limits;

use crate::runs::{LINE, gzip, zip, zstd};
use crate::workdir::{Workdir, assert_mentions};

const TABLE: &str = "x,t\n1,3\n2,6\n";

/// Fits `runs` to `model.toml` under the cap, expecting an exit `code`, and returns the messages.
#[track_caller]
pub fn capped(dir: &Workdir, code: i32) -> String {
    capped_at(2_000_000, dir, code)
}

#[track_caller]
fn capped_at(kilobytes: u32, dir: &Workdir, code: i32) -> String {
    let output = Command::new("sh")
        .args(["-c", &format!("ulimit -v {kilobytes} && exec \"$@\""), "sh", env!("CARGO_BIN_EXE_calibrate")])
        // Each thread reserves address space, which the cap counts.
        .args(["fit", "runs", "--model", "model.toml", "--quick", "--starts", "1", "--threads", "2"])
        .current_dir(dir.path(""))
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(code), "{stderr}");
    stderr
}

pub fn files(model: &str, table: impl AsRef<[u8]>) -> Workdir {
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
    assert!(bomb.len() < 16 << 20);
    assert_mentions(&capped(&files(LINE, bomb), 2), &["unpacked, this gzip file is over the limit"]);
}

#[test]
fn a_small_zstd_file_or_workbook_that_unpacks_to_far_more_is_refused() {
    let bomb = [zstd(TABLE), zstd("1,3\n".repeat(1 << 20)).repeat(3000)].concat();
    assert_mentions(&capped(&files(LINE, bomb), 2), &["unpacked, this zstd file is over the limit"]);
    let spaces = " ".repeat(limits::GZIP_FREE_BYTES as usize + 1);
    assert_mentions(&capped(&files(LINE, workbook(&spaces, "")), 2), &["unpacked, this xlsx file is over the limit"]);
}

/// A workbook of one sheet with a header, one run and then `rows`. It shares one string.
fn workbook(rows: &str, shared: &str) -> Vec<u8> {
    let text = |cell: &str| format!("<c t=\"inlineStr\"><is><t>{cell}</t></is></c>");
    let sheet = format!(
        "<worksheet><sheetData><row>{}{}</row><row><c><v>1</v></c><c><v>3</v></c></row>{rows}</sheetData></worksheet>",
        text("x"),
        text("t")
    );
    let related = |kind: &str, target: &str| {
        let kind = format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!("<Relationships><Relationship Id=\"r1\" Type=\"{kind}\" Target=\"{target}\"/></Relationships>")
    };
    zip(&[
        ("_rels/.rels", &related("officeDocument", "xl/workbook.xml")),
        ("xl/workbook.xml", "<workbook><sheets><sheet name=\"Runs\" r:id=\"r1\"/></sheets></workbook>"),
        ("xl/_rels/workbook.xml.rels", &related("worksheet", "worksheets/sheet1.xml")),
        ("xl/sharedStrings.xml", &format!("<sst><si><t>{shared}</t></si></sst>")),
        ("xl/worksheets/sheet1.xml", &sheet),
    ])
}

#[test]
fn a_workbook_is_held_to_the_limits_of_text_however_it_stores_its_cells() {
    let far = |cell: &str| workbook(&format!("<row><c r=\"{cell}\"><v>2</v></c></row>"), "");
    capped(&files(LINE, far("A1048576")), 0);
    assert_over(LINE, far("XFD1048576"), "4096 columns");
    let (shared, long) = ("<c t=\"s\"><v>0</v></c>", "a".repeat(limits::LINE_BYTES - 10));
    assert_over(LINE, workbook(&format!("<row>{}</row>", shared.repeat(4000)), &long), "1 MiB");
    assert_over(LINE, workbook(&format!("<row>{shared}</row>").repeat(4000), &long), "512 MiB");
}

#[test]
fn json_is_read_up_to_the_limit_of_nesting() {
    let document =
        |depth: usize| format!("{}[{{\"x\": 1, \"t\": 3}}]{}", "{\"a\":\n".repeat(depth - 2), "}".repeat(depth - 2));
    let lines = |depth: usize| {
        format!("{{\"x\": 1, \"t\": 3, \"a\": {}{}}}\n", "[".repeat(depth - 1), "]".repeat(depth - 1)).repeat(2)
    };
    for table in [&document as &dyn Fn(usize) -> String, &lines] {
        capped(&files(LINE, table(limits::DATA_NESTING)), 0);
        assert_over(LINE, table(limits::DATA_NESTING + 1), "127 levels");
        assert_over(LINE, table(1_000_000), "127 levels");
    }
}

#[test]
fn a_json_document_or_a_pipe_past_the_limit_is_refused() {
    let dir = files(LINE, [&b"[\n"[..], &vec![b' '; limits::STREAM_BYTES as usize]].concat());
    assert_mentions(&capped(&dir, 2), &["the JSON document is over the limit of 512 MiB"]);
    let piped = dir.command(&["fit", "-"]).stdin(File::open(dir.path("runs")).unwrap()).output().unwrap();
    assert_eq!(piped.status.code(), Some(2));
    assert_mentions(&String::from_utf8_lossy(&piped.stderr), &["stdin", "over the limit of 512 MiB"]);
}

#[test]
fn a_card_past_the_limit_is_refused() {
    let dir = files(LINE, TABLE);
    capped(&dir, 0);
    let card = dir.read("fits/runs.json");
    let padded = |bytes: u64| card.clone() + &" ".repeat(bytes as usize - card.len());
    dir.write("card.json", padded(limits::CARD_BYTES)).ok(&["predict", "card.json", "runs"]);
    let message = dir.write("card.json", padded(limits::CARD_BYTES + 1)).refused(&["predict", "card.json", "runs"]);
    assert_mentions(&message, &["card.json", "over the limit of 64 MiB"]);
}

#[test]
fn declared_words_are_read_up_to_their_limits() {
    for (key, limit) in [("one_of", limits::LEVELS), ("any_of", 12)] {
        let model = |count: usize| {
            let words: Vec<_> = (0..count).map(|word| format!("w{word}")).collect();
            format!("{}[columns]\nop.{key} = {words:?}\n", LINE.replace("'c * x'", "\"c * x + has(op, 'w1')\""))
        };
        capped(&files(&model(limit), "op,x,t\nw0,1,3\n"), 0);
        assert_mentions(&capped(&files(&model(limit + 1), TABLE), 2), &[&format!("from 1 to {limit} words")]);
    }
}

#[test]
fn a_table_whose_runs_do_not_fit_in_memory_is_refused_at_any_stage() {
    // Each row's few bytes become 40 columns, so the caps fall within reading, merging and fitting in turn.
    let sum: String = (0..40).map(|column| format!(" + c{column}")).collect();
    let declared: String = (0..40).map(|column| format!("c{column}.default = 0\n")).collect();
    let model = format!("{}[columns]\n{declared}", LINE.replace("c * x", &format!("c * x{sum}")));
    let rows: String = (1..2_000_000).map(|row| format!("{row},3\n")).collect();
    let dir = files(&model, TABLE.to_owned() + &rows);
    for kilobytes in [600_000, 1_000_000, 1_400_000] {
        assert_mentions(&capped_at(kilobytes, &dir, 2), &["too large for the memory", "fewer rows"]);
    }
}

#[test]
fn a_line_past_the_limit_is_refused_in_every_format() {
    let long = "a".repeat(limits::LINE_BYTES);
    assert_over(LINE, format!("x,t,note\n1,3,{long}\n"), "1 MiB");
    assert_over(LINE, gzip(format!("x,t,note\n1,3,{long}\n")), "1 MiB");
    assert_over(LINE, format!("{{\"x\": 1, \"t\": 3, \"note\": \"{long}\"}}\n"), "1 MiB");
    assert_over(LINE, format!("x,t,note\n1,3,\"{}\"\n", "a\n".repeat(limits::LINE_BYTES)), "1 MiB");
    assert_over(LINE, format!("{{\"runs\": [\n{{\"x\": 1, \"t\": 3, \"note\": \"{long}\"}}]}}"), "1 MiB");
    assert_over(LINE, zstd(format!("x t note\n1 3 {long}\n")), "1 MiB");
    capped(&files(LINE, format!("x,t,note\n1,3,{}\n", &long[10..])), 0);
    capped(&files(LINE, format!("{{\"note\": \"{long}\", \"runs\": [{{\"x\": 1, \"t\": 3}}]}}")), 0);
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
    let keys: String = (0..limits::COLUMNS).map(|key| format!(", \"c{key}\": 1")).collect();
    assert_over(LINE, format!("{{\"x\": 1{keys}}}\n").repeat(2), "4096 columns");
    let sparse: String = (0..=limits::COLUMNS).map(|key| format!("{{\"c{key}\": 1}}\n")).collect();
    assert_over(LINE, sparse, "16 times its own size");
    let metrics: String = (0..limits::COLUMNS).map(|metric| format!("0,m{metric},1\n")).collect();
    let dir = files(LINE, format!("id,name,value\n{metrics}"));
    dir.write("calibrate.toml", "pivot = { by = 'id', name = 'name', value = 'value' }");
    assert_mentions(&capped(&dir, 2), &["over the limit of 4096 columns"]);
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
