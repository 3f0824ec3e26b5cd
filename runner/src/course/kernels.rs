//! The instructor's implementations: `kernels/<task>/<name>/`.

use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{BUILT_IN_KERNELS, Course, Entrant, Submission};
use crate::build::{Needs, Origin, Sources};
use crate::document::Document;
use crate::error::Result;
use crate::machine::folders;
use crate::outcome::Halt;
use crate::spec::Task;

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
    /// By name.
    pub fn implementations(&self, task: &Task) -> Result<Vec<Submission>> {
        let origins: Vec<_> = match &self.kernels {
            Some(kernels) => {
                let entries = folders::entries(&kernels.join(&task.name))?;
                entries.into_iter().filter(|path| path.is_dir()).map(Origin::Folder).collect()
            }
            None => {
                BUILT_IN_KERNELS.get_dir(&task.name).iter().flat_map(|all| all.dirs()).map(Origin::BuiltIn).collect()
            }
        };
        let named = |origin: Origin| Submission { entrant: Entrant::Kernel(origin.name()), origin };
        Ok(origins.into_iter().map(named).collect())
    }

    /// A flag can make a compiler run anything, so a student's folder is never asked for any. Nor may its
    /// links lead into `kernels/`, as those of the implementations may.
    pub fn sources<'t>(&self, task: &'t Task, origin: &Origin) -> Result<Sources<'t>, Halt> {
        let real = |origin: &Origin| origin.folder().canonicalize().ok();
        let is_own = matches!(origin, Origin::BuiltIn(_))
            || (self.kernels.is_some()
                && self.implementations(task)?.iter().any(|own| real(&own.origin) == real(origin)));
        let shared = self.kernels.as_deref().filter(|_| is_own);
        let mut sources = Sources::collect(origin, task, shared)?;
        if is_own && let Some(text) = origin.read(Path::new(FILE), shared)? {
            let document = Document::new(folders::shown(&origin.folder().join(FILE)), &String::from_utf8_lossy(&text));
            Implementation { flags: sources.flags, needs: sources.needs, .. } = document.parse()?;
            sources.files.insert(FILE.into(), text);
        }
        Ok(sources)
    }
}
