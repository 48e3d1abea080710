//! Where a published card and its runs are, for the commands that its report gives.

use std::path::{Path, PathBuf};

use crate::card::fields::Card;
use crate::files::folder_of;
use crate::read::dataset::DataSet;
use crate::saved::sources::{Files, Recorded, relative};

/// Paths from the project's root: the folder around that of the cards if it also holds the runs, or else the working one.
pub(super) struct Project {
    pub card: String,
    /// `None` for runs that are in no file or outside the project. A page is passed around, so it names no other folder.
    pub runs: Option<String>,
}

impl Project {
    pub fn new(data: &DataSet, fits: &Path) -> Self {
        let card = Card::path_in(&resolved(fits), data.name());
        let runs = if let Recorded::At(path) = Files::of(data).source() { Some(path) } else { None };
        let roots = [folder_of(folder_of(&card)).to_owned(), resolved(Path::new("."))];
        let holds_both = |root: &&PathBuf| runs.iter().any(|runs| runs.starts_with(root) && card.starts_with(root));
        let root = roots.iter().filter(|root| root.parent().is_some()).find(holds_both);
        Self {
            card: relative(&card, root.unwrap_or(&roots[0])),
            runs: runs.zip(root).map(|(runs, root)| relative(&runs, root)),
        }
    }
}

/// The full path of a folder that may not exist yet. Its last part stays even if it is a link.
fn resolved(folder: &Path) -> PathBuf {
    let above = folder_of(folder);
    match folder.file_name() {
        Some(name) => above.canonicalize().unwrap_or_else(|_| resolved(above)).join(name),
        None => folder.canonicalize().unwrap_or_else(|_| folder.to_owned()),
    }
}
