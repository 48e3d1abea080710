//! Reads tables that have no model, with one drafted from their own columns.

use super::dataset::{DataSet, Drafted};
use super::manifest::Manifest;
use super::survey::MOST_ROWS;
use crate::draft::keys;
use crate::draft::outline::Outline;
use crate::error::{Error, Result};
use crate::text;

impl DataSet {
    /// The same tables with a drafted model. `self` was read with the outline's constant, which knows only the keys.
    pub(super) fn with_draft(&self, mut outline: Outline, mut manifest: Manifest) -> Result<Self> {
        let mut survey = self.survey_rows()?;
        if self.runs().rows_timed() > MOST_ROWS {
            self.leave_out_unreadable(&mut survey);
        }
        if survey.columns.is_empty() {
            let reasons =
                survey.left_out.iter().map(|(name, why)| format!("`{name}` is left out, since {}", why.description()));
            let reasons = text::list(reasons, 4);
            let (message, remedy) = match reasons.is_empty() {
                true => (
                    String::new(),
                    "Add columns that describe each run, such as its sizes, and runs that differ in them.".to_owned(),
                ),
                false => (format!(": {reasons}"), survey.remedy()),
            };
            return Err(Error::data(format!("no column is left to draft a formula from{message}"))
                .in_file(text::list(self.tables().iter().map(|table| table.name()), 3))
                .with_remedy(remedy));
        }
        manifest.fit.correct.get_or_insert(true);
        // These name the draft's coefficients, which do not exist yet.
        let unamended = manifest.unamended();
        let read = |outline: &Outline| Self::as_declared(self.name(), &self.tables(), &outline.constant()?, &unamended);

        outline.columns = survey.columns.clone();
        let declared = read(&outline)?;
        if manifest.id.is_none() && !outline.group.is_empty() {
            outline.id = keys::id(declared.model(), declared.runs());
        }
        if manifest.problem.is_none() && outline.group.is_empty() {
            outline.problem = keys::problem(declared.model(), declared.runs());
        }
        drop(declared);
        let keyed = read(&outline)?;
        let model = outline.draft(keyed.model(), keyed.runs(), &(0..keyed.runs().len()).collect::<Vec<_>>())?;
        keyed.with_model(model, manifest, Drafted { outline, survey })
    }
}
