//! How long a task's reference takes: refuses one that would take days, and reports on one that takes a while.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::document::Mistake;
use crate::error::Result;
use crate::events::{Event, Observer};
use crate::machine::capacity;
use crate::spec::{Case, Task};

const MINUTE: f64 = 60.0;
const HOUR: f64 = 60.0 * MINUTE;
const DAY: f64 = 24.0 * HOUR;
const YEAR: f64 = 365.0 * DAY;

/// For one call of each case, of which a grading makes up to five. It is counted on one core, so that every machine
/// accepts the same specs.
const MOST_CORE_SECONDS: f64 = 8.0 * HOUR;
/// A reference that is quicker than this goes unmentioned.
const FIRST_REPORT: Duration = Duration::from_secs(10);
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

pub fn require_feasible<'c>(task: &Task, cases: impl IntoIterator<Item = &'c Case>) -> Result<()> {
    let estimates: Vec<_> = cases
        .into_iter()
        .map(|case| (case, case.plan.core_seconds()))
        .collect();
    let total: f64 = estimates.iter().map(|(_, seconds)| seconds).sum();
    match estimates.iter().max_by(|a, b| a.1.total_cmp(&b.1)) {
        Some((longest, _)) if total > MOST_CORE_SECONDS => {
            let message = format!(
                "the reference would take about {} on one core, and the limit is {}; it is longest in the case `{}`",
                roughly(total),
                roughly(MOST_CORE_SECONDS),
                longest.label
            );
            let help = "choose smaller sizes, or give a sum that is repeated an array of its own in the formula";
            Err(task
                .document
                .error(Mistake::new(longest.span.clone(), message).help(help)))
        }
        _ => Ok(()),
    }
}

/// Runs `compute`, which evaluates the reference of `case` for about `calls` calls, and says so while that lasts.
pub fn with_progress<T>(
    case: &Case,
    calls: usize,
    observer: Observer,
    compute: impl FnOnce() -> T,
) -> T {
    let expected = case.plan.core_seconds() * calls as f64 / capacity::cores() as f64;
    let report = |progress: String| {
        observer(Event::Note(&format!(
            "computing the reference for the case `{}`: {progress}",
            case.label
        )));
    };
    if expected >= FIRST_REPORT.as_secs_f64() {
        report(format!("it will take about {}", roughly(expected)));
    }
    let started = Instant::now();
    thread::scope(|threads| {
        let (still_computing, ended) = mpsc::channel::<()>();
        threads.spawn(move || {
            let silence = || started.elapsed().clamp(FIRST_REPORT, LONGEST_SILENCE);
            while ended.recv_timeout(silence()) == Err(RecvTimeoutError::Timeout) {
                let elapsed = started.elapsed().as_secs_f64();
                let outlook = if elapsed < expected {
                    format!(", of about {}", roughly(expected))
                } else {
                    String::new()
                };
                report(format!("{elapsed:.0} seconds so far{outlook}"));
            }
        });
        let computed = compute();
        drop(still_computing);
        computed
    })
}

/// In the largest unit of which there are at least two.
fn roughly(seconds: f64) -> String {
    let units = [
        (YEAR, "years"),
        (DAY, "days"),
        (HOUR, "hours"),
        (MINUTE, "minutes"),
    ];
    let (length, name) = units
        .into_iter()
        .find(|(length, _)| seconds >= 2.0 * length)
        .unwrap_or((1.0, "seconds"));
    format!("{:.0} {name}", seconds / length)
}
