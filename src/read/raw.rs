//! Reads tables that have no model, as the columns that one will be drafted from.

use super::dataset::DataSet;
use super::manifest::Manifest;
use crate::error::{Error, Result};
use crate::model::parse::{can_spell, parse_expression, quote_name};
use crate::runs::identifying;
use crate::runs::outline::Outline;
use crate::runs::roles::column::ColumnSample;
use crate::text;

/// A draft has few terms, so it leaves a template with more values than this to the correction.
const MOST_FLAGS: usize = 8;

impl DataSet {
    /// The same tables with all their settings. `self` was read with the outline's constant, which knows only the keys.
    pub(super) fn with_settings(&self, mut outline: Outline, mut manifest: Manifest) -> Result<Self> {
        if let Some(mapped) = self.with_blanks_filled(&manifest)? {
            let again = Self::as_declared(self.name(), &self.tables(), self.model(), &mapped.unamended())?;
            return again.with_settings(outline, mapped);
        }
        let roles = self.clear_roles()?;
        if roles.settings.is_empty() {
            let reasons =
                roles.surprises().map(|left| format!("`{}` is left out, since {}", left.column, left.description()));
            let (message, remedy) = match text::list(reasons, 4) {
                reasons if reasons.is_empty() => (
                    reasons,
                    "Add columns that describe each run, such as its sizes, and runs that differ in them.".to_owned(),
                ),
                reasons => (format!(": {reasons}"), roles.remedy()),
            };
            let error = Error::data(format!("no column is left to draft a formula from{message}"));
            return Err(error.in_file(self.table_names()).with_remedy(remedy));
        }

        manifest.fit.correct.get_or_insert(true);
        let flags = self.template_flags(&roles.settings);
        outline.columns =
            roles.settings.iter().cloned().chain(flags.iter().map(|(name, _)| (name.clone(), false))).collect();
        manifest.columns.extend(flags);
        // These name the draft's coefficients, which do not exist yet.
        let unamended = manifest.unamended();
        let read = |outline: &Outline| Self::as_declared(self.name(), &self.tables(), &outline.constant()?, &unamended);
        let mut data = read(&outline)?;
        if manifest.id.is_none() && !outline.group.is_empty() {
            outline.id = identifying::id(data.model(), data.runs());
            data = read(&outline)?;
        }
        (data.manifest, data.outline, data.roles) = (manifest, Some(outline), self.roles.clone());
        Ok(data)
    }

    /// A mapping to 0 or 1 for each command that a template tells apart. A draft reads no text, and each command needs costs of
    /// its own.
    fn template_flags(&self, settings: &[(String, bool)]) -> Vec<(String, String)> {
        let is_template = |name: &&String| self.manifest().templates.contains_key(*name);
        let names: Vec<_> = settings.iter().map(|(name, _)| name).filter(is_template).cloned().collect();
        let rows: Vec<_> = self.measurements().map(|(_, row)| row).take_while(|_| !names.is_empty()).collect();
        let columns = self.sampled(&names, &rows).into_iter().filter(|column| column.levels.len() <= MOST_FLAGS);
        columns.filter_map(|column| flags_for(&column)).flatten().collect()
    }
}

/// Each flag's name and mapping; `None` if a value cannot be written in an expression. The mappings end in the column
/// itself, so that a command which no run had is refused, and not priced as another.
fn flags_for(column: &ColumnSample) -> Option<Vec<(String, String)>> {
    let name = quote_name(&column.name);
    let texts: Vec<_> = column.levels.iter().map(|level| str::from_utf8(level).ok()).collect::<Option<_>>()?;
    let test = |text: &&str| {
        let quote = ['\'', '"'].into_iter().find(|quote| !text.contains(*quote))?;
        Some(format!("{name} == {quote}{text}{quote}"))
    };
    let tests: Vec<_> = texts.iter().map(test).collect::<Option<_>>()?;
    let flag = |(text, test)| {
        let flag = (format!("{} is {text}", column.name), format!("if({}, {test}, {name})", tests.join(" or ")));
        (can_spell(&flag.0) && parse_expression(&flag.1).is_ok()).then_some(flag)
    };
    texts.iter().zip(&tests).map(flag).collect()
}
