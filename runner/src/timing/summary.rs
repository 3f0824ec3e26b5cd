//! What many samples of one call's time say.

/// The interquartile range of a normal distribution, in standard deviations.
const NORMAL_INTERQUARTILE_RANGE: f64 = 1.349;

/// Two processes that run one kernel can differ by this share of their time, however steady each
/// of them is.
pub(super) const LEAST_DIFFERENCE: f64 = 0.005;

/// The statistics of some samples of one call's time.
#[derive(Clone, Copy, Debug)]
pub struct SampleSummary {
    /// The median, in seconds.
    pub median: f64,
    /// The shortest sample, in seconds.
    pub fastest: f64,
    /// The standard deviation as a share of the median. It is estimated from the quartiles, so
    /// that a few slow calls do not count.
    pub noise: f64,
    /// The number of samples.
    pub samples: usize,
}

impl SampleSummary {
    /// The statistics of these samples, if there are any.
    pub fn of(seconds: &[f64]) -> Option<Self> {
        let mut sorted = seconds.to_vec();
        sorted.sort_by(f64::total_cmp);
        let fastest = *sorted.first()?;
        let median = quantile(&sorted, 0.5);
        let interquartile_range = quantile(&sorted, 0.75) - quantile(&sorted, 0.25);
        Some(Self {
            median,
            fastest,
            noise: interquartile_range / NORMAL_INTERQUARTILE_RANGE / median,
            samples: sorted.len(),
        })
    }

    /// Whether the two medians differ by no more than the noise of either.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let noise = self.noise.max(other.noise).max(LEAST_DIFFERENCE);
        (self.median - other.median).abs() <= noise * self.median.min(other.median)
    }
}

/// The value below which `share` of `sorted` lies, interpolated between its two neighbours.
pub(super) fn quantile(sorted: &[f64], share: f64) -> f64 {
    let position = share * (sorted.len() - 1) as f64;
    let below = sorted[position.floor() as usize];
    let above = sorted[position.ceil() as usize];
    below * (1.0 - position.fract()) + above * position.fract()
}

#[cfg(test)]
mod tests {
    use super::SampleSummary;

    const NOISY: &[f64] = &[104.0, 96.0, 100.0, 98.0, 102.0];

    fn summary(samples: &[f64]) -> SampleSummary {
        SampleSummary::of(samples).unwrap()
    }

    #[test]
    fn the_noise_comes_from_the_quartiles() {
        let noisy = summary(NOISY);
        assert_eq!(noisy.median, 100.0);
        assert_eq!(noisy.fastest, 96.0);
        assert_eq!(noisy.noise, 4.0 / 1.349 / 100.0);
    }

    #[test]
    fn times_are_the_same_within_the_noise_of_either() {
        for (samples, other, is_same) in [
            (NOISY, 102.0, true),
            (NOISY, 104.0, false),
            (&[100.0], 100.4, true),
            (&[100.0], 101.0, false),
        ] {
            assert_eq!(summary(samples).is_same_as(&summary(&[other])), is_same);
            assert_eq!(summary(&[other]).is_same_as(&summary(samples)), is_same);
        }
    }
}
