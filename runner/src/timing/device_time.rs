//! Holds a time that a worker read off the device to the runner's own clock.

/// How many seconds a time from the device may fall below the runner's own, which also counts
/// waking the worker and stopping it.
pub const DEVICE_SLACK: f64 = 2e-3;

/// The seconds of a call on the device: what the worker `claimed`, unless that cannot be true.
pub fn checked_device_seconds(claimed: f64, by_own_clock: f64) -> f64 {
    if claimed > 0.0 && claimed >= by_own_clock - DEVICE_SLACK {
        claimed
    } else {
        by_own_clock
    }
}

#[cfg(test)]
mod tests {
    use super::checked_device_seconds;

    #[test]
    fn a_claim_stands_only_if_it_is_positive_and_not_far_below_the_runners_clock() {
        for (claimed, by_own_clock, seconds) in [
            (0.049, 0.05, 0.049),
            (8.0, 0.05, 8.0),
            (0.047, 0.05, 0.05),
            (0.0, 0.001, 0.001),
            (f64::NAN, 0.05, 0.05),
        ] {
            assert_eq!(checked_device_seconds(claimed, by_own_clock), seconds);
        }
    }
}
