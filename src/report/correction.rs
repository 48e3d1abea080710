//! The page's account of a correction: how much it moves the predictions, and along what.

use maud::{Markup, html};

use super::axis::{Axis, extent};
use super::hover::Hovers;
use super::html::{picture, share, table};
use super::plot::{self, BLUE, GREY, INK, Panel, Picture, Style, shortened};
use super::scatter::{GUTTER, MOST_POINTS, cell};
use super::study::Study;
use crate::correction::feature::{self, Feature};
use crate::stats;
use crate::text::{self, percent};

const PANELS: usize = 4;
const HEIGHT: i32 = 230;
/// A label with more values does not fit along an axis.
const MOST_NAMED: usize = 6;

/// `drawn` is its [`plot`].
pub(super) fn section(study: &Study, drawn: Option<&Picture>) -> Option<Markup> {
    let (correction, drawn) = study.card.correction.as_ref().zip(drawn)?;
    let (influence, held_out) = (&correction.influence, study.card.metrics.held_out.as_ref());
    let [low, high] = influence.range.map(|factor| format!("{factor:.2}"));
    let rows = html! { @for followed in &influence.follows { tr { td.key { code { (followed.quantity) } } (share(Some(followed.explains))) } } };
    Some(html! {
        p {
            "Each prediction is the formula's time, multiplied by a factor that was learned from the runs. "
            b { "It moves a typical time by " (percent(influence.typical)) "." }
            " For nine runs in ten it is between " (low) " and " (high) ". "
            @if let Some(held) = held_out {
                "Held out, it takes the mean error from " (percent(held.formula_scores().mape)) " to " (percent(held.scores.mape)) "."
            } @else { "It was not validated." }
        }
        @if !influence.follows.is_empty() {
            h3 { "What it follows" }
            p {
                "These are the factor's own inputs, with the share of its variance that each explains alone. For the term that the formula lacks, see "
                a href="#follows" { "what the errors follow" } "."
            }
            (table(&["Quantity", ">Variance explained"], &rows))
            (picture(&drawn.svg, &html! {
                "The dark line is the median. Above zero, runs are slower than the formula says. "
                code { "formula" } " is the formula's time."
            }))
        }
        p.aside {
            "Far from the measured runs, the factor fades to 1. It reads "
            (text::list(&correction.inputs, usize::MAX)) "."
        }
    })
}

/// The axis of a feature, and each sampled run's place along it. A label's values are in order of their effect.
fn axis_of(feature: &Feature, name: &str, values: &[f64]) -> (Axis, Vec<f64>) {
    let Feature::Label { values: levels, .. } = feature else {
        return (Axis::quantity(values, "").titled(name), values.to_vec());
    };
    let levels = stats::sorted_by(levels, |&(_, &value)| value);
    let count = levels.len();
    let named = levels.iter().enumerate().filter(|_| count <= MOST_NAMED);
    let ticks = named.map(|(place, (level, _))| (place as f64, shortened(level, 54 / count)));
    let title = format!("{}: its {count} values, by their effect", shortened(name, 24));
    let places = values.iter().map(|value| levels.partition_point(|level| level.1 < value) as f64);
    (Axis::labelled([-0.5, count as f64 - 0.5], ticks).titled(title), places.collect())
}

pub(super) fn plot(study: &Study) -> Option<Picture> {
    let (correction, sampled) = study.card.correction.as_ref().zip(study.correction.as_ref())?;
    let mut hovers = Hovers::new(study);
    let (factor, names) = (&correction.factor, feature::names(&correction.factor.features));
    let shown: Vec<_> = correction.influence.follows.iter().take(PANELS).collect();
    let y = Axis::errors(extent(sampled.factors.iter().copied())).titled("Change in the predicted time");
    let height = 28 + shown.len().div_ceil(2) as i32 * (HEIGHT + 88);
    Some(plot::picture("The correction against the quantities that it follows most", height, |plot| {
        for (place, followed) in shown.into_iter().enumerate() {
            let Some(index) = names.iter().position(|name| *name == followed.quantity) else { continue };
            let (x, values) = axis_of(&factor.features[index], &followed.quantity, &sampled.features[index]);
            let panel = Panel { x, y: y.clone(), area: cell(place, HEIGHT) };
            let title = format!("{} explains {:.0}%", shortened(&followed.quantity, 38), 100.0 * followed.explains);
            plot.heading((panel.area[0], panel.area[1] - 14), 13.0, &INK, &title);
            plot.axes(&panel, GUTTER);
            plot.line(panel.x.ends().map(|end| panel.pixel((end, 1.0))), GREY, 1);
            let pixels = values.iter().zip(&sampled.factors).map(|(&value, &factor)| panel.pixel((value, factor)));
            if values.len() > MOST_POINTS {
                plot.bins(pixels);
            } else {
                for ((pixel, &run), factor) in pixels.zip(&sampled.rows).zip(&sampled.factors) {
                    let text = hovers.about(run, &format!("factor {factor:.3}"));
                    plot.point(pixel, Style::dot(BLUE), &text, Some(run));
                }
            }
            let medians = |band: &Vec<usize>| {
                Some((values[band[band.len() / 2]], stats::median(band.iter().map(|&at| sampled.factors[at]))?))
            };
            plot.trace(sampled.bands(factor, index).iter().filter_map(medians).map(|median| panel.pixel(median)));
        }
    }))
}
