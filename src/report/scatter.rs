//! The plots with a point for each run: predicted against measured, and the residuals.

use plotters::style::Color;

use super::axis::{Axis, brief, extent};
use super::hover::Hovers;
use super::plot::{self, GREY, INK, Panel, Plot, Style, WIDTH, shortened};
use super::prediction::Prediction;
use super::study::Study;
use crate::judge::followed::{Followed, JUDGED_RUNS};
use crate::judge::trend::{Errors, Trend};
use crate::model::column::Column;

/// More runs than this are binned.
pub(super) const MOST_POINTS: usize = 600;
/// Of binned runs, this many of the worst are still points.
pub(super) const WORST: usize = 150;
/// The guides beside the diagonal are this far off it.
const GUIDE: f64 = 0.1;
/// A label with more values has no room to name them along an axis.
const MOST_NAMED: usize = 6;
const GUTTER: i32 = 76;
const PREDICTED_HEIGHT: i32 = 360;

/// The area of a panel in a grid of two columns.
fn cell(index: usize, height: i32) -> [i32; 4] {
    let (column, row) = (index as i32 % 2, index as i32 / 2);
    [column * WIDTH / 2 + GUTTER + 8, 62 + row * (height + 88), WIDTH / 2 - GUTTER - 36, height]
}

/// The runs that have one kind of prediction, as those to bin and those to draw one by one.
struct Cloud<'s> {
    study: &'s Study<'s>,
    by: Prediction,
    binned: Vec<usize>,
    named: Vec<(usize, String)>,
}

impl<'s> Cloud<'s> {
    fn new(study: &'s Study, by: Prediction) -> Self {
        let predicted = study.predicted(by);
        let mut binned: Vec<_> = (0..predicted.len()).filter(|&run| !predicted[run].is_nan()).collect();
        let miss = |run: usize| study.miss(run, by);
        let first_named = if binned.len() > MOST_POINTS { binned.len() - WORST } else { 0 };
        if first_named > 0 {
            binned.select_nth_unstable_by(first_named, |&a, &b| miss(a).total_cmp(&miss(b)).then(a.cmp(&b)));
        }
        let mut named = binned.split_off(first_named);
        named.sort_unstable();
        let mut hovers = Hovers::new(study);
        let named = named.into_iter().map(|run| (run, hovers.prediction(run, by))).collect();
        Self { study, by, binned, named }
    }

    fn draw(&self, plot: &mut Plot, panel: &Panel, point: impl Fn(usize) -> (f64, f64)) {
        plot.bins(self.binned.iter().map(|&run| panel.pixel(point(run))));
        for (run, name) in &self.named {
            plot.point(panel.pixel(point(*run)), self.study.style_of(self.study.bottlenecks[*run]), name);
        }
    }

    fn ratio(&self, run: usize) -> f64 {
        self.study.predicted(self.by)[run] / self.study.data.times()[run]
    }
}

fn legend(plot: &mut Plot, study: &Study) {
    let is_bottleneck = |name: &&String| study.bottlenecks.contains(&name.as_str());
    let mut keys: Vec<_> =
        study.coloured.iter().filter(is_bottleneck).map(|name| (name.clone(), study.style_of(name))).collect();
    if study.bottlenecks.iter().any(|term| !term.is_empty() && !study.coloured.iter().any(|name| name == term)) {
        keys.push(("others".to_owned(), Style::dot(GREY)));
    }
    if !keys.is_empty() {
        plot.legend("Bottleneck", &keys);
    }
}

fn time_axis(study: &Study, times: impl Iterator<Item = f64>) -> Axis {
    Axis::log(extent(times.filter(|&time| time > 0.0)), |time| brief(time, &study.unit))
}

pub(super) fn predicted(study: &Study) -> String {
    let (measured, shown) = (study.data.times(), [Prediction::HeldOut, Prediction::Card]);
    let axis = time_axis(study, shown.iter().flat_map(|&by| study.predicted(by)).chain(measured).copied());
    plot::picture("Predicted against measured time", PREDICTED_HEIGHT + 116, |plot| {
        legend(plot, study);
        for (index, by) in shown.into_iter().enumerate() {
            let [x, y] = ["Measured", "Predicted"].map(|name| axis.clone().titled(study.with_unit(name)));
            let (cloud, area) = (Cloud::new(study, by), cell(index, PREDICTED_HEIGHT));
            let (panel, predicted) = (Panel { x, y, area }, study.predicted(by));
            plot.heading((area[0], area[1] - 14), 13.0, &INK, &format!("Predicted {}", by.whose()));
            if cloud.named.is_empty() {
                plot.note((area[0], area[1] + 14), 13.0, "No run was held out.");
                continue;
            }
            plot.axes(&panel, GUTTER);
            let [low, high] = panel.x.ends();
            for (ratio, opacity) in [(1.0, 1.0), (1.0 + GUIDE, 0.35), (1.0 - GUIDE, 0.35)] {
                let [from, to] = [low.max(low / ratio), high.min(high / ratio)];
                if from < to {
                    plot.line([from, to].map(|time| panel.pixel((time, time * ratio))), GREY.mix(opacity), 1);
                }
            }
            cloud.draw(plot, &panel, |run| (measured[run], predicted[run]));
        }
    })
}

fn followed_axis(found: &Followed) -> Axis {
    let (Some(column), words) = (&found.column, &found.words) else {
        return Axis::quantity(&found.values, "").titled(&found.name);
    };
    let axis = if words.is_empty() {
        Axis::quantity(&found.values, column.unit.as_deref().unwrap_or_default())
    } else {
        let named = words.iter().enumerate().filter(|_| words.len() <= MOST_NAMED);
        Axis::labelled(
            [-0.5, words.len() as f64 - 0.5],
            named.map(|(code, word)| (code as f64, shortened(word, 54 / words.len()))),
        )
    };
    let unit = column.unit.as_ref().map(|unit| format!(" ({unit})")).unwrap_or_default();
    let description = column.description.as_ref().map(|description| format!(": {description}")).unwrap_or_default();
    axis.titled(format!("{}{unit}{description}", column.name))
}

/// One panel of [`residuals`].
struct Residuals<'r> {
    name: String,
    x: Axis,
    values: &'r [f64],
    is_discrete: bool,
    cloud: &'r Cloud<'r>,
}

impl<'r> Residuals<'r> {
    fn along(found: &'r Followed, cloud: &'r Cloud) -> Self {
        Self {
            name: shortened(&found.name, 44),
            x: followed_axis(found),
            values: &found.values,
            is_discrete: found.column.as_ref().is_some_and(Column::has_levels),
            cloud,
        }
    }

    fn along_prediction(cloud: &'r Cloud) -> Self {
        let (study, values) = (cloud.study, cloud.study.predicted(cloud.by));
        let title = study.with_unit(&format!("Predicted {}", cloud.by.whose()));
        let x = time_axis(study, values.iter().copied()).titled(title);
        Self { name: "The prediction".to_owned(), x, values, is_discrete: false, cloud }
    }

    fn draw(self, plot: &mut Plot, area: [i32; 4]) {
        let Self { name, x, values, is_discrete, cloud } = self;
        let study = cloud.study;
        let errors = Errors::of(study.data.runs(), study.predicted(cloud.by), JUDGED_RUNS);
        let trend = Trend::along(&errors, errors.runs.iter().map(|&run| values[run]).collect(), is_discrete);
        let explained = trend.as_ref().map(|trend| format!(" explains {:.0}%", 100.0 * trend.explained));
        let ratios = (0..values.len()).map(|run| cloud.ratio(run)).filter(|&ratio| ratio > 0.0);
        let panel = Panel { x, y: Axis::errors(extent(ratios)).titled(format!("Error {}", cloud.by.whose())), area };
        plot.heading((area[0], area[1] - 14), 13.0, &INK, &(name + &explained.unwrap_or_default()));
        plot.axes(&panel, GUTTER);
        plot.line(panel.x.ends().map(|end| panel.pixel((end, 1.0))), GREY, 1);
        cloud.draw(plot, &panel, |run| (values[run], cloud.ratio(run)));
        if let Some(trend) = trend {
            plot.trace(trend.bands(&errors).into_iter().map(|band| panel.pixel((band.middle, band.ratio))));
        }
    }
}

/// With a correction, the formula's errors come first, and below them what the correction leaves.
pub(super) fn residuals(study: &Study) -> String {
    const HEIGHT: i32 = 230;
    let of_formula = Cloud::new(study, study.formula());
    let corrected = study.card.correction.as_ref().map(|_| Cloud::new(study, study.main));
    let mut panels: Vec<_> = study.follows.iter().map(|found| Residuals::along(found, &of_formula)).collect();
    match &corrected {
        None => panels.insert(0, Residuals::along_prediction(&of_formula)),
        Some(corrected) => {
            panels.truncate(2);
            panels.extend(study.follows.first().map(|found| Residuals::along(found, corrected)));
            panels.push(Residuals::along_prediction(corrected));
        }
    }
    let height = 28 + panels.len().div_ceil(2) as i32 * (HEIGHT + 88);
    plot::picture("Residuals against the prediction and the quantities that they follow most", height, |plot| {
        legend(plot, study);
        panels.into_iter().enumerate().for_each(|(index, panel)| panel.draw(plot, cell(index, HEIGHT)));
    })
}
