//! The files of a snapshot, how they are collected, and their hash.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::origin::Origin;
use super::{further, includes, kernel_files, missing, python_files, text, windows_names};
use crate::build::text_file::{TextFile, write_file};
use crate::error::Result;
use crate::hash;
use crate::lines::Place;
use crate::machine::folders;
use crate::outcome::faults::build::{BuildFault, MisnamedFile};
use crate::outcome::{Finding, Halt};
use crate::spec::{EntryPoint, Language, StaffFile, Task, place_among_students_files};

/// The most files that a snapshot may hold.
const MAX_FILES: usize = 256;

/// The most sources that `also` may add to a build. Each has a compiler's whole limit to itself.
const MAX_FURTHER_SOURCES: usize = 32;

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
    /// Those of `files` that the entry's `also` took.
    pub(in crate::build) further: Vec<PathBuf>,
    /// The student's files that the staff's replace. They are not among `files`.
    replaced: BTreeSet<PathBuf>,
    /// Those of `replaced` that differ from the staff's.
    pub(in crate::build) edited_copies: BTreeSet<PathBuf>,
    /// What the source is called on disk.
    pub name_on_disk: String,
    /// The compiler flags of an instructor's implementation. A student's submission has none.
    pub flags: Vec<String>,
    /// The `-I` and `-D` of a program. The runner's own code is compiled without them.
    pub(in crate::build) preprocessor_flags: Vec<String>,
    /// What an instructor's implementation needs of the machine.
    pub needs: Requirements,
    /// Whether the Python packages that it lacks are to be installed.
    pub is_worth_installing_for: bool,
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

    /// What a folder with these files would give. One of them is the source for `entry`.
    pub fn of_files(entry: &'t EntryPoint, files: Vec<TextFile>) -> Self {
        let mut sources = Self::empty(entry);
        for file in files {
            let path = PathBuf::from(&file.name);
            if entry.files.replacement_for(&path).is_some() {
                continue;
            }
            if file.name != entry.file && entry.files.is_also_taken(&path) {
                sources.further.push(path.clone());
            }
            sources.files.insert(path, file.text.into());
        }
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
            collector.add_for_staff(&mut sources)?;
            collector.add_further(&mut sources, task)?;
            return Ok(sources);
        }
        Err(Finding::of(missing::explain(origin, task)).into())
    }

    pub(super) fn empty(entry: &'t EntryPoint) -> Self {
        Self {
            entry,
            files: BTreeMap::new(),
            further: Vec::new(),
            replaced: BTreeSet::new(),
            edited_copies: BTreeSet::new(),
            name_on_disk: entry.file.clone(),
            flags: Vec::new(),
            preprocessor_flags: Vec::new(),
            needs: Requirements::default(),
            is_worth_installing_for: true,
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

    /// The paths inside the submission of all files that decide what is built or said of it. A copy
    /// that has only these is judged as the submission is.
    pub fn paths_on_disk(&self) -> BTreeSet<PathBuf> {
        let mut paths: BTreeSet<PathBuf> = self.files.keys().cloned().collect();
        paths.remove(Path::new(&self.entry.file));
        paths.insert(self.name_on_disk.clone().into());
        paths.extend(self.ignored_source.map(PathBuf::from));
        paths.extend(self.replaced.iter().chain(&self.misspelt_files).cloned());
        paths
    }

    /// The bytes of each of its files, and then of the adapter and the provided files.
    pub fn with_staff_files(&self) -> impl Iterator<Item = &[u8]> {
        let of_staff = self.entry.files.staff().map(|file| &file.bytes[..]);
        self.files.values().map(Vec::as_slice).chain(of_staff)
    }

    /// The provided files, by the paths at which running code looks for them. Each has its own
    /// place, and also that of any file of the student's that it replaces.
    pub fn provided_by_path(&self) -> BTreeMap<PathBuf, &'t StaffFile> {
        let files = &self.entry.files;
        let mut by_path = BTreeMap::new();
        for file in &files.provided {
            by_path.insert(place_among_students_files(file).into(), file);
        }
        for path in &self.replaced {
            by_path.extend(files.replacement_for(path).map(|file| (path.clone(), file)));
        }
        by_path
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
        let mut candidates = self.candidates(&path, &saved);
        if sources.entry.language == Language::OpenCl {
            candidates.extend(kernel_files::candidates(self.origin, &saved)?);
        }
        sources.files.insert(path, saved);
        self.add_all(sources, candidates)
    }

    /// Adds the student's files that the adapter and the provided files use.
    fn add_for_staff(&self, sources: &mut Sources) -> Result<(), Halt> {
        for file in sources.entry.files.staff() {
            self.add_all(
                sources,
                self.candidates(Path::new(file.name()), &file.bytes),
            )?;
        }
        Ok(())
    }

    /// Adds the sources that the entry's `also` matches, but for programs that nothing needs.
    fn add_further(&self, sources: &mut Sources, task: &Task) -> Result<(), Halt> {
        let entry = sources.entry;
        let mut programs = Vec::new();
        for path in further::matching(self.origin, entry) {
            let is_source = path == Path::new(&sources.name_on_disk)
                || task
                    .entries
                    .iter()
                    .any(|each| path == Path::new(&each.file));
            if is_source {
                continue;
            }
            let Some(saved) = self.read_unless_replaced(sources, &path)? else {
                continue;
            };
            if entry.language.is_compiled() && further::is_program(&saved) {
                require_few_sources(programs.len())?;
                programs.push((path, saved));
            } else {
                self.add_source(sources, path, saved)?;
            }
        }

        for (path, saved) in programs {
            if further::is_needed(&saved, sources.files.values().map(Vec::as_slice), entry) {
                self.add_source(sources, path, saved)?;
            } else {
                tracing::debug!("leaving out {}, a program of its own", path.display());
            }
        }
        Ok(())
    }

    fn add_source(&self, sources: &mut Sources, path: PathBuf, saved: Vec<u8>) -> Result<(), Halt> {
        if sources.entry.language.is_compiled() {
            require_few_sources(sources.further.len())?;
        }
        sources.further.push(path.clone());
        if sources.files.contains_key(&path) {
            return Ok(());
        }
        self.add(sources, path, saved)
    }

    /// The paths in the submission that the file at `path` may lead to.
    fn candidates(&self, path: &Path, saved: &[u8]) -> Vec<PathBuf> {
        if path.extension().is_some_and(|extension| extension == "py") {
            python_files::candidates(self.origin, path, saved)
        } else {
            includes::candidates(path, saved)
        }
    }

    fn read_unless_replaced(
        &self,
        sources: &mut Sources,
        path: &Path,
    ) -> Result<Option<Vec<u8>>, Halt> {
        let Some(replacement) = sources.entry.files.replacement_for(path) else {
            return self.origin.read(path, self.shared);
        };
        if let Some(copy) = self.origin.read(path, self.shared)? {
            tracing::debug!("{} replaces {}", replacement.path, path.display());
            sources.replaced.insert(path.to_owned());
            let original = text::decode_lossy(&replacement.bytes);
            if text::decode_lossy(&copy).lines().ne(original.lines()) {
                sources.edited_copies.insert(path.to_owned());
            }
        }
        Ok(None)
    }

    fn add_all(&self, sources: &mut Sources, candidates: Vec<PathBuf>) -> Result<(), Halt> {
        let folder = self.origin.folder();
        for candidate in candidates {
            if sources.files.contains_key(&candidate) || !self.may_exist(&candidate) {
                continue;
            }
            if let Some(saved) = self.read_unless_replaced(sources, &candidate)? {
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

fn require_few_sources(taken: usize) -> Result<(), Halt> {
    if taken == MAX_FURTHER_SOURCES {
        let limit = MAX_FURTHER_SOURCES;
        return Err(Finding::of(BuildFault::TooManySources { limit }).into());
    }
    Ok(())
}
