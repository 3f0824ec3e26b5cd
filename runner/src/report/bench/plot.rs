//! A comparison as an SVG file: a line for each implementation over a sweep of sizes, and otherwise bars.

use super::{Rate, bound_name, case_name, duration, figure, title};
use crate::comparison::{CaseComparison as Compared, Comparison, Measurement};
use crate::report::html::Html;

const WIDTH: f64 = 760.0;
const MARGIN: f64 = 16.0;
const TOP: f64 = 44.0;
const ROW: f64 = 24.0;
/// Of a character, roughly.
const LETTER: f64 = 7.5;
const LONGEST_LABEL: usize = 30;
const FEWEST_FOR_LINES: usize = 3;
const INK: &str = "#222";
const FAINT: &str = "#666";
/// Okabe and Ito's, which the colour-blind can tell apart.
const COLOURS: [&str; 7] = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000",
];

type Point = (f64, f64);

pub fn render(comparison: &Comparison) -> String {
    let cases = &comparison.cases;
    let is_sweep = cases.len() >= FEWEST_FOR_LINES
        && cases.windows(2).all(|pair| {
            (&pair[0].case.name, pair[0].case.element) == (&pair[1].case.name, pair[1].case.element)
        });
    let mut plot = Plot {
        comparison,
        parts: Vec::new(),
    };
    let height = if is_sweep {
        plot.lines()
    } else {
        cases.iter().fold(TOP, |top, case| plot.bars(case, top))
    };
    let (title, size) = (
        title(comparison),
        [WIDTH, height].map(|extent| format!("{extent:.0}")),
    );
    let start = [
        Html::text(&title).tag("title"),
        Html::default().within(
            "rect",
            &[("width", "100%"), ("height", "100%"), ("fill", "white")],
        ),
        Html::text(&title).within(
            "text",
            &[
                ("x", &number(MARGIN)),
                ("y", "26"),
                ("font-size", "15"),
                ("font-weight", "bold"),
            ],
        ),
    ];
    let attributes = [
        ("xmlns", "http://www.w3.org/2000/svg"),
        ("width", &size[0]),
        ("viewBox", &format!("0 0 {}", size.join(" "))),
        ("font-family", "sans-serif"),
        ("font-size", "12"),
    ];
    format!(
        "{}\n",
        Html::from_iter(start.into_iter().chain(plot.parts)).within("svg", &attributes)
    )
}

fn number(value: f64) -> String {
    format!("{value:.1}")
}

fn shortened(name: &str) -> String {
    match name.chars().count().checked_sub(LONGEST_LABEL) {
        Some(over @ 1..) => "…".chars().chain(name.chars().skip(over + 1)).collect(),
        _ => name.into(),
    }
}

fn ceiling(compared: &Compared) -> Option<(f64, &'static str)> {
    let (_, Measurement { floor, .. }) = compared.timed().next()?;
    Some((
        Rate::of(compared.case).at(floor.seconds),
        bound_name(floor.bound),
    ))
}

/// The highest rate to draw.
fn peak(compared: &Compared) -> f64 {
    let rates = compared
        .timed()
        .map(|(_, it)| Rate::of(compared.case).at(it.summary.median.min(it.floor.seconds)));
    rates.fold(f64::MIN_POSITIVE, f64::max)
}

struct Plot<'a> {
    comparison: &'a Comparison<'a>,
    parts: Vec<Html>,
}

impl Plot<'_> {
    /// An implementation has one colour in every case.
    fn colour(&self, name: &str) -> &'static str {
        COLOURS[self
            .comparison
            .implementations
            .iter()
            .take_while(|it| it.name != name)
            .count()
            % COLOURS.len()]
    }

    fn label_width(&self) -> f64 {
        let longest = self
            .comparison
            .implementations
            .iter()
            .map(|it| shortened(it.name).chars().count())
            .max();
        LETTER * longest.unwrap_or(0) as f64
    }

    fn text(&mut self, (x, y): Point, anchor: &str, fill: &str, text: &str) {
        let attributes = [
            ("x", &*number(x)),
            ("y", &number(y + 4.0)),
            ("text-anchor", anchor),
            ("fill", fill),
        ];
        self.parts
            .push(Html::text(text).within("text", &attributes));
    }

    fn line(&mut self, points: &[Point], stroke: &str, style: &[(&'static str, &str)]) {
        let points = Vec::from_iter(points.iter().map(|(x, y)| format!("{x:.1},{y:.1}"))).join(" ");
        let attributes = [
            &[
                ("points", points.as_str()),
                ("fill", "none"),
                ("stroke", stroke),
            ],
            style,
        ]
        .concat();
        self.parts
            .push(Html::default().within("polyline", &attributes));
    }

    fn dashed(&mut self, points: &[Point]) {
        self.line(points, FAINT, &[("stroke-dasharray", "5 4")]);
    }

    /// Returns where the next case starts.
    fn bars(&mut self, compared: &Compared, top: f64) -> f64 {
        const FOR_FIGURES: f64 = 190.0;
        let (rate, left, right) = (
            Rate::of(compared.case),
            2.0 * MARGIN + self.label_width(),
            WIDTH - FOR_FIGURES,
        );
        let (x, y) = (
            |rate| left + (right - left) * rate / peak(compared),
            |row: usize| top + ROW * (row as f64 + 2.0) - 6.0,
        );
        self.text((MARGIN, top + 4.0), "start", INK, case_name(compared.case));
        for (at, row) in compared.rows.iter().enumerate() {
            self.text((left - 8.0, y(at)), "end", INK, &shortened(row.name));
            match &row.measured {
                Ok(Measurement { summary, .. }) => {
                    let speed = rate.at(summary.median);
                    self.line(
                        &[(left, y(at)), (x(speed), y(at))],
                        self.colour(row.name),
                        &[("stroke-width", "16")],
                    );
                    self.text(
                        (right + 104.0, y(at)),
                        "end",
                        INK,
                        &format!("{} {}", figure(speed), rate.unit),
                    );
                    self.text(
                        (WIDTH - MARGIN, y(at)),
                        "end",
                        FAINT,
                        &duration(summary.median),
                    );
                }
                Err(verdict) => self.text((left, y(at)), "start", FAINT, verdict.label()),
            }
        }
        let bottom = y(compared.rows.len()) - ROW / 2.0;
        if let Some((ceiling, name)) = ceiling(compared) {
            let (label, anchor) = (
                format!("{name} ceiling, {} {}", figure(ceiling), rate.unit),
                "middle",
            );
            self.dashed(&[(x(ceiling), top + 28.0), (x(ceiling), bottom)]);
            self.text((x(ceiling), top + 20.0), anchor, FAINT, &label);
        }
        bottom + MARGIN
    }

    /// Returns the picture's height. The cases are evenly spaced, in the order given.
    fn lines(&mut self) -> f64 {
        let Comparison {
            cases,
            implementations,
            ..
        } = self.comparison;
        let (left, right, top, bottom) = (
            64.0,
            WIDTH - self.label_width().max(56.0) - 56.0,
            TOP + 24.0,
            340.0,
        );
        let highest = cases.iter().map(peak).fold(1e-9, f64::max);
        let decade = 10_f64.powf((highest / 5.0).log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|it| it * decade)
            .into_iter()
            .find(|step| highest / step <= 8.0)
            .unwrap_or(10.0 * decade);
        let ticks = (highest / step).ceil();
        let x = |at: usize| left + (right - left) * (at as f64 + 0.5) / cases.len() as f64;
        let y = |rate: f64| bottom - (bottom - top) * rate / (ticks * step);

        self.text(
            (MARGIN, TOP + 4.0),
            "start",
            FAINT,
            Rate::of(cases[0].case).unit,
        );
        for tick in (0..=ticks as usize).map(|tick| tick as f64 * step) {
            self.line(&[(left, y(tick)), (right, y(tick))], "#ddd", &[]);
            self.text(
                (left - 8.0, y(tick)),
                "end",
                FAINT,
                &format!("{tick:.*}", (-step.log10().floor()).max(0.0) as usize),
            );
        }
        let last_label = self.label_sizes(&x, (right - left) / cases.len() as f64, bottom);

        let ceilings = cases
            .iter()
            .enumerate()
            .filter_map(|(at, it)| Some((x(at), y(ceiling(it)?.0))));
        self.dashed(&Vec::from_iter(ceilings));
        let key = |row: usize| [right + 12.0, right + 32.0].map(|x| (x, top + 20.0 * row as f64));
        self.dashed(&key(0));
        self.text((right + 38.0, top), "start", INK, "ceiling");
        let mut keys = 1;
        for name in implementations.iter().map(|it| it.name) {
            let points = cases.iter().enumerate().filter_map(|(at, compared)| {
                let (_, measured) = compared.timed().find(|(other, _)| *other == name)?;
                Some((
                    x(at),
                    y(Rate::of(compared.case).at(measured.summary.median)),
                ))
            });
            let (points, colour) = (Vec::from_iter(points), self.colour(name));
            if points.is_empty() {
                continue;
            }
            for line in [&points[..], &key(keys)] {
                self.line(line, colour, &[("stroke-width", "2")]);
            }
            for &point in &points {
                self.line(
                    &[point, point],
                    colour,
                    &[("stroke-width", "7"), ("stroke-linecap", "round")],
                );
            }
            self.text(
                (right + 38.0, key(keys)[0].1),
                "start",
                INK,
                &shortened(name),
            );
            keys += 1;
        }
        last_label.max(key(keys)[0].1) + MARGIN
    }

    /// A row for each size, with as many of its values as fit. Returns where the last row is.
    fn label_sizes(&mut self, x: &dyn Fn(usize) -> f64, spacing: f64, mut y: f64) -> f64 {
        let cases = &self.comparison.cases;
        for name in cases[0].case.sizes.keys() {
            y += 18.0;
            self.text((MARGIN, y), "start", FAINT, name);
            let values =
                Vec::from_iter(
                    cases
                        .iter()
                        .map(|compared| match compared.case.sizes[name] {
                            size if size > 9999 && size.is_power_of_two() => {
                                format!("2^{}", size.ilog2())
                            }
                            size => size.to_string(),
                        }),
                );
            let widest = LETTER * (values.iter().map(String::len).max().unwrap_or(0) + 1) as f64;
            for (at, value) in values
                .iter()
                .enumerate()
                .step_by((widest / spacing).ceil() as usize)
            {
                self.text((x(at), y), "middle", INK, value);
            }
        }
        y
    }
}
