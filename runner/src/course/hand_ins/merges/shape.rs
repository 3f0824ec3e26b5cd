//! Guesses a merge's kind from what its two sides hold. This is the last evidence that is weighed.
//!
//! As in git, "ours" is the side that was checked out, and "theirs" the side that was merged in.

use crate::course::hand_ins::merge_kind::MergeKind;

/// What our side has gained since the merge base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OurSide {
    /// It has no commit that their side lacks, or the two share no history.
    Nothing,
    /// It has new commits, and they change no student's folder.
    StaffCommits,
    /// It has new work of students.
    HandIns,
}

/// What the two sides of a merge hold.
#[derive(Clone, Copy, Debug)]
pub struct MergeShape {
    /// How many students' folders the merge changes on our side.
    pub students: usize,
    /// What our side has gained since the merge base.
    pub our_side: OurSide,
    /// Whether their side has merges that look like hand-ins.
    pub brings_merged_work: bool,
    /// Whether their side had the name of the course's branch, in a repository that is not known to
    /// be the course's.
    pub has_same_name: bool,
    /// Whether this clone's reflog shows that the merge was of another branch or repository.
    pub is_merged_here: bool,
}

impl MergeShape {
    /// The kind of merge that this shape fits, or `None` if it fits both.
    pub fn kind(&self) -> Option<MergeKind> {
        match (self.students, self.our_side) {
            // No mark depends on a merge that brings nobody's work.
            (0, _) => Some(MergeKind::HandIn),
            // A student's fork would bring only that student's work.
            (2.., _) if self.has_same_name => Some(MergeKind::Pull),
            // A pull would have been a fast-forward.
            (_, OurSide::Nothing) => Some(MergeKind::HandIn),
            // The class was handing in on their side, and not on ours.
            (2.., OurSide::StaffCommits) => Some(MergeKind::Pull),
            // It came from the student's fork.
            (1, _) if self.is_merged_here => Some(MergeKind::HandIn),
            // Work was arriving on our side, and theirs has only dates that its student set.
            (1, OurSide::HandIns) if !self.brings_merged_work => Some(MergeKind::HandIn),
            _ => None,
        }
    }

    /// Whether the merge's kind decides which of two students came first.
    pub fn decides_ranks(&self) -> bool {
        self.students > 1 || self.our_side == OurSide::HandIns
    }
}

#[cfg(test)]
mod tests {
    use super::MergeKind::{HandIn, Pull};
    use super::OurSide::{HandIns, Nothing, StaffCommits};
    use super::*;

    fn shape(students: usize, our_side: OurSide) -> MergeShape {
        MergeShape {
            students,
            our_side,
            brings_merged_work: false,
            has_same_name: false,
            is_merged_here: false,
        }
    }

    #[test]
    fn the_two_sides_alone_decide_only_the_clear_cases() {
        for (students, our_side, kind) in [
            (0, HandIns, Some(HandIn)),
            (1, Nothing, Some(HandIn)),
            (3, Nothing, Some(HandIn)),
            (1, HandIns, Some(HandIn)),
            (3, StaffCommits, Some(Pull)),
            (1, StaffCommits, None),
            (3, HandIns, None),
        ] {
            let shape = shape(students, our_side);
            assert_eq!(shape.kind(), kind, "{shape:?}");
        }
    }

    #[test]
    fn work_that_was_merged_on_their_side_may_have_arrived_there() {
        let mut shape = shape(1, HandIns);
        shape.brings_merged_work = true;
        assert_eq!(shape.kind(), None);
    }

    #[test]
    fn a_branch_of_the_same_name_is_a_pull_if_it_brings_several_students() {
        let mut several = shape(3, HandIns);
        several.has_same_name = true;
        assert_eq!(several.kind(), Some(Pull));

        let mut one = shape(1, StaffCommits);
        one.has_same_name = true;
        assert_eq!(one.kind(), None);

        one.is_merged_here = true;
        assert_eq!(one.kind(), Some(HandIn));
    }
}
