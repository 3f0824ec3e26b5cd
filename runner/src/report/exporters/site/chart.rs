//! A chart of a task's times, fastest first, against those of REF and FAST.
//!
//! Coordinates are percentages, so that the chart fits any width.

use crate::ledger::Board;
use crate::report::html::Html;
use crate::report::numbers;

const CAPTION: &str = "Each dot is a student's time, fastest first, on a logarithmic scale.";
/// A published time can be rounded to zero, which has no logarithm.
const SHORTEST_SECONDS: f64 = 1e-9;
/// The share of the times' range that is left free above them, and again below them.
const MARGIN: f64 = 0.08;
/// The axis spans at least this many powers of ten, so that it has some ticks.
const FEWEST_DECADES: f64 = 0.7;
const MOST_TICKS: usize = 6;
/// Above this many students the dots are drawn smaller.
const CROWD: usize = 150;

/// A student or one of the instructor's implementations, with its time.
struct Timed {
    name: String,
    seconds: f64,
    /// The index of its row, by which the site's script has the chart follow the table.
    row: usize,
}

/// The chart for `board`, or nothing if no student has a time.
pub fn render(board: &Board) -> Html {
    let mut students = Vec::new();
    let mut baselines = Vec::new();
    for (index, row) in board.rows.iter().enumerate() {
        let Some(seconds) = row.seconds else {
            continue;
        };
        let timed = Timed {
            name: row.entrant.name(),
            seconds,
            row: index,
        };
        match row.entrant.group() {
            Some(_) => students.push(timed),
            None => baselines.push(timed),
        }
    }
    if students.is_empty() {
        return Html::default();
    }

    let axis = TimeAxis::around(students.iter().chain(&baselines));
    let mut picture = Html::default();
    for seconds in axis.ticks() {
        picture.push(labelled_line(
            &axis.y(seconds),
            "tick",
            &with_unit(seconds),
            "0",
        ));
    }
    picture.push(dots(&students, &axis));
    for baseline in &baselines {
        picture.push(baseline_line(baseline, &axis));
    }

    let mut figure = picture.within("svg", &[("role", "img"), ("aria-label", CAPTION)]);
    figure.push(Html::text(CAPTION).tag("figcaption"));
    figure.tag("figure")
}

/// The vertical axis. Its ends are logarithms of seconds, to base 10.
struct TimeAxis {
    low: f64,
    high: f64,
}

impl TimeAxis {
    fn around<'a>(all: impl Iterator<Item = &'a Timed>) -> Self {
        let mut low = f64::MAX;
        let mut high = f64::MIN;
        for timed in all {
            low = low.min(logarithm(timed.seconds));
            high = high.max(logarithm(timed.seconds));
        }
        let decades = high - low;
        let margin = (decades * MARGIN).max((FEWEST_DECADES - decades) / 2.0);
        Self {
            low: low - margin,
            high: high + margin,
        }
    }

    fn y(&self, seconds: f64) -> String {
        percent(100.0 * (self.high - logarithm(seconds)) / (self.high - self.low))
    }

    /// The round times to mark: 1, 2 and 5 in each decade, or only 1 if those would be too many.
    fn ticks(&self) -> Vec<f64> {
        let fine = self.ticks_at(&[1.0, 2.0, 5.0]);
        if fine.len() <= MOST_TICKS {
            fine
        } else {
            self.ticks_at(&[1.0])
        }
    }

    fn ticks_at(&self, multiples: &[f64]) -> Vec<f64> {
        let mut ticks = Vec::new();
        for power in self.low.floor() as i32..=self.high.ceil() as i32 {
            for multiple in multiples {
                let seconds = multiple * 10_f64.powi(power);
                if (self.low..=self.high).contains(&seconds.log10()) {
                    ticks.push(seconds);
                }
            }
        }
        ticks
    }
}

fn dots(students: &[Timed], axis: &TimeAxis) -> Html {
    let radius = if students.len() > CROWD { "2" } else { "4" };
    let mut dots = Html::default();
    for (index, student) in students.iter().enumerate() {
        let x = percent(100.0 * (index as f64 + 0.5) / students.len() as f64);
        let y = axis.y(student.seconds);
        let tooltip = format!("{}: {} s", student.name, numbers::seconds(student.seconds));
        let title = Html::text(&tooltip).tag("title");
        let row = student.row.to_string();
        let attributes = [("cx", &*x), ("cy", &y), ("r", radius), ("data-row", &row)];
        dots.push(title.within("circle", &attributes));
    }
    dots
}

fn baseline_line(baseline: &Timed, axis: &TimeAxis) -> Html {
    let label = format!("{} {} s", baseline.name, numbers::seconds(baseline.seconds));
    // The dots rise from left to right, so the slow REF's label has room at the left, and the
    // others' at the right.
    let label_x = if baseline.name == "REF" { "0" } else { "100%" };
    let class = baseline.name.to_lowercase();
    labelled_line(&axis.y(baseline.seconds), &class, &label, label_x)
}

/// A horizontal line across the whole chart.
fn labelled_line(y: &str, class: &str, label: &str, label_x: &str) -> Html {
    let mut group = Html::element("line", &[("x2", "100%"), ("y1", y), ("y2", y)]);
    group.push(Html::text(label).within("text", &[("x", label_x), ("y", y)]));
    group.within("g", &[("class", class)])
}

fn logarithm(seconds: f64) -> f64 {
    seconds.max(SHORTEST_SECONDS).log10()
}

fn percent(value: f64) -> String {
    format!("{value:.2}%")
}

/// A tick's time as a whole number of the largest unit that allows it.
fn with_unit(seconds: f64) -> String {
    for (per_second, unit) in [(1.0, "s"), (1e3, "ms"), (1e6, "µs")] {
        // A power of ten can come out a little under itself.
        if seconds * per_second > 0.99 {
            return format!("{:.0} {unit}", seconds * per_second);
        }
    }
    format!("{:.0} ns", seconds * 1e9)
}
