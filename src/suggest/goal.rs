//! What runs are chosen for.

use serde::Deserialize;

/// What runs are chosen for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[cfg_attr(feature = "serve", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Goal {
    /// A card that predicts and ranks all the candidates well.
    #[default]
    Card,
    /// Each group's fastest alternative.
    Best,
}
