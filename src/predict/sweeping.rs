//! Prices one table at every point of a grid, as `--set` does at one.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::card_names::CardNames;
use super::change::Changes;
use super::contest::Chip;
use super::grid::Grid;
use super::predictions::Predictions;
use super::predictor::Predictor;
use super::programs::{Program, programs_by};
use super::question::Question;
use super::sweep::{Series, Subject, Sweep, Swept, SweptTime};
use super::total::TotalChange;
use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::judge::finding::Finding;
use crate::limits::SWEEP_ROWS;
use crate::model::definition::Model;
use crate::progress::{Monitor, Progress};
use crate::read::candidates::Candidates;
use crate::read::copied::TextColumns;
use crate::read::manifest::Manifest;
use crate::read::table::Table;
use crate::text::{self, counted};

impl Card {
    /// Follows a `subject` over a grid. Each point is [`Card::ask`] with that point's values added to the question's
    /// `set`, so winners are chosen anew at each.
    pub fn sweep(
        &self,
        table: &Arc<Table>,
        flags: &Manifest,
        question: &Question,
        grid: &Grid,
        subject: &Subject,
        progress: &dyn Progress,
    ) -> Result<Sweep> {
        self.model.check_prices()?;
        let kind = self.kind_name_for(table, flags, question.kind.as_deref())?;
        let (card, names) = (self.kind_for(table, flags, Some(kind))?, CardNames::new(self, kind));
        let changes_at =
            |point| Changes::parse(&[question.set.clone(), grid.set_at(point)].concat(), &card, names.clone());
        let changes = (0..grid.points()).map(changes_at).collect::<Result<Vec<_>>>()?;
        let (Predictor { model, .. }, candidates, risks) = card.choices(table, flags, question.filter.as_deref())?;

        let (mut gathered, monitor) =
            (Gathered::new(grid, subject, &names, &model, &candidates)?, Monitor::new(progress));
        monitor.stage("sweeping", grid.points());
        let mut last = None;
        for (point, changes) in changes.into_iter().enumerate() {
            // Only one point's predictions are held at a time.
            drop(last.take());
            monitor.check()?;
            let rows = (Predictor::new(&card, &model, &candidates.frame.levels)?, candidates.clone(), risks.clone());
            let predictions = card.answer(table, flags, question, changes, rows, progress).map_err(|error| {
                let remedy = format!("{} This is at {}.", error.remedy().unwrap_or_default(), described(grid, point));
                error.with_remedy(remedy.trim_start())
            })?;
            gathered.add(point, last.insert(predictions))?;
            monitor.step();
        }
        // The rows are named by their own values, whatever was set.
        Ok(gathered.finish(&Predictions { candidates, ..last.expect("a grid has a point") }))
    }
}

/// What the points so far have given.
struct Gathered<'s> {
    grid: &'s Grid,
    subject: Subject,
    names: &'s CardNames,
    /// Empty unless the subject is totals.
    programs: Vec<Program>,
    /// Each series' times.
    times: Vec<Vec<Option<SweptTime>>>,
    /// Each row that has won, with its series.
    winners: IndexSet<(usize, usize)>,
    /// For each axis, the number that each of its values comes to.
    numbers: Vec<Vec<Option<f64>>>,
    /// By their remedies, which unlike their counts and places are the same at every point.
    warnings: IndexMap<String, Repeated>,
}

/// A warning that one or more points give.
struct Repeated {
    first: Finding,
    points: Vec<usize>,
    is_reworded: bool,
}

impl<'s> Gathered<'s> {
    fn new(
        grid: &'s Grid,
        subject: &Subject,
        names: &'s CardNames,
        model: &Model,
        candidates: &Candidates,
    ) -> Result<Self> {
        let (subject, programs) = match subject {
            Subject::Winners => (Subject::Winners, Vec::new()),
            Subject::Total => (Subject::Total, vec![Program::of_all(candidates)]),
            Subject::TotalsBy(column) => {
                programs_by(candidates, column).map(|(spelt, programs)| (Subject::TotalsBy(spelt), programs))?
            }
        };
        let numbers = grid.axes().iter().map(|(_, values)| vec![None; values.len()]).collect();
        let series = match subject {
            Subject::Winners if model.group.is_empty() => candidates.frame.rows,
            Subject::Winners => candidates.grouped().len(),
            _ => programs.len(),
        };
        check_size(series, grid.points())?;
        let (times, (winners, warnings)) = (vec![Vec::new(); series], Default::default());
        Ok(Self { grid, subject, names, programs, times, winners, numbers, warnings })
    }

    fn add(&mut self, point: usize, predictions: &Predictions) -> Result<()> {
        let (times, doubts) = if self.subject == Subject::Winners {
            (self.winners_in(predictions), Vec::new())
        } else {
            predictions.check_rows_to_add()?;
            let totals = predictions.totals_of(String::new(), &self.programs)?;
            (totals.totals.into_iter().map(|(_, total)| total.map(SweptTime::from)).collect(), totals.warnings)
        };
        self.times.iter_mut().zip(times).for_each(|(series, time)| series.push(time));

        for (axis, (name, written)) in self.grid.axes().iter().enumerate() {
            let index = self.grid.value_at(point, axis);
            let set = || predictions.one_value(&self.names.own(name), Chip::AsAsked);
            self.numbers[axis][index] = text::number(written[index].as_bytes()).or_else(set);
        }
        for finding in predictions.warnings.iter().chain(&doubts) {
            let repeated = self.warnings.entry(format!("{}: {}", finding.kind, finding.remedy));
            let repeated =
                repeated.or_insert_with(|| Repeated { first: finding.clone(), points: Vec::new(), is_reworded: false });
            repeated.is_reworded |= repeated.first.message != finding.message;
            repeated.points.push(point);
        }
        Ok(())
    }

    fn winners_in(&mut self, predictions: &Predictions) -> Vec<Option<SweptTime>> {
        let bottlenecks = predictions.bottlenecks();
        let winner = |(series, rows): (usize, &Vec<usize>)| {
            let row = *predictions.leaders(rows, Chip::AsAsked).first()?;
            let own = predictions.rows[row];
            let change = predictions.leaders(rows, Chip::Unchanged).first().map(|&old| {
                let was = predictions.time(old, Chip::Unchanged);
                TotalChange { was, speedup: was / own.predicted, speedup_low: None, speedup_high: None }
            });
            Some(SweptTime {
                predicted: own.predicted,
                interval: own.interval,
                bottleneck: bottlenecks[row].to_owned(),
                bottleneck_share: 1.0,
                change,
                winner: Some(self.winners.insert_full((row, series)).0),
                // With no groups, it would be the chance of beating other problems.
                p_best: own.p_best.filter(|_| !predictions.predictor.model.group.is_empty()),
            })
        };
        predictions.workloads().iter().enumerate().map(winner).collect()
    }

    /// `unchanged` has the rows as they were read.
    fn finish(self, unchanged: &Predictions) -> Sweep {
        let (names, winners, winners_cells) = if self.subject == Subject::Winners {
            let (problems, mut namer) = (unchanged.workloads(), unchanged.namer());
            let winners = self.winners.iter().map(|&(row, series)| namer.row(row, &problems[series]).name).collect();
            let cells = cells_of(&unchanged.candidates, self.winners.iter().map(|&(row, _)| row));
            (Vec::from_iter(problems.iter().map(|rows| namer.workload(rows))), winners, cells)
        } else {
            (self.programs.into_iter().map(|program| program.name).collect(), Vec::new(), Vec::new())
        };
        let swept = |((name, _), numbers): (&(String, _), Vec<Option<f64>>)| Swept {
            was: unchanged.one_value(&self.names.own(name), Chip::Unchanged),
            values: numbers.into_iter().collect(),
        };
        Sweep {
            grid: self.grid.clone(),
            subject: self.subject,
            swept: self.grid.axes().iter().zip(self.numbers).map(swept).collect(),
            unit: unchanged.unit().to_owned(),
            series: names.into_iter().zip(self.times).map(|(name, points)| Series { name, points }).collect(),
            winners,
            winners_cells,
            filtered: unchanged.filtered(),
            warnings: self.warnings.into_values().map(|repeated| repeated.once(self.grid)).collect(),
        }
    }
}

impl Repeated {
    /// The first point's warning, which says where it holds unless that is everywhere.
    fn once(self, grid: &Grid) -> Finding {
        let Self { first, points, is_reworded } = self;
        if points.len() >= grid.points() && !is_reworded {
            return first;
        }
        let mut place = format!(" This is at {}", described(grid, points[0]));
        if points.len() > 1 {
            place += &format!(", and much the same at {}", counted(points.len() - 1, "other point"));
        }
        Finding { message: format!("{}{place}.", first.message), remedy: format!("{}{place}.", first.remedy), ..first }
    }
}

impl Predictions {
    /// The value of a column that is set, or of a coefficient, if it is the same in every row or level.
    fn one_value(&self, name: &str, chip: Chip) -> Option<f64> {
        let predictor = &self.predictor;
        let values = if chip == Chip::Unchanged { &predictor.fitted } else { &predictor.values };
        let values = match predictor.model.column(name) {
            Some(column) => self.frame_on(chip).values[column].clone(),
            None => {
                let named =
                    predictor.changed().filter(|&index| predictor.coefficients[index].name.is_selected_by(name));
                named.map(|index| values[index]).collect()
            }
        };
        values.first().copied().filter(|first| values.iter().all(|value| value == first))
    }
}

fn check_size(series: usize, points: usize) -> Result<()> {
    if series.saturating_mul(points) <= SWEEP_ROWS {
        return Ok(());
    }
    let message =
        format!("the sweep has {series} rows at each of {points} points, and the limit is {SWEEP_ROWS} in all");
    Err(Error::limit(message).with_remedy("Give fewer values, keep fewer rows with `--where`, or sweep a total."))
}

/// The table's own columns, for some candidates.
fn cells_of(candidates: &Candidates, rows: impl Iterator<Item = usize>) -> TextColumns {
    let binding = candidates.binding();
    let mut reader = binding.row_reader();
    let mut columns: TextColumns = binding.header.names.iter().map(|name| (name.clone(), Vec::new())).collect();
    for row in rows {
        let cells = reader.at(candidates.origins[row].position);
        for (index, (_, column)) in columns.iter_mut().enumerate() {
            column.push(String::from_utf8_lossy(&binding.copied(cells, index)).into_owned());
        }
    }
    columns
}

fn described(grid: &Grid, point: usize) -> String {
    text::names(grid.set_at(point).iter().map(|(name, value)| text::excerpt(format!("{name}={value}").as_bytes())))
}
