//! How the Python module reads a row or a table: by a card's mappings and conditions, and whatever columns it is given.
//!
//! The columns are known only at the call, so the module finds each name's meaning as `Resolver` does.

use calibrate_price::mappings::of_card::{Names, Unmappable};
use indexmap::{IndexMap, IndexSet};

use super::code::Function;
use super::inputs::Subject;
use super::listing::{Input, InputType};
use super::rows::refusal;
use super::translate::Translator;
use crate::error::{ErrorKind, Result};
use crate::model::expr::{Expr, Kind};
use crate::model::parse::parse_expression;
use crate::text::{same_name, squash};

/// What every module reads its cells with.
pub(super) const LABEL: &str = r#"def _label(cell, default=""):
    """A cell as trimmed text, or the default if it is empty."""
    if type(cell) is not str:
        if cell is None or str(cell) in ("nan", "<NA>"):
            return default
        cell = cell.decode() if isinstance(cell, bytes) else str(cell)
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\xa0", " ").replace("\u202f", " ").strip().strip("\ufeff")
    return cell.strip() or default"#;

pub(super) const OPERAND: &str = r#"def _operand(cell, default=""):
    """A cell as a number, with 1 or 0 for a flag and NaN for an empty one."""
    if type(cell) in (float, int, bool) and cell == cell:
        return float(cell)
    text = _label(cell, default).lower() or "nan"
    return 1.0 if text in $true else 0.0 if text in $false else float(text)"#;

pub(super) const DISPATCH: &str = r#"def _squashed(name):
    return "".join(filter(str.isalnum, str(name).lower())) or name


def _source(name, given, within=()):
    """A function that gives a name's value in a row, and the `given` columns that it reads; or None."""
    own = given.get(name, given.get(_squashed(name)))
    if name in _MAPPINGS and name not in within and (own is None or name in _MAPPED_OVER):
        if mapped := _bound(_MAPPINGS[name], given, (*within, name)):
            return mapped
    if own is not None:
        return operator.itemgetter(own), {own}
    others = _OTHERWISE.get(name, ()) if within.count(name) < 2 else ()
    return next(filter(None, (_bound(other, given, (*within, name)) for other in others)), None)


def _bound(expression, given, within=()):
    names, function = expression
    defaults = {name: (lambda row, text=text: text, set()) for name, (_, _, text) in _COLUMNS.items() if text is not None}
    sources = {name: _source(name, given, within) or defaults.get(name) for name in names}
    if not all(sources.values()):
        return None
    read = set().union(*(cells for _, cells in sources.values()))
    return lambda row: function(lambda name: sources[name][0](row)), read


@functools.lru_cache(maxsize=64)
def _reading(names):
    """For rows with these columns: the source of each of the model's, the parts of `where` that apply, and `valid`."""
    given = {_squashed(name): name for name in names} | {name: name for name in names}
    sources = {name: source for name in _COLUMNS if (source := _source(name, given))}
    where = [part for part in (_bound(part, given) for part in _WHERE) if part and part[1]]
    valid = [_bound(condition, given) for condition in _VALID]
    if not all(valid):
        raise TypeError(f"predict() lacks a column that `valid` reads, of {_VALID[0][0]}")
    return sources, where, valid


def _named(table, given):
    named = {_NAMES.get(name, name): value for name, value in given.items()}
    if len(named) < len(given):
        raise TypeError("predict() got one column under two names")
    if unknown := [name for name in named if _squashed(name) not in _READ]:
        raise TypeError(f"predict() got an unexpected keyword argument {unknown[0]!r}")
    if table is None:
        return named
    names = getattr(table, "column_names", None) or getattr(getattr(table, "dtype", None), "names", None)
    names = names or (table.keys() if hasattr(table, "keys") else table.columns)
    return {name: table[name] for name in names if _squashed(name) in _READ} | named


@functools.lru_cache(maxsize=64)
def _is_plain(keywords, types):
    """Whether such arguments are the model's own columns, with nothing to convert, map or test."""
    kinds = {keyword: kind for keyword, kind, _ in _COLUMNS.values()}
    if not all(own in _PLAIN.get(kinds.get(keyword), ()) for keyword, own in zip(keywords, types)):
        return False
    sources, where, valid = _reading(tuple(_NAMES[keyword] for keyword in keywords))
    return not where and not valid and all(isinstance(get, operator.itemgetter) for get, _ in sources.values())


def _arguments(sources, row):
    arguments = {}
    for name, (get, _) in sources.items():
        keyword, kind, default = _COLUMNS[name]
        arguments[keyword] = _operand(get(row), default or "") if kind in ("number", "flag") else get(row)
        if kind == "flag" and arguments[keyword] not in (0.0, 1.0):
            raise ValueError(f"{keyword} is neither true nor false: {get(row)!r}")
    return arguments


def _is_column(value, name=None):
    is_array = hasattr(value, "__array__") and hasattr(value, "__len__") and not isinstance(value, (str, bytes))
    return is_array or isinstance(value, (list, tuple)) and name not in _COLLECTIONS


def _of_columns(cells, of_row, of_columns, otherwise):
    global _np
    import numpy as _np

    sources, where, valid = _reading(tuple(cells))
    columns = {name: value for name, value in cells.items() if _is_column(value, name)}
    shape = _np.broadcast_shapes(*map(_np.shape, columns.values()))
    is_direct = all(isinstance(get, operator.itemgetter) or read.isdisjoint(columns) for get, read in sources.values())
    if of_columns and is_direct and not where and not valid:
        with _np.errstate(all="ignore"):
            return of_columns(**{_COLUMNS[name][0]: get(cells) for name, (get, _) in sources.items()}) + _np.zeros(shape)
    lists = {name: _np.broadcast_to(_np.asarray(value), shape).ravel().tolist() for name, value in columns.items()}
    # A column that is all blank holds a result, such as a status, which is still to come.
    awaited = {name for name, value in cells.items() if value is None}
    awaited |= {name for name, values in lists.items() if not any(map(_label, values))}
    conditions = [holds for holds, read in where if read.isdisjoint(awaited)] + [holds for holds, _ in valid]
    rows = (cells | dict(zip(lists, values)) for values in zip(*lists.values()))
    kept = {at: _arguments(sources, row) for at, row in enumerate(rows) if all(holds(row) for holds in conditions)}
    result = _np.full(shape, otherwise)
    if of_columns and kept:
        keywords = [_COLUMNS[name][0] for name in sources]
        arrays = {name: _np.fromiter((row[name] for row in kept.values()), object, len(kept)) for name in keywords}
        with _np.errstate(all="ignore"):
            result.flat[list(kept)] = of_columns(**arrays)
    else:
        result.flat[list(kept)] = [of_row(**row) for row in kept.values()]
    return result


def _reading_rows(of_row, of_columns, otherwise):
    @functools.wraps(of_row)
    def function(table=None, /, **given):
        if table is None and _is_plain(tuple(given), tuple(map(type, given.values()))):
            return of_row(**given)
        cells = _named(table, given)
        if any(_is_column(value, name) for name, value in cells.items()):
            return _of_columns(cells, of_row, of_columns, otherwise)
        sources, where, valid = _reading(tuple(cells))
        conditions = [part for part in where if all(cells[name] is not None for name in part[1])] + valid
        return of_row(**_arguments(sources, cells)) if all(holds(cells) for holds, _ in conditions) else otherwise

    return function


_PLAIN = {"number": (float, int), "flag": (bool,), "text": (str, float, int), "set": (str, set, frozenset, list, tuple)}
_NAMES = {keyword: name for name, (keyword, _, _) in _COLUMNS.items()}
_time = predict
_predict_columns.__qualname__ = "predict"  # as the error for a missing column names it
predict = _reading_rows(predict, _predict_columns, float("nan"))
tier = _reading_rows(tier, None, float("inf"))"#;

const REFUSE: &str = "def _refuse(why):
    raise ValueError(why + \", which exported source cannot apply; leave out the columns that it reads\")\n\n";

/// The tables that [`DISPATCH`] goes by.
pub(super) fn tables(subject: &Subject, called: &mut Vec<Function>) -> Result<String> {
    let (Subject { card, model, dialect, inputs }, header) = (subject, subject.table_header());
    let (mappings, scope) = (&card.manifest.mappings, card.manifest.mappings.scope());
    let parsed =
        |source: &str| parse_expression(source).map_err(|fault| fault.shown_in(source, "a mapping", ErrorKind::Card));
    let (valid, scope) =
        (mappings.valid.as_deref().map(parsed).transpose()?, scope.as_deref().map(parsed).transpose()?);
    let resolver = mappings.resolver(&header, model, &card.shadowed);
    let scope =
        scope.as_ref().map_or(Vec::new(), |scope| resolver.conditions_on_settings(scope, mappings.measured(model)));
    check(subject, &header, valid.as_ref())?;

    let mut reached: IndexSet<String> = inputs.iter().map(|input| input.column.name.clone()).collect();
    reached.extend(valid.iter().chain(scope.iter().copied()).flat_map(Expr::names).map(str::to_owned));
    let (shared, mut mapped, mut otherwise) = (mappings.shared(), IndexMap::new(), IndexMap::new());
    let mut next = 0;
    while let Some(name) = reached.get_index(next).cloned() {
        next += 1;
        let mapping = shared.get(name.as_str()).map(|source| parsed(source)).transpose()?;
        let default = mappings.defaults.iter().find(|(own, _)| same_name(own, &name));
        let mut others = Vec::from_iter(default.map(|(_, source)| parsed(source)).transpose()?);
        others.extend(model.file.tuples.iter().filter_map(|(tuple, parts)| {
            let cell = Box::new(Expr { kind: Kind::Name(tuple.clone()), at: 0 });
            Some(Expr { kind: Kind::NumberIn(cell, parts.iter().position(|part| *part == name)?), at: 0 })
        }));
        reached.extend(mapping.iter().chain(&others).flat_map(Expr::names).map(str::to_owned));
        mapped.extend(mapping.map(|mapping| (name.clone(), mapping)));
        otherwise.extend((!others.is_empty()).then_some((name, others)));
    }

    let as_cell =
        |name: &String| Input { name: format!("cell({})", dialect.string(name)), ..Input::cell(name, InputType::Text) };
    let cells: Vec<_> = reached.iter().map(as_cell).collect();
    let mut translator = Translator::of_cells(model, *dialect, &cells);
    let tuple = |items: Vec<String>| format!("({}{})", items.join(", "), if items.len() == 1 { "," } else { "" });
    let quoted = |names: &mut dyn Iterator<Item = &str>| tuple(names.map(|name| dialect.string(name)).collect());
    let mut entry = |what: &str, expr: &Expr, is_condition: bool| {
        translator.is_inexpressible = false;
        let code = Unmappable::in_expr(what, expr).map_or_else(
            || Ok(if is_condition { translator.truth(expr) } else { translator.any_value(expr) }.text),
            |Unmappable(why)| Err(why),
        );
        let code = if translator.is_inexpressible { Err(format!("{what} orders text")) } else { code };
        let code = code.unwrap_or_else(|why| format!("_refuse({})", dialect.string(&why)));
        format!("({}, lambda cell: {code})", quoted(&mut expr.names().collect::<IndexSet<_>>().into_iter()))
    };
    let table = |name: &str, [open, close]: [char; 2], items: Vec<String>| {
        let items: String = items.iter().map(|item| format!("\n    {item},")).collect();
        format!("{name} = {open}{items}{}{close}", if items.is_empty() { "" } else { "\n" })
    };
    let keyed = |name: &str, value: String| format!("{}: {value}", dialect.string(name));
    let column = |input: &Input| {
        let kind = match input.input_type {
            InputType::Number => "number",
            InputType::Flag => "flag",
            InputType::Text | InputType::OneOf => "text",
            InputType::AnyOf => "set",
        };
        let default = input.column.default.as_ref().map_or("None".to_owned(), |text| dialect.string(text));
        keyed(&input.column.name, format!("(\"{}\", \"{kind}\", {default})", input.name))
    };
    let of_mapping = |name: &str| format!("the mapping of `{name}`");
    let mapped_lines = mapped.iter().map(|(name, expr)| keyed(name, entry(&of_mapping(name), expr, false))).collect();
    let other_line = |(name, others): (&String, &Vec<Expr>)| {
        keyed(name, tuple(others.iter().map(|expr| entry(&of_mapping(name), expr, false)).collect()))
    };
    let other_lines = otherwise.iter().map(other_line).collect();
    let where_lines = scope.iter().map(|part| entry("`where`", part, true)).collect();
    let valid_lines = valid.iter().map(|valid| entry("`valid`", valid, true)).collect();
    let sets = inputs.iter().filter(|input| input.input_type == InputType::AnyOf).map(|input| &input.column.name);
    let known = reached.iter().chain(&header.0).chain(model.columns.iter().map(|column| &column.name));
    let known: IndexSet<_> =
        known.map(|name| Some(squash(name)).filter(|own| !own.is_empty()).unwrap_or(name.clone())).collect();
    let text = [
        "# Each of the model's columns, with its keyword, kind and default.".to_owned(),
        table("_COLUMNS", ['{', '}'], inputs.iter().map(column).collect()),
        "# The card's mappings, each with the names that it reads. A row's own column wins, but for those mapped over."
            .to_owned(),
        table("_MAPPINGS", ['{', '}'], mapped_lines),
        format!(
            "_MAPPED_OVER = {}",
            quoted(&mut card.shadowed.iter().filter(|name| mapped.contains_key(*name)).map(String::as_str))
        ),
        "# For a column that a row lacks: the manifest's default, or a part of a tuple.".to_owned(),
        table("_OTHERWISE", ['{', '}'], other_lines),
        table("_WHERE", ['(', ')'], where_lines),
        table("_VALID", ['(', ')'], valid_lines),
        "# The columns in which a list is one cell, and every name that may be given.".to_owned(),
        format!("_COLLECTIONS = {}", quoted(&mut sets.chain(model.file.tuples.keys()).map(String::as_str))),
        format!("_READ = {}", quoted(&mut known.iter().map(String::as_str))),
    ]
    .join("\n");
    called.extend(translator.called);
    Ok(if text.contains("lambda cell: _refuse(") { format!("{REFUSE}\n{text}") } else { text })
}

/// Refuses a card whose table has rows that the module could not price.
fn check(subject: &Subject, header: &Names, valid: Option<&Expr>) -> Result<()> {
    let (card, mappings) = (subject.card, &subject.card.manifest.mappings);
    let mut resolver = mappings.resolver(header, subject.model, &card.shadowed);
    subject.inputs.iter().try_for_each(|input| resolver.column(&input.column.name).map(drop))?;
    mappings.valid.iter().try_for_each(|valid| resolver.condition(valid, "`valid`").map(drop))?;
    mappings.check(&resolver, header, &card.shadowed).map_err(refusal)?;
    valid.and_then(|valid| Unmappable::in_expr("`valid`", valid)).map_or(Ok(()), |why| Err(refusal(why)))
}
