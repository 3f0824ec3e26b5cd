//! How well a submission's rounds pin its time down, and when that is not well enough to place it.

use serde::Serialize;

use super::sampling::LEAST_DIFFERENCE;
use super::{fastest_calls, ranked_time};

/// How often an interval of five rounds or more holds the median that endless rounds would give.
const CONFIDENCE: f64 = 0.9;
/// An interval that spans less than this share of its time gains nothing from more rounds.
const NARROW: f64 = 0.02;

/// Its ends are times that were measured. One made from a deviation would let code that is slow at random reach
/// below any time that it ever had.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

/// How many of `count` rounds can be left out at each end. `None` if even the ends are too little to go by.
fn trimmed(count: usize) -> Option<usize> {
    // The chance that just `below` of them fall under the median, as a logarithm so that it stays in range.
    let (mut chance, mut missed) = (-(count as f64) * 2f64.ln(), 0.0);
    let is_confident = |below: &usize| {
        missed += 2.0 * chance.exp();
        chance += ((count - below) as f64 / (below + 1) as f64).ln();
        missed <= 1.0 - CONFIDENCE
    };
    (0..count).take_while(is_confident).last()
}

impl Interval {
    pub fn of(rounds: &[Vec<f64>]) -> Option<Self> {
        let (median, mut fastest) = (ranked_time(rounds)?, fastest_calls(rounds));
        fastest.sort_by(f64::total_cmp);
        let (low, high) = match trimmed(fastest.len()) {
            Some(trimmed) => (fastest[trimmed], fastest[fastest.len() - 1 - trimmed]),
            None => (
                fastest[0],
                rounds.iter().flatten().copied().fold(median, f64::max),
            ),
        };
        Some(Self {
            low,
            high: high.max(median * (1.0 + LEAST_DIFFERENCE)),
        })
    }

    pub fn is_faster_than(self, other: Self) -> bool {
        self.high < other.low
    }

    /// Whether more rounds of this one could change how it stands to `rival`.
    pub fn is_too_close_to(self, rival: Self) -> bool {
        let is_apart = self.is_faster_than(rival) || rival.is_faster_than(self);
        !is_apart && self.high > self.low * (1.0 + NARROW)
    }
}

#[cfg(test)]
mod tests {
    use super::{Interval, trimmed};

    #[test]
    fn the_ends_are_the_order_statistics_of_the_sign_test() {
        let counts = [1, 4, 5, 7, 8, 11, 13, 20, 100];
        assert_eq!(
            counts.map(trimmed),
            [
                None,
                None,
                Some(0),
                Some(0),
                Some(1),
                Some(2),
                Some(3),
                Some(5),
                Some(41)
            ]
        );
        assert!(trimmed(5000).is_some_and(|trimmed| (2400..2500).contains(&trimmed)));
    }

    #[test]
    fn slow_rounds_never_lower_an_interval() {
        let of = |times: &[f64]| {
            Interval::of(&Vec::from_iter(times.iter().map(|&time| vec![time, 500.0]))).unwrap()
        };
        assert_eq!(
            of(&[10.0, 11.0, 12.0, 90.0, 400.0]),
            Interval {
                low: 10.0,
                high: 400.0
            }
        );
        assert_eq!(
            of(&[1.0, 10.0, 11.0, 12.0, 13.0, 14.0, 15.0, 400.0]),
            Interval {
                low: 10.0,
                high: 15.0
            }
        );
        assert_eq!(
            of(&[10.0]),
            Interval {
                low: 10.0,
                high: 500.0
            },
            "few rounds reach up to the slowest call"
        );
    }
}
