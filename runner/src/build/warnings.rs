//! The compiler's warnings that could explain a wrong answer.

use serde::{Deserialize, Serialize};

/// A warning of the compiler's that could explain a wrong answer.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct CompilerWarning {
    /// What the compiler warns of.
    pub kind: WarningKind,
    /// The compiler's words.
    pub message: String,
    /// The submission's file that the warning is about.
    pub file: String,
    /// The line in that file.
    pub line: u32,
}

/// What a [`CompilerWarning`] warns of, with the likelier cause of a wrong answer first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum WarningKind {
    /// A variable is read before it is set, or a function ends without returning its value.
    Uninitialised,
    /// A variable is never read, so a step may be missing.
    Unused,
}
