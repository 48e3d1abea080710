//! Workbooks as people leave them.

use crate::runs::{LINE, fitted, predicted, refusal, times, zip};
use crate::workdir::{Workdir, assert_close, assert_mentions};

/// A sheet's XML. Cells are parted by `|`. `=` is a formula with no value, and `=5` one that has it. A row that starts
/// with `~` is hidden.
fn sheet(rows: &[&str], merged: &[&str]) -> String {
    let cell = |place: String, cell: &str| match cell.strip_prefix('=') {
        _ if cell.is_empty() => String::new(),
        Some("''") => format!("<c r=\"{place}\" t=\"str\"><f>A1</f><v></v></c>"),
        Some(value) => format!("<c r=\"{place}\"><f>A1</f><v>{value}</v></c>"),
        None if cell.parse::<f64>().is_ok() => format!("<c r=\"{place}\"><v>{cell}</v></c>"),
        None => format!("<c r=\"{place}\" t=\"inlineStr\"><is><t>{cell}</t></is></c>"),
    };
    let row = |(row, line): (&&str, u32)| {
        let cells = row.trim_start_matches('~').split('|').zip('A'..='Z');
        let cells: String = cells.map(|(text, column)| cell(format!("{column}{line}"), text)).collect();
        format!("<row r=\"{line}\" hidden=\"{}\">{cells}</row>", u8::from(row.starts_with('~')))
    };
    let rows: String = rows.iter().zip(1..).map(row).collect();
    let merged: String = merged.iter().map(|range| format!("<mergeCell ref=\"{range}\"/>")).collect();
    format!("<worksheet><sheetData>{rows}</sheetData><mergeCells>{merged}</mergeCells></worksheet>")
}

/// A workbook of the sheets `Runs` and `Old`, of which the second is hidden.
fn book(runs: &str, old: &str, settings: &str) -> Vec<u8> {
    let related = |id: &str, kind: &str, target: &str| {
        let kind = format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!("<Relationship Id=\"{id}\" Type=\"{kind}\" Target=\"{target}\"/>")
    };
    let all = |each: String| format!("<Relationships>{each}</Relationships>");
    let sheets = r#"<sheet name="Old" state="hidden" r:id="b"/><sheet name="Runs" r:id="a"/>"#;
    let parts = related("a", "worksheet", "worksheets/a.xml") + &related("b", "worksheet", "/xl/worksheets/b.xml");
    zip(&[
        ("_rels/.rels", &all(related("w", "officeDocument", "xl/workbook.xml"))),
        ("xl/workbook.xml", &format!("<workbook><sheets>{sheets}</sheets>{settings}</workbook>")),
        ("xl/_rels/workbook.xml.rels", &all(parts)),
        ("xl/worksheets/a.xml", runs),
        ("xl/worksheets/b.xml", old),
    ])
}

fn workbook(rows: &[&str], merged: &[&str]) -> Vec<u8> {
    book(&sheet(rows, merged), &sheet(&["x|t", "1|99"], &[]), "")
}

#[test]
fn a_formula_with_no_saved_value_is_refused_wherever_it_is_read() {
    let rows = ["x|t|kind|note", "1|=10|a|=''", "2|20|=|"];
    assert_eq!(times("", workbook(&rows, &[])), [10.0, 20.0]);
    assert_eq!(times("id = ['note']", workbook(&rows, &[])), [10.0, 20.0]);
    for manifest in ["where = \"kind != 'b'\"", "id = ['kind']"] {
        assert_mentions(&refusal(LINE, manifest, workbook(&rows, &[])), &["cell C3", "not saved", "recalculate"]);
    }
    assert_mentions(&refusal(LINE, "", workbook(&["x|t", "1|10", "2|="], &[])), &["cell B3"]);
    assert_eq!(times("", workbook(&["op|x|t", "a|1|10", "b|2|20", "Total|=|="], &[])), [10.0, 20.0]);
}

#[test]
fn a_draft_does_not_pass_over_a_column_of_unsaved_formulas() {
    let dir = Workdir::new();
    dir.write("runs.xlsx", workbook(&["n|work|us", "1|=|10", "2|=|50", "3|=|20", "4|=|70"], &[]));
    assert_mentions(&dir.refused(&["fit", "runs.xlsx", "--measured", "us", "--quick"]), &["cell B2"]);
}

#[test]
fn a_zero_is_no_value_of_a_formula_in_a_workbook_that_was_never_calculated() {
    let runs = sheet(&["x|t", "1|10", "2|=0"], &[]);
    assert_eq!(times("", book(&runs, &runs, "<calcPr calcId=\"1\"/>")), [10.0]);
    assert_mentions(&refusal(LINE, "", book(&runs, &runs, "<calcPr fullCalcOnLoad=\"1\"/>")), &["cell B3"]);
}

#[test]
fn a_hidden_sheet_is_read_only_by_name() {
    assert_eq!(times("", workbook(&["x|t", "1|10"], &[])), [10.0]);
    let renamed = workbook(&["x|time", "1|10"], &[]);
    assert_mentions(&refusal(LINE, "", &renamed), &["missing", "`t`", "hidden sheet", "`Old`"]);
    assert_eq!(times("rows = 'old'", &renamed), [99.0]);
}

#[test]
fn hidden_runs_are_fitted_only_on_request() {
    let filtered = workbook(&["x|t", "1|10", "~2|20", "~a note", "3|30"], &[]);
    assert_mentions(&refusal(LINE, "", &filtered), &["line 3", "hidden", "--rows", "--where"]);
    assert_eq!(times("rows = 'Runs'", &filtered), [10.0, 20.0, 30.0]);
    assert_eq!(times("where = 'x != 2'", &filtered), [10.0, 30.0]);
}

#[test]
fn a_merged_range_gives_its_value_to_each_row_and_column_that_it_covers() {
    let model =
        format!("{}\nper = 'kind'", "name = 'm'\nmeasured = 't'\npredict = 'c * x'\n[coefficients.c]\nprior = 1");
    let down = workbook(&["kind|x|t", "a|1|2", "|2|4", "b|1|5", "stale|2|10"], &["A2:A3", "A4:A1048576"]);
    let prices = predicted(&fitted(&model, "", down), "kind,x\na,4\nb,4\n");
    assert_close(prices[0], 8.0, 0.02);
    assert_close(prices[1], 20.0, 0.02);
    let across = workbook(&["m|n|x", "2|3|1", "4||2", "||3"], &["A3:B4"]);
    assert_eq!(times("columns.t = 'm * n * x'", across), [6.0, 32.0, 48.0]);
}

#[test]
fn merged_titles_and_headers_are_no_runs() {
    let rows = ["Sweep of t", "x|time", "|t|most", "1|10|11", "second day", "2|20|21"];
    let tiers = workbook(&rows, &["A1:C1", "A2:A3", "B2:C2", "A5:C5"]);
    assert_eq!(times("", &tiers), [10.0, 20.0]);
    assert_mentions(&refusal(LINE, "columns.t = 'time'", &tiers), &["duplicated"]);
    let wide = workbook(&["x||t", "1||10", "2||20"], &["A1:B1", "A2:B2", "A3:B3", "C1:XFD1"]);
    assert_eq!(times("", wide), [10.0, 20.0]);
}
