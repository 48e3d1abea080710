//! The library's types, as a simulator uses them.

mod sfpu;

use std::collections::HashMap;

use calibrate::{Card, ComputeFacts, Demand, GemmRow, PlanQuantities, RowwiseRow, Settings, SfpuKind};
use serde::Deserialize;

use crate::generate::{self, PlanConstants};
use crate::workdir::{Workdir, assert_close, assert_mentions, records, repo};

fn shipped(name: &str) -> Card {
    Card::load(repo(&format!("fits/{name}.json"))).unwrap()
}

#[test]
fn a_plan_has_one_price_alone_in_a_batch_in_a_table_and_by_the_formula() {
    let (card, plans) = (shipped("ttsim-wormhole"), generate::plans(30, 5, &mut generate::rng(31)));
    let (pricer, formula) = (card.pricer().unwrap(), PlanConstants::from_names(|name| card.coefficients[name].value));
    let dir = Workdir::new();
    dir.write("plans.csv", generate::csv(&plans.iter().map(|&plan| (plan, 1.0)).collect::<Vec<_>>()));
    let rows = records(&dir.ok(&["predict", &repo("fits/ttsim-wormhole.json"), "plans.csv"]).stdout);
    for ((plan, batched), row) in plans.iter().zip(pricer.price_all(&plans)).zip(rows) {
        assert_eq!([batched, row["predicted"].parse().unwrap()], [pricer.price(plan); 2]);
        assert_close(batched / row["correction"].parse::<f64>().unwrap(), formula.cycles(plan), 1e-12);
    }
}

#[test]
fn pricing_one_plan_allocates_nothing() {
    let pricer = shipped("ttsim-wormhole").pricer().unwrap();
    let plan = generate::plans(1, 1, &mut generate::rng(32))[0];
    assert_eq!(allocation_counter::measure(|| assert!(pricer.price(&plan) > 0.0)).count_total, 0);
    assert!(allocation_counter::measure(|| drop(pricer.price_all(&[plan]))).count_total > 0, "the counter counts");
}

#[test]
fn memory_s_agrees_with_the_memory_term_and_takes_its_weights_from_the_argument() {
    let card = shipped("ddr4-2400");
    let mut demand = Demand { weights: 1e6, rewritten: 2e6, ..Demand::default() };
    demand += Demand { appended: 3e6, rewritten: 1e6, ..Demand::default() };
    let dir = Workdir::new();
    dir.write(
        "new.csv",
        format!("weights,rewritten,appended,peak_bytes_per_s\n5e6,3e6,3e6,{}\n", card.peak_bytes_per_s.unwrap()),
    );
    let rows = records(&dir.ok(&["predict", &repo("fits/ddr4-2400.json"), "new.csv", "--terms"]).stdout);
    assert_close(demand.memory_s(&card, 5e6).unwrap(), rows[0]["memory"].parse().unwrap(), 1e-14);
    assert_mentions(demand.memory_s(&shipped("wormhole-n150"), 1.0).unwrap_err().message(), &["no streams"]);
}

#[test]
fn hardware_figures_deserialize_into_a_consumers_own_structs() {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct PerCycle {
        value: f64,
        provenance: String,
    }
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct MatrixRate {
        per_cycle: PerCycle,
        chip_wide: bool,
        ops_per_issue: f64,
        arithmetic_per_issue: f64,
    }
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Fact {
        value: f64,
        provenance: String,
        cite: String,
    }
    let field = |card: &str, name: &str| serde_json::to_value(shipped(card)).unwrap()[name].take();
    let rates: HashMap<String, MatrixRate> = serde_json::from_value(field("wormhole-n150", "matrix_rates")).unwrap();
    let rate = &rates["HiFi4"];
    assert_eq!(
        (&*rate.per_cycle.provenance, rate.chip_wide, rate.ops_per_issue, rate.arithmetic_per_issue),
        ("Measured", false, 4096.0, 1024.0)
    );
    let streams: HashMap<String, Fact> = serde_json::from_value(field("ddr4-2400", "streams")).unwrap();
    assert!(streams.len() == 3 && rate.per_cycle.value > streams["read"].value);
    assert!(streams["append"].provenance == "Measured" && streams["append"].cite.contains("DRAMsim3"));
}

#[test]
fn rowwise_kernels_fit_from_their_facts() {
    let seconds = |row: &RowwiseRow| {
        let facts = &row.facts;
        let each = 2e-10 * facts.stages as f64
            + 9e-10 * f64::from(facts.uses(SfpuKind::Exp))
            + 4e-10 * f64::from(facts.uses(SfpuKind::Ln));
        3e-6 + (row.rows * row.cols) as f64 * each
    };
    let row = |index: usize| {
        let sfpu = [SfpuKind::Exp, SfpuKind::Ln]
            .into_iter()
            .enumerate()
            .filter(|(bit, _)| index >> bit & 1 == 1)
            .map(|(_, kind)| kind)
            .collect();
        ComputeFacts { stages: 1 + index % 5, sfpu, ..ComputeFacts::default() }.shaped(1 << (index % 9), 256)
    };
    let runs: Vec<_> = (0..90).map(row).map(|row| (row.clone(), seconds(&row))).collect();
    let pricer = calibrate::fit_runs("cpu", &runs, &Settings::quick()).unwrap().pricer().unwrap();
    for unseen in (90..120).map(row) {
        assert_close(pricer.price(&unseen), seconds(&unseen), 1e-4);
    }
    let norm = ComputeFacts { per_row_operands: 1, ..ComputeFacts::default() };
    assert!(norm.rescales_by_a_per_row_scalar() && !norm.applies_a_per_column_operand());
}

#[test]
fn a_card_of_another_model_is_refused_by_name() {
    assert_mentions(
        &shipped("ttsim-wormhole").pricer::<GemmRow>().unwrap_err().to_string(),
        &["`ttsim`", "`tile_macs`", "`gemm`"],
    );
    assert!(shipped("scalesim-systolic").pricer::<PlanQuantities>().is_err());
}
