//! `predict --json --typed`.

use calibrate::{PlanQuantities, RowwiseRow};
use serde_json::{Value, json};

use crate::generate;
use crate::runs::LINE;
use crate::workdir::{Workdir, repo};

fn typed(card: &str, table: &str) -> Vec<Value> {
    let dir = Workdir::new();
    dir.write("line.toml", LINE).write("runs.csv", "x,t\n1,3\n2,6\n").ok(&[
        "fit",
        "runs.csv",
        "--model",
        "line.toml",
        "--quick",
    ]);
    serde_json::from_str(&dir.write("rows", table).ok(&["predict", card, "rows", "--json", "--typed"]).stdout).unwrap()
}

#[test]
fn plans_come_back_as_plans_from_json_and_from_csv() {
    let plans = generate::plans(3, 4, &mut generate::rng(1));
    let objects: Vec<_> = plans.iter().map(|plan| serde_json::to_value(plan).unwrap()).collect();
    let cell = |value: &Value| match value {
        Value::Array(parts) => parts.iter().map(Value::to_string).collect::<Vec<_>>().join("x"),
        Value::Bool(flag) => if *flag { "Yes" } else { "0" }.to_owned(),
        Value::String(word) => word.to_lowercase(),
        count => format!("{count}.0"),
    };
    let line = |cells: Vec<String>| cells.join(";") + "\n";
    let header = line(objects[0].as_object().unwrap().keys().cloned().collect());
    let csv =
        objects.iter().fold(header, |csv, plan| csv + &line(plan.as_object().unwrap().values().map(cell).collect()));
    for table in
        [objects.iter().map(|plan| format!("{plan}\n")).collect(), format!("{:#}", json!({ "plans": objects })), csv]
    {
        let rows = typed(&repo("fits/ttsim-wormhole.json"), &table);
        assert!(rows.iter().all(|row| row["predicted"].is_f64()));
        assert_eq!(serde_json::from_value::<Vec<PlanQuantities>>(rows.into()).unwrap(), plans);
    }
}

#[test]
fn json_values_come_back_as_they_were_written() {
    let row = json!({ "x": 1, "label": "12", "none": null, "empty": [], "tile": { "m": 1.0, "tags": ["a|b\n"] }, "id": u64::MAX });
    let mut other = row.clone();
    other["rank"] = "first".into();
    let rows = typed("fits/runs.json", &format!("{row}\n{other}\n"));
    row.as_object().unwrap().iter().for_each(|(name, value)| assert_eq!(rows[0].get(name), Some(value)));
    assert_eq!((&rows[1]["rank_input"], &rows[1]["rank"]), (&json!("first"), &json!(1)));
}

#[test]
fn other_cells_are_what_they_look_like_unless_that_would_lose_something() {
    let rows =
        typed("fits/runs.json", "x,a,b,c,d,e,f,g\n\"1,000\",007,TRUE,\"[1, 2]\",,2.50,123456789012345678901234,no\n");
    let expected = json!([1000, "007", true, [1, 2], null, 2.5, "123456789012345678901234", "no"]);
    assert_eq!(json!(rows[0].as_object().unwrap().values().take(8).collect::<Vec<_>>()), expected);
    assert_eq!(typed("fits/runs.json", "label,x\n1.10,1\n")[0]["label"], "1.10");
}

#[test]
fn a_set_of_words_comes_back_as_a_list() {
    let dir = Workdir::new();
    let header =
        "op,rows,cols,stages,reductions,per_column_operands,per_row_operands,sfpu,kernels,bytes_per_element,seconds";
    let table = format!("{header}\n1,8,8,1,0,0,0,exp|Recip,1,4,1e-6\n,9,8,1,0,0,0,,1,4,1e-6\n");
    dir.write("runs.csv", &table).ok(&["fit", "runs.csv", "--quick"]);
    let rows: Vec<RowwiseRow> =
        serde_json::from_value(typed(dir.path("fits/runs.json").to_str().unwrap(), &table).into()).unwrap();
    assert_eq!([&rows[0], &rows[1]].map(|row| (row.op.as_str(), row.facts.sfpu.len())), [("1", 2), ("", 0)]);
}
