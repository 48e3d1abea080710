//! The plot of each run's time, split by term.

use rayon::prelude::*;

use super::address;
use super::axis::{Axis, brief};
use super::columns::embedded_time;
use super::hover::Hovers;
use super::plot::{self, GREY, Marker, Panel, Style, WIDTH, shortened};
use super::study::Study;
use crate::parallel;
use crate::text::{counted, figure, percent};

/// With more runs than this, a bar is the mean of several with like times.
pub(super) const MOST_BARS: usize = 220;
const HEIGHT: i32 = 280;
const TICKS: usize = 8;

/// The legend's entries, each with the terms that it stands for.
fn layers(study: &Study) -> Vec<(String, Style, Vec<usize>)> {
    let has_time = |&term: &usize| study.split[term].1.iter().any(|&part| part != 0.0);
    let (own, rest): (Vec<_>, Vec<_>) =
        (0..study.split.len()).filter(has_time).partition(|&term| study.coloured.contains(&study.split[term].0));
    let style = |colour| Style { colour, marker: Marker::Square };
    let layer = |term: usize| {
        let name = &study.split[term].0;
        (name.clone(), style(study.style_of(name).colour), vec![term])
    };
    let name = if let [only] = rest[..] { study.split[only].0.clone() } else { "others".to_owned() };
    own.into_iter().map(layer).chain((!rest.is_empty()).then(|| (name, style(GREY), rest))).collect()
}

pub(super) fn plot(study: &Study) -> String {
    let (times, unit, layers) = (study.data.times(), &study.unit, layers(study));
    let mut runs: Vec<_> = (0..times.len()).collect();
    runs.par_sort_by(|&a, &b| times[a].total_cmp(&times[b]));
    let count = runs.len().min(MOST_BARS);
    let bars: Vec<_> = (0..count).map(|bar| &runs[bar * runs.len() / count..(bar + 1) * runs.len() / count]).collect();
    let shares = |runs: &&[usize]| {
        let mut shares = vec![0.0; layers.len()];
        for &run in *runs {
            // Going by sizes keeps a bar within the axes where a term is negative.
            let whole = study.split.iter().map(|(_, parts)| parts[run].abs()).sum::<f64>().max(f64::MIN_POSITIVE);
            for (share, (_, _, terms)) in shares.iter_mut().zip(&layers) {
                *share += terms.iter().map(|&term| study.split[term].1[run]).sum::<f64>() / whole / runs.len() as f64;
            }
        }
        shares
    };
    let shares = parallel::map(&bars, shares);
    let lowest = shares.iter().map(|bar| bar.iter().map(|share| share.min(0.0)).sum::<f64>()).fold(0.0, f64::min);
    let quarters = (-4..=4).map(|quarter| (f64::from(quarter) / 4.0, format!("{}%", 25 * quarter)));
    let tick = |bar: usize| {
        let time = times[bars[bar][0]];
        (bar as f64 + 0.5, brief(format!("{time:.2e}").parse().unwrap_or(time), unit))
    };
    let panel = Panel {
        x: Axis::labelled([0.0, count as f64], (0..count).step_by(count.div_ceil(TICKS)).map(tick))
            .titled(study.with_unit("Runs in order of measured time")),
        y: Axis::labelled([lowest, 1.0], quarters.filter(|tick| tick.0 >= lowest))
            .titled("Share of the formula's time"),
        area: [84, 44, WIDTH - 112, HEIGHT],
    };
    plot::picture("Each run's predicted time, split by term", HEIGHT + 98, |plot| {
        plot.legend("Term", &layers.iter().map(|(name, style, _)| (name.clone(), *style)).collect::<Vec<_>>());
        plot.axes(&panel, 76);
        let mut hovers = Hovers::new(study);
        for (bar, (runs, shares)) in bars.iter().zip(&shares).enumerate() {
            let subject = match **runs {
                [run] => hovers.prediction(run, study.formula()),
                _ => {
                    let (fastest, slowest) = (times[runs[0]], times[runs[runs.len() - 1]]);
                    format!("{} of {} to {}", counted(runs.len(), "run"), figure(fastest), study.time(slowest))
                }
            };
            let parts = || layers.iter().zip(shares).filter(|(_, share)| **share != 0.0);
            let listed: Vec<_> =
                parts().map(|((name, ..), share)| format!("{} {}", shortened(name, 32), percent(*share))).collect();
            let selects = match **runs {
                [run] => address::of_runs(&[run]),
                _ => address::of_times(&[runs[0], runs[runs.len() - 1]].map(|run| embedded_time(study, run))),
            };
            plot.together(&format!("{subject}\n{}", listed.join(", ")), &selects, |plot| {
                let mut stacks = [0.0; 2];
                for ((_, style, _), share) in parts() {
                    let stack = &mut stacks[usize::from(*share < 0.0)];
                    let corners = [(bar as f64, *stack), (bar as f64 + 1.0, *stack + share)];
                    plot.block(corners.map(|corner| panel.pixel(corner)), style.colour);
                    *stack += share;
                }
            });
        }
    })
}
