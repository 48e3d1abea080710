//! What a sweep finds: some series of times over the points of a grid.

use super::grid::Grid;
use super::listing::Listing;
use super::table::AddedColumn;
use super::total::{Total, TotalChange};
use crate::judge::finding::Finding;
use crate::read::copied::TextColumns;

/// What a sweep follows from point to point.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    /// Each group's fastest row, or each row where the model has no groups.
    Winners,
    /// The sum over those.
    Total,
    /// A sum for each value of this column.
    TotalsBy(String),
}

impl Subject {
    /// What `--total` and `--by` ask for.
    pub fn of(total: bool, by: Option<String>) -> Self {
        by.map_or(if total { Self::Total } else { Self::Winners }, Self::TotalsBy)
    }
}

/// What `predict --sweep` prints and plots.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sweep {
    /// Its points.
    pub grid: Grid,
    /// What its series are.
    pub subject: Subject,
    /// For each of the grid's axes, what its values come to.
    pub swept: Vec<Swept>,
    /// The unit of the times.
    pub unit: String,
    /// One for each problem or total, in the order that they first appear.
    pub series: Vec<Series>,
    /// The name of each row that wins at some point.
    pub winners: Vec<String>,
    /// Those rows' own cells.
    pub(super) winners_cells: TextColumns,
    /// How many rows the question's filter left out.
    pub filtered: usize,
    /// The warnings of all the points. One that differs between them is given once, for the first that has it.
    pub warnings: Vec<Finding>,
}

/// A swept name's values as numbers. A family of coefficients may have no one number, as in `flops=2*flops`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Swept {
    /// Its value on the unchanged chip.
    pub was: Option<f64>,
    /// Each of its values in the grid, if all are numbers.
    pub values: Option<Vec<f64>>,
}

/// One problem or total over a grid.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Series {
    /// The problem's keys, or the value of the column that it is the total of; empty for the whole table's.
    pub name: String,
    /// Its time at each point; `None` where nothing can run for it.
    pub points: Vec<Option<SweptTime>>,
}

/// A series at one point.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SweptTime {
    /// The time.
    pub predicted: f64,
    /// The range that 95% of measurements fall in; `None` from a quick card.
    pub interval: Option<[f64; 2]>,
    /// The term that limits the winner, or that limits the most of a total's time.
    pub bottleneck: String,
    /// The share of the time in winners which that term limits.
    pub bottleneck_share: f64,
    /// How it differs from that of the unchanged chip, with its own winners, if something could run there.
    pub change: Option<TotalChange>,
    /// A problem's winner, as an index into [`Sweep::winners`].
    pub winner: Option<usize>,
    /// The chance that this is the fastest of its group, where the model has groups.
    pub p_best: Option<f64>,
}

impl From<Total> for SweptTime {
    fn from(Total { total, low, high, change, bottleneck, bottleneck_share, .. }: Total) -> Self {
        let interval = low.zip(high).map(<[f64; 2]>::from);
        Self { predicted: total, interval, bottleneck, bottleneck_share, change, winner: None, p_best: None }
    }
}

impl Sweep {
    /// A row for each series at each point. A problem with no winner there has none, as in `predict --best`.
    pub fn table(&self) -> Listing {
        let is_of_totals = self.subject != Subject::Winners;
        let at = |point: usize| self.series.iter().map(move |series| (point, series, series.points[point].as_ref()));
        let rows = (0..self.grid.points()).flat_map(at).filter(|(.., time)| is_of_totals || time.is_some());
        let rows: Vec<_> = rows.collect();
        let times = || rows.iter().map(|&(.., time)| time);

        let mut table = Listing::default();
        table.add_numbers("predicted", times().map(|time| Some(time?.predicted)));
        table.add_numbers("low", times().map(|time| Some(time?.interval?[0])));
        table.add_numbers("high", times().map(|time| Some(time?.interval?[1])));
        table.add("bottleneck", AddedColumn::of_names(times().map(|time| Some(&*time?.bottleneck))));
        match is_of_totals {
            true => table.add_numbers("bottleneck_share", times().map(|time| Some(time?.bottleneck_share))),
            false => table.add_numbers("p_best", times().map(|time| time?.p_best)),
        }
        table.add_changes(&Vec::from_iter(times().map(|time| time?.change)), is_of_totals);

        for (axis, ((name, written), swept)) in self.grid.axes().iter().zip(&self.swept).enumerate() {
            let indices = rows.iter().map(|&(point, ..)| self.grid.value_at(point, axis));
            let column = match &swept.values {
                Some(numbers) => AddedColumn::of_numbers(indices.map(|index| Some(numbers[index]))),
                None => AddedColumn::of_names(indices.map(|index| Some(&*written[index]))),
            };
            table.add_swept(name, column);
        }
        if let Subject::TotalsBy(column) = &self.subject {
            table.add_copied(column, rows.iter().map(|(_, series, _)| Some(&*series.name)));
        }
        for (name, cells) in &self.winners_cells {
            table.add_copied(name, times().map(|time| Some(&*cells[time?.winner?])));
        }
        table
    }
}
