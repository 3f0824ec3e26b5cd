//! One case as a bar for each implementation, whose length is its speed.

use super::canvas::{Anchor, Canvas, FAINT, INK, MARGIN, WIDTH, point};
use super::series;
use crate::comparison::{CaseComparison, Comparison};
use crate::report::bench::labels::{Throughput, case_name};
use crate::report::numbers::{duration, figure};

const ROW_HEIGHT: f64 = 24.0;
/// Where the longest bar ends. The speeds and the times stand to the right of it.
const BARS_END: f64 = WIDTH - 190.0;
const SPEEDS_END: f64 = BARS_END + 104.0;
const TIMES_END: f64 = WIDTH - MARGIN;

/// Draws the bars of `compared` from `top` down, and returns where the next case starts.
pub fn draw(
    canvas: &mut Canvas,
    comparison: &Comparison,
    compared: &CaseComparison,
    top: f64,
) -> f64 {
    let throughput = Throughput::of(compared.case);
    let unit = throughput.unit;
    let left = 2.0 * MARGIN + series::label_width(comparison);
    let highest_speed = series::highest_speed(compared);
    let x_of = |speed: f64| left + (BARS_END - left) * speed / highest_speed;
    // The case's name and the ceiling's label take the first rows.
    let y_of = |row: usize| top + ROW_HEIGHT * (row as f64 + 2.0) - 6.0;

    canvas.text(
        point(MARGIN, top + 4.0),
        Anchor::Start,
        INK,
        case_name(compared.case),
    );
    for (index, row) in compared.rows.iter().enumerate() {
        let y = y_of(index);
        canvas.text(
            point(left - 8.0, y),
            Anchor::End,
            INK,
            &series::label(row.name),
        );
        let seconds = match &row.measured {
            Ok(measured) => measured.summary.median,
            Err(verdict) => {
                canvas.text(point(left, y), Anchor::Start, FAINT, verdict.label());
                continue;
            }
        };
        let speed = throughput.at(seconds);
        let bar = [point(left, y), point(x_of(speed), y)];
        let colour = series::colour(comparison, row.name);
        canvas.line(&bar, colour, &[("stroke-width", "16")]);

        let speed = format!("{} {unit}", figure(speed));
        canvas.text(point(SPEEDS_END, y), Anchor::End, INK, &speed);
        canvas.text(point(TIMES_END, y), Anchor::End, FAINT, &duration(seconds));
    }

    let bottom = y_of(compared.rows.len()) - ROW_HEIGHT / 2.0;
    if let Some(ceiling) = series::ceiling(compared) {
        let x = x_of(ceiling.speed);
        let label = format!(
            "{} ceiling, {} {unit}",
            ceiling.bound,
            figure(ceiling.speed)
        );
        canvas.dashed_line(&[point(x, top + 28.0), point(x, bottom)]);
        canvas.text(point(x, top + 20.0), Anchor::Middle, FAINT, &label);
    }
    bottom + MARGIN
}
