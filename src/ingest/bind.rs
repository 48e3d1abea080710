//! Ties a table to a model: finds the header, and where each of the model's columns comes from.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexSet;

use super::binding::{Binding, Block, MISSPELT};
use super::delimited::Delimited;
use super::header::Header;
use super::manifest::{Manifest, RunsBlock};
use super::mapping::Mapping;
use super::number::Numbers;
use super::resolve::Resolver;
use super::table::Table;
use crate::draft::outline;
use crate::error::{Error, Result};
use crate::model::definition::Model;
use crate::model::parse::{parse_expression, quote_name};
use crate::text;

/// What a table is read for.
#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    Runs,
    /// Pricing, which needs no time and no manifest filter. A table's own column wins over a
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
    /// Rows to price, whether or not they can run.
    Any,
    /// The same, of which nothing is read but what the time depends on.
    Priced,
    /// If the table has times, runs, to which the manifest's filter does apply.
    Runs,
}

/// How far a header is from having a model's columns.
struct Miss<'m> {
    header: Header,
    model: &'m Model,
    missing: IndexSet<String>,
    found: usize,
}

/// Binds a table to the first of `models` that one of its rows is a header for.
pub(crate) fn bind(
    table: &Arc<Table>,
    models: &[Model],
    manifest: &Manifest,
    purpose: Purpose,
) -> Result<(usize, Binding)> {
    let mut closest: Option<Miss> = None;
    for header in table.headers() {
        let header = header?;
        let mut fitting = Vec::new();
        for (index, model) in models.iter().enumerate() {
            let (blocks, missing) =
                blocks(&header, model, manifest, purpose).map_err(|error| match error.column() {
                    Some(_) => table.placed_at_header(error, &header),
                    None => error,
                })?;
            let read = cells_read(&blocks);
            if missing.is_empty() && !read.is_empty() {
                fitting.push((index, blocks, read));
            } else {
                let miss = Miss { header: header.clone(), model, missing, found: read.len() };
                closest = closest.filter(|closest| closest.closeness() >= miss.closeness()).or(Some(miss));
            }
        }
        if let Some((index, blocks, read)) = fitting.into_iter().min_by_key(|(.., read)| std::cmp::Reverse(read.len()))
        {
            let inferred = || Numbers::infer(table, &header, &numbers_read(&blocks, &models[index]));
            let numbers = manifest.decimal.map_or_else(inferred, Numbers::declared);
            return Ok((
                index,
                Binding { table: table.clone(), header, numbers, blocks, read, row_positions: Default::default() },
            ));
        }
    }
    Err(match closest {
        Some(miss) => table.placed_at_header(miss.error(table, models.len() > 1), &miss.header),
        None => Error::data("no row near the top is a header")
            .in_file(table.name())
            .with_remedy("Start the table with its column names."),
    })
}

fn cells_read(blocks: &[Block]) -> Vec<usize> {
    let mut cells = Vec::new();
    let mappings = blocks.iter().flat_map(|block| block.conditions().chain(&block.time).chain(&block.columns));
    mappings.for_each(|mapping| mapping.collect_cells(&mut cells));
    cells.sort_unstable();
    cells.dedup();
    cells
}

/// The columns that show a table's decimal mark. A label `1.5` or a tuple `4,5` shows nothing.
fn numbers_read(blocks: &[Block], model: &Model) -> Vec<usize> {
    let mut cells = Vec::new();
    for block in blocks {
        block.conditions().chain(&block.time).for_each(|mapping| mapping.collect_numbers(true, &mut cells));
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
        match block(header, model, manifest, runs, purpose)? {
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
        let mut unmapped = Manifest::default();
        unmapped.valid = manifest.valid.clone();
        let (own, lacks) = block(header, model, &unmapped, &whole_row[0], purpose)?;
        if lacks.is_empty() {
            return Ok((vec![own], lacks));
        }
    }
    Ok((blocks, missing))
}

fn block(
    header: &Header,
    model: &Model,
    manifest: &Manifest,
    runs: &RunsBlock,
    purpose: Purpose,
) -> Result<(Block, IndexSet<String>)> {
    let mut mappings: BTreeMap<_, _> =
        manifest.columns.iter().chain(&runs.columns).map(|(name, source)| (&**name, &**source)).collect();
    let resolved = |mappings: &BTreeMap<&str, &str>, source: &str| {
        let mut resolver = Resolver::new(header, model, mappings.clone());
        let mapping = resolver.filter(source).ok().filter(|_| resolver.missing.is_empty())?;
        Some((mapping, resolver.used))
    };
    if let Purpose::Candidates { shadowed, .. } = purpose {
        let all = mappings.clone();
        mappings.retain(|&name, _| {
            let maps_over =
                shadowed.iter().any(|shadowed| shadowed == name) && resolved(&all, &quote_name(name)).is_some();
            !header.has(name) || maps_over
        });
    }
    let mut resolver = Resolver::new(header, model, mappings.clone());
    let mut columns = Vec::new();
    let (is_choice, only) = match purpose {
        Purpose::Candidates { rows: Rows::Choices(only), .. } => (true, only),
        _ => (false, None),
    };
    let for_validity = if is_choice { model.validity_columns() } else { Vec::new() };
    let is_only_priced = matches!(purpose, Purpose::Candidates { rows: Rows::Priced, .. });
    for (index, column) in model.columns.iter().enumerate() {
        if is_only_priced && !column.priced {
            columns.push(Mapping::Number(f64::NAN));
            continue;
        }
        let known = resolver.missing.len();
        columns.push(resolver.column(&column.name)?.unwrap_or_else(|| resolver.absent(&column.name)));
        let is_key = model.group.contains(&index) || for_validity.contains(&index);
        let needed = matches!(purpose, Purpose::Runs) || column.priced || is_key;
        if !needed && resolver.missing.len() > known {
            resolver.missing.truncate(known);
            columns[index] = Mapping::Number(f64::NAN);
        }
    }
    let measured = manifest.measured_for(model);
    let (time, filters) = match purpose {
        Purpose::Runs => {
            let time = resolver.column(measured)?.unwrap_or_else(|| resolver.absent(measured));
            let filters = manifest.filter.iter().chain(&runs.filter).map(|source| resolver.filter(source));
            (Some(time), filters.collect::<Result<_>>()?)
        }
        Purpose::Candidates { rows, .. } => {
            let mut if_present = |source: &str| {
                let (mapping, used) = resolved(&mappings, source)?;
                resolver.used.extend(used);
                Some(mapping)
            };
            let time = if is_only_priced { None } else { if_present(&quote_name(measured)) };
            let filters = manifest.filter.iter().filter(|_| rows == Rows::Runs && time.is_some()).chain(&runs.filter);
            let filters = filters.filter_map(|source| if_present(source)).collect();
            (time, filters)
        }
    };
    let only = only.map(|source| resolver.filter(source)).transpose()?;
    let is_readable = |source: &&String| is_choice || (!is_only_priced && resolved(&mappings, source).is_some());
    let valid = manifest.valid.as_ref().filter(is_readable).map(|source| resolver.validity(source)).transpose()?;
    Ok((Block { declared: 0, filters, only, valid, time, columns, mappings_used: resolver.used }, resolver.missing))
}

impl Miss<'_> {
    fn closeness(&self) -> impl Ord {
        (self.found, std::cmp::Reverse(self.missing.len()), self.header.names.len())
    }

    fn error(&self, table: &Table, guessed: bool) -> Error {
        let model = self.model.name();
        let mut message = match guessed {
            true if self.found <= self.missing.len() => return self.no_model(table),
            true => {
                format!("the table fits no built-in model; it has most of the columns of `{model}`, and is missing")
            }
            false if model == outline::NAME => "the table is missing".to_owned(),
            false => format!("for the model `{model}`, the table is missing"),
        };
        message += &format!(" {}:", text::counted(self.missing.len(), "column"));
        let is_spare = |name: &&str| {
            !name.is_empty()
                && !text::same_name(name, self.model.measured())
                && !self.model.columns.iter().any(|column| text::squash(&column.name) == text::squash(name))
        };
        let headers = || self.header.names.iter().map(String::as_str);
        let nearest = |name| text::nearest(name, headers().filter(is_spare)).or_else(|| text::nearest(name, headers()));
        for name in &self.missing {
            message += &format!(
                "\n    `{name}` (the nearest header is `{}`)",
                text::excerpt(nearest(name).unwrap_or_default().as_bytes())
            );
            if let Some(place) = self.model.first_use(name) {
                let declared =
                    self.model.file.coefficients.keys().chain(self.model.file.terms.keys()).map(String::as_str);
                let meant = text::nearest(name, declared).filter(|other| text::likeness(name, other) > 0.6);
                message += &format!(
                    ", read at {place}{}",
                    meant.map(|other| format!(": is it `{other}`?")).unwrap_or_default()
                );
            }
        }
        let flags =
            self.missing.iter().filter(|name| self.model.column(name).is_some() || *name == self.model.measured()).map(
                |name| {
                    let source =
                        nearest(name).filter(|header| text::likeness(name, header) >= MISSPELT && is_spare(header));
                    let source = source.filter(|header| quote_name(header) == *header);
                    format!("--column {name}={}", source.unwrap_or("VALUE"))
                },
            );
        let flags: Vec<_> = flags.take(4).collect();
        let remedy = match flags.is_empty() {
            true => "Correct the name in the filter, `valid` or mapping. Text goes in quotes, 'like this', and a header with spaces in backticks.".to_owned(),
            false => format!("Add each to the table, or give it as a number or an expression over the headers: {}", flags.join(" ")),
        };
        let remedies =
            [self.layout_hint(table).map(str::to_owned), Some(remedy), guessed.then(|| self.other_models(table))];
        Error::data(message).with_remedy(remedies.into_iter().flatten().collect::<Vec<_>>().join("\n  "))
    }

    /// The error for a table that is not close to any built-in model.
    fn no_model(&self, table: &Table) -> Error {
        let hint = self.layout_hint(table).map(|hint| format!("{hint}\n  ")).unwrap_or_default();
        Error::data("the table fits no built-in model").with_remedy(hint + &self.other_models(table))
    }

    fn other_models(&self, table: &Table) -> String {
        const TIME_WORDS: [&str; 10] =
            ["time", "runtime", "duration", "latency", "seconds", "cycles", "ms", "us", "ns", "s"];
        let is_plain = |text: &&str| text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c));
        let named = |word: &str| {
            let mut names = self.header.names.iter().map(String::as_str).filter(is_plain);
            names.find(|name| name.split(['_', '-', '.']).any(|part| part.eq_ignore_ascii_case(word)))
        };
        format!(
            "To draft a formula from the table, name its column of times, and any columns that alternatives share:\n    \
             calibrate fit {} --measured {} [--group A,B]\n  For a model of your own, add --model FILE.",
            Some(table.name()).filter(is_plain).filter(|&name| name != "stdin").unwrap_or("TABLE"),
            TIME_WORDS.into_iter().find_map(named).unwrap_or("COLUMN")
        )
    }

    fn layout_hint(&self, table: &Table) -> Option<&'static str> {
        match self.header.names.len() {
            1 if self.missing.len() > 1 && table.text().is_some() => {
                Some("The header is one cell: separate columns by commas, semicolons, tabs or `|`.")
            }
            _ if table.text().and_then(Delimited::unterminated_line) == Some(0) => {
                Some("The table is one line; `curl -d` does that, and `--data-binary` does not.")
            }
            _ => None,
        }
    }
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
            .chain(model.file.tuples.keys().map(String::as_str))
    };
    for name in manifest.mapped_names() {
        let is_read = columns().chain(expressions.iter().flat_map(|expr| expr.names())).any(|read| read == name);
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
