//! `--join`: a table's columns, added to the rows that agree with it.

use calibrate::{Columns, DataSet, Manifest, Model, Settings, SideTable};

use crate::family::table;
use crate::workdir::{Workdir, assert_close, assert_mentions, number, records};

const MODEL: &str =
    "name = 'copy'\nmeasured = 't'\nid = []\npredict = 'bytes / (share * peak)'\ncoefficients.share.prior = 1\n";
const SHEETS: &str = "chip,peak,maker\nA1,1.125,x\nb2,4,y\n";
/// Each copy gets 80% of its chip's peak.
const RUNS: &str = "chip,bytes,t\nA1,9,10\nA1,18,20\nb2,16,5\nb2,32,10\nb2,64,20\n";
const FIT: [&str; 7] = ["fit", "runs.csv", "--model", "model.toml", "--join", "chips.csv", "--quick"];

fn with(runs: &str, sheets: &str) -> Workdir {
    let dir = Workdir::new();
    dir.write("model.toml", MODEL).write("runs.csv", runs).write("chips.csv", sheets);
    dir
}

#[test]
fn tables_as_they_are_saved_give_one_card() {
    let saved = [
        (RUNS.to_owned(), SHEETS),
        (
            RUNS.replace("A1,9", "a1 ,9").replace("chip", "Chip"),
            "Data sheets\n\nmaker;PEAK;CHIP\ny;4,0;B2\n\nx;1,125;a1\n",
        ),
        (RUNS.replace(',', ";").replace(";5\n", ";5,0\n"), SHEETS),
        (
            format!("Copies\n{RUNS}Total,139,65\n"),
            "[{\"chip\": \"A1\", \"peak\": 1.125}, {\"chip\": \"b2\", \"peak\": 4}]",
        ),
    ];
    for (runs, sheets) in saved {
        let dir = with(&runs, sheets);
        dir.ok(&FIT);
        let card = dir.card("runs");
        assert_close(number(&card["coefficients"]["share"]["value"]), 0.8, 1e-6);
        assert_eq!(card["runs"]["used"], 5, "{runs}");
    }
}

#[test]
fn a_key_with_no_row_or_several_is_named() {
    let lacking = with(&RUNS.replace("b2,32", "c3,32"), SHEETS).refused(&FIT);
    assert_mentions(&lacking, &["runs.csv", "line 5", "no row of chips.csv has `chip` = `c3`", "A1, b2"]);
    let twice = with(RUNS, &format!("{SHEETS}a1,2,z\n")).refused(&FIT);
    assert_mentions(&twice, &["2 rows of chips.csv have `chip` = `A1`", "chips.csv line 2", "chips.csv line 4"]);
    assert_mentions(&with(RUNS, &SHEETS.replace("chip", "name")).refused(&FIT), &["no column in common", "`name`"]);
    assert_mentions(&with(RUNS, &SHEETS.replace(",4,", ",four,")).refused(&FIT), &["`four`", "match in chips.csv"]);
}

#[test]
fn a_manifest_names_it_from_its_own_folder_and_it_is_not_read_as_runs() {
    let dir = Workdir::new();
    dir.write("lab/calibrate.toml", "model = 'model.toml'\njoin = 'chips.csv'\n").write("lab/model.toml", MODEL);
    dir.write("lab/runs.csv", RUNS).write("lab/chips.csv", SHEETS).write("new.csv", "chip,bytes\nb2,320\n");
    dir.ok(&["fit", "lab"]);
    dir.ok(&["fit", "lab", "--check"]);
    assert!(!dir.read("fits/lab.json").contains("chips.csv"));
    let priced = records(&dir.ok(&["predict", "fits/lab.json", "new.csv", "--join", "lab/chips.csv"]).stdout);
    assert_close(priced[0]["predicted"].parse().unwrap(), 100.0, 1e-6);

    dir.write("lab/chips.csv", SHEETS.replace(",4,", ",5,"));
    assert_mentions(&dir.exits(1, &["fit", "lab", "--check"]).stdout, &["the runs have changed"]);
}

#[test]
fn typed_columns_are_joined_on_their_numbers() {
    let columns = Columns::new().with("part", vec![7i64, 9, 7]).unwrap().with("bytes", vec![8.0, 8.0, 16.0]).unwrap();
    let mut manifest = Manifest::default();
    manifest.join.push(SideTable::in_memory(table("parts.csv", "part,peak\n9,4\n7.0,2\n")));
    let (columns, model) = (columns.with("t", vec![8.0, 4.0, 16.0]).unwrap(), Model::parse(MODEL, "copy").unwrap());
    let data = DataSet::from_columns("copies", columns, &model, &manifest).unwrap();
    assert_close(calibrate::fit(&data, &Settings::quick(), &()).unwrap().card.coefficients["share"].value, 0.5, 1e-6);
}
