//! The plots with a point for each run: predicted against measured, and the residuals.

use plotters::style::Color;

use super::axis::{Axis, brief, extent};
use super::conclusion::share;
use super::hover::Hovers;
use super::plot::{self, GREY, INK, Panel, Picture, Plot, Style, WIDTH, shortened};
use super::quantities::{Followed, JUDGED_RUNS};
use super::study::Study;
use super::trend::{Errors, Trend};
use crate::model::column::ColumnKind;

/// More runs than this are binned.
pub(super) const MOST_POINTS: usize = 600;
/// Of binned runs, this many of the worst are still points.
pub(super) const WORST: usize = 150;
/// The guides beside the diagonal are this far off it.
const GUIDE: f64 = 0.1;
pub(super) const GUTTER: i32 = 76;
const PREDICTED_HEIGHT: i32 = 360;

/// The area of a panel in a grid of two columns.
pub(super) fn cell(index: usize, height: i32) -> [i32; 4] {
    let (column, row) = (index as i32 % 2, index as i32 / 2);
    [column * WIDTH / 2 + GUTTER + 8, 62 + row * (height + 88), WIDTH / 2 - GUTTER - 36, height]
}

/// The runs that have one of `predicted`, as those to bin and those to draw one by one.
struct Cloud<'s> {
    study: &'s Study<'s>,
    predicted: &'s [f64],
    binned: Vec<usize>,
    named: Vec<(usize, String)>,
}

impl<'s> Cloud<'s> {
    fn new(study: &'s Study, predicted: &'s [f64]) -> Self {
        let mut binned: Vec<_> = (0..predicted.len()).filter(|&run| !predicted[run].is_nan()).collect();
        let miss = |run: usize| study.miss(run, predicted[run]);
        let first_named = if binned.len() > MOST_POINTS { binned.len() - WORST } else { 0 };
        if first_named > 0 {
            binned.select_nth_unstable_by(first_named, |&a, &b| miss(a).total_cmp(&miss(b)).then(a.cmp(&b)));
        }
        let mut named = binned.split_off(first_named);
        named.sort_unstable();
        let mut hovers = Hovers::new(study);
        let named = named.into_iter().map(|run| (run, hovers.prediction(run, predicted[run]))).collect();
        Self { study, predicted, binned, named }
    }

    fn draw(&self, plot: &mut Plot, panel: &Panel, point: impl Fn(usize) -> (f64, f64)) {
        plot.bins(self.binned.iter().map(|&run| panel.pixel(point(run))));
        for (run, name) in &self.named {
            plot.point(panel.pixel(point(*run)), self.study.style_of(self.study.bottlenecks[*run]), name, Some(*run));
        }
    }

    fn ratio(&self, run: usize) -> f64 {
        self.predicted[run] / self.study.data.times()[run]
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
    Axis::log(extent(times.filter(|&time| time > 0.0)), |time| brief(time, study.data.model().unit()))
}

/// A panel of [`predicted`]: 0 is on the fit, and 1 held out.
pub(super) fn predicted_panel(study: &Study, index: usize) -> Panel {
    let axis = time_axis(study, study.data.times().iter().chain(&study.predicted).chain(&study.held_out).copied());
    let unit = study.data.model().unit();
    let [x, y] = ["Measured", "Predicted"].map(|name| axis.clone().titled(format!("{name} ({unit})")));
    Panel { x, y, area: cell(index, PREDICTED_HEIGHT) }
}

pub(super) fn predicted(study: &Study) -> Picture {
    let measured = study.data.times();
    plot::picture("Predicted against measured time", PREDICTED_HEIGHT + 116, |plot| {
        legend(plot, study);
        for (index, (title, predicted)) in
            [("On the fit", &study.predicted), ("Held out", &study.held_out)].into_iter().enumerate()
        {
            let (cloud, panel) = (Cloud::new(study, predicted), predicted_panel(study, index));
            let area = panel.area;
            plot.heading((area[0], area[1] - 14), 13.0, &INK, title);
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

fn column_axis(study: &Study, index: usize) -> Axis {
    let (column, frame) = (&study.data.model().columns[index], &study.data.runs().frame);
    let levels: Vec<_> = match column.kind {
        ColumnKind::Flag => vec!["false".into(), "true".into()],
        _ => frame.levels[index].iter().map(|level| String::from_utf8_lossy(level)).collect(),
    };
    let axis = if levels.is_empty() {
        Axis::quantity(&frame.values[index], column.unit.as_deref().unwrap_or_default())
    } else {
        let ticks = levels.iter().enumerate().map(|(code, level)| (code as f64, shortened(level, 54 / levels.len())));
        Axis::labelled([-0.5, levels.len() as f64 - 0.5], ticks)
    };
    let unit = column.unit.as_ref().map(|unit| format!(" ({unit})")).unwrap_or_default();
    let description = column.description.as_ref().map(|description| format!(": {description}")).unwrap_or_default();
    axis.titled(format!("{}{unit}{description}", column.name))
}

/// One panel of [`residuals`].
struct Residuals<'r> {
    title: String,
    x: Axis,
    values: &'r [f64],
    medians: Vec<(f64, f64)>,
    cloud: &'r Cloud<'r>,
}

impl<'r> Residuals<'r> {
    fn along(found: &'r Followed, cloud: &'r Cloud) -> Self {
        let other = || Axis::quantity(&found.values, "").titled(&found.name);
        Self {
            title: format!("{} explains {}", shortened(&found.name, 44), share(&found.trend)),
            x: found.column.map_or_else(other, |column| column_axis(cloud.study, column)),
            values: &found.values,
            medians: found.medians.clone(),
            cloud,
        }
    }

    fn along_prediction(cloud: &'r Cloud) -> Self {
        let (study, values) = (cloud.study, cloud.predicted);
        let errors = Errors::of(study.data.runs(), values, JUDGED_RUNS);
        let trend = Trend::along(&errors, errors.runs.iter().map(|&run| values[run]).collect(), false);
        let explained = trend.as_ref().map(|trend| format!(" explains {}", share(trend))).unwrap_or_default();
        Self {
            title: format!("The prediction{explained}"),
            x: time_axis(study, values.iter().copied()).titled(format!("Predicted ({})", study.data.model().unit())),
            values,
            medians: trend.map(|trend| trend.medians(&errors)).unwrap_or_default(),
            cloud,
        }
    }
}

/// With a correction, the formula's errors come first, and below them what the correction leaves.
pub(super) fn residuals(study: &Study) -> Picture {
    const HEIGHT: i32 = 230;
    let cloud = Cloud::new(study, study.for_residuals());
    let of_formula = study.left_over.as_ref().map(|_| Cloud::new(study, &study.formula));
    let followed = study.follows.iter().map(|found| Residuals::along(found, of_formula.as_ref().unwrap_or(&cloud)));
    let mut panels: Vec<_> = followed.collect();
    panels.insert(if of_formula.is_some() { panels.len() } else { 0 }, Residuals::along_prediction(&cloud));
    panels.extend(study.left_over.iter().flatten().map(|found| Residuals::along(found, &cloud)));
    let height = 28 + panels.len().div_ceil(2) as i32 * (HEIGHT + 88);
    plot::picture("Residuals against the prediction and the quantities that they follow most", height, |plot| {
        legend(plot, study);
        for (index, Residuals { title, x, values, medians, cloud }) in panels.into_iter().enumerate() {
            let whose = match of_formula {
                None => "Error of the prediction",
                Some(_) if index < study.follows.len() => "Error of the formula alone",
                Some(_) if study.has_held_out_residuals() => "Error when corrected, held out",
                Some(_) => "Error when corrected",
            };
            let ratios = (0..study.data.runs().len()).map(|run| cloud.ratio(run)).filter(|&ratio| ratio > 0.0);
            let panel = Panel { x, y: Axis::errors(extent(ratios)).titled(whose), area: cell(index, HEIGHT) };
            plot.heading((panel.area[0], panel.area[1] - 14), 13.0, &INK, &title);
            plot.axes(&panel, GUTTER);
            plot.line(panel.x.ends().map(|end| panel.pixel((end, 1.0))), GREY, 1);
            cloud.draw(plot, &panel, |run| (values[run], cloud.ratio(run)));
            if !medians.is_empty() {
                plot.trace(medians.into_iter().map(|median| panel.pixel(median)));
            }
        }
    })
}
