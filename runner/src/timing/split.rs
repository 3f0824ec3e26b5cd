//! Where the time of a host-to-host call goes.

use serde::{Deserialize, Serialize};

/// In nanoseconds of one clock. glue/tracer.cpp writes these.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Stretch {
    pub activity: Activity,
    pub start: u64,
    pub end: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    Call,
    Copy,
    Kernel,
}

/// In seconds. The first three, less the overlap, make the whole call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Split {
    /// While the GPU did nothing.
    pub host: f64,
    pub copies: f64,
    pub kernels: f64,
    /// While a copy and a kernel both ran.
    pub overlap: f64,
}

impl Split {
    pub fn of(stretches: &[Stretch]) -> Option<Self> {
        let call = stretches
            .iter()
            .rfind(|stretch| stretch.activity == Activity::Call)?;
        let mut sorted = stretches.to_vec();
        sorted.sort_by_key(|stretch| stretch.start);
        let covered = |activities: &[Activity]| {
            let (mut reached, mut total) = (call.start, 0);
            for stretch in sorted
                .iter()
                .filter(|stretch| activities.contains(&stretch.activity))
            {
                let end = stretch.end.min(call.end);
                total += end.saturating_sub(stretch.start.max(reached));
                reached = reached.max(end);
            }
            total as f64
        };
        let [whole, copies, kernels] =
            [Activity::Call, Activity::Copy, Activity::Kernel].map(|one| covered(&[one]));
        let busy = covered(&[Activity::Copy, Activity::Kernel]);
        let [host, copies, kernels, overlap] =
            [whole - busy, copies, kernels, copies + kernels - busy].map(|it| it / 1e9);
        Some(Self {
            host,
            copies,
            kernels,
            overlap,
        })
    }

    pub fn whole(&self) -> f64 {
        self.host + self.copies + self.kernels - self.overlap
    }
}

#[cfg(test)]
mod tests {
    use super::Activity::{Call, Copy, Kernel};
    use super::{Split, Stretch};

    #[test]
    fn work_that_overlaps_or_lies_outside_the_call_is_not_counted_twice() {
        let seen = [
            (Kernel, 0, 5),
            (Copy, 30, 50),
            (Copy, 20, 40),
            (Kernel, 45, 60),
            (Copy, 90, 120),
            (Call, 10, 100),
        ];
        let seen = seen.map(|(activity, start, end)| Stretch {
            activity,
            start: start * 1_000_000_000,
            end: end * 1_000_000_000,
        });
        let split = Split::of(&seen).unwrap();
        assert_eq!(
            (split, split.whole()),
            (
                Split {
                    host: 40.0,
                    copies: 40.0,
                    kernels: 15.0,
                    overlap: 5.0
                },
                90.0
            )
        );
        assert_eq!(Split::of(&seen[..5]), None);
    }
}
