//! The types of row that Rust and C take, and the functions that apply a card's mappings and conditions to them.
//!
//! `Row` has the model's columns, and `TableRow` those of the fitted table, if they differ. Each is read as `predict`
//! reads a table that has just those columns.

use calibrate_price::mappings::cell;
use calibrate_price::mappings::evaluate::outcomes;
use calibrate_price::mappings::of_card::{Names, Unmappable};
use foldhash::HashSet;

use super::code::{Code, Function};
use super::inputs::Subject;
use super::listing::{Assignment, Definition, Input, InputType, Reader, Role, RowKind};
use super::names::{Scope, original, remark, snake};
use super::translate::{Translator, compared};
use crate::engine::operation::Binary;
use crate::error::Result;
use crate::model::column::{Column, ColumnKind, level_value};
use crate::model::expr::{Expr, Kind};

/// The expressions of a row with some columns.
struct Resolved {
    header: Names,
    /// One for each input.
    sources: Vec<Expr>,
    conditions: Vec<Expr>,
}

impl Resolved {
    fn new(subject: &Subject, header: Names, kind: RowKind) -> Result<Self> {
        let (Subject { model, card, inputs, .. }, mappings) = (subject, &subject.card.manifest.mappings);
        let mut resolver = mappings.resolver(&header, model, &card.shadowed);
        let sources = inputs.iter().map(|input| resolver.column_or_default(&input.column.name));
        let sources = sources.collect::<Result<_>>()?;
        let valid = mappings.valid.as_ref().map(|valid| resolver.condition(valid, "`valid`")).transpose()?;
        if !resolver.missing.is_empty() {
            return Self::new(subject, Names(header.0.iter().cloned().chain(resolver.missing).collect()), kind);
        }
        mappings.check(&resolver, &header, &card.shadowed).map_err(refusal)?;
        let mut conditions = resolver.scope(mappings.scope().as_deref(), mappings.measured(model));
        // A row need not have the columns of `where`, so it is not given any that source could not test.
        conditions.retain(|part| kind == RowKind::Own || Unmappable::in_expr("", part).is_none());
        conditions.extend(valid);
        let unmappable = conditions.iter().find_map(|part| Unmappable::in_expr("`valid` or `where`", part));
        unmappable.map_or(Ok(()), |why| Err(refusal(why)))?;
        Ok(Self { header, sources, conditions })
    }

    fn names_read(&self) -> HashSet<&str> {
        self.sources.iter().chain(&self.conditions).flat_map(Expr::names).collect()
    }
}

pub(super) fn refusal(Unmappable(why): Unmappable) -> crate::error::Error {
    crate::error::Error::card(format!("{why}, which exported source cannot apply"))
        .with_remedy("Add `--model-columns`, and have the caller work out the model's own columns.")
}

/// The types of row that need reading. A `Row` that does not is the formula's own.
pub(super) fn readers(subject: &Subject, called: &mut Vec<Function>) -> Result<Vec<Reader>> {
    let names = subject.inputs.iter().map(|input| input.column.name.clone());
    let own = Resolved::new(subject, Names(names.collect()), RowKind::Own)?;
    let table = Resolved::new(subject, subject.table_header(), RowKind::Table)?;
    let is_itself = |(source, input): (&Expr, &Input)| source.name() == Some(&input.column.name);
    let mut readers = Vec::new();
    if !own.conditions.is_empty() || !own.sources.iter().zip(&subject.inputs).all(is_itself) {
        readers.push(reader(subject, &own, RowKind::Own, called)?);
    }
    if table.names_read() != own.header.0.iter().map(String::as_str).collect() {
        readers.push(reader(subject, &table, RowKind::Table, called)?);
    }
    Ok(readers)
}

fn reader(subject: &Subject, resolved: &Resolved, kind: RowKind, called: &mut Vec<Function>) -> Result<Reader> {
    let (fields, words) = (fields(subject, resolved, kind), subject.dialect.words());
    let mut translator = Translator::of_cells(subject.model, subject.dialect, &fields);
    let mut scope = Scope::new(&format!("{} {} model_row", words.reserved, words.functions));
    let inexpressible = |what: String| refusal(Unmappable(format!("{what} orders text, or reads a number as text")));
    let mut steps: Vec<_> = resolved.conditions.iter().map(|part| Definition::guard(&translator.truth(part))).collect();
    if translator.is_inexpressible {
        return Err(inexpressible("`valid` or `where`".to_owned()));
    }
    let mut values = Vec::new();
    for (input, source) in subject.inputs.iter().zip(&resolved.sources) {
        values.push(assignment(input, source, &mut translator, &mut scope, &mut steps));
        if translator.is_inexpressible {
            return Err(inexpressible(format!("the mapping of `{}`", input.column.name)));
        }
    }
    called.extend(translator.called);
    Ok(Reader { kind, fields, steps, values })
}

/// A field that is one of the model's columns as it stands has that column's type. Any other is text if it is read so.
fn fields(subject: &Subject, resolved: &Resolved, kind: RowKind) -> Vec<Input> {
    let (read, texts) = (resolved.names_read(), read_as_text(subject, resolved));
    let mut scope = Scope::new(subject.dialect.words().reserved);
    let mut names: Vec<_> =
        resolved.header.0.iter().filter(|name| kind == RowKind::Own || read.contains(&***name)).collect();
    // The model's columns keep their identifiers.
    let of_model = |name: &str| subject.inputs.iter().find(|input| input.column.name == name);
    names.iter().filter_map(|name| of_model(name)).for_each(|input| _ = scope.claim(&input.name));
    let field = |name: &String| {
        let mut sourced = subject.inputs.iter().zip(&resolved.sources);
        let as_it_stands = sourced.find(|(_, source)| source.name() == Some(name)).map(|(input, _)| input);
        let typed = as_it_stands.or(of_model(name).filter(|_| !read.contains(name.as_str())));
        let identifier = of_model(name).map_or_else(|| scope.claim(&snake(name)), |input| input.name.clone());
        let mapping = subject.mapping_over(name).map(|source| format!("the card maps it to `{source}`"));
        let described = typed.filter(|input| input.column.name == *name).map(|input| input.comment.clone());
        let comment =
            remark([described.or_else(|| original(name, &identifier)).filter(|own| !own.is_empty()), mapping]);
        let input_type = if texts.contains(name.as_str()) { InputType::Text } else { InputType::Number };
        let mut input = typed.cloned().unwrap_or_else(|| Input::cell(name, input_type));
        (input.column.name, input.column.min) = (name.clone(), f64::NEG_INFINITY);
        Input { name: identifier, comment, ..input }
    };
    names.drain(..).map(field).collect()
}

fn read_as_text<'r>(subject: &Subject, resolved: &'r Resolved) -> HashSet<&'r str> {
    let names = |expr: &'r Expr| outcomes(expr).into_iter().filter_map(Expr::name);
    let (mut texts, mut numbers, mut compared) = (HashSet::default(), HashSet::default(), Vec::new());
    for (input, source) in subject.inputs.iter().zip(&resolved.sources) {
        let is_number = matches!(input.input_type, InputType::Number | InputType::Flag);
        let is_chosen = !is_number || source.name().is_some();
        if !is_number { &mut texts } else { &mut numbers }.extend(names(source).filter(|_| is_chosen));
    }
    for node in resolved.sources.iter().chain(&resolved.conditions).flat_map(Expr::nodes) {
        match &node.kind {
            Kind::Has(cell, _) | Kind::NumberIn(cell, _) => texts.extend(names(cell)),
            Kind::Binary(Binary::Equal | Binary::NotEqual, a, b) => compared.push([outcomes(a), outcomes(b)].concat()),
            Kind::If(_) => {}
            _ => numbers.extend(node.children().into_iter().flat_map(names)),
        }
    }
    for sides in compared {
        // Two cells that are only compared with each other may be either, and text holds both.
        let is_unknown = |side: &&Expr| side.name().is_some_and(|name| !numbers.contains(name));
        if sides.iter().any(|side| matches!(side.kind, Kind::Text(_))) || sides.iter().all(is_unknown) {
            texts.extend(sides.into_iter().filter_map(Expr::name));
        }
    }
    texts
}

/// The value of one of the model's columns. Adds the steps that rule out a value which it cannot hold.
fn assignment(
    input: &Input,
    source: &Expr,
    translator: &mut Translator,
    scope: &mut Scope,
    steps: &mut Vec<Definition>,
) -> Assignment {
    let field = source.name().map(|name| translator.inputs[name]);
    if let Some(field) =
        field.filter(|field| (field.input_type, &field.type_name) == (input.input_type, &input.type_name))
    {
        return Assignment::Whole(translator.field(field));
    }
    let (is_text, default) = (translator.may_be_text(source), input.column.default.as_deref().unwrap_or_default());
    let mut local = |role: Role, value: Code| {
        let name = scope.claim(&input.name);
        steps.push(Definition { role, ..Definition::new(&name, value.text) });
        Code::atom(name)
    };
    let (value, allowed) = match input.input_type {
        InputType::Text => return Assignment::Whole(translator.text(source)),
        InputType::Number => return Assignment::Whole(quantity(source, &input.column, translator)),
        InputType::Flag => {
            let number = local(Role::Number, quantity(source, &input.column, translator));
            let [is_false, is_true] = [0.0, 1.0].map(|flag| compared(&number, "==", &translator.literal(flag)));
            (Assignment::Whole(is_true.clone()), vec![is_false, is_true])
        }
        InputType::OneOf => {
            let (words, value) =
                (input.column.words(), if is_text { translator.text(source) } else { translator.number(source) });
            let value = if is_text {
                local(Role::Text, translator.trimmed(value, default))
            } else {
                local(Role::Number, value)
            };
            let is_word = |word: &String| match level_value(word.as_bytes()) {
                _ if is_text => translator.has_level(input, &value, word),
                number if number.is_nan() => translator.joined(false, Vec::new()),
                number => compared(&value, "==", &translator.literal(number)),
            };
            let tests: Vec<_> = words.iter().map(is_word).collect();
            let mut cases: Vec<_> =
                (0..words.len()).map(|at| (tests[at].clone(), translator.dialect.word(input, at))).collect();
            let (_, last) = cases.pop().expect("a column has a word");
            (
                Assignment::Whole(if cases.is_empty() {
                    last
                } else {
                    translator.dialect.choose(&cases, &last, false)
                }),
                tests,
            )
        }
        InputType::AnyOf => {
            let set = |outcome: &Expr| match &outcome.kind {
                Kind::Text(text) => {
                    Some((text.clone(), input.column.code_of(&cell::level(&input.column, text, &[])?).ok()?))
                }
                _ => None,
            };
            let sets: Option<Vec<_>> = outcomes(source).into_iter().map(set).collect();
            translator.is_inexpressible |= sets.is_none();
            let (sets, value) = (sets.unwrap_or_default(), local(Role::Text, translator.text(source)));
            let mut is_one_of = |keeps: &dyn Fn(usize) -> bool| -> Vec<_> {
                let kept = sets.iter().filter(|(_, code)| keeps(*code));
                kept.map(|(text, _)| translator.with_text(Function::Same, &value, text)).collect()
            };
            let members: Vec<_> =
                (0..input.members.len()).map(|word| is_one_of(&|code| code >> word & 1 == 1)).collect();
            let allowed = is_one_of(&|_| true);
            (Assignment::Members(members.into_iter().map(|tests| translator.joined(false, tests)).collect()), allowed)
        }
    };
    steps.push(Definition::guard(&translator.joined(false, allowed)));
    value
}

/// A source as a number, with the column's default for empty text.
fn quantity(source: &Expr, column: &Column, translator: &mut Translator) -> Code {
    let field = source.name().map(|name| translator.inputs[name]);
    match (&source.kind, field) {
        (Kind::If(_), _) => translator.choice(source, |translator, outcome| quantity(outcome, column, translator)),
        (Kind::Text(text), _) => translator.literal(cell::value(cell::or_default(column, text)).unwrap_or(f64::NAN)),
        (_, Some(field)) if field.input_type == InputType::Text => {
            let text = translator.field(field);
            let text = translator.trimmed(text, column.default.as_deref().unwrap_or_default());
            let is_label = column.kind == ColumnKind::Text { numeric: false };
            translator.call(if is_label { Function::Numeral } else { Function::Value }, &[text])
        }
        _ => translator.number(source),
    }
}
