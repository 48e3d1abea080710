//! How often `propose` finds a planted term, and how often it proposes one where there is none.
//!
//! `cargo bench --bench propose`. A term counts as found, itself or as an equivalent, when the
//! proposed model predicts fresh problems nearly as well as a model with nothing missing would.

#[path = "../tests/support/generate.rs"]
mod generate;
#[path = "../tests/support/planted.rs"]
mod planted;

use std::sync::Arc;

use calibrate::internal::text::percent;
use calibrate::propose::{Options, Proposal, propose};
use calibrate::{DataSet, Manifest, Model, Result, Settings, Table};

const DRAWS: u64 = 20;
/// The mean error on fresh, noiseless runs under which a term is found: a tenth of what it is worth.
const FOUND: f64 = 0.02;

fn table(text: &str) -> Result<Arc<Table>> {
    Ok(Table::from_bytes("generated", text.into())?.into())
}

fn data_set(text: &str, model: &Model) -> Result<DataSet> {
    DataSet::from_tables("generated", &[table(text)?], model, &Manifest::default())
}

fn search(measured: &str) -> Result<Proposal> {
    propose(&data_set(measured, &generate::model())?, &Settings::default(), &Options::default(), &())
}

fn fresh_error(model: &Model, [measured, fresh]: &[String; 2]) -> Result<f64> {
    let card = calibrate::fit(&data_set(measured, model)?, &Settings::quick(), &())?.card;
    let predictions = card.predict(&table(fresh)?)?;
    Ok(planted::mean_error(fresh, predictions.rows().iter().map(|row| row.predicted)))
}

fn terms(proposal: &Proposal) -> Vec<&str> {
    // A change ends with the line that it rewrites, and what it adds comes just before.
    proposal.changes.iter().map(|change| change.lines[change.lines.len().saturating_sub(2)].as_str()).collect()
}

fn main() -> Result<()> {
    let mut found = 0;
    for (seed, term) in (0..DRAWS).zip(planted::TERMS.into_iter().cycle()) {
        let tables = planted::tables(seed, Some(term));
        let proposal = search(&tables[0])?;
        let before = fresh_error(&generate::model(), &tables)?;
        let after = fresh_error(&Model::parse(&proposal.model, "proposed")?, &tables)?;
        found += u64::from(after < FOUND && !proposal.changes.is_empty());
        println!(
            "{seed:2}  {:36} {:>6} -> {:>6}  {}",
            term.0,
            percent(before),
            percent(after),
            terms(&proposal).join("; ")
        );
    }
    println!("planted: found in {found} of {DRAWS} draws");
    let mut quiet = 0;
    for seed in DRAWS..2 * DRAWS {
        let proposal = search(&planted::tables(seed, None)[0])?;
        quiet += u64::from(proposal.changes.is_empty());
        terms(&proposal).iter().for_each(|term| println!("{seed:2}  nothing planted, and proposed {term}"));
    }
    println!("nothing planted: nothing proposed in {quiet} of {DRAWS} draws");
    Ok(())
}
