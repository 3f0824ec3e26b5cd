//! An outcome as the ledger stores it.
//!
//! These types are the stored format, so their fields keep their names and their order. They hold
//! words and not typed faults, so that a runner can read what a later release has written.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::outcome::{Device, HazardPolicy, KernelUsage, MemorySpace};
use crate::spec::{ScoredBenchmark, is_hidden_label};
use crate::timing;
use crate::verdict::{Kind, Severity, Verdict};

/// What judging one submission found, as it is stored.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct StoredOutcome {
    /// Where the submission ran.
    pub device: Device,
    /// The verdict on the submission.
    pub verdict: Verdict,
    /// The ranked time. Only a passing submission has one.
    pub seconds: Option<f64>,
    /// The seed from which the inputs were drawn.
    pub seed: u64,
    /// The compiler or the interpreter, with its version.
    pub toolchain: Option<String>,
    /// The errors, gravest first, and then the warnings.
    pub findings: Vec<StoredFinding>,
    /// The seconds of every timed call, round by round.
    pub samples: Vec<Vec<f64>>,
    /// The seconds of each round's first call, which is not ranked.
    #[serde(default)]
    pub warm_ups: Vec<f64>,
    /// The factor by which each round's `samples` have been divided, if the machine drifted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub drift: Vec<f64>,
    /// The most seconds that forging its time could have gained, unless a keeper held it closely.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_slack: Option<f64>,
    /// The verdict on each case that was reached, by its label. A hidden table has one for all of
    /// its cases. `NotChecked` stands for a case that the emulator skipped.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub cases: IndexMap<String, Verdict>,
    /// Whether it passed a case, and yet was not judged on what the task requires it to use.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_unjudged_rules: bool,
    /// The `samples` at each further benchmark that earns points, by its label.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub benchmarks: IndexMap<String, Vec<Vec<f64>>>,
    /// What the emulator did, if it ran the submission.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub emulation: Option<StoredEmulation>,
    /// What the search for hazards came to, if one was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hazards: Option<StoredHazardCheck>,
}

impl StoredOutcome {
    /// An outcome with a verdict that no run here has given, such as a published one.
    pub fn without_run(verdict: Verdict) -> Self {
        Self {
            device: Device::None,
            verdict,
            seconds: None,
            seed: 0,
            toolchain: None,
            findings: Vec::new(),
            samples: Vec::new(),
            warm_ups: Vec::new(),
            drift: Vec::new(),
            time_slack: None,
            cases: IndexMap::new(),
            has_unjudged_rules: false,
            benchmarks: IndexMap::new(),
            emulation: None,
            hazards: None,
        }
    }

    /// Takes over all that the timed rounds gave in an `earlier` pass of the same sources.
    pub fn take_times_from(&mut self, earlier: &Self) {
        self.seconds = earlier.seconds;
        self.samples.clone_from(&earlier.samples);
        self.warm_ups.clone_from(&earlier.warm_ups);
        self.drift.clone_from(&earlier.drift);
        self.time_slack = earlier.time_slack;
        self.benchmarks.clone_from(&earlier.benchmarks);
        self.has_unjudged_rules = earlier.has_unjudged_rules;
        for (case, &verdict) in &earlier.cases {
            self.cases.entry(case.clone()).or_insert(verdict);
        }
    }

    /// The seconds of every timed call at `benchmark`, round by round.
    pub fn samples_at(&self, benchmark: &ScoredBenchmark) -> &[Vec<f64>] {
        if benchmark.is_main {
            return &self.samples;
        }
        let samples = self.benchmarks.get(&benchmark.label);
        samples.map_or(&[], Vec::as_slice)
    }

    /// The time at `benchmark`. Only a passing submission has one.
    pub fn seconds_at(&self, benchmark: &ScoredBenchmark) -> Option<f64> {
        if benchmark.is_main {
            // A published time has no samples.
            return self.seconds;
        }
        timing::ranked_time(self.samples_at(benchmark))
    }
}

/// One finding, in the words that it had when it was recorded.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(expecting = "struct Finding")]
pub struct StoredFinding {
    /// The kind of fault.
    pub kind: StoredKind,
    /// Whether the finding is an error or a warning.
    pub severity: Severity,
    /// The label of the case in which the fault showed.
    pub case: Option<String>,
    /// What is wrong, in one line.
    pub message: String,
    /// The source file that is at fault.
    pub file: Option<String>,
    /// The line of `file` that is at fault.
    pub line: Option<u32>,
    /// The evidence, a line each.
    pub notes: Vec<String>,
    /// The rows of a picture of where a matrix is wrong.
    #[serde(default)]
    pub map: Vec<String>,
    /// What the student should do next.
    pub help: Option<String>,
    /// What the compiler or the submission printed.
    pub log: Option<String>,
    /// Further cases that failed in the same way.
    pub also: Vec<String>,
    /// Whether the case fails only after others in the same process.
    #[serde(default)]
    pub after_other_cases: bool,
    /// The fields that a later release has added, and that this one only passes on.
    #[serde(flatten)]
    pub unknown_fields: Map<String, Value>,
}

impl StoredFinding {
    /// A finding that has only a message, and is tied to no case or line.
    pub fn new(kind: StoredKind, severity: Severity, message: String) -> Self {
        Self {
            kind,
            severity,
            case: None,
            message,
            file: None,
            line: None,
            notes: Vec::new(),
            map: Vec::new(),
            help: None,
            log: None,
            also: Vec::new(),
            after_other_cases: false,
            unknown_fields: Map::new(),
        }
    }

    /// Whether the fault showed in a hidden case, which only the staff can repeat.
    pub fn is_in_hidden_case(&self) -> bool {
        self.case.as_deref().is_some_and(is_hidden_label)
    }

    /// Whether the finding is an error, and not a warning.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// The kind of a stored finding, as text such as `wrong-values`. Any text is a valid kind.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(untagged)]
pub enum StoredKind {
    /// A kind that this runner has too.
    Known(Kind),
    /// The name of a kind that only another release has.
    Unknown(String),
}

impl StoredKind {
    /// The kind, unless this runner does not have it.
    pub fn known(&self) -> Option<Kind> {
        match self {
            Self::Known(kind) => Some(*kind),
            Self::Unknown(_) => None,
        }
    }
}

/// What the emulator's search for hazards came to, as it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(expecting = "struct Hazards")]
pub struct StoredHazardCheck {
    /// The course's `hazards` when the submission was judged.
    pub policy: HazardPolicy,
    /// Whether there was a hazard, if only in a hidden case.
    pub found: bool,
    /// Whether the emulator could not follow all that a GPU ran.
    pub partial: bool,
}

/// What the emulator ran of a submission, as it is stored.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(expecting = "struct Emulation")]
pub struct StoredEmulation {
    /// The name of the GPU that the emulator posed as.
    pub card: String,
    /// The cases that ran, to their end or to a fault.
    pub ran: Vec<String>,
    /// The cases that the emulator left out.
    pub skipped: Vec<StoredSkip>,
    /// How much it covered of each large case and benchmark.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sampled: Vec<StoredSample>,
    /// The benchmark's label, if its launches were checked with no kernel run.
    pub dry_run: Option<String>,
    /// The instructions executed, each by one warp, in the calls that returned.
    pub steps: u64,
    /// The memory traffic, if it was counted.
    pub explanation: Option<StoredExplanation>,
}

/// How much the emulator covered of a large case, as it is stored.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct StoredSample {
    /// The case's label.
    pub case: String,
    /// The blocks of all launches of one call.
    pub blocks: u64,
    /// Those that ran to their end.
    pub blocks_run: u64,
    /// Those of the others in which the address of each store was computed.
    pub blocks_addressed: u64,
    /// The elements of all outputs.
    pub values: u64,
    /// Those that were compared with the reference.
    pub values_compared: u64,
}

/// A case that the emulator left out, as it is stored.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(expecting = "struct Skipped")]
pub struct StoredSkip {
    /// The case's label.
    pub case: String,
    /// Why the case was left out.
    pub reason: String,
}

/// The memory traffic of the emulated call that took the most steps, as it is stored.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(expecting = "struct Explanation")]
pub struct StoredExplanation {
    /// The label of the call's case.
    pub case: String,
    /// The instructions that the call executed, each by one warp.
    pub steps: u64,
    /// The traffic of each line of source.
    pub accesses: Vec<StoredAccesses>,
    /// What each kernel of the call takes. `grade` asks for no explanation, so no ledger has these.
    #[serde(skip)]
    pub kernels: Vec<KernelUsage>,
}

/// One line's loads from a memory space, or its stores, as they are stored.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(expecting = "struct Accesses")]
pub struct StoredAccesses {
    /// The source file that makes the accesses.
    pub file: String,
    /// The line of `file` that makes the accesses.
    pub line: u32,
    /// The memory that is accessed.
    pub space: MemorySpace,
    /// Whether the accesses are stores, and not loads.
    pub stores: bool,
    /// The number of requests: one for each warp, each time.
    pub requests: u64,
    /// The sectors of global memory, or the passes over the banks of shared memory.
    pub transactions: u64,
    /// The transactions that the same bytes would take if they lay side by side.
    pub fewest: u64,
}
