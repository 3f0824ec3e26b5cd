//! Where a submission's files are, and which of them may be read.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use crate::error::{IoContext, Result};
use crate::machine::folders;
use crate::outcome::faults::build::BuildFault;
use crate::outcome::{Finding, Halt};

/// The size of the largest file that a submission may use.
const MAX_FILE_BYTES: u64 = 8 << 20;

/// Where a submission's files are.
#[derive(Clone, Debug)]
pub enum Origin {
    /// A folder that holds the source under the name that the task gives it.
    Folder(PathBuf),
    /// A source under any name, with its headers beside it.
    File(PathBuf),
    /// An implementation that is embedded in the runner's binary.
    BuiltIn(&'static include_dir::Dir<'static>),
}

impl Origin {
    /// The folder that holds the submission's files.
    pub fn folder(&self) -> &Path {
        match self {
            Self::Folder(folder) => folder,
            Self::File(file) => file.parent().unwrap_or(file),
            Self::BuiltIn(folder) => folder.path(),
        }
    }

    /// The name of the submission's folder.
    pub fn name(&self) -> String {
        folders::name_of(self.folder())
    }

    /// The contents of the file at `relative`, if it is a regular file inside the submission. A
    /// link counts if it leads to such a file, or to one inside `shared`.
    pub fn read(&self, relative: &Path, shared: Option<&Path>) -> Result<Option<Vec<u8>>, Halt> {
        let path = self.folder().join(relative);
        if let Self::BuiltIn(folder) = self {
            return Ok(folder.get_file(path).map(|file| file.contents().to_vec()));
        }

        // Following links takes a system call for each part of a path, which a large class would
        // feel. So an ordinary file at the top of the folder is taken as it is.
        let is_at_top = relative.components().count() == 1;
        let file = match path.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Ok(file) if is_at_top && !file.is_symlink() => Some(file),
            _ => self.follow_links(&path, shared)?,
        };
        let Some(file) = file.filter(Metadata::is_file) else {
            return Ok(None);
        };

        if file.len() > MAX_FILE_BYTES {
            let fault = BuildFault::FileTooLarge {
                file: relative.to_owned(),
                limit_bytes: MAX_FILE_BYTES,
            };
            return Err(Finding::of(fault).into());
        }
        Ok(Some(fs::read(&path).or_cannot_read(&path)?))
    }

    /// What `path` leads to, if that lies inside the submission or inside `shared`.
    fn follow_links(&self, path: &Path, shared: Option<&Path>) -> Result<Option<Metadata>> {
        let mut allowed_folders = Vec::new();
        for folder in shared.into_iter().chain([self.folder()]) {
            allowed_folders.push(folder.canonicalize().or_cannot_read(folder)?);
        }

        let followed = path.canonicalize().and_then(|target| {
            if !allowed_folders
                .iter()
                .any(|folder| target.starts_with(folder))
            {
                return Err(io::Error::other("it leads out of the submission"));
            }
            target.metadata()
        });
        match followed {
            Ok(file) => Ok(Some(file)),
            Err(error) => {
                tracing::debug!("not taking {}: {error}", path.display());
                Ok(None)
            }
        }
    }

    /// The names of all that lies at the top of the submission's folder.
    pub(super) fn top_level_names(&self) -> Result<Vec<PathBuf>> {
        if let Self::BuiltIn(folder) = self {
            let entries = folder.entries().iter();
            let names = entries.filter_map(|entry| entry.path().file_name());
            return Ok(names.map(PathBuf::from).collect());
        }

        // The folder of a file that was named without one is the empty path.
        let folder = Path::new(".").join(self.folder());
        let mut names = Vec::new();
        for entry in fs::read_dir(&folder).or_cannot_read(&folder)? {
            names.push(entry.or_cannot_read(&folder)?.file_name().into());
        }
        Ok(names)
    }
}
