//! What `collect` has to say of a file or an upload that it could not take as it was.

use std::fmt;
use std::path::Path;

/// How many files one student's upload may have, with those inside its zips.
pub(super) const MAX_FILES: usize = 5000;
/// How much one student's upload may hold, with its zips unpacked.
pub(super) const MAX_BYTES: u64 = 64 << 20;
/// How many zips deep a file of an upload may lie.
pub(super) const MAX_NESTING: usize = 3;

/// Something that the instructor should know of one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    /// The file's path in the upload, or else in the download.
    pub path: String,
    /// What became of it.
    pub kind: RemarkKind,
}

/// What became of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RemarkKind {
    /// It was taken under this name.
    Renamed(String),
    /// Its name does not say whose it is.
    NoOwner,
    /// Its name could be read as that of another student's file.
    TwoOwners,
    /// It is the source of several tasks, and lies in the folder of none.
    NoTask,
    /// Canvas hides whose it is.
    Anonymous,
    /// It is text or a link that was typed into the platform.
    NotAnUpload,
    /// Its path leads out of the folder, or is one that no file system takes.
    UnsafePath,
    /// It is a symbolic link or a submodule.
    Link,
    /// Git would take it for a repository or for settings.
    GitFile,
    /// Another of the student's files has its place.
    Displaced,
    /// It is a zip that cannot be opened, for this reason.
    BrokenZip(String),
    /// The task asks for it, and the upload lacks it.
    Missing,
    /// The task asks for it, and it could be any of these.
    Undecided(Vec<String>),
}

impl Remark {
    pub(super) fn new(path: impl AsRef<Path>, kind: RemarkKind) -> Self {
        let path = path.as_ref().to_string_lossy().into_owned();
        Self { path, kind }
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        use RemarkKind::*;

        write!(f, "`{}` ", self.path)?;
        match &self.kind {
            Renamed(name) => write!(f, "is taken as `{name}`"),
            NoOwner => f.write_str("is left out: its name does not say whose it is"),
            TwoOwners => f.write_str("is left out: its name has another student's id in it"),
            NoTask => f.write_str("is left out: it must be in a folder named after its task"),
            Anonymous => f.write_str("is left out: turn anonymous grading off, and download again"),
            NotAnUpload => f.write_str("is left out: it is typed text or a link, and no file"),
            UnsafePath => f.write_str("is left out: its path is no place in a student's folder"),
            Link => f.write_str("is left out: it is a link"),
            GitFile => f.write_str("is left out: git would obey it"),
            Displaced => f.write_str("is left out: another file has its place"),
            BrokenZip(reason) => write!(f, "cannot be opened: {reason}"),
            Missing => f.write_str("is not among the files"),
            Undecided(paths) => write!(
                f,
                "could be several files, such as `{}`",
                paths.join("`, `")
            ),
        }
    }
}

/// Why nothing of a student's upload or repository was taken.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refusal {
    TooManyFiles,
    TooLarge,
    TooDeep,
    /// This file cannot be read, for this reason.
    Unreadable {
        path: String,
        reason: String,
    },
    /// Git cannot fetch or read the repository, for this reason.
    Unreachable(String),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::TooManyFiles => write!(f, "it is over the limit of {MAX_FILES} files"),
            Self::TooLarge => write!(f, "it is over the limit of {} MiB", MAX_BYTES >> 20),
            Self::TooDeep => write!(f, "it is over the limit of {MAX_NESTING} nested zips"),
            Self::Unreadable { path, reason } => write!(f, "`{path}` cannot be read: {reason}"),
            Self::Unreachable(reason) => write!(f, "the repository cannot be read: {reason}"),
        }
    }
}
