//! An SVG picture. plotters draws its axes, lines and text. The marks that name a run on hover
//! are laid over that, since plotters cannot give an element a `<title>`.

use std::collections::BTreeMap;

use maud::{Markup, html};
use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::Axis;

// Okabe and Ito's colours, which colour-blind readers can tell apart.
pub(crate) const BLUE: RGBColor = RGBColor(0, 114, 178);
pub(crate) const ORANGE: RGBColor = RGBColor(230, 159, 0);
pub(crate) const VERMILION: RGBColor = RGBColor(213, 94, 0);
pub(crate) const PALETTE: [RGBColor; 7] = [
    BLUE,
    ORANGE,
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    VERMILION,
    RGBColor(240, 228, 66),
];
pub(crate) const GREY: RGBColor = RGBColor(140, 149, 159);
pub(crate) const INK: RGBColor = RGBColor(31, 41, 51);
const MUTED: RGBColor = RGBColor(82, 96, 109);
const GRID: RGBColor = RGBColor(234, 237, 240);

pub(crate) const WIDTH: i32 = 1000;
/// The side of a bin, in pixels.
const BIN: i32 = 7;
/// A generous width for a character, as a share of the font's size.
pub(crate) const CHARACTER: f64 = 0.6;
const IN_MEMORY: &str = "drawing into a string cannot fail";

#[derive(Clone, Copy)]
pub(crate) enum Marker {
    Circle,
    Square,
    Triangle,
    Diamond,
    Ring,
}

impl Marker {
    pub const FILLED: [Self; 4] = [Self::Circle, Self::Square, Self::Triangle, Self::Diamond];
}

#[derive(Clone, Copy)]
pub(crate) struct Style {
    pub colour: RGBColor,
    pub marker: Marker,
}

impl Style {
    pub const fn dot(colour: RGBColor) -> Self {
        Self { colour, marker: Marker::Circle }
    }
}

/// A pair of axes at a place in a picture.
pub(crate) struct Panel {
    pub x: Axis,
    pub y: Axis,
    /// The left, top, width and height of the area inside the axes.
    pub area: [i32; 4],
}

impl Panel {
    pub fn pixel(&self, (x, y): (f64, f64)) -> (i32, i32) {
        let [left, top, width, height] = self.area;
        let along = |share: f64, length: i32| (share * f64::from(length - 1)).round() as i32;
        (left + along(self.x.share(x), width), top + height - 1 - along(self.y.share(y), height))
    }
}

pub(crate) struct Plot<'s> {
    root: DrawingArea<SVGBackend<'s>, Shift>,
    marks: String,
}

/// Text that XML can hold, of at most `most` characters.
pub(crate) fn shortened(text: &str, most: usize) -> String {
    let cut = text.chars().nth(most).is_some();
    let kept = text.chars().take(most - usize::from(cut)).chain(cut.then_some('…'));
    kept.map(|c| if is_drawable(c) { c } else { ' ' }).collect()
}

fn is_drawable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{fffe}' | '\u{ffff}')
}

fn hover(text: &str) -> Markup {
    html! { @if !text.is_empty() { title { (text.replace(|c| c != '\n' && !is_drawable(c), " ")) } } }
}

fn hex(RGBColor(red, green, blue): RGBColor) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

fn font(size: f64, colour: &'static RGBColor) -> TextStyle<'static> {
    // plotters divides a size by 1.24 on its way into SVG.
    ("sans-serif", size * 1.24).into_font().color(colour)
}

/// A picture on white, as the text of an SVG file. `label` is what a screen reader says of it.
pub(crate) fn picture(label: &str, height: i32, draw: impl FnOnce(&mut Plot)) -> String {
    let mut svg = String::new();
    let marks = {
        let root = SVGBackend::with_string(&mut svg, (WIDTH as u32, height as u32)).into_drawing_area();
        root.fill(&WHITE).expect(IN_MEMORY);
        let mut plot = Plot { root, marks: String::new() };
        draw(&mut plot);
        plot.root.present().expect(IN_MEMORY);
        plot.marks
    };
    svg.insert_str(svg.rfind("</svg>").unwrap_or(svg.len()), &marks);
    svg.replacen("<svg ", &format!("<svg role=\"img\" aria-label=\"{}\" ", html! { (label) }.0), 1)
}

/// A picture that only says why there is nothing to draw.
pub(crate) fn blank(reason: &str) -> String {
    picture(reason, 60, |plot| plot.note((20, 30), 14.0, reason))
}

impl Plot<'_> {
    /// Draws a panel's grid, ticks and titles, with `gutter` pixels to its left for labels.
    pub fn axes(&mut self, panel: &Panel, gutter: i32) {
        let [left, top, width, height] = panel.area;
        let below = if panel.x.title.is_empty() { 20 } else { 44 };
        let area = self.root.clone().shrink((left - gutter, top), (width + gutter, height + below));
        let mut builder = ChartBuilder::on(&area);
        builder.x_label_area_size(below).y_label_area_size(gutter);
        let mut chart = builder.build_cartesian_2d(panel.x.clone(), panel.y.clone()).expect(IN_MEMORY);
        let (x_label, y_label) = (|at: &f64| panel.x.label_at(*at), |at: &f64| panel.y.label_at(*at));
        let mut mesh = chart.configure_mesh();
        mesh.bold_line_style(GRID).axis_style(GREY).set_all_tick_mark_size(3);
        mesh.label_style(font(12.0, &MUTED)).axis_desc_style(font(13.0, &INK));
        mesh.x_label_formatter(&x_label).y_label_formatter(&y_label);
        if !panel.x.title.is_empty() {
            mesh.x_desc(shortened(&panel.x.title, 66));
        }
        if !panel.y.title.is_empty() {
            mesh.y_desc(shortened(&panel.y.title, 40));
        }
        mesh.draw().expect(IN_MEMORY);
    }

    fn text(&mut self, at: (i32, i32), text: &str, style: &TextStyle) {
        let style = style.pos(Pos::new(HPos::Left, VPos::Center));
        self.root.draw_text(&shortened(text, 150), &style, at).expect(IN_MEMORY);
    }

    pub fn note(&mut self, at: (i32, i32), size: f64, text: &str) {
        self.text(at, text, &font(size, &MUTED));
    }

    pub fn heading(&mut self, at: (i32, i32), size: f64, colour: &'static RGBColor, text: &str) {
        self.text(at, text, &font(size, colour).font.style(FontStyle::Bold).color(colour));
    }

    pub fn line(&mut self, pixels: impl IntoIterator<Item = (i32, i32)>, colour: impl Color, width: u32) {
        let path = PathElement::new(pixels.into_iter().collect::<Vec<_>>(), colour.stroke_width(width));
        self.root.draw(&path).expect(IN_MEMORY);
    }

    pub fn dashes(&mut self, pixels: [(i32, i32); 2], colour: RGBColor) {
        self.root.draw(&DashedPathElement::new(pixels, 5, 4, colour.stroke_width(2))).expect(IN_MEMORY);
    }

    /// A line over the marks so far, which lets a hover through to them.
    pub fn trace(&mut self, pixels: impl IntoIterator<Item = (i32, i32)>) {
        let points: Vec<_> = pixels.into_iter().map(|(x, y)| format!("{x},{y}")).collect();
        self.lay(html! {
            polyline points=(points.join(" ")) fill="none" stroke=(hex(INK)) stroke-width="2" pointer-events="none" {}
        });
    }

    fn lay(&mut self, mark: Markup) {
        self.marks.extend([&mark.0, "\n"]);
    }

    /// A mark that says `text` on hover.
    pub fn point(&mut self, (x, y): (i32, i32), style: Style, text: &str) {
        let outline = match style.marker {
            Marker::Circle | Marker::Ring => "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
            Marker::Square => "m-3.5-3.5h7v7h-7z",
            Marker::Triangle => "m0-5 5 9h-10z",
            Marker::Diamond => "m0-6 6 6-6 6-6-6z",
        };
        let (path, colour) = (format!("M{x} {y}{outline}"), hex(style.colour));
        self.lay(match style.marker {
            Marker::Ring => {
                html! { path d=(path) fill="#fff" stroke=(colour) stroke-width="2" { (hover(text)) } }
            }
            _ => html! { path d=(path) fill=(colour) opacity=".8" { (hover(text)) } },
        });
    }

    /// A box between two corners.
    pub fn block(&mut self, [from, to]: [(i32, i32); 2], colour: RGBColor) {
        let path = format!("M{} {}H{}V{}H{}z", from.0, from.1, to.0, to.1, from.0);
        self.lay(html! { path d=(path) fill=(hex(colour)) {} });
    }

    /// Marks that have one subject. `selects` is the page's address for its runs.
    pub fn together(&mut self, text: &str, selects: &str, draw: impl FnOnce(&mut Self)) {
        self.marks.extend([format!("<g data-selects=\"{}\">", html! { (selects) }.0), hover(text).0]);
        draw(self);
        self.marks.push_str("</g>\n");
    }

    /// Points as bins that are darker where there are more. Those of one shade are one mark, which keeps a page small.
    pub fn bins(&mut self, pixels: impl Iterator<Item = (i32, i32)>) {
        let mut counts = BTreeMap::<_, usize>::new();
        pixels.for_each(|(x, y)| *counts.entry((x / BIN * BIN, y / BIN * BIN)).or_default() += 1);
        let mut shades = BTreeMap::<u32, String>::new();
        for ((x, y), count) in counts {
            shades.entry(count.ilog2()).or_default().push_str(&format!("M{x} {y}h{BIN}v{BIN}h-{BIN}z"));
        }
        let darkest = shades.keys().last().map_or(1, |&shade| shade.max(1));
        for (shade, path) in shades {
            let opacity = format!("{:.2}", 0.12 + 0.68 * f64::from(shade) / f64::from(darkest));
            let runs = if shade == 0 {
                "1 run".to_owned()
            } else {
                format!("{} to {} runs", 1u64 << shade, (2u64 << shade) - 1)
            };
            self.lay(html! { path d=(path) fill=(hex(MUTED)) opacity=(opacity) { (hover(&format!("Each of these bins holds {runs}"))) } });
        }
    }

    /// A row of keys along the top of the picture.
    pub fn legend(&mut self, lead: &str, keys: &[(String, Style)]) {
        self.legend_at(16, lead, keys);
    }

    /// The same at any height.
    pub fn legend_at(&mut self, top: i32, lead: &str, keys: &[(String, Style)]) {
        let width = |text: &str| (text.chars().count() as f64 * 12.0 * CHARACTER) as i32;
        self.note((16, top), 12.0, lead);
        let mut left = 36 + width(lead);
        let room = (WIDTH - left) / keys.len().max(1) as i32 - 32;
        for (name, style) in keys {
            let name = shortened(name, (room / width("m")).max(4) as usize);
            self.point((left, top), *style, "");
            self.text((left + 10, top), &name, &font(12.0, &INK));
            left += 32 + width(&name);
        }
    }
}
