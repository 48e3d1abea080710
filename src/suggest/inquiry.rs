//! The command `suggest`, for every front end.

use std::path::Path;
use std::sync::Arc;

use super::chooser::Chooser;
use super::from_card::{of_kind, suggest_for};
use super::goal::Aim;
use super::suggestions::Suggestions;
use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::read::discover::Source;
use crate::read::manifest::Manifest;
use crate::read::table::Table;
use crate::text;

/// The runs that have been measured so far.
pub enum RunsSoFar<'r> {
    /// Their path, and what was found there.
    Files(&'r Path, Vec<Source>),
    /// Rows in memory.
    Table(Arc<Table>),
}

/// The arguments of `suggest`.
#[expect(missing_docs, reason = "they are named as the flags are")]
pub struct Inquiry<'i> {
    pub card: Option<&'i Card>,
    pub kind: Option<&'i str>,
    pub start: Option<&'i Card>,
    pub candidates: Arc<Table>,
    /// Their file, if they have one.
    pub candidates_path: Option<&'i Path>,
    pub runs: Option<RunsSoFar<'i>>,
    pub aim: Aim,
    pub count: usize,
    pub flags: &'i Manifest,
    /// A file to use in place of the card's manifest, or else of the one beside the tables.
    pub manifest: Option<&'i Path>,
}

impl Inquiry<'_> {
    /// Chooses by the card, if there is one.
    pub fn answer(self, progress: &dyn Progress) -> Result<Suggestions> {
        let Some(card) = self.card else { return self.without_card(progress) };
        let kind = card.kind_name_for(&self.candidates, self.flags, self.kind)?;
        let manifest = self.manifest.map(Manifest::load).transpose()?;
        let runs = match self.runs {
            Some(RunsSoFar::Files(_, sources)) => card.runs_in(&sources, manifest, self.flags),
            Some(RunsSoFar::Table(table)) => card.runs_of(&card.name, &[table], manifest, self.flags),
            None => Err(Error::usage("a card needs `--runs`, so that they are not suggested again")
                .with_remedy("Name its runs. For a chip with none yet, give the card as `--from CARD`.")),
        }?;
        if card.is_joint() {
            let (aim, card, runs) = of_kind(kind, self.aim, card, &runs)?;
            return suggest_for(aim, &card, self.start, &self.candidates, runs, self.count, progress);
        }
        suggest_for(self.aim, card, self.start, &self.candidates, &runs, self.count, progress)
    }

    fn without_card(self, progress: &dyn Progress) -> Result<Suggestions> {
        let (path, runs) = match self.runs {
            Some(RunsSoFar::Files(_, sources)) if sources.len() > 1 => {
                let names = text::list(sources.iter().map(|source| &source.name), 8);
                return Err(Error::usage("`--runs` holds several data sets")
                    .with_remedy(format!("Name the directory of one of them: {names}.")));
            }
            Some(RunsSoFar::Files(path, sources)) => {
                let tables = sources.iter().flat_map(|source| &source.tables);
                (Some(path), tables.map(|file| Table::read(file).map(Arc::new)).collect::<Result<_>>()?)
            }
            Some(RunsSoFar::Table(table)) => (None, vec![table]),
            None => (None, Vec::new()),
        };
        let manifest =
            self.flags.over_file(self.manifest, &Vec::from_iter(path.into_iter().chain(self.candidates_path)))?;
        Chooser::new(self.candidates, &manifest, self.aim, self.start)?.choose(&runs, &[], self.count, progress)
    }
}
