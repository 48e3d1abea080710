//! A data set as a table of problems by choices, with what became of each pair.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::split::Feature;
use crate::error::{Error, Result};
use crate::model::frame::{Frame, hash_of};
use crate::model::label::{are_numbers, keeps_digits, level_value};
use crate::read::candidates::Candidates;
use crate::read::dataset::DataSet;
use crate::read::default_rows::GroupDefault;
use crate::read::spliced::Splice;
use crate::read::time::Attempt;
use crate::runs::origin::Origin;
use crate::runs::selection::Selection;
use crate::stats;
use crate::text::{self, counted, same_name};
use crate::validation::cross_validation::Fold;
use crate::validation::units::{Unit, Units};

/// The most pairs of a problem and a choice, each of which is priced and held in memory for every fold.
const MOST_PAIRS: usize = 2_000_000;
/// The most columns of a group. The search for a split takes time as their square.
const MOST_COLUMNS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Outcome {
    Ran(f64),
    /// It failed, and never ran.
    Failed,
    /// It breaks `valid` or `where`.
    Invalid,
    /// Its row has no time.
    Untried,
    /// It has no row.
    Absent,
}

impl Outcome {
    pub fn time(self) -> Option<f64> {
        if let Self::Ran(time) = self { Some(time) } else { None }
    }

    pub fn cannot_run(self) -> bool {
        matches!(self, Self::Failed | Self::Invalid)
    }
}

pub(super) struct Grid {
    /// The group's columns. Problems are in the order of their hashes.
    pub features: Vec<Feature>,
    /// The values that ran on some problem, as the table spells them.
    pub choices: Vec<String>,
    /// Whether those are plain numbers.
    pub are_numbers: bool,
    /// For each problem, each choice's.
    pub outcomes: Vec<Vec<Outcome>>,
    /// The row to price for each pair, a problem at a time.
    pub rows: Vec<Splice>,
    /// Every row that has a time and a choice, with its problem and that choice.
    pub timed: Vec<(Origin, [usize; 2])>,
    /// The problem of every row.
    pub problems: HashMap<Origin, usize>,
    /// How many pairs have rows that differ in other columns, and the first one's place.
    pub several: Option<(usize, String)>,
    pub notes: Vec<String>,
}

impl Feature {
    /// One of a frame's columns of labels in some rows, as numbers if they all are.
    pub(super) fn of(name: &str, frame: &Frame, column: usize, rows: &[usize]) -> Self {
        let (levels, codes) = (&frame.levels[column], rows.iter().map(|&row| frame.values[column][row]));
        let (values, levels): (Vec<_>, Vec<_>) = match has_numbers(frame, column, rows) {
            true => (codes.map(|code| level_value(&levels[code as usize])).collect(), Vec::new()),
            false => (codes.collect(), levels.iter().map(|level| String::from_utf8_lossy(level).into()).collect()),
        };
        let varies = values.iter().any(|&value| value != values[0]);
        let is_size = levels.is_empty() && varies && values.iter().all(|&value| value > 0.0);
        Self { name: name.to_owned(), values, levels, is_size }
    }
}

/// The codes that a column of labels has in some rows, once each and in ascending order.
fn codes_in(frame: &Frame, column: usize, rows: &[usize]) -> Vec<usize> {
    Vec::from_iter(BTreeSet::from_iter(rows.iter().map(|&row| frame.values[column][row] as usize)))
}

fn is_number(level: &[u8]) -> bool {
    text::number(level).is_some_and(f64::is_finite)
}

/// Whether each of a column's labels in some rows is another number.
fn has_numbers(frame: &Frame, column: usize, rows: &[usize]) -> bool {
    let levels = Vec::from_iter(codes_in(frame, column, rows).into_iter().map(|code| &frame.levels[column][code]));
    levels.iter().all(|level| is_number(level)) && are_numbers(&levels)
}

/// The rows that have a number in each of the `keys` where the `timed` rows do, and the rest. A row of units, or a failure
/// that lacks its sizes, describes no problem, and must not make labels of the sizes.
fn with_and_without_sizes(frame: &Frame, keys: &[usize], timed: &[usize]) -> (Vec<usize>, Vec<usize>) {
    let by_level = |&key: &usize| (key, Vec::from_iter(frame.levels[key].iter().map(|level| is_number(level))));
    let sizes = Vec::from_iter(keys.iter().filter(|&&key| has_numbers(frame, key, timed)).map(by_level));
    (0..frame.rows).partition(|&row| sizes.iter().all(|(key, is_number)| is_number[frame.values[*key][row] as usize]))
}

impl Grid {
    pub fn read(data: &DataSet, choice: &str) -> Result<Self> {
        let group: Vec<_> = data.model().group.iter().map(|&at| data.model().columns[at].name.as_str()).collect();
        check_columns(data, &group, choice)?;
        let (all, column) = (data.labels(&[&group[..], &[choice]].concat())?, group.len());
        let (frame, runs, keys) = (&all.frame, data.runs(), Vec::from_iter(0..column));
        let run_of: HashMap<_, _> =
            (0..runs.len()).flat_map(|run| runs.repeats(run).iter().map(move |row| (row.origin, run))).collect();
        let time = |row: usize| all.attempts[row].time().filter(|_| run_of.contains_key(&all.origins[row]));
        let level = |row: usize| frame.values[column][row] as usize;
        let has_choice = |row: &usize| !frame.levels[column][level(*row)].is_empty();

        let timed = Vec::from_iter((0..frame.rows).filter(|&row| time(row).is_some()));
        let (rows, strays) = with_and_without_sizes(frame, &keys, &timed);
        // Codes order the problems, so they are counted without the strays' labels.
        let codes = Vec::from_iter(keys.iter().map(|&key| codes_in(frame, key, &rows)));
        let code = |key: usize, row: usize| codes[key].partition_point(|&own| own < frame.values[key][row] as usize);
        let problem_of = |row| hash_of(&keys, |key| code(key, row) as f64);

        // The fastest row stands for its problem or its choice, so that the order of the rows decides nothing.
        let rows = stats::sorted_by(rows, |&row| time(row).unwrap_or(f64::INFINITY));
        let (mut by_problem, mut by_choice) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for &row in &rows {
            by_problem.entry(problem_of(row)).or_default().push(row);
            if time(row).is_some() && all.is_valid[row] && has_choice(&row) {
                by_choice.entry(level(row)).or_default().push(row);
            }
        }
        check_size(data, choice, by_problem.len(), by_choice.len())?;
        let choice_of: HashMap<_, _> = by_choice.keys().copied().zip(0..).collect();
        let firsts: Vec<_> = by_choice.values().map(|rows| rows[0]).collect();
        let choices: Vec<_> = firsts.iter().map(|&row| all.spelling(row, column)).collect();

        let mut grid = Self {
            features: {
                let firsts: Vec<_> = by_problem.values().map(|rows| rows[0]).collect();
                keys.iter().map(|&key| Feature::of(group[key], frame, key, &firsts)).collect()
            },
            are_numbers: choices.iter().all(|choice| is_plain_number(choice)),
            choices,
            outcomes: Vec::new(),
            rows: Vec::new(),
            timed: Vec::new(),
            problems: HashMap::default(),
            several: None,
            notes: Vec::new(),
        };
        let mut several = Vec::new();
        for (problem, rows) in by_problem.values().enumerate() {
            let mut pairs = vec![Vec::new(); firsts.len()];
            for &row in rows {
                grid.problems.insert(all.origins[row], problem);
                if let Some(&choice) = choice_of.get(&level(row)) {
                    pairs[choice].push(row);
                    grid.timed.extend(time(row).map(|_| (all.origins[row], [problem, choice])));
                }
            }
            let mut outcomes = Vec::new();
            for (own, &other) in pairs.iter().zip(&firsts) {
                let mut by_run = BTreeMap::<_, Vec<_>>::new();
                for &row in own.iter().filter(|&&row| all.is_valid[row] && time(row).is_some()) {
                    by_run.entry(run_of[&all.origins[row]]).or_default().push(row);
                }
                several.extend((by_run.len() > 1).then(|| own[0]));
                let median =
                    |rows: &Vec<usize>| Some((stats::median(rows.iter().filter_map(|&row| time(row)))?, rows[0]));
                let fastest = by_run.values().filter_map(median).min_by(|a, b| a.0.total_cmp(&b.0));
                outcomes.push(fastest.map_or_else(|| without_time(&all, own), |(time, _)| Outcome::Ran(time)));
                grid.rows.push(match fastest.map(|(_, row)| row).or(own.first().copied()) {
                    Some(row) => Splice::Whole(all.origins[row]),
                    None => Splice::Of(all.origins[rows[0]], all.origins[other]),
                });
            }
            grid.outcomes.push(outcomes);
        }
        if !grid.outcomes.iter().any(|own| own.iter().filter(|&&outcome| outcome != Outcome::Absent).count() > 1) {
            return Err(Error::data(format!("no problem has rows for two values of `{choice}` that ever ran"))
                .in_file(data.table_names())
                .with_remedy(
                    "Give `--group` only the columns that describe a problem, and `--choice` the one that is chosen.",
                ));
        }

        let blank = rows.iter().filter(|row| !has_choice(row)).count();
        let never_ran = BTreeSet::from_iter(rows.iter().copied().filter(has_choice).map(level)).len() - firsts.len();
        let dropped = runs.dropped.0.iter().map(|(reason, (count, _))| format!("{count} {}", reason.key()));
        let notes = [
            (runs.dropped.total() > 0).then(|| format!("Rows that give no time: {}.", text::list(dropped, usize::MAX))),
            strays.first().map(|&first| {
                let (count, place) = (counted(strays.len(), "row"), all.place(first));
                format!("Left out {count} with no time, and no number in a size of the group, first at {place}.")
            }),
            (blank > 0).then(|| format!("`{choice}` is empty in {}, which cannot be chosen.", counted(blank, "row"))),
            (never_ran > 0).then(|| format!("Left out {} of `{choice}` that never ran.", counted(never_ran, "value"))),
        ];
        grid.several = several.iter().min().map(|&row| (several.len(), all.place(row)));
        grid.notes = notes.into_iter().flatten().collect();
        Ok(grid)
    }

    /// The problems on which some choice ran.
    pub fn measured(&self) -> Vec<usize> {
        (0..self.outcomes.len()).filter(|&at| self.outcomes[at].iter().any(|own| own.time().is_some())).collect()
    }

    /// The time of each problem's default, where it has just one.
    pub fn defaults(&self, data: &DataSet) -> Vec<Option<f64>> {
        let (runs, mut times) = (data.runs(), vec![None; self.outcomes.len()]);
        for (group, default) in data.group_runs().zip(data.defaults()) {
            let problem = self.problems.get(&runs.origin(group.start));
            if let (GroupDefault::One { time, .. }, Some(&problem)) = (default, problem) {
                times[problem] = Some(time);
            }
        }
        times
    }

    /// The runs of some problems, which are in ascending order.
    pub fn runs_of(&self, data: &DataSet, problems: &[usize]) -> Selection {
        let problem = |run: u32| self.problems.get(&data.runs().origin(run as usize));
        Selection::all(data.runs())
            .filter(|member| problem(member.run).is_some_and(|own| problems.binary_search(own).is_ok()))
    }

    /// Up to `splits` ways to divide some problems into folds, of their places among those. What a card's validation holds out
    /// together stays together.
    pub fn folds(&self, data: &DataSet, problems: &[usize], folds: usize, splits: usize, seed: u64) -> Vec<Vec<Fold>> {
        let units = Units::to_hold_out(data.model(), data.runs(), self.runs_of(data, problems));
        let holding = |held: Vec<usize>| {
            let (held, training) = (0..problems.len()).partition(|&at| held.binary_search(&problems[at]).is_ok());
            Fold { training, held }
        };
        let of_runs = |fold: Fold| {
            let held = fold.held.iter().map(|&run| self.problems[&data.runs().origin(run)]);
            holding(BTreeSet::from_iter(held).into_iter().collect())
        };
        let split =
            |split| units.folds(folds, &mut stats::rng(seed, "split", split)).into_iter().map(of_runs).collect();
        match units.count() {
            _ if problems.len() < 2 => Vec::new(),
            count if count < 2 || units.unit == Unit::Runs => {
                vec![
                    (0..folds.min(problems.len()))
                        .map(|at| holding(problems[at..].iter().step_by(folds).copied().collect()))
                        .collect(),
                ]
            }
            count => (0..if count <= folds { 1 } else { splits }).map(split).collect(),
        }
    }
}

/// What became of a pair whose `rows` have no time that counts.
fn without_time(all: &Candidates, rows: &[usize]) -> Outcome {
    match rows {
        [] => Outcome::Absent,
        _ if rows.iter().all(|&row| !all.is_valid[row]) => Outcome::Invalid,
        _ if rows.iter().any(|&row| all.attempts[row] == Attempt::Failed) => Outcome::Failed,
        _ => Outcome::Untried,
    }
}

/// Whether a number would stand for the text, as it would not for `007` or the version `3.10`.
fn is_plain_number(text: &str) -> bool {
    let is_plain = |number: f64| text == number.to_string() || text == format!("{number:?}");
    !keeps_digits(text.as_bytes()) && text.parse().is_ok_and(|number: f64| number.abs() < 1e15 && is_plain(number))
}

fn check_columns(data: &DataSet, group: &[&str], choice: &str) -> Result<()> {
    let measured = data.manifest().sources_of(data.manifest().measured_for(data.model()));
    let (message, remedy) = if group.is_empty() {
        ("the runs have no group".to_owned(), "Name the columns that describe a problem with `--group`.")
    } else if group.len() > MOST_COLUMNS {
        (format!("the group has {} columns, and the most is {MOST_COLUMNS}", group.len()), "Give `--group` fewer.")
    } else if group.iter().any(|name| same_name(name, choice)) {
        (format!("`{choice}` is both the choice and a column of the group"), "Give `--group` without it.")
    } else if measured.len() <= 2 && measured.iter().any(|name| same_name(name, choice)) {
        (format!("`{choice}` is the time"), "Give `--choice` the column that names each alternative.")
    } else {
        return Ok(());
    };
    Err(Error::usage(message).in_file(data.table_names()).with_remedy(remedy))
}

fn check_size(data: &DataSet, choice: &str, problems: usize, choices: usize) -> Result<()> {
    if problems.saturating_mul(choices) <= MOST_PAIRS {
        return Ok(());
    }
    let message =
        format!("{problems} problems by {choices} values of `{choice}` are over the limit of {MOST_PAIRS} pairs");
    Err(Error::data(message).in_file(data.table_names()).with_remedy("Keep fewer of either with `--where`."))
}
