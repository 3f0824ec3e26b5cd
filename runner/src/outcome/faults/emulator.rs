//! What the emulator finds in a running program.

use crate::verdict::Kind;

/// What the emulator finds in a running program.
#[derive(Clone, Debug, PartialEq)]
pub enum EmulatorFault {}

impl EmulatorFault {
    /// The kind of finding that this fault makes, which decides the verdict.
    pub fn kind(&self) -> Kind {
        match *self {}
    }

    /// Whether both are the same fault, though their numbers may differ.
    pub fn is_alike(&self, _other: &Self) -> bool {
        match *self {}
    }
}
