//! A model that reads further columns than its file names, for a correction to use.

use super::column::{Column, ColumnKind};
use super::definition::{Model, Name};

#[doc(hidden)]
impl Model {
    /// The model with these columns too, each read as text or else as a number. Its own columns keep their places
    /// and, unless they were only keys, their kinds. The name of a term or coefficient is passed over.
    pub fn with_columns<'n>(&self, columns: impl IntoIterator<Item = (&'n str, bool)>) -> Self {
        let mut model = self.clone();
        for (name, is_text) in columns {
            let kind = if is_text { ColumnKind::Text { numeric: false } } else { ColumnKind::NumberOrFlag };
            match model.names.get(name) {
                None => {
                    model.names.insert(name.to_owned(), Name::Column(model.columns.len()));
                    model.columns.push(Column::undeclared(name, kind));
                }
                Some(&Name::Column(index)) if model.columns[index].kind == ColumnKind::Key => {
                    model.columns[index] = Column::undeclared(name, kind);
                }
                Some(_) => {}
            }
        }
        model
    }

    /// A model that reads these columns and no others.
    pub fn of_columns<'n>(columns: impl IntoIterator<Item = (&'n str, bool)>) -> Self {
        let nothing = Self::parse("name = ''\nmeasured = ''\nid = []\npredict = '1'", "");
        nothing.expect("a constant is a model").with_columns(columns)
    }
}
