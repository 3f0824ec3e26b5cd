//! The specs and implementations that are compiled into the binary.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use crate::document::Document;
use crate::error::Result;
use crate::spec::{SpecFolder, Task};

static SPECS: Dir = include_dir!("$CARGO_MANIFEST_DIR/specs");
static KERNELS: Dir = include_dir!("$CARGO_MANIFEST_DIR/kernels");

/// The name of each file among the built-in specs.
pub fn spec_files() -> Vec<PathBuf> {
    SPECS.files().map(|file| file.path().to_owned()).collect()
}

/// The built-in task whose spec has this file name, if there is one.
pub fn task(name: &str, file: &Path) -> Result<Option<Task>> {
    let Some(spec) = SPECS.get_file(file) else {
        return Ok(None);
    };
    let label = format!("built-in {}", file.display());
    let document = Document::decode(label, spec.contents())?;
    Task::load_in(name, &document, &SpecFolder::built_in(&SPECS)).map(Some)
}

/// The folder that holds the built-in implementations of the task with this name.
pub fn kernels(task: &str) -> Option<&'static Dir<'static>> {
    KERNELS.get_dir(task)
}
