//! The plot of each constant over the builds, as a multiple of its value in the first.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use plotters::style::Color;

use super::outcome::{Cause, Drift, Factor, Verdict};
use crate::error::Result;
use crate::files;
use crate::report::axis::{Axis, extent};
use crate::report::destination::check_plot_destination;
use crate::report::plot::{self, BLUE, GREY, INK, Marker, ORANGE, Panel, Plot, Style, VERMILION, WIDTH, shortened};

const FILE: &str = "drift.svg";
const MOST_PANELS: usize = 24;
const COLUMNS: usize = 4;
const PANEL_HEIGHT: i32 = 160;
/// Every panel shows at least this ratio either way, so that noise looks small.
const LEAST_RANGE: f64 = 1.2;

const MOVED: Style = Style { colour: VERMILION, marker: Marker::Diamond };
const POSSIBLE: Style = Style { colour: ORANGE, marker: Marker::Triangle };
const STEADY: Style = Style::dot(BLUE);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Moved,
    Possible,
    Steady,
}

/// What each step says of one constant, if anything.
type History = Vec<Option<(Factor, State)>>;

impl Drift {
    /// The plot, as the text of an SVG file.
    pub fn plot(&self) -> String {
        let mut histories = Vec::from_iter(self.histories());
        histories.sort_by_key(|(_, history)| history.iter().flatten().map(|&(_, state)| state).min());
        histories.truncate(MOST_PANELS);
        let names = Vec::from_iter(
            self.steps.iter().take(1).map(|step| &step.from).chain(self.steps.iter().map(|step| &step.to)),
        );
        let top = 44 + 16 * names.len().div_ceil(COLUMNS) as i32;
        let place = |index: usize, top: i32, height: i32| {
            (16 + (index % COLUMNS) as i32 * (WIDTH - 16) / COLUMNS as i32, top + (index / COLUMNS) as i32 * height)
        };
        let height = top + 8 + histories.len().div_ceil(COLUMNS) as i32 * PANEL_HEIGHT;
        plot::picture("Each constant over the builds", height, |plot| {
            let keys = [("moved", MOVED), ("may have moved", POSSIBLE), ("no move found", STEADY)];
            let lead = "Change since build 1. A bar is one step's 95% interval.";
            plot.legend(lead, &keys.map(|(name, style)| (name.to_owned(), style)));
            for (index, name) in names.iter().enumerate() {
                plot.note(place(index, 38, 16), 12.0, &format!("{}: {}", index + 1, ending(name, 30)));
            }
            for (index, (name, history)) in histories.iter().enumerate() {
                panel(plot, place(index, top + 8, PANEL_HEIGHT), name, history);
            }
        })
    }

    /// Writes the plot as `drift.svg` in the folder `reports`, over nothing but an earlier plot.
    pub fn publish(&self, reports: &Path) -> Result<PathBuf> {
        let path = reports.join(FILE);
        check_plot_destination(&path)?;
        files::replace_all(&[(path.clone(), self.plot().into_bytes())]).map(|()| path)
    }

    /// Each data set's times and coefficients, and the outermost regions where no coefficient explains a move.
    fn histories(&self) -> IndexMap<String, History> {
        let mut histories = IndexMap::<String, History>::new();
        for (index, step) in self.steps.iter().enumerate() {
            for compared in &step.data_sets {
                let mut add = |name: &str, change: Factor, state: State| {
                    let name =
                        if step.data_sets.len() > 1 { format!("{name} ({})", compared.name) } else { name.to_owned() };
                    histories.entry(name).or_insert_with(|| vec![None; self.steps.len()])[index] =
                        Some((change, state));
                };
                let has_clock = matches!(compared.cause, Some(Cause::Clock | Cause::ClockAndCoefficients));
                match compared.clock {
                    Some(clock) => add("all times", clock, if has_clock { State::Moved } else { State::Possible }),
                    None if compared.moved => {}
                    None => add("all times", compared.times, State::Steady),
                }
                compared.coefficients.iter().for_each(|(name, &change)| add(name, change, State::Steady));
                for suspect in step.suspects.iter().filter(|suspect| suspect.data_set == compared.name) {
                    match suspect.verdict {
                        Verdict::Likeliest => add(&suspect.name, suspect.change, State::Moved),
                        Verdict::Indistinguishable | Verdict::Partial | Verdict::Unproven => {
                            add(&suspect.name, suspect.change, State::Possible)
                        }
                        Verdict::LessLikely => {}
                    }
                }
                if matches!(compared.cause, Some(Cause::NoFormula | Cause::Unexplained)) {
                    for region in step.regions_of(compared).filter(|region| region.depth == 0) {
                        add(region.condition.as_deref().unwrap_or("all times"), region.change, State::Moved);
                    }
                }
            }
        }
        histories
    }
}

/// Builds' paths and long conditions differ most at their ends.
fn ending(text: &str, most: usize) -> String {
    shortened(&String::from_iter(text.chars().rev()), most).chars().rev().collect()
}

/// The line follows only the moves that were found, so that noise does not add up over many builds.
fn panel(plot: &mut Plot, (left, top): (i32, i32), name: &str, history: &History) {
    let mut levels = vec![1.0];
    for step in history {
        let moved = step.filter(|&(_, state)| state == State::Moved);
        levels.push(levels[levels.len() - 1] * moved.map_or(1.0, |(change, _)| change.factor));
    }
    let steps = || history.iter().enumerate().filter_map(|(index, step)| Some((index, (*step)?)));
    let named = steps()
        .filter(|(_, (_, state))| *state != State::Steady)
        .map(|(index, (change, _))| levels[index] * change.factor);
    let [least, most] = extent(levels.iter().copied().chain(named));
    let ticks = (1..=levels.len()).step_by(levels.len().div_ceil(6)).map(|build| (build as f64, build.to_string()));
    let panel = Panel {
        x: Axis::labelled([0.7, levels.len() as f64 + 0.3], ticks),
        y: Axis::errors([least / LEAST_RANGE, most * LEAST_RANGE]),
        area: [left + 46, top + 14, (WIDTH - 16) / COLUMNS as i32 - 66, PANEL_HEIGHT - 52],
    };
    let at = |build: usize, value: f64| panel.pixel((build as f64 + 1.0, value));
    plot.heading(
        (left, top),
        12.0,
        if levels.iter().any(|&level| level != 1.0) { &VERMILION } else { &INK },
        &shortened(name, 32),
    );
    plot.axes(&panel, 50);
    plot.line(levels.iter().enumerate().map(|(build, &level)| at(build, level)), GREY, 2);
    plot.point(at(0, 1.0), Style::dot(GREY), "");
    for (index, (change, state)) in steps() {
        let (style, before) = ([MOVED, POSSIBLE, STEADY][state as usize], levels[index]);
        plot.line([change.low, change.high].map(|end| at(index + 1, before * end)), style.colour.mix(0.45), 3);
        let value = if state == State::Steady { before } else { before * change.factor };
        plot.point(at(index + 1, value), style, &format!("{name}\nbuild {} to {}: {change}", index + 1, index + 2));
    }
}
