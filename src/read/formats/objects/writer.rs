//! Writes JSON objects as a table, in one pass.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::{KEY, Objects, Parent, Row, no_rows, timings};
use crate::error::{Error, Result};
use crate::limits;
use crate::read::delimited::{Delimited, Form};
use crate::read::formats::allowance::Allowance;
use crate::read::formats::converted::{BETWEEN_VALUES, Converted};
use crate::read::formats::flatten::{Flat, Flattener};
use crate::read::formats::inherited::Inherited;
use crate::read::formats::shapes::Pair;
use crate::read::formats::tree::{Tree, unquoted};
use crate::read::lines::line_too_long;
use crate::runs::dropped::DropReason;

impl Objects {
    /// The table, whose line after the header is the first row.
    pub(in crate::read) fn convert(&self) -> Result<Delimited> {
        self.convert_within(&mut Allowance::for_text(&self.text))
    }

    pub(in crate::read) fn convert_within(&self, allowance: &mut Allowance) -> Result<Delimited> {
        let mut writer = Writer::new(self, *allowance);
        let mut written = writer.write_rows();
        if written.is_ok() && writer.flattener.restarts_for_units() {
            written = writer.write_rows();
        }
        *allowance = writer.flattener.allowance;
        let (mut converted, Writer { flattener, inherited, key_is_name, .. }) = (written?, writer);
        if flattener.columns.all.is_empty() {
            return Err(no_rows());
        }
        let first_line = self.rows.first().filter(|_| self.is_document).map_or(1, |row| row.line);
        converted.put_header(first_line.into(), &flattener.columns.all)?;
        let inherited = Inherited {
            columns: inherited.into_iter().collect(),
            key_is_name: key_is_name == Some(true),
            constants: self.constants(allowance),
        };
        let (split_keys, inherited) = (flattener.split_keys.all.into_iter().collect(), Arc::new(inherited));
        Ok(Delimited { split_keys, inherited, ..converted.finish(Form::Records)? })
    }

    /// Those that are within the limits on a table, the nearest first. Any other is missing, should something name it.
    fn constants(&self, allowance: &mut Allowance) -> Vec<(String, String)> {
        let (mut flattener, mut flat, mut tree) = (Flattener::new(*allowance, &[]), Flat::default(), Tree::default());
        let mut parents = self.lineage(self.around_all);
        let _ = parents.try_for_each(|(_, parent)| self.flatten(parent, &mut tree, &mut flattener, &mut flat));
        *allowance = flattener.allowance;
        let mut seen = vec![false; flattener.columns.all.len()];
        let cells = flat.cells().filter(|&(column, _)| !std::mem::replace(&mut seen[column], true));
        cells.map(|(column, cell)| (flattener.columns.all[column].clone(), cell.trim().to_owned())).collect()
    }

    fn flatten(&self, parent: &Parent, tree: &mut Tree, flattener: &mut Flattener, flat: &mut Flat) -> Result<()> {
        for [key, value] in &parent.fields {
            flattener.allowance.spend(key.len() + value.len(), 0)?;
            let key = unquoted(self.part(key));
            tree.read(self.part(value))?
                .try_for_each(|value| flattener.add_inherited(&parent.path, &key, value, flat))?;
        }
        Ok(())
    }
}

/// A row has no cells for the keys that only later rows bring.
struct Writer<'o> {
    objects: &'o Objects,
    flattener: Flattener<'o>,
    tree: Tree,
    own: Flat,
    /// A row's key, and the times of its pair. Its own fields of those names come first.
    added: Flat,
    /// The last row's parents, the outermost first, with their indices.
    parents: Vec<(u32, Flat)>,
    /// The columns that parents brought, each without its parent's path.
    inherited: BTreeMap<usize, String>,
    /// The bytes that JSON output would repeat of those parents.
    inherited_bytes: Vec<usize>,
    /// Whether every key so far is a list, or repeats a field of its row. `None` before the first.
    key_is_name: Option<bool>,
}

impl<'o> Writer<'o> {
    fn new(objects: &'o Objects, allowance: Allowance) -> Self {
        let (tree, own, added, parents, inherited, inherited_bytes) = Default::default();
        let flattener = Flattener::new(allowance, &objects.kept_whole);
        Self { objects, flattener, tree, own, added, parents, inherited, inherited_bytes, key_is_name: None }
    }

    fn write_rows(&mut self) -> Result<Converted> {
        let mut converted = Converted::default();
        self.parents.clear();
        for (above, row) in self.objects.rows.iter().enumerate() {
            self.write_row(row, above, &mut converted).map_err(|error| error.at_line(row.line.into()))?;
        }
        Ok(converted)
    }

    fn write_row(&mut self, row: &Row, above: usize, converted: &mut Converted) -> Result<()> {
        let size = |own: &Self| (own.flattener.columns.all.len(), own.flattener.columns.bytes);
        let (line, (columns_before, names_before)) = (row.line.into(), size(self));
        if row.bytes.is_empty() {
            return converted.pass_over(line, DropReason::CutShort);
        }
        self.flatten_own(row)?;
        let is_blank = self.own.cells().chain(self.added.cells()).all(|(_, cell)| cell.trim_ascii().is_empty());
        if !is_blank {
            self.flatten_parents(row)?;
        }
        // The rows above have gained its new columns.
        let (columns, names) = size(self);
        let allowance = &mut self.flattener.allowance;
        allowance.spend(above * (columns - columns_before), above * (names - names_before))?;
        if is_blank {
            return converted.pass_over(line, DropReason::Note);
        }
        let mut cells: Vec<Option<Cow<str>>> = vec![None; columns];
        for (column, cell) in self.own.cells() {
            let name = &self.flattener.columns.all[column];
            match &mut cells[column] {
                Some(_) if !name.contains('.') => {
                    return Err(
                        Error::data(format!("the key `{name}` is duplicated")).with_remedy("Remove one of them.")
                    );
                }
                Some(first) if first != cell => first.to_mut().extend([BETWEEN_VALUES, cell]),
                slot => *slot = Some(cell.into()),
            }
        }
        if !row.key.is_empty() {
            let (key, has_own) = (unquoted(self.objects.part(&row.key)), self.flattener.columns.all.get_index_of(KEY));
            let is_name = key.contains(',') || self.own.cells().any(|(_, cell)| cell.eq_ignore_ascii_case(&key));
            *self.key_is_name.get_or_insert(true) &= is_name && has_own.is_none_or(|column| cells[column].is_none());
        }
        for (column, cell) in self.added.cells().chain(self.parents.iter().rev().flat_map(|(_, flat)| flat.cells())) {
            cells[column].get_or_insert(cell.into());
        }
        let bytes: usize = cells.iter().flatten().map(|cell| cell.len()).sum();
        allowance.spend(bytes + columns, names + self.inherited_bytes.iter().sum::<usize>())?;
        converted.push_row(line, cells.iter().map(|cell| cell.as_deref().unwrap_or_default()))
    }

    /// Leaves no cells for a value that is no row.
    fn flatten_own(&mut self, row: &Row) -> Result<()> {
        let Self { objects, flattener, tree, own, added, .. } = self;
        own.clear();
        added.clear();
        let source = objects.part(&row.bytes);
        if !source.starts_with(['{', '[']) {
            return Ok(());
        }
        if source.starts_with('{') && source.len() > limits::LINE_BYTES {
            return Err(line_too_long());
        }
        flattener.allowance.spend(source.len(), 0)?;
        let Some(value) = tree.read(source)?.next() else { return Ok(()) };
        let pair = Pair::of(value);
        let object = pair.as_ref().map_or(value, |pair| pair.configuration);
        if !object.is_object() {
            return Ok(());
        }
        for (key, field) in object.fields() {
            if !(objects.is_bare && (field.is_object() || field.is_nested())) {
                flattener.add(&key.cell(), field, own)?;
            }
        }
        pair.iter().flat_map(timings).try_for_each(|(name, value)| flattener.add(name, value, added))?;
        tree.read(objects.part(&row.key))?.try_for_each(|key| flattener.add(KEY, key, added))
    }

    /// Flattens those of a row's parents that the last row did not have.
    fn flatten_parents(&mut self, row: &Row) -> Result<()> {
        let mut lineage: Vec<_> = self.objects.lineage(row.parent.checked_sub(1)).collect();
        lineage.reverse();
        let shared = lineage.iter().zip(&self.parents).take_while(|((new, _), (old, _))| new == old).count();
        self.parents.truncate(shared);
        self.inherited_bytes.truncate(shared);
        for &(index, parent) in &lineage[shared..] {
            let (mut flat, known) = (Flat::default(), self.flattener.columns.all.len());
            self.objects.flatten(parent, &mut self.tree, &mut self.flattener, &mut flat)?;
            let new = self.flattener.columns.all.iter().enumerate().skip(known);
            self.inherited.extend(new.map(|(column, name)| (column, name[parent.path.len()..].to_owned())));
            self.inherited_bytes.push(parent.fields.iter().flatten().map(Range::len).sum());
            self.parents.push((index, flat));
        }
        self.flattener.allowance.spend(self.parents.iter().map(|(_, flat)| 1 + flat.cells().count()).sum(), 0)
    }
}
