//! Reads any bytes as JSON runs, for a model and for a draft, and as candidates. None may panic, and a refusal must say what to
//! do. libFuzzer's own limits catch an input that takes too long or too much memory.

#![no_main]

use std::sync::{Arc, LazyLock};

use calibrate::{Card, DataSet, Manifest, Model, Result, Settings, Table};

const MODEL: &str = "name = 'm'\nmeasured = 't'\npredict = 'c * x'\ncoefficients.c.prior = 1";
const DRAFT: &str = "measured = 't'\ntemplates.program = { of = 'command', values = 'x' }";

fn runs(bytes: &[u8]) -> Result<DataSet> {
    static LINE: LazyLock<Model> = LazyLock::new(|| Model::parse(MODEL, "model.toml").unwrap());
    DataSet::from_tables("runs", &[Arc::new(Table::from_bytes("runs.json", bytes.to_vec())?)], &LINE, &Manifest::default())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    static CARD: LazyLock<Card> =
        LazyLock::new(|| calibrate::fit(&runs(b"x,t\n1,3\n2,6\n").unwrap(), &Settings::quick(), &()).unwrap().card);
    static DRAFTING: LazyLock<Manifest> = LazyLock::new(|| Manifest::parse(DRAFT).unwrap());
    if !bytes.trim_ascii_start().starts_with(b"{") && !bytes.trim_ascii_start().starts_with(b"[") {
        return;
    }
    let table = Table::from_bytes("runs.json", bytes.to_vec()).map(Arc::new);
    let results = [
        runs(bytes).map(|data| assert!(data.times().iter().all(|&time| time > 0.0 && time.is_finite()))),
        table.clone().and_then(|table| DataSet::from_table("runs", &table, &DRAFTING)).map(drop),
        table.and_then(|table| CARD.predict(&table).map(drop)),
    ];
    for error in results.into_iter().filter_map(Result::err) {
        assert!(error.remedy().is_some(), "{error}");
    }
});
