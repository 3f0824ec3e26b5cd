//! The files of a snapshot, how they are collected, and their hash.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::origin::Origin;
use super::{includes, kernel_files, missing, python_files, text, windows_names};
use crate::build::text_file::write_file;
use crate::error::Result;
use crate::hash;
use crate::lines::Place;
use crate::machine::folders;
use crate::outcome::faults::build::{BuildFault, MisnamedFile};
use crate::outcome::{Finding, Halt};
use crate::spec::{EntryPoint, Language, Task};

/// The most files that a snapshot may hold.
const MAX_FILES: usize = 256;

/// The most that a snapshot's files may hold together.
const MAX_TOTAL_BYTES: u64 = 32 << 20;

/// A submission's source, and the files of its folder that the source may use.
#[derive(Clone, Debug)]
pub struct Sources<'t> {
    /// The task's entry point that the source implements.
    pub entry: &'t EntryPoint,
    /// Each file's bytes as they were saved, by its path inside the submission. The source is filed
    /// under the entry's name, whatever it is called on disk.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    /// What the source is called on disk.
    pub name_on_disk: String,
    /// The compiler flags of an instructor's implementation. A student's submission has none.
    pub flags: Vec<String>,
    /// What an instructor's implementation needs of the machine.
    pub needs: Requirements,
    /// The source for another of the task's entries, which the folder holds too.
    ignored_source: Option<&'t str>,
    /// The links that the source uses, and that lead to no file that it may have.
    unusable_links: Vec<PathBuf>,
    /// The files that the source includes in another letter case, or with backslashes. No build
    /// sees them.
    misspelt_files: Vec<PathBuf>,
}

/// What an implementation needs of the machine. Where one of them is lacking, it is not checked.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "struct Needs")]
pub struct Requirements {
    /// Headers, spelt as in an `#include`.
    pub headers: Vec<String>,
    /// Python packages, spelt as in an `import`.
    pub packages: Vec<String>,
}

impl<'t> Sources<'t> {
    /// A source with no other files.
    pub fn of_text(entry: &'t EntryPoint, text: impl Into<Vec<u8>>) -> Self {
        let mut sources = Self::empty(entry);
        sources.files.insert(entry.file.clone().into(), text.into());
        sources
    }

    /// Takes the source for the first of the task's entries that `origin` has, and the files that
    /// it uses. Links may lead into `shared`, as well as stay inside the submission.
    pub fn collect(origin: &Origin, task: &'t Task, shared: Option<&Path>) -> Result<Self, Halt> {
        for entry in &task.entries {
            let Some(name_on_disk) = source_name(origin, entry) else {
                continue;
            };
            let Some(source) = origin.read(Path::new(&name_on_disk), shared)? else {
                continue;
            };
            let mut sources = Self {
                name_on_disk,
                ignored_source: other_source(origin, task, entry),
                ..Self::empty(entry)
            };
            let collector = FileCollector::new(origin, shared)?;
            collector.add(&mut sources, PathBuf::from(&entry.file), source)?;
            return Ok(sources);
        }
        Err(Finding::of(missing::explain(origin, task)).into())
    }

    fn empty(entry: &'t EntryPoint) -> Self {
        Self {
            entry,
            files: BTreeMap::new(),
            name_on_disk: entry.file.clone(),
            flags: Vec::new(),
            needs: Requirements::default(),
            ignored_source: None,
            unusable_links: Vec::new(),
            misspelt_files: Vec::new(),
        }
    }

    /// The hash of the files' paths and bytes. Ledgers store it, so it must never change.
    pub fn hash(&self) -> String {
        let mut parts = Vec::new();
        for (path, saved) in &self.files {
            parts.push(path.as_os_str().as_encoded_bytes());
            parts.push(saved.as_slice());
        }
        hash::of(&parts)
    }

    /// Writes the files into `folder`, in an encoding that a compiler can read.
    pub fn write_into(&self, folder: &Path) -> Result<()> {
        for (path, saved) in &self.files {
            write_file(&folder.join(path), &text::decode_utf16(saved))?;
        }
        Ok(())
    }

    /// The text of the line at `place`, if the snapshot has such a file and such a line.
    pub fn line(&self, place: &Place) -> Option<String> {
        let saved = self.files.get(Path::new(&place.file))?;
        let index = place.line.checked_sub(1)?;
        let text = text::decode_lossy(saved);
        text.lines().nth(index as usize).map(String::from)
    }

    /// A warning that the source that was taken may not be the one that was meant, or the one that
    /// `grade` will take.
    pub fn warning(&self) -> Option<Finding> {
        let fault = if let Some(ignored) = self.ignored_source {
            BuildFault::OtherSourceIgnored {
                taken: self.entry.file.clone(),
                ignored: ignored.into(),
            }
        } else if self.name_on_disk != self.entry.file {
            BuildFault::SourceMisnamed(MisnamedFile {
                found: self.name_on_disk.clone(),
                wanted: self.entry.file.clone(),
            })
        } else {
            return None;
        };
        Some(Finding::of(fault).warning())
    }

    /// Whether an `#include` of `name` leads to a link that the submission may not follow.
    pub(in crate::build) fn is_unusable_link(&self, name: &str) -> bool {
        self.unusable_links.iter().any(|link| link.ends_with(name))
    }

    /// The file of the submission that Windows would have taken for an `#include` of `name`.
    pub(in crate::build) fn file_on_windows(&self, name: &str) -> Option<PathBuf> {
        let wanted = windows_names::fold(Path::new(windows_names::without_leading_dots(name)));
        self.misspelt_files
            .iter()
            .find(|file| windows_names::fold(file).ends_with(&wanted))
            .cloned()
    }
}

/// The name under which `origin` would hold the source for `entry`, if it can hold one.
fn source_name(origin: &Origin, entry: &EntryPoint) -> Option<String> {
    let Origin::File(file) = origin else {
        return Some(entry.file.clone());
    };
    if file.extension() != Path::new(&entry.file).extension() {
        return None;
    }
    Some(folders::name_of(file))
}

/// A source that the folder holds for another of the task's entries than the one that was taken.
fn other_source<'t>(origin: &Origin, task: &'t Task, taken: &EntryPoint) -> Option<&'t str> {
    let Origin::Folder(folder) = origin else {
        return None;
    };
    task.entries
        .iter()
        .map(|entry| entry.file.as_str())
        .find(|file| *file != taken.file && folder.join(file).is_file())
}

/// Follows a source to the other files of its folder that it uses.
struct FileCollector<'o> {
    origin: &'o Origin,
    shared: Option<&'o Path>,
    /// The names at the top of the folder, as Windows compares them.
    folded_names: Vec<PathBuf>,
}

impl<'o> FileCollector<'o> {
    fn new(origin: &'o Origin, shared: Option<&'o Path>) -> Result<Self> {
        let names = origin.top_level_names()?;
        Ok(Self {
            origin,
            shared,
            folded_names: names.iter().map(|name| windows_names::fold(name)).collect(),
        })
    }

    /// Adds a file to `sources`, and then every file that it leads to.
    fn add(&self, sources: &mut Sources, path: PathBuf, saved: Vec<u8>) -> Result<(), Halt> {
        require_room(sources, &saved)?;
        let mut candidates = if path.extension().is_some_and(|extension| extension == "py") {
            python_files::candidates(self.origin, &path, &saved)
        } else {
            includes::candidates(&path, &saved)
        };
        if sources.entry.language == Language::OpenCl {
            candidates.extend(kernel_files::candidates(self.origin, &saved)?);
        }
        sources.files.insert(path, saved);

        let folder = self.origin.folder();
        for candidate in candidates {
            if sources.files.contains_key(&candidate) || !self.may_exist(&candidate) {
                continue;
            }
            if let Some(saved) = self.origin.read(&candidate, self.shared)? {
                self.add(sources, candidate, saved)?;
            } else if folder.join(&candidate).is_symlink() {
                sources.unusable_links.push(candidate);
            } else if let Some(file) = windows_names::find(folder, &candidate) {
                sources.misspelt_files.push(file);
            }
        }
        Ok(())
    }

    /// Asking the disk for each of `<vector>` and its like would slow a large class down.
    fn may_exist(&self, relative: &Path) -> bool {
        let folded = windows_names::fold(relative);
        let wanted = folded.strip_prefix(".").unwrap_or(&folded);
        self.folded_names
            .iter()
            .any(|name| wanted.starts_with(name))
    }
}

fn require_room(sources: &Sources, new_file: &[u8]) -> Result<(), Halt> {
    if sources.files.len() == MAX_FILES {
        return Err(Finding::of(BuildFault::TooManyFiles { limit: MAX_FILES }).into());
    }
    let present_bytes: usize = sources.files.values().map(Vec::len).sum();
    if (present_bytes + new_file.len()) as u64 > MAX_TOTAL_BYTES {
        let limit_bytes = MAX_TOTAL_BYTES;
        return Err(Finding::of(BuildFault::SourcesTooLarge { limit_bytes }).into());
    }
    Ok(())
}
