//! The model file of a draft.

use toml_edit::{Array, Key, Value};

use crate::error::Result;
use crate::model::definition::Model;
use crate::{stats, text};

/// The name of every drafted model.
pub const NAME: &str = "draft";

/// All of a drafted model but its formula. Drafts of one outline have the same columns, and so can share runs.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    pub measured: String,
    /// Each column, and whether it holds text.
    pub columns: Vec<(String, bool)>,
    pub group: Vec<String>,
    pub problem: Vec<String>,
    pub id: Vec<String>,
}

impl Outline {
    /// The model with a constant for its formula.
    pub fn constant(&self) -> Result<Model> {
        self.model(1.0, &[])
    }

    /// The model with this constant, and each term's monomial and coefficient.
    pub fn model(&self, constant: f64, terms: &[(String, f64)]) -> Result<Model> {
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
