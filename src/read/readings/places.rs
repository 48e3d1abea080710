//! Chooses the place in a JSON document that has the runs.

use super::{MOST_PARTS, Unfit};
use crate::error::Result;
use crate::read::formats::allowance::Allowance;
use crate::read::formats::container::Part;
use crate::read::formats::document::{Document, ROOT};
use crate::read::formats::objects::Objects;
use crate::read::formats::places::{Kind, Place};

/// Places are tried until they have together cost what this many tables may, so that one which is too large hides no other.
const MOST_ALLOWANCES: f64 = 2.0;

/// What was made of each place that was tried, by its name. `None` is the document's own objects.
pub(super) type Tried<'d, T> = Vec<(Option<&'d String>, Result<T, Unfit>)>;

struct Chooser<'d, R> {
    document: &'d Document,
    read: R,
    /// In allowances.
    spent: f64,
}

impl Document {
    /// What `read` makes of the place that is `named`, or else of each that may have the runs. An error is final.
    pub(super) fn tried<T>(
        &self,
        named: Option<Result<&String>>,
        read: impl Fn(Part) -> Result<T, Unfit>,
    ) -> Result<Tried<'_, T>> {
        let mut chooser = Chooser { document: self, read, spent: 0.0 };
        if let Some(place) = self.places.iter().position(|name| matches!(named, Some(Ok(own)) if own == name)) {
            return Ok(vec![(None, chooser.place(place)?)]);
        }
        let mut tried = Vec::new();
        let own_rows = (self.is_one_line || self.places.is_empty()).then(|| self.as_rows()).flatten().transpose()?;
        // A line that holds runs, and the best of them beside those, is not that one run.
        let has_runs_inside = self.details.iter().any(|place| !place.keys.is_empty() && place.kind <= Kind::Entries);
        let (first, last) = match own_rows {
            Some(rows) if has_runs_inside && !chooser.fits(rows.sample()) => (None, Some(rows)),
            rows => (rows, None),
        };
        tried.extend(first.map(|rows| chooser.table(rows, self.allowance())).transpose()?.map(|table| (None, table)));
        if has_fit(&tried) {
            return Ok(tried);
        }
        // A manifest that names a place also serves files that are only a list of rows, as posts and candidates are.
        let most = if named.is_some() { 1 } else { MOST_PARTS };
        let lacking = named.and_then(Result::err).filter(|_| self.places.first().is_none_or(|name| name != ROOT));
        if lacking.is_none() {
            tried.splice(0..0, chooser.places(most)?);
        }
        if let Some(rows) = last.filter(|_| !has_fit(&tried)) {
            tried.push((None, chooser.table(rows, self.allowance())?));
        }
        match lacking.or_else(|| self.cut.clone()) {
            Some(error) if !has_fit(&tried) && !tried.iter().any(is_near_miss) => Err(error),
            _ => Ok(tried),
        }
    }
}

fn has_fit<T>(tried: &Tried<T>) -> bool {
    tried.iter().any(|(_, table)| table.is_ok())
}

/// Whether a place has some of the columns, and so says more than a cut does.
fn is_near_miss<T>((name, table): &(Option<&String>, Result<T, Unfit>)) -> bool {
    name.is_some() && table.as_ref().is_err_and(|unfit| unfit.found > 0)
}

impl<'d, T, R: Fn(Part) -> Result<T, Unfit>> Chooser<'d, R> {
    /// Rows inherit from those around them and hold the fields of those inside them, so where one place fits, those around
    /// it and inside it often do. The outermost then has the runs, unless it has a rival inside it.
    fn places(&mut self, most: usize) -> Result<Tried<'d, T>> {
        let Document { places: names, details: places, .. } = self.document;
        let (mut tried, mut fitting) = (Vec::new(), Vec::<&Place>::new());
        let is_within = |place: &Place, fitting: &[&Place]| fitting.iter().any(|outer| place.is_inside(outer));
        for (index, place) in places.iter().enumerate().take(most) {
            let is_last_resort = place.kind > Kind::Entries;
            if self.spent >= MOST_ALLOWANCES || (is_last_resort && !fitting.is_empty()) {
                break;
            }
            if !is_within(place, &fitting) || self.is_rival(index) {
                let table = self.place(index)?;
                fitting.extend(table.is_ok().then_some(place));
                tried.push((index, table));
            }
        }
        // A place may have more rows than the one around it, and so come first.
        tried.retain(|(index, table)| table.is_err() || !is_within(&places[*index], &fitting) || self.is_rival(*index));
        Ok(tried.into_iter().map(|(index, table)| (Some(&names[index]), table)).collect())
    }

    /// Whether a place is a list that has all the columns itself.
    fn is_rival(&mut self, index: usize) -> bool {
        if self.document.details[index].kind != Kind::Array {
            return false;
        }
        let mut allowance = self.document.allowance();
        let rows = self.document.rows_at(index, &mut allowance);
        self.spent += allowance.share_spent();
        rows.is_ok_and(|rows| self.fits(rows.sample()))
    }

    fn place(&mut self, index: usize) -> Result<Result<T, Unfit>> {
        let mut allowance = self.document.allowance();
        match self.document.rows_at(index, &mut allowance) {
            Ok(rows) => self.table(rows, allowance),
            Err(error) => {
                self.spent += allowance.share_spent();
                Ok(Err(error.into()))
            }
        }
    }

    /// A fault in rows that have the columns is final, or other runs would be fitted in their place.
    fn table(&mut self, rows: Objects, mut allowance: Allowance) -> Result<Result<T, Unfit>> {
        let text = rows.convert_within(&mut allowance);
        self.spent += allowance.share_spent();
        match text {
            Ok(text) => Ok((self.read)((text, Some(rows)))),
            Err(error) if self.fits(rows.sample()) => Err(error),
            Err(error) => Ok(Err(error.into())),
        }
    }

    fn fits(&self, rows: Objects) -> bool {
        rows.convert().is_ok_and(|text| (self.read)((text, Some(rows))).is_ok())
    }
}
