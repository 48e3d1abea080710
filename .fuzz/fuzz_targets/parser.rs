//! Reads any text as a model file, a manifest and an expression. None may panic, and a refusal
//! must say what to do.
//!
//! To run it, after `cargo install cargo-fuzz` and `mkdir -p fuzz/corpus/parser`:
//!
//! ```sh
//! RUSTC_BOOTSTRAP=1 cargo fuzz run --dev --sanitizer none parser fuzz/corpus/parser models -- -dict=fuzz/parser.dict -max_total_time=600
//! ```
//!
//! The target `json` runs in the same way, with `fuzz/json.dict`.

#![no_main]

use std::sync::{Arc, LazyLock};

use calibrate::{DataSet, Manifest, Model, Result, Table};

const TABLE: &str = "x,dtype,shape,a b,t\n3,bf16,32[19],true,5\n0,fp32,\"(4, 4)\",no,7\n";

fn model_with(term: &str) -> Result<Model> {
    let head = "name = 'm'\nmeasured = 't'\npredict = 'c * work'\ncoefficients.c.prior = 1";
    Model::parse(&format!("{head}\nterms.work = \"\"\"{term}\"\"\""), "model.toml")
}

fn read(model: &Model, manifest: &Manifest) -> Result<DataSet> {
    static RUNS: LazyLock<Arc<Table>> =
        LazyLock::new(|| Arc::new(Table::from_bytes("runs.csv", TABLE.into()).unwrap()));
    DataSet::from_tables("runs", std::slice::from_ref(&RUNS), model, manifest)
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    static PLAIN: LazyLock<Model> = LazyLock::new(|| model_with("x").unwrap());
    let mut mapping = Manifest::default();
    mapping.columns.insert("t".to_owned(), text.to_owned());
    let results = [
        Model::parse(text, "model.toml").and_then(|model| read(&model, &Manifest::default())),
        model_with(text).and_then(|model| read(&model, &Manifest::default())),
        Manifest::parse(text).and_then(|manifest| read(&PLAIN, &manifest)),
        read(&PLAIN, &mapping),
    ];
    for error in results.into_iter().filter_map(Result::err) {
        assert!(error.remedy().is_some(), "{error}");
    }
});
