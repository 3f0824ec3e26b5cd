//! What is wrong with a pull request itself, before any of its submissions is built.

use std::path::PathBuf;

use jiff::Timestamp;

use crate::verdict::Kind;

/// What is wrong with a pull request itself. The finding's file is the first one that shows it.
#[derive(Clone, Debug, PartialEq)]
pub enum PullRequestFault {
    /// It changes a part of the course that only maintainers may change.
    ChangesProtectedPart {
        /// The part that is changed.
        part: ProtectedPart,
        /// The further files that are changed there, from the repository's top.
        other_files: Vec<PathBuf>,
    },
    /// It changes files that are in no student's folder, and that `open_paths` does not match.
    OutsideStudentFolders {
        /// The folder of the groups, from the repository's top.
        submissions_folder: PathBuf,
        /// The further files of this sort, from the repository's top.
        other_files: Vec<PathBuf>,
    },
    /// It changes the folder of a student for whom the roster does not list the author's login.
    NotOwner { student: String, login: String },
    /// It changes two students' folders, and the roster does not know its author.
    TwoStudents {
        first: StudentInGroup,
        second: StudentInGroup,
    },
    /// It starts a folder in one group, though this student of the same name is in another.
    NameInOtherGroup(StudentInGroup),
    /// It hands in to a group that is not among the course's `known` ones.
    UnknownGroup { group: String, known: Vec<String> },
    /// Once it is merged, opening the course would fail with this error.
    CourseWouldNotOpen {
        message: String,
        help: Option<String>,
    },
    /// It deletes the student's whole folder for the task.
    RemovesSubmission { student: String, task: String },
    /// It hands in for a student who has left the course.
    Withdrawn { student: String },
    /// It hands in after the student's deadline for the task.
    PastDeadline {
        task: String,
        deadline: Timestamp,
        /// The share of its score that it would earn if it were merged now.
        share: f64,
    },
    /// It hands in under a new name, which may be another spelling of `similar`.
    SimilarName { student: String, similar: String },
    /// The base has no `course.toml`, so the one on the disk was used.
    BaseLacksSettings,
    /// The working tree has edits, which are no part of the pull request.
    UncommittedEdits,
}

/// A part of the course that only maintainers may change, whatever `open_paths` says. Findings are
/// listed in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProtectedPart {
    /// The file `course.toml`.
    Settings,
    /// The folder of the instructor's implementations.
    Implementations,
    /// The folder of the ledger and the tables.
    Results,
    /// The folder of the specs.
    Specs,
}

/// A student's name, with the group that tells them from a namesake.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StudentInGroup {
    /// The name of the group's folder.
    pub group: String,
    /// The student's name, as the roster knows them.
    pub name: String,
}

impl PullRequestFault {
    /// The kind of finding that this fault makes, which decides the verdict.
    pub fn kind(&self) -> Kind {
        Kind::Rule
    }
}
