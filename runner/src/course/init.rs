//! The files of a new course, or those that an existing repository lacks.

use std::path::Path;

pub use super::init_files::{README, own_source as install_source};
use super::starter::ScaffoldedFile;
use crate::error::Result;

/// What `init` did to a folder.
pub struct Initialized {
    pub files: Vec<ScaffoldedFile>,
    pub has_tables: bool,
    pub warnings: Vec<String>,
}

/// Writes the files that a course in `root` lacks.
pub fn initialize(root: &Path, install_source: &str, wanted: &[String]) -> Result<Initialized> {
    let done = super::init_files::found(root, install_source, wanted)?;
    Ok(Initialized {
        files: done
            .files
            .into_iter()
            .map(|(path, is_new)| ScaffoldedFile { path, is_new })
            .collect(),
        has_tables: done.has_tables,
        warnings: done.warnings,
    })
}
