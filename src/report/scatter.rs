//! The plots with a point for each run: predicted against measured, and the residuals.

use plotters::style::Color;

use super::axis::{Axis, brief, extent};
use super::plot::{self, GREY, INK, Panel, Plot, Style, WIDTH, shortened};
use super::study::Study;
use super::trends::{self, Trend};
use crate::model::column::ColumnKind;

/// More runs than this are binned.
pub(super) const MOST_POINTS: usize = 600;
/// Of binned runs, this many of the worst are still points.
pub(super) const WORST: usize = 150;
/// The guides beside the diagonal are this far off it.
const GUIDE: f64 = 0.1;
pub(super) const GUTTER: i32 = 76;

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
        let miss = |run: usize| {
            let ratio = predicted[run] / study.data.times()[run];
            if ratio > 0.0 { ratio.max(1.0 / ratio) } else { f64::INFINITY }
        };
        let first_named = if binned.len() > MOST_POINTS { binned.len() - WORST } else { 0 };
        if first_named > 0 {
            binned.select_nth_unstable_by(first_named, |&a, &b| miss(a).total_cmp(&miss(b)).then(a.cmp(&b)));
        }
        let mut named = binned.split_off(first_named);
        named.sort_unstable();
        let named = named.into_iter().map(|run| (run, study.describe(run, predicted[run]))).collect();
        Self { study, predicted, binned, named }
    }

    fn draw(&self, plot: &mut Plot, panel: &Panel, point: impl Fn(usize) -> (f64, f64)) {
        plot.bins(self.binned.iter().map(|&run| panel.pixel(point(run))));
        for (run, name) in &self.named {
            plot.point(panel.pixel(point(*run)), self.study.style_of(self.study.bottlenecks[*run]), name);
        }
    }

    fn ratio(&self, run: usize) -> f64 {
        self.predicted[run] / self.study.data.times()[run]
    }
}

fn legend(plot: &mut Plot, study: &Study) {
    let is_bottleneck = |name: &&String| study.bottlenecks.contains(&name.as_str());
    let mut keys: Vec<_> =
        study.coloured().iter().filter(is_bottleneck).map(|name| (name.clone(), study.style_of(name))).collect();
    if study.bottlenecks.iter().any(|term| !term.is_empty() && !study.coloured().iter().any(|name| name == term)) {
        keys.push(("others".to_owned(), Style::dot(GREY)));
    }
    if !keys.is_empty() {
        plot.legend("Bottleneck", &keys);
    }
}

fn time_axis(study: &Study, times: impl Iterator<Item = f64>) -> Axis {
    Axis::log(extent(times.filter(|&time| time > 0.0)), |time| brief(time, study.data.model().unit()))
}

pub(super) fn predicted(study: &Study) -> String {
    const HEIGHT: i32 = 360;
    let (measured, unit) = (study.data.times(), study.data.model().unit());
    let axis = time_axis(study, measured.iter().chain(study.predicted).chain(study.held_out).copied());
    plot::picture("Predicted against measured time", HEIGHT + 116, |plot| {
        legend(plot, study);
        for (index, (title, predicted)) in
            [("On the fit", study.predicted), ("Held out", study.held_out)].into_iter().enumerate()
        {
            let (cloud, area) = (Cloud::new(study, predicted), cell(index, HEIGHT));
            plot.heading((area[0], area[1] - 14), 13.0, &INK, title);
            if cloud.named.is_empty() {
                plot.note((area[0], area[1] + 14), 13.0, "No run was held out.");
                continue;
            }
            let [x, y] = ["Measured", "Predicted"].map(|name| axis.clone().titled(format!("{name} ({unit})")));
            let panel = Panel { x, y, area };
            plot.axes(&panel, GUTTER);
            let [low, high] = axis.interval_or_limit();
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

pub(super) fn residuals(study: &Study) -> String {
    const HEIGHT: i32 = 230;
    let predicted = study.for_residuals();
    let cloud = Cloud::new(study, predicted);
    let ratios = (0..study.data.runs().len()).map(|run| cloud.ratio(run)).filter(|&ratio| ratio > 0.0);
    let errors = Axis::errors(extent(ratios)).titled("Error of the prediction");
    let times = time_axis(study, predicted.iter().copied());
    let times = times.titled(format!("Predicted ({})", study.data.model().unit()));
    let mut panels = vec![("The prediction", times, predicted, Trend::along(study, predicted, false))];
    panels.extend(trends::strongest(study, 3).into_iter().map(|(column, trend)| {
        let name = study.data.model().columns[column].name.as_str();
        (name, column_axis(study, column), &study.data.runs().frame.values[column][..], Some(trend))
    }));
    let height = 28 + panels.len().div_ceil(2) as i32 * (HEIGHT + 88);
    plot::picture("Residuals against the prediction and the quantities that they follow most", height, |plot| {
        legend(plot, study);
        for (index, (name, x, values, trend)) in panels.into_iter().enumerate() {
            let panel = Panel { x, y: errors.clone(), area: cell(index, HEIGHT) };
            let explained = trend.as_ref().map(|trend| format!(" explains {:.0}%", 100.0 * trend.explained));
            let title = shortened(name, 32) + &explained.unwrap_or_default();
            plot.heading((panel.area[0], panel.area[1] - 14), 13.0, &INK, &title);
            plot.axes(&panel, GUTTER);
            plot.line(panel.x.interval_or_limit().map(|end| panel.pixel((end, 1.0))), GREY, 1);
            cloud.draw(plot, &panel, |run| (values[run], cloud.ratio(run)));
            if let Some(trend) = trend {
                plot.trace(trend.medians.into_iter().map(|median| panel.pixel(median)));
            }
        }
    })
}
