//! Makes a chooser from a data set, and scores the whole procedure on held-out problems.

use std::fmt::{self, Display};

use serde::Serialize;

use super::grid::{Grid, Outcome};
use super::keep::keep;
use super::orders::{Orders, Problems, TreeLearner};
use super::pricing::Pricing;
use super::regrets::{CANNOT_RUN, Reading, Regrets};
use super::scores::{HeldOut, Pick};
use super::tree::Tree;
use super::validity::Validity;
use crate::error::{Error, Result};
use crate::export::Language;
use crate::export::chooser::Decision;
use crate::judge::validate::FOLDS;
use crate::progress::{Monitor, Progress};
use crate::read::dataset::DataSet;
use crate::read::spliced::Spliced;
use crate::settings::Settings;
use crate::tabulate::csv_writer;
use crate::text::{counted, names, percent};
use crate::validation::comparison::NOTICEABLE_LOSS;
use crate::validation::cross_validation::{Fold, cross_validate};
use crate::validation::score::ranking_key;
use crate::{parallel, stats};

/// The most leaves, and the most choices to keep.
const MOST: usize = 1024;
/// Splits are added until they have held out this many problems in all, up to this many.
const PROBLEMS_TO_HOLD_OUT: usize = 240;
const MOST_SPLITS: usize = 3;

/// What to make.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
#[non_exhaustive]
pub struct Options {
    /// The column whose value is chosen, such as the kernel's name.
    #[cfg_attr(feature = "cli", arg(long, value_name = "COLUMN"))]
    pub choice: String,
    /// The language to write.
    #[cfg_attr(
        feature = "cli",
        arg(long, value_name = "LANGUAGE", ignore_case = true, required_unless_present = "keep")
    )]
    pub to: Option<Language>,
    /// The most leaves that the tree may have.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", default_value_t = Self::LEAVES))]
    pub leaves: usize,
    /// Instead of a tree, print as CSV the K choices that together serve all the problems best.
    #[cfg_attr(feature = "cli", arg(long, value_name = "K"))]
    pub keep: Option<usize>,
}

impl Options {
    /// The default for [`Options::leaves`].
    pub const LEAVES: usize = 64;

    /// For a tree that chooses a value of this column. Set [`Options::to`] or [`Options::keep`] too.
    pub fn new(choice: &str) -> Self {
        Self { choice: choice.to_owned(), to: None, leaves: Self::LEAVES, keep: None }
    }

    /// Refuses a size that is out of range, and options that ask for nothing.
    pub fn check(&self) -> Result<()> {
        for (flag, count) in [("--leaves", self.leaves), ("--keep", self.keep.unwrap_or(1))] {
            if !(1..=MOST).contains(&count) {
                return Err(Error::usage(format!("`{flag}` is {count}"))
                    .with_remedy(format!("Give a number from 1 to {MOST}.")));
            }
        }
        match (self.to, self.keep) {
            (None, None) => Err(Error::usage("there is nothing to make").with_remedy("Give `--to` or `--keep`.")),
            _ => Ok(()),
        }
    }
}

/// A tree as source, or the choices to keep. It displays as its figures.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Chooser {
    /// The data set's name.
    pub name: String,
    /// The columns that describe a problem.
    pub group: Vec<String>,
    /// The column whose value is chosen.
    pub choice: String,
    /// The problems on which some choice ran.
    pub problems: usize,
    /// The values that ran on some problem.
    pub choices: usize,
    /// The tree's leaves.
    pub leaves: Option<usize>,
    /// The values to keep, each the one that adds most to those before it.
    pub kept: Option<Vec<String>>,
    /// The mean regret on the very problems that it was made from, which flatters it.
    pub fitted_regret: f64,
    /// `None` for quick settings, or a single problem.
    pub held_out: Option<HeldOut>,
    /// What was left out or assumed.
    pub notes: Vec<String>,
    /// The tree's source, or the values to keep as CSV.
    pub source: String,
}

/// Learns to choose among each group's alternatives. `progress` may cancel it.
///
/// ```
/// use calibrate::chooser::{Options, chooser};
/// use calibrate::{Manifest, Settings, Source};
///
/// let data = Source::folder("measurements/scalesim-systolic".as_ref())?.load(&Manifest::default())?.remove(0)?;
/// let mut options = Options::new("tile_m");
/// options.keep = Some(2);
/// assert_eq!(chooser(&data, &Settings::quick(), &options, &())?.kept.unwrap().len(), 2);
/// # Ok::<(), calibrate::Error>(())
/// ```
pub fn chooser(data: &DataSet, settings: &Settings, options: &Options, progress: &dyn Progress) -> Result<Chooser> {
    settings.check().and(options.check()).and(data.check_no_totals("a chooser"))?;
    let (monitor, choice) = (&Monitor::new(progress), options.choice.trim().trim_matches('`'));
    let mut grid = Grid::read(data, choice)?;
    let own = Pricing::new(data, &grid, settings)?;
    let count = grid.choices.len();
    own.spliced.invalid.iter().for_each(|pair| grid.outcomes[pair / count][pair % count] = Outcome::Invalid);
    let has = |outcome: Outcome| grid.outcomes.iter().flatten().any(|&own| own == outcome);
    let (has_absent, has_invalid) = (has(Outcome::Absent), has(Outcome::Invalid));
    let needs_cards = has_absent || has(Outcome::Untried) || has(Outcome::Failed);

    // A row that was never written down lacks what neither its problem nor its choice determines.
    let lacking = Some(&own.spliced.undetermined).filter(|lacking| has_absent && !lacking.is_empty());
    let inputs = || own.spliced.determined.iter().cloned().chain([choice.to_owned()]).collect();
    let (plain, corrected) = (lacking.map(|_| data.to_draft_from(inputs())).transpose()?, &mut settings.clone());
    corrected.correct = true;
    let second = plain.as_ref().map(|plain| Pricing::new(plain, &grid, corrected)).transpose()?;
    let validity = Validity::new(data, &grid);
    let reading =
        Reading { skips_invalid: validity.is_some(), extrapolates: data.outline.is_none() && plain.is_none() };
    let problems = Problems(grid.measured());
    if problems.0.is_empty() {
        return Err(Error::data("no run meets `valid`").in_file(data.table_names()).with_remedy("Correct `valid`."));
    }
    let Spliced { undetermined, beside_group, .. } = &own.spliced;
    let differing = if undetermined.is_empty() { "other columns".to_owned() } else { names(undetermined) };
    let notes = [
        grid.several.as_ref().map(|(count, place)| format!(
            "Rows of one problem and one `{choice}` differ in {differing}, in {}, first at {place}. The fastest counts, as if that \
             were tuned too. Add to `--group` whatever describes the problem.",
            counted(*count, "case")
        )),
        lacking.map(|lacking| format!(
            "The card reads {}, which neither the problem nor the choice determines. So a card that is drafted from the other \
             columns prices what has no row. To use your own, list such rows with an empty time.",
            names(lacking)
        )),
        (has_invalid && validity.is_none() && options.keep.is_none()).then(|| {
            "The source cannot test `valid` or `where` itself, so it follows them only on the problems that are listed.".to_owned()
        }),
        Some(grid.outcomes.len() - problems.0.len())
            .filter(|&count| count > 0)
            .map(|count| format!("No choice ran on {}, which no figure counts.", counted(count, "problem"))),
    ];
    let notes = std::mem::take(&mut grid.notes).into_iter().chain(notes.into_iter().flatten()).collect();

    let cards = Vec::from_iter([&own].into_iter().chain(&second));
    let learner = ChooserLearner { data, grid: &grid, cards, reading, settings, options, monitor };
    let splits = if settings.quick { Vec::new() } else { learner.folds(&problems, settings.splits) };
    monitor.stage("choosing", learner.cards.len() * (1 + splits.concat().len()));
    let (learned, held_out) = rayon::join(
        || learner.learn(&problems, needs_cards),
        || cross_validate(&problems, &splits, |training| Ok(learner.picks(&learner.learn(&training, true)?))),
    );
    let (learned, folds) = (learned?, held_out?.splits);
    let (tree, fitted) = (&learned.tree, learner.picks(&learned));
    monitor.check()?;
    let picks =
        folds.iter().flatten().flat_map(|(held, picks)| held.iter().map(|&at| (problems.0[at], picks[problems.0[at]])));
    let picks: Vec<_> = picks.collect();

    let mut chooser = Chooser {
        name: data.name().to_owned(),
        group: grid.features.iter().map(|feature| feature.name.clone()).collect(),
        choice: choice.to_owned(),
        problems: problems.0.len(),
        choices: count,
        leaves: options.keep.is_none().then(|| tree.leaves()),
        kept: options.keep.map(|_| tree.leaf(&[], 0).iter().map(|&choice| grid.choices[choice].clone()).collect()),
        fitted_regret: stats::mean(problems.0.iter().map(|&problem| fitted[problem][0].regret)).unwrap_or(0.0),
        held_out: (!picks.is_empty()).then(|| HeldOut::new(&grid, &picks, splits.len(), &grid.defaults(data))),
        notes,
        source: String::new(),
    };
    let is_behind = |own: &HeldOut| own.chooser.regret - own.card.regret > NOTICEABLE_LOSS;
    if options.keep.is_none() && !beside_group.is_empty() && chooser.held_out.as_ref().is_some_and(is_behind) {
        let columns = names(beside_group);
        chooser
            .notes
            .push(format!("The card also reads {columns}, which the tree can test only as part of `--group`."));
    }
    chooser.source = match (&chooser.kept, options.to) {
        (None, Some(language)) => {
            let (tree, exceptions) = with_exceptions(&grid, tree, reading);
            let (features, choices, validity) = (&grid.features[..], &grid.choices[..], validity.as_ref());
            let decision = Decision { features, choices, are_numbers: grid.are_numbers, tree, exceptions, validity };
            decision.source(language, &format!("{} {choice}", data.name()), &chooser.to_string())
        }
        (kept, _) => {
            let mut writer = csv_writer(Vec::new());
            let mut rows = [&chooser.choice].into_iter().chain(kept.iter().flatten());
            rows.try_for_each(|cell| writer.write_record([cell])).expect("memory takes every write");
            String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
        }
    };
    Ok(chooser)
}

/// From some problems to a tree.
struct ChooserLearner<'l> {
    data: &'l DataSet,
    grid: &'l Grid,
    /// The full card first.
    cards: Vec<&'l Pricing<'l>>,
    reading: Reading,
    settings: &'l Settings,
    options: &'l Options,
    monitor: &'l Monitor<'l>,
}

struct LearnedChooser {
    /// The choices to keep are a single leaf.
    tree: Orders,
    /// The order of a tree of one leaf.
    single: Vec<usize>,
    regrets: Regrets,
    /// Each card's times.
    predicted: Vec<Vec<Vec<f64>>>,
}

impl ChooserLearner<'_> {
    fn folds(&self, problems: &Problems, most_splits: usize) -> Vec<Vec<Fold>> {
        let splits = (PROBLEMS_TO_HOLD_OUT / problems.0.len()).clamp(1, MOST_SPLITS);
        let mut splits = self.grid.folds(self.data, &problems.0, FOLDS, splits, self.settings.seed);
        splits.truncate(most_splits);
        splits
    }

    fn learn(&self, training: &Problems, needs_cards: bool) -> Result<LearnedChooser> {
        let Self { grid, monitor, .. } = *self;
        let cards = self.cards.iter().filter(|_| needs_cards);
        let predicted = parallel::try_map(cards, |card| card.times(grid, &training.0, monitor))?;
        let regrets = Regrets::new(grid, &training.0, &predicted, self.reading, monitor);
        let learner = TreeLearner::new(grid, &regrets, &training.0, monitor);
        let tree = match self.options.keep {
            Some(count) => {
                let cost = |problem, choice| regrets.of_run(grid, problem, choice).and(regrets.cost(problem, choice));
                let costs = |choice| training.0.iter().map(|&at| cost(at, choice).unwrap_or(CANNOT_RUN)).collect();
                Tree::Leaf(keep((0..grid.choices.len()).map(costs).collect(), count))
            }
            None => {
                learner.learn(training, self.folds(training, 1).concat(), self.options.leaves, self.settings.seed)?
            }
        };
        let single = learner.trees(&training.0, 1, None)[0].leaf(&[], 0).clone();
        Ok(LearnedChooser { tree, single, regrets, predicted })
    }

    /// For every problem, the picks of the chooser, the best single choice and the card.
    fn picks(&self, LearnedChooser { tree, single, regrets, predicted }: &LearnedChooser) -> Vec<[Pick; 3]> {
        let grid = self.grid;
        let of_problem = |problem: usize| {
            let mut own = tree.leaf(&grid.features, problem).clone();
            if self.options.keep.is_some() {
                own = stats::sorted_by(own, |&choice| regrets.of_run(grid, problem, choice).unwrap_or(f64::INFINITY));
            }
            let by_card =
                predicted.first().map(|card| &card[problem]).into_iter().flatten().map(|&time| ranking_key(time));
            [&own, single, &stats::ascending(&Vec::from_iter(by_card))]
                .map(|order| Pick::new(grid, regrets, problem, order))
        };
        (0..grid.outcomes.len()).map(of_problem).collect()
    }
}

/// The problems and choices that source must pass over by name, since the tree would give them a choice that cannot run. Each
/// leaf's order is extended to have one that can.
fn with_exceptions(grid: &Grid, tree: &Orders, reading: Reading) -> (Orders, Vec<[usize; 2]>) {
    let mut exceptions = Vec::new();
    let tree = tree.grafted(&grid.features, &Vec::from_iter(0..grid.outcomes.len()), &mut |order, problems| {
        let mut order = order.clone();
        for &problem in problems {
            let outcomes = &grid.outcomes[problem];
            let can_run = |choice: &usize| !outcomes[*choice].cannot_run();
            if !order.iter().any(can_run) {
                order.extend((0..outcomes.len()).find(can_run));
            }
            let before = &order[..order.iter().position(can_run).unwrap_or(0)];
            let named = before.iter().filter(|&&choice| outcomes[choice] == Outcome::Failed || !reading.skips_invalid);
            exceptions.extend(named.map(|&choice| [problem, choice]));
        }
        Tree::Leaf(order)
    });
    (tree, exceptions)
}

impl Display for Chooser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, choice, choices, .. } = self;
        match (self.leaves, self.kept.as_ref().map_or(0, Vec::len)) {
            (Some(1), _) => write!(f, "{name}: one leaf chooses among"),
            (Some(leaves), _) => write!(f, "{name}: a tree of {leaves} leaves chooses among"),
            (None, kept) => write!(f, "{name}: keeps {kept} of"),
        }?;
        writeln!(f, " {} of `{choice}`, for {}.", counted(*choices, "value"), counted(self.problems, "problem"))?;
        if self.kept.is_some() {
            writeln!(
                f,
                "On the problems that they were chosen from, the best of them has a mean regret of {}.",
                percent(self.fitted_regret)
            )?;
        }
        match &self.held_out {
            Some(held_out) => held_out.fmt(f),
            None => writeln!(f, "Not validated on held-out problems."),
        }
    }
}
