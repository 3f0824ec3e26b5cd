//! A comparison as an SVG file: lines over a sweep of sizes, and otherwise bars for each case.

mod bars;
mod canvas;
mod lines;
mod series;

use super::labels::title;
use crate::comparison::{CaseComparison, Comparison};
use canvas::{Canvas, TOP};

const FEWEST_CASES_FOR_LINES: usize = 3;

/// The text of the SVG file.
pub fn render(comparison: &Comparison) -> String {
    let mut canvas = Canvas::default();
    let mut height = TOP;
    if is_sweep(&comparison.cases) {
        height = lines::draw(&mut canvas, comparison);
    } else {
        for compared in &comparison.cases {
            height = bars::draw(&mut canvas, comparison, compared, height);
        }
    }
    canvas.into_svg(&title(comparison), height)
}

/// Whether there are enough cases for a line, and they differ in their sizes alone.
fn is_sweep(cases: &[CaseComparison]) -> bool {
    if cases.len() < FEWEST_CASES_FOR_LINES {
        return false;
    }
    let first = cases[0].case;
    cases
        .iter()
        .all(|other| other.case.name == first.name && other.case.element == first.element)
}
