//! The plot of each group's predicted order against its measured one.

use super::axis::{Axis, brief};
use super::hover::Hovers;
use super::picks::Pick;
use super::plot::{self, BLUE, CHARACTER, GREY, INK, Marker, Panel, Picture, Plot, Style, VERMILION, WIDTH, shortened};
use super::study::Study;
use crate::text::percent;

/// The groups that are drawn, worst first.
pub(super) const MOST_GROUPS: usize = 36;
/// The points of all panels together. A group with more than its share is binned.
const MOST_POINTS: usize = 720;
/// A larger group has logarithmic axes, which give its fastest runs room.
const MOST_LINEAR: usize = 40;
/// The lines of a group's name.
const NAME_LINES: usize = 2;
const NAME_SIZE: f64 = 10.5;

const RIGHT: Style = Style { colour: BLUE, marker: Marker::Square };
const WRONG: Style = Style { colour: VERMILION, marker: Marker::Diamond };

pub(super) fn plot(study: &Study) -> Picture {
    let picks = &study.picks[..study.picks.len().min(MOST_GROUPS)];
    let (columns, side) = match picks.len() {
        0 => return plot::blank("No group has two runs, so there is no order to draw."),
        1..=2 => (2, 340),
        3..=12 => (4, 150),
        _ => (6, 96),
    };
    let (across, down) = ((WIDTH - 12) / columns as i32, side + 88);
    let height = 40 + picks.len().div_ceil(columns) as i32 * down;
    plot::picture("Each group's predicted order against its measured order", height, |plot| {
        let keys = [("wrong pick", WRONG), ("right pick", RIGHT), ("other run", Style::dot(GREY))];
        plot.legend(
            "Across: measured rank. Up: predicted rank. 1 is fastest.",
            &keys.map(|(name, style)| (name.to_owned(), style)),
        );
        let mut hovers = Hovers::new(study);
        for (index, pick) in picks.iter().enumerate() {
            let (left, top) = (16 + (index % columns) as i32 * across, 48 + (index / columns) as i32 * down);
            caption(plot, study, pick, (left, top), (f64::from(across - 6) / (NAME_SIZE * CHARACTER)) as usize);
            let axis = rank_axis(pick.runs.len());
            let panel = Panel { x: axis.clone(), y: axis, area: [left + 32, top + 42, across - 56, side] };
            plot.axes(&panel, 36);
            plot.line(panel.x.ends().map(|end| panel.pixel((end, end))), plotters::style::Color::mix(&GREY, 0.5), 1);
            points(plot, &panel, study, &mut hovers, pick, MOST_POINTS / picks.len());
        }
    })
}

fn caption(plot: &mut Plot, study: &Study, pick: &Pick, (left, top): (i32, i32), characters: usize) {
    let outcome = match study.is_wrong(pick) {
        _ if pick.picked.len() > 1 && pick.regret > 0.0 => {
            &format!("{} tie: mean +{}", pick.picked.len(), percent(pick.regret))
        }
        true => &format!("{} slower", percent(pick.regret)),
        false if pick.regret > 0.0 => "Ties the fastest",
        false => "Right pick",
    };
    plot.heading((left, top), 12.0, if study.is_wrong(pick) { &VERMILION } else { &INK }, outcome);
    let mut lines: Vec<String> = Vec::new();
    for word in study.data.input.namer().group_of(pick.fastest()).split(' ') {
        let is_last = lines.len() == NAME_LINES;
        match lines.last_mut().filter(|line| is_last || line.len() + word.len() < characters) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.to_owned()),
        }
    }
    for (line, text) in (1..).zip(lines) {
        plot.note((left, top + 2 + 13 * line), NAME_SIZE, &shortened(&text, characters + 4));
    }
}

fn rank_axis(runs: usize) -> Axis {
    if runs > MOST_LINEAR {
        return Axis::log([1.0, (runs as f64).max(400.0)], |rank| brief(rank, ""));
    }
    let ticks = (1..=runs).step_by(runs.div_ceil(5)).map(|rank| (rank as f64, rank.to_string()));
    let padding = 0.2 + 0.06 * runs as f64;
    Axis::labelled([1.0 - padding, runs as f64 + padding], ticks)
}

fn points(plot: &mut Plot, panel: &Panel, study: &Study, hovers: &mut Hovers, pick: &Pick, most: usize) {
    let mut sorted = study.predicted[pick.runs.clone()].to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let measured = &study.data.times()[pick.runs.clone()];
    // Equal times share a rank.
    let rank = |sorted: &[f64], time: f64| 1 + sorted.partition_point(|&other| other < time);
    let ranks = |run: usize| (rank(measured, study.data.times()[run]), rank(&sorted, study.predicted[run]));
    let is_picked = |run: usize| pick.picked.binary_search(&run).is_ok();
    let mut runs: Vec<_> = pick.runs.clone().map(|run| (run, ranks(run))).collect();
    // The runs that either order puts near the front are those that a choice turns on.
    runs.sort_by_key(|&(run, (measured, predicted))| (!is_picked(run), measured.min(predicted)));
    let pixel = |(measured, predicted): (usize, usize)| panel.pixel((measured as f64, predicted as f64));
    plot.bins(runs.iter().skip(most).map(|&(_, ranks)| pixel(ranks)));
    for &(run, ranks) in runs.iter().take(most).rev() {
        let is_slow = study.data.times()[run] / measured[0] - 1.0 > study.card.settings.tie;
        let style = if !is_picked(run) {
            Style::dot(GREY)
        } else if is_slow {
            WRONG
        } else {
            RIGHT
        };
        let times = hovers.times(run, study.predicted[run]);
        let text = hovers.about(run, &format!("{times}\nmeasured rank {}, predicted rank {}", ranks.0, ranks.1));
        plot.point(pixel(ranks), style, &text, Some(run));
    }
}
