//! The outcome of judging one submission.

use serde::{Deserialize, Serialize};

use super::emulation::Emulation;
use super::finding::Finding;
use crate::verdict::Verdict;

/// Where a submission ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Device {
    Cpu,
    Gpu,
    Emulator,
    /// It needs a GPU, and none was used.
    None,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Outcome {
    pub device: Device,
    pub verdict: Verdict,
    /// Only a passing submission has a time.
    pub seconds: Option<f64>,
    pub seed: u64,
    pub toolchain: Option<String>,
    pub findings: Vec<Finding>,
    /// The seconds of every timed call, round by round.
    pub samples: Vec<Vec<f64>>,
    /// The seconds of each round's first call, which is not ranked.
    #[serde(default)]
    pub warm_ups: Vec<f64>,
    /// Only where the emulator ran it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub emulation: Option<Emulation>,
}

impl Outcome {
    /// A verdict that no run here has given.
    pub fn bare(verdict: Verdict, seed: u64) -> Self {
        Self {
            device: Device::None,
            verdict,
            seconds: None,
            seed,
            toolchain: None,
            findings: Vec::new(),
            samples: Vec::new(),
            warm_ups: Vec::new(),
            emulation: None,
        }
    }
}
