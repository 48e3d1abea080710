//! The hardware figures of `gpu_matmul`, on generated runs of a GPU whose constants are known.

use calibrate::{Card, Model, Provenance, Settings};
use rand::Rng;

use crate::generate;
use crate::runs::{json, read, refusal};
use crate::workdir::{Workdir, assert_close, assert_mentions, finding};

const HEADER: &str = "m,n,k,batch,dtype,element_bytes,clock_hz,peak_per_cycle,peak_dram_bytes_per_s,seconds\n";
const CLOCK_HZ: f64 = 1.5e9;
const PEAK_BYTES_PER_S: f64 = 2e12;
/// Each type's name, element size and published operations a cycle.
const TYPES: [(&str, f64, f64); 2] = [("bf16", 2.0, 200_000.0), ("fp8", 1.0, 400_000.0)];

struct Gpu {
    /// For each of [`TYPES`].
    per_cycle: [f64; 2],
    bytes_per_s: f64,
}

const USUAL: Gpu = Gpu { per_cycle: [140_000.0, 240_000.0], bytes_per_s: 1.3e12 };

impl Gpu {
    /// 400 runs with 1% noise, whose `m` is at most `most_rows`.
    fn runs(&self, most_rows: f64) -> String {
        let mut rng = generate::rng(5);
        let run = |index: usize| {
            let (dtype, size, peak) = TYPES[index % 2];
            let mut side = |least, most| generate::log_uniform(&mut rng, least, most).round();
            let (m, n, k) = (side(1.0, most_rows), side(16.0, 32_768.0), side(128.0, 32_768.0));
            let batch = f64::from(rng.random_range(1..=3));
            let padded = |side: f64| match side as u32 {
                ..=16 => 16.0,
                17..=32 => 32.0,
                side => f64::from(side.next_multiple_of(64)),
            };
            let math = 2.0 * batch * padded(m) * padded(n) * k / (self.per_cycle[index % 2] * CLOCK_HZ);
            let memory = batch * (m * k + k * n) * size / self.bytes_per_s;
            let write = 1.4 * batch * m * n * 2.0 / PEAK_BYTES_PER_S;
            let seconds = 4e-6 + 3.0 * k.min(1500.0) / CLOCK_HZ + math.max(memory) + 0.3 * math.min(memory) + write;
            let seconds = seconds * generate::noise(&mut rng, 0.01);
            format!("{m},{n},{k},{batch},{dtype},{size},{CLOCK_HZ},{peak},{PEAK_BYTES_PER_S},{seconds:e}\n")
        };
        HEADER.to_owned() + &(0..400).map(run).collect::<String>()
    }
}

fn fit(manifest: &str, table: &str) -> Card {
    let mut settings = Settings::default();
    (settings.splits, settings.resamples) = (1, 40);
    calibrate::fit(&read("gpu_matmul", manifest, table).unwrap(), &settings, &()).unwrap().card
}

#[test]
fn each_type_gets_its_chip_wide_rate_and_reads_get_their_share() {
    let card = fit("", &USUAL.runs(16_384.0));
    for ((dtype, _, peak), truth) in TYPES.into_iter().zip(USUAL.per_cycle) {
        let rate = card.matrix_rates[dtype];
        assert_close(rate.per_cycle.value, truth, 0.01);
        assert_eq!((rate.per_cycle.provenance, rate.chip_wide), (Provenance::Measured, true));
        assert_eq!([rate.ops_per_issue, rate.arithmetic_per_issue], [512.0; 2]);
        assert_eq!(card.hardware[&format!("matrix_rates.{dtype}")].peak, Some(peak));
    }
    let read = &card.streams.as_ref().unwrap().read;
    assert_close(read.value, 0.65, 0.01);
    assert_eq!((read.provenance, card.peak_bytes_per_s), (Provenance::Measured, Some(PEAK_BYTES_PER_S)));
    for (name, truth) in [("c_launch", 4e-6), ("hidden", 0.7), ("f_write", 1.4), ("c_step", 3.0), ("k_serial", 1500.0)]
    {
        assert_close(card.coefficients[name].value, truth, 0.05);
    }
}

#[test]
fn streams_that_the_model_lacks_are_marked_as_guesses_and_are_no_figures() {
    let card = fit("", &USUAL.runs(16_384.0));
    let streams = card.streams.as_ref().unwrap();
    for fact in [&streams.rewrite, &streams.append] {
        assert_eq!((fact.value, fact.provenance), (streams.read.value, Provenance::Modeled));
        assert_mentions(&fact.cite, &["assumed", "no such stream"]);
    }
    assert_eq!(card.hardware.keys().collect::<Vec<_>>(), ["matrix_rates.bf16", "matrix_rates.fp8", "streams.read"]);
    assert_eq!(finding(&json(&card), "undetermined"), None);

    let dir = Workdir::new();
    dir.write("old.json", card.to_json());
    dir.write("new.json", fit("", &Gpu { bytes_per_s: 0.9e12, ..USUAL }.runs(16_384.0)).to_json());
    let changes = dir.exits(1, &["diff", "old.json", "new.json"]).stdout;
    assert!(changes.contains("streams.read") && !changes.contains("streams.rewrite"), "{changes}");
}

#[test]
fn a_bandwidth_above_the_peak_is_not_measured_with_or_without_a_bound() {
    let table = Gpu { bytes_per_s: 1.2 * PEAK_BYTES_PER_S, ..USUAL }.runs(16_384.0);
    let [free, bounded] = ["", "coefficients.read.max = 1"].map(|manifest| fit(manifest, &table));
    assert_close(free.hardware["streams.read"].fitted, 1.2, 0.02);
    assert_mentions(&free.hardware["streams.read"].doubts.concat(), &["above the published peak"]);
    assert_mentions(&bounded.hardware["streams.read"].doubts.concat(), &["held by the upper bound of 1 on `read`"]);
    for card in [free, bounded] {
        assert!(finding(&json(&card), "above_peak").is_some());
        let streams = card.streams.unwrap();
        for fact in [streams.read, streams.rewrite, streams.append] {
            assert_eq!((fact.value, fact.provenance), (0.8, Provenance::Modeled));
        }
    }
}

#[test]
fn a_rate_above_its_own_types_peak_gives_way_to_that_peak() {
    // Faster than bf16's peak, and slower than fp8's.
    let table = Gpu { per_cycle: [240_000.0; 2], ..USUAL }.runs(16_384.0);
    let [free, bounded] = ["", "coefficients.utilization.max = 1"].map(|manifest| fit(manifest, &table));
    assert_eq!(free.matrix_rates["fp8"].per_cycle.provenance, Provenance::Measured);
    assert_mentions(
        &bounded.hardware["matrix_rates.bf16"].doubts.concat(),
        &["held by the upper bound of 1 on `utilization[bf16]`"],
    );
    for card in [free, bounded] {
        let rate = card.matrix_rates["bf16"].per_cycle;
        assert_eq!((rate.value, rate.provenance), (200_000.0, Provenance::Published));
    }
}

#[test]
fn matmuls_of_a_few_rows_measure_the_bandwidth_and_no_rate() {
    let card = fit("", &USUAL.runs(16.0));
    assert!(card.matrix_rates.values().all(|rate| rate.per_cycle.provenance == Provenance::Published));
    assert_mentions(&card.hardware["matrix_rates.bf16"].doubts.concat(), &["no run is limited"]);
}

#[test]
fn one_type_may_not_have_two_peaks() {
    let rows = "8,8,8,1,bf16,2,1e9,100,1e12,1\n9,8,8,1,fp8,1,1e9,200,1e12,1\n7,8,8,1,bf16,2,1e9,100,1e12,1\n";
    let table = format!("{HEADER}{rows}6,8,8,1,BF16,2,1e9,300,1e12,1\n");
    let expected = ["line 5", "`peak_per_cycle` is 300 here and 100", "one peak for each `dtype`"];
    assert_mentions(&refusal("gpu_matmul", "", table), &expected);
}

#[test]
fn a_peak_is_a_number_or_a_column_of_numbers_and_a_rate_reads_no_other() {
    let model = calibrate::internal::models::built_in("gpu_matmul").unwrap();
    for (peak, reason) in [
        ("'dtype'", "cannot be the peak"),
        ("'read'", "takes a column"),
        ("true", "a number, or the name of a column"),
        ("4096", "varies with the column `peak_per_cycle`"),
    ] {
        let text = model.text().replace("peak = \"peak_per_cycle\"", &format!("peak = {peak}"));
        assert_mentions(&Model::parse(&text, "gpu.toml").unwrap_err().to_string(), &[reason]);
    }
}
