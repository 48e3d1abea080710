//! The model file of a draft.

use toml_edit::{Array, Key, Value};

use super::search::{Quantity, search};
use crate::error::Result;
use crate::model::column::ColumnKind;
use crate::model::definition::Model;
use crate::model::parse::quote_name;
use crate::runs::run_set::RunSet;
use crate::{stats, text};

/// The name of every drafted model.
pub(crate) const NAME: &str = "draft";
/// A formula is drafted on about this many runs.
const MOST_RUNS: usize = 1500;
/// Where the search finds no constant, it starts at this share of the least time, so that every row has a time.
const LEAST_CONSTANT: f64 = 0.01;

/// All of a drafted model but its formula. Drafts of one outline have the same columns, and so can share runs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outline {
    pub measured: String,
    /// Each column, and whether it holds text.
    pub columns: Vec<(String, bool)>,
    pub group: Vec<String>,
    pub problem: Vec<String>,
    pub id: Vec<String>,
    /// A formula to take in place of a search: its constant, and each term's monomial and coefficient.
    pub formula: Option<(f64, Vec<(String, f64)>)>,
}

impl Outline {
    /// The model with a constant for its formula.
    pub fn constant(&self) -> Result<Model> {
        self.model(1.0, &[])
    }

    /// The model with a formula for the given runs. `model` is another of this outline, which they were read with.
    pub fn draft(&self, model: &Model, all: &RunSet, runs: &[usize]) -> Result<Model> {
        if let Some((constant, terms)) = &self.formula {
            return self.model(*constant, terms);
        }
        let runs: Vec<_> = runs.iter().copied().step_by(runs.len().div_ceil(MOST_RUNS) | 1).collect();
        let (mut spellings, mut quantities) = (Vec::new(), Vec::new());
        let columns = model.columns.iter().zip(&all.frame.values);
        for (column, values) in columns.filter(|(column, _)| column.kind == ColumnKind::Number) {
            let (name, least) = (quote_name(&column.name), values.iter().copied().fold(f64::MAX, f64::min));
            let values: Vec<_> = runs.iter().map(|&run| values[run]).collect();
            if least < 0.0 || values.iter().all(|&value| value == values[0]) {
                continue;
            }
            // A size of zero may stand for a dimension that is absent, which multiplies nothing.
            if least == 0.0
                && values.iter().all(|value| value.fract() == 0.0)
                && values.iter().any(|&value| value > 1.0)
            {
                spellings.push(format!("max({name}, 1)"));
                quantities
                    .push(Quantity { values: values.iter().map(|value| value.max(1.0)).collect(), may_divide: true });
            }
            spellings.push(name);
            quantities.push(Quantity { values, may_divide: least > 0.0 });
        }
        let times: Vec<_> = runs.iter().map(|&run| all.times[run]).collect();
        let (constant, terms): (Vec<_>, Vec<_>) =
            search(&quantities, &times).into_iter().partition(|(powers, _)| powers.iter().all(|&power| power == 0));
        let spelled = |(powers, value): (Vec<i32>, f64)| {
            (text::monomial(spellings.iter().map(String::as_str).zip(powers)), value)
        };
        let constant = constant.first().map_or(LEAST_CONSTANT * all.time_range(&runs).0, |&(_, value)| value);
        self.model(constant, &terms.into_iter().map(spelled).collect::<Vec<_>>())
    }

    fn model(&self, constant: f64, terms: &[(String, f64)]) -> Result<Model> {
        let names = self.columns.iter().map(|(name, _)| name).chain(&self.group).chain(&self.problem).chain(&self.id);
        let names: Vec<_> = names.chain([&self.measured]).collect();
        let free = |mut name: String| {
            while names.iter().any(|taken| text::same_name(taken, &name)) {
                name += "x";
            }
            name
        };
        let prior = |name: &str, value: f64| format!("{name} = {{ prior = {:e} }}\n", stats::rounded(value));
        let overhead = free("overhead".to_owned());
        let (mut predict, mut coefficients, mut lines) = (overhead.clone(), prior(&overhead, constant), String::new());
        for (number, (monomial, value)) in (1..).zip(terms) {
            let [term, coefficient] = [format!("term_{number}"), format!("c_{number}")].map(free);
            let product = match monomial.strip_prefix("1 / ") {
                Some(divisor) => format!("{coefficient} / {divisor}"),
                None => format!("{coefficient} * {monomial}"),
            };
            predict += &format!(" + {term}");
            coefficients += &prior(&coefficient, *value);
            lines += &format!("{term} = {}\n", Value::from(product));
        }
        let declared = |(name, is_text): &(String, bool)| {
            format!("{} = {{ type = \"{}\" }}\n", Key::new(name), if *is_text { "text" } else { "number" })
        };
        let columns: String = self.columns.iter().map(declared).collect();
        let [group, problem, id] = [&self.group, &self.problem, &self.id].map(Array::from_iter);
        let measured = Value::from(&self.measured);
        let text = format!(
            "format = 1\nname = \"{NAME}\"\ndescription = \"A formula drafted from the runs\"\nmeasured = {measured}\n\
             group = {group}\nproblem = {problem}\nid = {id}\npredict = \"{predict}\"\n\n\
             [coefficients]\n{coefficients}\n[terms]\n{lines}\n[columns]\n{columns}"
        );
        Model::parse(&text, "the drafted model")
    }
}
