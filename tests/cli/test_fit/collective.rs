//! The `collective` model, on runs whose constants are known.

use crate::generate;
use crate::runs::{fitted, json};
use crate::workdir::{assert_close, corpus, finding};

/// Each collective's latency and bus bandwidth, on links of 100 GB/s.
const TRUTH: [(&str, f64, f64); 7] = [
    ("all_reduce", 6e-6, 9e10),
    ("all_gather", 5e-6, 6e10),
    ("reduce_scatter", 7e-6, 5e10),
    ("alltoall", 2e-5, 4e10),
    ("broadcast", 4e-6, 8.5e10),
    ("reduce", 8e-6, 6.5e10),
    ("sendrecv", 3e-6, 9.5e10),
];

/// The steps of a ring, and the factor from `algbw` to `busbw` that nccl-tests prints.
fn steps_and_factor(collective: &str, chips: f64) -> (f64, f64) {
    match collective {
        "all_reduce" => (2.0 * (chips - 1.0), 2.0 * (chips - 1.0) / chips),
        "all_gather" | "reduce_scatter" => (chips - 1.0, (chips - 1.0) / chips),
        "alltoall" => (1.0, (chips - 1.0) / chips),
        "sendrecv" => (1.0, 1.0),
        _ => (chips - 1.0, 1.0),
    }
}

fn runs(link_bytes_per_s: f64) -> String {
    let (mut table, mut rng) = ("collective,chips,bytes,link_bytes_per_s,seconds\n".to_owned(), generate::rng(3));
    for (collective, latency, bandwidth) in TRUTH {
        for (chips, power) in [2.0, 3.0, 8.0, 16.0].into_iter().flat_map(|chips| (4..16).map(move |at| (chips, at))) {
            let (bytes, (steps, factor)) = (4f64.powi(power), steps_and_factor(collective, chips));
            let seconds = latency + 1.5e-6 * steps + 6e-9 * bytes.sqrt() + factor * bytes / bandwidth;
            let seconds = seconds * generate::noise(&mut rng, 0.005);
            table += &format!("{collective},{chips},{bytes},{link_bytes_per_s},{seconds:e}\n");
        }
    }
    table
}

#[test]
fn each_collective_gets_its_own_latency_and_bus_bandwidth() {
    let card = fitted("collective", "", runs(1e11));
    let value = |name: &str| card.coefficients[name].value;
    for (collective, latency, bandwidth) in TRUTH {
        assert_close(value(&format!("latency[{collective}]")), latency, 0.02);
        assert_close(value(&format!("bandwidth_share[{collective}]")) * 1e11, bandwidth, 0.01);
    }
    assert_close(value("c_step"), 1.5e-6, 0.01);
    assert_close(value("c_chunks"), 6e-9, 0.03);
    assert_eq!(finding(&json(&card), "above_peak"), None);
}

#[test]
fn runs_that_outrun_their_links_are_named() {
    assert!(finding(&json(&fitted("collective", "", runs(5e10))), "above_peak").is_some());
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CALIBRATE_CORPUS")]
fn the_bandwidths_are_the_bus_bandwidths_that_nccl_tests_prints() {
    let manifest = r"
        header = 'bytes,count,type,redop,root,us,algbw,busbw,wrong,us_in_place,algbw_in_place,busbw_in_place,wrong_in_place'
        sections.collective = 'Collective test starting: (\w+)_perf'
        columns = { seconds = 'us * 1e-6', chips = 10, link_bytes_per_s = 50e9 }";
    let card = fitted("collective", manifest, std::fs::read(corpus("native/nccl_tests.log")).unwrap());
    // The log's own averages, in GB/s. Its smaller buffers pull them a little below the limit.
    let printed =
        [("all_reduce", 47.8), ("all_gather", 46.8), ("reduce_scatter", 47.1), ("alltoall", 43.6), ("sendrecv", 24.8)];
    for (collective, bandwidth) in printed {
        assert_close(card.coefficients[&format!("bandwidth_share[{collective}]")].value * 50.0, bandwidth, 0.04);
    }
}
