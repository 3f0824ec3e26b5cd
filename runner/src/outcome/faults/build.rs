//! What can be wrong with a submission's sources or its build.

use crate::verdict::Kind;

/// What can be wrong with a submission's sources or its build.
#[derive(Clone, Debug, PartialEq)]
pub enum BuildFault {}

impl BuildFault {
    /// The kind of finding that this fault makes, which decides the verdict.
    pub fn kind(&self) -> Kind {
        match *self {}
    }

    /// Whether both are the same fault, though their numbers may differ.
    pub fn is_alike(&self, _other: &Self) -> bool {
        match *self {}
    }
}
