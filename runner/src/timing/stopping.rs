//! Decides when `runner bench` has enough samples of a call.

use super::summary::SampleSummary;

/// A steady time is believed only after this long, which a GPU's clock takes to follow a new load.
const LEAST_SECONDS: f64 = 0.5;
/// A steady time is believed only after this many samples.
const LEAST_SAMPLES: usize = 10;
/// This many samples are taken however long that takes, since fewer show no spread.
const SAMPLES_FOR_A_SPREAD: usize = 3;
/// A call of a few nanoseconds would otherwise fill the memory with samples.
const MOST_SAMPLES: usize = 50_000;
/// A batch of samples should take about this long.
const BATCH_SECONDS: f64 = 0.05;
/// So many samples fit in one reply of a worker's.
const LARGEST_BATCH: usize = 1000;

/// When sampling stops.
#[derive(Clone, Copy, Debug)]
pub struct StoppingCriterion {
    /// It stops once [`SampleSummary::noise`] is below this.
    pub noise: f64,
    /// It stops after this many seconds, whatever the noise.
    pub seconds: f64,
}

impl StoppingCriterion {
    /// How many samples to take next, after `spent` seconds on `samples`. It returns `None` if
    /// there are enough.
    pub fn next_batch(&self, samples: &[f64], spent: f64) -> Option<usize> {
        if samples.len() < SAMPLES_FOR_A_SPREAD {
            return Some(1);
        }
        if spent >= self.seconds || samples.len() >= MOST_SAMPLES || self.is_steady(samples, spent)
        {
            return None;
        }
        let count = BATCH_SECONDS * samples.len() as f64 / spent;
        Some((count as usize).clamp(1, LARGEST_BATCH))
    }

    fn is_steady(&self, samples: &[f64], spent: f64) -> bool {
        spent >= LEAST_SECONDS
            && samples.len() >= LEAST_SAMPLES
            && SampleSummary::of(samples).is_some_and(|summary| summary.noise < self.noise)
    }
}

#[cfg(test)]
mod tests {
    use super::StoppingCriterion;

    const CRITERION: StoppingCriterion = StoppingCriterion {
        noise: 0.005,
        seconds: 3.0,
    };

    /// The samples that are taken of a call whose time depends on its number in this way.
    fn samples_taken(seconds_of_call: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut samples = Vec::new();
        while let Some(count) = CRITERION.next_batch(&samples, samples.iter().sum()) {
            for _ in 0..count {
                samples.push(seconds_of_call(samples.len()));
            }
        }
        samples
    }

    fn seconds_spent(seconds_of_call: impl Fn(usize) -> f64) -> f64 {
        samples_taken(seconds_of_call).iter().sum()
    }

    #[test]
    fn sampling_ends_soon_if_the_time_is_steady_but_for_outliers() {
        assert!((0.5..0.6).contains(&seconds_spent(|_| 1e-3)));
        let with_outliers = |call| if call % 20 == 19 { 9e-3 } else { 1e-3 };
        assert!((0.5..0.7).contains(&seconds_spent(with_outliers)));
    }

    #[test]
    fn sampling_of_a_noisy_call_ends_when_the_time_is_up() {
        let noisy = |call| 1e-3 + (call % 7) as f64 * 1e-5;
        assert!((3.0..3.1).contains(&seconds_spent(noisy)));
    }

    #[test]
    fn the_number_of_samples_is_bounded_at_both_ends() {
        for (seconds, count) in [(9.0, 3), (0.2, 10), (1e-9, 50_003)] {
            assert_eq!(samples_taken(|_| seconds).len(), count);
        }
    }
}
