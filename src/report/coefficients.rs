//! The plot of each coefficient against its prior.

use plotters::style::Color;

use super::axis::{Axis, brief, extent};
use super::plot::{self, BLUE, GREY, INK, Marker, ORANGE, Panel, Style, VERMILION, WIDTH, shortened};
use super::study::Study;
use crate::card::fields::Card;
use crate::judge::estimate::{Estimate, Status};
use crate::model::coefficient::Coefficient;
use crate::text::{figure, interval_or_limit};

/// The coefficients that are drawn.
pub(super) const MOST_ROWS: usize = 100;
/// A value further than this ratio from its prior is drawn at the edge.
const FARTHEST: f64 = 1e4;
const ROW: i32 = 22;
const GUTTER: i32 = 190;

fn style(status: Status) -> Style {
    match status {
        Status::Fitted => Style::dot(BLUE),
        Status::OneSided => Style { colour: ORANGE, marker: Marker::Triangle },
        Status::Confounded => Style { colour: VERMILION, marker: Marker::Diamond },
        Status::Fixed => Style { colour: INK, marker: Marker::Square },
        Status::Unexercised => Style { colour: GREY, marker: Marker::Ring },
    }
}

pub(super) fn plot(study: &Study) -> String {
    of_card(study.card, |name| study.data.input.coefficients.get(study.card.coefficients.get_index_of(name)?))
}

/// `declared` gives a coefficient's bounds.
pub(super) fn of_card<'d>(card: &Card, declared: impl Fn(&str) -> Option<&'d Coefficient>) -> String {
    let rows: Vec<_> = card.coefficients.iter().take(MOST_ROWS).collect();
    if rows.is_empty() {
        return plot::blank("The model has no coefficients.");
    }
    let ratios = rows.iter().flat_map(|(_, estimate)| {
        [Some(estimate.value), estimate.low, estimate.high].into_iter().flatten().map(|value| value / estimate.prior)
    });
    let [least, most] = extent(ratios.filter(|&ratio| ratio > 0.0));
    let names = rows.iter().enumerate().map(|(row, (name, _))| (-(row as f64), shortened(name, 24)));
    let height = ROW * rows.len() as i32;
    let panel = Panel {
        x: Axis::log([least.clamp(1.0 / FARTHEST, 0.5), most.clamp(2.0, FARTHEST)], |ratio| {
            format!("×{}", brief(ratio, ""))
        })
        .titled("Value as a multiple of its prior"),
        y: Axis::labelled([0.5 - rows.len() as f64, 0.5], names),
        area: [GUTTER + 8, 40, WIDTH - GUTTER - 36, height],
    };
    plot::picture("Each coefficient and its interval, as a multiple of its prior", height + 94, |plot| {
        let statuses = [Status::Fitted, Status::OneSided, Status::Confounded, Status::Unexercised, Status::Fixed];
        let shown = statuses.into_iter().filter(|&status| rows.iter().any(|(_, estimate)| estimate.status == status));
        plot.legend("Status", &shown.map(|status| (status.to_string(), style(status))).collect::<Vec<_>>());
        plot.axes(&panel, GUTTER);
        plot.line(panel.y.ends().map(|end| panel.pixel((1.0, end))), GREY, 1);
        for (row, (name, estimate)) in rows.iter().enumerate() {
            let Estimate { value, prior, low, high, status, .. } = **estimate;
            let at = |ratio: f64| panel.pixel((ratio, -(row as f64)));
            let limits = interval_or_limit(low, high);
            if prior == 0.0 || value / prior < 0.0 {
                let (left, middle) = at(0.0);
                let text = format!("{} is no multiple of its prior, {}", figure(value), figure(prior));
                plot.note((left + 8, middle), 12.0, &text);
                continue;
            }
            let style = style(status);
            let has_bar = !limits.is_empty() || matches!(status, Status::OneSided | Status::Confounded);
            if let Some(bounds) = declared(name).filter(|_| has_bar) {
                let ends = [low.unwrap_or(bounds.min), high.unwrap_or(bounds.max)];
                let opacity = if status == Status::Fitted { 0.7 } else { 0.3 };
                plot.line(ends.map(|end| at(end / prior)), style.colour.mix(opacity), 3);
            }
            for (x, y) in [low, high].into_iter().flatten().map(|end| at(end / prior)) {
                plot.line([(x, y - 5), (x, y + 5)], style.colour, 2);
            }
            let name =
                format!("{} = {} ({status})\nprior {}\n{limits}", shortened(name, 80), figure(value), figure(prior));
            plot.point(at(value / prior), style, name.trim_end());
        }
    })
}
