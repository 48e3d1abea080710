//! The plot of each group's predicted order against its measured one.

use super::axis::{Axis, brief};
use super::hover::Hovers;
use super::picks::Pick;
use super::plot::{self, BLUE, CHARACTER, GREY, INK, Marker, Panel, Plot, Style, VERMILION, WIDTH, shortened};
use super::study::Study;
use crate::text::percent;

/// The groups that are drawn, worst first.
pub(super) const MOST_GROUPS: usize = 36;
/// The points of all panels together. A group with more than its share is binned.
const MOST_POINTS: usize = 720;
/// A larger group has logarithmic axes, which give its fastest runs room.
const MOST_LINEAR: usize = 40;
/// The lines of a group's name.
const NAME_LINES: usize = 3;
const NAME_SIZE: f64 = 10.5;
/// The least room between two captions, in pixels.
const CAPTION_GAP: i32 = 14;

const RIGHT: Style = Style { colour: BLUE, marker: Marker::Square };
const WRONG: Style = Style { colour: VERMILION, marker: Marker::Diamond };

/// The groups that are drawn, with the picks of the page's main prediction.
pub(super) fn drawn<'s>(study: &'s Study) -> &'s [Pick] {
    let picks = study.picks(study.main);
    &picks[..picks.len().min(MOST_GROUPS)]
}

pub(super) fn plot(study: &Study) -> String {
    let picks = drawn(study);
    let (columns, side) = match picks.len() {
        0 => return plot::blank("No group has two runs, so there is no order to draw."),
        1..=2 => (2, 340),
        3..=12 => (4, 150),
        _ => (6, 96),
    };
    let (across, down) = ((WIDTH - 12) / columns as i32, side + 101);
    let height = 40 + picks.len().div_ceil(columns) as i32 * down;
    plot::picture("Each group's predicted order against its measured order", height, |plot| {
        let keys = [("wrong pick", WRONG), ("right pick", RIGHT), ("other run", Style::dot(GREY))];
        plot.legend(
            &format!("Across: measured rank. Up: predicted rank {}. 1 is fastest.", study.main.whose()),
            &keys.map(|(name, style)| (name.to_owned(), style)),
        );
        let mut hovers = Hovers::new(study);
        for (index, pick) in picks.iter().enumerate() {
            let (left, top) = (16 + (index % columns) as i32 * across, 48 + (index / columns) as i32 * down);
            caption(
                plot,
                study,
                pick,
                (left, top),
                (f64::from(across - CAPTION_GAP) / (NAME_SIZE * CHARACTER)) as usize,
            );
            let axis = rank_axis(pick.runs.len());
            let panel = Panel { x: axis.clone(), y: axis, area: [left + 32, top + 55, across - 56, side] };
            plot.axes(&panel, 36);
            plot.line(panel.x.ends().map(|end| panel.pixel((end, end))), plotters::style::Color::mix(&GREY, 0.5), 1);
            points(plot, &panel, study, &mut hovers, pick, MOST_POINTS / picks.len());
        }
    })
}

/// What a group's pick costs, in few words.
pub(super) fn outcome(study: &Study, pick: &Pick) -> String {
    match study.is_wrong(pick) {
        _ if pick.picked.len() > 1 && pick.regret > 0.0 => {
            format!("{} tie: mean +{}", pick.picked.len(), percent(pick.regret))
        }
        true => format!("{} slower", percent(pick.regret)),
        false if pick.regret > 0.0 => "Ties the fastest".to_owned(),
        false => "Right pick".to_owned(),
    }
}

fn caption(plot: &mut Plot, study: &Study, pick: &Pick, (left, top): (i32, i32), characters: usize) {
    let colour = if study.is_wrong(pick) { &VERMILION } else { &INK };
    plot.heading((left, top), 12.0, colour, &shortened(&outcome(study, pick), characters - 3));
    let mut lines: Vec<String> = Vec::new();
    for word in study.data.input.namer().group_of(pick.fastest()).split(' ') {
        let is_last = lines.len() == NAME_LINES;
        match lines.last_mut().filter(|line| is_last || line.len() + word.len() < characters) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.to_owned()),
        }
    }
    for (line, text) in (1..).zip(lines) {
        plot.note((left, top + 2 + 13 * line), NAME_SIZE, &shortened(&text, characters));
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

/// The measured and predicted rank of each of a group's runs. Equal times share a rank.
pub(super) fn ranks(study: &Study, pick: &Pick) -> Vec<[usize; 2]> {
    let [measured, predicted] = [study.data.times(), study.predicted(study.main)].map(|all| &all[pick.runs.clone()]);
    let mut sorted = predicted.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let rank = |sorted: &[f64], time: f64| 1 + sorted.partition_point(|&other| other < time);
    measured.iter().zip(predicted).map(|(&time, &guess)| [rank(measured, time), rank(&sorted, guess)]).collect()
}

/// What a group's pick made of one of its runs. `script/order.js` knows these by their numbers.
#[derive(Clone, Copy)]
pub(super) enum Choice {
    NotPicked,
    Right,
    /// It was picked, and is slower than the fastest by more than a tie.
    Wrong,
}

pub(super) fn choice(study: &Study, pick: &Pick, run: usize) -> Choice {
    let is_slow = study.data.times()[run] / study.data.times()[pick.fastest()] - 1.0 > study.card.settings.tie;
    match (pick.includes(run), is_slow) {
        (false, _) => Choice::NotPicked,
        (true, false) => Choice::Right,
        (true, true) => Choice::Wrong,
    }
}

fn points(plot: &mut Plot, panel: &Panel, study: &Study, hovers: &mut Hovers, pick: &Pick, most: usize) {
    let mut runs: Vec<_> = pick.runs.clone().zip(ranks(study, pick)).collect();
    // The runs that either order puts near the front are those that a choice turns on.
    runs.sort_by_key(|&(run, [measured, predicted])| (!pick.includes(run), measured.min(predicted)));
    let pixel = |[measured, predicted]: [usize; 2]| panel.pixel((measured as f64, predicted as f64));
    plot.bins(runs.iter().skip(most).map(|&(_, ranks)| pixel(ranks)));
    for &(run, ranks) in runs.iter().take(most).rev() {
        let style = match choice(study, pick, run) {
            Choice::NotPicked => Style::dot(GREY),
            Choice::Right => RIGHT,
            Choice::Wrong => WRONG,
        };
        let times = hovers.times(run, study.main);
        let text = hovers.about(run, &format!("{times}\nmeasured rank {}, predicted rank {}", ranks[0], ranks[1]));
        plot.point(pixel(ranks), style, &text);
    }
}
