//! What the judge finds in how a submission behaves.

use crate::verdict::Kind;

/// What the judge finds in how a submission behaves.
#[derive(Clone, Debug, PartialEq)]
pub enum JudgeFault {}

impl JudgeFault {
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
pub enum JudgeRemark {}
