//! A task's times, fastest first, against REF and FAST. Places are percentages, so that it fits any width.

use crate::ledger::Board;
use crate::report::html::Html;
use crate::report::seconds;

/// A published time can be rounded to zero, which has no logarithm.
const SHORTEST: f64 = 1e-9;
const MOST_TICKS: usize = 6;

fn percent(value: f64) -> String {
    format!("{value:.2}%")
}

pub fn chart(board: &Board) -> Html {
    let timed = board
        .rows
        .iter()
        .filter_map(|row| Some((&row.entrant, row.seconds?)));
    let (students, kernels): (Vec<_>, Vec<_>) = timed
        .clone()
        .partition(|(entrant, _)| entrant.group().is_some());
    if students.is_empty() {
        return Html::default();
    }
    let logarithm = |time: f64| time.max(SHORTEST).log10();
    let range = |(low, high): (f64, f64), time: f64| (low.min(time), high.max(time));
    let (low, high) = timed
        .map(|(_, time)| logarithm(time))
        .fold((f64::MAX, f64::MIN), range);
    let margin = ((high - low) * 0.08).max((0.7 - (high - low)) / 2.0);
    let (low, high) = (low - margin, high + margin);
    let height = |time: f64| percent(100.0 * (high - logarithm(time)) / (high - low));
    let level = |time: f64, class: &str, label: &str, x: &str| {
        let y = height(time);
        let line = Html::default().within("line", &[("x2", "100%"), ("y1", &y), ("y2", &y)]);
        let label = Html::text(label).within("text", &[("x", x), ("y", &y)]);
        Html::from_iter([line, label]).within("g", &[("class", class)])
    };

    let decades = || low.floor() as i32..=high.ceil() as i32;
    let ticks = |steps: &[f64]| {
        let all =
            decades().flat_map(|power| steps.iter().map(move |step| step * 10_f64.powi(power)));
        Vec::from_iter(all.filter(|&time| (low..=high).contains(&time.log10())))
    };
    let ticks = Some(ticks(&[1.0, 2.0, 5.0]))
        .filter(|all| all.len() <= MOST_TICKS)
        .unwrap_or_else(|| ticks(&[1.0]));
    let grid = ticks
        .into_iter()
        .map(|time| level(time, "tick", &with_unit(time), "0"));
    let marks = kernels.iter().map(|(entrant, time)| {
        let name = entrant.name();
        // The fastest are at the left and the slowest at the right, so each label goes where the dots are not.
        level(
            *time,
            &name.to_lowercase(),
            &format!("{name} {} s", seconds(*time)),
            if name == "REF" { "0" } else { "100%" },
        )
    });
    let radius = if students.len() > 150 { "2" } else { "4" };
    let dots = students.iter().enumerate().map(|(at, (entrant, time))| {
        let x = percent(100.0 * (at as f64 + 0.5) / students.len() as f64);
        let title = Html::text(&format!("{}: {} s", entrant.name(), seconds(*time))).tag("title");
        title.within(
            "circle",
            &[("cx", &x), ("cy", &height(*time)), ("r", radius)],
        )
    });
    let caption = "Each dot is a student's time, fastest first, on a logarithmic scale.";
    let picture = Html::from_iter(grid.chain(dots).chain(marks))
        .within("svg", &[("role", "img"), ("aria-label", caption)]);
    Html::from_iter([picture, Html::text(caption).tag("figcaption")]).tag("figure")
}

fn with_unit(time: f64) -> String {
    let units = [(1.0, "s"), (1e3, "ms"), (1e6, "µs")];
    let (scale, unit) = units
        .into_iter()
        .find(|(scale, _)| time * scale > 0.99)
        .unwrap_or((1e9, "ns"));
    format!("{:.0} {unit}", time * scale)
}
