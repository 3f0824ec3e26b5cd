//! How well a submission's rounds pin its time down, and when that is not well enough to place it.
//!
//! The interval is the sign test's confidence interval for a median. Each round falls below the
//! true median with a chance of one half, whatever the distribution of the times. So the number
//! that do is binomial, and that says how many rounds can be left out at each end.

use serde::Serialize;

use super::rounds::{fastest_calls, ranked_time};
use super::summary::LEAST_DIFFERENCE;

/// How often an interval of five rounds or more holds the median that endless rounds would give.
const CONFIDENCE: f64 = 0.9;
/// An interval that spans less than this share of its time gains nothing from more rounds.
const NARROW: f64 = 0.02;

/// A confidence interval for a submission's time.
///
/// Its ends lie among the times that were measured. An interval made from a standard deviation would let code
/// that is slow at random reach below any time that it ever had.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    /// The lower end, in seconds.
    pub low: f64,
    /// The upper end, in seconds.
    pub high: f64,
}

impl Interval {
    /// The interval of the time that these rounds give, if they hold any call.
    pub fn of(rounds: &[Vec<f64>]) -> Option<Self> {
        let median = ranked_time(rounds)?;
        let mut fastest = fastest_calls(rounds);
        fastest.sort_by(f64::total_cmp);
        let mut interval = match rounds_to_trim(fastest.len()) {
            Some(trimmed) => Self {
                low: fastest[trimmed],
                high: fastest[fastest.len() - 1 - trimmed],
            },
            // With so few rounds, the interval reaches up to the slowest call of all.
            None => Self {
                low: fastest[0],
                high: rounds.iter().flatten().copied().fold(median, f64::max),
            },
        };
        interval.high = interval.high.max(median * (1.0 + LEAST_DIFFERENCE));
        Some(interval)
    }

    /// Whether this interval lies wholly below `other`.
    pub fn is_faster_than(self, other: Self) -> bool {
        self.high < other.low
    }

    /// Whether more rounds of this submission could change how it stands to `rival`.
    pub fn is_too_close_to(self, rival: Self) -> bool {
        let is_apart = self.is_faster_than(rival) || rival.is_faster_than(self);
        let is_wide = self.high > self.low * (1.0 + NARROW);
        !is_apart && is_wide
    }
}

/// How many of `count` rounds can be left out at each end. It returns `None` if even the fastest
/// and the slowest round would miss the median too often.
fn rounds_to_trim(count: usize) -> Option<usize> {
    // The chance that exactly `below` rounds fall under the median. It is kept as a logarithm, so
    // that it stays in range.
    let mut log_chance = -(count as f64) * 2f64.ln();
    let mut chance_of_missing = 0.0;
    let mut trimmed = None;
    for below in 0..count {
        // The interval can miss the median on either side.
        chance_of_missing += 2.0 * log_chance.exp();
        if chance_of_missing > 1.0 - CONFIDENCE {
            break;
        }
        trimmed = Some(below);
        log_chance += ((count - below) as f64 / (below + 1) as f64).ln();
    }
    trimmed
}

#[cfg(test)]
mod tests {
    use super::{Interval, rounds_to_trim};

    #[test]
    fn the_ends_are_the_order_statistics_of_the_sign_test() {
        for (count, trimmed) in [
            (1, None),
            (4, None),
            (5, Some(0)),
            (7, Some(0)),
            (8, Some(1)),
            (11, Some(2)),
            (13, Some(3)),
            (20, Some(5)),
            (100, Some(41)),
            (5000, Some(2441)),
        ] {
            assert_eq!(rounds_to_trim(count), trimmed, "{count}");
        }
    }

    #[test]
    fn slow_rounds_never_lower_an_interval() {
        const SLOWEST_CALL: f64 = 500.0;
        for (fastest_calls, high) in [
            (vec![10.0, 11.0, 12.0, 90.0, 400.0], 400.0),
            (vec![1.0, 10.0, 11.0, 12.0, 13.0, 14.0, 15.0, 400.0], 15.0),
            (vec![10.0], SLOWEST_CALL),
        ] {
            let round_of = |fastest| vec![fastest, SLOWEST_CALL];
            let rounds: Vec<Vec<f64>> = fastest_calls.into_iter().map(round_of).collect();
            assert_eq!(Interval::of(&rounds), Some(Interval { low: 10.0, high }));
        }
    }
}
