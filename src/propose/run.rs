//! Runs the searches, and scores what they found on runs that they never saw.

use std::time::Instant;

use super::addition::{Addition, coefficient_of, threshold_of};
use super::columns::Pool;
use super::options::Options;
use super::proposal::{Change, Method, Proposal, Unseen};
use super::refit::Fitted;
use super::search::{Interrupted, REFIT_RUNS, Search};
use crate::calibration::timed::timed_runs;
use crate::error::{Error, Result};
use crate::judge::time_limit;
use crate::learn::fit::fitter::Fitter;
use crate::parallel;
use crate::progress::{Monitor, Progress};
use crate::read::dataset::DataSet;
use crate::runs::selection::Selection;
use crate::settings::Settings;
use crate::validation::comparison::Comparison;
use crate::validation::cross_validation::{Fold, Subset, cross_validate};
use crate::validation::score::{log_error, score};
use crate::validation::units::Units;
use crate::{stats, text};

/// With fewer runs, some to search, some to test and some to keep unseen are too few to say anything.
const LEAST_RUNS: usize = 12;
/// Up to this many runs, the whole search is repeated without each fold.
const MOST_REPEATED: usize = 2000;
/// The folds of that repetition, and of each change's own figures.
const FOLDS: usize = 6;
/// Of more runs, one problem in this many is held back from a single search.
const HELD_BACK: usize = 3;

/// Cancels when the time runs out, or when the caller does.
struct Deadline<'m> {
    end: Option<Instant>,
    monitor: &'m Monitor<'m>,
}

impl Progress for Deadline<'_> {
    fn is_cancelled(&self) -> bool {
        self.monitor.is_cancelled() || self.end.is_some_and(|end| Instant::now() >= end)
    }
}

/// The kind of runs that is `named` in a joint data set, or else its first.
pub fn kind_of<'d>(data: &'d DataSet, named: Option<&str>) -> Result<&'d DataSet> {
    let kinds = data.kinds();
    let found = kinds.iter().find(|(own, _)| named.is_none_or(|name| own.eq_ignore_ascii_case(name)));
    found.map(|&(_, own)| own).ok_or_else(|| {
        Error::usage(format!("`{}` has no kind of runs `{}`", data.name(), named.unwrap_or_default()))
            .with_remedy(format!("Name one of {}.", crate::text::names(kinds.iter().map(|(name, _)| name))))
    })
}

/// Searches for additions to the data set's model that help on held-out problems. `progress` may cancel it.
pub fn propose(data: &DataSet, settings: &Settings, options: &Options, progress: &dyn Progress) -> Result<Proposal> {
    let monitor = &Monitor::new(progress);
    let deadline = Deadline { end: options.budget.and_then(|budget| Instant::now().checked_add(budget)), monitor };
    let budget = &Monitor::new(&deadline);
    data.check_times().and(data.check_no_totals("a proposal"))?;
    let data = &data.drafted(settings)?;
    let limit = time_limit::find(&Fitter::new(&data.input, settings, monitor)?, &Selection::all(data.runs()));
    let data = &*timed_runs(data, limit.as_ref());
    let pool = Pool::new(data, settings.seed)?;
    let units = Units::to_hold_out(&pool.input.model, &pool.input.runs, Selection::all(&pool.input.runs));
    if pool.input.runs.len() < LEAST_RUNS {
        let runs = text::counted(pool.input.runs.len(), "distinct run");
        return Err(Error::data(format!("a search needs at least {LEAST_RUNS} runs, and there are {runs}"))
            .in_file(data.tables()[0].name())
            .with_remedy("Measure more; `calibrate suggest` chooses which."));
    }
    let split_into = |count: usize| units.folds(count, &mut stats::rng(settings.seed, "split", 0));
    let (method, unseen) = match pool.input.runs.len() {
        ..=MOST_REPEATED => (Method::CrossValidated, split_into(FOLDS)),
        _ => (Method::HeldBack, split_into(HELD_BACK)[..1].to_vec()),
    };
    // The first search gives the proposal, and the last ones, a fold each, give its figures.
    let search = |runs: Pool| Search::new(runs, settings, monitor, budget);
    let mut on_all = (method == Method::CrossValidated).then(|| search(pool.clone())).transpose()?;
    let mut by_fold = cross_validate(&pool, std::slice::from_ref(&unseen), search)?;
    let mut searches: Vec<_> =
        on_all.iter_mut().chain(by_fold.splits[0].iter_mut().map(|(_, search)| search)).collect();
    let stop = advance(&mut searches, options.max_terms, monitor);
    let first = searches[0].best.clone();
    let out_of_time = stop.is_err() || budget.is_cancelled();
    monitor.check()?;

    monitor.stage("scoring", 1);
    let mut additions = first.finished(&pool);
    let stopped_at_max_terms = additions.len() >= options.max_terms || matches!(stop, Ok(Stop::OutOfRounds));
    let held =
        units.runs.filter(|member| unseen.iter().any(|fold| fold.held.binary_search(&(member.run as usize)).is_ok()));
    let predicted_by = |fitted: &Fitted, held: &[usize]| fitted.predicted_in(&pool.only(held));
    let unchanged = by_fold.predictions(pool.input.runs.len(), |search, held| predicted_by(&search.unchanged, held));
    let changed = by_fold.predictions(pool.input.runs.len(), |search, held| match &search.best {
        best if additions.is_empty() || best.additions.is_empty() => predicted_by(&search.unchanged, held),
        best if out_of_time => predicted_by(best, held),
        // A user will fit the written model from scratch.
        best => {
            let written = Fitted::new(&search.pool, best.finished(&search.pool), settings, monitor)
                .and_then(|mut written| written.fit(&Selection::all(&search.pool.input.runs)).map(|_| written));
            predicted_by(written.as_ref().unwrap_or(best), held)
        }
    });
    let [before, after] =
        [&unchanged, &changed].map(|predicted| score(&pool.input.runs.times, &predicted[0], &held, settings.tie));
    let scored = Units::to_hold_out(&pool.input.model, &pool.input.runs, held.clone());
    // Each addition was surely better in its search, so this only has to bear that out. A rise in the regret gets a warning.
    let comparison = Comparison::new(&pool.input.runs, &scored, [&changed, &unchanged], log_error);
    let helps = comparison.error.is_some_and(|error| error.is_worthwhile());
    let withheld = if helps { 0 } else { std::mem::take(&mut additions).len() };
    let found = out_of_time.then(|| first.followed_by(monitor));
    let changes = changes(&pool, &additions, &split_into(FOLDS), found.as_ref(), settings, monitor)?;
    monitor.check()?;
    monitor.step();
    Ok(Proposal {
        name: data.name().to_owned(),
        changes,
        unseen: Unseen { method, unit: units.unit, runs: held.len(), folds: unseen.len(), before, after },
        withheld,
        out_of_time,
        stopped_at_max_terms,
        model: pool.edited(&additions)?.0,
        left_out: pool.left_out.clone(),
    })
}

/// Why the first search was taken no further.
enum Stop {
    /// It found no more, or had all the additions allowed.
    Finished,
    /// It was still replacing additions with better ones.
    OutOfRounds,
}

/// Takes the searches forward in step, so that a budget cuts them all at the same depth.
fn advance(searches: &mut [&mut Search], max_terms: usize, monitor: &Monitor) -> Result<Stop, Interrupted> {
    let mut going: Vec<_> = (0..searches.len()).collect();
    // A round may drop terms as it adds one, so more rounds than terms are allowed.
    for round in 1..=max_terms.saturating_mul(2) {
        going.retain(|&index| searches[index].best.additions.len() < max_terms);
        if going.is_empty() {
            break;
        }
        monitor.stage(&format!("round {round}"), going.len());
        let improve = |&index: &usize| searches[index].improved().inspect(|_| monitor.step());
        let first = improve(&going[0])?;
        // With nothing to propose there is nothing to validate.
        if going[0] == 0 && first.is_none() && searches[0].best.additions.is_empty() {
            return Ok(Stop::Finished);
        }
        let rest = parallel::try_map(&going[1..], improve)?;
        let improved = going.into_iter().zip([first].into_iter().chain(rest));
        going =
            improved.filter_map(|(index, next)| next.map(|next| searches[index].best = next).map(|()| index)).collect();
    }
    Ok(if going.first() == Some(&0) { Stop::OutOfRounds } else { Stop::Finished })
}

/// Each addition's lines and values, and the scores of the model before and after it. Where the time has
/// run out, they come from quick refits of the search's own fit, `found`, and not from fits from scratch.
fn changes(
    pool: &Pool,
    additions: &[Addition],
    folds: &[Fold],
    found: Option<&Fitted>,
    settings: &Settings,
    monitor: &Monitor,
) -> Result<Vec<Change>> {
    if additions.is_empty() {
        return Ok(Vec::new());
    }
    let all = Selection::all(&pool.input.runs);
    let refitted = |count: usize| found?.changed(pool, additions[..count].to_vec(), &all);
    let scored = |count: usize| -> Result<_> {
        let predicted = match refitted(count) {
            Some(fitted) => fitted.revalidated(folds, REFIT_RUNS),
            None => Fitted::new(pool, additions[..count].to_vec(), settings, monitor)?.validated(folds),
        };
        Ok(score(&pool.input.runs.times, &predicted, &all, settings.tie))
    };
    let scores = parallel::try_map(0..=additions.len(), scored)?;
    let whole = match refitted(additions.len()) {
        Some(fitted) => fitted,
        None => {
            let mut fitted = Fitted::new(pool, additions.to_vec(), settings, monitor)?;
            fitted.values = fitted.try_fitter()?.fit_all(&all).0.values;
            fitted
        }
    };
    let change = |(index, addition): (usize, &Addition)| {
        let names = match addition {
            Addition::Term { name, .. } => vec![coefficient_of(name), threshold_of(name)],
            Addition::Split { coefficient: name, .. } | Addition::Factor { name, .. } => vec![name.clone()],
        };
        let fitted = whole.input.coefficients.iter().zip(&whole.values);
        let own = fitted.filter(|(coefficient, _)| names.contains(&coefficient.name.family));
        Ok(Change {
            lines: pool.edited(&additions[..=index])?.1,
            coefficients: own.map(|(coefficient, &value)| (coefficient.name.to_string(), value)).collect(),
            before: scores[index],
            after: scores[index + 1],
        })
    };
    additions.iter().enumerate().map(change).collect()
}
