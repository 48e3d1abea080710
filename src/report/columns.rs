//! The series that a page holds about some of the runs.

use std::collections::BTreeSet;

use foldhash::HashMap;
use indexmap::IndexSet;

use super::hover::Hovers;
use super::labels::{self, Label};
use super::notes::Notes;
use super::order;
use super::series::{Role, Series};
use super::study::Study;
use crate::judge::followed::{Followed, word_for};
use crate::model::column::ColumnKind;
use crate::model::frame::hash_of;
use crate::text::excerpt;

/// With more runs than this, times keep only the four digits that the page then prints, and errors a hundredth of a point.
const MOST_EXACT: usize = 10_000;
/// The columns, terms and unread headers that are offered, of each.
const MOST_OFFERED: usize = 100;
/// The repeats of a run whose lines a search finds.
const MOST_REPEATS: usize = 24;

/// The significant digits that times keep.
pub(super) fn digits(study: &Study) -> usize {
    if study.data.runs().len() > MOST_EXACT { 4 } else { 9 }
}

pub(super) fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// A run's measured time as the page holds it.
pub(super) fn embedded_time(study: &Study, run: usize) -> f64 {
    rounded(study.data.times()[run], digits(study))
}

pub(super) fn key_of_column(name: &str) -> String {
    format!("column.{name}")
}

fn key_of_term(name: &str) -> String {
    format!("term.{name}")
}

pub(super) fn key_of_followed(found: &Followed) -> String {
    found.column.as_ref().map_or_else(|| key_of_term(&found.name), |column| key_of_column(&column.name))
}

pub(super) struct Columns<'s> {
    pub study: &'s Study<'s>,
    /// In ascending order.
    pub runs: Vec<usize>,
}

impl Columns<'_> {
    fn each<'a, T>(&'a self, value: impl FnMut(usize) -> T + 'a) -> impl Iterator<Item = T> + 'a {
        self.runs.iter().copied().map(value)
    }

    /// Those that the script cannot do without.
    pub fn essential(&self, notes: &Notes) -> Vec<Series> {
        let (study, runs) = (self.study, self.study.data.runs());
        let steps = libm::exp10(digits(study) as f64);
        let errors = study.predictions.iter().copied().map(|by| {
            let errors = self.each(move |run| (study.error(run, by) * steps).round() / steps);
            Series::numbers(&format!("error.{}", by.key()), errors)
        });
        let table = |run: usize| &study.data.bound.of(runs.origin(run)).table;
        // A total is in no one line, and its place says where it is.
        let file = |run: usize| match runs.is_total(run) {
            true => runs.place(run),
            false => format!("{} {}", table(run).file_name(), table(run).line_noun()),
        };
        let line = |run: usize| if runs.is_total(run) { 0 } else { 1 + table(run).line_at(runs.origin(run).position) };
        let basic = [
            Series::integers("run", self.each(|run| run)),
            Series::integers("group", self.each(|run| runs.group_of(run))),
            Series::numbers("measured", self.each(|run| embedded_time(study, run))),
            Series::texts("file", self.each(file)),
            Series::integers("line", self.each(|run| line(run) as usize)),
            Series::texts("note", self.each(|run| notes.of_run(run))),
            Series::texts("bottleneck", self.each(|run| excerpt(study.bottlenecks[run].as_bytes())))
                .offered(Role::Column, "bottleneck"),
        ];
        basic.into_iter().chain(errors).chain(self.ranks()).collect()
    }

    /// For the runs in the plot of order: their ranks, and their [`order::Choice`]. Any other has 0.
    fn ranks(&self) -> [Series; 3] {
        let (study, mut known) = (self.study, HashMap::default());
        for pick in order::drawn(study) {
            for (run, [measured, predicted]) in pick.runs.clone().zip(order::ranks(study, pick)) {
                known.insert(run, [measured, predicted, order::choice(study, pick, run) as usize]);
            }
        }
        let keys = ["rank.measured", "rank.predicted", "pick"];
        std::array::from_fn(|at| Series::integers(keys[at], self.each(|run| known.get(&run).map_or(0, |own| own[at]))))
    }

    /// The names of all the runs, or `only` of some.
    pub fn names(&self, only: Option<&BTreeSet<usize>>) -> Series {
        let mut hovers = Hovers::new(self.study);
        let name = |run| if only.is_none_or(|only| only.contains(&run)) { hovers.name(run) } else { String::new() };
        Series::texts("name", self.each(name))
    }

    /// The lines of each run's other repeats.
    pub fn repeats(&self) -> Series {
        let data = self.study.data;
        let lines = |run: usize| {
            let others = data.runs().repeats(run).iter().take(MOST_REPEATS).skip(1).map(|repeat| repeat.origin);
            others.map(|row| data.bound.of(row).table.line_at(row.position).to_string()).collect::<Vec<_>>().join(" ")
        };
        Series::texts("repeats", self.each(lines))
    }

    /// The labels, with the columns that they are made of. A total has none.
    pub fn labels(&self) -> Vec<Series> {
        let (study, model) = (self.study, self.study.data.model());
        if study.data.runs().totals.is_some() {
            return Vec::new();
        }
        let labels = labels::of_model(model).into_iter().take(MOST_OFFERED).map(|label| self.label(&label));
        let keys = labels::problem_columns(model).iter().map(|&column| self.column(column, Role::Column));
        labels.chain(keys).collect()
    }

    /// The model's columns, the table's others, and the terms. Each is made only when it is asked for.
    pub fn further(&self) -> impl Iterator<Item = Series> {
        let (study, model) = (self.study, self.study.data.model());
        let most = if study.data.runs().totals.is_some() { 0 } else { MOST_OFFERED };
        let columns = (0..model.columns.len()).take(most).map(|column| self.column(column, Role::Column));
        let headers = study.data.bound.headers().into_iter().filter(|header| {
            let is_copied = |column| study.data.bound.0[0].header_of(column) == Some(header);
            *header != study.data.manifest().measured_for(model) && !(0..model.columns.len()).any(is_copied)
        });
        let terms = std::iter::once_with(|| study.predictor.terms(&study.data.runs().frame.of_rows(&self.runs)));
        let terms = terms.take(most).flatten().take(most).map(|(name, values)| self.term(name, values));
        columns.chain(headers.take(most).map(|header| self.header(header))).chain(terms)
    }

    pub fn followed(&self, found: &Followed) -> Series {
        let (key, values) = (key_of_followed(found), self.each(|run| found.values[run]));
        let Some(column) = &found.column else { return self.term(&found.name, values) };
        match self.study.data.model().column(&column.name) {
            Some(at) => self.column(at, Role::Column),
            // Only the correction reads it.
            None if found.words.is_empty() => Series::numbers(&key, values).offered(Role::Column, &column.name),
            None => Series::texts(&key, values.map(|code| found.words[code as usize].clone()))
                .offered(Role::Column, &column.name),
        }
    }

    fn label(&self, label: &Label) -> Series {
        if !label.is_composite {
            return self.column(label.columns[0], Role::Label);
        }
        let (model, frame) = (self.study.data.model(), &self.study.data.runs().frame);
        let mut seen = IndexSet::<u64, foldhash::fast::FixedState>::default();
        let codes = self.each(|run| seen.insert_full(hash_of(&label.columns, |at| frame.values[at][run])).0);
        let mut series = Series::integers(&format!("label.{}", label.name), codes).offered(Role::Label, &label.name);
        series.parts = label.columns.iter().map(|&column| key_of_column(&model.columns[column].name)).collect();
        series
    }

    fn column(&self, at: usize, role: Role) -> Series {
        let (data, runs) = (self.study.data, self.study.data.runs());
        let (column, values) = (&data.model().columns[at], &runs.frame.values[at]);
        let (key, mut read_key) = (key_of_column(&column.name), runs.names.key_reader());
        let word = |run: usize| word_for(data.model(), &runs.frame, at, values[run]).unwrap_or_default();
        let series = match column.kind {
            ColumnKind::Key => Series::cells(&key, self.each(|run| read_key(runs.origin(run), at)).collect()),
            ColumnKind::Number | ColumnKind::NumberOrFlag => Series::numbers(&key, self.each(|run| values[run])),
            _ => Series::cells(&key, self.each(word).collect()),
        };
        let mut series = series.offered(role, &column.name);
        series.unit = column.unit.clone().unwrap_or_default();
        series.header = data.bound.0[0].header_of(at).unwrap_or_default().to_owned();
        series
    }

    fn header(&self, header: &str) -> Series {
        let (data, mut reader) = (self.study.data, self.study.data.bound.cell_reader());
        let places: Vec<_> =
            data.bound.0.iter().map(|table| table.header.names.iter().position(|name| name == header)).collect();
        let cell = |run: usize| {
            let origin = data.runs().origin(run);
            places[origin.table as usize]
                .map(|place| excerpt(&reader.at(origin).get(place).bytes()))
                .unwrap_or_default()
        };
        Series::cells(&key_of_column(header), self.each(cell).collect()).offered(Role::Column, header)
    }

    /// A term only places a run along an axis, for which four digits do.
    fn term(&self, name: &str, values: impl IntoIterator<Item = f64>) -> Series {
        Series::numbers(&key_of_term(name), values.into_iter().map(|value| rounded(value, 4))).offered(Role::Term, name)
    }
}
