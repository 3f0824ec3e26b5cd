//! What the runner and a program's host say to each other, on the host's standard input.
//!
//! 1. The host loads the program, and sends [`READY`].
//! 2. For each call, the runner sends the length of a header in 8 bytes, the header as a JSON list
//!    of [`SlotHeader`], and the bytes of each slot that has no `fill`.
//! 3. The host's child makes the call, and sends the bytes of each slot that is a result, and then
//!    the nanoseconds that the function took, in 8 bytes.
//!
//! If that child fails, the host ends with its exit status, or with [`SIGNAL_STATUS`] plus its
//! signal. `glue/python/runner_staff.py` is the host for Python.

use serde::{Deserialize, Serialize};

use crate::array::ElementType;

/// The hidden command that is the host of a compiled program.
pub const PROGRAM_HOST_COMMAND: &str = "__program";

pub const READY: u8 = b'r';

/// The exit status of a child that has sent its results. A program that calls `exit(0)` has not.
pub const CALL_FINISHED_STATUS: i32 = 86;
/// The exit status of a Python host that cannot import NumPy.
pub const LACKS_NUMPY_STATUS: i32 = 87;
pub const SIGNAL_STATUS: i32 = 128;

/// One value that the function takes or returns.
#[derive(Deserialize, Serialize)]
pub struct SlotHeader {
    pub name: String,
    pub element: ElementType,
    pub shape: Vec<usize>,
    /// The bytes that each element starts as, unless the slot's contents are sent.
    pub fill: Option<Vec<u8>>,
    /// Whether it is one number that is passed by value.
    pub is_number: bool,
    /// Whether it is passed, and not returned.
    pub is_parameter: bool,
    /// Whether it is for the text that a checker returns.
    pub is_complaint: bool,
    /// Its number among the spec's inputs or outputs, if it is a result.
    pub result: Option<usize>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn python_has_the_same_constants() {
        let host = include_str!("../../../glue/python/runner_staff.py");
        for line in [
            format!("READY = b\"{}\"", char::from(READY)),
            format!("CALL_FINISHED_STATUS = {CALL_FINISHED_STATUS}"),
            format!("LACKS_NUMPY_STATUS = {LACKS_NUMPY_STATUS}"),
        ] {
            assert!(host.lines().any(|own| own == line), "{line}");
        }
    }
}
