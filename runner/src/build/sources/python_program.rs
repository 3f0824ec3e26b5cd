//! The files of a Python program that belongs to no task.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::origin::Origin;
use super::python_files;
use crate::error::{Error, IoContext, Result};
use crate::outcome::Finding;

/// A Python file, and those beside it that it may use. The program runs where they lie.
pub struct PythonProgram {
    /// The absolute path of the file to run.
    pub path: PathBuf,
    /// The folder of that file, as the user wrote it.
    written_folder: PathBuf,
    /// Each file's bytes, by its path from that folder.
    files: BTreeMap<PathBuf, Vec<u8>>,
}

impl PythonProgram {
    /// Reads the file at `written`, which is a path from the folder `here`.
    pub fn collect(written: &Path, here: &Path) -> Result<Self> {
        if !here.join(written).is_file() {
            return Err(Error::caller(
                format!("`{}` is not a file", written.display()),
                "name the program's file, and put its own arguments after `--`",
            ));
        }
        let path = here.join(written).canonicalize().or_cannot_read(written)?;
        let origin = Origin::File(path.clone());

        let mut files = BTreeMap::new();
        let mut unread = Vec::from_iter(path.file_name().map(PathBuf::from));
        while let Some(file) = unread.pop() {
            if files.contains_key(&file) {
                continue;
            }
            let saved = fs::read(origin.folder().join(&file)).or_cannot_read(&file)?;
            if file.extension().is_some_and(|extension| extension == "py") {
                unread.extend(python_files::candidates(&origin, &file, &saved));
            }
            files.insert(file, saved);
        }
        Ok(Self {
            path,
            written_folder: written.parent().unwrap_or(written).to_owned(),
            files,
        })
    }

    /// The bytes of each file.
    pub fn contents(&self) -> impl Iterator<Item = &[u8]> {
        self.files.values().map(Vec::as_slice)
    }

    /// The folder of the file to run.
    pub fn folder(&self) -> PathBuf {
        self.path.with_file_name("")
    }

    /// Has `finding` name each file by its path from the folder that the user is in.
    pub fn rename_files(&self, finding: &mut Finding) {
        // A new name may be the old one of a file that lies deeper, so those go first.
        let mut files = Vec::from_iter(self.files.keys());
        files.sort_by_key(|file| std::cmp::Reverse(file.components().count()));
        for file in files {
            let shown = self.written_folder.join(file);
            finding.rename_file(&file.to_string_lossy(), &shown.to_string_lossy());
        }
    }
}
