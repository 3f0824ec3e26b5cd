//! What a pull request may not change.

use crate::verdict::Kind;

/// What a pull request may not change.
#[derive(Clone, Debug, PartialEq)]
pub enum PullRequestFault {}

impl PullRequestFault {
    /// The kind of finding that this fault makes, which decides the verdict.
    pub fn kind(&self) -> Kind {
        match *self {}
    }
}
