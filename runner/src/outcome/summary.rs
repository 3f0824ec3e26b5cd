//! The outcome of judging one submission.

use serde::{Deserialize, Serialize};

use super::case::{BenchmarkTimes, CaseResult};
use super::emulation::Emulation;
use super::finding::Finding;
use super::hazards::HazardCheck;
use super::transcript::Transcript;
use crate::verdict::Verdict;

/// Where a submission ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Device {
    /// It ran on the host's processor alone.
    Cpu,
    /// It ran on a real GPU.
    Gpu,
    /// Its kernels ran on the emulator.
    Emulator,
    /// It needs a GPU, and none was used.
    None,
}

/// All that judging one submission found.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// Where the submission ran.
    pub device: Device,
    /// The verdict that the findings lead to.
    pub verdict: Verdict,
    /// The ranked time. Only a passing submission has one.
    pub seconds: Option<f64>,
    /// The seed from which the inputs were drawn.
    pub seed: u64,
    /// The compiler or the interpreter, with its version.
    pub toolchain: Option<String>,
    /// The errors, gravest first, and then the warnings.
    pub findings: Vec<Finding>,
    /// The result of each case that was reached, the benchmarks last.
    pub cases: Vec<CaseResult>,
    /// Whether it passed a case, and yet was not judged on what the task requires it to use.
    pub has_unjudged_rules: bool,
    /// The seconds of every timed call, round by round.
    pub samples: Vec<Vec<f64>>,
    /// The seconds of each round's first call, which is not ranked.
    pub warm_ups: Vec<f64>,
    /// The factor by which each round's `samples` have been divided, if the machine drifted.
    pub drift: Vec<f64>,
    /// The most seconds that forging its time could have gained, unless a keeper held it closely.
    pub time_slack: Option<f64>,
    /// The times at the further benchmarks that earn points.
    pub benchmarks: Vec<BenchmarkTimes>,
    /// What the emulator did, if it ran the submission.
    pub emulation: Option<Emulation>,
    /// What the search for hazards came to, if one was made.
    pub hazards: Option<HazardCheck>,
    /// What it printed and returned, if that was asked for.
    pub transcript: Transcript,
}
