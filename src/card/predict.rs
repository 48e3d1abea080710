//! Prices and ranks the rows of a table.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::Arc;

use indexmap::IndexMap;
use rayon::prelude::*;
use serde_json::Value;

use super::{Applied, Card};
use crate::dataset::{Candidates, Origin};
use crate::engine::Tape;
use crate::model::Lowered;
use crate::{Finding, Manifest, Model, Result, Table, stats};

/// What a card says of one row.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// The time.
    pub predicted: f64,
    /// 1 for the fastest of its group. Equal predictions share a rank.
    pub rank: usize,
    /// The range that 95% of new runs fall in; `None` from a quick card.
    pub interval: Option<[f64; 2]>,
    /// The share of resampled fits in which it is the fastest of its group.
    pub p_best: Option<f64>,
}

/// A table with a prediction for every row.
pub struct Predictions {
    pub(crate) model: Model,
    pub(crate) candidates: Candidates,
    pub(crate) applied: Applied,
    rows: Vec<Prediction>,
    /// Rows outside the measured range, or that lean on an undetermined coefficient.
    pub warnings: Vec<Finding>,
}

impl Card {
    /// Prices every row of a table that has the model's columns, or those that its mapping reads.
    pub fn predict(&self, table: &Arc<Table>) -> Result<Predictions> {
        self.predict_with(table, &Manifest::default())
    }

    /// The same, with the mappings and decimal mark of `flags` over the card's own.
    pub fn predict_with(&self, table: &Arc<Table>, flags: &Manifest) -> Result<Predictions> {
        let model = self.keyed_model()?;
        let candidates = self.candidates(&model, table, flags)?;
        let applied = self.applied(&model, &candidates.frame.levels)?;
        let predicted = model.predict(&applied.values, &candidates.frame);
        let is_time = |time: f64| time.is_finite() && (time > 0.0 || self.settings.loss == crate::Loss::Squared);
        if let Some(row) = predicted.iter().position(|&time| !is_time(time)) {
            let place = format!("the row at {}", candidates.place(row));
            return Err(model.blame(&applied.coefficients, &applied.values, &candidates.frame, row, &place));
        }
        let mut rows: Vec<_> = predicted
            .iter()
            .map(|&predicted| Prediction { predicted, rank: 1, interval: None, p_best: None })
            .collect();
        let mut groups = candidates.grouped();
        for group in &mut groups {
            group.sort_by(|&a, &b| predicted[a].total_cmp(&predicted[b]));
            for (place, pair) in group.windows(2).enumerate() {
                rows[pair[1]].rank =
                    if predicted[pair[0]] == predicted[pair[1]] { rows[pair[0]].rank } else { place + 2 };
            }
        }
        let mut predictions = Predictions { model, candidates, applied, rows, warnings: Vec::new() };
        let spreads = predictions.add_uncertainty(self, &groups.concat());
        predictions.warnings = predictions.warnings(self, spreads.as_deref());
        Ok(predictions)
    }

    pub(crate) fn candidates(&self, model: &Model, table: &Arc<Table>, flags: &Manifest) -> Result<Candidates> {
        let shadowed: Vec<_> = self.shadowed.iter().chain(flags.columns.keys()).cloned().collect();
        // The runs' decimal mark says nothing of another table's.
        let mut manifest = self.manifest.clone();
        manifest.decimal = None;
        Candidates::read(table, model, &manifest.overridden_by(flags), &shadowed)
    }
}

impl Predictions {
    /// One prediction for each row, in order; for a row that holds several runs, one for each.
    pub fn rows(&self) -> &[Prediction] {
        &self.rows
    }

    /// Adds intervals and chances, and returns each row's 95% spread over the resampled fits as a
    /// log ratio. `order` lists the rows a group at a time.
    fn add_uncertainty(&mut self, card: &Card, order: &[usize]) -> Option<Vec<f64>> {
        const JOB_ROWS: usize = 1024;
        let (noise, draws) = (card.uncertainty.as_ref()?.noise, card.resampled(&self.applied));
        draws.first()?;
        let Candidates { frame, groups, .. } = &self.candidates;
        let lowered = Lowered::new(&self.model, &frame.levels);
        let tape = Tape::compile(&lowered.graph, &[lowered.prediction]);
        let evaluate = |values: &Vec<f64>, rows: &[usize]| {
            tape.evaluate(values, &frame.values, rows.len(), |index| rows[index]).swap_remove(0)
        };

        let spread_job = |rows: &[usize]| {
            let times: Vec<_> = draws.iter().map(|values| evaluate(values, rows)).collect();
            let spread = |index: usize| {
                let mut times: Vec<_> =
                    times.iter().map(|times| times[index]).filter(|time| time.is_normal() && *time > 0.0).collect();
                let [low, high] = [0.025, 0.975].map(|share| stats::quantile(&mut times, share).unwrap_or(1.0));
                0.5 * libm::log(high / low)
            };
            (0..rows.len()).map(spread).collect::<Vec<_>>()
        };
        let all: Vec<_> = (0..frame.rows).collect();
        let spreads: Vec<_> = all.par_chunks(JOB_ROWS).flat_map_iter(spread_job).collect();

        let mut wins = vec![0.0; frame.rows];
        for values in &draws {
            let times: Vec<_> = evaluate(values, order).into_iter().zip(order).collect();
            for group in times.chunk_by(|a, b| groups[*a.1] == groups[*b.1]) {
                let least = group.iter().fold(f64::INFINITY, |least, row| least.min(row.0));
                let winners = || group.iter().filter(|row| row.0 == least);
                let share = 1.0 / winners().count() as f64;
                winners().for_each(|row| wins[*row.1] += share);
            }
        }
        for ((row, spread), wins) in self.rows.iter_mut().zip(&spreads).zip(wins) {
            let ratio = libm::exp(libm::hypot(noise, *spread));
            row.interval = Some([row.predicted / ratio, row.predicted * ratio]);
            row.p_best = Some(wins / draws.len() as f64);
        }
        Some(spreads)
    }

    /// Visits the header, then each row's own cells and added ones. `best` keeps one winner of
    /// each group, and `terms` adds every term.
    fn each_row(
        &self,
        best: bool,
        terms: bool,
        mut visit: impl FnMut(Vec<Cow<[u8]>>, Vec<Value>) -> io::Result<()>,
    ) -> io::Result<()> {
        let Self { model, candidates, applied, .. } = self;
        let lowered = Lowered::new(model, &candidates.frame.levels);
        let terms: Vec<_> = model.file.terms.keys().filter(|_| terms).filter_map(|name| model.term(name)).collect();
        let values = lowered.evaluate(
            &terms.iter().map(|&term| lowered.terms[term]).collect::<Vec<_>>(),
            &applied.values,
            &candidates.frame,
        );
        let bottlenecks = model.bottlenecks(&applied.values, &candidates.frame);

        let added = ["predicted", "rank", "bottleneck", "low", "high", "p_best"]
            .into_iter()
            .chain(candidates.has_blocks().then_some("run"));
        let added: Vec<_> = added.chain(terms.iter().map(|&term| model.terms[term].name.as_str())).collect();
        let own = &candidates.binding.header.names;
        // A table's own column keeps its cells, under a name that leaves ours unambiguous.
        let renamed =
            |name: &String| if added.contains(&name.as_str()) { format!("{name}_input") } else { name.clone() };
        let unique = |(index, name): (usize, &&str)| {
            if added[..index].contains(name) { format!("{name}_term") } else { (*name).to_owned() }
        };
        visit(
            own.iter().map(|name| renamed(name).into_bytes().into()).collect(),
            added.iter().enumerate().map(unique).map(Value::from).collect(),
        )?;

        let mut labels = candidates.labels(model);
        let mut listed: Vec<_> = candidates.origins.iter().copied().zip((0..).map(Some)).collect();
        listed.extend(
            candidates.unpriced.iter().filter(|_| !best).map(|&offset| (Origin { table: 0, block: 0, offset }, None)),
        );
        listed.sort_by_key(|(origin, _)| origin.offset);
        let mut won = foldhash::HashSet::default();
        for (origin, row) in listed {
            let mut cells = Vec::with_capacity(added.len());
            if let Some(row) = row {
                let Prediction { predicted, rank, interval, p_best } = self.rows[row];
                if best && !(rank == 1 && won.insert(candidates.groups[row])) {
                    continue;
                }
                let [low, high] = [0, 1].map(|end| interval.map(|interval| interval[end]).into());
                cells.extend([predicted.into(), rank.into(), bottlenecks[row].into(), low, high, p_best.into()]);
                cells.extend(candidates.has_blocks().then(|| Value::from(origin.block + 1)));
                cells.extend(values.iter().map(|values| Value::from(values[row])));
            }
            cells.resize(added.len(), Value::Null);
            let source = labels.cells(origin);
            visit((0..own.len()).map(|column| source.raw(column).into()).collect(), cells)?;
        }
        Ok(())
    }

    /// Writes the table's rows as CSV, with their predictions. `best` keeps one winner of each
    /// group, and `terms` adds every term.
    pub fn write_csv(&self, output: impl Write, best: bool, terms: bool) -> io::Result<()> {
        let mut writer = csv::Writer::from_writer(output);
        self.each_row(best, terms, |own, added| {
            let text = |cell: Value| match cell {
                Value::Null => String::new(),
                Value::String(text) => text,
                number => number.to_string(),
            };
            let added = added.into_iter().map(|cell| Cow::Owned(text(cell).into_bytes()));
            writer.write_record(own.into_iter().chain(added)).map_err(|cause| match cause.into_kind() {
                csv::ErrorKind::Io(cause) => cause,
                other => io::Error::other(format!("{other:?}")),
            })
        })?;
        writer.flush()
    }

    /// Writes the same as a JSON array of objects, in which the table's own cells are text.
    pub fn write_json(&self, mut output: impl Write, best: bool, terms: bool) -> io::Result<()> {
        let (mut names, mut separator) = (None::<Vec<String>>, "");
        output.write_all(b"[")?;
        self.each_row(best, terms, |own, added| {
            let cells = own.iter().map(|cell| Value::from(String::from_utf8_lossy(cell))).chain(added);
            let Some(names) = &names else {
                names = Some(cells.map(|name| name.as_str().unwrap_or_default().to_owned()).collect());
                return Ok(());
            };
            writeln!(output, "{}", std::mem::replace(&mut separator, ","))?;
            Ok(serde_json::to_writer(&mut output, &names.iter().zip(cells).collect::<IndexMap<_, _>>())?)
        })?;
        output.write_all(b"\n]\n")?;
        output.flush()
    }
}
