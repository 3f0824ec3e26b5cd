//! How an answer can be wrong.

use crate::verdict::Kind;

/// How an answer can be wrong.
#[derive(Clone, Debug, PartialEq)]
pub enum AnswerFault {}

impl AnswerFault {
    /// The kind of finding that this fault makes, which decides the verdict.
    pub fn kind(&self) -> Kind {
        match *self {}
    }

    /// Whether both are the same fault, though their numbers may differ.
    pub fn is_alike(&self, _other: &Self) -> bool {
        match *self {}
    }

    /// Whether it says only that values are wrong, and not why.
    pub fn is_vague(&self) -> bool {
        match *self {}
    }
}
