//! What a required thing adds to the answer, and how it is withheld to find that out.

use std::collections::BTreeMap;

use super::libraries::{library_files, rule_of_function};
use crate::emulator::Withheld;
use crate::spec::Rule;
use crate::worker::{WithheldLaunches, Withholding};

/// What a thing that the task requires, and that the submission uses, adds to the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contribution {
    /// The answer depends on it.
    Needed,
    /// The answer is right without it.
    Idle,
    /// That could not be told, which counts for the submission.
    Unknown,
}

/// The contribution of each required thing that has been looked into.
pub type Contributions = BTreeMap<Rule, Contribution>;

/// How to withhold what `rule` is about. OpenMP is never withheld: its rule asks for a parallel
/// region.
pub fn withholding_for(rule: Rule) -> Option<Withholding> {
    let own = |launches, on_emulator| Withholding {
        launches,
        libraries: library_files(None),
        on_emulator: Some(on_emulator),
    };
    let of_library = |on_emulator| Withholding {
        launches: WithheldLaunches::OfLibraries,
        libraries: library_files(Some(rule)),
        on_emulator,
    };
    Some(match rule {
        Rule::Openmp => return None,
        Rule::KernelLaunch | Rule::Opencl => own(WithheldLaunches::Own, Withheld::Kernels),
        Rule::SharedMemory => own(WithheldLaunches::OwnWithShared, Withheld::SharedMemory),
        Rule::Cublas => of_library(Some(Withheld::Blas)),
        Rule::Cufft => of_library(Some(Withheld::Fft)),
        Rule::Curand => of_library(Some(Withheld::Random)),
        Rule::Cusolver | Rule::Cusparse => of_library(None),
    })
}

/// Whether the library of `rule` may do its work on the host, for code that has these `imports`.
pub fn has_no_kernel_to_withhold(rule: Rule, imports: &[String]) -> bool {
    let mut functions = imports
        .iter()
        .filter(|it| rule_of_function(it) == Some(rule));
    // As in `curandCreateGeneratorHost` and `cusolverSpScsrlsvluHost`.
    functions.any(|function| function.ends_with("Host"))
}
