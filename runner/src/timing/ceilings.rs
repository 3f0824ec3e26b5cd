//! The least time that a case could take on this machine.

use serde::{Deserialize, Serialize};

use crate::array::ElementType;
use crate::spec::Case;

/// Code that only reads beats a copy, so a time can be a little under its floor.
pub const MOST_SHARE_OF_CEILING: f64 = 1.15;

/// The highest rates that were measured on a machine. One without a GPU has only the first.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct Ceilings {
    /// The bytes a second that a copy within the memory reads and writes.
    pub memory: f64,
    /// The bytes a second of a copy from the host to the device.
    pub to_device: Option<f64>,
    /// The bytes a second of a copy from the device to the host.
    pub to_host: Option<f64>,
    /// The floating-point operations a second in single precision.
    pub float32: Option<f64>,
    /// The floating-point operations a second in double precision.
    pub float64: Option<f64>,
}

/// The part of a machine that limits how fast a case can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Bound {
    /// The bandwidth of the memory.
    Memory,
    /// The bandwidth between the host and the device.
    Bus,
    /// The rate of floating-point operations.
    Arithmetic,
}

/// The least time that a call could take.
#[derive(Clone, Copy, Debug)]
pub struct Floor {
    /// The time, in seconds.
    pub seconds: f64,
    /// What keeps the call from being faster.
    pub bound: Bound,
}

impl Ceilings {
    /// The time that the slowest part of the machine needs for a call of `case`, as if all parts
    /// could work at once. Arrays that start and end on the device do not cross the bus.
    pub fn floor(&self, case: &Case, is_on_device: bool) -> Floor {
        let mut floor = Floor {
            seconds: case.work.bytes / self.memory,
            bound: Bound::Memory,
        };
        if !is_on_device {
            let sent = case.inputs.iter().map(|input| input.array.bytes() as f64);
            floor.raise_to(Bound::Bus, sent.sum(), self.to_device);
            let returned = case
                .outputs
                .iter()
                .map(|output| output.array.bytes() as f64);
            floor.raise_to(Bound::Bus, returned.sum(), self.to_host);
        }
        if let Some(flops) = case.work.flops {
            floor.raise_to(Bound::Arithmetic, flops, self.arithmetic_rate(case));
        }
        floor
    }

    /// The rate for the type of the case's largest input.
    fn arithmetic_rate(&self, case: &Case) -> Option<f64> {
        let inputs = case.inputs.iter().map(|input| &input.array);
        match inputs.max_by_key(|array| array.count())?.element {
            ElementType::F32 => self.float32,
            ElementType::F64 => self.float64,
            // Narrower types have tensor cores, and integers have no one rate.
            _ => None,
        }
    }
}

impl Floor {
    /// Makes `bound` the limit, if `amount` of work at its `rate` takes longer than the floor.
    fn raise_to(&mut self, bound: Bound, amount: f64, rate: Option<f64>) {
        let Some(rate) = rate else {
            return;
        };
        let seconds = amount / rate;
        if seconds > self.seconds {
            *self = Self { seconds, bound };
        }
    }
}
