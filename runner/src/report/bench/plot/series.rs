//! What both kinds of plot draw: each implementation's colour and label, and each case's ceiling.

use super::canvas::CHARACTER_WIDTH;
use crate::comparison::{CaseComparison, Comparison};
use crate::report::bench::labels::{Throughput, bound_name};

const LONGEST_LABEL: usize = 30;
/// Okabe and Ito's palette, whose colours the colour-blind can tell apart.
const COLOURS: [&str; 7] = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000",
];

/// The colour that the implementation of this name has in every case.
pub fn colour(comparison: &Comparison, name: &str) -> &'static str {
    let before = comparison
        .implementations
        .iter()
        .take_while(|checked| checked.name != name);
    COLOURS[before.count() % COLOURS.len()]
}

/// An implementation's name, or the end of it if it is long, since a path's end says most.
pub fn label(name: &str) -> String {
    let length = name.chars().count();
    if length <= LONGEST_LABEL {
        return name.into();
    }
    let end: String = name.chars().skip(length - (LONGEST_LABEL - 1)).collect();
    format!("…{end}")
}

/// The width of the longest implementation's label.
pub fn label_width(comparison: &Comparison) -> f64 {
    let lengths = comparison
        .implementations
        .iter()
        .map(|checked| label(checked.name).chars().count());
    CHARACTER_WIDTH * lengths.max().unwrap_or(0) as f64
}

/// The highest speed that the hardware allows in one case.
pub struct Ceiling {
    /// In the unit of the case's [`Throughput`].
    pub speed: f64,
    /// The resource that sets it, such as `memory`.
    pub bound: &'static str,
}

/// A case's ceiling, if any implementation was timed in it.
pub fn ceiling(compared: &CaseComparison) -> Option<Ceiling> {
    let (_, measured) = compared.timed().next()?;
    Some(Ceiling {
        speed: Throughput::of(compared.case).at(measured.floor.seconds),
        bound: bound_name(measured.floor.bound),
    })
}

/// The highest speed that a plot of this case must show. It is never zero.
pub fn highest_speed(compared: &CaseComparison) -> f64 {
    let throughput = Throughput::of(compared.case);
    let mut highest = f64::MIN_POSITIVE;
    for (_, measured) in compared.timed() {
        let seconds = measured.summary.median.min(measured.floor.seconds);
        highest = highest.max(throughput.at(seconds));
    }
    highest
}
