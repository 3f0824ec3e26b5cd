//! The sources in one folder, with the hash by which the ledger knows them.

use super::headers::included_names;
use crate::build::{Origin, Sources};
use crate::course::Course;
use crate::hash;
use crate::outcome::Halt;
use crate::report::faults::describe;
use crate::spec::Task;

/// The sources in one folder, or why it has none.
pub(super) struct CollectedSources<'t> {
    /// The sources, or what keeps the folder from being built.
    pub sources: Result<Sources<'t>, Halt>,
    /// The `source_hash` of the folder's versions and records.
    pub hash: String,
}

impl<'t> CollectedSources<'t> {
    /// Reads the sources for `task` at `origin`.
    pub fn read(course: &Course, task: &'t Task, origin: &Origin) -> Self {
        let sources = course.sources(task, origin);
        // A folder with no sources is known by its message, so rewording that regrades the folder.
        let hash = match &sources {
            Ok(sources) => sources.hash(),
            Err(Halt::Found(finding)) => hash::of(&[describe(finding).message.as_bytes()]),
            Err(Halt::Abort(error)) => hash::of(&[error.message.as_bytes()]),
        };
        Self { sources, hash }
    }

    /// The names that the sources include, with a space between them.
    pub fn header_names(&self) -> String {
        match &self.sources {
            Ok(sources) => included_names(sources),
            Err(_) => String::new(),
        }
    }
}
