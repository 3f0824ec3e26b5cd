//! Decides which failures are checked again alone. This is pure.
//!
//! Screening runs submissions side by side, and none may answer for a neighbour that took the
//! processor or the memory.

use crate::verdict::Kind;

/// What a submission shared with its neighbours.
#[derive(Clone, Copy, Debug)]
pub(super) enum SharedHardware {
    /// Only the host's processor and memory.
    Host,
    /// A real GPU too.
    HostAndGpu,
}

/// Whether a neighbour could have brought about a finding of this kind, which may cost marks.
pub(super) fn may_be_neighbours_doing(
    kind: Kind,
    costs_marks: bool,
    shared: SharedHardware,
) -> bool {
    match (kind, shared) {
        (Kind::Timeout | Kind::Machine, _) => true,
        // Most code never asks whether it got its device memory, so any error may follow.
        (Kind::Crash | Kind::Exit, _) | (_, SharedHardware::HostAndGpu) => costs_marks,
        (_, SharedHardware::Host) => false,
    }
}

/// Whether a finding of this kind is kept as a warning when it does not come back alone. A slow or
/// failing machine says nothing of the code, but anything else may be a race.
pub(super) fn is_worth_a_warning(kind: Kind) -> bool {
    !matches!(kind, Kind::Timeout | Kind::Machine)
}

#[cfg(test)]
mod tests {
    use super::SharedHardware::{Host, HostAndGpu};
    use super::*;
    use crate::verdict::Severity::{Error, Warning};

    #[test]
    fn a_failure_is_checked_again_if_a_neighbour_could_have_caused_it() {
        // Whether it is checked again without a GPU, and with one.
        for (kind, severity, on_host, on_gpu) in [
            (Kind::Timeout, Error, true, true),
            (Kind::Timeout, Warning, true, true),
            (Kind::Machine, Error, true, true),
            (Kind::Crash, Error, true, true),
            (Kind::Exit, Error, true, true),
            (Kind::Crash, Warning, false, false),
            (Kind::WrongValues, Error, false, true),
            (Kind::MemoryLimit, Error, false, true),
            (Kind::WrongValues, Warning, false, false),
        ] {
            let found = [Host, HostAndGpu]
                .map(|exposure| may_be_neighbours_doing(kind, severity == Error, exposure));
            assert_eq!(found, [on_host, on_gpu], "{kind:?} {severity:?}");
        }
    }

    #[test]
    fn a_failure_that_does_not_come_back_is_a_warning_unless_it_was_the_machines() {
        for (kind, expected) in [
            (Kind::Timeout, false),
            (Kind::Machine, false),
            (Kind::Crash, true),
            (Kind::WrongValues, true),
        ] {
            assert_eq!(is_worth_a_warning(kind), expected, "{kind:?}");
        }
    }
}
