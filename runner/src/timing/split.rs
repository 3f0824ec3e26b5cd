//! Where the time of a call goes that starts and ends on the host.

use serde::{Deserialize, Serialize};

const NANOSECONDS_IN_A_SECOND: f64 = 1e9;

/// The time during which one activity went on. `glue/tracer.cpp` writes these.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct TracedSpan {
    /// What went on.
    pub activity: Activity,
    /// When it began, in nanoseconds of a clock that all spans share.
    pub start: u64,
    /// When it ended, on the same clock.
    pub end: u64,
}

/// Something that the tracer times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    /// The whole call of the submission.
    Call,
    /// A copy to, from or within the device.
    Copy,
    /// A kernel.
    Kernel,
}

/// The parts of one call's time, in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Split {
    /// The time during which the GPU did nothing.
    pub host: f64,
    /// The time during which a copy ran.
    pub copies: f64,
    /// The time during which a kernel ran.
    pub kernels: f64,
    /// The time during which both a copy and a kernel ran, which counts towards each of them.
    pub overlap: f64,
}

impl Split {
    /// The split of the last call among `spans`, if there is one.
    pub fn of(spans: &[TracedSpan]) -> Option<Self> {
        let call = spans.iter().rfind(|span| span.activity == Activity::Call)?;
        let mut sorted = spans.to_vec();
        sorted.sort_by_key(|span| span.start);
        let covered_by = |activities: &[Activity]| nanoseconds_covered(call, &sorted, activities);

        let whole = covered_by(&[Activity::Call]);
        let copies = covered_by(&[Activity::Copy]);
        let kernels = covered_by(&[Activity::Kernel]);
        let busy = covered_by(&[Activity::Copy, Activity::Kernel]);
        Some(Self {
            host: (whole - busy) / NANOSECONDS_IN_A_SECOND,
            copies: copies / NANOSECONDS_IN_A_SECOND,
            kernels: kernels / NANOSECONDS_IN_A_SECOND,
            overlap: (copies + kernels - busy) / NANOSECONDS_IN_A_SECOND,
        })
    }

    /// The seconds of the whole call.
    pub fn whole(&self) -> f64 {
        self.host + self.copies + self.kernels - self.overlap
    }
}

/// For how long during `call` at least one of `activities` went on. `spans` must be in the order of
/// their starts.
fn nanoseconds_covered(call: &TracedSpan, spans: &[TracedSpan], activities: &[Activity]) -> f64 {
    let mut counted_until = call.start;
    let mut total = 0;
    for span in spans {
        if !activities.contains(&span.activity) {
            continue;
        }
        let start = span.start.max(counted_until);
        let end = span.end.min(call.end);
        total += end.saturating_sub(start);
        counted_until = counted_until.max(end);
    }
    total as f64
}

#[cfg(test)]
mod tests {
    use super::Activity::{Call, Copy, Kernel};
    use super::{Activity, Split, TracedSpan};

    fn span(activity: Activity, start_second: u64, end_second: u64) -> TracedSpan {
        TracedSpan {
            activity,
            start: start_second * 1_000_000_000,
            end: end_second * 1_000_000_000,
        }
    }

    #[test]
    fn work_that_overlaps_or_lies_outside_the_call_is_not_counted_twice() {
        let spans = [
            span(Kernel, 0, 5),
            span(Copy, 30, 50),
            span(Copy, 20, 40),
            span(Kernel, 45, 60),
            span(Copy, 90, 120),
            span(Call, 10, 100),
        ];
        let split = Split {
            host: 40.0,
            copies: 40.0,
            kernels: 15.0,
            overlap: 5.0,
        };
        assert_eq!(Split::of(&spans), Some(split));
        assert_eq!(split.whole(), 90.0);
    }

    #[test]
    fn there_is_no_split_without_a_call() {
        assert_eq!(Split::of(&[span(Kernel, 0, 5)]), None);
    }
}
