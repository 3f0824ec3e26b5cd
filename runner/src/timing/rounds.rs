//! Rounds, and the one time that a submission gets from them.
//!
//! A round is a warm-up and a few timed calls, in a process of its own.

use super::summary::SampleSummary;

/// The number of calls in a round, the warm-up included.
pub const CALLS_IN_A_ROUND: usize = 5;

/// How many rounds a submission gets.
#[derive(Clone, Copy, Debug)]
pub struct Rounds {
    /// Every submission that passes gets this many.
    pub least: usize,
    /// One that is too close to a neighbour gets more, up to this many.
    pub most: usize,
}

impl Rounds {
    /// The same number of rounds for every submission.
    pub fn exactly(count: usize) -> Self {
        Self {
            least: count,
            most: count,
        }
    }
}

/// The seconds by which a submission is ranked: the median, over its rounds, of each round's
/// fastest call. `rounds` holds the timed calls without the warm-ups.
pub fn ranked_time(rounds: &[Vec<f64>]) -> Option<f64> {
    Some(SampleSummary::of(&fastest_calls(rounds))?.median)
}

/// The seconds of the fastest call of each round that has any.
pub(super) fn fastest_calls(rounds: &[Vec<f64>]) -> Vec<f64> {
    rounds
        .iter()
        .filter_map(|round| round.iter().copied().reduce(f64::min))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::ranked_time;

    #[test]
    fn the_time_is_the_median_of_each_rounds_fastest_call() {
        let rounds = [vec![9.0, 3.0], vec![1.0, 8.0], vec![7.0, 50.0]];
        assert_eq!(ranked_time(&rounds), Some(3.0));
        assert_eq!(ranked_time(&[vec![2.0], vec![4.0]]), Some(3.0));
        assert_eq!(ranked_time(&[]), None);
    }
}
