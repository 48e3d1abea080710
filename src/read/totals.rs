//! Tells a row that sums or averages other rows from a run that is only called `Total`.
//!
//! The label makes a row a suspect. Its numbers decide.
//!
//! It is a total if its numbers are the sums or means of the rows above, or if it lacks a number that they all have. It
//! is a run if they are unrelated, or if other runs have its label. One that is only nearly or partly a total is
//! refused.

use std::convert::Infallible;

use csv::ByteRecord;
use foldhash::HashSet;

use super::cells::{Cells, trimmed_field};
use super::delimited::{Delimited, Form};
use super::header::{Header, Totals};
use super::number::{Decimal, plain};
use super::units::split_unit;
use crate::error::{Error, Result};
use crate::text;

/// What spreadsheets call such rows, perhaps after the name of a group, as in `fp16 Total`.
const LABELS: [&str; 4] = ["total", "totals", "subtotal", "average"];
/// Labels that kernels have too, and so are suspect only near the end, and only if no earlier row has them.
const CLOSING_LABELS: [&str; 13] = [
    "sum",
    "mean",
    "avg",
    "overall",
    "all",
    "summe",
    "gesamt",
    "gesamtergebnis",
    "mittelwert",
    "somme",
    "moyenne",
    "totale",
    "suma",
];
/// Further statistics, which are suspect likewise. One is surely that below a total, or where its numbers are the extremes above.
const STATISTICS: [&str; 8] = ["min", "max", "minimum", "maximum", "median", "std", "stdev", "stddev"];
/// The lines at a table's end in which a label is looked for in every cell.
const CLOSING_LINES: usize = 8;
/// A total that was not brought up to date is within this factor of the sum.
const STALE: f64 = 2.0;

/// A number as it is printed, with half a unit of its last digit, by each decimal mark that can read it.
type Printed = [Option<(f64, f64)>; 2];

fn printed(cell: &[u8]) -> Printed {
    let numeral = split_unit(cell).0;
    [Decimal::Point, Decimal::Comma].map(|decimal| {
        let digits = plain(numeral, decimal)?;
        let value = fast_float2::parse::<f64, _>(&digits).ok().filter(|value| value.is_finite())?;
        let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((&digits, "0"));
        let decimals = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        Some((value, 0.5 * libm::exp10(exponent.parse::<f64>().ok()? - decimals as f64)))
    })
}

/// One column of some rows, read by one decimal mark.
#[derive(Clone, Copy, Default)]
struct Sum {
    count: f64,
    sum: f64,
    /// The sum of the squares of the cells' rounding.
    rounding: f64,
    range: Option<(f64, f64)>,
}

impl Sum {
    fn add(&mut self, (value, rounding): (f64, f64)) {
        (self.count, self.sum) = (self.count + 1.0, self.sum + value);
        // A whole number is taken to be exact.
        self.rounding += if rounding < 0.5 { rounding * rounding } else { 0.0 };
        self.range = Some(self.range.map_or((value, value), |(least, most)| (least.min(value), most.max(value))));
    }

    fn varies(&self) -> bool {
        self.range.is_some_and(|(least, most)| least < most)
    }

    /// Whether the cell is their sum or their mean, but for rounding: twice the root of its squares is 3.5 deviations.
    fn gives(&self, (value, rounding): (f64, f64)) -> bool {
        let slack = 2.0 * self.rounding.sqrt() + 1e-9 * self.sum.abs();
        [1.0, self.count].iter().any(|divisor| (value - self.sum / divisor).abs() <= rounding + slack / divisor)
    }

    fn nearly_gives(&self, (value, _): (f64, f64)) -> bool {
        self.range.is_some_and(|(_, most)| value > most) && (1.0 / STALE..=STALE).contains(&(value / self.sum))
    }
}

/// The sums of some rows.
#[derive(Clone)]
struct Sums {
    rows: f64,
    columns: Vec<[Sum; 2]>,
}

/// How a row's numbers stand to those of some other rows, from the least like a total to the most.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum Likeness {
    Unrelated,
    Doubtful,
    /// It lacks a number that all of them have.
    Incomplete,
    Total,
}

impl Sums {
    fn new(columns: usize) -> Self {
        Self { rows: 0.0, columns: vec![Default::default(); columns] }
    }

    fn add(&mut self, row: &[Printed]) {
        self.rows += 1.0;
        for (sum, cell) in self.columns.iter_mut().flatten().zip(row.iter().flatten()) {
            cell.inspect(|&cell| sum.add(cell));
        }
    }

    /// Whether a row has the least of every column that varies, or the greatest.
    fn has_extremes(&self, row: &[Printed]) -> bool {
        let is_at = |end: fn((f64, f64)) -> f64| {
            let mut varying = self.columns.iter().zip(row).filter(|(sums, _)| sums.iter().any(Sum::varies));
            let is_end = |(sum, cell): (&Sum, &Option<(f64, f64)>)| {
                sum.range.zip(*cell).is_some_and(|(range, (value, rounding))| (value - end(range)).abs() <= rounding)
            };
            varying.all(|(sums, cell)| sums.iter().zip(cell).any(is_end))
        };
        self.rows > 2.0 && (is_at(|range| range.0) || is_at(|range| range.1))
    }

    fn likeness(&self, row: &[Printed]) -> Likeness {
        let (mut varying, mut equal, mut near, mut lacks) = (0, 0, 0, false);
        for (sums, cell) in self.columns.iter().zip(row) {
            // A mark that cannot read all the column's numbers is not its mark.
            let most = sums[0].count.max(sums[1].count);
            let any =
                |holds: fn(&Sum, (f64, f64)) -> bool| {
                    usize::from(sums.iter().zip(cell).any(|(sum, cell)| {
                        cell.is_some_and(|cell| sum.count == most && sum.varies() && holds(sum, cell))
                    }))
                };
            if *cell == [None; 2] {
                lacks |= self.rows > 0.0 && sums.iter().any(|sum| sum.count == self.rows);
            } else if sums.iter().any(Sum::varies) {
                (varying, equal, near) = (varying + 1, equal + any(Sum::gives), near + any(Sum::nearly_gives));
            }
        }
        match (lacks, equal) {
            (_, 1..) if lacks || equal == varying => Likeness::Total,
            (true, _) => Likeness::Incomplete,
            (_, 1..) => Likeness::Doubtful,
            _ if near > 0 && near == varying => Likeness::Doubtful,
            _ => Likeness::Unrelated,
        }
    }
}

/// A row with such a label.
struct Suspect {
    offset: u32,
    label: Vec<u8>,
    numbers: Vec<Printed>,
    likeness: Likeness,
}

fn is_among(labels: &[&str], word: &[u8]) -> bool {
    let word = word.strip_suffix(b":").unwrap_or(word);
    labels.iter().any(|label| word.eq_ignore_ascii_case(label.as_bytes()))
}

/// Whether a cell is `Total`, `Total:`, `Grand total` or the like.
#[inline]
fn is_total_label(cell: &[u8]) -> bool {
    let cell = cell.strip_suffix(b":").unwrap_or(cell);
    matches!(cell.last(), Some(b'l' | b'L' | b's' | b'S' | b'e' | b'E'))
        && is_among(&LABELS, cell.rsplit(|&byte| byte == b' ').next().unwrap_or(cell))
}

impl Delimited {
    /// Whether a row is a total of others, or may be one.
    #[inline]
    pub(super) fn is_total(&self, header: &Header, cells: Cells, offset: u32) -> bool {
        let Cells::Text(cells) = cells else { return false };
        self.suspect_label(header, cells, offset).is_some()
            && header.totals.get_or_init(|| self.totals(header)).rows.binary_search(&offset).is_ok()
    }

    /// Refuses a row that [`Delimited::is_total`] was asked about, and which could as well be a run.
    pub(super) fn check_totals(&self, header: &Header) -> Result<(), (Error, u32)> {
        let Some((offset, label)) = header.totals.get().and_then(|totals| totals.doubtful.as_ref()) else {
            return Ok(());
        };
        let error = Error::data(format!(
            "the row `{}` may be a run or a total: its numbers are like the sums or means of those above, but not surely so",
            text::excerpt(label)
        ));
        Err((error.with_remedy("Remove the row if it is a total, or give it another label if it is a run."), *offset))
    }

    #[inline]
    fn suspect_label<'c>(&self, header: &Header, cells: &'c ByteRecord, offset: u32) -> Option<&'c [u8]> {
        let mut filled = cells.iter().map(<[u8]>::trim_ascii).filter(|cell| !cell.is_empty());
        let closing = self.line_starts[self.line_starts.len().saturating_sub(CLOSING_LINES)];
        let is_new = |label: &[u8]| {
            let above = self.text.get(header.body - header.body.min(1)..closing as usize).unwrap_or_default();
            let is_edge =
                |at: usize| above.get(at).is_none_or(|byte| b",;|\"".contains(byte) || byte.is_ascii_whitespace());
            !memchr::memmem::find_iter(above, label).any(|at| is_edge(at.wrapping_sub(1)) && is_edge(at + label.len()))
        };
        if self.form == Form::Records {
            None
        } else if offset < closing {
            filled.next().filter(|first| is_total_label(first))
        } else {
            filled.find(|cell| {
                is_total_label(cell)
                    || ((is_among(&CLOSING_LABELS, cell) || is_among(&STATISTICS, cell)) && is_new(cell))
            })
        }
    }

    #[cold]
    fn totals(&self, header: &Header) -> Totals {
        let columns = header.columns_read();
        let (mut suspects, mut runs_labels) = (Vec::<Suspect>::new(), HashSet::default());
        // Of the rows since the last total, since the last header, and since the top.
        let mut sums = [(); 3].map(|()| Sums::new(columns.len()));
        let mut is_below_total = false;
        let Ok(()) = self.each_record(header, header.body.max(header.first_run as usize)..self.text.len(), |row| {
            let numbers: Vec<_> = columns.iter().map(|&column| printed(trimmed_field(row.cells, column))).collect();
            if header.repeated_by(row.cells).is_some() {
                sums[..2].fill(Sums::new(columns.len()));
            } else if let Some(label) = self.suspect_label(header, row.cells, row.offset) {
                // A kernel called `sum` needs more against it: 1, 2 and 3 are a sum too.
                let is_enough =
                    |sums: &Sums, likeness| is_total_label(label) || (likeness == Likeness::Total && sums.rows > 2.0);
                let likeness = |sums: &Sums| Some(sums.likeness(&numbers)).filter(|&found| is_enough(sums, found));
                let likeness = match is_among(&STATISTICS, label) {
                    true if is_below_total || sums[2].has_extremes(&numbers) => Likeness::Total,
                    true => Likeness::Unrelated,
                    false => sums.iter().filter_map(likeness).max().unwrap_or(Likeness::Unrelated),
                };
                if likeness <= Likeness::Doubtful {
                    sums.iter_mut().for_each(|sums| sums.add(&numbers));
                }
                is_below_total |= likeness > Likeness::Doubtful;
                suspects.push(Suspect { offset: row.offset, label: label.to_vec(), numbers, likeness });
            } else if !row.source.starts_with(b"#") && numbers.iter().any(|number| *number != [None; 2]) {
                if std::mem::take(&mut is_below_total) {
                    sums[0] = Sums::new(columns.len());
                }
                sums.iter_mut().for_each(|sums| sums.add(&numbers));
                let labels = row.cells.iter().map(<[u8]>::trim_ascii).filter(|cell| is_total_label(cell));
                runs_labels.extend(labels.map(<[u8]>::to_vec));
            }
            Ok::<_, Infallible>(())
        });
        judge(suspects, runs_labels, &sums[2])
    }
}

/// `all` has the sums of every row that was not taken for a total where it stood.
fn judge(mut suspects: Vec<Suspect>, mut runs_labels: HashSet<Vec<u8>>, all: &Sums) -> Totals {
    // A total may stand above its rows, as after sorting. It is then half of all, or their mean.
    if let [only] = &mut suspects[..]
        && only.likeness <= Likeness::Doubtful
        && is_total_label(&only.label)
        && all.rows > 2.0
    {
        let mut others = all.clone();
        for (sum, cell) in others.columns.iter_mut().flatten().zip(only.numbers.iter().flatten()) {
            cell.inspect(|(value, _)| (sum.count, sum.sum) = (sum.count - 1.0, sum.sum - value));
        }
        if others.likeness(&only.numbers) == Likeness::Total {
            only.likeness = Likeness::Total;
        }
    }
    let unrelated = suspects.iter().filter(|suspect| suspect.likeness == Likeness::Unrelated);
    runs_labels.extend(unrelated.map(|suspect| suspect.label.clone()));
    let mut totals = Totals::default();
    for Suspect { offset, label, likeness, .. } in suspects {
        // Where runs have the label too, anything short of a whole total is chance.
        let labels_runs = runs_labels.contains(&label);
        if labels_runs && (likeness < Likeness::Total || !is_total_label(&label)) {
            continue;
        }
        totals.rows.push(offset);
        if labels_runs || likeness == Likeness::Doubtful {
            totals.doubtful.get_or_insert((offset, label));
        }
    }
    totals
}
