//! How a submission's process can fail.

use crate::verdict::Kind;

/// How a submission's process can fail.
#[derive(Clone, Debug, PartialEq)]
pub enum ProcessFault {}

impl ProcessFault {
    /// The kind of finding that this fault makes, which decides the verdict.
    pub fn kind(&self) -> Kind {
        match *self {}
    }

    /// Whether both are the same fault, though their numbers may differ.
    pub fn is_alike(&self, _other: &Self) -> bool {
        match *self {}
    }

    /// Whether a failing GPU or driver, or a signal from outside, could have caused it.
    pub fn blames_machine(&self) -> bool {
        match *self {}
    }
}

/// Something learnt about a fault after it was found.
#[derive(Clone, Debug, PartialEq)]
pub enum ProcessRemark {}
