//! Whether a report on disk came from the same fit as a card.

use std::path::Path;

use super::names::{PAGE, PLOTS, RESIDUALS};
use crate::card::fields::Card;

/// What a page's footer has before its card's digest. Later releases must go on recognising it.
const DIGEST_MARK: &str = "Card digest <code>";

/// What a folder holds, beside a card.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pairing {
    NoReport,
    /// Plots without their page, as a fit that was killed leaves them.
    Unfinished,
    OfThisCard,
    OfAnotherCard,
    /// A page that names no card.
    Unknown,
}

impl Pairing {
    pub fn of(card: &Card, reports: &Path) -> Self {
        let folder = reports.join(&card.name);
        match std::fs::read(folder.join(PAGE)) {
            Ok(page) => Self::of_page(card, &page),
            Err(_) if PLOTS.into_iter().chain([RESIDUALS]).any(|name| folder.join(name).exists()) => Self::Unfinished,
            Err(_) => Self::NoReport,
        }
    }

    pub fn of_page(card: &Card, page: &[u8]) -> Self {
        // A user's text is escaped, so it cannot hold the mark.
        match String::from_utf8_lossy(page).rsplit_once(DIGEST_MARK) {
            Some((_, rest)) if rest.starts_with(&card.digests.card) => Self::OfThisCard,
            Some(_) => Self::OfAnotherCard,
            None => Self::Unknown,
        }
    }

    /// Whether there is a page to show with the card.
    pub fn has_page(self) -> bool {
        matches!(self, Self::OfThisCard | Self::Unknown)
    }

    /// Why the report makes its card out of date. A missing one does not, since reports need not be committed.
    #[cfg(feature = "cli")]
    pub fn fault(self) -> Option<&'static str> {
        match self {
            Self::Unfinished => Some("its report is unfinished"),
            Self::OfAnotherCard => Some("its report is of another fit"),
            Self::NoReport | Self::OfThisCard | Self::Unknown => None,
        }
    }
}
