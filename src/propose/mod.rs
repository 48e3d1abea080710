//! Searches for the terms that a model lacks. docs/propose.md describes the method.
//!
//! ```
//! use calibrate::propose::{Options, propose};
//! use calibrate::{DataSet, Manifest, Model, Settings, Table};
//!
//! let model = Model::parse(r#"
//!     format = 1
//!     name = "copy"
//!     measured = "cycles"
//!     predict = "bytes * c_byte"
//!     coefficients.c_byte = { prior = 1 }
//! "#, "copy.toml")?;
//! let row = |run: usize| format!("{},{},{}\n", 100 + 37 * run, run % 7, 200 + 74 * run + 90 * (run % 7));
//! let text = "bytes,hops,cycles\n".to_owned() + &(0..60).map(row).collect::<String>();
//! let table = Table::from_bytes("copies", text.into_bytes())?;
//! let data = DataSet::from_tables("copies", &[table.into()], &model, &Manifest::default())?;
//! let proposal = propose(&data, &Settings::default(), &Options::default(), &())?;
//! assert!(proposal.model.contains(r#"extra_1 = "c_extra_1 * hops""#));
//! # Ok::<(), calibrate::Error>(())
//! ```

mod addition;
mod beam;
mod columns;
mod leaks;
mod proposal;
mod refit;
mod screen;
mod search;

use std::time::{Duration, Instant};

use rayon::prelude::*;

pub use proposal::{Change, LeftOut, Method, Proposal, Reason, Unseen};

use self::addition::{Addition, coefficient_of, threshold_of};
use self::columns::Pool;
use self::refit::{Fitted, Fold};
use self::search::{NOTICEABLE, OutOfTime, Search};
use crate::assess::{Units, score};
use crate::fit::{Fitter, Selection};
use crate::{DataSet, Error, Progress, Result, Settings, stats, text};

/// With fewer runs, some to search, some to test and some to keep unseen are too few to say anything.
const LEAST_RUNS: usize = 12;
/// Up to this many runs, the whole search is repeated without each fold.
const MOST_REPEATED: usize = 2000;
/// The folds of that repetition, and of each change's own figures.
const FOLDS: usize = 6;
/// Of more runs, one problem in this many is held back from a single search.
const HELD_BACK: usize = 3;

/// What a search may use and spend.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The most additions to make; 10 by default.
    pub max_terms: usize,
    /// The time after which to stop searching, and to score what has been found.
    pub budget: Option<Duration>,
    /// Columns that no addition may read.
    pub ignore: Vec<String>,
    /// Columns that are known before a run, though they follow the time as if computed from it.
    pub allow: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self { max_terms: 10, budget: None, ignore: Vec::new(), allow: Vec::new() }
    }
}

/// Searches for additions to the data set's model that help on held-out problems.
pub fn propose(data: &DataSet, settings: &Settings, options: &Options, progress: &dyn Progress) -> Result<Proposal> {
    let deadline = options.budget.and_then(|budget| Instant::now().checked_add(budget));
    Fitter::new(data, settings)?;
    let pool = Pool::new(data, options, settings.seed)?;
    let units = Units::new(&pool.data, Selection::all(&pool.data));
    if pool.data.len() < LEAST_RUNS {
        let runs = text::counted(pool.data.len(), "distinct run");
        return Err(Error::data(format!("a search needs at least {LEAST_RUNS} runs, and there are {runs}"))
            .in_file(data.tables()[0].name())
            .with_remedy("Measure more; `calibrate suggest` chooses which."));
    }
    let deal = |count: usize| units.folds(count.min(units.count()), &mut stats::rng(settings.seed, "split", 0));
    let (method, unseen) = match pool.data.len() {
        ..=MOST_REPEATED => (Method::CrossValidated, deal(FOLDS)),
        _ => (Method::HeldBack, deal(HELD_BACK)[..1].to_vec()),
    };
    // The first search gives the proposal, and the last ones, a fold each, give its figures.
    let all = (method == Method::CrossValidated).then_some(&units.runs);
    let seen: Vec<_> = all.into_iter().chain(unseen.iter().map(|(seen, _)| seen)).collect();
    let mut searches =
        seen.into_par_iter().map(|runs| Search::new(&pool, runs, settings)).collect::<Result<Vec<_>>>()?;
    let out_of_time = advance(&mut searches, options.max_terms, deadline, progress).is_err();

    progress.stage("scoring", 1);
    let mut additions = searches[0].best.finished(&pool);
    let found = |search: &Search| if additions.is_empty() { Vec::new() } else { search.best.finished(&pool) };
    let by_fold: Vec<_> = searches[searches.len() - unseen.len()..].iter().map(found).collect();
    let held = units.runs.filter(|member| {
        unseen.iter().any(|(_, held)| held.0.binary_search_by_key(&member.run, |held| held.run).is_ok())
    });
    let scored = |by_fold: &[Vec<Addition>]| -> Result<_> {
        let mut pooled = vec![f64::NAN; pool.data.len()];
        for (additions, fold) in by_fold.iter().zip(&unseen) {
            let predicted = Fitted::new(&pool, additions.clone(), settings)?.validated(std::slice::from_ref(fold));
            fold.1.runs().for_each(|run| pooled[run] = predicted[run]);
        }
        Ok(score(&pool.data.times, &pooled, &held, settings.tie))
    };
    let (before, after) = (scored(&vec![Vec::new(); unseen.len()])?, scored(&by_fold)?);
    let helps = before.mape.zip(after.mape).is_some_and(|(before, after)| before - after >= NOTICEABLE);
    let withheld = if helps { 0 } else { std::mem::take(&mut additions).len() };
    let changes = changes(&pool, &additions, &deal(FOLDS), settings)?;
    progress.step();
    Ok(Proposal {
        name: data.name().to_owned(),
        changes,
        unseen: Unseen { method, unit: units.unit, runs: held.len(), folds: unseen.len(), before, after },
        withheld,
        out_of_time,
        model: pool.edited(&additions)?.0,
        left_out: pool.left_out.clone(),
    })
}

/// Takes the searches forward in step, so that a budget cuts them all at the same depth.
fn advance(
    searches: &mut [Search],
    max_terms: usize,
    deadline: Option<Instant>,
    progress: &dyn Progress,
) -> Result<(), OutOfTime> {
    let mut going: Vec<_> = (0..searches.len()).collect();
    // A round may drop terms as it adds one, so more rounds than terms are allowed.
    for round in 1..=max_terms.saturating_mul(2) {
        going.retain(|&index| searches[index].best.additions.len() < max_terms);
        if going.is_empty() {
            break;
        }
        progress.stage(&format!("round {round}"), going.len());
        let improve = |&index: &usize| searches[index].improved(deadline).inspect(|_| progress.step());
        let first = improve(&going[0])?;
        // With nothing to propose there is nothing to validate.
        if going[0] == 0 && first.is_none() && searches[0].best.additions.is_empty() {
            break;
        }
        let rest = going[1..].par_iter().map(improve).collect::<Result<Vec<_>, _>>()?;
        let improved = going.into_iter().zip([first].into_iter().chain(rest));
        going =
            improved.filter_map(|(index, next)| next.map(|next| searches[index].best = next).map(|()| index)).collect();
    }
    Ok(())
}

/// Each addition's lines and values, and the scores of the model before and after it.
fn changes(pool: &Pool, additions: &[Addition], folds: &[Fold], settings: &Settings) -> Result<Vec<Change>> {
    if additions.is_empty() {
        return Ok(Vec::new());
    }
    let all = Selection::all(&pool.data);
    let scored = |count: usize| {
        let predicted = Fitted::new(pool, additions[..count].to_vec(), settings)?.validated(folds);
        Ok(score(&pool.data.times, &predicted, &all, settings.tie))
    };
    let scores = (0..=additions.len()).into_par_iter().map(scored).collect::<Result<Vec<_>>>()?;
    let whole = Fitted::new(pool, additions.to_vec(), settings)?;
    let values = Fitter::new(&whole.data, settings)?.fit_all(&all).0.values;
    let change = |(index, addition): (usize, &Addition)| {
        let names = match addition {
            Addition::Term { name, .. } => vec![coefficient_of(name), threshold_of(name)],
            Addition::Split { coefficient, .. } => vec![coefficient.clone()],
        };
        let fitted = whole.data.coefficients.iter().zip(&values);
        let own = fitted.filter(|(coefficient, _)| names.iter().any(|name| coefficient.answers_to(name)));
        Ok(Change {
            lines: pool.edited(&additions[..=index])?.1,
            coefficients: own.map(|(coefficient, &value)| (coefficient.name.clone(), value)).collect(),
            before: scores[index],
            after: scores[index + 1],
        })
    };
    additions.iter().enumerate().map(change).collect()
}
