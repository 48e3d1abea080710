//! Changes to a folder's batches: storing one, withdrawing it and restoring it.

use std::path::PathBuf;

use axum::http::StatusCode;

use super::body::TableText;
use super::distance::Distance;
use super::folder::{Contents, Folder};
use super::problem::Problem;
use super::receipt::{Listing, Receipt};
use super::stored::{Stored, stem_for, sync_names};
use crate::error::{Error, ErrorKind, Result};
use crate::parallel;
use crate::stats;
use crate::{files, text};

impl Folder {
    /// Checks a batch for the data set `name` and stores it. It is on disk when this returns.
    pub fn post(&self, name: &str, key: Option<&[u8]>, text: &TableText) -> Result<Receipt, Problem> {
        let table = text.table();
        let mut contents = self.lock_current();
        let (rules, stem) = (contents.rules.clone(), stem_for(&self.path, key));
        let (model, card) =
            self.state.borrow().sets.get(name).map(|set| (set.model.clone(), set.card().cloned())).unwrap_or_default();
        let folders = self.batch_folders(&contents);
        let earlier = folders.iter().find_map(|folder| Stored::find(folder, &stem));
        let (stored, batch) = if let Some(earlier) = earlier.clone() {
            if earlier.bytes().map_err(Problem::conflict)? != text.0 {
                let message = "this `Idempotency-Key` was used before, with another body";
                return Err(Problem::new(StatusCode::CONFLICT, message, "Give each batch a key of its own."));
            }
            let batch = rules.as_ref().ok().and_then(|rules| rules.read_file(&earlier.path()).ok());
            (earlier, batch)
        } else {
            let rules = rules.as_ref().map_err(|error| Problem::conflict(error.clone()))?;
            let batch = rules.read(table?, |kind| contents.gate.has_kind(kind))?;
            if !folders.contains(&batch.place.folder) {
                let message = "the folder of this kind of runs is a link that leads out of the data set's";
                return Err(Problem::new(StatusCode::FORBIDDEN, message, "Copy the table into it on the server."));
            }
            let pooled = contents.gate.admit(&batch, rules, model.as_deref())?;
            if !self.path.exists() && !batch.has_runs() {
                let error = Error::data("no row is a run with a time, so the batch cannot start a data set");
                return Err(error.with_remedy("Send it again once the data set has a run.").into());
            }
            let stored = Stored::new(&batch.place.folder, format!("{stem}.{}", text.extension()));
            // The store cleared this folder at startup, and a post must not cost more as batches pile up.
            files::replace_without_clearing(&[(stored.path(), text.0.clone())]).map_err(cannot_store)?;
            contents.gate.stored(&batch, pooled, &stored.path());
            self.announce_change(&contents);
            (stored, Some(batch))
        };
        drop(contents);
        // A retry does this too, since the first try may have ended just before it.
        sync_names(&stored.folder).and_then(|()| sync_names(&self.options.directory)).map_err(cannot_store)?;
        let distance = match (&card, &batch) {
            (Some(published), Some(batch)) => Distance::of(&published.card, &batch.table, &batch.place.manifest),
            _ => Distance::default(),
        };
        Ok(Receipt::new(name, Listing::new(&stored, batch.as_ref()), earlier.is_some(), distance))
    }

    /// Lets the fit of the runs that are stored now replace the last card, even a better one. The gate still applies.
    pub fn accept(&self, name: &str) {
        let contents = self.lock_current();
        self.state.send_modify(|state| {
            // No other change can come between this and the announcement.
            let version = state.version + 1;
            state.sets.get_mut(name).into_iter().for_each(|set| set.accepted = Some(version));
        });
        self.announce_change(&contents);
    }

    /// The batches of the data set `name`, oldest first.
    pub fn batches(&self, name: &str) -> Result<Vec<Listing>> {
        let (rules, model) = (self.lock().rules.clone().ok(), self.model_among_several(name));
        let listed = |stored: &Stored| {
            let batch = rules.as_ref().and_then(|rules| rules.read_file(&stored.path()).ok());
            let is_of_another =
                model.as_ref().zip(batch.as_ref()).is_some_and(|(model, batch)| model != batch.model.name());
            (!is_of_another).then(|| Listing::new(stored, batch.as_ref()))
        };
        let folders = self.batch_folders(&self.lock());
        let all: Vec<_> = folders.iter().map(|folder| Stored::all_in(folder)).collect::<Result<_>>()?;
        let all = parallel::filter_map(&all.concat(), listed);
        Ok(stats::sorted_by(all, |batch| batch.stored_at.unwrap_or(0.0)))
    }

    fn batch_folders(&self, contents: &Contents) -> Vec<PathBuf> {
        contents.rules.as_ref().map_or_else(|_| vec![self.path.clone()], |rules| rules.batch_folders())
    }

    /// The model of the data set `name`, if the folder holds others too.
    fn model_among_several(&self, name: &str) -> Option<String> {
        let state = self.state.borrow();
        state.sets.get(name).filter(|_| state.sets.len() > 1)?.model.clone()
    }

    /// Withdraws or restores a batch, unless it is so already.
    pub fn set_withdrawn(&self, name: &str, file: &str, is_withdrawn: bool) -> Result<Listing, Problem> {
        let mut contents = self.lock_current();
        let found = self.batch_folders(&contents).iter().find_map(|folder| Stored::find(folder, file));
        let mut stored = found.ok_or_else(|| {
            let message = format!("the data set has no batch `{}`", text::excerpt(file.as_bytes()));
            Problem::new(StatusCode::NOT_FOUND, message, format!("GET /v1/datasets/{name}/batches lists them."))
        })?;
        let rules = contents.rules.clone();
        let batch =
            rules.as_ref().map_err(Error::clone).and_then(|rules| Ok((rules, rules.read_file(&stored.path())?)));
        if stored.is_withdrawn != is_withdrawn {
            if !is_withdrawn {
                let (rules, batch) = batch.as_ref().map_err(|error| Problem::conflict(error.clone()))?;
                contents.gate.admit(batch, rules, None).map_err(Problem::conflict)?;
            }
            let failed = |error: Error| {
                if error.kind() == ErrorKind::Io { cannot_store(error) } else { Problem::conflict(error) }
            };
            stored = stored.toggled().map_err(failed)?;
            self.read_again(&mut contents);
        }
        drop(contents);
        sync_names(&stored.folder).map_err(cannot_store)?;
        Ok(Listing::new(&stored, batch.as_ref().ok().map(|(_, batch)| batch)))
    }
}

fn cannot_store(error: Error) -> Problem {
    let remedy = "Make room on the server's disk, or check its permissions; then send the request again.";
    Problem::of(StatusCode::INSUFFICIENT_STORAGE, &error.with_remedy(remedy))
}
