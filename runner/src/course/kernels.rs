//! The instructor's implementations, in `kernels/<task>/<name>/`, and what only they may do.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::definition::Course;
use super::entrant::{Entrant, Submission};
use super::{built_in, disk};
use crate::build::{Origin, Requirements, Sources};
use crate::document::Document;
use crate::error::Result;
use crate::machine::folders;
use crate::outcome::Halt;
use crate::spec::{ComparedTime, EntryPoint, Task};

const IMPLEMENTATION_FILE: &str = "implementation.toml";

/// The contents of an `implementation.toml`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Implementation {
    /// The file's version, which `Document::parse` checks.
    #[serde(rename = "format")]
    _format: IgnoredAny,
    flags: Vec<String>,
    needs: Requirements,
}

impl Course {
    /// The instructor's implementations of `task`, in the order of their names. One of the course's
    /// own replaces the built-in one of the same name, and no other.
    pub fn implementations(&self, task: &Task) -> Result<Vec<Submission>> {
        let mut origins = built_in_implementations(task)?;
        origins.extend(self.own_implementations(task)?);

        let mut by_name = BTreeMap::new();
        for origin in origins {
            let entrant = Entrant::Kernel(origin.name());
            by_name.insert(origin.name(), Submission { entrant, origin });
        }
        Ok(by_name.into_values().collect())
    }

    /// The implementation of `task` whose time is `time`, if the course has it.
    pub fn baseline(&self, task: &Task, time: ComparedTime) -> Result<Option<Submission>> {
        let mut implementations = self.implementations(task)?.into_iter();
        Ok(implementations.find(|it| it.entrant.baseline() == Some(time)))
    }

    /// Reads the files of a submission to `task`.
    ///
    /// Only an implementation of the instructor's may have flags, since a flag can make a compiler
    /// run anything. And only its links may lead elsewhere in `kernels/`.
    pub fn sources<'t>(&self, task: &'t Task, origin: &Origin) -> Result<Sources<'t>, Halt> {
        if !self.is_implementation(task, origin)? {
            return Sources::collect(origin, task, None);
        }

        let shared = self.kernels.as_deref();
        let mut sources = Sources::collect(origin, task, shared)?;
        if let Some(bytes) = origin.read(Path::new(IMPLEMENTATION_FILE), shared)? {
            let path = origin.folder().join(IMPLEMENTATION_FILE);
            let document = Document::decode(folders::shown(&path), &bytes)?;
            let implementation: Implementation = document.parse()?;
            sources.flags = implementation.flags;
            sources.needs = implementation.needs;
            sources.files.insert(IMPLEMENTATION_FILE.into(), bytes);
        }
        Ok(sources)
    }

    fn is_implementation(&self, task: &Task, origin: &Origin) -> Result<bool> {
        if matches!(origin, Origin::BuiltIn(_)) {
            return Ok(true);
        }
        let implementations = self.own_implementations(task)?;
        if implementations.is_empty() {
            return Ok(false);
        }
        let folder = disk::canonical(origin.folder());
        Ok(implementations
            .iter()
            .any(|own| disk::canonical(own.folder()) == folder))
    }

    fn own_implementations(&self, task: &Task) -> Result<Vec<Origin>> {
        let Some(kernels) = &self.kernels else {
            return Ok(Vec::new());
        };
        let mut entries = folders::entries(&kernels.join(&task.name))?;
        entries.retain(|path| disk::is_folder(path));
        Ok(entries.into_iter().map(Origin::Folder).collect())
    }
}

/// The built-in implementations that solve `task`.
///
/// The task's name is not enough. It must have the built-in reference, and accept the
/// implementation's file with the built-in signature. Its sizes and tolerances may differ.
fn built_in_implementations(task: &Task) -> Result<Vec<Origin>> {
    let Some(folder) = built_in::kernels(&task.name) else {
        return Ok(Vec::new());
    };
    let spec_file = format!("{}.toml", task.name);
    let Some(original) = built_in::task(&task.name, Path::new(&spec_file))? else {
        return Ok(Vec::new());
    };
    if !has_same_reference(&original, task) {
        tracing::debug!(
            "`{}` has a reference of its own, so no built-in implementation is used",
            task.name
        );
        return Ok(Vec::new());
    }

    let mut accepted = Vec::from_iter(&original.entries);
    accepted.retain(|entry| accepts(task, entry));

    let mut origins = Vec::new();
    for implementation in folder.dirs() {
        let has_source =
            |entry: &&EntryPoint| implementation.contains(implementation.path().join(&entry.file));
        if accepted.iter().any(has_source) {
            origins.push(Origin::BuiltIn(implementation));
        }
    }
    Ok(origins)
}

fn has_same_reference(one: &Task, other: &Task) -> bool {
    let program_hash = |task: &Task| Some(task.bench.programs.reference.as_ref()?.source.hash);
    match (&one.formula, &other.formula) {
        (Some(one), Some(other)) => is_same_code(one, other),
        _ => program_hash(one) == program_hash(other),
    }
}

/// Whether `task` has an entry point with the file and the signature of `entry`.
fn accepts(task: &Task, entry: &EntryPoint) -> bool {
    task.entries.iter().any(|own| {
        own.file == entry.file
            && is_same_code(&own.signature.declaration, &entry.signature.declaration)
    })
}

/// Whether two formulas or signatures differ only in their comments and spacing.
fn is_same_code(one: &str, other: &str) -> bool {
    without_comments_or_spaces(one) == without_comments_or_spaces(other)
}

fn without_comments_or_spaces(text: &str) -> String {
    let mut kept = String::new();
    for line in text.lines() {
        let code = line.split_once('#').map_or(line, |(code, _comment)| code);
        kept.extend(code.split_whitespace());
    }
    kept
}
