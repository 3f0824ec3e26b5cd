//! Explains why a submission has none of the sources that its task takes.

use super::origin::Origin;
use crate::document::nearest;
use crate::machine::folders;
use crate::outcome::faults::build::{BuildFault, MisnamedFile};
use crate::spec::Task;

/// The fault of a submission in which no source of `task` was found.
pub(super) fn explain(origin: &Origin, task: &Task) -> BuildFault {
    let wanted: Vec<_> = task
        .entries
        .iter()
        .map(|entry| entry.file.clone())
        .collect();
    if let Origin::File(file) = origin {
        let file = folders::name_of(file);
        return BuildFault::NotASource { file, wanted };
    }

    let entries = folders::entries(origin.folder()).unwrap_or_else(|error| {
        tracing::debug!("taking a submission's folder to be empty: {error}");
        Vec::new()
    });
    let found: Vec<_> = entries.iter().map(|path| folders::name_of(path)).collect();
    if found.iter().any(|name| wanted.contains(name)) {
        return BuildFault::SourceIsNotARegularFile { wanted };
    }
    BuildFault::NoSource {
        task: task.name.clone(),
        misnamed: misnamed_source(&found, &wanted),
        wanted,
        found,
    }
}

fn misnamed_source(found: &[String], wanted: &[String]) -> Option<MisnamedFile> {
    for wanted in wanted {
        // The task's header has nearly the source's name, and is not the source.
        let sources = found.iter().filter(|name| !name.ends_with(".h"));
        if let Some(similar) = nearest(wanted, sources.map(String::as_str)) {
            return Some(MisnamedFile {
                found: similar.into(),
                wanted: wanted.clone(),
            });
        }
    }
    None
}
