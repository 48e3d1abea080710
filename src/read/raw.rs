//! Reads tables that have no model, as the columns that one will be drafted from.

use super::dataset::DataSet;
use super::manifest::Manifest;
use crate::error::{Error, Result};
use crate::runs::identifying;
use crate::runs::outline::Outline;
use crate::text;

impl DataSet {
    /// The same tables with all their settings. `self` was read with the outline's constant, which knows only the keys.
    pub(super) fn with_settings(&self, mut outline: Outline, mut manifest: Manifest) -> Result<Self> {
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
        // These name the draft's coefficients, which do not exist yet.
        let unamended = manifest.unamended();
        let read = |outline: &Outline| Self::as_declared(self.name(), &self.tables(), &outline.constant()?, &unamended);
        outline.columns = roles.settings.clone();
        let mut data = read(&outline)?;
        if manifest.id.is_none() && !outline.group.is_empty() {
            outline.id = identifying::id(data.model(), data.runs());
            data = read(&outline)?;
        }
        (data.manifest, data.outline, data.roles) = (manifest, Some(outline), self.roles.clone());
        Ok(data)
    }
}
