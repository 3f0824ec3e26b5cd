//! How long a task's reference takes: one that would take days is refused, and one that takes a
//! while reports its progress.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::document::SpannedError;
use crate::error::Result;
use crate::events::{Event, Observer};
use crate::machine::capacity;
use crate::spec::{Case, Task};

const MINUTE: f64 = 60.0;
const HOUR: f64 = 60.0 * MINUTE;
const DAY: f64 = 24.0 * HOUR;
const YEAR: f64 = 365.0 * DAY;

/// The limit for one call of each case, of which a grading makes up to five. It is counted on one
/// core, so that every machine accepts the same specs.
const MOST_CORE_SECONDS: f64 = 8.0 * HOUR;
/// A reference that is quicker than this goes unmentioned.
const FIRST_REPORT: Duration = Duration::from_secs(10);
/// Reports come further and further apart, up to this.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

/// Refuses a spec whose reference would take too long for these cases together.
pub fn require_feasible<'c>(task: &Task, cases: impl IntoIterator<Item = &'c Case>) -> Result<()> {
    let mut total = 0.0;
    let mut longest_seconds = 0.0;
    let mut longest_case = None;
    for case in cases {
        let seconds = case.core_seconds();
        total += seconds;
        if seconds >= longest_seconds {
            longest_seconds = seconds;
            longest_case = Some(case);
        }
    }
    match longest_case {
        Some(case) if total > MOST_CORE_SECONDS => Err(task.document.error(too_long(total, case))),
        _ => Ok(()),
    }
}

fn too_long(core_seconds: f64, longest: &Case) -> SpannedError {
    let message = format!(
        "the reference would take about {} on one core, and the limit is {}; it is longest in the \
         case `{}`",
        roughly(core_seconds),
        roughly(MOST_CORE_SECONDS),
        longest.label
    );
    SpannedError::new(longest.span.clone(), message).help(
        "choose smaller sizes, or give a sum that is repeated an array of its own in the formula",
    )
}

/// Runs `compute`, which evaluates the reference of `case` for about `calls` calls, and reports
/// progress while that lasts.
pub fn with_progress<T>(
    case: &Case,
    calls: usize,
    observer: Observer,
    compute: impl FnOnce() -> T,
) -> T {
    let progress = ReferenceProgress {
        case,
        expected_seconds: case.core_seconds() * calls as f64 / capacity::cores() as f64,
        observer,
    };
    progress.report_estimate();
    thread::scope(|threads| {
        let (still_computing, ended) = mpsc::channel();
        threads.spawn(move || progress.report_until(&ended));
        let computed = compute();
        drop(still_computing);
        computed
    })
}

/// Tells the user how far the reference of one case has come.
struct ReferenceProgress<'a> {
    case: &'a Case,
    expected_seconds: f64,
    observer: Observer<'a>,
}

impl ReferenceProgress<'_> {
    fn report_estimate(&self) {
        if self.expected_seconds >= FIRST_REPORT.as_secs_f64() {
            let expected = roughly(self.expected_seconds);
            self.report(&format!("it will take about {expected}"));
        }
    }

    /// Reports now and then, until the sender of `ended` is dropped.
    fn report_until(&self, ended: &Receiver<()>) {
        let started = Instant::now();
        loop {
            let silence = started.elapsed().clamp(FIRST_REPORT, LONGEST_SILENCE);
            if ended.recv_timeout(silence) != Err(RecvTimeoutError::Timeout) {
                return;
            }
            let elapsed = started.elapsed().as_secs_f64();
            let mut progress = format!("{elapsed:.0} seconds so far");
            if elapsed < self.expected_seconds {
                progress += &format!(", of about {}", roughly(self.expected_seconds));
            }
            self.report(&progress);
        }
    }

    fn report(&self, progress: &str) {
        let label = &self.case.label;
        let note = format!("computing the reference for the case `{label}`: {progress}");
        (self.observer)(Event::Note(&note));
    }
}

/// A duration in the largest unit of which it has at least two.
fn roughly(seconds: f64) -> String {
    for (length, name) in [
        (YEAR, "years"),
        (DAY, "days"),
        (HOUR, "hours"),
        (MINUTE, "minutes"),
    ] {
        if seconds >= 2.0 * length {
            return format!("{:.0} {name}", seconds / length);
        }
    }
    format!("{seconds:.0} seconds")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_is_told_in_a_unit_of_which_it_has_two() {
        for (seconds, words) in [
            (119.0, "119 seconds"),
            (120.0, "2 minutes"),
            (47.0 * HOUR, "47 hours"),
            (3.2 * YEAR, "3 years"),
        ] {
            assert_eq!(roughly(seconds), words);
        }
    }
}
