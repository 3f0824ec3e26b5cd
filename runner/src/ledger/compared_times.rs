//! The times of REF, of FAST and of each group's fastest, which formulas for speed name.

use std::collections::BTreeMap;

use super::outcome::StoredOutcome;
use super::scorecard::TimesByBenchmark;
use crate::course::Entrant;
use crate::spec::{ComparedTime, Rubric};

/// The times at each benchmark that students' times are compared with.
#[derive(Clone, Debug, Default)]
pub struct ClassTimes {
    baselines: TimesByBenchmark,
    /// It has only `best`, for each group.
    groups: BTreeMap<String, TimesByBenchmark>,
}

impl ClassTimes {
    /// Takes in the times of an `outcome` of the entrant's that counts.
    pub fn add(&mut self, entrant: &Entrant, outcome: &StoredOutcome, rubric: &Rubric) {
        let (times, time) = match (entrant.baseline(), entrant.group()) {
            (Some(baseline), _) => (&mut self.baselines, baseline),
            (None, Some(group)) => (
                self.groups.entry(group.into()).or_default(),
                ComparedTime::Best,
            ),
            (None, None) => return,
        };
        for benchmark in &rubric.benchmarks {
            if let Some(seconds) = outcome.seconds_at(benchmark) {
                let at_benchmark = times.entry(benchmark.label.clone()).or_default();
                at_benchmark.add(time, seconds);
            }
        }
    }

    /// Whether REF or FAST has a time, whichever `baseline` is.
    pub fn has(&self, baseline: ComparedTime) -> bool {
        let mut times = self.baselines.values();
        times.any(|times| times.get(baseline).is_some())
    }

    /// The times for a student of `group`. With no group, `best` is not known.
    pub fn for_group(&self, group: Option<&str>, rubric: &Rubric) -> TimesByBenchmark {
        let mut times = self.baselines.clone();
        let Some(group) = group else {
            return times;
        };
        let of_group = self.groups.get(group);
        for benchmark in &rubric.benchmarks {
            let best = of_group.and_then(|it| it.get(&benchmark.label)?.best);
            // Where nobody else has a time, any time is the best.
            let at_benchmark = times.entry(benchmark.label.clone()).or_default();
            at_benchmark.best = Some(best.unwrap_or(f64::INFINITY));
        }
        times
    }
}
