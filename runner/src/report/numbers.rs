//! Times, scores, dates and counts, written the same way in every report.

use jiff::Timestamp;

use crate::spec::Task;
use crate::timing::Interval;

/// What a table shows in a cell that has no value.
pub const NO_VALUE: &str = "-";

/// A time in seconds, with four decimals or as many as three significant digits take.
pub fn seconds(seconds: f64) -> String {
    let decimals = (2.0 - seconds.log10().floor()).clamp(4.0, 9.0) as usize;
    format!("{seconds:.decimals$}")
}

/// A number to four significant digits.
pub fn figure(value: f64) -> String {
    let decimals = if value > 0.0 {
        (3.0 - value.log10().floor()).clamp(0.0, 6.0) as usize
    } else {
        0
    };
    format!("{value:.decimals$}")
}

/// A size on disk or of a download, as in `127 MB`.
pub fn bytes(bytes: u64) -> String {
    let bytes = bytes as f64;
    if bytes >= 999.5e6 {
        format!("{:.1} GB", bytes / 1e9)
    } else if bytes >= 999.5e3 {
        format!("{:.0} MB", bytes / 1e6)
    } else {
        format!("{:.0} kB", (bytes / 1e3).ceil())
    }
}

/// A time with its unit, as in `1.250 ms`.
pub fn duration(seconds: f64) -> String {
    let milliseconds = seconds * 1e3;
    if seconds >= 1.0 {
        format!("{} s", figure(seconds))
    } else if milliseconds >= 1.0 {
        format!("{} ms", figure(milliseconds))
    } else {
        format!("{} µs", figure(seconds * 1e6))
    }
}

/// The two ends of a time's interval, as in `0.0304 to 0.0462`.
pub fn interval(interval: Interval) -> String {
    format!("{} to {}", seconds(interval.low), seconds(interval.high))
}

/// A score with at most two decimals. A task's weight can make it fractional.
pub fn score(score: f64) -> String {
    ((score * 100.0).round() / 100.0).to_string()
}

/// A Rank or a position, or a dash for an entry that has none.
pub fn place(place: Option<u32>) -> String {
    match place {
        Some(place) => place.to_string(),
        None => NO_VALUE.into(),
    }
}

/// A date and a time of day, to the minute, in UTC.
pub fn date_time(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

/// A count with its noun, as in `1 task` and `2 tasks`.
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

/// The sizes of a task's benchmark, as in `8192x16384`.
pub fn benchmark_size(task: &Task) -> String {
    let sizes: Vec<&str> = task
        .bench
        .shown_sizes
        .values()
        .map(String::as_str)
        .collect();
    sizes.join("x")
}
