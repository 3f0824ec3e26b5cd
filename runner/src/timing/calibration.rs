//! What a handover costs by itself, so that the keeper's clock can be read as the worker's.

use super::summary::quantile;

/// A delivery that takes up to so many times its usual time was only slow. One that takes longer
/// has waited for a kernel of the worker's, or been interrupted by one.
const SLOW_DELIVERY: f64 = 1.1;
/// A handover for a real kernel costs about so much more than a rehearsed one. If that stayed on the
/// outside clock, it would replace most honest claims.
const SECONDS_BEYOND_REHEARSAL: f64 = 3e-6;
/// A worker that copies a returned tensor does so at no less than this share of the keeper's speed.
const SLOWEST_COPY: f64 = 0.7;
/// The time that Python takes to queue and await such a copy.
const SECONDS_TO_COPY: f64 = 100e-6;

/// What the keeper's clock read in one call.
#[derive(Clone, Copy, Debug)]
pub struct KeeperReading {
    /// How long the inputs took to arrive, from when the worker was ready.
    pub delivery: f64,
    /// The seconds from then until the outputs were read.
    pub seconds: f64,
}

/// A call of the runner's own code, in a worker that has loaded nothing and can still be believed.
#[derive(Clone, Copy, Debug)]
pub struct Rehearsal {
    /// What the keeper's clock read.
    pub reading: KeeperReading,
    /// What the worker's read.
    pub claimed: f64,
}

/// The usual costs of a handover between one worker and its keeper.
#[derive(Clone, Copy, Debug)]
pub struct Calibration {
    /// What the keeper's clock counts and the worker's does not. Most of it is the GPU's switch
    /// from one process to the other.
    pub overhead: f64,
    /// How long the inputs take to arrive.
    pub delivery: f64,
}

impl Calibration {
    /// The costs in `rehearsals`, of which there must be some. A disturbance only adds time, so
    /// each cost is the lower quartile.
    pub fn of(rehearsals: &[Rehearsal]) -> Self {
        let lower_quartile = |cost: fn(&Rehearsal) -> f64| {
            let mut costs: Vec<f64> = rehearsals.iter().map(cost).collect();
            costs.sort_by(f64::total_cmp);
            quantile(&costs, 0.25)
        };
        Self {
            overhead: lower_quartile(|it| it.reading.seconds - it.claimed),
            delivery: lower_quartile(|it| it.reading.delivery),
        }
    }

    /// What an honest worker's clock would read in a call with this `reading`.
    pub fn outside_seconds(&self, reading: KeeperReading) -> f64 {
        let interruption = (reading.delivery - SLOW_DELIVERY * self.delivery).max(0.0);
        reading.seconds + interruption - self.overhead - SECONDS_BEYOND_REHEARSAL
    }

    /// The longest that a worker takes to copy a result that fills this share of the arena.
    pub fn time_to_copy(&self, share_of_arena: f64) -> f64 {
        SECONDS_TO_COPY + share_of_arena * self.delivery / SLOWEST_COPY
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MICROSECOND: f64 = 1e-6;

    fn reading(delivery: f64, microseconds: f64) -> KeeperReading {
        KeeperReading {
            delivery: delivery * MICROSECOND,
            seconds: microseconds * MICROSECOND,
        }
    }

    fn calibration() -> Calibration {
        let rehearsals = [9000.0, 160.0, 158.0, 161.0, 4000.0].map(|microseconds| Rehearsal {
            reading: reading(500.0, microseconds),
            claimed: 10.0 * MICROSECOND,
        });
        Calibration::of(&rehearsals)
    }

    fn outside_microseconds(reading: KeeperReading) -> f64 {
        (calibration().outside_seconds(reading) / MICROSECOND).round()
    }

    #[test]
    fn disturbed_rehearsals_do_not_loosen_the_bound() {
        assert_eq!((calibration().overhead / MICROSECOND).round(), 150.0);
    }

    #[test]
    fn a_real_kernel_does_not_pay_for_its_slower_handover() {
        let (kernel, handover) = (90.0, 153.0);
        let reading = reading(500.0, kernel + handover);
        assert_eq!(outside_microseconds(reading), kernel);
    }

    #[test]
    fn work_that_delays_the_delivery_is_on_the_clock() {
        for (delivery, expected) in [(480.0, 280.0), (540.0, 280.0), (1550.0, 1280.0)] {
            assert_eq!(outside_microseconds(reading(delivery, 433.0)), expected);
        }
    }
}
