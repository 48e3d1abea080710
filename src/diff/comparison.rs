//! How a new card differs from an old one.

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;

use super::figures::{self, Change, Test, Verdict};
use super::scores::{self, MetricChange, Regression};
use super::times::{Allowance, TimeChange};
use super::units;
use super::winners::{Pricing, Winners};
use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::gate::Grade;
use crate::judge::finding::Finding;
use crate::predict::warnings::unused_flags;
use crate::read::discover::Source;
use crate::read::manifest::Manifest;
use crate::read::table::Table;
use crate::text;

/// The relative change in a figure that [`Diff::new`] is usually told to pass over.
pub const TOLERANCE: f64 = 0.01;

pub(crate) fn check_tolerance(tolerance: f64) -> Result<()> {
    let error = Error::usage(format!("the tolerance is {tolerance}, and must be at least 0 and under 1"));
    if (0.0..1.0).contains(&tolerance) { Ok(()) } else { Err(error.with_remedy("Give it as a fraction: 0.05 for 5%.")) }
}

/// How a new card differs from an old one. Its `Display` is for a terminal. Of joint cards, the runs, scores, predictions and
/// winners are those of the first of `kinds`.
///
/// ```
/// use calibrate::Card;
/// use calibrate::diff::{Diff, TOLERANCE};
///
/// let old = Card::load("fits/ddr4-2400.json")?;
/// let mut new = old.clone();
/// assert!(Diff::new(&old, &new, TOLERANCE)?.is_equivalent());
/// new.peak_bytes_per_s = Some(1e12);
/// assert!(!Diff::new(&old, &new, TOLERANCE)?.is_equivalent());
/// # Ok::<(), calibrate::Error>(())
/// ```
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The names of the old card and the new.
    pub names: [String; 2],
    /// Which of `runs`, `model` and `settings` the cards were not both made from.
    pub inputs_changed: Vec<&'static str>,
    /// The runs behind each card.
    pub runs: [usize; 2],
    /// The relative change in a figure that is passed over.
    pub tolerance: f64,
    /// Whether each card has intervals; a quick one has none.
    pub has_intervals: [bool; 2],
    /// Whether each card has a correction.
    pub has_correction: [bool; 2],
    /// Whether each card can price. One of the user's own code cannot, and is compared by its figures and scores alone.
    pub can_price: [bool; 2],
    /// Every coefficient of either card, or of the kinds of runs that both have.
    pub coefficients: Vec<Change>,
    /// Every hardware figure of either card.
    pub hardware: Vec<Change>,
    /// Every score of either card.
    pub metrics: Vec<MetricChange>,
    /// The grade of each card's verdict. It does not decide equivalence.
    pub grades: [Grade; 2],
    /// The scores that are clearly worse in the new card.
    pub regressions: Vec<Regression>,
    /// How far the predicted times changed; `None` if they cannot be compared, which [`Diff::judged`] explains.
    pub predictions: Option<TimeChange>,
    #[serde(skip)]
    incomparable: Option<Error>,
    /// What became of a table's winners, after [`Diff::with_winners_in`].
    pub winners: Option<Winners>,
    /// Where either card is joint, each kind of runs that both have, with no figures of its own.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub kinds: IndexMap<String, Diff>,
    /// The kinds that only the old card has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kinds_lost: Vec<String>,
    /// Those that only the new one has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kinds_gained: Vec<String>,
    #[serde(skip)]
    is_new_joint: bool,
    /// The tables of `--on` whose kind only one card has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tables_left_out: Vec<String>,
    /// A new card that was edited, and mappings that neither card reads.
    #[serde(skip)]
    pub warnings: Vec<Finding>,
}

impl Diff {
    /// Compares two cards' figures, scores and predictions. A figure has moved if it changed by more than its intervals
    /// allow, and by more than the fraction `tolerance`.
    pub fn new(old: &Card, new: &Card, tolerance: f64) -> Result<Self> {
        check_tolerance(tolerance)?;
        let (test, warnings) = (Test::new(new, tolerance), new.edit_warning().into_iter().collect());
        let hardware = figures::hardware(old, new, test);
        if !old.is_joint() && !new.is_joint() {
            let coefficients = figures::coefficients(old, new, test);
            return Ok(Self { coefficients, hardware, warnings, ..Self::of_runs(old, new, tolerance) });
        }
        let (mut kinds, mut coefficients) = (IndexMap::new(), Vec::<Change>::new());
        for (name, after) in new.each_kind() {
            let Ok(before) = old.of_kind(name) else { continue };
            // A card's name for a coefficient depends on its other kinds, so they are paired by their model's.
            for mut change in figures::coefficients(&before, &after, test) {
                let in_card =
                    [new, old].into_iter().find_map(|card| card.kinds.get(name)?.coefficients.get(&change.name));
                change.name = in_card.unwrap_or(&change.name).clone();
                let is_listed =
                    coefficients.iter().any(|listed| listed.name == change.name && listed.new == change.new);
                coefficients.extend((!is_listed).then_some(change));
            }
            kinds.insert(name.to_owned(), Self::of_runs(&before, &after, tolerance));
        }
        let Some(first) = kinds.values().next().cloned() else {
            let [old, new] = [old, new].map(|card| text::names(card.kind_names()));
            return Err(Error::usage(format!("the cards share no kind of runs: the old has {old}, and the new {new}"))
                .with_remedy("Compare cards that have a model in common."));
        };
        let [kinds_lost, kinds_gained] = [(old, new), (new, old)].map(|(own, other)| {
            own.kind_names().into_iter().filter(|name| other.of_kind(name).is_err()).map(str::to_owned).collect()
        });
        let (grades, is_new_joint) = ([old, new].map(|card| card.verdict.grade), new.is_joint());
        Ok(Self { coefficients, hardware, grades, kinds, kinds_lost, kinds_gained, is_new_joint, warnings, ..first })
    }

    /// All but the figures, for two cards of one kind of runs each.
    fn of_runs(old: &Card, new: &Card, tolerance: f64) -> Self {
        let inputs = [
            ("runs", old.runs.digest != new.runs.digest),
            ("model", old.digests.model != new.digests.model),
            ("settings", old.digests.settings != new.digests.settings),
        ];
        let can_price = [old, new].map(|card| card.model.has_formula());
        let compare = || TimeChange::between(old, new, &Allowance::new([old, new], tolerance));
        let predictions = (can_price == [true; 2]).then(compare).transpose();
        Self {
            names: [old, new].map(|card| card.name.clone()),
            inputs_changed: inputs.into_iter().filter_map(|(input, differs)| differs.then_some(input)).collect(),
            runs: [old, new].map(|card| card.runs.used),
            tolerance,
            has_intervals: [old, new].map(|card| card.uncertainty.is_some()),
            has_correction: [old, new].map(|card| card.correction.is_some()),
            can_price,
            coefficients: Vec::new(),
            hardware: Vec::new(),
            metrics: scores::metrics(old, new),
            grades: [old, new].map(|card| card.verdict.grade),
            regressions: scores::regressions(old, new),
            incomparable: predictions.as_ref().err().cloned(),
            predictions: predictions.ok().flatten(),
            winners: None,
            kinds: IndexMap::new(),
            kinds_lost: Vec::new(),
            kinds_gained: Vec::new(),
            is_new_joint: false,
            tables_left_out: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Adds the groups in which the same two cards pick different winners, on what `fit` takes: tables, or directories,
    /// of which each gives the new card's data set. A table that has times is filtered as its runs would be, and may
    /// have the failed runs that a fit drops.
    pub fn with_winners_in(self, old: &Card, new: &Card, paths: &[PathBuf], flags: &Manifest) -> Result<Self> {
        let (mut tables, mut beside) = (Vec::new(), None);
        for path in paths {
            let sources = Source::discover_by(path, &["reports".as_ref()], None, flags)?;
            let (source, found) = new.tables_in(&sources, flags)?;
            tables.extend(found);
            beside = beside.or(source.manifest.clone());
        }
        let beside = beside.map(Manifest::load).transpose()?.unwrap_or_default();
        self.with_winners_among(old, new, &tables, &beside, flags)
    }

    /// The same for tables in memory. The manifest `beside` them supplies only what a card's own leaves open.
    pub fn with_winners_among(
        mut self,
        old: &Card,
        new: &Card,
        tables: &[Arc<Table>],
        beside: &Manifest,
        flags: &Manifest,
    ) -> Result<Self> {
        if self.kinds.is_empty() {
            return self.with_winners_of_kind(old, new, tables, beside, flags);
        }
        let mut by_kind = IndexMap::<_, Vec<_>>::new();
        for table in tables {
            let found = [new, old]
                .into_iter()
                .filter(|card| card.is_joint())
                .map(|card| card.kind_name_for(table, flags, None));
            let kind =
                found.reduce(|first, second| first.or_else(|error| second.or(Err(error)))).expect("one is joint")?;
            match self.kinds.get_index_of(kind) {
                Some(index) => by_kind.entry(index).or_default().push(table.clone()),
                None => self.tables_left_out.push(table.name().to_owned()),
            }
        }
        if by_kind.is_empty() {
            return Err(Error::data("only one of the cards has this kind of runs")
                .in_file(text::list(&self.tables_left_out, 3))
                .with_remedy(format!("Name a table of {}.", text::names(self.kinds.keys()))));
        }
        for (index, tables) in by_kind {
            let (name, kind) = self.kinds.get_index_mut(index).expect("it was found there");
            *kind =
                kind.clone().with_winners_of_kind(&old.of_kind(name)?, &new.of_kind(name)?, &tables, beside, flags)?;
            self.warnings.append(&mut kind.warnings);
        }
        let Self { predictions, winners, .. } = self.kinds[0].clone();
        Ok(Self { predictions, winners, ..self })
    }

    fn with_winners_of_kind(
        self,
        old: &Card,
        new: &Card,
        tables: &[Arc<Table>],
        beside: &Manifest,
        flags: &Manifest,
    ) -> Result<Self> {
        old.model.check_prices().and(new.model.check_prices())?;
        let price = |card: &Card, scale| Pricing::new(card, card.choices_among_runs(tables, beside, flags)?, scale);
        let both = [price(old, 1.0)?, price(new, units::scale(old, new)?)?];
        if both.iter().any(|pricing| pricing.candidates.frame.rows == 0) {
            return Err(Error::data("no row is left to compare the cards on")
                .in_file(text::list(tables.iter().map(|table| table.name()), 3))
                .with_remedy("Name a table that has rows, or loosen `--where`."));
        }
        let (winners, shifts) = Winners::new(old, new, &both, self.tolerance);
        let on_table = TimeChange::on_table(&shifts, &Allowance::new([old, new], self.tolerance)).ok_or_else(|| {
            Error::data("no row is priced by both cards")
                .in_file(text::list(tables.iter().map(|table| table.name()), 3))
                .with_remedy("Name a table with rows that pass both cards' `where` and `valid`.")
        })?;
        // A table of a few rows does not clear cards that differ on their own runs.
        let on_runs = self.predictions.clone().filter(|change| change.moved && change.on_examples && !on_table.moved);
        let unused_by_old = both[0].candidates.bound.unused_mappings(flags.columns.keys());
        let unused = both[1].candidates.bound.unused_mappings(unused_by_old.iter());
        Ok(Self {
            winners: Some(winners),
            predictions: on_runs.or(Some(on_table)),
            incomparable: None,
            warnings: self.warnings.into_iter().chain(unused_flags(&new.model, unused)).collect(),
            ..self
        })
    }

    /// The comparison, or an error if it can say neither that the cards differ nor that they are equivalent.
    pub fn judged(self) -> Result<Self> {
        let incomparable = self.each_kind().find_map(|(_, kind)| kind.incomparable.clone());
        incomparable.filter(|_| !self.differs()).map_or(Ok(self), Err)
    }

    /// Whether the predictions of cards that price were compared, no figure, winner or prediction really moved, no score is
    /// clearly worse, both or neither have a correction, and a joint card has lost no kind.
    pub fn is_equivalent(&self) -> bool {
        self.each_kind().all(|(_, kind)| kind.incomparable.is_none()) && !self.differs()
    }

    pub(super) fn differs(&self) -> bool {
        self.moved() != [0; 3]
            || self.is_worse()
            || self.predictions_moved()
            || self.each_kind().any(|(_, kind)| kind.has_correction[0] != kind.has_correction[1])
            || self.is_new_joint && !self.kinds_lost.is_empty()
    }

    /// The comparison of each kind of runs, with its name if either card is joint.
    pub(super) fn each_kind(&self) -> impl Iterator<Item = (Option<&str>, &Self)> {
        let named = self.kinds.iter().map(|(name, kind)| (Some(name.as_str()), kind));
        named.chain(self.kinds.is_empty().then_some((None, self)))
    }

    pub(super) fn is_worse(&self) -> bool {
        self.each_kind().any(|(_, kind)| !kind.regressions.is_empty())
    }

    pub(super) fn predictions_moved(&self) -> bool {
        self.each_kind().flat_map(|(_, kind)| &kind.predictions).any(|predictions| predictions.moved)
    }

    /// How many coefficients, hardware figures and winners really moved.
    pub(super) fn moved(&self) -> [usize; 3] {
        let moved = |changes: &[Change]| changes.iter().filter(|change| change.verdict == Verdict::Moved).count();
        let winners = self.each_kind().flat_map(|(_, kind)| &kind.winners).flat_map(|winners| &winners.changed);
        [moved(&self.coefficients), moved(&self.hardware), winners.filter(|change| !change.is_tie).count()]
    }
}
