//! Compares each build with the one before it.

use indexmap::IndexMap;

use super::builds::Build;
use super::formula::Formula;
use super::observations::Observations;
use super::outcome::{Cause, Compared, Counts, Drift, Step, Suspect, Verdict};
use super::pairs::Pairs;
use super::regions::Search;
use super::regression::{huber, problems};
use super::suspects::Explanation;
use crate::card::fields::Card;
use crate::diff::comparison::{TOLERANCE, check_tolerance};
use crate::error::{Error, Result};
use crate::progress::{Monitor, Progress};
use crate::runs::names::Namer;
use crate::validation::units::LEAST_PROBLEMS;
use crate::{stats, text};

/// The chance of a false alarm that each of the three tests may take: of coefficients, of regions and of single runs. It is
/// divided among the steps, the data sets and the candidates, as Bonferroni does, so all together stay under 1 in 20.
const FALSE_ALARMS: f64 = 0.015;
/// Coefficients explain a move if they explain this share of what regions do, and this share of what single runs surely moved.
/// With half of that, they explain a part.
const OF_REGIONS: f64 = 0.75;
const OF_SINGLE_RUNS: f64 = 0.2;
/// Single runs are judged by Student's t with this freedom, since the noise of timers has heavy tails.
const HEAVY_TAILS: f64 = 4.0;
const MOST_SINGLE_RUNS: usize = 10;
/// A column that explains this share of which build a run is of can hide a move.
const CONFOUNDING: f64 = 0.5;

/// How to compare builds, beside the settings in their manifests.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// A coefficient or a region that changed by no more than this fraction has not moved.
    pub tolerance: f64,
    /// A card whose constants are the priors. Read the runs with [`Card::offering_model`].
    pub start: Option<Card>,
}

impl Default for Options {
    fn default() -> Self {
        Self { tolerance: TOLERANCE, start: None }
    }
}

/// Says what moved from each of `builds` to the next. `progress` may cancel it.
///
/// ```
/// use calibrate::drift::{Build, Options, drift};
/// use calibrate::{Columns, DataSet, Manifest, Model};
///
/// let model = "name = 'copy'\nmeasured = 't'\npredict = 'launch + c * bytes'\n[coefficients]\nlaunch.prior = 1\nc.prior = 1";
/// let build = |name, launch: f64| {
///     let bytes: Vec<f64> = (1..=20).map(|step| f64::from(step * step)).collect();
///     let times: Vec<f64> = bytes.iter().map(|bytes| launch + 0.3 * bytes).collect();
///     let columns = Columns::new().with("bytes", bytes)?.with("t", times)?;
///     DataSet::from_columns(name, columns, &Model::parse(model, "copy")?, &Manifest::default()).map(|data| Build::new(name, data))
/// };
/// let found = drift(&[build("monday", 50.0)?, build("tuesday", 60.0)?], &Options::default(), &())?;
/// let suspect = &found.steps[0].suspects[0];
/// assert!(suspect.name == "launch" && (suspect.change.factor - 1.2).abs() < 0.001);
/// # Ok::<(), calibrate::Error>(())
/// ```
pub fn drift(builds: &[Build], options: &Options, progress: &dyn Progress) -> Result<Drift> {
    check_tolerance(options.tolerance)?;
    if builds.len() < 2 {
        return Err(Error::usage("it takes at least two builds to see what moved")
            .with_remedy("Name each build's table or directory, the oldest first."));
    }
    for data in builds.iter().flat_map(|build| &build.parts).map(|part| &part.data) {
        data.check_no_totals("comparing builds")?;
        data.manifest().fit.settings().check()?;
        data.model().check_prices()?;
        data.check_times()?;
        data.check_repeats(data.outline.is_some() || data.manifest().fit.settings().correct)?;
    }
    let (monitor, level) = (Monitor::new(progress), FALSE_ALARMS / (builds.len() - 1) as f64);
    let steps: Vec<_> =
        (1..builds.len()).map(|to| step(builds, to, level, options, &monitor)).collect::<Result<_>>()?;
    Ok(Drift { moved: steps.iter().any(|step| step.moved), steps })
}

fn step(builds: &[Build], to: usize, level: f64, options: &Options, monitor: &Monitor) -> Result<Step> {
    let (old, new) = (&builds[to - 1], &builds[to]);
    let mut step = Step { from: old.name.clone(), to: new.name.clone(), ..Step::default() };
    for (own, other) in [(old, new), (new, old)] {
        let alone = own.parts.iter().filter(|part| other.match_of(part, own).is_none());
        let why = |runs| format!("only {} has it, with {}", own.name, text::counted(runs, "run"));
        step.not_compared.extend(alone.map(|part| (part.full_name(), why(part.data.times().len()))));
    }
    let mut data_sets = IndexMap::<_, Vec<_>>::new();
    for (before, after) in new.parts.iter().filter_map(|part| Some((old.match_of(part, new)?, part))) {
        // A data set keeps its first name, whatever its later tables are called.
        let first = builds.iter().find_map(|build| build.match_of(after, new)).unwrap_or(after);
        data_sets.entry(first.name()).or_default().push(Pairs::new(first, [&before.data, &after.data])?);
    }
    monitor.stage(&new.name, data_sets.len());
    let (start, level) = (options.start.as_ref(), level / data_sets.len() as f64);
    for (name, kinds) in data_sets {
        let formula = Formula { start, settings: &kinds[0].builds[1].manifest().fit.settings(), monitor };
        match compare(&name, &kinds, &Observations::new(&kinds, &formula)?, level, options.tolerance, &mut step) {
            Some(compared) => step.data_sets.push(compared),
            None => drop(step.not_compared.insert(name, "it has too few runs to tell a move from noise".to_owned())),
        }
        monitor.step();
    }
    if step.data_sets.is_empty() {
        let reasons = text::list(step.not_compared.iter().map(|(name, why)| format!("`{name}`: {why}")), 4);
        return Err(Error::data(format!("nothing can be compared with {}: {reasons}", old.name))
            .in_file(&new.name)
            .with_remedy(format!(
                "Measure the same {LEAST_PROBLEMS} or more runs on both, or repeat each, in folders of the same names."
            )));
    }
    step.moved = step.data_sets.iter().any(|compared| compared.moved);
    step.suspects.sort_by_key(|suspect| suspect.verdict);
    // A coefficient may be an alternative to several movers.
    let mut listed = foldhash::HashSet::default();
    step.suspects.retain(|suspect| listed.insert((suspect.data_set.clone(), suspect.name.clone())));
    Ok(step)
}

/// Adds a data set's suspects and regions to the step; `None` if its runs are too few.
fn compare(
    name: &str,
    kinds: &[Pairs],
    observations: &Observations,
    level: f64,
    tolerance: f64,
    step: &mut Step,
) -> Option<Compared> {
    let all = &observations.all;
    let of_kinds = || all.chunk_by(|a, b| a.kind == b.kind).map(|own| (&kinds[own[0].kind], own));
    let singles = Vec::from_iter(kinds.iter().map(|pairs| single_runs(pairs, level / kinds.len() as f64, tolerance)));
    let is_plain = |pairs: &Pairs| pairs.agree_but_for_rounding() || !pairs.with_known_noise().is_empty();
    if problems(all).count() < LEAST_PROBLEMS && !kinds.iter().all(is_plain) {
        return None;
    }
    let search = |pairs| Search { pairs, level: level / kinds.len() as f64, tolerance: libm::log1p(tolerance) };
    let regions: IndexMap<_, _> = of_kinds().map(|(pairs, own)| (own[0].kind, search(pairs).run(own))).collect();
    let sure = Vec::from_iter((0..all.len()).filter(|&at| singles[all[at].kind].binary_search(&all[at].run).is_ok()));
    let explanation = Explanation::new(observations, level, tolerance, !sure.is_empty());

    let by_regions: f64 = regions.values().map(|own| own.gain).sum();
    let by_singles: f64 = sure.iter().map(|&at| huber(all[at].residual(0.0))).sum();
    let enough = f64::max(OF_REGIONS * by_regions, OF_SINGLE_RUNS * by_singles);
    let is_enough = explanation.gain() >= enough;
    let cause = match explanation.moved() {
        [false, false] if sure.is_empty() && regions.values().all(|own| own.moved.is_empty()) => None,
        [true, false] if is_enough && !regions.values().any(|own| own.is_split) => Some(Cause::Clock),
        [true, true] if is_enough => Some(Cause::ClockAndCoefficients),
        [false, true] if is_enough => Some(Cause::Coefficients),
        _ if kinds[0].outline.is_some() => Some(Cause::NoFormula),
        _ => Some(Cause::Unexplained),
    };
    let is_explained = !matches!(cause, None | Some(Cause::NoFormula | Cause::Unexplained));
    let (suspects, clock) = match cause {
        None => (explanation.hints(name), None),
        _ if is_explained => explanation.suspects(name),
        _ if explanation.gain() > enough / 2.0 => {
            let partial = |own: Suspect| Suspect { verdict: Verdict::Partial, instead_of: None, ..own };
            (explanation.suspects(name).0.into_iter().map(partial).collect(), None)
        }
        _ => Default::default(),
    };

    // A run is named if it is in no region, and the suspects account for under half of its change.
    let (fitted, mut namers) = (explanation.fitted(), Vec::from_iter(kinds.iter().map(|pairs| pairs.input.namer())));
    let in_regions: foldhash::HashSet<_> =
        regions.iter().flat_map(|(&kind, own)| own.runs.iter().map(move |&run| (kind, run))).collect();
    let is_left = |&at: &usize| {
        !(in_regions.contains(&(all[at].kind, all[at].run)) || is_explained && fitted[at] / all[at].change > 0.5)
    };
    let left = stats::sorted_by(sure.into_iter().filter(is_left), |&at| -all[at].change.abs());
    let named =
        |at: usize| (name_of(&mut namers[all[at].kind], all[at].run), stats::rounded(libm::exp(all[at].change)));

    let mut runs = Counts::default();
    kinds.iter().for_each(|pairs| pairs.count(&mut runs));
    let compared = Compared {
        name: name.to_owned(),
        moved: cause.is_some(),
        cause,
        times: explanation.times()?,
        clock,
        runs,
        scatter: stats::median(all.iter().filter(|own| own.side == 0.0).map(|own| own.change.abs())).map(libm::expm1),
        more_single_runs: left.len().saturating_sub(MOST_SINGLE_RUNS),
        single_runs: left.into_iter().take(MOST_SINGLE_RUNS).map(named).collect(),
        confounded_with: observations
            .imbalance
            .clone()
            .filter(|(_, share)| *share > CONFOUNDING && runs.paired < runs.added)
            .map(|(column, _)| column),
        coefficients: explanation.coefficients(is_explained),
    };
    step.suspects.extend(suspects);
    step.regions.extend(regions.into_values().flat_map(|own| own.moved));
    Some(compared)
}

/// By its values, since a line would follow the order of the rows.
fn name_of(namer: &mut Namer, run: usize) -> String {
    let parts = [namer.name(run).unwrap_or_default(), namer.group_of(run)];
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(", ")
}

/// The pairs, in order, that moved by far more than their own noise, and than other pairs scatter.
fn single_runs(pairs: &Pairs, level: f64, tolerance: f64) -> Vec<usize> {
    let known = pairs.with_known_noise();
    let centre = stats::median(known.iter().map(|&(_, change, _)| change)).unwrap_or(0.0);
    let deviations = Vec::from_iter(known.iter().map(|(_, change, _)| change - centre));
    let scatter = if known.len() < LEAST_PROBLEMS { 0.0 } else { stats::robust_spread(&deviations) };
    let has_moved = |&&(_, change, error): &&(usize, f64, f64)| {
        change.abs() > libm::log1p(tolerance)
            && stats::t_tail(change / error.max(scatter), HEAVY_TAILS) * (known.len() as f64) < level
    };
    known.iter().filter(has_moved).map(|&(run, ..)| run).collect()
}
