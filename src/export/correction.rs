//! A card's correction as source: its features as steps, and one function that holds what was learned.

use super::code::{Code, float};
use super::dialect::Template;
use super::listing::Definition;
use super::names::{Scope, comment};
use super::translate::Translator;
use crate::correction::factor::{FAR, Factor, NEAR};
use crate::correction::feature::{self, Feature};
use crate::correction::tree::LEAF_UNIT;
use crate::engine::operation::Binary;
use crate::model::expr::{Expr, Kind};

/// Adds the steps after the `formula`'s code. Returns the corrected time, and the function that it calls.
pub(super) fn write(
    factor: &Factor,
    formula: String,
    translator: &mut Translator,
    scope: &mut Scope,
    steps: &mut Vec<Definition>,
) -> [String; 2] {
    let named = |name: &str| Expr { kind: Kind::Name(name.to_owned()), at: 0 };
    let time = scope.claim("formula");
    steps.push(Definition::new(&time, formula));
    let mut features = Vec::new();
    for (index, (feature, meaning)) in factor.features.iter().zip(feature::names(&factor.features)).enumerate() {
        let earlier = |index: usize| Code::atom(&features[index]);
        let code = match feature {
            Feature::Formula => Code::atom(&time),
            Feature::Column(name) | Feature::Term(name) => translator.number(&named(name)),
            Feature::Share(name) => {
                let term = translator.number(&named(name));
                translator.arithmetic(Binary::Div, [term, Code::atom(&time)], false)
            }
            Feature::Alignment(name) => translator.number(&feature::alignment(name)),
            Feature::Product(pair) => translator.arithmetic(Binary::Mul, pair.map(earlier), false),
            Feature::Ratio(pair) => translator.arithmetic(Binary::Div, pair.map(earlier), false),
            Feature::Label { column, values } => {
                // A value that no run had has no number.
                let values = values.iter().map(|(level, &value)| (level.as_str(), value));
                translator.by_label(column, values.collect(), f64::NAN)
            }
        };
        let name = scope.claim(&format!("feature_{index}"));
        let is_derived = feature.parts().is_some() || matches!(feature, Feature::Alignment(_));
        let comment = if is_derived { comment(&meaning) } else { String::new() };
        steps.push(Definition { comment, ..Definition::new(&name, code.text) });
        features.push(name);
    }
    let template = translator.dialect.correction();
    let name = scope.claim(&format!("{}correction", template.prefix));
    let lines: Vec<_> = features.chunks(8).map(|some| some.join(", ")).collect();
    let [open, close] = template.argument;
    let call = format!("{time} * {name}({open}\n        {}\n    {close})", lines.join(",\n        "));
    let listed = |kind: &str| (0..features.len()).map(|index| format!("{kind}f{index}")).collect::<Vec<_>>().join(", ");
    let function = function(factor, &template).replace("$count", &features.len().to_string());
    let function = function.replace("$parameters", &listed("double ")).replace("$arguments", &listed(""));
    [call, function.replace("$name", &name)]
}

fn function(factor: &Factor, template: &Template) -> String {
    let [list, record] = template.brackets.map(|[open, close]| {
        // A lone item keeps its comma, without which Python would not take it for a list.
        move |items: Vec<String>| {
            format!("{open}{}{}{close}", items.join(", "), if items.len() == 1 { "," } else { "" })
        }
    });
    let floats = |values: &[f64]| list(values.iter().map(|&value| float(value)).collect());
    let table = |rows: Vec<Vec<String>>| {
        rows.into_iter().map(|row| format!("        {},", record(row))).collect::<Vec<_>>().join("\n")
    };
    let Factor { extents, trees, process, .. } = factor;
    let extents =
        extents.iter().map(|at| vec![at.feature.to_string(), float(at.least), float(at.most), float(at.scale)]);
    let depth = trees[0].depth();
    let trees = trees.iter().map(|tree| {
        let [features, leaves] =
            [tree.features.iter().map(usize::to_string).collect(), tree.leaves.iter().map(i32::to_string).collect()];
        vec![list(features), floats(&tree.thresholds), list(leaves)]
    });
    let process = process.as_ref().map(|process| {
        let axes =
            process.axes.iter().map(|axis| vec![axis.feature.to_string(), float(axis.scale), float(axis.length)]);
        let runs =
            process.weights.iter().zip(&process.centres).map(|(&weight, centre)| vec![float(weight), floats(centre)]);
        let text = template.process.replace("$dimensions", &process.axes.len().to_string());
        text.replace("$axes", &table(axes.collect())).replace("$runs", &table(runs.collect()))
    });
    let parts = [
        ("$process", process.unwrap_or_default()),
        ("$depth", depth.to_string()),
        ("$leaves", (1 << depth).to_string()),
        ("$far", float(FAR)),
        ("$fade", float(FAR - NEAR)),
        ("$unit", float(LEAF_UNIT)),
        ("$extents", table(extents.collect())),
        ("$trees", table(trees.collect())),
    ];
    parts.iter().fold(template.function.to_owned(), |text, (word, part)| text.replace(word, part))
}
