//! What can be wrong with a submission's sources or its build.

use crate::verdict::Kind;

/// What can be wrong with a submission's sources or its build.
#[derive(Clone, Debug, PartialEq)]
pub enum BuildFault {
    /// The script parses, but only the emulator is there to run it.
    PythonNeedsGpu,
    /// A package that an implementation needs fails on this machine.
    RequiredPackageFails {
        message: String,
        help: Option<String>,
    },
}

impl BuildFault {
    /// The kind of finding that this fault makes, which decides the verdict.
    pub fn kind(&self) -> Kind {
        Kind::Unsupported
    }

    /// Whether both are the same fault, though their numbers may differ.
    pub fn is_alike(&self, other: &Self) -> bool {
        self == other
    }
}
