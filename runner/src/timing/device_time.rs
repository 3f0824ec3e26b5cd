//! Holds the times that a worker read off the device to a clock outside that worker.
//!
//! A busy host only ever makes the outside clock read more, and every call of a round is checked.
//! So the least outside time of the round bounds all of its calls.

/// How many seconds a time from the device may fall below the runner's own, which also counts
/// waking the worker and stopping it. It applies where no keeper times the call.
pub const SLACK_WITHOUT_KEEPER: f64 = 2e-3;

/// A claim under this share of a time that it cannot be under is no error of measurement.
const SHARE_BEYOND_DOUBT: f64 = 0.5;

/// What is known of the time of one call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CallTime {
    /// The seconds by the keeper's clock, or by the runner's.
    pub outside: f64,
    /// What the worker says, if the call's arrays are on the device.
    pub claim: Option<Claim>,
}

/// A time that a worker says that it has read off the device.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Claim {
    /// The time. It may be any number.
    pub seconds: f64,
    /// How far an honest claim can lie below the outside time.
    pub slack: f64,
}

/// The least times that the speed of the device's memory allows for a call.
#[derive(Clone, Copy, Debug, Default)]
pub struct MemoryFloors {
    /// For the bytes that the spec names. Right code may get by with fewer.
    pub by_spec: f64,
    /// For the bytes that no right code can leave out.
    pub certain: f64,
}

/// A claim that no honest worker can have made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Forgery {
    /// The seconds that the worker claimed.
    pub claimed: f64,
    /// The seconds that the device's memory needs.
    pub floor: f64,
    /// The least seconds that the outside clock gave for a call.
    pub outside: f64,
}

/// The times of the calls of one round, which all have the same sizes.
pub struct RoundTimes<'a>(pub &'a [CallTime]);

impl RoundTimes<'_> {
    /// Whether the floors can change what [`Self::settle`] gives. They take time to measure.
    pub fn needs_floors(&self) -> bool {
        let outside = self.least_outside();
        let mut claims = self.claims();
        claims.any(|claim| claim.slack > 0.0 || claim.seconds < SHARE_BEYOND_DOUBT * outside)
    }

    /// The most that a forged claim can have gained in the round, beyond the clocks' noise.
    pub fn slack(&self) -> f64 {
        self.claims().map(|claim| claim.slack).fold(0.0, f64::max)
    }

    /// The seconds of each call: what the worker claims, unless the outside time or the floor is
    /// above that. It fails only if both the floor and the outside clock rule a claim out.
    pub fn settle(&self, floors: MemoryFloors) -> Result<Vec<f64>, Forgery> {
        let outside = self.least_outside();
        let mut seconds = Vec::new();
        for call in self.0 {
            let Some(claim) = call.claim else {
                seconds.push(call.outside);
                continue;
            };
            let is_impossible = claim.seconds < SHARE_BEYOND_DOUBT * floors.certain.min(outside);
            if floors.certain > 0.0 && is_impossible {
                return Err(Forgery {
                    claimed: claim.seconds,
                    floor: floors.certain,
                    outside,
                });
            }

            if claim.seconds > 0.0 && claim.seconds >= outside - claim.slack {
                // Code that moves fewer bytes than the spec names is truly under the floor.
                seconds.push(claim.seconds.max(floors.by_spec.min(outside)));
            } else {
                seconds.push(outside);
            }
        }
        Ok(seconds)
    }

    fn least_outside(&self) -> f64 {
        let times = self.0.iter().map(|call| call.outside);
        times.fold(f64::INFINITY, f64::min)
    }

    fn claims(&self) -> impl Iterator<Item = Claim> {
        self.0.iter().filter_map(|call| call.claim)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FLOORS: MemoryFloors = MemoryFloors {
        by_spec: 260.0,
        certain: 70.0,
    };

    /// Calls with these claims and outside times.
    fn calls(times: &[(f64, f64)], slack: f64) -> Vec<CallTime> {
        let call = |&(seconds, outside)| CallTime {
            outside,
            claim: Some(Claim { seconds, slack }),
        };
        times.iter().map(call).collect()
    }

    #[test]
    fn a_claim_stands_unless_the_least_outside_time_or_the_floor_is_above_it() {
        let table = [
            (
                "honest",
                [(280.0, 278.0), (283.0, 284.0)],
                0.0,
                [280.0, 283.0],
            ),
            (
                "busy host",
                [(280.0, 9000.0), (283.0, 279.0)],
                0.0,
                [280.0, 283.0],
            ),
            (
                "scaled",
                [(224.0, 280.0), (270.0, 284.0)],
                0.0,
                [280.0, 280.0],
            ),
            (
                "no number",
                [(f64::NAN, 280.0), (290.0, 284.0)],
                0.0,
                [280.0, 290.0],
            ),
            (
                "reads little",
                [(100.0, 98.0), (100.0, 101.0)],
                0.0,
                [100.0, 100.0],
            ),
            (
                "in the slack",
                [(280.0, 900.0), (265.0, 950.0)],
                2000.0,
                [280.0, 265.0],
            ),
            (
                "under the floor",
                [(280.0, 900.0), (200.0, 950.0)],
                2000.0,
                [280.0, 260.0],
            ),
            (
                "past the slack",
                [(900.0, 3000.0), (1100.0, 3500.0)],
                2000.0,
                [3000.0, 1100.0],
            ),
        ];
        for (name, times, slack, expected) in table {
            let settled = RoundTimes(&calls(&times, slack)).settle(FLOORS);
            assert_eq!(settled, Ok(expected.to_vec()), "{name}");
        }
    }

    #[test]
    fn a_claim_is_a_forgery_only_if_the_floor_and_the_outside_clock_both_rule_it_out() {
        let no_floors = MemoryFloors::default();
        for (claimed, outside, floors, is_forgery) in [
            (20.0, 280.0, FLOORS, true),
            (-1.0, 280.0, FLOORS, true),
            (40.0, 9000.0, FLOORS, false),
            (20.0, 22.0, FLOORS, false),
            (20.0, 9000.0, no_floors, false),
            (-1.0, 280.0, no_floors, false),
        ] {
            let calls = calls(&[(claimed, outside)], 0.0);
            let settled = RoundTimes(&calls).settle(floors);
            assert_eq!(settled.is_err(), is_forgery, "{claimed} {outside}");
        }
    }

    #[test]
    fn a_call_with_no_claim_has_its_own_outside_time() {
        let calls = [3.0, 2.0].map(|outside| CallTime {
            outside,
            claim: None,
        });
        assert!(!RoundTimes(&calls).needs_floors());
        assert_eq!(RoundTimes(&calls).settle(FLOORS), Ok(vec![3.0, 2.0]));
    }

    #[test]
    fn the_floors_are_measured_only_for_a_claim_that_they_could_change() {
        for (claimed, slack, expected) in
            [(250.0, 0.0, false), (20.0, 0.0, true), (280.0, 9.0, true)]
        {
            let calls = calls(&[(claimed, 280.0)], slack);
            assert_eq!(RoundTimes(&calls).needs_floors(), expected, "{claimed}");
        }
    }
}
