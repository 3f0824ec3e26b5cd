//! The least time that a case could take on this machine.

use serde::{Deserialize, Serialize};

use crate::array::Element;
use crate::spec::Case;

/// Measured, in bytes or operations a second. A processor has only the first.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct Ceilings {
    /// What a copy reads and writes.
    pub memory: f64,
    pub to_device: Option<f64>,
    pub to_host: Option<f64>,
    pub float32: Option<f64>,
    pub float64: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Bound {
    Memory,
    Bus,
    Arithmetic,
}

#[derive(Clone, Copy, Debug)]
pub struct Floor {
    pub seconds: f64,
    pub bound: Bound,
}

impl Ceilings {
    /// The slowest of the parts, as if all of them could work at once.
    pub fn floor(&self, case: &Case, is_on_device: bool) -> Floor {
        let inputs = || case.inputs.iter().map(|input| &input.array);
        let sent = inputs().map(|array| array.bytes() as f64).sum();
        let returned = case
            .outputs
            .iter()
            .map(|output| output.array.bytes() as f64)
            .sum();
        // Narrower types have tensor cores, and integers no one rate.
        let arithmetic = match inputs()
            .max_by_key(|array| array.count())
            .map(|array| array.element)
        {
            Some(Element::F32) => self.float32,
            Some(Element::F64) => self.float64,
            _ => None,
        };
        let parts = [
            (
                Bound::Bus,
                Some(sent).filter(|_| !is_on_device).zip(self.to_device),
            ),
            (
                Bound::Bus,
                Some(returned).filter(|_| !is_on_device).zip(self.to_host),
            ),
            (Bound::Arithmetic, case.work.flops.zip(arithmetic)),
        ];
        let floors = parts.into_iter().filter_map(|(bound, part)| {
            part.map(|(amount, rate)| Floor {
                seconds: amount / rate,
                bound,
            })
        });
        let memory = Floor {
            seconds: case.work.bytes / self.memory,
            bound: Bound::Memory,
        };
        floors.fold(memory, |slowest, other| {
            if other.seconds > slowest.seconds {
                other
            } else {
                slowest
            }
        })
    }
}
