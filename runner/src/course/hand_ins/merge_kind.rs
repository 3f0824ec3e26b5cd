//! The kinds of merge commit, which differ in which parents were on the course's branch.

/// What a merge commit did to the course's branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeKind {
    /// It merged a student's branch into the course's. What it brings arrives with the merge, and
    /// the dates of the student's own commits do not count.
    HandIn,
    /// It joined two copies of the course's branch, as `git pull` does. The commits of both sides
    /// had arrived already, and keep their times.
    Pull,
    /// It merged the course's branch into a topic branch, to which the course's branch was later
    /// fast-forwarded. This is a hand-in with its parents the other way round.
    IntoTopic,
}

impl MergeKind {
    /// Those of a merge's `parents` that were on the course's branch.
    pub fn parents_on_branch(self, parents: &[String]) -> &[String] {
        match self {
            Self::HandIn => &parents[..1],
            Self::Pull => parents,
            Self::IntoTopic => &parents[1..],
        }
    }
}
