//! A submission before and after its build.

use crate::build::{self, Origin, Sources};
use crate::course::Course;
use crate::judge::Program;
use crate::outcome::{Device, Halt};
use crate::spec::Task;

/// A submission that is to be judged.
pub struct Candidate<'t> {
    /// The name under which its progress is reported.
    pub name: String,
    /// Its sources, or why it has none.
    pub sources: Result<Sources<'t>, Halt>,
}

impl<'t> Candidate<'t> {
    /// Reads the submission to `task` at `origin`.
    pub fn read(course: &Course, task: &'t Task, name: &str, origin: &Origin) -> Self {
        Self {
            name: name.into(),
            sources: course.sources(task, origin),
        }
    }

    /// A submission with these sources.
    pub fn of_sources(name: &str, sources: Sources<'t>) -> Self {
        Self {
            name: name.into(),
            sources: Ok(sources),
        }
    }

    /// Its sources, if it has any. If not, the reason becomes its finding when it is prepared.
    pub fn sources(&self) -> Option<&Sources<'t>> {
        self.sources.as_ref().ok()
    }
}

/// A submission after its build, whether or not that succeeded.
pub struct Prepared<'a> {
    /// The submission.
    pub candidate: &'a Candidate<'a>,
    /// The compiler or the interpreter with its version, if one was found.
    pub toolchain: Option<String>,
    /// Where the submission runs.
    pub device: Device,
    /// What was built, or why the submission cannot run.
    pub program: Result<Program<'a>, Halt>,
}

/// A submission that can run.
#[derive(Clone, Copy)]
pub struct Runnable<'a> {
    /// What it was built from.
    pub sources: &'a Sources<'a>,
    /// What was built.
    pub program: &'a Program<'a>,
}

impl Prepared<'_> {
    /// The sources and the program, if the submission can run.
    pub fn runnable(&self) -> Option<Runnable<'_>> {
        match (&self.candidate.sources, &self.program) {
            (Ok(sources), Ok(program)) => Some(Runnable { sources, program }),
            _ => None,
        }
    }

    /// Whether the machine stopped the compiler, perhaps for the memory that other compilers took.
    pub fn was_interrupted(&self) -> bool {
        matches!(&self.program, Err(Halt::Found(finding)) if build::is_interruption(finding))
    }
}
