//! What keeps a compiler from giving its verdict on a source.

use crate::build::diagnosis::interruption::Interruption;
use crate::error::Error;
use crate::outcome::faults::Fault;
use crate::outcome::faults::build::BuildFault;
use crate::outcome::{Finding, Halt};

/// Why a step of a build could not be carried out. It is never the submission's fault.
#[derive(Debug)]
pub enum BuildError {
    /// The machine stopped the compiler, which may not happen on another try.
    Interrupted(Interruption),
    /// Any other error, such as a missing tool or a bad flag.
    Other(Error),
}

/// Whether `finding` is of a build that could go better with the machine to itself.
pub fn is_interruption(finding: &Finding) -> bool {
    matches!(
        finding.fault,
        Fault::Build(BuildFault::CompilerInterrupted { .. })
    )
}

impl From<Error> for BuildError {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<BuildError> for Error {
    fn from(error: BuildError) -> Self {
        match error {
            BuildError::Interrupted(interruption) => interruption.into(),
            BuildError::Other(error) => error,
        }
    }
}

impl From<BuildError> for Halt {
    fn from(error: BuildError) -> Self {
        match error {
            BuildError::Interrupted(interruption) => {
                let Error { message, help, .. } = interruption.into();
                Finding::of(BuildFault::CompilerInterrupted { message, help }).into()
            }
            BuildError::Other(error) => error.into(),
        }
    }
}
