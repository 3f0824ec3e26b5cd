//! The errors for a program of the staff's whose results cannot be relied on.

use super::element::ElementName;
use crate::document::SpannedError;
use crate::formula::DeclaredArray;
use crate::spec::{Case, StaffProgram};

/// The error that `program` did `what` in `case`.
pub fn error_in(program: &StaffProgram, case: &Case, what: &str) -> SpannedError {
    program.error(format!("{what} in the case `{}`", case.label))
}

/// The error that `program` never wrote the element `at` of `array`.
pub(super) fn unwritten(
    program: &StaffProgram,
    case: &Case,
    array: &DeclaredArray,
    at: usize,
) -> SpannedError {
    let what = format!("never writes `{}`", ElementName::of(array, at));
    error_in(program, case, &what)
        .help("its results start as garbage, so it must store to every element")
}

/// The error that two runs of `program` on the same values differed in `result`.
pub(super) fn unrepeatable(program: &StaffProgram, case: &Case, result: &str) -> SpannedError {
    let help = "its results must follow from its arguments alone: look for a clock, a random \
                number that is not seeded, a race, or a value that is read before it is written";
    let what = format!("answers differently twice, in {result},");
    error_in(program, case, &what).help(help)
}
