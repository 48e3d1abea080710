//! The numbers that a correction reads of each row.

use foldhash::HashMap;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::engine::graph::Id;
use crate::engine::operation::{Binary, Unary};
use crate::model::definition::Model;
use crate::model::expr::{Expr, Kind};
use crate::model::lower::Lowered;

/// Alignments are told apart up to two to this power.
pub const ALIGNMENT_BITS: u32 = 8;

/// One number that a correction reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Feature {
    /// The formula's time.
    Formula,
    /// A column of numbers.
    Column(String),
    /// One of the model's terms.
    Term(String),
    /// A term over the formula's time.
    Share(String),
    /// A column of text.
    Label {
        /// Its name.
        column: String,
        /// The number for each value that the runs had. Any other has none.
        values: IndexMap<String, f64>,
    },
    /// The product of two earlier features, by index.
    Product([usize; 2]),
    /// One earlier feature over another.
    Ratio([usize; 2]),
    /// The greatest power of two, up to 256, that divides a term, or a column that is an earlier feature.
    Alignment(String),
}

impl Feature {
    /// The column that it reads directly, and whether it reads it as text.
    pub fn column(&self) -> Option<(&str, bool)> {
        match self {
            Self::Column(name) => Some((name, false)),
            Self::Label { column, .. } => Some((column, true)),
            _ => None,
        }
    }

    /// The two features that it is the product or ratio of.
    pub fn parts(&self) -> Option<[usize; 2]> {
        match self {
            Self::Product(parts) | Self::Ratio(parts) => Some(*parts),
            _ => None,
        }
    }

    /// Whether it can be lowered for a model, after the `earlier` features.
    pub fn is_valid(&self, earlier: &[Self], model: &Model) -> bool {
        match self {
            Self::Formula => true,
            Self::Column(name) => model.column(name).is_some(),
            Self::Alignment(name) => model.term(name).is_some() || earlier.contains(&Self::Column(name.clone())),
            Self::Term(name) | Self::Share(name) => model.term(name).is_some(),
            Self::Label { column, .. } => model.column(column).is_some_and(|at| model.columns[at].has_levels()),
            Self::Product(parts) | Self::Ratio(parts) => parts.iter().all(|&part| part < earlier.len()),
        }
    }
}

/// The [`Feature::Alignment`] of a column or term, in operations that are exact in any language.
pub fn alignment(name: &str) -> Expr {
    let node = |kind: Kind| Expr { kind, at: 0 };
    let binary = |op: Binary, a: Expr, b: Expr| node(Kind::Binary(op, a.into(), b.into()));
    (1..=ALIGNMENT_BITS).fold(node(Kind::Number(1.0)), |lesser, bits| {
        let power = node(Kind::Number(f64::from(1u32 << bits)));
        let quotient = binary(Binary::Div, node(Kind::Name(name.to_owned())), power.clone());
        let divides = binary(Binary::Equal, node(Kind::Unary(Unary::Floor, quotient.clone().into())), quotient);
        node(Kind::If([divides, power, lesser].into()))
    })
}

/// The labels among some features, without any that only put an earlier one's values in another order.
pub fn labels(features: &[Feature]) -> impl Iterator<Item = &Feature> {
    let mut seen = foldhash::HashSet::default();
    features.iter().filter(move |&feature| {
        matches!(feature, Feature::Label { column, values } if seen.insert((column, Vec::from_iter(values.keys()))))
    })
}

/// The node of each feature. `model` is the one that was lowered, and has every column that they read.
pub fn lower(features: &[Feature], model: &Model, lowered: &mut Lowered) -> Vec<Id> {
    let mut nodes: Vec<Id> = Vec::new();
    for feature in features {
        let node = match feature {
            Feature::Formula => lowered.prediction,
            Feature::Column(name) | Feature::Term(name) => lowered.named(model.meaning(name)),
            Feature::Share(name) => {
                let term = lowered.named(model.meaning(name));
                lowered.graph.binary(Binary::Div, term, lowered.prediction)
            }
            Feature::Label { column, values } => {
                let values: HashMap<_, _> =
                    values.iter().map(|(level, &value)| (level.as_bytes().to_ascii_lowercase(), value)).collect();
                let column = model.column(column).expect("the model has every column of its correction");
                lowered.by_level(column, |level| values.get(&level.to_ascii_lowercase()).copied().unwrap_or(f64::NAN))
            }
            Feature::Alignment(name) => lowered.expr(&alignment(name)),
            &Feature::Product([a, b]) => lowered.graph.binary(Binary::Mul, nodes[a], nodes[b]),
            &Feature::Ratio([a, b]) => lowered.graph.binary(Binary::Div, nodes[a], nodes[b]),
        };
        nodes.push(node);
    }
    nodes
}

/// Each feature as people read it. A product or ratio is multiplied out: `m * k / lanes`.
pub fn names(features: &[Feature]) -> Vec<String> {
    let mut all: Vec<IndexMap<String, i32>> = Vec::new();
    for feature in features {
        let (parts, sign) = match feature {
            Feature::Product(parts) => (parts, 1),
            Feature::Ratio(parts) => (parts, -1),
            Feature::Share(name) => {
                all.push([(name.clone(), 1), ("formula".to_owned(), -1)].into());
                continue;
            }
            Feature::Alignment(name) => {
                all.push([(format!("gcd({name}, {})", 1 << ALIGNMENT_BITS), 1)].into());
                continue;
            }
            Feature::Formula => {
                all.push([("formula".to_owned(), 1)].into());
                continue;
            }
            Feature::Column(name) | Feature::Term(name) | Feature::Label { column: name, .. } => {
                all.push([(name.clone(), 1)].into());
                continue;
            }
        };
        let mut powers = all[parts[0]].clone();
        for (name, power) in &all[parts[1]] {
            let sum = powers.entry(name.clone()).or_default();
            *sum = sum.saturating_add(power.saturating_mul(sign));
        }
        all.push(powers);
    }
    all.iter().map(|powers| crate::text::monomial(powers.iter().map(|(name, &power)| (name.as_str(), power)))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_are_named_with_their_factors_cancelled() {
        let [m, k] = ["m", "k"].map(|name| Feature::Column(name.to_owned()));
        let share = Feature::Share("load".to_owned());
        let derived = [Feature::Product([0, 1]), Feature::Product([4, 0]), Feature::Product([2, 3])];
        let features = [vec![m, k, share, Feature::Formula], derived.to_vec(), vec![Feature::Ratio([1, 5])]].concat();
        assert_eq!(names(&features)[2..], ["load / formula", "formula", "m * k", "m^2 * k", "load", "1 / m^2"]);
    }
}
