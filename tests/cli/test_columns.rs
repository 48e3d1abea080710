//! Runs and candidates as arrays, and results as values.

use std::sync::Arc;

use calibrate::measure::{Failure, Search};
use calibrate::suggest::{Goal, suggest};
use calibrate::{Array, Card, Columns, DataSet, FindingDetail, FindingKind, Manifest, Model, Row, Settings, Table};

use crate::generate::{self, PlanConstants};
use crate::runs::{LINE, fitted, read};
use crate::workdir::{Workdir, assert_close, assert_mentions, records, repo};

fn columns<const N: usize>(arrays: [(&str, Array); N]) -> Columns {
    arrays.into_iter().try_fold(Columns::new(), |columns, (name, array)| columns.with(name, array)).unwrap()
}

fn line_runs(manifest: &str, columns: Columns) -> calibrate::Result<DataSet> {
    DataSet::from_columns("runs", columns, &Model::parse(LINE, "line")?, &Manifest::parse(manifest)?)
}

fn quick(data: &DataSet) -> Card {
    calibrate::fit(data, &Settings::quick(), &()).unwrap().card
}

#[test]
fn arrays_give_the_card_of_the_same_rows_as_csv() {
    let mut rng = generate::rng(41);
    let runs = PlanConstants::draw(&mut rng).measure(&generate::plans(12, 5, &mut rng), 0.02, &mut rng);
    let mut settings = Settings::default();
    (settings.splits, settings.resamples) = (1, 20);
    let from_text = calibrate::fit(&read("plan", "", generate::csv(&runs)).unwrap(), &settings, &()).unwrap().card;
    assert_eq!(calibrate::fit_runs("runs", &runs, &settings).unwrap().to_json(), from_text.to_json());
}

#[test]
fn no_label_is_taken_for_a_comment_a_header_or_a_total() {
    struct Copy(&'static str, f64);
    impl Row for Copy {
        const MODEL: &'static str = "demand";
        const MEASURED: &'static str = "seconds";
        const COLUMNS: &'static [&'static str] = &["weights", "peak_bytes_per_s"];

        fn values(&self) -> impl AsRef<[f64]> {
            [self.1, 1e9]
        }

        fn labels(&self) -> Vec<(&'static str, &str)> {
            vec![("label", self.0)]
        }
    }
    let labels = ["#fast", "label", "a,b,c,d\n1,2,3,4", "\"", "total"];
    let runs: Vec<_> =
        labels.into_iter().zip(1..).map(|(label, n)| (Copy(label, f64::from(n) * 1e6), f64::from(n))).collect();
    let card = calibrate::fit_runs("runs", &runs, &Settings::quick()).unwrap();
    assert_eq!((card.runs.read, card.runs.used, card.runs.dropped.len()), (5, 5, 0));
    assert_eq!(read("demand", "", generate::csv(&runs[..2])).unwrap().times().len(), 2);
}

#[test]
fn a_manifest_filters_and_maps_arrays_as_it_does_text() {
    let manifest = "where = \"warm and Kind != 'b' and ms != 'nan'\"\ncolumns.t = 'ms * 1e-3'";
    let arrays = columns([
        ("X", vec![1i64, 2, 3, 4, 5, 6].into()),
        ("ms", vec![Some(2.0), Some(4.0), Some(9.0), None, Some(f64::NAN), Some(1.0)].into()),
        ("kind", vec!["a", "a", "b", "a", "a", "a"].into()),
        ("warm", vec![true, true, true, true, true, false].into()),
    ]);
    let text = "X,ms,kind,warm\n1,2,a,true\n2,4,a,true\n3,9,b,true\n4,,a,true\n5,NaN,a,true\n6,1,a,false\n";
    let card = quick(&line_runs(manifest, arrays).unwrap());
    assert_eq!(card.runs, fitted(LINE, manifest, text).runs);
    assert_eq!((card.runs.used, card.runs.dropped["filtered"], card.runs.dropped["empty_time"]), (2, 3, 1));
    assert_close(card.coefficients["c"].value, 2e-3, 1e-6);
    assert_mentions(&card.findings.last().unwrap().message, &["runs row 4"]);
}

#[test]
fn integers_too_large_for_a_float_stay_distinct_labels() {
    let hashes = vec![u64::MAX - 1, u64::MAX - 2];
    let arrays = columns([("label", hashes.into()), ("x", vec![1.0, 1.0].into()), ("t", vec![2.0, 3.0].into())]);
    assert_eq!(line_runs("", arrays).unwrap().times().len(), 2);
}

#[test]
fn bad_arrays_are_refused_with_their_row_and_column() {
    let refusal = |x: Array| line_runs("", columns([("t", vec![1.0, 2.0].into()), ("x", x)])).unwrap_err();
    for (x, cause) in [
        (vec![1.0, f64::INFINITY].into(), "not a finite number"),
        (vec![1.0, f64::NAN].into(), "not a finite number"),
        (vec![Some(1.0), None].into(), "is empty"),
        (vec!["1", "two"].into(), "`two` is not a number"),
    ] {
        assert_mentions(&refusal(x).to_string(), &["runs, row 2, column 2 (`x`)", cause]);
    }
    let ragged = Columns::new().with("x", vec![1.0]).unwrap().with("t", vec![1.0, 2.0]).unwrap_err();
    assert_mentions(ragged.message(), &["`t` has 2 values", "`x` has 1"]);
    let lacking = line_runs("", columns([("t", vec![1.0].into())])).unwrap_err();
    assert_mentions(&lacking.to_string(), &["runs: for the model `line`", "`x`"]);
    assert_mentions(line_runs("", Columns::new()).unwrap_err().message(), &["no columns"]);
}

#[test]
fn runs_lead_back_to_their_rows_and_predictions_come_in_the_callers_order() {
    let arrays = columns([("x", vec![5.0, 1.0, 9.0, 5.0, 3.0].into()), ("t", vec![10.0, 2.0, 0.0, 10.0, 6.0].into())]);
    let text = "A title\nx,t\n5,10\n# a comment\n1,2\n\n9,0\nx,t\n5,10\n3,6\n";
    for data in [line_runs("", arrays).unwrap(), read(LINE, "", text).unwrap()] {
        let repeated = data.times().iter().position(|&time| time == 10.0).unwrap();
        assert_eq!(data.input_rows(repeated).iter().map(|input| input.row).collect::<Vec<_>>(), [0, 3]);
        let rows = calibrate::fit(&data, &Settings::quick(), &()).unwrap().predicted_rows();
        let rounded: Vec<_> = rows.iter().map(|(input, time)| (input.row, time.round())).collect();
        assert_eq!(rounded, [(0, 10.0), (1, 2.0), (3, 10.0), (4, 6.0)]);
    }
}

#[test]
fn predictions_of_arrays_are_the_pricers_in_the_same_order() {
    let card = Card::load(repo("fits/ttsim-wormhole.json")).unwrap();
    let (plans, pricer) = (generate::plans(3, 4, &mut generate::rng(42)), card.pricer().unwrap());
    let table = Table::from_columns("plans", Columns::from_rows(&plans).unwrap()).unwrap();
    let predictions = card.predict(&Arc::new(table)).unwrap();
    assert_eq!(predictions.rows().iter().map(|row| row.predicted).collect::<Vec<_>>(), pricer.price_all(&plans));
    assert!(predictions.input_rows().iter().map(|input| input.row).eq(0..12));
    assert_eq!(predictions.winners(), [0, 4, 8].map(|first| first + pricer.rank(&plans[first..first + 4])[0]));
    assert_close(
        predictions.terms()["pack"][0],
        {
            let value = |name: &str| card.coefficients[name].value;
            plans[0].pack_tiles as f64 * value("c_pack") + plans[0].acquires as f64 * value("c_acq")
        },
        1e-12,
    );
}

#[test]
fn suggestions_are_indices_of_the_rows_that_they_print() {
    let data = read(LINE, "", "x,t\n1,2\n2,4.1\n3,5.9\n").unwrap();
    let sizes = [2.0, 40.0, 1.0, 500.0, 7.0];
    let text = "# sizes\nx\n2\n\n40\n# more\n1\n500\n7\n";
    let tables =
        [Table::from_columns("c", columns([("x", sizes.to_vec().into())])), Table::from_bytes("c", text.into())];
    for table in tables {
        let suggestions = suggest(&quick(&data), &Arc::new(table.unwrap()), &data, 5).unwrap();
        let mut printed = Vec::new();
        suggestions.write_csv(&mut printed).unwrap();
        let printed = records(str::from_utf8(&printed).unwrap());
        for (suggestion, row) in suggestions.rows().iter().zip(printed) {
            assert_eq!((sizes[suggestion.row].to_string(), &suggestion.reason), (row["x"].clone(), &row["reason"]));
        }
        let mut rows: Vec<_> = suggestions.rows().iter().map(|suggestion| suggestion.row).collect();
        rows.sort_unstable();
        assert_eq!(rows, [1, 3, 4]);
    }
}

#[test]
fn a_finding_carries_its_facts() {
    let sizes: Vec<_> = (1..=20).map(f64::from).collect();
    let times: Vec<_> = sizes.iter().map(|&x| if x == 7.0 { 140.0 } else { 2.0 * x }).collect();
    let data = line_runs("", columns([("x", sizes.into()), ("t", times.into())])).unwrap();
    let card = quick(&data);
    let finding = card.findings.iter().find(|finding| finding.kind == FindingKind::Outlier).unwrap();
    let Some(FindingDetail::Outlier { rows, left_out: 1, .. }) = &finding.detail else { panic!("{finding:?}") };
    assert_eq!((rows.len(), rows[0].measured, data.input_rows(rows[0].run)[0].row), (1, 140.0, 6));
    assert_close(rows[0].expected, 14.0, 1e-6);
}

#[test]
fn a_findings_rows_are_printed_whatever_words_their_labels_hold() {
    let rows: String = (1..=20).map(|x| format!("cache line {x},{x},{}\n", if x == 7 { 140 } else { 2 * x })).collect();
    let dir = Workdir::new();
    dir.write("runs.csv", format!("label,x,t\n{rows}")).write("line.toml", LINE);
    assert_mentions(&dir.exits(1, &["check", "runs.csv", "--model", "line.toml"]).stdout, &["See runs.csv line 8."]);
}

#[cfg(feature = "report")]
#[test]
fn a_report_of_arrays_lists_their_cells() {
    let labels = vec!["#fast", "=slow", "c", "d"];
    let arrays = columns([
        ("label", labels.into()),
        ("x", vec![0.1, 2.0, 3.0, 4.0].into()),
        ("t", vec![0.2, 4.0, 6.0, 8.0].into()),
    ]);
    let data = line_runs("", arrays).unwrap();
    let files = calibrate::report::render(&calibrate::fit(&data, &Settings::default(), &()).unwrap(), None).unwrap();
    let residuals = files.iter().find(|(name, _)| name == "residuals.csv").unwrap();
    assert_mentions(str::from_utf8(&residuals.1).unwrap(), &["\"#fast\",0.1,0.2,runs,1,", "'=slow,2,4,runs,2,"]);
}

#[test]
fn a_label_that_starts_like_a_comment_survives_every_output_and_is_never_skipped_in_silence() {
    let dir = Workdir::new();
    dir.write("model.toml", LINE).write("runs.csv", "label,x,t\n\"#one\",1,2\nb,2,4\nc,3,6\n");
    dir.ok(&["fit", "runs.csv", "--model", "model.toml"]);
    assert_mentions(&dir.read("reports/runs/residuals.csv"), &["\n\"#one\","]);
    dir.write("rows.csv", "label,x\n\"#fast\",1.5\n#skipped,1.2\nslow,2.5\n");
    for command in [&["predict"][..], &["suggest", "--runs", "runs.csv"]] {
        let output = dir.ok(&[command, &["fits/runs.json", "rows.csv"]].concat());
        assert_mentions(&output.stderr, &["1 comment", "rows.csv line 3"]);
        let again = dir.write("out.csv", output.stdout).ok(&["predict", "fits/runs.json", "out.csv", "--best"]);
        assert_eq!(records(&again.stdout)[0]["label"], "#fast");
    }
}

#[test]
fn an_outlier_names_the_repeat_that_it_is() {
    let x: Vec<_> = (1..=20).chain([5, 5]).map(f64::from).collect();
    let mut times: Vec<_> = x.iter().map(|x| 2.0 * x).collect();
    times[20] *= 9.0;
    let data = line_runs("", columns([("x", x.into()), ("t", times.into())])).unwrap();
    let outliers = quick(&data).findings.into_iter().find(|finding| finding.kind == FindingKind::Outlier);
    let Some(FindingDetail::Outlier { rows, .. }) = outliers.unwrap().detail else { panic!("no detail") };
    assert_eq!(rows.iter().map(|row| row.input_row(&data).row).collect::<Vec<_>>(), [20]);
}

#[test]
fn a_price_is_the_prediction_for_arrays_and_for_a_file() {
    for (name, file) in [("ttsim-wormhole", "plans"), ("scalesim-systolic", "gemm_rows"), ("wormhole-n150", "matmuls")]
    {
        let card = Card::load(repo(&format!("fits/{name}.json"))).unwrap();
        let path = repo(&format!("measurements/{name}/{file}.csv"));
        let rows = records(&std::fs::read_to_string(&path).unwrap());
        let arrays = rows[0].keys().fold(Columns::new(), |arrays, name| {
            let cells = rows.iter().map(|row| &row[name]);
            let numbers: Result<Vec<f64>, _> = cells.clone().map(|cell| cell.parse()).collect();
            arrays.with(name, numbers.map_or_else(|_| Array::text(cells), Array::from)).unwrap()
        });
        for table in [Table::read(&path), Table::from_columns("rows", arrays)].map(|table| Arc::new(table.unwrap())) {
            let predicted: Vec<_> = card.predict(&table).unwrap().rows().iter().map(|row| row.predicted).collect();
            assert_eq!(card.price(&table, &Manifest::default(), &()).unwrap(), predicted, "{name}");
        }
    }
}

#[test]
fn a_search_takes_results_late_and_as_a_table() {
    let table = |arrays| Arc::new(Table::from_columns("table", arrays).unwrap());
    let sizes: Vec<_> = (1..=6).map(f64::from).collect();
    let candidates = table(columns([("x", sizes.clone().into())]));
    let search = Search::open(candidates, &Manifest::default(), None, Goal::Best, None).unwrap();
    let asked = search.ask(6, &()).unwrap();
    assert!(search.ask(1, &()).unwrap().is_empty());

    let x = |rows: &[usize]| Array::from(rows.iter().map(|&row| sizes[row]).collect::<Vec<_>>());
    search.tell(asked[5], Err(Failure::new("no room"))).unwrap();
    search.tell_table(&table(columns([("x", x(&asked[3..5])), ("time", vec![7.0, 2.0].into())]))).unwrap();
    search.withdraw_table(&table(columns([("x", x(&asked[..1]))]))).unwrap();
    assert_eq!(search.pending(), asked[1..3]);
    assert_eq!(search.ask(6, &()).unwrap(), asked[..1]);
    let standings = search.standings().unwrap();
    assert_eq!((standings.runs, standings.failed), (3, 1));
    assert_eq!(standings.best[0]["x"], sizes[asked[4]].to_string());
}
