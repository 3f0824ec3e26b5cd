//! Writes the files that `new` and `init` provide, and never replaces one.

use std::path::{Path, PathBuf};

use crate::build::TextFile;
use crate::error::Result;
use crate::machine::folders;
use crate::spec::StaffFile;

/// A file that `new` or `init` provides.
pub struct ScaffoldedFile {
    /// Where the file is.
    pub path: PathBuf,
    /// False if the file was there already, and was left as it is.
    pub is_new: bool,
}

/// Writes those of `files` that `folder` lacks, in order.
pub(super) fn write_missing(folder: &Path, files: &[TextFile]) -> Result<Vec<ScaffoldedFile>> {
    let mut scaffolded = Vec::new();
    for file in files {
        let path = folder.join(&file.name);
        let is_new = folders::create_new(&path, file.text.as_bytes())?;
        scaffolded.push(ScaffoldedFile { path, is_new });
    }
    Ok(scaffolded)
}

/// Writes those of the `files` that specs name that the folder `specs` lacks.
pub(super) fn write_staff_files(specs: &Path, files: &[StaffFile]) -> Result<Vec<ScaffoldedFile>> {
    let mut scaffolded = Vec::new();
    for file in files {
        let path = specs.join(&file.path);
        let is_new = folders::create_new(&path, &file.bytes)?;
        scaffolded.push(ScaffoldedFile { path, is_new });
    }
    Ok(scaffolded)
}
