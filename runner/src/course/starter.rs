//! A student's first files for a task.

use std::path::Path;

use super::scaffold::{self, ScaffoldedFile};
use crate::build::{self, toolchain};
use crate::error::Result;
use crate::spec::{EntryPoint, Task};

/// Writes the starter files for `entry` into a student's folder. A file that exists is kept.
pub fn write(folder: &Path, task: &Task, entry: &EntryPoint) -> Result<Vec<ScaffoldedFile>> {
    let files = toolchain::of(entry.language).starter_files(task, entry);
    scaffold::write_missing(folder, &files)
}

/// Writes the same files as [`write`], with a source that launches a kernel in Triton.
pub fn write_triton(folder: &Path, task: &Task, entry: &EntryPoint) -> Result<Vec<ScaffoldedFile>> {
    let mut files = toolchain::of(entry.language).starter_files(task, entry);
    files[0] = toolchain::triton_source(task, entry);
    scaffold::write_missing(folder, &files)
}

/// Writes what an editor needs to understand the CUDA in a student's folder.
pub fn write_for_editor(folder: &Path) -> Result<Vec<ScaffoldedFile>> {
    scaffold::write_missing(folder, &build::clangd_files()?)
}
