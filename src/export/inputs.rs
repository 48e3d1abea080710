//! The columns that exported source reads, with their types and identifiers.

use calibrate_price::mappings::of_card::Names;
use foldhash::HashSet;

use super::dialect::Dialect;
use super::listing::{Input, InputType};
use super::names::{Scope, camel, original, remark, snake};
use crate::model::column::{Column, ColumnKind};
use crate::model::definition::Model;
use crate::model::expr::Expr;
use crate::model::parse::parse_expression;

/// What is being exported, and to which language.
pub(super) struct Subject<'s> {
    pub card: &'s calibrate_price::Card,
    /// The card's, with the columns that its correction reads.
    pub model: &'s Model,
    pub dialect: &'s dyn Dialect,
    /// The columns that the time or the model's `valid` reads.
    pub inputs: Vec<Input>,
}

impl<'s> Subject<'s> {
    /// `texts` are the columns that are read as text. Inputs that are arguments take their names from `scope`.
    pub fn new(
        card: &'s calibrate_price::Card,
        model: &'s Model,
        dialect: &'s dyn Dialect,
        texts: &HashSet<&str>,
        scope: &mut Scope,
    ) -> Self {
        let (words, for_validity) = (dialect.words(), model.validity_columns());
        // Inputs that are fields of a row hide nothing.
        let mut fields = (!words.row.is_empty()).then(|| Scope::new(words.reserved));
        let mut types =
            Scope::new("Row TableRow ModelRow Self Clone Copy Debug Default Eq PartialEq Option Some None Ok Err");
        let is_read = |(index, column): &(usize, &Column)| column.priced || for_validity.contains(index);
        let mut read: Vec<_> = model.columns.iter().enumerate().filter(is_read).collect();
        // A name that is an identifier already has the first claim to it.
        read.sort_by_key(|(_, column)| snake(&column.name) != column.name);
        let mut inputs = Vec::new();
        for (index, column) in read {
            let input_type = match &column.kind {
                ColumnKind::Flag => InputType::Flag,
                ColumnKind::OneOf(words) if words[..] == ["false", "true"] => InputType::Flag,
                ColumnKind::OneOf(_) => InputType::OneOf,
                ColumnKind::AnyOf(_) => InputType::AnyOf,
                // A language with no types takes a label however it comes.
                ColumnKind::Text { numeric: false } if words.is_dynamic => InputType::Text,
                ColumnKind::Text { .. } if texts.contains(column.name.as_str()) => InputType::Text,
                ColumnKind::Text { .. } if !card.has_plain_numbers(model, &column.name) => InputType::Text,
                _ => InputType::Number,
            };
            let name = fields.as_mut().unwrap_or(scope).claim(&snake(&column.name));
            let known = card.known_levels(&column.name);
            inputs.push((index, Input { known, ..input(column, name, input_type, &mut types, words.reserved) }));
        }
        inputs.sort_by_key(|(index, _)| *index);
        Self { card, model, dialect, inputs: inputs.into_iter().map(|(_, input)| input).collect() }
    }

    /// The mapping that is applied to a column of its own name, if one is.
    pub fn mapping_over(&self, name: &str) -> Option<&'s str> {
        let mapping = self.card.manifest.mappings.shared().get(name).copied();
        mapping.filter(|_| self.card.shadowed.iter().any(|shadowed| shadowed == name))
    }

    /// The columns of the fitted table that the inputs, `valid`, `where` and the time are made of.
    pub fn table_header(&self) -> Names {
        let (mappings, tuples) = (&self.card.manifest.mappings, &self.model.file.tuples);
        let conditions: Vec<_> = [mappings.valid.clone(), mappings.scope()].into_iter().flatten().collect();
        let conditions: Vec<_> = conditions.iter().filter_map(|source| parse_expression(source).ok()).collect();
        let mapped = mappings.shared();
        let whole = |name: &'s str| {
            let mut holding = tuples.iter().filter(|(_, parts)| parts.iter().any(|part| part == name));
            let tuple = holding.find(|(tuple, _)| mapped.contains_key(tuple.as_str()) && !mapped.contains_key(name));
            tuple.map_or(name, |(tuple, _)| tuple)
        };
        let is_input = |column: &&Column| self.inputs.iter().any(|input| input.column.name == column.name);
        let inputs = self.model.columns.iter().filter(is_input).map(|column| whole(&column.name));
        let names = inputs.chain(conditions.iter().flat_map(Expr::names)).chain([mappings.measured(self.model)]);
        let mut header = Names::default();
        for name in mappings.leaves(names, &self.card.shadowed) {
            // Another spelling of a column is that column, unless the model has both.
            if self.model.column(&name).is_some() || header.find(&name).is_none() {
                header.0.push(name);
            }
        }
        header
    }
}

fn input(column: &Column, name: String, input_type: InputType, types: &mut Scope, reserved: &str) -> Input {
    let mut scope = Scope::new(if input_type == InputType::AnyOf { reserved } else { "Self" });
    let member = |word: &String| {
        if input_type == InputType::AnyOf { scope.claim(&snake(word)) } else { scope.claim_camel(&camel(word)) }
    };
    let has_type = matches!(input_type, InputType::OneOf | InputType::AnyOf);
    Input {
        comment: remark([
            original(&column.name, &name),
            column.description.clone(),
            column.unit.as_ref().map(|unit| format!("in {unit}")),
            column.default.as_ref().map(|default| format!("{default:?} where a table lacks it")),
        ]),
        type_name: if has_type { types.claim_camel(&camel(&name)) } else { String::new() },
        tag: name.clone(),
        members: column.words().iter().filter(|_| has_type).map(member).collect(),
        column: column.clone(),
        known: Vec::new(),
        name,
        input_type,
    }
}
