//! Turns a data set's findings into text. Each message gives a symptom, its likely cause and what to do.

use indexmap::{IndexMap, IndexSet};

use super::{quality_wording, reading};
use crate::judge::detail::{FindingDetail, FlatSweep, SuspectRow};
use crate::judge::estimate::Estimate;
use crate::judge::finding::{Finding, Words};
use crate::judge::hardware::{Figure, HELD_BY, LEAST_RUNS, MODEL_MISSES, NEEDS_BOOTSTRAP};
use crate::judge::time_limit::TimeLimit;
use crate::model::coefficient::Coefficient;
use crate::predict::keep_default::unclear_defaults;
use crate::predict::warnings::unused_columns;
use crate::read::dataset::DataSet;
use crate::read::units::Unit;
use crate::runs::dropped::DropReason;
use crate::runs::names::Namer;
use crate::runs::origin::Origin;
use crate::text::{self, counted, figure, first_few, percent};

/// The coefficients that a message lists.
const MOST_COEFFICIENTS: usize = 16;
/// The terms that a remedy lists.
const MOST_IN_REMEDY: usize = 4;
/// The dropped rows whose lines a message lists, for each reason.
const MOST_LINES: usize = 10;

/// The findings in words, with those on how the tables were read, in the order of their kinds.
pub(super) fn findings(
    data: &DataSet,
    details: Vec<FindingDetail>,
    estimates: &[Estimate],
    figures: &IndexMap<String, Figure>,
) -> Vec<Finding> {
    let mut wording = Wording { data, estimates, figures, namer: data.input.namer() };
    let worded = |detail: FindingDetail| {
        let (words, origins) = (wording.words(&detail), origins(data, &detail));
        Finding::new(detail, words, origins.into_iter().map(|origin| data.runs().names.place(origin)))
    };
    let mut findings: Vec<_> = details.into_iter().chain(reading::findings(data)).map(worded).collect();
    findings.sort_by_key(|finding| finding.kind);
    findings
}

/// The rows that a finding is about.
pub(crate) fn origins(data: &DataSet, detail: &FindingDetail) -> Vec<Origin> {
    let rows_of = |runs: &[usize]| {
        runs.iter().flat_map(|&run| data.runs().repeats(run)).map(|row| row.origin).collect::<Vec<_>>()
    };
    match detail {
        FindingDetail::AbovePeak { rows } | FindingDetail::Outlier { rows, .. } => {
            rows.iter().map(|row| row.origin).collect()
        }
        FindingDetail::FlatResponse { sweeps } => sweeps.iter().flat_map(|sweep| rows_of(&sweep.runs)).collect(),
        FindingDetail::NoisyRepeats { runs } | FindingDetail::TimeLimit { runs, .. } => rows_of(runs),
        FindingDetail::Indistinguishable { pairs, .. } => rows_of(pairs.as_flattened()),
        FindingDetail::Dropped { .. } => unfiltered_drops(data).flat_map(|(_, _, origins)| origins).copied().collect(),
        FindingDetail::UnclearDefault { groups } => groups.iter().map(|&run| data.runs().origin(run)).collect(),
        FindingDetail::Unterminated { .. } => data.unterminated_rows(),
        _ => Vec::new(),
    }
}

/// Each reason but a filter, with its count and first rows.
fn unfiltered_drops(data: &DataSet) -> impl Iterator<Item = (DropReason, usize, &[Origin])> {
    let drops = data.runs().dropped.0.iter().filter(|(reason, _)| **reason != DropReason::Filtered);
    drops.map(|(&reason, (count, origins))| (reason, *count, &origins[..]))
}

/// The first of each run's rows, in their order.
fn one_for_each_run(rows: &[SuspectRow]) -> Vec<&SuspectRow> {
    let mut seen = foldhash::HashSet::default();
    rows.iter().filter(|row| seen.insert(row.run)).collect()
}

/// In words, the limit of an estimate that has just one.
fn one_sided_limit(estimate: &Estimate) -> Option<String> {
    match (estimate.low, estimate.high) {
        (Some(low), None) => Some(format!("is at least {}", figure(low))),
        (None, Some(high)) => Some(format!("is at most {}", figure(high))),
        _ => None,
    }
}

struct Wording<'d> {
    data: &'d DataSet,
    estimates: &'d [Estimate],
    figures: &'d IndexMap<String, Figure>,
    namer: Namer<'d>,
}

impl Wording<'_> {
    fn words(&mut self, detail: &FindingDetail) -> Words {
        match detail {
            FindingDetail::PoorFit { scores, held_out, without_outliers } => {
                quality_wording::poor_fit(scores, *held_out, without_outliers.as_ref())
            }
            FindingDetail::LackOfFit { pattern, trend, coefficient, values } => {
                quality_wording::lack_of_fit(pattern, trend.as_ref(), coefficient, *values)
            }
            FindingDetail::Disagreement { name, sides, fitted } => quality_wording::disagreement(name, sides, *fitted),
            FindingDetail::TooFewRuns { runs } => quality_wording::too_few_runs(*runs),
            FindingDetail::FewRuns { runs } => quality_wording::few_runs(*runs),
            FindingDetail::FewPairs { scores, single_groups } => quality_wording::few_pairs(scores, *single_groups),
            FindingDetail::FewProblems { problems } => quality_wording::few_problems(*problems),
            FindingDetail::NotConverged { stop } => Words::new(
                format!("The search {stop}, so better coefficients may exist"),
                "",
                "Give priors nearer the truth, or raise `--starts`.",
            ),
            FindingDetail::FarFromPriors { factor } => Words::new(
                format!("The fitted coefficients are typically {} times off their priors", figure(*factor)),
                "",
                "Check the units of the times and the columns; if they are right, update the priors.",
            ),
            FindingDetail::ContradictedPrior { coefficients } => self.contradicted_priors(coefficients),
            FindingDetail::AbovePeak { rows } => self.above_peak(rows),
            FindingDetail::FlatResponse { sweeps } => self.flat_response(sweeps),
            FindingDetail::TimeLimit { limit, expected_to_finish, .. } => self.time_limit(limit, *expected_to_finish),
            FindingDetail::CoarseTimer { step, runs } => Words::new(
                format!(
                    "The timer has a step of {}, which is 5% or more of the time of {}",
                    self.time(*step),
                    counted(*runs, "run")
                ),
                "",
                "The intervals allow for a step either way. Time many iterations together, or use a finer timer.",
            ),
            FindingDetail::NoisyRepeats { runs } => self.noisy_repeats(runs),
            FindingDetail::Outlier { rows, left_out } => self.outliers(rows, *left_out),
            FindingDetail::Indistinguishable { pairs, least_regret } => self.indistinguishable(pairs, *least_regret),
            FindingDetail::NoPairs { finest_key } => self.no_pairs(finest_key.as_deref()),
            FindingDetail::UnclearDefault { .. } => unclear_defaults(
                reading::unclear_defaults(self.data).each_ref().map(Vec::as_slice),
                |run| self.namer.group_of(run),
                "They are fitted, and not scored against a default. Flag one timed row in each, or its repeats.",
            ),
            FindingDetail::Dropped { counts } => self.dropped(counts.values().sum()),
            FindingDetail::Unterminated { .. } => Words::new(
                "The last line has no line end, so its last cell may be cut short",
                first_few(&self.data.unterminated_rows(), |&origin| self.data.runs().names.place(origin)),
                "It was read as it stands. Check it, then end the line.",
            ),
            FindingDetail::DefaultedColumn { pairs } => Words::new(
                "A header is much like the name of a missing column",
                first_few(pairs, |[column, header]| {
                    format!("`{column}` took its default, and the table has `{header}`")
                }),
                "If that is the same column, rename it or map it with `--column`.",
            ),
            FindingDetail::MixedUnits { column, units, mapping } => Words::new(
                format!("The column `{column}` mixes the units {}, and `number` drops them", text::names(units)),
                "",
                format!("Map it as {mapping} instead."),
            ),
            FindingDetail::SummaryRows { column, filter } => Words::new(
                format!("The column `{column}` marks some rows as a spread, and they were taken for times"),
                "",
                format!("Leave them out with `--where \"{filter}\"`."),
            ),
            FindingDetail::UnusedColumn { columns } => unused_columns(self.data.model(), columns),
            FindingDetail::EmptyCounters { columns } => Words::new(
                format!("No run has a value for {}, so the fit could not observe it", text::names(columns)),
                "",
                "Check its spelling against what the simulator prints.",
            ),
            FindingDetail::UndeterminedHardware { figures } => self.undetermined(figures),
            FindingDetail::Confounded { sets } => Words::new(
                format!("In {} of coefficients, only a combination is determined", counted(sets.len(), "set")),
                text::list(sets.iter().map(|set| format!("({})", text::names(set))), MOST_COEFFICIENTS),
                "Runs in which the quantities that they multiply vary independently would settle it; if they only ever appear together, `--fix` all but one.",
            ),
            FindingDetail::OneSided { coefficients } => self.one_sided(coefficients),
            FindingDetail::Unexercised { coefficients } => Words::new(
                "No run depends on some coefficients, so they stay at their priors",
                text::list(coefficients.iter().map(|name| format!("`{name}`")), MOST_COEFFICIENTS),
                format!("Runs {} would settle them.", self.that_exercise(coefficients)),
            ),
            FindingDetail::FormulaMisses { scores } => quality_wording::formula_misses(scores),
            FindingDetail::NoCorrection { corrected, formula } => {
                quality_wording::no_correction(corrected.as_ref(), formula)
            }
            FindingDetail::LeftOutColumns { columns, remedy } => quality_wording::left_out_columns(columns, remedy),
            FindingDetail::FarFromRuns { .. }
            | FindingDetail::OutOfRange { .. }
            | FindingDetail::UndeterminedTimes { .. }
            | FindingDetail::CannotRun { .. }
            | FindingDetail::UndeterminedChange { .. }
            | FindingDetail::UnmeasuredChange { .. }
            | FindingDetail::UnclearCount { .. }
            | FindingDetail::RejectedCard
            | FindingDetail::NewChip { .. }
            | FindingDetail::EditedCard => {
                unreachable!("these are of predictions, not of a data set")
            }
        }
    }

    /// A time, with its unit if the model names one.
    fn time(&self, time: f64) -> String {
        Unit::word_for_times(self.data.model()).map_or_else(|| figure(time), |unit| format!("{} {unit}", figure(time)))
    }

    /// The start of a sentence about some measurements. It counts runs, as the scores do.
    fn suspects_are(&self, rows: &[SuspectRow]) -> String {
        let (all, runs) = (self.data.runs(), one_for_each_run(rows));
        let repeats: usize = runs.iter().map(|row| all.repeats(row.run).len()).sum();
        let count = format!("{} of {}", runs.len(), counted(all.len(), "run"));
        match (rows.len() < repeats, runs.len() == 1) {
            (true, true) => format!("{count} has a repeat that is"),
            (true, false) => format!("{count} have a repeat that is"),
            (false, true) => format!("{count} is"),
            (false, false) => format!("{count} are"),
        }
    }

    /// A sentence that counts them as rows, where some runs were measured more than once.
    fn with_repeats(&self, rows: &[SuspectRow]) -> String {
        match self.data.runs().rows_timed() {
            all if all == self.data.runs().len() => String::new(),
            all => format!("Counting every repeat, that is {} of {all} rows. ", rows.len()),
        }
    }

    fn above_peak(&mut self, rows: &[SuspectRow]) -> Words {
        let symptom = format!("{} faster than the published peak allows", self.suspects_are(rows));
        let repeats = self.with_repeats(rows);
        let describe = |row: &&SuspectRow| {
            format!("{} at {} of it", self.namer.run(row.run), percent(row.expected / row.measured))
        };
        Words::new(
            symptom,
            first_few(&one_for_each_run(rows), describe),
            format!("{repeats}Check their labels, clock and units; a simulator that is not timed does this too."),
        )
    }

    fn flat_response(&mut self, sweeps: &[FlatSweep]) -> Words {
        let (model, all) = (self.data.model(), self.data.runs());
        let describe = |FlatSweep { column, runs }: &FlatSweep| {
            let (least, most) = all.time_range(runs);
            let sizes = text::list(runs.iter().filter_map(|&run| Some(all.frame.text(model.column(column)?, run))), 6);
            format!("{} takes {} to {} at `{column}` = {sizes}", self.namer.run(runs[0]), figure(least), figure(most))
        };
        Words::new(
            format!("In {}, the time does not move while the work doubles", counted(sweeps.len(), "sweep")),
            first_few(sweeps, describe),
            "Check that the timer covers the work, and leave such runs out with `where` if it does not.",
        )
    }

    fn time_limit(&self, limit: &TimeLimit, expected_to_finish: usize) -> Words {
        let times = limit.lower.iter().rev().map(|pile| pile.time).chain([limit.time]).map(|time| self.time(time));
        let (runs, time) = (self.data.runs().len(), times.collect::<Vec<_>>().join(" or "));
        let unexpected = match expected_to_finish {
            0 => String::new(),
            count => {
                format!(" The model expects {count} of them to finish well within it, so it may pick plans that hang.")
            }
        };
        Words::new(
            format!(
                "{} of {runs} runs were stopped at a time limit of about {time}, and are neither fitted nor scored",
                limit.runs
            ),
            "",
            format!(
                "Measure them again with a longer limit. If the times are real, add `--time-limit=false`.{unexpected}"
            ),
        )
    }

    fn noisy_repeats(&mut self, runs: &[usize]) -> Words {
        let advice = match &reading::columns_that_tell_repeats_apart(self.data, runs)[..] {
            [] => "No other column tells them apart: measure them again, or record what differed.".to_owned(),
            columns => format!(
                "The unread columns {} tell them apart: add one to `id` or to the model if it matters.",
                text::names(columns)
            ),
        };
        let describe = |&run: &usize| {
            let [fastest, slowest] = self.data.runs().extreme_repeats(run).map(|repeat| figure(repeat.time));
            format!("{} from {fastest} to {slowest}", self.namer.run(run))
        };
        let symptom = format!("The repeats of {} disagree, and are scored at their median", counted(runs.len(), "run"));
        Words::new(symptom, first_few(runs, describe), advice)
    }

    fn outliers(&mut self, rows: &[SuspectRow], left_out: usize) -> Words {
        let (symptom, repeats) = (format!("{} far from the fit", self.suspects_are(rows)), self.with_repeats(rows));
        let describe = |row: &&SuspectRow| {
            format!(
                "{} took {}, where the formula alone gives {}",
                self.namer.run(row.run),
                figure(row.measured),
                figure(row.expected)
            )
        };
        let left_out = match left_out {
            0 => String::new(),
            1 if one_for_each_run(rows).len() == 1 => "The fit left it out. ".to_owned(),
            all if all == one_for_each_run(rows).len() => "The fit left them out. ".to_owned(),
            some => format!("The fit left out {some} of them. "),
        };
        Words::new(
            symptom,
            first_few(&one_for_each_run(rows), describe),
            format!("{repeats}{left_out}Measure again; if the times hold, the model lacks a term."),
        )
    }

    fn indistinguishable(&mut self, pairs: &[[usize; 2]], least_regret: Option<f64>) -> Words {
        let times = self.data.times();
        let describe = |&[fastest, slowest]: &[usize; 2]| {
            let gap = percent(times[slowest] / times[fastest] - 1.0);
            format!("{} takes {gap} longer than {}", self.namer.alternative(slowest), self.namer.run(fastest))
        };
        Words::new(
            format!(
                "In {} of alternatives, the model sees the same quantities and the times differ",
                counted(pairs.len(), "set")
            ),
            first_few(pairs, describe),
            format!(
                "That is a regret of {} which no fit can remove. Give the model a column that tells them apart.",
                percent(least_regret)
            ),
        )
    }

    fn no_pairs(&self, finest_key: Option<&str>) -> Words {
        let model = self.data.model();
        let cause = match finest_key {
            Some(finest) => format!(
                "Every group has one run. The `group` key is likely too fine: `{finest}` has the most values, so try it without that"
            ),
            None => format!(
                "The times in every group tie. Either the `group` key holds the column that the alternatives differ in, or `{}` is not each run's own time",
                model.measured()
            ),
        };
        let key = text::names(model.group.iter().map(|&column| &model.columns[column].name));
        Words::new("Nothing can be ranked, so the fit uses error alone", "", format!("{cause}. The key is {key}."))
    }

    fn dropped(&self, total: usize) -> Words {
        let lines_in_table = |origins: &[Origin]| {
            let table = &self.data.bound.of(origins[0]).table;
            let lines = text::list(origins.iter().map(|origin| table.line_at(origin.position)), MOST_LINES);
            format!("{} {}{} {lines}", table.file_name(), table.line_noun(), if origins.len() > 1 { "s" } else { "" })
        };
        let describe = |(reason, count, origins): (DropReason, usize, &[Origin])| {
            let shown = &origins[..origins.len().min(MOST_LINES)];
            let places: Vec<_> = shown.chunk_by(|a, b| a.table == b.table).map(lines_in_table).collect();
            if let Some(names) = self.data.runs().dropped.1.get(&reason) {
                let all = places.into_iter().chain(names.iter().cloned());
                return format!("{count} with {} ({})", reason.description(), text::list(all, MOST_LINES));
            }
            let more = if count > shown.len() { format!(" and {} more", count - shown.len()) } else { String::new() };
            format!("{count} with {} ({}{more})", reason.description(), places.join("; "))
        };
        let reasons: Vec<_> = unfiltered_drops(self.data).map(describe).collect();
        let is_layout = |reason| matches!(reason, DropReason::Comment | DropReason::Note | DropReason::RepeatedHeader);
        let remedy = match unfiltered_drops(self.data).map(|(reason, ..)| reason).find(|&reason| !is_layout(reason)) {
            None => "Nothing needs doing, unless one of them is a run.",
            Some(DropReason::UnpricedDefault) => {
                "Their times still score the card. To price them too, give those columns a `default` in the model."
            }
            Some(DropReason::TotalWithoutRows | DropReason::RowWithoutTotal) => {
                "Give the rows and the totals the same values in the column that `--by` names."
            }
            Some(DropReason::ZeroWeight) => "Nothing needs doing, unless one of them should count.",
            Some(_) => "Measure again any that should have a time.",
        };
        Words::new(format!("Dropped {}", counted(total, "row")), reasons.join("; "), remedy)
    }

    fn undetermined(&self, names: &[String]) -> Words {
        let mut by_doubts = IndexMap::<_, Vec<_>>::new();
        for name in names {
            let Figure { doubts, fitted, .. } = &self.figures[name];
            by_doubts.entry(doubts.join(", and ")).or_default().push(format!("`{name}` fits at {}", figure(*fitted)));
        }
        let doubted: Vec<_> =
            by_doubts.iter().map(|(doubts, figures)| format!("{}, but {doubts}", text::list(figures, 8))).collect();
        let lacks_runs = names.iter().any(|name| self.figures[name].dominant_runs < LEAST_RUNS);
        let doubts = names.iter().flat_map(|name| &self.figures[name].doubts);
        let bounds: IndexSet<_> = doubts.filter_map(|doubt| doubt.strip_prefix(HELD_BY)).map(str::trim).collect();
        let remedy = if !bounds.is_empty() {
            let bounds = text::list(&bounds, 4);
            format!(
                "The runs push against {bounds}. Widen a bound that the hardware can pass, or else check the clock and the units."
            )
        } else if by_doubts.contains_key(MODEL_MISSES) {
            "A model that fits the runs would settle it.".to_owned()
        } else if lacks_runs {
            "Runs on a timed simulator or a chip, in which that term takes most of the time, would settle it."
                .to_owned()
        } else if by_doubts.contains_key(NEEDS_BOOTSTRAP) {
            "A full fit, which resamples the runs, may settle it.".to_owned()
        } else {
            "Its term already limits some runs, so check the peak and the clock. If they are right, a smaller error would settle it."
                .to_owned()
        };
        Words::new(
            format!("The runs do not determine {}", counted(names.len(), "hardware figure")),
            doubted.join("; "),
            format!("The card marks such a figure `Published` or `Modeled`. {remedy}"),
        )
    }

    /// The named coefficients, with their estimates.
    fn coefficients<'w>(&'w self, names: &'w [String]) -> impl Iterator<Item = (&'w Coefficient, &'w Estimate)> {
        let all = self.data.input.coefficients.iter().zip(self.estimates);
        all.filter(|(coefficient, _)| names.contains(&coefficient.name.to_string()))
    }

    fn contradicted_priors(&self, names: &[String]) -> Words {
        let describe = |(coefficient, estimate): (&Coefficient, &Estimate)| {
            let found = one_sided_limit(estimate).unwrap_or_else(|| format!("fits at {}", figure(estimate.value)));
            format!("`{}` {found} (prior {})", coefficient.name, figure(estimate.prior))
        };
        Words::new(
            format!("The runs contradict {}", counted(names.len(), "prior")),
            text::list(self.coefficients(names).map(describe), MOST_COEFFICIENTS),
            "The card follows the runs. Check the units of the columns involved; if they are right, update the model file or the manifest's `[coefficients]`.",
        )
    }

    fn one_sided(&self, names: &[String]) -> Words {
        let describe = |(coefficient, estimate): (&Coefficient, &Estimate)| {
            let limit = one_sided_limit(estimate).map(|limit| format!(" {limit}")).unwrap_or_default();
            let bound = match estimate.value {
                value if value == coefficient.min => " (on its lower bound)",
                value if value == coefficient.max => " (on its upper bound)",
                _ => "",
            };
            format!("`{}`{limit}{bound}", coefficient.name)
        };
        let (limited, unlimited): (Vec<_>, Vec<_>) =
            self.coefficients(names).partition(|(_, estimate)| estimate.low.or(estimate.high).is_some());
        let lists = [limited, unlimited].into_iter().filter(|list| !list.is_empty());
        let lists: Vec<_> = lists.map(|list| text::list(list.into_iter().map(describe), MOST_COEFFICIENTS)).collect();
        Words::new(
            format!(
                "For {}, the runs give only an upper or a lower limit, or neither",
                counted(names.len(), "coefficient")
            ),
            lists.join("; no limit was found for "),
            format!(
                "Runs that spend more of their time in {} would settle that{}.",
                self.their_terms(names),
                if self.data.model().has_formula() { "; the report says what to measure for each" } else { "" }
            ),
        )
    }

    /// What runs need for the coefficients to matter: their level, or where one has none, its term.
    fn that_exercise(&self, names: &[String]) -> String {
        let model = self.data.model();
        let level = |name: &String| {
            let name = model.coefficient_name(name)?;
            Some(format!("`{}={}`", model.file.coefficients[&name.family].split_by().join(","), name.level?))
        };
        let levels: IndexSet<_> = names.iter().filter_map(level).collect();
        let rest: Vec<_> = names.iter().filter(|name| level(name).is_none()).cloned().collect();
        let needs = [
            (!levels.is_empty()).then(|| format!("at {}", text::list(&levels, MOST_IN_REMEDY))),
            (!rest.is_empty()).then(|| format!("that exercise {}", self.their_terms(&rest))),
        ];
        needs.into_iter().flatten().collect::<Vec<_>>().join(", and runs ")
    }

    /// The first term that reads each coefficient.
    fn their_terms(&self, names: &[String]) -> String {
        let first_reader = |(coefficient, _): (&Coefficient, _)| {
            let mut terms = self.data.model().terms.iter();
            terms.find(|term| term.formula.expr.names().any(|name| name == coefficient.name.family))
        };
        let terms: IndexSet<_> = self.coefficients(names).filter_map(first_reader).map(|term| &term.name).collect();
        if terms.is_empty() {
            "their terms".to_owned()
        } else {
            text::list(terms.iter().map(|term| format!("`{term}`")), MOST_IN_REMEDY)
        }
    }
}
