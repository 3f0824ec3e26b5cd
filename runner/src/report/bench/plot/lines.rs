//! A sweep of sizes as a line for each implementation, whose height is its speed.
//!
//! The cases are evenly spaced, in the order in which they were given.

use super::canvas::{
    Anchor, CHARACTER_WIDTH, Canvas, FAINT, INK, MARGIN, Point, TOP, WIDTH, point,
};
use super::series;
use crate::comparison::{CaseComparison, Comparison};
use crate::report::bench::labels::Throughput;

/// Three edges of the area that the lines are drawn in. The legend's width decides the fourth.
const AREA_LEFT: f64 = 64.0;
const AREA_TOP: f64 = TOP + 24.0;
const AREA_BOTTOM: f64 = 340.0;

const MOST_TICKS: f64 = 8.0;
const GRID_COLOUR: &str = "#ddd";
const SIZE_ROW_HEIGHT: f64 = 18.0;
const LEGEND_ROW_HEIGHT: f64 = 20.0;
/// The width that the legend takes besides its labels, and the least that it has for them.
const LEGEND_WIDTH: f64 = 56.0;

/// Draws the whole sweep, and returns the plot's height.
pub fn draw(canvas: &mut Canvas, comparison: &Comparison) -> f64 {
    let cases = &comparison.cases;
    let axes = Axes::of(comparison);
    draw_grid(canvas, &axes, Throughput::of(cases[0].case).unit);
    let sizes_bottom = draw_sizes(canvas, &axes, cases);

    let mut ceilings = Vec::new();
    for (index, compared) in cases.iter().enumerate() {
        if let Some(ceiling) = series::ceiling(compared) {
            ceilings.push(axes.point(index, ceiling.speed));
        }
    }
    let mut legend = LegendRow {
        left: axes.right,
        y: AREA_TOP,
    };
    canvas.dashed_line(&ceilings);
    canvas.dashed_line(&legend.sample());
    legend.label(canvas, "ceiling");
    legend.y += LEGEND_ROW_HEIGHT;

    for checked in &comparison.implementations {
        let points = speeds_of(checked.name, cases, &axes);
        if points.is_empty() {
            continue;
        }
        let colour = series::colour(comparison, checked.name);
        let style = [("stroke-width", "2")];
        canvas.line(&points, colour, &style);
        canvas.line(&legend.sample(), colour, &style);
        for at in points {
            canvas.dot(at, colour);
        }
        legend.label(canvas, &series::label(checked.name));
        legend.y += LEGEND_ROW_HEIGHT;
    }
    sizes_bottom.max(legend.y) + MARGIN
}

/// Turns a case's index and a speed into a place on the canvas.
struct Axes {
    right: f64,
    case_count: f64,
    /// The speed from one line of the grid to the next.
    tick_step: f64,
    tick_count: f64,
}

impl Axes {
    fn of(comparison: &Comparison) -> Self {
        let highest = comparison
            .cases
            .iter()
            .map(series::highest_speed)
            .fold(1e-9, f64::max);
        let tick_step = round_step(highest);
        Self {
            right: WIDTH - series::label_width(comparison).max(LEGEND_WIDTH) - LEGEND_WIDTH,
            case_count: comparison.cases.len() as f64,
            tick_step,
            tick_count: (highest / tick_step).ceil(),
        }
    }

    fn x(&self, case_index: usize) -> f64 {
        AREA_LEFT + (self.right - AREA_LEFT) * (case_index as f64 + 0.5) / self.case_count
    }

    fn y(&self, speed: f64) -> f64 {
        AREA_BOTTOM - (AREA_BOTTOM - AREA_TOP) * speed / (self.tick_count * self.tick_step)
    }

    fn point(&self, case_index: usize, speed: f64) -> Point {
        point(self.x(case_index), self.y(speed))
    }

    fn case_spacing(&self) -> f64 {
        (self.right - AREA_LEFT) / self.case_count
    }
}

/// A step of 1, 2 or 5 times a power of ten, of which a few reach up to `highest`.
fn round_step(highest: f64) -> f64 {
    let power = 10_f64.powf((highest / 5.0).log10().floor());
    for multiple in [1.0, 2.0, 5.0] {
        let step = multiple * power;
        if highest / step <= MOST_TICKS {
            return step;
        }
    }
    10.0 * power
}

fn draw_grid(canvas: &mut Canvas, axes: &Axes, unit: &str) {
    canvas.text(point(MARGIN, TOP + 4.0), Anchor::Start, FAINT, unit);
    let decimals = (-axes.tick_step.log10().floor()).max(0.0) as usize;
    for tick in 0..=axes.tick_count as usize {
        let speed = tick as f64 * axes.tick_step;
        let y = axes.y(speed);
        let label = format!("{speed:.decimals$}");
        canvas.line(
            &[point(AREA_LEFT, y), point(axes.right, y)],
            GRID_COLOUR,
            &[],
        );
        canvas.text(point(AREA_LEFT - 8.0, y), Anchor::End, FAINT, &label);
    }
}

/// Draws a row for each size, with as many of its values as fit. Returns where the last row is.
fn draw_sizes(canvas: &mut Canvas, axes: &Axes, cases: &[CaseComparison]) -> f64 {
    let mut y = AREA_BOTTOM;
    for name in cases[0].case.sizes.keys() {
        y += SIZE_ROW_HEIGHT;
        canvas.text(point(MARGIN, y), Anchor::Start, FAINT, name);

        let labels: Vec<String> = cases
            .iter()
            .map(|compared| size_label(compared.case.sizes[name]))
            .collect();
        let longest = labels.iter().map(String::len).max().unwrap_or(0);
        let label_width = CHARACTER_WIDTH * (longest + 1) as f64;
        let stride = (label_width / axes.case_spacing()).ceil() as usize;
        for (index, label) in labels.iter().enumerate().step_by(stride) {
            canvas.text(point(axes.x(index), y), Anchor::Middle, INK, label);
        }
    }
    y
}

fn size_label(size: u64) -> String {
    if size > 9999 && size.is_power_of_two() {
        format!("2^{}", size.ilog2())
    } else {
        size.to_string()
    }
}

/// A point for each case in which the implementation of this name was timed.
fn speeds_of(name: &str, cases: &[CaseComparison], axes: &Axes) -> Vec<Point> {
    let mut points = Vec::new();
    for (index, compared) in cases.iter().enumerate() {
        if let Some((_, measured)) = compared.timed().find(|(other, _)| *other == name) {
            let speed = Throughput::of(compared.case).at(measured.summary.median);
            points.push(axes.point(index, speed));
        }
    }
    points
}

/// The place of one row of the legend.
struct LegendRow {
    left: f64,
    y: f64,
}

impl LegendRow {
    /// The ends of the short line that shows the row's style.
    fn sample(&self) -> [Point; 2] {
        [
            point(self.left + 12.0, self.y),
            point(self.left + 32.0, self.y),
        ]
    }

    fn label(&self, canvas: &mut Canvas, text: &str) {
        canvas.text(point(self.left + 38.0, self.y), Anchor::Start, INK, text);
    }
}
