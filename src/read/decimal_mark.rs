//! Decides what a table means by `1.024` and `1,024`, whose marks may start a fraction or group thousands.
//!
//! Each column that has such cells gives its own verdict: by its other cells if they show a mark, and else by how it looks
//! beside the rest of the table. A table has one way to write numbers, so columns that disagree leave it undecided, and
//! those cells are refused. All rows count, so their order does not.

use super::aligned::SPACES;
use super::cells::{Cells, Line};
use super::delimited::{Delimited, Form};
use super::header::Header;
use super::number::{Decimal, NumberFault, Numbers, has_padded_group, read_as};
use super::table::Table;
use super::units::{Unit, split_unit};
use crate::error::{Error, Result};
use crate::runs::array::Cell;
use crate::text;

/// A whole number this many times a column's least fraction does not lie among the fractions, as `512` does not beside
/// `1.024`. Rounding leaves a whole number only once in a thousand times.
const FAR_ABOVE: u32 = 10;
/// The sizes of a sweep are a power of two times a number below this, as 1024, 1536 and 14336 are.
const SMALL_FACTOR: u32 = 16;

/// The cells of one column in which one mark could be read both ways, with the mark left out.
#[derive(Clone, Copy)]
struct Doubtful {
    least: u32,
    are_sizes: bool,
}

/// What one column's cells show. Arrays are indexed by a [`Decimal`].
#[derive(Clone, Copy, Default)]
struct Evidence {
    /// Whether some cell can be read only with this decimal mark.
    shows: [bool; 2],
    /// Whether such a cell has its thousands grouped by this mark.
    groups: [bool; 2],
    doubtful: [Option<Doubtful>; 2],
    /// The greatest whole number under 1,000. Larger ones, and 0, may stand for failures.
    greatest_whole: u32,
    has_padded_group: bool,
}

fn is_size(number: u32) -> bool {
    number >> number.trailing_zeros().min(31) < SMALL_FACTOR
}

fn digits_of(digits: &[u8]) -> u32 {
    digits.iter().filter(|byte| byte.is_ascii_digit()).fold(0, |number, digit| 10 * number + u32::from(digit - b'0'))
}

impl Evidence {
    fn of(cell: &[u8]) -> Self {
        let (mut found, cell) = (Self::default(), cell.strip_prefix(b"+").unwrap_or(cell));
        let unsigned = cell.strip_prefix(b"-").unwrap_or(cell);
        let whole = unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count();
        match &unsigned[whole..] {
            [] if whole <= 3 && whole == cell.len() => found.greatest_whole = digits_of(cell),
            [] => {}
            [mark @ (b'.' | b','), fraction @ ..] if whole > 0 && fraction.iter().all(u8::is_ascii_digit) => {
                let mark = if *mark == b'.' { Decimal::Point } else { Decimal::Comma } as usize;
                if fraction.len() == 3 && whole <= 3 && unsigned[0] != b'0' {
                    let least = digits_of(unsigned);
                    found.doubtful[mark] = Some(Doubtful { least, are_sizes: is_size(least) });
                    found.has_padded_group = has_padded_group(cell);
                } else {
                    found.shows[mark] = true;
                }
            }
            [first, ..] if whole == 0 && !b".,".contains(first) && first.is_ascii() => {}
            _ => return Self::of_formatted(cell),
        }
        found
    }

    fn of_formatted(cell: &[u8]) -> Self {
        if let (numeral, unit @ [_, ..]) = split_unit(cell) {
            return if Unit::parse(unit).is_some() { Self::of(numeral) } else { Self::default() };
        }
        if memchr::memchr2(b'.', b',', cell).is_none() {
            return Self::default();
        }
        let [point, comma] = [Decimal::Point, Decimal::Comma].map(|decimal| read_as(cell, decimal).is_some());
        let shows = [point && !comma, comma && !point];
        Self { shows, groups: [shows[1] && cell.contains(&b'.'), shows[0] && cell.contains(&b',')], ..Self::default() }
    }

    fn add(&mut self, other: Self) {
        for mark in 0..2 {
            self.shows[mark] |= other.shows[mark];
            self.groups[mark] |= other.groups[mark];
            self.doubtful[mark] = self.doubtful[mark]
                .into_iter()
                .chain(other.doubtful[mark])
                .reduce(|a, b| Doubtful { least: a.least.min(b.least), are_sizes: a.are_sizes && b.are_sizes });
        }
        self.greatest_whole = self.greatest_whole.max(other.greatest_whole);
        self.has_padded_group |= other.has_padded_group;
    }

    /// Its doubtful cells, if no other cell settles them.
    fn open(&self, mark: Decimal) -> Option<Doubtful> {
        self.doubtful[mark as usize].filter(|_| self.shows == [false; 2])
    }

    /// Whether it holds what grouping leaves: whole numbers under 1,000, and above them only "fractions" of three digits.
    fn steps_over_a_thousand(&self, mark: Decimal) -> bool {
        self.open(mark).is_some_and(|cells| self.greatest_whole * 1000 > FAR_ABOVE * cells.least)
    }

    fn looks_grouped(&self, mark: Decimal) -> bool {
        self.steps_over_a_thousand(mark) || self.open(mark).is_some_and(|cells| cells.are_sizes)
    }
}

/// The evidence of every column of a table.
struct Survey<'t> {
    columns: Vec<Evidence>,
    /// Those that are read as numbers. A label `1.5` or a tuple `4,5` elsewhere shows nothing.
    read: &'t [usize],
    delimiter: u8,
    /// Whether it is JSON or arrays, whose writers never group digits with a point.
    is_from_program: bool,
}

impl<'t> Survey<'t> {
    fn of(table: &Table, header: &Header, read: &'t [usize]) -> Self {
        let start = || vec![Evidence::default(); header.names.len()];
        let mut columns = start();
        if let Some(typed) = table.columns() {
            for &column in read.iter().filter(|&&column| typed.arrays()[column].has_text()) {
                for row in 0..typed.rows() {
                    if let Cell::Text(cell) = typed.arrays()[column].cell(row) {
                        columns[column].add(Evidence::of(cell.trim_ascii()));
                    }
                }
            }
        }
        let look = |found: &mut Vec<Evidence>, cells: &csv::ByteRecord| {
            let is_row =
                if header.delimiter == SPACES { cells.len() == header.width } else { cells.len() >= header.needed };
            if is_row && !cells.as_slice().starts_with(b"# ") {
                found.iter_mut().zip(cells).for_each(|(column, cell)| column.add(Evidence::of(cell.trim_ascii())));
            }
        };
        for job in table.text().map(|text| text.skim(header, start, look)).unwrap_or_default() {
            columns.iter_mut().zip(job).for_each(|(column, found)| column.add(found));
        }
        if let Some(text) = table.text() {
            for (column, section) in columns[header.width..].iter_mut().zip(&header.sections) {
                section.values(&text.text).for_each(|value| column.add(Evidence::of(value.trim_ascii())));
            }
        }
        let is_from_program = table.text().is_none_or(|text| text.form == Form::Records);
        Self { columns, read, delimiter: header.delimiter, is_from_program }
    }

    /// The decimal mark by which to read a cell whose only mark is `mark`.
    fn reading(&self, mark: Decimal) -> Option<Decimal> {
        let is_all_read = self.read.is_empty() && self.delimiter == b';';
        let counts = |&(index, column): &(usize, &Evidence)| {
            is_all_read || self.read.contains(&index) || column.doubtful[mark as usize].is_some()
        };
        let shown = |decimal: Decimal| {
            self.columns.iter().enumerate().filter(counts).any(|(_, column)| column.shows[decimal as usize])
        };
        let shown = [shown(Decimal::Point), shown(Decimal::Comma)];
        let verdict = |column: &Evidence| match column.shows {
            [true, true] => None,
            [true, false] => Some(Decimal::Point),
            [false, true] => Some(Decimal::Comma),
            [false, false] => self.by_other_columns(column, mark, shown),
        };
        let mut verdicts = self.columns.iter().filter(|column| column.doubtful[mark as usize].is_some()).map(verdict);
        match verdicts.next() {
            Some(first) => first.filter(|_| verdicts.all(|other| other == first)),
            None => self.by_other_columns(&Evidence { groups: [true; 2], ..Evidence::default() }, mark, shown),
        }
    }

    /// The verdict of a column whose own cells show no mark. `shown` says whether others show a point, and a comma.
    fn by_other_columns(&self, column: &Evidence, mark: Decimal, shown: [bool; 2]) -> Option<Decimal> {
        use Decimal::{Comma, Point};
        let groups = |other: &Evidence| other.groups[mark as usize] || other.looks_grouped(mark);
        let table_groups = || groups(column) || self.columns.iter().any(groups);
        let (steps, is_csv) = (column.steps_over_a_thousand(mark), self.delimiter == b',');
        match (mark, shown) {
            (_, [true, true]) => None,
            (Point, [true, false]) => (is_csv || !steps).then_some(Point),
            (Comma, [false, true]) => (!steps).then_some(Comma),
            // Times that a program printed are often pasted into a sheet that has decimal commas.
            (Point, [false, true]) => table_groups().then_some(Comma),
            (Comma, [true, false]) => (self.delimiter != b';' || table_groups()).then_some(Point),
            (Point, _) if is_csv => {
                let has_sizes = column.open(mark).is_some_and(|cells| cells.are_sizes);
                (self.is_from_program || !(steps && has_sizes)).then_some(Point)
            }
            (Point, _) if column.looks_grouped(mark) => {
                let shown = |decimal: Decimal| self.columns.iter().any(|other| other.shows[decimal as usize]);
                if shown(Point) {
                    (!steps && self.delimiter != b';').then_some(Point)
                } else {
                    shown(Comma).then_some(Comma)
                }
            }
            // Semicolons come from places where a point may group thousands.
            (Point, _) if self.delimiter == b';' => {
                (self.columns.iter().any(|other| other.shows[Comma as usize]) && table_groups()).then_some(Comma)
            }
            (Point, _) => Some(Point),
            (Comma, _) => is_csv.then_some(Point),
        }
    }

    fn has_commas(&self) -> bool {
        let any = |holds: fn(&Evidence) -> bool| self.columns.iter().any(holds);
        self.read.iter().any(|&column| self.columns[column].shows[Decimal::Comma as usize])
            || (self.columns.iter().any(|column| column.doubtful[Decimal::Point as usize].is_some())
                && self.reading(Decimal::Point) == Some(Decimal::Comma))
            || any(|column| column.has_padded_group || column.groups[Decimal::Comma as usize])
            || (self.delimiter == b';'
                && any(|column| column.shows[Decimal::Comma as usize])
                && !any(|column| column.shows[Decimal::Point as usize]))
    }
}

impl Delimited {
    /// Whether a table surely has a decimal point, and no comma in a number. This spares most tables a pass over their cells.
    fn plainly_has_points(&self, header: &Header) -> bool {
        let body = &self.text[header.body..];
        if header.delimiter != b',' {
            let digits_after =
                |point: usize| self.text[point + 1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            return memchr::memchr(b',', &self.text).is_none()
                && memchr::memchr_iter(b'.', &self.text).all(|point| digits_after(point) != 3);
        }
        let opens_number_with_comma = |quote: usize| {
            let numeral = body[quote + 1..].iter().take_while(|byte| b"0123456789.+- ".contains(byte)).count();
            numeral > 0 && body.get(quote + 1 + numeral) == Some(&b',')
        };
        let is_in_size = |point: usize| {
            let start = body[..point].iter().rposition(|byte| b",\"\r\n".contains(byte)).map_or(0, |end| end + 1);
            let cell = body[start..].split(|byte| b",\"\r\n".contains(byte)).next().unwrap_or_default();
            Evidence::of(cell.trim_ascii()).doubtful[Decimal::Point as usize].is_some_and(|cell| cell.are_sizes)
        };
        let mut points = memchr::memchr_iter(b'.', body).peekable();
        !memchr::memchr_iter(b'"', body).any(opens_number_with_comma)
            && (points.peek().is_none() || !points.all(is_in_size))
    }
}

impl Numbers {
    /// `read` has the columns that are known to hold numbers.
    pub fn infer(table: &Table, header: &Header, read: &[usize]) -> Self {
        match table.text() {
            Some(Delimited { numbers: Some(numbers), .. }) => *numbers,
            Some(text) if text.plainly_has_points(header) => {
                Self { has_commas: false, ..Self::declared(Decimal::Point) }
            }
            _ => {
                let survey = Survey::of(table, header, read);
                let [with_point, with_comma] = [Decimal::Point, Decimal::Comma].map(|mark| survey.reading(mark));
                Self { with_point, with_comma, has_commas: survey.has_commas() }
            }
        }
    }
}

impl Table {
    /// Refuses the first cell of `columns` that is a number, though not surely which, or a formula without its value.
    /// This is for columns that no model declares, which would otherwise pass for labels.
    pub(super) fn check_legible(&self, header: &Header, numbers: Numbers, columns: &[usize]) -> Result<()> {
        let may_be_unsure = numbers.with_point.is_none() || (numbers.with_comma.is_none() && numbers.has_commas);
        if !self.text().is_some_and(|text| may_be_unsure || text.has_unsaved) {
            return Ok(());
        }
        // `128,256` may be a pair.
        let is_unsure = |cell: &[u8]| {
            (numbers.has_commas || cell.contains(&b'.')) && numbers.parse(cell) == Err(NumberFault::Ambiguous)
        };
        let check_row = |(): &mut (), position, line: Line| {
            let (Line::Cells(cells @ Cells::Text(record)), Some(text)) = (line, self.text()) else { return Ok(()) };
            text.check_saved(header, record, position, columns)?;
            columns.iter().try_for_each(|&column| match cells.get(column) {
                Cell::Text(cell) if is_unsure(cell) => {
                    Err(ambiguous(cell).at_column(column + 1, Some(&header.names[column])))
                }
                _ => Ok(()),
            })
        };
        self.scan(header, || (), check_row).map(drop)
    }
}

/// The error for a cell that could be read both ways.
pub(super) fn ambiguous(cell: &[u8]) -> Error {
    let cell = text::excerpt(cell);
    let message = "its mark may be a decimal mark or a thousands separator, and the table does not show which";
    let (numeral, _) = split_unit(cell.as_bytes());
    let readings = match [Decimal::Point, Decimal::Comma].map(|decimal| read_as(numeral, decimal)) {
        [Some(point), Some(comma)] => format!("With a decimal point it is {point}, and with a decimal comma {comma}. "),
        _ => String::new(),
    };
    Error::data(format!("`{cell}` is ambiguous: {message}"))
        .with_remedy(readings + "Add `--decimal point` or `--decimal comma`, or set `decimal` in the manifest.")
}
