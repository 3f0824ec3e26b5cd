//! A snapshot of a submission: its source, and the files of its folder that the source may use.
//! Only the snapshot is hashed and compiled, so stray files neither break a build nor cause one.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::site::write_file;
use super::{mentions, spelling, text};
use crate::document::nearest;
use crate::error::{IoContext, Result};
use crate::hash;
use crate::lines::Place;
use crate::machine::folders;
use crate::outcome::{Finding, Halt, Kind, Severity};
use crate::spec::{Entry, Task};

const MAX_FILES: usize = 256;
const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_BYTES: usize = 32 << 20;

/// Where a submission's files are.
#[derive(Clone, Debug)]
pub enum Origin {
    Folder(PathBuf),
    /// A source under any name, with its headers beside it.
    File(PathBuf),
    BuiltIn(&'static include_dir::Dir<'static>),
}

#[derive(Clone, Debug)]
pub struct Sources<'t> {
    pub entry: &'t Entry,
    /// The source is filed under the entry's name, whatever it is called on disk. The bytes are as saved.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    pub name_on_disk: String,
    /// Another of the task's files that the folder holds.
    passed_over: Option<&'t str>,
    /// Names that the source uses, and that are links to no file within reach.
    pub stray_links: Vec<PathBuf>,
    /// Files that the source includes in another letter case, or with backslashes. No build sees them.
    namesakes: Vec<PathBuf>,
    /// Only an instructor's implementation has flags and needs of its own.
    pub flags: Vec<String>,
    pub needs: Requirements,
}

/// Without these, an implementation is not checked.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "struct Needs")]
pub struct Requirements {
    pub headers: Vec<String>,
    pub packages: Vec<String>,
}

/// A submission's folder, while its files are collected.
struct Folder<'o> {
    origin: &'o Origin,
    shared: Option<&'o Path>,
    /// Of its entries, in lower case.
    names: Vec<PathBuf>,
}

impl Folder<'_> {
    /// Asking the disk for each of `<vector>` and its like would slow a large class down.
    fn may_hold(&self, relative: &Path) -> bool {
        let wanted = spelling::folded(relative);
        let wanted = wanted.strip_prefix(".").unwrap_or(&wanted);
        self.names.iter().any(|name| wanted.starts_with(name))
    }
}

impl Origin {
    fn folded_names(&self) -> Result<Vec<PathBuf>> {
        if let Self::BuiltIn(dir) = self {
            let names = dir
                .entries()
                .iter()
                .filter_map(|entry| entry.path().file_name());
            return Ok(names.map(|name| spelling::folded(name.as_ref())).collect());
        }
        // A file that was named alone has an empty folder.
        let folder = Path::new(".").join(self.folder());
        let names = fs::read_dir(&folder).or_cannot_read(&folder)?;
        names
            .map(|entry| {
                Ok(spelling::folded(
                    entry.or_cannot_read(&folder)?.file_name().as_ref(),
                ))
            })
            .collect()
    }

    pub fn folder(&self) -> &Path {
        match self {
            Self::Folder(folder) => folder,
            Self::File(file) => file.parent().unwrap_or(file),
            Self::BuiltIn(dir) => dir.path(),
        }
    }

    pub fn name(&self) -> String {
        folders::name_of(self.folder())
    }

    /// `None` unless it is a regular file inside the submission, or a link to one inside it or inside `shared`.
    pub fn read(&self, relative: &Path, shared: Option<&Path>) -> Result<Option<Vec<u8>>, Halt> {
        let path = self.folder().join(relative);
        if let Self::BuiltIn(dir) = self {
            return Ok(dir.get_file(path).map(|file| file.contents().to_vec()));
        }
        // Following links takes a system call for each part of a path, which a large class would feel.
        let file = match path.symlink_metadata() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
            Ok(file) if !file.is_symlink() && relative.components().count() == 1 => Some(file),
            _ => {
                let real = |folder: &Path| folder.canonicalize().or_cannot_read(folder);
                let reach = shared
                    .into_iter()
                    .chain([self.folder()])
                    .map(real)
                    .collect::<Result<Vec<_>>>()?;
                let target = path
                    .canonicalize()
                    .ok()
                    .filter(|target| reach.iter().any(|it| target.starts_with(it)));
                target.and_then(|target| target.metadata().ok())
            }
        };
        match file {
            Some(file) if file.is_file() && file.len() > MAX_FILE_BYTES => Err(too_large(
                &format!("`{}` is over the limit of 8 MiB", relative.display()),
            )),
            Some(file) if file.is_file() => Ok(Some(fs::read(&path).or_cannot_read(&path)?)),
            _ => Ok(None),
        }
    }

    fn missing_source(&self, task: &Task) -> Finding {
        let wanted: Vec<_> = task
            .entries
            .iter()
            .map(|entry| entry.file.as_str())
            .collect();
        let listed = wanted.join("` or `");
        if let Self::File(file) = self {
            return Finding::new(
                Kind::MissingSource,
                format!("`{}` is not a source for this task", folders::name_of(file)),
            )
            .help(format!("write the solution in `{listed}`"));
        }
        let found: Vec<_> = folders::entries(self.folder())
            .unwrap_or_default()
            .iter()
            .map(|path| folders::name_of(path))
            .collect();
        let finding = Finding::new(Kind::MissingSource, format!("the folder has no `{listed}`"));
        if found.iter().any(|name| wanted.contains(&name.as_str())) {
            return finding
                .help("it must be a regular file, not a folder or a link to somewhere else");
        }
        let sources = || {
            found
                .iter()
                .map(String::as_str)
                .filter(|name| !name.ends_with(".h"))
        };
        let finding = match &found[..found.len().min(12)] {
            [] => finding.note("it is empty"),
            some => finding.note(format!("it holds: {}", some.join(", "))),
        };
        match wanted
            .iter()
            .find_map(|wanted| Some((nearest(wanted, sources())?, wanted)))
        {
            Some((near, wanted)) => finding.help(format!("rename `{near}` to `{wanted}`")),
            None => finding.help(format!(
                "put the solution in `{listed}`; `runner show {}` gives its signature",
                task.name
            )),
        }
    }
}

fn too_large(message: &str) -> Halt {
    Finding::new(Kind::CompileError, message)
        .help("submit only source code")
        .into()
}

impl<'t> Sources<'t> {
    /// A source with no other files.
    pub fn of_text(entry: &'t Entry, text: impl Into<Vec<u8>>) -> Self {
        let files = BTreeMap::from([(entry.file.clone().into(), text.into())]);
        Self {
            entry,
            files,
            name_on_disk: entry.file.clone(),
            passed_over: None,
            stray_links: Vec::new(),
            namesakes: Vec::new(),
            flags: Vec::new(),
            needs: Requirements::default(),
        }
    }

    /// Its links may also lead into `shared`.
    pub fn collect(origin: &Origin, task: &'t Task, shared: Option<&Path>) -> Result<Self, Halt> {
        for entry in &task.entries {
            let name_on_disk = match origin {
                Origin::File(file) if file.extension() == Path::new(&entry.file).extension() => {
                    folders::name_of(file)
                }
                Origin::File(_) => continue,
                _ => entry.file.clone(),
            };
            if let Some(text) = origin.read(Path::new(&name_on_disk), shared)? {
                let is_there = |other: &&Entry| {
                    other.file != entry.file
                        && matches!(origin, Origin::Folder(folder) if folder.join(&other.file).is_file())
                };
                let passed_over = task
                    .entries
                    .iter()
                    .find(is_there)
                    .map(|other| other.file.as_str());
                let mut sources = Self {
                    name_on_disk,
                    passed_over,
                    ..Self::of_text(entry, "")
                };
                let folder = Folder {
                    origin,
                    shared,
                    names: origin.folded_names()?,
                };
                sources.add(&folder, PathBuf::from(&entry.file), text)?;
                return Ok(sources);
            }
        }
        Err(origin.missing_source(task).into())
    }

    fn add(&mut self, folder: &Folder, path: PathBuf, text: Vec<u8>) -> Result<(), Halt> {
        let Folder { origin, shared, .. } = *folder;
        if self.files.len() == MAX_FILES {
            return Err(too_large(&format!(
                "the source includes over {MAX_FILES} of the folder's files"
            )));
        }
        if self
            .files
            .values()
            .chain([&text])
            .map(Vec::len)
            .sum::<usize>()
            > MAX_BYTES
        {
            return Err(too_large(
                "the source and the files that it includes are over the limit of 32 MiB",
            ));
        }
        let is_python = path.extension().is_some_and(|extension| extension == "py");
        let named = if is_python {
            mentions::named_in_python(origin, &path, &text)
        } else {
            mentions::included(&path, &text)
        };
        self.files.insert(path, text);
        for candidate in named {
            if self.files.contains_key(&candidate) || !folder.may_hold(&candidate) {
                continue;
            }
            match origin.read(&candidate, shared)? {
                Some(text) => self.add(folder, candidate, text)?,
                None if origin.folder().join(&candidate).is_symlink() => {
                    self.stray_links.push(candidate)
                }
                None => self
                    .namesakes
                    .extend(spelling::on_disk(origin.folder(), &candidate)),
            }
        }
        Ok(())
    }

    /// The file that Windows would have taken for an `#include` of `name`.
    pub(super) fn namesake_of(&self, name: &str) -> Option<PathBuf> {
        let wanted = spelling::folded(Path::new(spelling::plain_end(name)));
        self.namesakes
            .iter()
            .find(|file| spelling::folded(file).ends_with(&wanted))
            .cloned()
    }

    /// As a compiler must get them.
    pub fn write_into(&self, folder: &Path) -> Result<()> {
        self.files
            .iter()
            .try_for_each(|(name, saved)| write_file(folder, name, text::decoded(saved)))
    }

    pub fn line(&self, place: &Place) -> Option<String> {
        let text = text::to_string(self.files.get(Path::new(&place.file))?);
        text.lines()
            .nth((place.line as usize).checked_sub(1)?)
            .map(String::from)
    }

    // TRANSITIONAL: use `Toolchain::may_use_streams`.
    pub fn may_use_streams(&self) -> bool {
        super::toolchain::of(self.entry.language).may_use_streams(self)
    }

    pub fn hash(&self) -> String {
        let files = self
            .files
            .iter()
            .flat_map(|(path, text)| [path.as_os_str().as_encoded_bytes(), text]);
        hash::of(&files.collect::<Vec<_>>())
    }

    /// Where the file that was taken may not be the one that is meant, or that `grade` will take.
    pub fn warning(&self) -> Option<Finding> {
        let (wanted, found) = (&self.entry.file, &self.name_on_disk);
        let (message, help) = match self.passed_over {
            Some(other) => (
                format!("`{wanted}` was taken, and `{other}` was not"),
                format!("to hand in `{other}`, delete `{wanted}`"),
            ),
            None if found != wanted => (
                format!("grading looks for `{wanted}`, and this file is `{found}`"),
                "rename it before you hand it in".into(),
            ),
            None => return None,
        };
        Some(Finding {
            severity: Severity::Warning,
            ..Finding::new(Kind::MissingSource, message).help(help)
        })
    }
}
