//! The plot of a sweep: a panel for each series, of its time against the first swept name. Each combination of the other
//! names' values is a line.

use std::path::Path;

use indexmap::IndexMap;
use plotters::style::{Color, RGBColor};

use super::axis::{Axis, extent};
use super::destination::check_plot_destination;
use super::plot::{self, GREY, INK, Marker, PALETTE, Panel, Plot, Style, WIDTH, shortened};
use crate::error::{Error, Result};
use crate::files;
use crate::judge::trend::WIDE;
use crate::predict::sweep::{Series, Subject, Sweep, SweptTime};
use crate::text::{self, figure, percent};

const MOST_PANELS: usize = 12;
/// The palette's last colour is too pale for a line.
const MOST_LINES: usize = PALETTE.len() - 1;
/// The two commonest bottlenecks get the shapes that are least alike.
const MARKERS: [Marker; 4] = [Marker::Circle, Marker::Triangle, Marker::Square, Marker::Diamond];
/// The height of a row of text above the panels.
const ROW: i32 = 22;
/// The room for the labels of a panel's times.
const GUTTER: i32 = 76;

/// What the panels share.
struct Chart<'s> {
    sweep: &'s Sweep,
    x: Axis,
    /// Where each value of the first name is along that.
    places: Vec<f64>,
    /// Each line's points, from left to right.
    lines: Vec<Vec<usize>>,
    /// The bottlenecks that have a mark of their own, the commonest first.
    bottlenecks: Vec<&'s str>,
}

impl Sweep {
    /// The plot, as the text of an SVG file.
    pub fn plot(&self) -> String {
        let shown = self.longest_series();
        if shown.is_empty() {
            return plot::blank("Nothing can run at any point of the sweep.");
        }
        let chart = Chart::new(self, &shown);
        let (columns, panel_height) = match shown.len() {
            1 => (1, 440),
            2 | 4 => (2, 300),
            _ => (3, 250),
        };
        let (title, notes) = (self.title(), chart.notes(shown.len()));
        let legends = chart.legends();
        let top = 16 + ROW * (1 + notes.len() + legends.len()) as i32;
        let height = top + shown.len().div_ceil(columns) as i32 * panel_height;
        plot::picture(&title, height, |plot| {
            plot.heading((16, 18), 15.0, &INK, &title);
            let mut rows = (1..).map(|row| 18 + ROW * row);
            notes.iter().zip(&mut rows).for_each(|(note, top)| plot.note((16, top), 12.0, note));
            legends.iter().zip(rows).for_each(|((lead, keys), top)| plot.legend_at(top, lead, keys));
            let width = (WIDTH - 16) / columns as i32;
            for (index, series) in shown.iter().enumerate() {
                let (left, top) = (8 + (index % columns) as i32 * width, top + (index / columns) as i32 * panel_height);
                chart.panel(plot, series, [left, top, width, panel_height]);
            }
        })
    }

    /// Refuses a path that is not named as an SVG file, or that holds anything but an earlier plot.
    pub fn check_plot_path(path: &Path) -> Result<()> {
        if !path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("svg")) {
            let error = Error::usage("the plot is an SVG file, and this is not named as one").in_file(path.display());
            return Err(error.with_remedy("Give a name that ends in `.svg`."));
        }
        check_plot_destination(path)
            .map_err(|error| error.with_remedy("Give the plot another name, or move this away."))
    }

    /// Writes the plot, whole or not at all, at a path that [`Sweep::check_plot_path`] allows.
    pub fn save_plot(&self, path: &Path) -> Result<()> {
        Self::check_plot_path(path)?;
        files::replace_all(&[(path.to_owned(), self.plot().into_bytes())])
    }

    /// Those that there is room for, in their own order.
    fn longest_series(&self) -> Vec<&Series> {
        let longest = |series: &Series| series.points.iter().flatten().map(|time| time.predicted).reduce(f64::max);
        let timed = self.series.iter().enumerate().filter_map(|(index, series)| Some((index, longest(series)?)));
        let mut timed: Vec<_> = timed.collect();
        timed.sort_by(|a, b| b.1.total_cmp(&a.1));
        timed.truncate(MOST_PANELS);
        timed.sort_by_key(|&(index, _)| index);
        timed.into_iter().map(|(index, _)| &self.series[index]).collect()
    }

    fn title(&self) -> String {
        let subject = match &self.subject {
            Subject::Winners => "Each problem's best time".to_owned(),
            Subject::Total => "The total time".to_owned(),
            Subject::TotalsBy(column) => format!("The total time of each {}", shortened(column, 30)),
        };
        format!("{subject}, against {}", shortened(&self.grid.axes()[0].0, 40))
    }
}

impl<'s> Chart<'s> {
    fn new(sweep: &'s Sweep, shown: &[&'s Series]) -> Self {
        let ((name, written), swept) = (&sweep.grid.axes()[0], &sweep.swept[0]);
        let places = swept.values.clone().unwrap_or_else(|| (0..written.len()).map(|index| index as f64).collect());
        let x = if swept.values.is_some() {
            Axis::quantity(&places, "")
        } else {
            let most = if shown.len() == 1 { 8 } else { 3 };
            let ticks = places.iter().zip(written).map(|(&place, value)| (place, shortened(value, 13)));
            Axis::labelled([-0.5, places.len() as f64 - 0.5], ticks.step_by(places.len().div_ceil(most)))
        };

        // The first name changes slowest, so a line's points are a stride apart.
        let stride = sweep.grid.points() / places.len();
        let mut order: Vec<_> = (0..places.len()).collect();
        order.sort_by(|&a, &b| places[a].total_cmp(&places[b]));
        let count = stride.min(MOST_LINES);
        let firsts = (0..count).map(|line| line * (stride - 1) / (count - 1).max(1));
        let lines: Vec<Vec<_>> =
            firsts.map(|first| order.iter().map(|index| index * stride + first).collect()).collect();

        let mut counts = IndexMap::<&str, usize>::new();
        for series in shown {
            let times = lines.iter().flatten().filter_map(|&point| series.points[point].as_ref());
            times.for_each(|time| *counts.entry(&time.bottleneck).or_default() += 1);
        }
        counts.sort_by(|_, a, _, b| b.cmp(a));
        Self { sweep, x: x.titled(name), places, lines, bottlenecks: counts.into_keys().collect() }
    }

    /// The first name's value on the unchanged chip, if the axis reaches it.
    fn unchanged(&self) -> Option<f64> {
        let (swept, [least, most]) = (&self.sweep.swept[0], self.x.ends());
        swept.was.filter(|was| swept.values.is_some() && (least..=most).contains(was))
    }

    fn notes(&self, panels: usize) -> Vec<String> {
        let Sweep { series, grid, .. } = self.sweep;
        let has_intervals =
            series.iter().flat_map(|own| own.points.iter().flatten()).any(|time| time.interval.is_some());
        let has_change =
            |line: &Vec<usize>| series.iter().any(|own| line.windows(2).any(|ends| changes_winner(own, ends)));
        let all_lines = grid.points() / self.places.len();
        let marks = [
            has_intervals.then(|| "A bar is a 95% interval.".to_owned()),
            self.unchanged().map(|was| format!("The upright line is the unchanged chip, at {}.", figure(was))),
            self.lines.iter().any(has_change).then(|| "A line is dashed where the winner changes.".to_owned()),
        ];
        let omissions = [
            (panels < series.len()).then(|| format!("These are the {panels} longest of {}.", series.len())),
            (self.lines.len() < all_lines)
                .then(|| format!("Only {} of the {all_lines} lines are drawn.", self.lines.len())),
        ];
        let joined = |notes: &[Option<String>]| Vec::from_iter(notes.iter().flatten().cloned()).join(" ");
        [joined(&marks), joined(&omissions)].into_iter().filter(|note| !note.is_empty()).collect()
    }

    fn legends(&self) -> Vec<(String, Vec<(String, Style)>)> {
        let mut legends = Vec::new();
        // A model with no terms has no bottleneck.
        if self.bottlenecks != [""] {
            let key = |(rank, &name): (usize, &&str)| {
                (if rank < MARKERS.len() { name } else { "another term" }.to_owned(), self.style(name, INK))
            };
            let keys = self.bottlenecks.iter().take(MARKERS.len() + 1).enumerate().map(key);
            let lead = if self.sweep.subject == Subject::Winners { "Limited by" } else { "Mainly limited by" };
            legends.push((lead.to_owned(), keys.collect()));
        }
        let others = &self.sweep.grid.axes()[1..];
        if !others.is_empty() {
            let key = |(line, colour): (&Vec<usize>, RGBColor)| {
                let set = self.sweep.grid.set_at(line[0]);
                (text::list(set[1..].iter().map(|(_, value)| value), usize::MAX), Style::dot(colour))
            };
            let lead = shortened(&text::list(others.iter().map(|(name, _)| name), usize::MAX), 40);
            legends.push((lead, self.lines.iter().zip(PALETTE).map(key).collect()));
        }
        legends
    }

    /// A mark's shape is its bottleneck. So is its colour, unless that tells lines apart.
    fn style(&self, bottleneck: &str, of_line: RGBColor) -> Style {
        let rank = self.bottlenecks.iter().take(MARKERS.len()).position(|&name| name == bottleneck);
        let own = rank.map_or(GREY, |rank| PALETTE[rank]);
        Style {
            colour: if self.is_grid() { of_line } else { own },
            marker: rank.map_or(Marker::Ring, |rank| MARKERS[rank]),
        }
    }

    fn is_grid(&self) -> bool {
        self.sweep.swept.len() > 1
    }

    fn panel(&self, plot: &mut Plot, series: &Series, [left, top, width, height]: [i32; 4]) {
        let times = self.lines.iter().flatten().filter_map(|&point| series.points[point].as_ref());
        let mut values: Vec<_> = times.flat_map(|time| time.interval.unwrap_or([time.predicted; 2])).collect();
        // A linear axis starts at zero, so that a small gain looks small.
        let [least, most] = extent(values.iter().copied());
        values.extend((most < WIDE * least).then_some(0.0));
        let unit = &self.sweep.unit;
        let area = [left + GUTTER, top + 22, width - GUTTER - 16, height - 78];
        let panel = Panel { x: self.x.clone(), y: Axis::quantity(&values, unit).titled(unit), area };
        plot.heading((left + 8, top + 10), 12.0, &INK, &shortened(&series.name, width as usize * 10 / 66));
        plot.axes(&panel, GUTTER);
        if let Some(was) = self.unchanged() {
            let (x, _) = panel.pixel((was, 0.0));
            plot.line([(x, area[1]), (x, area[1] + area[3])], GREY, 1);
        }

        let at = |point: usize, time: f64| panel.pixel((self.places[self.sweep.grid.value_at(point, 0)], time));
        let mark = |point: usize| Some(at(point, series.points[point].as_ref()?.predicted));
        for (line, colour) in self.lines.iter().zip(PALETTE) {
            let colour = if self.is_grid() { colour } else { GREY };
            for ends in line.windows(2) {
                let Some((from, to)) = mark(ends[0]).zip(mark(ends[1])) else { continue };
                if changes_winner(series, ends) {
                    plot.dashes([from, to], colour)
                } else {
                    plot.line([from, to], colour, 2)
                }
            }
            for (point, time) in line.iter().filter_map(|&point| Some((point, series.points[point].as_ref()?))) {
                let style = self.style(&time.bottleneck, colour);
                if let Some(interval) = time.interval {
                    plot.line(interval.map(|end| at(point, end)), style.colour.mix(0.45), 3);
                }
                plot.point(at(point, time.predicted), style, &self.hover(point, time));
            }
        }
    }

    fn hover(&self, point: usize, time: &SweptTime) -> String {
        let set = self.sweep.grid.set_at(point).into_iter().map(|(name, value)| format!("{name} = {value}"));
        let range = time.interval.map(|[low, high]| format!(" ({} to {})", figure(low), figure(high)));
        let limit = match time.winner {
            Some(winner) => format!("{}, limited by {}", self.sweep.winners[winner], time.bottleneck),
            None => format!("{} of it is limited by {}", percent(time.bottleneck_share), time.bottleneck),
        };
        let time = format!("{} {}{}", figure(time.predicted), self.sweep.unit, range.unwrap_or_default());
        Vec::from_iter(set.chain([time, limit])).join("\n")
    }
}

/// Whether two points have different winners.
fn changes_winner(series: &Series, ends: &[usize]) -> bool {
    let [from, to] = [ends[0], ends[1]].map(|point| series.points[point].as_ref()?.winner);
    from.zip(to).is_some_and(|(from, to)| from != to)
}
