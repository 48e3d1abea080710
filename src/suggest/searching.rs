//! Chooses by a Gaussian process, which a formula and another chip's card guide where there are any.

use foldhash::HashMap;
use indexmap::IndexSet;

use super::goal::Goal;
use super::pool::Pool;
use super::posterior::CoefficientPosterior;
use super::request::Request;
use crate::card::fields::Card;
use crate::error::Result;
use crate::learn::surrogate::space::{Space, compressed};
use crate::learn::surrogate::state::{SearchState, Why};
use crate::learn::surrogate::{improvement, uncertainty};
use crate::read::candidates::Candidates;
use crate::read::manifest::Manifest;
use crate::text::percent;

/// Rows past this many only fill the batch, since each choice costs more than the one before.
const MOST_CHOICES: usize = 500;
/// The most coefficients whose doubt the process allows for.
const MOST_TRENDS: usize = 32;
/// That doubt is this share of each prior's spread, since the gaps that it moves are compressed.
const PRIOR_SHARE: f64 = 0.5;

/// Rows of the pool, each with its reason. `start` holds another card's log time for each row.
pub(super) fn choose(
    pool: &Pool,
    posterior: Option<&CoefficientPosterior>,
    start: Option<Vec<f64>>,
    request: &Request,
) -> Vec<(usize, String)> {
    // Numbered in the pool's own random order, which no table's order affects.
    let listed = pool.open.iter().copied().chain(pool.runs()).chain(0..pool.frame.rows);
    let numbers: IndexSet<_, foldhash::fast::RandomState> = listed.map(|row| pool.groups[row]).collect();
    let groups = pool.groups.iter().map(|group| numbers.get_index_of(group).expect("all are listed")).collect();
    let mut space = Space::new(&pool.quantities(), groups);
    let mut guides = Vec::from_iter(start);
    if let Some(posterior) = posterior {
        let at_fit = posterior.at(&posterior.fitted, &(0..pool.frame.rows).collect::<Vec<_>>());
        // The formula was fitted to these very runs, so agreeing with them does not make it sure elsewhere.
        let prior = posterior.prior();
        let trends = at_fit.slopes.row_iter().zip(&prior).take(MOST_TRENDS);
        space.trends.extend(
            trends.map(|(slopes, variance)| slopes.iter().map(|slope| PRIOR_SHARE * variance.sqrt() * slope).collect()),
        );
        guides.push(at_fit.logs);
    }
    space.guide_by(&guides, if request.aim.goal == Goal::Best { compressed } else { std::convert::identity });

    let timed: Vec<_> = pool.timed.iter().map(|&(row, time)| (row, libm::log(time))).collect();
    let Pool { failed, pending, open, risks, .. } = pool;
    let standing = SearchState { space: &space, timed: &timed, failed, pending, open, risks };
    let chosen = match request.aim.goal {
        Goal::Best => improvement::choose(&standing, request.count.min(MOST_CHOICES)),
        Goal::Card => uncertainty::choose(&standing, request.count.min(MOST_CHOICES)),
    };
    chosen.into_iter().map(|(row, why)| (row, reason(why))).collect()
}

fn reason(why: Why) -> String {
    match why {
        Why::Random => "a random first run".to_owned(),
        Why::FirstOfGroup => "may be the fastest of a group that has no run".to_owned(),
        Why::MayImprove(chance) => format!("{} chance to beat its group's best so far", percent(chance)),
        Why::Unsure(spread) => format!("its time is uncertain by about {}", percent(libm::expm1(spread))),
    }
}

/// The log time that another card predicts for each row of the pool, where it has one.
pub(super) fn predicted_by(
    card: &Card,
    pool: &Pool,
    [candidates, runs]: [&Candidates; 2],
    manifest: &Manifest,
) -> Result<Vec<f64>> {
    let mut flags = Manifest::default();
    (flags.columns, flags.decimal) = (manifest.columns.clone(), manifest.decimal);
    let mut logs = HashMap::default();
    for (first, rows) in [(0, candidates), (candidates.frame.rows, runs)] {
        for (table, binding) in (0..).zip(&rows.bound.0) {
            let (predictor, priced) = match card.predictor_for(&binding.table, &flags) {
                Ok(read) => read,
                // A table of runs may have rows that cannot be priced. The candidates then stand for its others.
                Err(_) if first > 0 => continue,
                Err(error) => return Err(error),
            };
            let times: HashMap<_, _> = priced
                .origins
                .iter()
                .map(|origin| (origin.position, origin.block))
                .zip(predictor.times(&priced.frame))
                .collect();
            for (row, origin) in (first..).zip(&rows.origins).filter(|(_, origin)| origin.table == table) {
                logs.extend(
                    times.get(&(origin.position, origin.block)).map(|&time| (pool.identities[row], libm::log(time))),
                );
            }
        }
    }
    Ok(pool.identities.iter().map(|identity| logs.get(identity).copied().unwrap_or(f64::NAN)).collect())
}
