//! Edits of a model's file, which keep its comments and layout.

use toml_edit::{DocumentMut, InlineTable, Item, TableLike, Value};

use crate::error::Result;
use crate::model::definition::Model;
use crate::model::parse::{parse_expression, quote_name};

/// An expression that is known to parse, with other text for some of its names. `replacement` is given each name, and
/// whether a product may stand there without brackets.
pub(crate) fn substituted(source: &str, replacement: impl Fn(&str, bool) -> Option<String>) -> String {
    let expr = parse_expression(source).expect("checked with its model");
    let mut names: Vec<_> = expr.nodes().filter_map(|node| Some((node.at, node.name()?))).collect();
    names.sort_unstable();
    names.dedup();
    let mut text = source.to_owned();
    for (at, name) in names.into_iter().rev() {
        let end = at + name.len() + if source[at..].starts_with('`') { 2 } else { 0 };
        let before = source[..at].trim_end_matches(|c: char| c.is_whitespace() || c == '-' || c == '+');
        let binds_tighter = before.ends_with(['/', '^']) || source[end..].trim_start().starts_with('^');
        if let Some(replacement) = replacement(name, !binds_tighter) {
            text.replace_range(at..end, &replacement);
        }
    }
    text
}

pub(crate) struct ModelEdit<'m> {
    model: &'m Model,
    file: DocumentMut,
}

impl<'m> ModelEdit<'m> {
    pub fn new(model: &'m Model) -> Self {
        Self { model, file: model.text().parse().expect("a model's text is TOML") }
    }

    fn table(&mut self, name: &str) -> &mut dyn TableLike {
        self.file.entry(name).or_insert(toml_edit::table()).as_table_like_mut().expect("checked with the model")
    }

    /// Adds an entry to `[columns]` or `[coefficients]`, or replaces it.
    pub fn declare(&mut self, table: &str, name: &str, keys: impl IntoIterator<Item = (&'static str, Value)>) {
        self.table(table).insert(name, toml_edit::value(InlineTable::from_iter(keys)));
    }

    /// Removes the key at the end of `path`, if the file has it.
    pub fn remove(&mut self, path: &[&str]) {
        let (key, tables) = path.split_last().expect("a path has a key");
        let top: &mut dyn TableLike = self.file.as_table_mut();
        if let Some(table) = tables.iter().try_fold(top, |table, name| table.get_mut(name)?.as_table_like_mut()) {
            table.remove(key);
        }
    }

    /// Multiplies a coefficient by `factor` wherever `predict` or a term reads it. The product keeps to the coefficient's `max`.
    pub fn multiply(&mut self, coefficient: &str, factor: &str) {
        let product = format!("{} * {factor}", quote_name(coefficient));
        let most = self.model.file.coefficients[coefficient].max.filter(|most| most.is_finite());
        let replacement = |name: &str, may_be_bare: bool| {
            (name == coefficient).then(|| match most {
                Some(most) => format!("min({product}, {most})"),
                None if may_be_bare => product.clone(),
                None => format!("({product})"),
            })
        };
        let rewrite = |item: &mut Item| {
            let Some(value) = item.as_value_mut() else { return };
            let (source, decor) = (value.as_str().unwrap_or_default(), value.decor().clone());
            let text = substituted(source, replacement);
            if text != source {
                *value = text.into();
                *value.decor_mut() = decor;
            }
        };
        self.file.get_mut("predict").map(rewrite);
        let terms = self.file.get_mut("terms").and_then(Item::as_table_like_mut);
        terms.into_iter().flat_map(TableLike::iter_mut).for_each(|(_, term)| rewrite(term));
    }

    /// The edited model, for the same rows.
    pub fn finish(self) -> Result<Model> {
        self.model.with_text(&self.file.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::frame::Frame;

    #[test]
    fn a_multiplied_coefficient_gives_the_times_of_its_product() {
        let text = "name = 'm'\nmeasured = 't'\npredict = 'a + x / c + x / -c + c ^ 2 + 2 ^ c - c * x'\n\
                    terms.a = '`c` * x + 100' # kept\ncoefficients.c.prior = 1";
        let model = Model::parse(text, "m").unwrap();
        let mut edit = ModelEdit::new(&model);
        edit.multiply("c", "(x / 2)");
        let (edited, frame) =
            (edit.finish().unwrap(), Frame { values: vec![vec![6.0]], levels: vec![vec![]], rows: 1 });
        assert_eq!(edited.predict(&[1.5], &frame), model.predict(&[4.5], &frame));
        assert!(edited.text().contains("# kept"));
    }
}
