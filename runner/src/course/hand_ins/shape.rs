//! What a merge was, going by what its two sides hold. This is pure, and the last evidence that is weighed.

use super::merges::Merge;

/// What the side that was checked out has gained since the two parted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OwnSide {
    Nothing,
    StaffCommits,
    HandIns,
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// How many students' work the other side brings.
    pub students: usize,
    /// The other side has merges that look like hand-ins.
    pub brings_merged_work: bool,
    pub own_side: OwnSide,
    /// The other side had the course's branch's name, in a repository that is not known to be the course's.
    pub is_of_same_name: bool,
    /// This clone's reflog shows that it was asked for by that repository's name.
    pub is_merged_here: bool,
}

impl Shape {
    /// `None` if it fits both kinds.
    pub fn kind(&self) -> Option<Merge> {
        match (self.students, self.own_side) {
            (0, _) => Some(Merge::HandIn),
            (2.., _) if self.is_of_same_name => Some(Merge::Pull),
            // A pull would have been a fast-forward.
            (_, OwnSide::Nothing) => Some(Merge::HandIn),
            (2.., OwnSide::StaffCommits) => Some(Merge::Pull),
            // It came from the student's fork.
            (1, _) if self.is_merged_here => Some(Merge::HandIn),
            // Work was arriving on the own side, and the other has only dates that its student set.
            (1, OwnSide::HandIns) if !self.brings_merged_work => Some(Merge::HandIn),
            _ => None,
        }
    }

    /// Whether its kind decides who came before whom.
    pub fn decides_ranks(&self) -> bool {
        self.students > 1 || self.own_side == OwnSide::HandIns
    }
}

#[cfg(test)]
mod tests {
    use super::Merge::{HandIn, Pull};
    use super::OwnSide::{HandIns, Nothing, StaffCommits};
    use super::*;

    #[test]
    fn a_merge_that_fits_both_kinds_has_none() {
        let plain = |students, own_side| Shape {
            students,
            own_side,
            brings_merged_work: false,
            is_of_same_name: false,
            is_merged_here: false,
        };
        for (shape, kind) in [
            (plain(1, Nothing), Some(HandIn)),
            (plain(3, Nothing), Some(HandIn)),
            (plain(1, HandIns), Some(HandIn)),
            (plain(3, StaffCommits), Some(Pull)),
            (plain(1, StaffCommits), None),
            (plain(3, HandIns), None),
            (
                Shape {
                    brings_merged_work: true,
                    ..plain(1, HandIns)
                },
                None,
            ),
            (
                Shape {
                    is_of_same_name: true,
                    ..plain(3, HandIns)
                },
                Some(Pull),
            ),
            (
                Shape {
                    is_of_same_name: true,
                    ..plain(1, StaffCommits)
                },
                None,
            ),
            (
                Shape {
                    is_of_same_name: true,
                    is_merged_here: true,
                    ..plain(1, StaffCommits)
                },
                Some(HandIn),
            ),
        ] {
            assert_eq!(shape.kind(), kind, "{shape:?}");
        }
    }
}
