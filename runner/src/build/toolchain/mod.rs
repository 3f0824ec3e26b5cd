//! All that the runner knows about each language: one [`Toolchain`] for each, in a file of its own.
//!
//! To add a language, give it a variant of [`Language`], implement [`Toolchain`] in a new file
//! here, and name that in [`of`]. No other code asks which language a submission is written in.

mod cpp;
mod cuda;
mod interface;
mod opencl;
mod python;
mod starter;
mod trial;

pub use cpp::Cpp;
pub use cuda::Cuda;
pub use interface::{BuildRequest, Sanitizer, Toolchain};
pub use opencl::OpenCl;
pub use python::Python;
pub use starter::{suits_triton, triton_source};
pub use trial::{trial_sources, trial_task};

use crate::spec::Language;

/// The toolchain that builds and runs submissions in `language`.
pub fn of(language: Language) -> &'static dyn Toolchain {
    match language {
        Language::Cpp => &Cpp,
        Language::Cuda => &Cuda,
        Language::Python => &Python,
        Language::OpenCl => &OpenCl,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_toolchain_solves_the_trial_entry_of_its_own_language() {
        let task = trial_task().unwrap();
        for language in Language::ALL.into_iter().chain([Language::OpenCl]) {
            assert_eq!(trial_sources(&task, of(language)).entry.language, language);
        }
    }
}
