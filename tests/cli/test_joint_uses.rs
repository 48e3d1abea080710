//! What takes a joint card: `predict`, pricers, gates, `--check`, the report and the service. All runs are generated.

use calibrate::{Card, Demand, DemandRow, GemmRow, Row};
use serde_json::Value;

use crate::workdir::{Workdir, assert_close, assert_mentions, number, records, unwrapped};

const COPY: &str = "name = 'copy'\nmeasured = 'ns'\npredict = 'c_launch + bytes / bandwidth'\n\
    [coefficients]\nc_launch = { prior = 80, shared = false }\nbandwidth = { prior = 3 }";
const KERNEL: &str = "name = 'kernel'\nmeasured = 'ns'\ngroup = ['n']\n\
    predict = 'c_launch + n * tile * c_op + n * 64 / tile * c_byte'\n[coefficients]\nc_launch = { prior = 400 }\n\
    c_op = { prior = 1 }\nc_byte = { prior = 1, shared = '1 / bandwidth' }";
const MANIFEST: &str = "joint = true\nmodels = ['copy.toml', 'kernel.toml']\n";
const FULL: [&str; 5] = ["fit", "chip", "--splits=1", "--resamples=20", "--starts=1"];

/// A launch takes 100 ns, and 4 bytes move in one. Every other time is off by the factor `1 + noise`.
fn copies(noise: f64) -> String {
    let row = |run: u32| format!("{},{}\n", 200 * run, f64::from(100 + 50 * run) * (1.0 + noise * f64::from(run % 2)));
    std::iter::once("bytes,ns\n".to_owned()).chain((1..=16).map(row)).collect()
}

/// A launch takes 500 ns, an operation 0.5, and a byte 0.25.
fn kernels() -> String {
    let row = |n: u32, tile: u32| format!("{n},{tile},{}\n", 500 + n * tile / 2 + n * 16 / tile);
    let rows = (1..=8).flat_map(|size| [1, 4, 16].map(|tile| row(32 * size, tile)));
    std::iter::once("n,tile,ns\n".to_owned()).chain(rows).collect()
}

fn chip() -> Workdir {
    let dir = Workdir::new();
    dir.write("chip/copy.toml", COPY).write("chip/kernel.toml", KERNEL).write("chip/calibrate.toml", MANIFEST);
    dir.write("chip/copies.csv", copies(0.0)).write("chip/kernels.csv", kernels());
    dir
}

fn fitted() -> Workdir {
    let dir = chip();
    dir.ok(&["fit", "chip", "--quick"]);
    dir
}

/// The time of a table's one row, and what `predict` says of it.
#[track_caller]
fn predicted(dir: &Workdir, table: &str, flags: &[&str]) -> (f64, String) {
    let output = dir.write("rows.csv", table).ok(&[&["predict", "fits/chip.json", "rows.csv"], flags].concat());
    (records(&output.stdout)[0]["predicted"].parse().unwrap(), unwrapped(&output.stderr))
}

const A_COPY: &str = "bytes\n2000\n";
const A_KERNEL: &str = "n,tile\n100,2\n";

#[test]
fn a_table_is_priced_by_the_kind_that_its_header_fits() {
    let dir = fitted();
    assert_close(predicted(&dir, A_COPY, &[]).0, 600.0, 0.01);
    assert_close(predicted(&dir, A_KERNEL, &[]).0, 1400.0, 0.01);
    assert_close(predicted(&dir, "kb\n2\n", &["--column", "bytes=kb*1000"]).0, 600.0, 0.01);
    let both = "bytes,n,tile\n2000,100,2\n";
    assert_close(predicted(&dir, both, &["--kind", "Copy"]).0, 600.0, 0.01);
    let refused = |table: &str, flags: &[&str]| {
        unwrapped(&dir.write("rows.csv", table).refused(&[&["predict", "fits/chip.json", "rows.csv"], flags].concat()))
    };
    assert_mentions(&refused(both, &[]), &["`kernel`, `copy`", "--kind"]);
    assert_mentions(&refused(both, &["--kind", "other"]), &["no kind of runs `other`"]);
    assert_mentions(&refused("n,tiles\n1,2\n", &[]), &["fits no kind", "`tile`", "`bytes`", "--column tile=tiles"]);
}

#[test]
fn a_coefficient_is_set_by_either_name_and_those_that_follow_it_change_too() {
    let dir = fitted();
    for set in ["c_launch=2*c_launch", "copy_c_launch=2*copy_c_launch", "c_launch=400*c_op"] {
        assert_close(predicted(&dir, A_COPY, &["--set", set]).0, 700.0, 0.01);
    }
    for set in ["bandwidth=2*bandwidth", "bandwidth=8"] {
        let (time, said) = predicted(&dir, A_KERNEL, &["--set", set]);
        assert_close(time, 1000.0, 0.01);
        assert!(said.contains("Set `c_byte`") && !said.contains("no effect"), "{said}");
    }
    assert_close(predicted(&dir, A_KERNEL, &["--set", "bandwidth=8", "--set", "c_byte=0.5"]).0, 2200.0, 0.01);
    let (time, said) = predicted(&dir, A_COPY, &["--set", "c_op=0"]);
    assert_close(time, 600.0, 0.01);
    assert_mentions(&said, &["`c_op`", "no effect"]);

    dir.write("chip/kernel.toml", KERNEL.replace("1 / bandwidth", "1 / (bandwidth + 0.001)"));
    dir.write("rows.csv", A_KERNEL).ok(&["fit", "chip", "--quick"]);
    let refusal = dir.refused(&["predict", "fits/chip.json", "rows.csv", "--set", "bandwidth=8"]);
    assert_mentions(&refusal, &["Set `c_byte` too"]);
}

struct Transfer(f64);

impl Row for Transfer {
    const MODEL: &'static str = "models/copy.toml";
    const MEASURED: &'static str = "ns";
    const COLUMNS: &'static [&'static str] = &["bytes"];

    fn values(&self) -> impl AsRef<[f64]> {
        [self.0]
    }
}

#[test]
fn a_row_type_is_priced_by_its_own_kind_in_both_crates() {
    let dir = chip();
    let row = |run: u32| {
        format!(
            "{},{},{},1e9,{}e-6\n",
            run * 1000,
            run % 3 * 1000,
            run % 4 * 1000,
            3 + 2 * run + 4 * (run % 3) + 5 * (run % 4)
        )
    };
    let streams: String = (1..20).map(row).collect();
    dir.write("chip/streams.csv", format!("weights,rewritten,appended,peak_bytes_per_s,seconds\n{streams}"));
    dir.ok(&["fit", "chip", "--quick"]);
    let path = dir.path("fits/chip.json");
    let (card, light) = (Card::load(&path).unwrap(), calibrate_price::Card::load(&path).unwrap());
    let demand = Demand { weights: 1e4, appended: 1e3, ..Demand::default() };
    for pricer in [card.pricer::<DemandRow>(), light.pricer()] {
        assert_close(pricer.unwrap().price(&demand.at_peak(1e9)), 28e-6, 0.01);
    }
    for pricer in [card.pricer::<Transfer>(), light.pricer(), light.of_kind("copy").unwrap().pricer()] {
        assert_close(pricer.unwrap().price(&Transfer(2000.0)), 600.0, 0.01);
    }
    for seconds in [demand.memory_s(&card, 1e4), demand.memory_s(&light, 1e4)] {
        assert_close(seconds.unwrap(), 25e-6, 0.01);
    }
    assert_mentions(&card.pricer::<GemmRow>().unwrap_err().to_string(), &["none", "`demand`"]);
    // `demand` has a default for every column but the peak, which any table may state.
    assert_close(predicted(&dir, "bytes,peak_bytes_per_s\n2000,1e9\n", &[]).0, 600.0, 0.01);

    let damaged = dir.read("fits/chip.json").replace("\"bandwidth\": \"bandwidth\"", "\"bandwidth\": \"lost\"");
    assert_mentions(Card::from_json(&damaged).unwrap_err().message(), &["damaged"]);
    assert_mentions(calibrate_price::Card::from_json(&damaged).unwrap_err().message(), &["damaged"]);
}

#[test]
fn a_later_kinds_correction_is_applied_and_can_be_left_out() {
    let dir = chip();
    let row = |run: u32| {
        format!("{},{},{}\n", 200 * run, ["near", "far"][run as usize % 2], (100 + 50 * run) * (2 + run % 2) / 2)
    };
    dir.write("chip/copies.csv", format!("bytes,bank,ns\n{}", (1..60).map(row).collect::<String>()));
    dir.ok(&["fit", "chip", "--quick", "--correct"]);
    let [near, far] = ["near", "far"].map(|bank| predicted(&dir, &format!("bytes,bank\n2000,{bank}\n"), &[]).0);
    assert_close(far / near, 1.5, 0.05);
    let card = dir.card("chip");
    let value = |name: &str| number(&card["coefficients"][name]["value"]);
    let formula = value("copy_c_launch") + 2000.0 / value("bandwidth");
    assert_close(predicted(&dir, A_COPY, &["--no-correction"]).0, formula, 1e-9);
}

#[test]
fn check_sees_a_change_in_any_kind_and_a_kind_gained_or_lost() {
    let dir = fitted();
    let check = |code: i32| dir.exits(code, &["fit", "chip", "--quick", "--check"]).stdout;
    check(0);
    let changes = [
        ("chip/copies.csv", copies(0.1), "for `copy`, the runs have changed"),
        ("chip/copy.toml", COPY.replace("80", "90"), "for `copy`, the model has changed"),
        ("chip/calibrate.toml", format!("{MANIFEST}fix.copy_c_launch = 100"), "for `copy`, the settings"),
    ];
    for (file, text, reason) in changes {
        let before = dir.read(file);
        dir.write(file, text);
        assert_mentions(&check(1), &[reason]);
        dir.write(file, before);
    }
    dir.write("chip/more/streams.csv", "weights,peak_bytes_per_s,seconds\n1000,1e9,5e-6\n");
    assert_mentions(&check(1), &["it lacks the runs of `demand`"]);
    std::fs::remove_file(dir.path("chip/copies.csv")).unwrap();
    assert_mentions(&check(1), &["its runs of `copy` are gone"]);
}

#[test]
fn the_cards_of_single_models_are_orphans_only_once_the_manifest_joins_them() {
    let dir = chip();
    dir.write("chip/calibrate.toml", MANIFEST.replace("joint = true", ""));
    let fit = |code: i32, flags: &[&str]| dir.exits(code, &[&["fit", "chip", "--quick"], flags].concat()).stdout;
    for flags in [&[][..], &["--joint"], &[], &["--check"], &["--joint", "--check"]] {
        fit(0, flags);
    }
    let printed: Value = serde_json::from_str(&fit(0, &["--joint", "--json"])).unwrap();
    assert_eq!(printed[0]["kinds"]["copy"]["runs"]["used"], 16);
    dir.write("chip/calibrate.toml", MANIFEST);
    assert_mentions(
        &fit(1, &["--check"]),
        &["chip.json is up to date", "chip-copy.json is out of date: its runs now make", "chip-kernel.json is out"],
    );
    // Another chip of the same name differs only in its second kind.
    for file in ["copy.toml", "kernel.toml", "calibrate.toml", "kernels.csv"] {
        dir.write(&format!("other/chip/{file}"), dir.read(&format!("chip/{file}")));
    }
    let refusal = dir.write("other/chip/copies.csv", copies(0.1)).refused(&["fit", "other/chip", "--quick"]);
    assert_mentions(&refusal, &["the card of other runs"]);
}

#[test]
fn every_kind_must_pass_the_gate_and_has_its_own_scores_and_page() {
    let dir = chip();
    dir.write("chip/copies.csv", copies(0.3));
    let output = dir.exits(1, &[&FULL[..], &["--max-error=0.08", "--max-regret=0.5"]].concat());
    let failures: Vec<_> = output.stderr.lines().filter(|line| line.starts_with("gate failed")).collect();
    assert!(matches!(failures[..], [only] if only.contains("for `copy`, the held-out mean error")), "{failures:?}");
    assert_mentions(&output.stdout, &["kernel, held out", "copy, held out"]);

    let page = dir.read("reports/chip/index.html");
    for (kind, residuals, runs) in [("kernel.html", "residuals.csv", 24), ("copy.html", "copy-residuals.csv", 16)] {
        assert_mentions(&page, &[&format!("href=\"{kind}\""), &format!("href=\"{residuals}\"")]);
        assert_mentions(&dir.read(&format!("reports/chip/{kind}")), &[&format!("href=\"{residuals}\"")]);
        assert_eq!(records(&dir.read(&format!("reports/chip/{residuals}"))).len(), runs);
    }
    assert_mentions(&dir.read("reports/index.html"), &["<code>copy</code>", ">40<"]);

    // A kind's name is no path, and its files go with it.
    dir.write("reports/chip/mine.html", page).write("chip/copy.toml", COPY.replace("'copy'", "'../<b>'")).ok(&FULL);
    assert!(dir.path("reports/chip/kind.2.html").exists() && !dir.read("reports/chip/index.html").contains("../<b>"));
    dir.ok(&["fit", "chip", "--quick"]);
    let left: Vec<_> = dir.path("reports/chip").read_dir().unwrap().map(|file| file.unwrap().file_name()).collect();
    assert_eq!(left, ["mine.html"]);
}

#[test]
fn propose_searches_the_kind_that_is_named() {
    let dir = chip();
    let output = dir.ok(&["propose", "chip", "--kind", "copy", "--max-terms", "1", "--json"]);
    let proposal: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_mentions(proposal["model"].as_str().unwrap(), &["bandwidth"]);
    assert_mentions(&dir.refused(&["propose", "chip", "--kind", "other"]), &["`kernel`, `copy`"]);
}

#[cfg(feature = "serve")]
#[test]
fn the_service_stores_a_batch_with_its_kind_and_serves_one_card() {
    let dir = Workdir::new();
    dir.write("runs/chip/calibrate.toml", "joint = true\nmodel = 'kernel.toml'").write("runs/chip/kernel.toml", KERNEL);
    dir.write("runs/chip/dma/calibrate.toml", "model = 'copy.toml'\ncolumns.bytes = 'size'");
    let sized = |table: String| table.replace("bytes", "size");
    dir.write("runs/chip/dma/copy.toml", COPY).write("runs/chip/dma/first.csv", sized(copies(0.0)));
    let service = crate::test_serve::serve(&dir);
    service.post_runs("chip", &kernels()).is(201);
    let file = service.post_runs("chip", "size,ns\n8000,2100\n").is(201).json()["file"].as_str().unwrap().to_owned();
    assert!(dir.path("runs/chip/dma").join(&file).exists());
    service.post_runs("chip", "what,ns\n1,2\n").is(400);

    dir.ok(&["fit", "runs", "--quick", "--fits", "again"]);
    assert_eq!(service.current_card("chip").body, dir.read("again/chip.json"));
    let listed = service.listed("chip");
    assert_eq!([&listed["runs"], &listed["card_runs"]], [41, 41]);
    assert_eq!(listed["kinds"], serde_json::json!(["kernel", "copy"]));
    for (query, table, time) in
        [("", A_KERNEL, 1400.0), ("", "size\n2000\n", 600.0), ("?kind=copy", "n,tile,size\n1,1,0\n", 100.0)]
    {
        let rows = records(&service.post(&format!("/v1/cards/chip/predict{query}"), table).is(200).body);
        assert_close(rows[0]["predicted"].parse().unwrap(), time, 0.01);
    }
    assert_eq!(records(&service.post("/v1/cards/chip/suggest?n=1", "size\n50\n90000\n").is(200).body).len(), 1);

    // Times in another unit would spoil the second kind.
    let wrong: String = (20..60).map(|run| format!("{},{}\n", 200 * run, 1000 * (100 + 50 * run))).collect();
    let receipt = service.post_runs("chip", &format!("size,ns\n{wrong}")).is(201).json();
    assert_close(number(&receipt["ratio"]), 1000.0, 0.01);
    let file = receipt["file"].as_str().unwrap();
    assert_mentions(&service.get("/v1/cards/chip?wait=240").refusal(409), &[file]);
    service.post(&format!("/v1/datasets/chip/batches/{file}/withdraw"), "").is(200);
    assert_eq!(service.current_card("chip").body, dir.read("again/chip.json"));
    assert_eq!(service.get("/v1/datasets/chip/batches").json().as_array().unwrap().len(), 3);
}
