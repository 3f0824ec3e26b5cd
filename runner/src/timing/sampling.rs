//! Many samples of one call: when there are enough, and what they say.

/// A GPU's clock takes this long to answer a new load.
const LEAST_SECONDS: f64 = 0.5;
const LEAST_SAMPLES: usize = 10;
/// These are taken whatever the cap.
const SAMPLES_FOR_A_SPREAD: usize = 3;
const BATCH_SECONDS: f64 = 0.05;
/// So many fit in one reply.
const LARGEST_BATCH: usize = 1000;
/// A call of a few nanoseconds would otherwise fill the memory with samples.
const MOST_SAMPLES: usize = 50_000;
/// The middle half of a normal distribution, in standard deviations.
const QUARTILE_SPAN: f64 = 1.349;
/// Two processes that run one kernel can differ by this much, however steady each of them is.
pub(super) const LEAST_DIFFERENCE: f64 = 0.005;

#[derive(Clone, Copy, Debug)]
pub struct Summary {
    pub median: f64,
    pub fastest: f64,
    /// The standard deviation as a share of the median, taken from the quartiles so that a few slow calls do not count.
    pub noise: f64,
    pub samples: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// Sampling stops under this.
    pub noise: f64,
    pub seconds: f64,
}

impl Summary {
    pub fn of(seconds: &[f64]) -> Option<Self> {
        let (mut sorted, last) = (seconds.to_vec(), seconds.len().checked_sub(1)?);
        sorted.sort_by(f64::total_cmp);
        let quantile = |share: f64| {
            let place = share * last as f64;
            sorted[place.floor() as usize] * (1.0 - place.fract())
                + sorted[place.ceil() as usize] * place.fract()
        };
        let (median, spread) = (quantile(0.5), quantile(0.75) - quantile(0.25));
        Some(Self {
            median,
            fastest: sorted[0],
            noise: spread / QUARTILE_SPAN / median,
            samples: sorted.len(),
        })
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        let noise = self.noise.max(other.noise).max(LEAST_DIFFERENCE);
        (self.median - other.median).abs() <= noise * self.median.min(other.median)
    }
}

impl Patience {
    /// How many samples to take next, if any, after `spent` seconds on those in hand.
    pub fn next_batch(&self, samples: &[f64], spent: f64) -> Option<usize> {
        if samples.len() < SAMPLES_FOR_A_SPREAD {
            return Some(1);
        }
        let is_steady = || Summary::of(samples).is_some_and(|summary| summary.noise < self.noise);
        let is_done = spent >= self.seconds
            || samples.len() >= MOST_SAMPLES
            || (spent >= LEAST_SECONDS && samples.len() >= LEAST_SAMPLES && is_steady());
        (!is_done).then(|| {
            ((BATCH_SECONDS * samples.len() as f64 / spent) as usize).clamp(1, LARGEST_BATCH)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Patience, Summary};

    const PATIENCE: Patience = Patience {
        noise: 0.005,
        seconds: 3.0,
    };

    fn taken(sample: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut samples = Vec::new();
        while let Some(count) = PATIENCE.next_batch(&samples, samples.iter().sum()) {
            samples.extend((samples.len()..samples.len() + count).map(&sample));
        }
        samples
    }

    #[test]
    fn sampling_ends_when_the_noise_is_low_or_the_time_is_up() {
        let spent = |sample: fn(usize) -> f64| taken(sample).iter().sum::<f64>();
        assert!((0.5..0.6).contains(&spent(|_| 1e-3)));
        assert!(
            (0.5..0.7).contains(&spent(|at| if at % 20 == 19 { 9e-3 } else { 1e-3 })),
            "outliers are no noise"
        );
        assert!((3.0..3.1).contains(&spent(|at| 1e-3 + (at % 7) as f64 * 1e-5)));
        assert_eq!(
            [0.2, 9.0, 1e-9].map(|seconds| taken(|_| seconds).len()),
            [10, 3, 50_003]
        );
    }

    #[test]
    fn times_are_the_same_within_the_noise_of_either() {
        let of = |samples: &[f64]| Summary::of(samples).unwrap();
        let noisy = of(&[104.0, 96.0, 100.0, 98.0, 102.0]);
        assert_eq!(
            (noisy.median, noisy.fastest, (noisy.noise * 1e4).round()),
            (100.0, 96.0, 297.0)
        );
        assert!(
            noisy.is_same_as(&of(&[102.0]))
                && of(&[102.0]).is_same_as(&noisy)
                && !noisy.is_same_as(&of(&[104.0]))
        );
        assert!(of(&[100.0]).is_same_as(&of(&[100.4])) && !of(&[100.0]).is_same_as(&of(&[101.0])));
    }
}
