//! The instructor's implementations: `kernels/<task>/<name>/`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{BUILT_IN_KERNELS, BUILT_IN_SPECS, Course, Entrant, Submission};
use crate::build::{Needs, Origin, Sources};
use crate::document::Document;
use crate::error::Result;
use crate::machine::folders;
use crate::outcome::Halt;
use crate::spec::{Entry, Task};

const FILE: &str = "implementation.toml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Implementation {
    /// Checked by `Document::parse`.
    #[serde(rename = "format")]
    _format: IgnoredAny,
    flags: Vec<String>,
    needs: Needs,
}

impl Course {
    /// By name. One of the course's own replaces the built-in one of the same name, and no other.
    pub fn implementations(&self, task: &Task) -> Result<Vec<Submission>> {
        let mut by_name = BTreeMap::new();
        for origin in built_in_implementations(task)?
            .into_iter()
            .chain(self.own_implementations(task)?)
        {
            by_name.insert(origin.name(), origin);
        }
        Ok(by_name
            .into_iter()
            .map(|(name, origin)| Submission {
                entrant: Entrant::Kernel(name),
                origin,
            })
            .collect())
    }

    fn own_implementations(&self, task: &Task) -> Result<Vec<Origin>> {
        let Some(kernels) = &self.kernels else {
            return Ok(Vec::new());
        };
        let entries = folders::entries(&kernels.join(&task.name))?;
        Ok(entries
            .into_iter()
            .filter(|path| path.is_dir())
            .map(Origin::Folder)
            .collect())
    }

    /// A flag can make a compiler run anything, so a student's folder is never asked for any. Nor may its
    /// links lead into `kernels/`, as those of the implementations may.
    pub fn sources<'t>(&self, task: &'t Task, origin: &Origin) -> Result<Sources<'t>, Halt> {
        let real = |origin: &Origin| origin.folder().canonicalize().ok();
        let is_own = matches!(origin, Origin::BuiltIn(_))
            || self
                .own_implementations(task)?
                .iter()
                .any(|own| real(own) == real(origin));
        let shared = self.kernels.as_deref().filter(|_| is_own);
        let mut sources = Sources::collect(origin, task, shared)?;
        if is_own && let Some(text) = origin.read(Path::new(FILE), shared)? {
            let document = Document::decode(folders::shown(&origin.folder().join(FILE)), &text)?;
            Implementation {
                flags: sources.flags,
                needs: sources.needs,
                ..
            } = document.parse()?;
            sources.files.insert(FILE.into(), text);
        }
        Ok(sources)
    }
}

/// Those that solve `task`. Its name is not enough: it must have the built-in formula, and their file and signature.
/// Its sizes and tolerances may be the course's own.
fn built_in_implementations(task: &Task) -> Result<Vec<Origin>> {
    let Some(folder) = BUILT_IN_KERNELS.get_dir(&task.name) else {
        return Ok(Vec::new());
    };
    let Some(spec) = BUILT_IN_SPECS.get_file(format!("{}.toml", task.name)) else {
        return Ok(Vec::new());
    };
    let built_in = Task::load(
        &task.name,
        Document::decode(
            format!("built-in {}", spec.path().display()),
            spec.contents(),
        )?,
    )?;
    if bare(&built_in.formula) != bare(&task.formula) {
        return Ok(Vec::new());
    }
    let is_accepted = |entry: &&Entry| {
        let signature = bare(&entry.signature.declaration);
        task.entries
            .iter()
            .any(|own| own.file == entry.file && bare(&own.signature.declaration) == signature)
    };
    let accepted: Vec<_> = built_in.entries.iter().filter(is_accepted).collect();
    let solutions = folder.dirs().filter(|dir| {
        accepted
            .iter()
            .any(|entry| dir.contains(dir.path().join(&entry.file)))
    });
    Ok(solutions.map(Origin::BuiltIn).collect())
}

/// A formula or a signature, without its comments and spacing.
fn bare(text: &str) -> String {
    let code = text
        .lines()
        .map(|line| line.split_once('#').map_or(line, |(code, _comment)| code));
    code.flat_map(str::split_whitespace).collect()
}
