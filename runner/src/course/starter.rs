//! A student's first files for a task.

use std::path::Path;

use super::scaffold::{self, ScaffoldedFile};
use crate::build::toolchain;
use crate::error::Result;
use crate::spec::{EntryPoint, Task};

/// Writes the starter files for `entry` into a student's folder. A file that exists is kept.
pub fn write(folder: &Path, task: &Task, entry: &EntryPoint) -> Result<Vec<ScaffoldedFile>> {
    let files = toolchain::of(entry.language).starter_files(task, entry);
    scaffold::write_missing(folder, &files)
}
