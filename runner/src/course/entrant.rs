//! Who takes part in a task, and where their files are.

use crate::build::Origin;
use crate::spec::ComparedTime;

/// The names of the instructor's implementations that appear in the tables, as FAST and REF.
pub(super) const BASELINES: [&str; 2] = ["fast", "ref"];

/// Whoever a submission belongs to. The instructor's implementations sort before the students.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Entrant {
    /// One of the instructor's implementations, by the name of its folder in `kernels/<task>/`.
    Kernel(String),
    /// A student. The same name in another group is another student.
    Student { group: String, name: String },
}

impl Entrant {
    /// Whether it is the instructor's plain solution, `ref`.
    pub fn is_reference(&self) -> bool {
        matches!(self, Self::Kernel(name) if name == "ref")
    }

    /// What a formula for speed calls its time, if it is REF or FAST.
    pub fn baseline(&self) -> Option<ComparedTime> {
        let mut baselines = ComparedTime::BASELINES.into_iter();
        baselines.find(|time| matches!(self, Self::Kernel(name) if name == time.name()))
    }

    /// The student with this name in this group.
    pub fn student(group: impl Into<String>, name: impl Into<String>) -> Self {
        Self::Student {
            group: group.into(),
            name: name.into(),
        }
    }

    /// The name as the tables show it. That of an implementation is in capitals.
    pub fn name(&self) -> String {
        match self {
            Self::Kernel(name) => name.to_uppercase(),
            Self::Student { name, .. } => name.clone(),
        }
    }

    /// The student called `name` in this student's group. An implementation stays as it is.
    pub fn named(&self, name: &str) -> Self {
        match self {
            Self::Kernel(_) => self.clone(),
            Self::Student { group, .. } => Self::student(group, name),
        }
    }

    /// The student's group, or `None` for an implementation.
    pub fn group(&self) -> Option<&str> {
        match self {
            Self::Kernel(_) => None,
            Self::Student { group, .. } => Some(group),
        }
    }
}

/// One entrant's files for one task.
#[derive(Clone, Debug)]
pub struct Submission {
    /// Whose files they are.
    pub entrant: Entrant,
    /// Where the files are.
    pub origin: Origin,
}
