//! Two builds' runs as one set, in which a run has a time from either build or from both.

use std::sync::Arc;

use foldhash::HashSet;

use super::builds::Part;
use super::outcome::Counts;
use crate::error::{Error, Result};
use crate::failures::rules::row_hash;
use crate::model::column::ColumnKind;
use crate::model::definition::Model;
use crate::model::frame::Frame;
use crate::read::bind::{Purpose, bind};
use crate::read::bound_tables::BoundTables;
use crate::read::chunks::read_chunks;
use crate::read::dataset::DataSet;
use crate::read::time::Attempt;
use crate::read::units::Unit;
use crate::runs::fit_input::FitInput;
use crate::runs::outline::Outline;
use crate::runs::run_set::RunSet;
use crate::stats;

/// With fewer repeats in a build, a run's own noise is unknown.
const LEAST_REPEATS: usize = 3;

pub(super) struct Pairs<'d> {
    pub name: String,
    pub kind: String,
    /// The old build and the new, as each was read.
    pub builds: [&'d DataSet; 2],
    pub input: Arc<FitInput>,
    /// Where there is no formula.
    pub outline: Option<Outline>,
    /// Each run's median time in each build.
    pub times: Vec<[Option<f64>; 2]>,
    old_tables: usize,
}

impl<'d> Pairs<'d> {
    /// It is `named` after another build's part.
    pub fn new(named: &Part, builds @ [old, new]: [&'d DataSet; 2]) -> Result<Self> {
        check_units(builds)?;
        let is_in_both = |(name, _): &(String, bool)| builds.iter().all(|data| data.is_in_every_table(name));
        if let Some(mut outline) = old.outline.clone() {
            // A setting that varies in only one build still tells that one's runs apart.
            for (name, is_text) in new.outline.iter().flat_map(|own| &own.columns) {
                match outline.columns.iter_mut().find(|(known, _)| known == name) {
                    Some((_, was_text)) => *was_text |= is_text,
                    None => outline.columns.push((name.clone(), *is_text)),
                }
            }
            outline.columns.retain(is_in_both);
            return Self::read(named, builds, outline.constant()?, Some(outline));
        }
        let own = Self::read(named, builds, old.model().clone(), None)?;
        // Settings that the formula does not price can name a region, unless they would part the pairs.
        let further = old.roles_of_runs().map(|roles| roles.settings).unwrap_or_default();
        let further: Vec<_> =
            further.iter().filter(|own| is_in_both(own)).map(|(name, text)| (&**name, *text)).collect();
        let widened = (!further.is_empty()).then(|| Self::read(named, builds, old.model().with_columns(further), None));
        Ok(widened.and_then(Result::ok).filter(|widened| widened.pairs().count() >= own.pairs().count()).unwrap_or(own))
    }

    /// Each build's tables are read by its own manifest.
    fn read(named: &Part, builds: [&'d DataSet; 2], model: Model, outline: Option<Outline>) -> Result<Self> {
        let mut bindings = Vec::new();
        for data in builds {
            for table in data.tables() {
                bindings.push(bind(&table, std::slice::from_ref(&model), data.manifest(), Purpose::Runs)?.1);
            }
        }
        let (chunks, scale) = (read_chunks(&model, &bindings)?, bindings[0].time_scale());
        let runs = RunSet::merge(&model, &chunks, scale, Arc::new(BoundTables(bindings)))
            .map_err(|_| Error::data("no run has a time").in_file(builds[1].table_names()))?;
        let input = match outline {
            Some(_) => builds[0].manifest().unamended().fit_input(model, runs)?,
            None => builds[0].manifest().fit_input(model, runs)?,
        };
        let (name, kind, old_tables) = (named.full_name(), named.kind.clone(), builds[0].tables().len());
        let mut pairs = Self { name, kind, builds, input: input.into(), outline, times: Vec::new(), old_tables };
        pairs.times = (0..pairs.input.runs.len()).map(|run| pairs.repeats(run).map(stats::median)).collect();
        Ok(pairs)
    }

    /// A run's times in each build, fastest first.
    fn repeats(&self, run: usize) -> [Vec<f64>; 2] {
        let all = self.input.runs.repeats(run).iter();
        [true, false].map(|is_old| {
            let own = all.clone().filter(|repeat| ((repeat.origin.table as usize) < self.old_tables) == is_old);
            own.map(|repeat| repeat.time).collect()
        })
    }

    /// Each run that both builds have, with its two times.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, [f64; 2])> + Clone {
        self.times.iter().enumerate().filter_map(|(run, &[old, new])| Some((run, [old?, new?])))
    }

    /// The columns that can name a region.
    pub fn settings(&self) -> impl Iterator<Item = usize> {
        let columns = &self.input.model.columns;
        (0..columns.len()).filter(|&column| columns[column].kind != ColumnKind::Key)
    }

    /// The unit of the last digit that the coarser build writes, at a time.
    fn last_digit(&self) -> impl Fn(f64) -> f64 + use<> {
        let precisions = self.builds.map(|data| {
            // Twelve digits hide the error of a mapping's arithmetic.
            let digits = |time: f64| {
                format!("{time:.11e}").split('e').next().map_or(1, |own| own.trim_end_matches('0').len() - 1)
            };
            let places = data.runs().times.iter().map(|&time| (digits(time) as i32, decade(time)));
            places
                .fold((1, i32::MAX), |(most, last), (digits, decade)| (most.max(digits), last.min(decade + 1 - digits)))
        });
        move |time| {
            let [old, new] = precisions.map(|(digits, last)| last.max(decade(time) + 1 - digits));
            libm::exp10(old.max(new).into())
        }
    }

    /// Whether one build's times are the other's, written with fewer digits or as many.
    pub fn agree_but_for_rounding(&self) -> bool {
        let last_digit = self.last_digit();
        self.pairs().all(|(_, [old, new])| (new - old).abs() <= 0.5001 * last_digit(old.max(new)))
    }

    /// The pairs whose own noise is known, each with its log ratio and the standard error of that.
    ///
    /// Repeats show it. And there is none where most times recur to the last digit, as a simulator's do. Only distinct times
    /// count for that, since a coarse timer's recur too.
    pub fn with_known_noise(&self) -> Vec<(usize, f64, f64)> {
        let recurring = self.pairs().filter(|(_, [old, new])| old == new).map(|(_, [old, _])| old.to_bits());
        let (is_exact, last_digit) =
            (2 * recurring.collect::<HashSet<_>>().len() > self.pairs().count(), self.last_digit());
        let of_pair = |(run, [old, new]): (usize, [f64; 2])| {
            let error = |times: Vec<f64>| {
                let logs = Vec::from_iter(times.into_iter().map(libm::log));
                let found = stats::mean_and_standard_error(&logs).filter(|_| logs.len() >= LEAST_REPEATS);
                found.map(|(_, error)| error).or(is_exact.then_some(0.0))
            };
            let [before, after] = self.repeats(run).map(error);
            Some((run, libm::log(new / old), libm::hypot(before?, after?).max(last_digit(old) / old / 2.0)))
        };
        self.pairs().filter_map(of_pair).collect()
    }

    /// Adds what became of its runs. A failed row that lacks its settings cannot be matched, so its run has vanished.
    pub fn count(&self, counts: &mut Counts) {
        let model = &self.input.model;
        let hashes = |frame: &Frame| {
            let columns = Vec::from_iter((0..model.columns.len()).map(|column| frame.portable(column)));
            Vec::from_iter((0..frame.rows).map(|row| row_hash(columns.iter().map(|values| values[row]))))
        };
        let mut failed = self.builds.map(|data| -> HashSet<u64> {
            let rows = data.may_have_failures().then(|| data.attempts(model).ok()).flatten();
            let rows = rows.into_iter().flat_map(|rows| hashes(&rows.frame).into_iter().zip(rows.attempts));
            rows.filter(|(_, attempt)| *attempt == Attempt::Failed).map(|(hash, _)| hash).collect()
        });
        for (times, hash) in self.times.iter().zip(hashes(&self.input.runs.frame)) {
            *match (times, failed.each_mut().map(|failed| failed.remove(&hash))) {
                ([Some(_), Some(_)], _) => &mut counts.paired,
                ([Some(_), None], [_, true]) => &mut counts.newly_failed,
                ([Some(_), None], _) => &mut counts.vanished,
                (_, [true, _]) => &mut counts.recovered,
                _ => &mut counts.added,
            } += 1;
        }
        counts.never_timed += failed[0].union(&failed[1]).count();
    }
}

fn decade(time: f64) -> i32 {
    libm::log10(time * (1.0 + 1e-12)).floor() as i32
}

fn check_units(builds: [&DataSet; 2]) -> Result<()> {
    let [old, new] = builds.map(|data| data.manifest().measured_for(data.model()));
    match (Unit::of_times(builds[0].model(), old), Unit::of_times(builds[1].model(), new)) {
        (Some(before), Some(after)) if before != after => {
            Err(Error::data(format!("the times are `{new}` here and `{old}` in the build before, in different units"))
                .in_file(builds[1].table_names())
                .with_remedy("Map one to the other's unit, under `[columns]` in its manifest."))
        }
        _ => Ok(()),
    }
}
