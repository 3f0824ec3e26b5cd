//! The shapes that a plot is drawn with. Lengths are in SVG's pixels, and y grows downwards.

use crate::report::html::{Attribute, Html};

/// The width of every plot.
pub const WIDTH: f64 = 760.0;
/// The free space at a plot's edges.
pub const MARGIN: f64 = 16.0;
/// Where the space below the title starts.
pub const TOP: f64 = 44.0;
/// The rough width of one character.
pub const CHARACTER_WIDTH: f64 = 7.5;
/// The colour of text.
pub const INK: &str = "#222";
/// The colour of text and lines that matter less.
pub const FAINT: &str = "#666";

/// How far a text's baseline lies below its middle.
const BASELINE_OFFSET: f64 = 4.0;

/// A place on the canvas.
#[derive(Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

/// The place at `x` and `y`.
pub fn point(x: f64, y: f64) -> Point {
    Point { x, y }
}

/// Which part of a text stands at its point.
#[derive(Clone, Copy)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

/// The shapes of a plot, in the order in which they were drawn.
#[derive(Default)]
pub struct Canvas {
    shapes: Html,
}

impl Canvas {
    /// Draws one line of text, centred vertically on `at`.
    pub fn text(&mut self, at: Point, anchor: Anchor, colour: &str, text: &str) {
        let anchor = match anchor {
            Anchor::Start => "start",
            Anchor::Middle => "middle",
            Anchor::End => "end",
        };
        let x = coordinate(at.x);
        let y = coordinate(at.y + BASELINE_OFFSET);
        let attributes = [
            ("x", x.as_str()),
            ("y", &y),
            ("text-anchor", anchor),
            ("fill", colour),
        ];
        self.shapes
            .push(Html::text(text).within("text", &attributes));
    }

    /// Draws a line through `points`, with further SVG attributes in `style`.
    pub fn line(&mut self, points: &[Point], colour: &str, style: &[Attribute]) {
        let pairs: Vec<String> = points
            .iter()
            .map(|at| format!("{},{}", coordinate(at.x), coordinate(at.y)))
            .collect();
        let pairs = pairs.join(" ");
        let mut attributes = vec![
            ("points", pairs.as_str()),
            ("fill", "none"),
            ("stroke", colour),
        ];
        attributes.extend(style);
        self.shapes.push(Html::element("polyline", &attributes));
    }

    /// Draws a faint, dashed line, which stands for a ceiling.
    pub fn dashed_line(&mut self, points: &[Point]) {
        self.line(points, FAINT, &[("stroke-dasharray", "5 4")]);
    }

    /// Draws a round dot.
    pub fn dot(&mut self, at: Point, colour: &str) {
        let style = [("stroke-width", "7"), ("stroke-linecap", "round")];
        self.line(&[at, at], colour, &style);
    }

    /// The whole file: a white background, the title, and then the shapes.
    pub fn into_svg(self, title: &str, height: f64) -> String {
        let background = [("width", "100%"), ("height", "100%"), ("fill", "white")];
        let x = coordinate(MARGIN);
        let heading = [
            ("x", x.as_str()),
            ("y", "26"),
            ("font-size", "15"),
            ("font-weight", "bold"),
        ];
        let content = Html::from_iter([
            Html::text(title).tag("title"),
            Html::element("rect", &background),
            Html::text(title).within("text", &heading),
            self.shapes,
        ]);

        let width = format!("{WIDTH:.0}");
        let view_box = format!("0 0 {width} {height:.0}");
        let attributes = [
            ("xmlns", "http://www.w3.org/2000/svg"),
            ("width", &width),
            ("viewBox", &view_box),
            ("font-family", "sans-serif"),
            ("font-size", "12"),
        ];
        format!("{}\n", content.within("svg", &attributes))
    }
}

fn coordinate(value: f64) -> String {
    format!("{value:.1}")
}
