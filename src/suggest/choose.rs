//! Chooses the rows, and says what was left out.

use indexmap::IndexMap;

use super::design::{Design, FILLER, MOST_SCENARIOS};
use super::goal::Goal;
use super::pool::Pool;
use super::posterior::{CoefficientPosterior, amend_present};
use super::reach::Reach;
use super::request::{Formula, Request};
use super::searching;
use super::suggestions::{Suggestion, Suggestions};
use super::target;
use crate::error::Result;
use crate::predict::predictor::Predictor;
use crate::predict::warnings::{skipped_remarks, unused_flags};
use crate::progress::Monitor;
use crate::read::candidates::Candidates;
use crate::text::{self, counted, percent};

impl Request<'_> {
    /// `mapped` are the mappings that the user added, of which any that nothing reads get a note.
    pub fn choose<'n>(&self, mapped: impl Iterator<Item = &'n String>, monitor: &Monitor) -> Result<Suggestions> {
        let model = self.widened_model()?;
        let (candidates, runs) = (self.candidates.read(&model)?, self.runs.read(&model)?);
        let mut pool = Pool::new(&model, &candidates, &runs, self);
        let mut notes = Vec::new();
        let predictor = self.predictor(&pool)?;
        if let Some(predictor) = &predictor {
            leave_out_unpriced(&mut pool, predictor, &candidates, &mut notes)?;
        }
        monitor.check()?;
        let is_stopped = |time: f64| matches!(self.formula, Formula::Fitted(card) if card.is_stopped(time));
        let timed: Vec<_> = pool.timed.iter().copied().filter(|&(_, time)| !is_stopped(time)).collect();
        let posterior = predictor
            .as_ref()
            .map(|predictor| CoefficientPosterior::new(predictor, &pool, &timed, &self.observed(), self.runs.manifest));
        let mut reach = Reach::default();
        if let Some((predictor, posterior)) = predictor.as_ref().zip(posterior.as_ref()).filter(|_| self.aim.settles())
        {
            let (targets, out_of_reach) = target::resolve(self.aim, predictor, posterior)?;
            reach = Reach::new(posterior, targets, &posterior.plausible(MOST_SCENARIOS, self.settings.seed));
            reach.out_of_reach.extend(out_of_reach);
        }
        // No run is spent on constants that it cannot settle.
        let count = if self.aim.settles() && reach.targets.is_empty() { 0 } else { self.count };
        // The constants are the formula's, whatever a correction makes of them.
        let corrects = self.settings.correct && !self.aim.settles();

        // A formula may point only at rows that fail, so until one runs it is not followed.
        let may_design = self.aim.goal == Goal::Card
            && count > 0
            && !pool.open.is_empty()
            && (!pool.timed.is_empty() || pool.failed.is_empty());
        let mut design =
            posterior.as_ref().filter(|_| may_design).map(|posterior| Design::new(posterior, &reach, self.settings));
        let mut searched = Vec::new();
        if (design.is_none() || corrects) && count > 0 && !pool.open.is_empty() {
            let start = self
                .start
                .map(|card| searching::predicted_by(card, &pool, [&candidates, &runs], self.candidates.manifest));
            if let Some(Err(error)) = &start {
                notes.push(format!(
                    "The card to start from cannot price the candidates, and guides nothing: {}",
                    error.message()
                ));
            }
            searched = searching::choose(&pool, posterior.as_ref(), start.and_then(Result::ok), self);
        }
        let fillers = pool.open.iter().map(|&row| (row, FILLER.to_owned()));
        let risky =
            pool.risky.iter().map(|&row| (row, format!("{FILLER}; {} chance to fail", percent(pool.risks[row]))));
        // With a correction, the coefficients only need a run each.
        let designed =
            std::iter::from_fn(|| design.as_mut().filter(|design| !corrects || design.can_exercise_any())?.next());
        let others = searched.into_iter().chain(fillers).chain(risky).map(|(row, reason)| (row, reason, None));
        let mut offers = designed.fuse().chain(others);

        // A row that holds several runs is listed once, for the first of them.
        let mut chosen = IndexMap::new();
        monitor.stage("choosing", count.min(pool.open.len() + pool.risky.len()));
        while chosen.len() < count
            && let Some((row, reason, constant)) = offers.next()
        {
            monitor.check()?;
            chosen.entry(candidates.origins[row].position).or_insert_with(|| {
                monitor.step();
                Suggestion { row: candidates.input_row(row).row, reason, constant }
            });
        }
        drop(offers);
        // With no runs yet, the mapping of the time has had nothing to read.
        let unused = runs.bound.unused_mappings(candidates.bound.unused_mappings(mapped).iter());
        notes.extend(
            unused_flags(self.model, unused).filter(|_| !self.runs.tables.is_empty()).map(|finding| finding.message),
        );
        notes.extend(left_out(&candidates, &pool));
        notes.extend(reach.out_of_reach.iter().map(target::OutOfReach::note));
        let lasting_notes = notes.len();
        if chosen.len() < count {
            let found = counted(chosen.len(), "unmeasured candidate");
            notes.push(format!("Asked for {}, and found only {found}: all are listed.", self.count));
        }
        notes.extend(design.iter().zip(&posterior).flat_map(|(design, posterior)| unexercised(posterior, design)));
        let (positions, rows) = chosen.into_iter().unzip();
        let (constants, out_of_reach) =
            (reach.targets.into_iter().map(|target| target.name).collect(), reach.out_of_reach);
        Ok(Suggestions {
            constants,
            out_of_reach,
            notes,
            lasting_notes,
            put_off: pool.risky.len(),
            rows,
            positions,
            bound: candidates.bound,
        })
    }

    /// The terms that counters give, each with the share of the runs that have it. Before any run, all may come.
    fn observed(&self) -> Vec<(&str, f64)> {
        match self.formula {
            Formula::Fitted(card) => {
                card.observed.values().map(|own| (&*own.term, own.runs as f64 / card.runs.used as f64)).collect()
            }
            _ => self.runs.manifest.observed_for(self.model).into_iter().map(|(_, term)| (term, 1.0)).collect(),
        }
    }

    /// The formula alone: a correction repeats the runs that it learned from, which would hide how unsure it is.
    fn predictor(&self, pool: &Pool) -> Result<Option<Predictor>> {
        let (model, levels) = (pool.model, &pool.frame.levels);
        Ok(match self.formula {
            Formula::Fitted(card) => Some(Predictor::of_formula(card, model, levels)?),
            Formula::Unfitted => {
                let mut coefficients = model.coefficients(levels)?;
                amend_present(&mut coefficients, self.runs.manifest);
                self.start.inspect(|card| {
                    _ = card.as_start().lend_priors(&mut coefficients, &self.runs.manifest.coefficients)
                });
                Some(Predictor::unfitted(model, levels, coefficients))
            }
            Formula::Absent => None,
        })
    }
}

/// A run that the model gives no time could not be fitted. Fails if every candidate is like that.
fn leave_out_unpriced(
    pool: &mut Pool,
    predictor: &Predictor,
    candidates: &Candidates,
    notes: &mut Vec<String>,
) -> Result<()> {
    let times = predictor.times_at(&predictor.values, &pool.frame);
    let is_unpriced = |row: &mut usize| !times[*row].is_finite();
    let unpriced: Vec<_> =
        pool.open.extract_if(.., is_unpriced).chain(pool.risky.extract_if(.., is_unpriced)).collect();
    let Some(&first) = unpriced.iter().min() else { return Ok(()) };
    let error = predictor.model.blame(
        &predictor.coefficients,
        &predictor.values,
        &pool.frame,
        first,
        &format!("the row at {}", candidates.place(first)),
    );
    if unpriced.len() == candidates.frame.rows {
        return Err(error);
    }
    notes.push(format!("Left out {}: {}.", counted(unpriced.len(), "candidate"), error.message()));
    Ok(())
}

fn left_out(candidates: &Candidates, pool: &Pool) -> Vec<String> {
    let unread = [
        ("`where` is false", candidates.out_of_scope.len()),
        ("in no `[[runs]]` block, or without its quantities", candidates.unpriced.len()),
    ];
    let reasons = pool.left_out.iter().map(|(&why, &rows)| (why, rows)).chain(unread).filter(|&(_, rows)| rows > 0);
    let mut notes: Vec<_> =
        reasons.map(|(why, rows)| format!("Left out {}: {why}.", counted(rows, "candidate"))).collect();
    if !pool.risky.is_empty() {
        notes.push(format!("Put {} last: much like runs that failed.", counted(pool.risky.len(), "candidate")));
    }
    notes.extend(skipped_remarks(candidates).map(|finding| finding.message));
    notes
}

fn unexercised(posterior: &CoefficientPosterior, design: &Design) -> impl Iterator<Item = String> {
    let (later, never): (Vec<usize>, _) = design.unexercised.iter().partition(|&&axis| design.can_exercise(axis));
    let note = |(start, axes): (&str, Vec<usize>)| {
        let names = text::names(axes.iter().map(|&axis| text::excerpt(posterior.names[axis].as_bytes())));
        (!axes.is_empty()).then(|| format!("{start} {names}."))
    };
    [("A larger batch would also exercise", later), ("No run or candidate exercises", never)]
        .into_iter()
        .filter_map(note)
}
