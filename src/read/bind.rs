//! Ties a table to a model: finds the header, and where each of the model's columns comes from.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexSet;

use super::binding::{Binding, Block, MISSPELT};
use super::header::Header;
use super::header_search::no_header;
use super::manifest::{Manifest, RunsBlock};
use super::mapping::Mapping;
use super::miss::Miss;
use super::number::Numbers;
use super::readings::{Unfit, read_one};
use super::resolve::{InTable, Resolver};
use super::table::Table;
use crate::error::{Error, ErrorKind, Result};
use crate::model::column::ColumnKind;
use crate::model::definition::Model;
use crate::model::parse::parse_expression;
use crate::text;

/// What a table is read for.
#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    Runs,
    /// Pricing, which needs no time. A table's own column wins over a
    /// mapping, but for the `shadowed` ones, which the fitted tables had too and mapped over.
    Candidates {
        shadowed: &'a [String],
        rows: Rows<'a>,
    },
}

/// What the rows of a table of candidates are.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rows<'a> {
    /// Rows to choose among, so the table must have what `valid` reads. With a filter, only those that pass it.
    Choices(Option<&'a str>),
    /// The same with no filter, of which nothing is read but what decides a row's price.
    Priced,
    /// Rows to price, whether or not they can run, and whatever the manifest's `where` says of them.
    Any,
    /// If the table has times, runs, to which all of the manifest's `where` applies.
    Runs,
}

/// Binds the table in a file to one of `models` that one of its rows is a header for: that which reads most of it, or
/// the first of equals.
pub(crate) fn bind(
    file: &Arc<Table>,
    models: &[Model],
    manifest: &Manifest,
    purpose: Purpose,
) -> Result<(usize, Binding)> {
    let is_for_runs = matches!(purpose, Purpose::Runs);
    let mut layout = Cow::Borrowed(manifest);
    // The caller will set results beside its own rows, which must then stay as they are.
    if manifest.pivot.is_some() && file.is_counted_from_zero() && !is_for_runs {
        layout.to_mut().pivot = None;
    }
    // A card names the sheet or place of its runs, which a file of one table need not have.
    if manifest.rows.is_some() && !is_for_runs && file.container().is_some_and(|parts| parts.names().len() == 1) {
        layout.to_mut().rows = None;
    }
    // A set of one word with parameters is an object, whose row would otherwise seem to hold no word.
    let is_a_set = |key: &str| {
        let mut columns = models.iter().flat_map(|model| &model.columns);
        columns.any(|column| matches!(column.kind, ColumnKind::AnyOf(_)) && text::same_name(&column.name, key))
    };
    read_one(file, &layout, |table| {
        let table = table.with_whole_objects(is_a_set)?;
        bind_table(if is_for_runs { table.without_objects() } else { table }, models, manifest, purpose)
    })
}

fn bind_table(
    table: Arc<Table>,
    models: &[Model],
    manifest: &Manifest,
    purpose: Purpose,
) -> Result<(usize, Binding), Unfit> {
    let mut closest: Option<Miss> = None;
    for header in table.headers(manifest)? {
        let mut header = match header {
            // The given names are for other tables, and this one's own header lacks something.
            Err(error)
                if error.kind() == ErrorKind::Data
                    && closest.as_ref().is_some_and(|miss| miss.found > 0 && !table.has_comment_at(&miss.header)) =>
            {
                break;
            }
            header => header?,
        };
        let mut fitting = Vec::new();
        for (index, model) in models.iter().enumerate() {
            let (blocks, missing) = match blocks(&header, model, manifest, purpose) {
                Ok(found) => found,
                Err(error) if error.column().is_none() => return Err(error.into()),
                // Names are given to replace a header that has one of them twice.
                Err(_) if manifest.header.is_some() && !header.is_given && table.text().is_some() => continue,
                Err(error) => return Err(table.placed_at_header(error, &header).into()),
            };
            let read = cells_read(&blocks);
            if missing.is_empty() && read.iter().any(|&column| column < header.width) {
                fitting.push((index, blocks, read));
            } else {
                let miss = Miss { header: header.clone(), model, missing, found: read.len() };
                closest = closest.filter(|closest| closest.is_closer_than(&miss)).or(Some(miss));
            }
        }
        if let Some((index, mut blocks, read)) =
            fitting.into_iter().min_by_key(|(.., read)| std::cmp::Reverse(read.len()))
        {
            header.needs(read.iter().copied());
            table.load(&header, read.iter().copied())?;
            let measured = manifest.measured_for(&models[index]);
            blocks.iter_mut().for_each(|block| block.read_durations(&table, &header, &models[index], measured));
            let inferred = || Numbers::infer(&table, &header, &numbers_read(&blocks, &models[index]));
            let numbers = manifest.decimal.map_or_else(inferred, Numbers::declared);
            let row_positions = Default::default();
            return Ok((index, Binding { table: table.clone(), header, numbers, blocks, read, row_positions }));
        }
    }
    let Some(miss) = closest else { return Err(no_header().in_file(table.name()).into()) };
    let error = table.placed_at_header(miss.error(&table, manifest, models.len() > 1), &miss.header);
    Err(Unfit { error, found: miss.found })
}

fn cells_read(blocks: &[Block]) -> Vec<usize> {
    let cells: BTreeSet<_> = blocks.iter().flat_map(Block::mappings).flat_map(Mapping::cells).collect();
    cells.into_iter().collect()
}

/// The columns that show a table's decimal mark. A label `1.5` or a tuple `4,5` shows nothing.
fn numbers_read(blocks: &[Block], model: &Model) -> Vec<usize> {
    let mut cells = Vec::new();
    for block in blocks {
        let weight = block.summand.iter().map(|[_, weight]| weight);
        block
            .conditions()
            .chain(&block.time)
            .chain(weight)
            .for_each(|mapping| mapping.collect_numbers(true, &mut cells));
        for (mapping, column) in block.columns.iter().zip(&model.columns) {
            mapping.collect_numbers(column.is_quantity(), &mut cells);
        }
    }
    cells.sort_unstable();
    cells.dedup();
    cells
}

fn blocks(
    header: &Header,
    model: &Model,
    manifest: &Manifest,
    purpose: Purpose,
) -> Result<(Vec<Block>, IndexSet<String>)> {
    let whole_row = [RunsBlock::default()];
    let declared = if manifest.runs.is_empty() { &whole_row[..] } else { &manifest.runs };
    let (mut blocks, mut missing, mut skipped) = (Vec::new(), IndexSet::new(), IndexSet::new());
    for (index, runs) in declared.iter().enumerate() {
        match block(resolver(header, model, manifest, runs, purpose), model, manifest, runs, purpose)? {
            (_, lacks) if runs.optional && !lacks.is_empty() => skipped.extend(lacks),
            (block, lacks) => {
                blocks.push(Block { declared: index, ..block });
                missing.extend(lacks);
            }
        }
    }
    if blocks.is_empty() {
        missing = skipped;
    }
    if matches!(purpose, Purpose::Candidates { .. }) && !missing.is_empty() {
        // It may have the model's own columns, and leave others to their defaults.
        let readable = resolver(header, model, manifest, &whole_row[0], purpose).without_unreadable();
        let (own, lacks) = block(readable, model, manifest, &whole_row[0], purpose)?;
        if lacks.is_empty() {
            return Ok((vec![own], lacks));
        }
    }
    Ok((blocks, missing))
}

fn resolver<'a>(
    header: &'a Header,
    model: &'a Model,
    manifest: &'a Manifest,
    runs: &'a RunsBlock,
    purpose: Purpose,
) -> Resolver<'a> {
    let mappings = manifest.columns.iter().chain(&runs.columns).map(|(name, source)| (&**name, &**source));
    let resolver = Resolver::new(InTable(header), model, mappings.collect(), &manifest.defaults);
    match purpose {
        Purpose::Runs => resolver,
        Purpose::Candidates { shadowed, .. } => resolver.for_candidates(shadowed),
    }
}

fn block(
    mut resolver: Resolver,
    model: &Model,
    manifest: &Manifest,
    runs: &RunsBlock,
    purpose: Purpose,
) -> Result<(Block, IndexSet<String>)> {
    let rows = if let Purpose::Candidates { rows, .. } = purpose { Some(rows) } else { None };
    let (must_be_valid, is_only_priced) =
        (matches!(rows, Some(Rows::Choices(_) | Rows::Priced)), rows == Some(Rows::Priced));
    let for_validity = if must_be_valid { model.validity_columns() } else { Vec::new() };
    let mut columns = Vec::new();
    for (index, column) in model.columns.iter().enumerate() {
        let is_key = model.group.contains(&index) && !is_only_priced;
        let is_needed = rows.is_none() || column.priced || is_key || for_validity.contains(&index);
        let known = resolver.missing.len();
        let source = (is_needed || !is_only_priced).then(|| resolver.column_or_default(&column.name)).transpose()?;
        let source = source.filter(|_| is_needed || resolver.missing.len() == known);
        if source.is_none() {
            resolver.missing.truncate(known);
        }
        columns.push(source.unwrap_or(Mapping::Number(f64::NAN)));
    }
    let measured = manifest.measured_for(model);
    let if_present = |resolver: &mut Resolver, source: &str, what: &str| {
        resolver.if_present(|resolver| resolver.condition(source, what))
    };
    let by = manifest.by.as_ref().filter(|_| rows.is_none() && manifest.totals.is_some());
    let total = by.and_then(|by| resolver.if_present(|resolver| resolver.column_or_default(by)));
    let is_timed = by.is_none() || resolver.if_present(|resolver| resolver.column_or_default(measured)).is_some();
    let weight = manifest.weight.as_ref().filter(|_| total.is_some());
    let weight = weight.map_or(Ok(Mapping::Number(1.0)), |name| resolver.column_or_default(name))?;
    let (time, filters, scope) = match rows {
        // The rows of programs need not have the columns that `where` chooses timed runs by.
        None if let Some(by) = by.filter(|_| !is_timed) => {
            resolver.missing.extend(total.is_none().then(|| by.clone()));
            let filters = [&manifest.filter, &runs.filter].map(|filter| resolver.scope(filter.as_deref(), measured));
            (None, filters.concat(), Vec::new())
        }
        None => {
            let time = resolver.column_or_default(measured)?;
            let filters =
                manifest.filter.iter().chain(&runs.filter).map(|source| resolver.condition(source, "`where`"));
            (Some(time), filters.collect::<Result<_>>()?, Vec::new())
        }
        Some(rows) => {
            let scope = resolver.scope(manifest.filter.as_deref().filter(|_| rows != Rows::Any), measured);
            // A row's time shows whether its other results are still to come.
            let reads_time = !is_only_priced || !scope.is_empty();
            let time =
                reads_time.then(|| resolver.if_present(|resolver| resolver.column_or_default(measured))).flatten();
            let whole = manifest.filter.as_ref().filter(|_| rows == Rows::Runs && time.is_some());
            let whole = whole.and_then(|source| if_present(&mut resolver, source, "`where`"));
            let scope = if whole.is_some() { Vec::new() } else { scope };
            let own = runs.filter.as_ref().and_then(|source| if_present(&mut resolver, source, "`where`"));
            (time, whole.into_iter().chain(own).collect(), scope)
        }
    };
    let only = if let Some(Rows::Choices(only)) = rows { only } else { None };
    let only = only.map(|source| resolver.condition(source, "`where`")).transpose()?;
    let valid = match &manifest.valid {
        // Runs may lack what it reads, but no table makes up for a fault in its syntax.
        Some(source) if must_be_valid || parse_expression(source).is_err() => {
            Some(resolver.condition(source, "`valid`")?)
        }
        valid => valid.as_ref().and_then(|source| if_present(&mut resolver, source, "`valid`")),
    };
    let flag = manifest.default_column.as_ref();
    let default = flag.and_then(|name| resolver.if_present(|resolver| resolver.column_or_default(name)));
    let (summand, mappings_used) = (total.map(|total| [total, weight]), resolver.used);
    let block = Block { declared: 0, filters, scope, only, valid, time, default, columns, summand, mappings_used };
    Ok((block, resolver.missing))
}

/// Refuses a mapping that nothing reads and that looks like one of the model's columns misspelt.
pub(crate) fn check_mapped_names(model: &Model, manifest: &Manifest) -> Result<()> {
    let expressions: Vec<_> =
        manifest.expressions().into_iter().filter_map(|(_, source)| parse_expression(source).ok()).collect();
    let columns = || {
        model
            .columns
            .iter()
            .map(|column| column.name.as_str())
            .chain([model.measured(), manifest.measured_for(model)])
            .chain(model.file.tuples.keys().chain(&manifest.default_column).map(String::as_str))
            .chain(manifest.by.iter().chain(&manifest.weight).map(String::as_str))
    };
    for name in manifest.mapped_names() {
        let observed = manifest.observed_for(model).into_iter().map(|(column, _)| column);
        let is_read =
            columns().chain(observed).chain(expressions.iter().flat_map(|expr| expr.names())).any(|read| read == name);
        let misspelt = text::nearest(name, columns()).filter(|meant| text::likeness(name, meant) >= MISSPELT);
        // `dram` for `dram_bytes` would leave that column at its default, with nothing missing.
        let defaulted = model.columns.iter().filter(|column| column.priced && column.default.is_some());
        let shortened =
            defaulted.map(|column| column.name.as_str()).find(|meant| meant.split('_').any(|word| word == name));
        if let Some(meant) = misspelt.or(shortened).filter(|_| !is_read) {
            return Err(Error::usage(format!(
                "`{name}` is mapped, and the model `{}` has no such column",
                model.name()
            ))
            .with_remedy(format!("Did you mean `{meant}`?")));
        }
    }
    Ok(())
}
