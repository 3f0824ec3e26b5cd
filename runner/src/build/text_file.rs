//! Files that the runner generates or embeds.

use std::fs;
use std::path::Path;

use crate::error::{IoContext, Result};

/// A file that the runner generates or embeds, before it is written anywhere.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextFile {
    /// The file's path inside the folder that it will be written to.
    pub name: String,
    /// The file's contents.
    pub text: String,
}

impl TextFile {
    /// A file with this name and these contents.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            text: text.into(),
        }
    }

    /// Writes the file into a scratch folder, in place of any of the same name.
    pub(super) fn write_into(&self, folder: &Path) -> Result<()> {
        write_file(&folder.join(&self.name), self.text.as_bytes())
    }
}

/// Writes a file in a scratch folder, and makes the folders above it.
pub(super) fn write_file(path: &Path, contents: &[u8]) -> Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).or_cannot_write(path)?;
    }
    fs::write(path, contents).or_cannot_write(path)
}
