//! Chooses the unmeasured candidates that are most worth measuring next.
//!
//! The choice is a greedy Bayesian design: each row is the one that should most lower the
//! candidates' mean error and their groups' regret, given the runs and the rows chosen before it.

mod balance;
mod batch;
mod belief;
mod pool;
mod scenario;
mod shortlist;

use std::io::{self, Write};
use std::sync::Arc;

use indexmap::IndexMap;

use self::batch::Batch;
use self::belief::Belief;
use self::pool::Pool;
use crate::dataset::Candidates;
use crate::text::{self, counted};
use crate::{Card, DataSet, Manifest, Result, Table};

/// The reason of a row that was not weighed against those before it.
const FILLER: &str = "fills the batch";

/// The rows to measure next, most valuable first.
#[derive(Clone, Debug)]
pub struct Suggestions {
    /// What the user should know, such as that there were fewer candidates than asked for.
    pub notes: Vec<String>,
    header: Vec<String>,
    /// Each row's own cells, then its reason.
    rows: Vec<Vec<Vec<u8>>>,
}

/// Chooses up to `count` rows of `candidates` that are not among `runs`.
///
/// The candidates are read as [`Card::predict`] reads them, with any mappings that the runs were
/// read with beyond the card's. A measured column among them has no effect.
pub fn suggest(card: &Card, candidates: &Arc<Table>, runs: &DataSet, count: usize) -> Result<Suggestions> {
    let model = card.keyed_model()?;
    let flags = added_mappings(&card.manifest, &runs.manifest);
    let read = |table: &Arc<Table>| card.candidates(&model, table, &flags);
    let candidates = read(candidates)?;
    let applied = card.applied(&model, &candidates.frame.levels)?;
    if let Some(row) = model.predict(&applied.values, &candidates.frame).iter().position(|time| !time.is_finite()) {
        let place = format!("the row at {}", candidates.place(row));
        return Err(model.blame(&applied.coefficients, &applied.values, &candidates.frame, row, &place));
    }
    let pool = Pool::new(&model, &candidates, runs, read)?;
    let belief = Belief::new(card, &pool, runs)?;
    let mut batch = Batch::new(&belief, &card.settings);

    // A row that holds several runs is listed once, for the first of them.
    let mut chosen = IndexMap::new();
    let mut offers = batch.by_ref().chain(pool.open.iter().map(|&row| (row, FILLER.to_owned())));
    while chosen.len() < count
        && let Some((row, reason)) = offers.next()
    {
        chosen.entry(candidates.origins[row].offset).or_insert((row, reason));
    }

    let mut labels = candidates.labels(&model);
    let own = &candidates.binding.header.names;
    let cells = |(row, reason): (usize, String)| {
        let cells = labels.cells(candidates.origins[row]);
        (0..own.len()).map(|column| cells.raw(column).to_vec()).chain([reason.into_bytes()]).collect()
    };
    let renamed = |name: &String| if name == "reason" { "reason_input".to_owned() } else { name.clone() };
    Ok(Suggestions {
        notes: notes(&candidates, &belief, &batch, chosen.len(), count),
        header: own.iter().map(renamed).chain(["reason".to_owned()]).collect(),
        rows: chosen.into_values().map(cells).collect(),
    })
}

/// The mappings and decimal mark that `theirs` has and `own` does not.
fn added_mappings(own: &Manifest, theirs: &Manifest) -> Manifest {
    let mut added = Manifest::default();
    added.columns.extend(theirs.columns.clone());
    added.columns.retain(|name, source| own.columns.get(name) != Some(source));
    added.decimal = theirs.decimal.filter(|_| theirs.decimal != own.decimal);
    added
}

fn notes(candidates: &Candidates, belief: &Belief, batch: &Batch, chosen: usize, count: usize) -> Vec<String> {
    let pool = belief.pool;
    let mut notes = Vec::new();
    let skipped = [
        (pool.measured, "measured already"),
        (pool.failed, "tried already, and failed"),
        (pool.first_run - pool.measured - pool.failed - pool.open.len(), "listed twice"),
        (candidates.unpriced.len(), "in no `[[runs]]` block"),
    ];
    for (rows, why) in skipped.into_iter().filter(|&(rows, _)| rows > 0) {
        notes.push(format!("Left out {}: {why}.", counted(rows, "candidate")));
    }
    if chosen < count {
        notes.push(format!(
            "Asked for {count}, and found only {}: all are listed.",
            counted(chosen, "unmeasured candidate")
        ));
    }
    let (later, never): (Vec<usize>, _) = batch.unexercised.iter().partition(|&&axis| batch.can_exercise(axis));
    let named = |axes: &[usize]| text::names(axes.iter().map(|&axis| text::excerpt(belief.names[axis].as_bytes())));
    if !later.is_empty() {
        notes.push(format!("A larger batch would also exercise {}.", named(&later)));
    }
    if !never.is_empty() {
        notes.push(format!("No run or candidate exercises {}.", named(&never)));
    }
    notes
}

impl Suggestions {
    /// Writes the rows as CSV, each with a `reason`.
    pub fn write_csv(&self, mut output: impl Write) -> io::Result<()> {
        // The CSV writer would hide the kind of the output's own errors, such as a closed pipe.
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(&self.header)?;
        self.rows.iter().try_for_each(|row| writer.write_record(row))?;
        writer.flush()?;
        output.write_all(writer.get_ref())?;
        output.flush()
    }

    /// Writes the same as a JSON array of objects, in which the table's own cells are text.
    pub fn write_json(&self, mut output: impl Write) -> io::Result<()> {
        let objects = self.rows.iter().map(|row| {
            self.header.iter().zip(row.iter().map(|cell| String::from_utf8_lossy(cell))).collect::<IndexMap<_, _>>()
        });
        serde_json::to_writer_pretty(&mut output, &objects.collect::<Vec<_>>())?;
        writeln!(output)?;
        output.flush()
    }
}
