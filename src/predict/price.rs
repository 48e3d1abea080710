//! The time of each row of a table, and nothing else.

use std::borrow::Cow;
use std::sync::Arc;

use super::predictor::Predictor;
use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::model::definition::Model;
use crate::model::frame::{Frame, Level};
use crate::progress::{Monitor, Progress};
use crate::read::bind::{Purpose, Rows, bind};
use crate::read::binding::Binding;
use crate::read::columnar::Columnar;
use crate::read::manifest::Manifest;
use crate::read::table::Table;
use crate::runs::array::Array;
use crate::runs::columns::Columns;

impl Card {
    /// The `predicted` of [`Card::ask`] for each row of a table, or NaN where it has none or the row breaks `valid`
    /// or the card's `where`. It neither ranks nor warns, so it needs no groups, and reads typed columns in place.
    ///
    /// ```
    /// use calibrate::{Card, Columns, Manifest, Table};
    ///
    /// let columns = Columns::new().with("weights", vec![1e6, 4e6])?.with("peak_bytes_per_s", vec![2e10; 2])?;
    /// let columns = columns.with("rewritten", vec![0.0; 2])?.with("appended", vec![0.0; 2])?;
    /// let table = Table::from_columns("reads", columns)?.into();
    /// let times = Card::load("fits/ddr4-2400.json")?.price(&table, &Manifest::default(), &())?;
    /// assert!(times[0] < times[1]);
    /// # Ok::<(), calibrate::Error>(())
    /// ```
    pub fn price(&self, table: &Arc<Table>, flags: &Manifest, progress: &dyn Progress) -> Result<Vec<f64>> {
        let mut times = Vec::new();
        self.price_into(table, flags, progress, &mut times).map(|()| times)
    }

    /// The same in place of what `times` holds, so that a caller can use its memory again.
    pub fn price_into(
        &self,
        table: &Arc<Table>,
        flags: &Manifest,
        progress: &dyn Progress,
        times: &mut Vec<f64>,
    ) -> Result<()> {
        let card = self.kind_for(table, flags, None)?;
        let (model, monitor) = (card.keyed_model()?, Monitor::new(progress));
        if card.price_in_place(&model, table, flags, &monitor, times).is_none() {
            monitor.check()?;
            *times = card.price_by_rows(&model, table, flags, &monitor)?;
        }
        Ok(())
    }

    /// Which columns of a table with these `names` [`Card::price`] reads. The rest may be [`Array::blank`].
    pub fn priced_columns(&self, names: &[String], flags: &Manifest) -> Result<Vec<usize>> {
        let columns = names.iter().try_fold(Columns::new(), |columns, name| columns.with(name, Array::blank(0)))?;
        let table = Arc::new(Table::from_columns("", columns)?);
        let binding = |card: Cow<Self>| card.priced_binding(&card.keyed_model()?, &table, flags);
        // Where columns are missing, `price` says so with the table's name.
        Ok(self
            .kind_for(&table, flags, None)
            .and_then(binding)
            .map_or_else(|_| (0..names.len()).collect(), |found| found.read))
    }

    pub(super) fn priced_binding(&self, model: &Model, table: &Arc<Table>, flags: &Manifest) -> Result<Binding> {
        let purpose = Purpose::Candidates { shadowed: &self.mapped_over(flags), rows: rows_for(model) };
        let manifest = self.manifest_for_candidates().overridden_by(flags);
        Ok(bind(table, std::slice::from_ref(model), &manifest, purpose)?.1)
    }

    fn price_in_place(
        &self,
        model: &Model,
        table: &Arc<Table>,
        flags: &Manifest,
        monitor: &Monitor,
        times: &mut Vec<f64>,
    ) -> Option<()> {
        let binding = self.priced_binding(model, table, flags).ok()?;
        let columns = Columnar::new(&binding, model, Purpose::Candidates { shadowed: &[], rows: Rows::Priced })?;
        let levels = self.respelled_levels(model, &columns.levels);
        let predictor = Predictor::new(self, model, &levels).ok()?;
        times.resize(columns.rows, 0.0);
        let load = |column: usize, first: usize, out: &mut [f64]| columns.load(column, first, out);
        predictor.write_times(times, self.settings.loss, load, monitor).then_some(())
    }

    fn price_by_rows(
        &self,
        model: &Model,
        table: &Arc<Table>,
        flags: &Manifest,
        monitor: &Monitor,
    ) -> Result<Vec<f64>> {
        let candidates = self.candidates(model, table, flags, rows_for(model))?;
        if candidates.has_blocks() {
            let error = Error::data("each row holds several runs, and so has no one price").in_file(table.name());
            return Err(error.with_remedy("Use `predict`, which gives each run a row."));
        }
        let (predictor, frame) = (Predictor::new(self, model, &candidates.frame.levels)?, &candidates.frame);
        let load = |column: usize, first: usize, out: &mut [f64]| {
            out.copy_from_slice(&frame.values[column][first..first + out.len()]);
            true
        };
        let mut priced = vec![0.0; frame.rows];
        predictor.write_times(&mut priced, self.settings.loss, load, monitor);
        monitor.check()?;
        let mut times = vec![f64::NAN; frame.rows + candidates.unpriced.len() + candidates.out_of_scope.len()];
        for (row, time) in priced.into_iter().enumerate().filter(|&(row, _)| candidates.is_valid[row]) {
            times[candidates.input_row(row).row] = time;
        }
        Ok(times)
    }

    fn respelled_levels(&self, model: &Model, levels: &[Vec<Level>]) -> Vec<Vec<Level>> {
        let frame = Frame { values: vec![Vec::new(); model.columns.len()], levels: levels.to_vec(), rows: 0 };
        let mut levels = self.respelled(model, frame).levels;
        levels.truncate(model.columns.len());
        levels
    }
}

/// A formula that reads no column has only its keys to find the header by.
fn rows_for(model: &Model) -> Rows<'static> {
    if model.columns.iter().any(|column| column.priced) { Rows::Priced } else { Rows::Choices(None) }
}
