//! From timed calls to one time.

mod ceilings;
mod interval;
mod sampling;
mod split;

pub use ceilings::{Bound, Ceilings, Floor};
pub use interval::Interval;
pub use sampling::{Patience, Summary};
pub use split::{Split, Stretch};

/// Calls in a round: a warm-up, then the timed ones.
pub const CALLS_IN_A_ROUND: usize = 5;

/// How far a time that a worker reads off the device may fall below the runner's own clock, which
/// also counts waking the worker and stopping it.
pub const DEVICE_SLACK: f64 = 2e-3;

/// The seconds of a call on the device. A claim that cannot be true is replaced by the runner's own clock.
pub fn believed(claimed: f64, by_own_clock: f64) -> f64 {
    if claimed > 0.0 && claimed >= by_own_clock - DEVICE_SLACK {
        claimed
    } else {
        by_own_clock
    }
}

/// Each submission gets the `least`, and more while it is too close to a neighbour.
#[derive(Clone, Copy, Debug)]
pub struct Rounds {
    pub least: usize,
    pub most: usize,
}

impl Rounds {
    pub fn exactly(count: usize) -> Self {
        Self {
            least: count,
            most: count,
        }
    }
}

fn fastest_calls(rounds: &[Vec<f64>]) -> Vec<f64> {
    rounds
        .iter()
        .filter_map(|round| round.iter().copied().reduce(f64::min))
        .collect()
}

/// A round counts its fastest call, and a submission the median of its rounds.
pub fn ranked_time(rounds: &[Vec<f64>]) -> Option<f64> {
    Summary::of(&fastest_calls(rounds)).map(|summary| summary.median)
}

#[cfg(test)]
mod tests {
    use super::ranked_time;

    #[test]
    fn the_time_is_the_median_of_each_rounds_fastest_call() {
        assert_eq!(
            ranked_time(&[vec![9.0, 3.0], vec![1.0, 8.0], vec![7.0, 50.0]]),
            Some(3.0)
        );
        assert_eq!(ranked_time(&[vec![2.0], vec![4.0]]), Some(3.0));
        assert_eq!(ranked_time(&[]), None);
    }
}
