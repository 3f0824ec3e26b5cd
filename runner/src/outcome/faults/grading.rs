//! What grading finds around a submission's run.

use crate::verdict::Kind;

/// What grading finds around a submission's run.
#[derive(Clone, Debug, PartialEq)]
pub enum GradingFault {}

impl GradingFault {
    /// The kind of finding that this fault makes, which decides the verdict.
    pub fn kind(&self) -> Kind {
        match *self {}
    }

    /// Whether both are the same fault, though their numbers may differ.
    pub fn is_alike(&self, _other: &Self) -> bool {
        match *self {}
    }
}

/// Something learnt about a fault after it was found.
#[derive(Clone, Debug, PartialEq)]
pub enum GradingRemark {}
