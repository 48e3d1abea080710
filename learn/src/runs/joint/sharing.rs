//! Which coefficients of several models are the same physical thing.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::model::definition::Name;
use crate::model::file::{CoefficientDeclaration, Sharing};
use crate::model::parse::parse_expression;
use crate::runs::fit_input::FitInput;

/// The runs of one model, among those that are fitted together.
#[derive(Clone, Debug)]
pub struct KindOfRuns {
    pub name: String,
    pub input: Arc<FitInput>,
}

/// One coefficient of the joint fit, with all its levels.
#[derive(Clone, Debug)]
pub struct Family {
    /// Its name in the card: the declared one, after the kind's name if an earlier family has that.
    pub name: String,
    /// Each kind that has it, with its place among that model's coefficients.
    pub members: Vec<(usize, usize)>,
    /// The expression that gives its value, if it is not fitted itself.
    pub expression: Option<String>,
    is_shared_by_name: bool,
}

/// What a name in a `shared` expression stands for.
pub(super) enum Meaning {
    Own,
    /// Another kind's coefficient, as that kind and its place there.
    Coefficient(usize, usize),
    /// The one value that other kinds' tables have for a column.
    Constant(f64),
}

/// The coefficients of all the kinds, in the order that they are declared.
pub fn families(kinds: &[KindOfRuns]) -> Result<Vec<Family>> {
    let mut families: Vec<Family> = Vec::new();
    for (kind, KindOfRuns { name: kind_name, input }) in kinds.iter().enumerate() {
        for (index, (name, declared)) in input.model.file.coefficients.iter().enumerate() {
            let expression = expression(kinds, kind, name, declared)?;
            let is_shared_by_name = expression.is_none() && declared.shared != Some(Sharing::ByName(false));
            let is_same = |family: &&mut Family| {
                is_shared_by_name && family.is_shared_by_name && declaration(kinds, family.members[0]).0 == name
            };
            if let Some(family) = families.iter_mut().find(is_same) {
                check_alike(kinds, family.members[0], (kind, index))?;
                family.members.push((kind, index));
                continue;
            }
            let mut name = name.clone();
            while families.iter().any(|family| family.name == name) {
                name = format!("{}_{name}", kind_name.replace(|c: char| !c.is_alphanumeric(), "_"));
            }
            families.push(Family { name, members: vec![(kind, index)], expression, is_shared_by_name });
        }
    }
    Ok(families)
}

/// The family of a kind's coefficient.
pub fn family_of(families: &[Family], member: (usize, usize)) -> &Family {
    families.iter().find(|family| family.members.contains(&member)).expect("every coefficient has a family")
}

fn declaration(kinds: &[KindOfRuns], (kind, index): (usize, usize)) -> (&String, &CoefficientDeclaration) {
    kinds[kind].input.model.file.coefficients.get_index(index).expect("a member is declared")
}

fn check_alike(kinds: &[KindOfRuns], a: (usize, usize), b: (usize, usize)) -> Result<()> {
    let [(name, first), (_, second)] = [a, b].map(|member| declaration(kinds, member));
    let [in_first, in_second] = match (&first.unit, &second.unit) {
        (Some(first), Some(second)) if !first.eq_ignore_ascii_case(second) => {
            [first, second].map(|unit| format!("is in {unit}"))
        }
        _ if first.split_by().len() != second.split_by().len() => [first, second].map(|own| match own.split_by() {
            [] => "is one number".to_owned(),
            parts => format!("is split by {}", crate::text::names(parts)),
        }),
        _ => return Ok(()),
    };
    let (first, second) = (&kinds[a.0].name, &kinds[b.0].name);
    Err(Error::model(format!(
        "`{name}` {in_first} for `{first}` and {in_second} for `{second}`, so they cannot share it"
    ))
    .in_file(kinds[b.0].input.model.origin())
    .with_remedy("Declare it alike in both. If it is two things, rename one or give it `shared = false`."))
}

/// A coefficient's `shared` expression, if the other kinds have the names in it and the user has not fixed its value.
fn expression(
    kinds: &[KindOfRuns],
    kind: usize,
    name: &str,
    declared: &CoefficientDeclaration,
) -> Result<Option<String>> {
    let (Some(Sharing::Expression(source)), input) = (&declared.shared, &kinds[kind].input) else { return Ok(None) };
    let expr = parse_expression(source).map_err(|mistake| {
        mistake
            .shown_in(source, &format!("`shared` of `{name}`"), crate::error::ErrorKind::Model)
            .in_file(input.model.origin())
    })?;
    let meanings: Option<Vec<_>> = expr.names().map(|name| meaning(kinds, kind, name)).collect();
    let reads_others = meanings.is_some_and(|meanings| meanings.iter().any(|meaning| !matches!(meaning, Meaning::Own)));
    let is_fixed = input.coefficients.iter().any(|own| own.name.family == name && own.fixed.is_some());
    Ok((reads_others && !is_fixed).then(|| source.clone()))
}

pub(super) fn meaning(kinds: &[KindOfRuns], kind: usize, name: &str) -> Option<Meaning> {
    let own = &kinds[kind].input.model;
    if own.column(name).or(own.term(name)).is_some() || own.file.coefficients.contains_key(name) {
        return Some(Meaning::Own);
    }
    let coefficient = |(kind, other): (usize, &KindOfRuns)| {
        let (index, _, declared) = other.input.model.file.coefficients.get_full(name)?;
        let is_offered = declared.per.is_none() && declared.shared != Some(Sharing::ByName(false));
        is_offered.then_some(Meaning::Coefficient(kind, index))
    };
    let column = |KindOfRuns { input, .. }: &KindOfRuns| {
        let column = input.model.column(name).filter(|&column| input.model.columns[column].is_quantity())?;
        let lowered = &mut crate::model::lower::Lowered::new(&input.model, &input.runs.frame.levels);
        let node = lowered.named(Name::Column(column));
        lowered.evaluate(&[node], &input.priors(), &input.runs.frame).pop()
    };
    kinds.iter().enumerate().find_map(coefficient).or_else(|| {
        let mut values = kinds.iter().filter_map(column).flatten();
        values.next().filter(|&first| values.all(|value| value == first)).map(Meaning::Constant)
    })
}
