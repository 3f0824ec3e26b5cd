//! Where a submission's files are, and which of them may be read.

use std::collections::VecDeque;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use crate::error::{IoContext, Result};
use crate::machine::folders;
use crate::outcome::faults::build::BuildFault;
use crate::outcome::{Finding, Halt};

/// The size of the largest file that a submission may use.
const MAX_FILE_BYTES: u64 = 8 << 20;

/// A source may be checked where it lies among thousands of others, so only so many of the nearest
/// folders are listed.
const MAX_FOLDERS: usize = 200;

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

    /// The paths inside the submission of what its nearest folders hold, the nearest first.
    pub(super) fn nearest_paths(&self) -> Vec<PathBuf> {
        let (top, paths) = match self {
            Self::BuiltIn(folder) => (folder.path().to_owned(), embedded_files(folder)),
            Self::Folder(_) | Self::File(_) => {
                let top = self.folder_on_disk();
                let paths = entries_nearest_first(&top);
                (top, paths)
            }
        };
        let inside = paths.iter().flat_map(|path| path.strip_prefix(&top));
        inside.map(Path::to_owned).collect()
    }

    /// The names of all that lies at the top of the submission's folder.
    pub(super) fn top_level_names(&self) -> Result<Vec<PathBuf>> {
        if let Self::BuiltIn(folder) = self {
            let entries = folder.entries().iter();
            let names = entries.filter_map(|entry| entry.path().file_name());
            return Ok(names.map(PathBuf::from).collect());
        }

        let folder = self.folder_on_disk();
        let mut names = Vec::new();
        for entry in fs::read_dir(&folder).or_cannot_read(&folder)? {
            names.push(entry.or_cannot_read(&folder)?.file_name().into());
        }
        Ok(names)
    }

    /// The folder of a file that was named without one is the empty path, which cannot be listed.
    fn folder_on_disk(&self) -> PathBuf {
        Path::new(".").join(self.folder())
    }
}

fn embedded_files(folder: &include_dir::Dir) -> Vec<PathBuf> {
    let mut files: Vec<_> = folder.files().map(|file| file.path().to_owned()).collect();
    files.extend(folder.dirs().flat_map(embedded_files));
    files
}

/// Lists `top` and its subfolders breadth first, and leaves out virtual environments.
fn entries_nearest_first(top: &Path) -> Vec<PathBuf> {
    let mut entries = Vec::new();
    let mut unvisited = VecDeque::from([top.to_owned()]);
    for _ in 0..MAX_FOLDERS {
        let Some(folder) = unvisited.pop_front() else {
            break;
        };
        if let Err(error) = visit(&folder, &mut entries, &mut unvisited) {
            tracing::debug!("taking no files from a folder: {error}");
        }
    }
    entries
}

fn visit(
    folder: &Path,
    entries: &mut Vec<PathBuf>,
    unvisited: &mut VecDeque<PathBuf>,
) -> Result<()> {
    for subfolder in folders::subfolders(folder)? {
        if !subfolder.join("pyvenv.cfg").exists() {
            unvisited.push_back(subfolder);
        }
    }
    entries.extend(folders::entries(folder)?);
    Ok(())
}
