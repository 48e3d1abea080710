//! What a fit is worth: its scores on unseen runs, what the runs determine, and what is wrong with
//! the runs themselves.

pub(crate) mod assessment;
pub(crate) mod audit;
pub(crate) mod best_single;
pub(crate) mod bias;
pub(crate) mod bounds;
pub(crate) mod corrected;
pub(crate) mod detail;
pub(crate) mod estimate;
pub(crate) mod finding;
pub(crate) mod flat;
pub(crate) mod gap_profile;
pub(crate) mod hardware;
pub(crate) mod information;
pub(crate) mod inverse;
pub(crate) mod lack_of_fit;
pub(crate) mod metrics;
pub(crate) mod notes;
pub(crate) mod patterns;
pub(crate) mod piles;
pub(crate) mod priors;
pub(crate) mod regimes;
pub(crate) mod repeats;
pub(crate) mod resample;
pub(crate) mod score_intervals;
pub(crate) mod stability;
pub(crate) mod status;
pub(crate) mod support;
pub(crate) mod time_limit;
pub(crate) mod time_trend;
pub(crate) mod timer;
pub(crate) mod total_noise;
pub(crate) mod validate;
pub(crate) mod winner_noise;
