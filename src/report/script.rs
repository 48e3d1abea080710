//! Joins the modules of `script/` into the one that a page holds.

macro_rules! modules {
    ($($name:literal),*) => { &[$(include_str!(concat!("script/", $name, ".js"))),*] };
}

// Each comes after those that it imports.
const EVERY_PAGE: &[&str] = modules!("dom", "tooltip", "sorting", "page");
#[rustfmt::skip]
const EXPLORER: &[&str] = modules!(
    "format", "series", "runs", "words", "search", "view", "selection", "labels", "axis", "marks", "frame", "panel",
    "plots", "order", "breakdown", "columns", "table", "timeline", "controls", "explorer"
);

/// The modules share one scope, so their imports go, and no two may declare one name.
pub(super) fn source(explores_runs: bool) -> String {
    let modules = EVERY_PAGE.iter().chain(EXPLORER.iter().filter(|_| explores_runs));
    let lines = modules.flat_map(|module| module.lines()).filter(|line| !line.starts_with("import "));
    lines.flat_map(|line| [line.trim_start(), "\n"]).collect()
}
