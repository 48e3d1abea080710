//! Special functions that arrive with parameters, through serde and through every reader of tables.

use std::collections::BTreeSet;

use calibrate::SfpuKind::{Exp, Gelu, Rsqrt, Silu};
use calibrate::{Card, RowwiseRow, SfpuKind};
use serde_json::{Value, json};

use crate::runs::{fitted, predicted, refusal};
use crate::workdir::{Workdir, assert_mentions};

const HEADER: &str = "rows,cols,stages,reductions,per_column_operands,per_row_operands,sfpu,seconds\n";

/// Cells whose parameters name other kinds, and the kinds that they hold.
fn sets() -> [(Value, Vec<SfpuKind>); 5] {
    [
        (json!([{ "Rsqrt": { "eps": 1e-5 } }]), vec![Rsqrt]),
        (
            json!(["Exp", { "Rsqrt": { "Ln": ["Relu", { "Recip": 1 }], "note": "\"}, 'Gelu'\\" } }, "Silu"]),
            vec![Exp, Rsqrt, Silu],
        ),
        (json!([{ "Gelu": "Exp" }, { "Gelu": null }, { "Silu": {} }]), vec![Silu, Gelu]),
        (json!(["Exp"]), vec![Exp]),
        (json!([]), vec![]),
    ]
}

fn object(sfpu: &Value) -> Value {
    json!({
        "op": "norm", "rows": 512, "cols": 512, "stages": 5, "reductions": 1, "per_column_operands": 1, "per_row_operands": 1,
        "sfpu": sfpu, "kernels": 1, "bytes_per_element": 1.0, "seconds": 1e-4,
    })
}

fn csv(cells: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let row = |cell: &str| format!("512,512,5,1,1,1,\"{}\",1e-4\n", cell.replace('"', "\"\""));
    cells.into_iter().fold(HEADER.to_owned(), |table, cell| table + &row(cell.as_ref()))
}

/// A card in which each set of kinds has a price of its own.
fn card() -> Card {
    let costs = ["exp", "recip", "rsqrt", "silu", "relu", "gelu", "ln"].into_iter().zip(0..);
    let fixed: String = costs.map(|(kind, bit)| format!("fix.c_{kind} = {}e-10\n", 1 << bit)).collect();
    fitted("rowwise", &fixed, csv([""]))
}

#[test]
fn serde_reads_the_kinds_and_writes_their_names() {
    for (sfpu, kinds) in sets() {
        let row: RowwiseRow = serde_json::from_str(&object(&sfpu).to_string()).unwrap();
        assert_eq!(row.facts.sfpu, BTreeSet::from_iter(kinds.clone()));
        let names: Vec<_> = kinds.iter().map(|kind| format!("{kind:?}")).collect();
        assert_eq!(serde_json::to_value(&row).unwrap()["sfpu"], json!(names));
    }
}

#[test]
fn every_format_gives_the_prices_and_the_runs_of_the_plain_kinds() {
    let (card, sets) = (card(), sets());
    let plain = csv(sets.iter().map(|(_, kinds)| kinds.iter().map(|kind| format!("{kind:?}|")).collect::<String>()));
    let objects: Vec<_> = sets.iter().map(|(sfpu, _)| object(sfpu)).collect();
    for table in [
        objects.iter().map(|object| format!("{object}\n")).collect(),
        format!("{:#}", json!({ "kernels": objects })),
        json!(objects).to_string(),
        csv(sets.iter().map(|(sfpu, _)| sfpu.to_string())),
        csv(sets.iter().map(|(sfpu, _)| format!("{sfpu:#}"))),
    ] {
        assert_eq!(predicted(&card, &table), predicted(&card, &plain), "{table}");
        let digest = |table| fitted("rowwise", "columns = { op = \"''\", bytes_per_element = 4 }", table).runs.digest;
        assert_eq!(digest(&table), digest(&plain), "{table}");
    }
}

#[test]
fn one_kind_needs_no_list_around_it() {
    let card = card();
    let cells = [json!({ "Rsqrt": { "Exp": 1 } }), json!("Exp"), json!({ "Silu": {} })];
    let lines: Vec<_> = cells.iter().map(|sfpu| format!("{}\n", object(sfpu))).collect();
    let expected = predicted(&card, &csv(["Rsqrt", "Exp", "Silu"]));
    assert_eq!(predicted(&card, &lines.concat()), expected);
    assert_eq!(predicted(&card, &lines[0]), expected[..1]);
    assert_eq!(predicted(&card, &csv(cells.iter().map(Value::to_string))), expected);
}

#[test]
fn pythons_spellings_are_read_too() {
    let card = card();
    let cells = [
        "['Exp', {'Rsqrt': {'Ln': True, 'in': (1, \"it's\")}}]",
        "Exp|{'Rsqrt': {'eps': 1e-05}}",
        "{'SfpuKind::Exp', 'Rsqrt'}",
    ];
    assert_eq!(predicted(&card, &csv(cells)), predicted(&card, &csv(["Exp|Rsqrt"; 3])));
}

#[test]
fn a_cell_that_does_not_show_its_kinds_is_refused_with_its_line() {
    for (cell, reason) in [
        (r#"[{"Tanh": {"Exp": 1}}]"#, "`Tanh` is an unknown value"),
        (r#"{"Exp": true, "Ln": false}"#, "an object of one key"),
        (r#"[{"Rsqrt": {"eps": 1}, "Exp"]"#, "an object of one key"),
        (r#"[{"Rsqrt": {"note": "}}]"#, "an object of one key"),
    ] {
        assert_mentions(&refusal("rowwise", "", csv(["Exp", cell])), &["line 3", reason]);
    }
}

#[test]
fn typed_predictions_still_deserialize_as_rows() {
    let dir = Workdir::new();
    let lines: String = sets().iter().map(|(sfpu, _)| format!("{}\n", object(sfpu))).collect();
    dir.write("card.json", card().to_json()).write("rows.jsonl", lines);
    let output = dir.ok(&["predict", "card.json", "rows.jsonl", "--json", "--typed"]).stdout;
    let rows: Vec<RowwiseRow> = serde_json::from_str(&output).unwrap();
    let kinds: Vec<_> = rows.into_iter().map(|row| Vec::from_iter(row.facts.sfpu)).collect();
    assert_eq!(kinds, sets().map(|(_, kinds)| kinds));
}
