//! What the routes agree on, with times that are worked out by hand.

use calibrate::{Card, Row};

use crate::test_export::run;
use crate::workdir::{Output, Workdir, assert_close, assert_mentions, records, unwrapped};

const MODEL: &str =
    "name = 'copy'\ncolumns.work.max = 900\nmeasured = 'us'\ngroup = ['size']\npredict = 'launch + size * work / rate'
coefficients = { launch.prior = 1, rate = { prior = 1000, per = 'engine' } }\n";

/// A card of `2 + size * work / 4` on the engine `dma`, and of twice that rate on `wide`.
fn fitted(flags: &[&str]) -> Workdir {
    let (dir, mut runs) = (Workdir::new(), "op,status,engine,size,work,us\n".to_owned());
    for (size, work) in [8.0, 16.0, 32.0, 64.0].into_iter().flat_map(|size| [(size, 1.0), (size, 3.0)]) {
        for (engine, rate) in [("dma", 4.0), ("wide", 8.0)] {
            runs += &format!("move,ok,{engine},{size},{work},{}\n", 2.0 + size * work / rate);
        }
    }
    dir.write("model.toml", MODEL).write("runs.csv", runs);
    dir.ok(&[&["fit", "runs.csv", "--model", "model.toml", "--splits", "1", "--resamples", "20"], flags].concat());
    dir
}

fn ask(dir: &Workdir, verb: &str, table: &str, flags: &[&str]) -> Output {
    dir.write("rows.csv", table).ok(&[&[verb, "fits/runs.json", "rows.csv"], flags].concat())
}

fn column(output: &Output, name: &str) -> Vec<String> {
    records(&output.stdout).into_iter().map(|mut row| row.remove(name).unwrap()).collect()
}

#[test]
fn a_level_that_no_run_had_is_priced_totalled_and_suggested_but_never_beats_a_measured_one() {
    let (dir, table) = (fitted(&[]), "engine,size,work\ndam,16,2\ndma,16,2\nwide,16,2\ndam,500,2\n");
    let output = ask(&dir, "predict", table, &[]);
    assert_eq!(column(&output, "rank"), ["3", "2", "1", "1"]);
    assert_eq!([0, 3].map(|row| column(&output, "p_best")[row].clone()), ["0.0", "1.0"]);
    assert_close(column(&output, "predicted")[0].parse().unwrap(), 2.032, 1e-3);
    assert_mentions(&unwrapped(&output.stderr), &["In 1 group, the row predicted fastest has a level that no run had"]);
    let total =
        |flags: &[&str]| column(&ask(&dir, "predict", table, &[&["--total"], flags].concat()), "total")[0].parse();
    assert_close(total(&[]).unwrap(), 6.0 + 3.0, 1e-3);
    assert!(!ask(&dir, "explain", table, &[]).stdout.contains("dam"));
    assert!(column(&ask(&dir, "suggest", table, &["--runs", "runs.csv"]), "engine").contains(&"dam".to_owned()));

    // A value that the user gives is no prior. A multiple of the prior still is.
    assert_close(total(&["--set", "rate[dam]=2*rate[wide]"]).unwrap(), 4.0 + 64.5, 1e-3);
    assert_close(total(&["--set", "rate=2*rate"]).unwrap(), 4.0 + 2.5, 1e-3);
}

#[test]
fn a_cards_where_leaves_out_candidates_by_their_settings_and_not_by_results_that_they_lack() {
    let dir = fitted(&["--quick", "--where", "op == 'move' and status == 'ok' and us > 0.5"]);
    let tables = [
        "op,engine,size,work\nfill,wide,16,1\nmove,dma,16,2\n",
        "op,engine,size,work,status,us\nfill,wide,16,1,,\nmove,dma,16,2,,\n",
        "op,engine,size,work,us\n,wide,16,1,0\nmove,dma,16,2,0\n",
        "op,engine,size,work,status,us\nmove,wide,16,1,slow,\nmove,dma,16,2,ok,\n",
        "op,engine,size,work,status,us\nmove,wide,16,2,slow,6\nmove,dma,16,2,N/A,\n",
    ];
    for table in tables {
        let output = ask(&dir, "predict", table, &["--best", "--where", "size > 1"]);
        assert_eq!(column(&output, "engine"), ["dma"], "{table}");
        assert_mentions(&unwrapped(&output.stderr), &["Left out 1 row that the card's `where` is false for"]);
        let output = ask(&dir, "suggest", table, &["--runs", "runs.csv"]);
        assert_eq!(column(&output, "engine"), ["dma"], "{table}");
        assert_mentions(&output.stderr, &["Left out 1 candidate: `where` is false"]);
    }
    assert_eq!(column(&ask(&dir, "predict", tables[0], &["--best", "--where", "true"]), "engine"), ["wide"]);
    assert_eq!(column(&ask(&dir, "predict", "engine,size,work\nwide,16,1\n", &[]), "rank"), ["1"]);
}

struct Transfer {
    op: &'static str,
    work: f64,
}

impl Row for Transfer {
    const MODEL: &str = "copy";
    const MEASURED: &str = "us";
    const COLUMNS: &[&str] = &["engine", "size", "work"];

    fn values(&self) -> impl AsRef<[f64]> {
        [0.0, 16.0, self.work]
    }

    fn levels(column: &str) -> Vec<String> {
        Vec::from_iter((column == "engine").then(|| "dma".to_owned()))
    }

    fn labels(&self) -> Vec<(&'static str, &str)> {
        vec![("op", self.op)]
    }
}

#[test]
fn a_column_that_is_mapped_over_is_taken_as_the_table_has_it_unless_the_models_own_is_asked_for() {
    let dir = fitted(&["--quick", "--column", "work=work * 10", "--valid", "work <= 50", "--where", "op == 'move'"]);
    let card = Card::load(dir.path("fits/runs.json")).unwrap();
    let (pricer, transfer) = (card.pricer().unwrap(), |op, work| Transfer { op, work });
    assert_close(pricer.price(&transfer("move", 2.0)), 10.0, 1e-3);
    assert_eq!(allocation_counter::measure(|| assert!(pricer.price(&transfer("move", 6.0)).is_nan())).count_total, 0);
    assert_eq!(pricer.rank(&[transfer("fill", 1.0), transfer("move", 2.0)]), [1, 0]);
    let unmapped = card.for_model_columns().pricer().unwrap();
    assert_close(unmapped.price(&transfer("move", 20.0)), 10.0, 1e-3);
    assert!(unmapped.price(&transfer("move", 901.0)).is_nan(), "it is above the column's maximum");

    for (flags, work) in [(&[][..], 2), (&["--model-columns"], 20)] {
        let output = dir.ok(&[&["export", "fits/runs.json", "--to", "python"], flags].concat());
        assert_eq!(unwrapped(&output.stderr).contains("maps it to `work * 10`"), flags.is_empty());
        let script = format!("{}\nprint(predict(engine='dma', size=16, work={work}))", output.stdout);
        assert_close(run(dir.write("main.py", script), "python3 main.py").trim().parse().unwrap(), 10.0, 1e-3);
    }
}

#[test]
fn a_mapping_that_needs_a_regular_expression_is_refused_by_name() {
    let dir = fitted(&["--quick", "--column", "engine=capture(engine, '[a-z]+')"]);
    for language in ["rust", "c", "python"] {
        let refusal = unwrapped(&dir.refused(&["export", "fits/runs.json", "--to", language]));
        assert_mentions(&refusal, &["the mapping of `engine` uses `capture`", "--model-columns"]);
        dir.ok(&["export", "fits/runs.json", "--to", language, "--model-columns"]);
    }
    let refusal = Card::load(dir.path("fits/runs.json")).unwrap().pricer::<Transfer>().err().unwrap();
    assert_mentions(refusal.message(), &["the mapping of `engine` uses `capture`"]);
}

#[test]
fn a_mapping_still_applies_to_a_table_that_leaves_another_column_to_its_default() {
    let dir = fitted(&["--quick"]);
    dir.write("model.toml", MODEL.replace("'launch +", "'launch + extra +") + "columns.extra.default = 0");
    let mappings = ["--column", "work=work * 10", "--column", "extra=if(status == 'ok', 0, 1)"];
    dir.ok(&[&["fit", "runs.csv", "--model", "model.toml", "--quick"], &mappings[..]].concat());
    let output = ask(&dir, "predict", "engine,size,work\ndma,16,2\n", &[]);
    assert_close(column(&output, "predicted")[0].parse().unwrap(), 10.0, 1e-3);
}
