//! `[rules]`: what a submission must use, and what it must not.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a submission must use, and what it must not.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "rules")]
pub struct Rules {
    pub require: Vec<Rule>,
    pub forbid: Vec<Rule>,
}

/// A feature or a library that a task can require or forbid.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "rule")]
pub enum Rule {
    KernelLaunch,
    SharedMemory,
    Openmp,
    Cublas,
    Cufft,
    Curand,
    Cusolver,
    Cusparse,
    // Requiring this makes a `.cpp` task a GPU task. A doc comment would split the schema's list.
    Opencl,
}

impl Rules {
    /// The required rules, and then the forbidden ones.
    pub fn all(&self) -> impl Iterator<Item = Rule> {
        self.require.iter().chain(&self.forbid).copied()
    }

    /// Whether some rule is both required and forbidden.
    pub(super) fn contradict(&self) -> bool {
        self.require.iter().any(|rule| self.forbid.contains(rule))
    }
}

impl Rule {
    /// What the rule is about, in words that can follow "use".
    pub fn subject(self) -> &'static str {
        match self {
            Self::KernelLaunch => "a kernel",
            Self::SharedMemory => "shared memory",
            Self::Openmp => "OpenMP",
            Self::Cublas => "cuBLAS",
            Self::Cufft => "cuFFT",
            Self::Curand => "cuRAND's host API",
            Self::Cusolver => "cuSOLVER",
            Self::Cusparse => "cuSPARSE",
            Self::Opencl => "OpenCL",
        }
    }
}
