//! Looks for two times of which a formula pays more for the longer. This is pure.

use super::points::rounded_points;
use super::speed::{ComparedTimes, SpeedFormula};

/// The times that are tried run from a tenth of a microsecond to some hours.
const SHORTEST_SECONDS: f64 = 1e-7;
const DECADES: i32 = 11;
const TIMES_IN_A_DECADE: i32 = 100;
/// A threshold is also tried at these multiples, so that no narrow step is passed over.
const AROUND_A_THRESHOLD: [f64; 3] = [1.0 - 1e-6, 1.0, 1.0 + 1e-6];

/// The times of others under which a formula is tried. REF is always slower than FAST.
const RIVALS: [Rivals; 4] = [
    Rivals::new(0.1, 0.01, 0.02),
    Rivals::new(0.011, 0.01, 0.005),
    Rivals::new(1e-2, 1e-4, 1e-4),
    Rivals::new(3.0, 1.0, 0.7),
];

#[derive(Clone, Copy)]
struct Rivals {
    reference: f64,
    fast: f64,
    best: f64,
}

impl Rivals {
    const fn new(reference: f64, fast: f64, best: f64) -> Self {
        Self {
            reference,
            fast,
            best,
        }
    }
}

/// A time, and what a formula pays for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PaidTime {
    pub seconds: f64,
    pub points: f64,
}

/// An example in which a formula pays more for being slower.
#[derive(Debug, PartialEq)]
pub struct RewardForSlowness {
    /// The shorter time, and what it earns.
    pub faster: PaidTime,
    /// The longer time, and what it earns.
    pub slower: PaidTime,
    /// The times of `ref`, `fast` and `best` in the example.
    pub others: ComparedTimes,
}

impl SpeedFormula {
    /// An example in which the formula pays more for being slower, if there is one.
    pub fn reward_for_slowness(&self) -> Option<RewardForSlowness> {
        RIVALS.into_iter().find_map(|it| self.largest_reward(it))
    }

    /// The largest gain from one time to the next longer one that is tried.
    fn largest_reward(&self, rivals: Rivals) -> Option<RewardForSlowness> {
        let Rivals {
            reference,
            fast,
            best,
        } = rivals;
        let mut earnings = Vec::new();
        for seconds in self.times_to_try(rivals) {
            let points = rounded_points(self.value(seconds, reference, fast, best));
            earnings.push(PaidTime { seconds, points });
        }

        let gain = |pair: &[PaidTime]| pair[1].points - pair[0].points;
        let pair = earnings
            .windows(2)
            .filter(|pair| gain(pair) > 0.0)
            .max_by(|one, other| gain(one).total_cmp(&gain(other)))?;
        Some(RewardForSlowness {
            faster: pair[0],
            slower: pair[1],
            others: ComparedTimes {
                reference: Some(reference),
                fast: Some(fast),
                best: Some(best),
            },
        })
    }

    /// In ascending order: a logarithmic scale, and each time that could be a threshold.
    fn times_to_try(&self, rivals: Rivals) -> Vec<f64> {
        let mut times = Vec::new();
        for step in 0..=DECADES * TIMES_IN_A_DECADE {
            let decades = f64::from(step) / f64::from(TIMES_IN_A_DECADE);
            times.push(SHORTEST_SECONDS * 10f64.powf(decades));
        }
        for number in self.formula.numbers().into_iter().chain([1.0]) {
            for unit in [1.0, rivals.reference, rivals.fast, rivals.best] {
                times.extend(AROUND_A_THRESHOLD.map(|factor| factor * number * unit));
            }
        }
        times.retain(|&seconds| seconds >= SHORTEST_SECONDS && seconds.is_finite());
        times.sort_by(f64::total_cmp);
        times
    }
}
