//! Finds a course's `course.toml`, and makes a [`Course`] of it.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::definition::{Course, resolve_path};
use super::late_share::LateShare;
use super::names::NameFilter;
use super::roster::Roster;
use super::settings::{DEFAULT_KERNELS, DEFAULT_SPECS, SETTINGS_FILE, Settings, parse_patterns};
use super::{built_in, disk};
use crate::document::{Document, SpannedError};
use crate::error::{Error, IoContext, Result};
use crate::machine::folders;

/// Where a course's files are.
struct CourseLocation<'p> {
    root: &'p Path,
    home: &'p Path,
    /// Whether there is a `course.toml`.
    exists: bool,
}

/// A course's specs, before any of them is read.
struct SpecListing {
    /// `None` if the specs are the built-in ones.
    folder: Option<PathBuf>,
    /// The tasks' names, in the order of their files.
    names: Vec<String>,
    files: BTreeMap<String, PathBuf>,
}

impl Course {
    /// Opens the course in the folder `named`, or else the nearest one from the current folder up.
    pub fn open(named: Option<&Path>) -> Result<Self> {
        let here = env::current_dir().or_cannot("find the current folder")?;
        let root = match named {
            Some(folder) => Some(named_root(folder)?),
            None => here
                .ancestors()
                .find(|folder| has_settings(folder))
                .map(Path::to_owned),
        };

        let Some(root) = root else {
            tracing::debug!("there is no {SETTINGS_FILE} here, so the built-in tasks are used");
            return Self::load(&here, &here, None);
        };
        let document = Document::read(&root.join(SETTINGS_FILE))?;
        Self::load(&root, &root, Some(document))
    }

    /// The course in `root` whose `course.toml` is `document`. `home` is its folder in the user's
    /// checkout, which differs from `root` only if that is a copy.
    pub(super) fn load(root: &Path, home: &Path, document: Option<Document>) -> Result<Self> {
        let location = CourseLocation {
            root,
            home,
            exists: document.is_some(),
        };
        let document = document.unwrap_or_else(|| Document::new(SETTINGS_FILE, ""));
        let settings: Settings = document.parse()?;

        let specs_folder = location
            .specs_folder(&settings)
            .map_err(|error| document.error(error))?;
        let specs = SpecListing::of(specs_folder)?;
        Self::validated(&location, settings, specs, &document)
            .map_err(|error| document.error(error))
    }

    fn validated(
        location: &CourseLocation,
        settings: Settings,
        specs: SpecListing,
        document: &Document,
    ) -> Result<Self, SpannedError> {
        settings.check(&specs.names)?;
        let names = NameFilter::new(&settings)?;
        let open_paths = parse_patterns(&settings.open_paths)?;
        let roster = Roster::new(&settings)?;
        let limits = settings.limits.validate()?;
        settings.check_emulator()?;
        let late = settings.scoring.late.as_ref();
        let late_share = late.map(|it| LateShare::parse(it, document)).transpose()?;

        let task_names = match &settings.tasks {
            Some(listed) => listed.iter().map(ToString::to_string).collect(),
            None => specs.names,
        };
        Ok(Self {
            root: location.root.into(),
            exists: location.exists,
            roster,
            home: location.home.into(),
            names,
            late_share,
            limits,
            open_paths,
            specs: specs.folder,
            kernels: location.kernels_folder(&settings),
            task_names,
            spec_files: specs.files,
            settings,
            task_folders: OnceLock::new(),
            hand_ins: OnceLock::new(),
            groups_by_name: OnceLock::new(),
        })
    }

    /// Fails unless there is a `course.toml`.
    pub fn require_existing(&self) -> Result<()> {
        if self.exists {
            Ok(())
        } else {
            Err(no_course("in this folder or above it"))
        }
    }
}

impl CourseLocation<'_> {
    fn specs_folder(&self, settings: &Settings) -> Result<Option<PathBuf>, SpannedError> {
        let Some(written) = &settings.specs else {
            return Ok(self.default_folder(DEFAULT_SPECS));
        };
        let folder = resolve_path(self.root, self.home, written.get_ref());
        if !disk::is_folder(&folder) {
            return Err(SpannedError::new(written.span(), "there is no such folder")
                .help("a path here is relative to course.toml"));
        }
        Ok(Some(folder))
    }

    /// A named folder need not exist: implementations that are kept from students are absent on
    /// their machines and in CI.
    fn kernels_folder(&self, settings: &Settings) -> Option<PathBuf> {
        match &settings.kernels {
            Some(written) => Some(resolve_path(self.root, self.home, written)),
            None => self.default_folder(DEFAULT_KERNELS),
        }
    }

    fn default_folder(&self, name: &str) -> Option<PathBuf> {
        let folder = resolve_path(self.root, self.home, Path::new(name));
        if self.exists && disk::is_folder(&folder) {
            Some(folder)
        } else {
            None
        }
    }
}

impl SpecListing {
    fn of(folder: Option<PathBuf>) -> Result<Self> {
        let entries = match &folder {
            Some(folder) => folders::entries(folder)?,
            None => built_in::spec_files(),
        };

        let mut names = Vec::new();
        let mut files = BTreeMap::new();
        for file in entries {
            if !disk::has_toml_extension(&file) {
                continue;
            }
            let name = folders::name_of(&file.with_extension(""));
            if let Some(other) = files.insert(name.clone(), file.clone()) {
                let message = format!(
                    "{} and {} are both the spec of `{name}`",
                    folders::shown(&other),
                    folders::shown(&file)
                );
                return Err(Error::caller(message, "delete one of them, or rename it"));
            }
            names.push(name);
        }
        Ok(Self {
            folder,
            names,
            files,
        })
    }
}

/// The real path of a folder that the user has named as a course.
fn named_root(folder: &Path) -> Result<PathBuf> {
    match disk::canonical(folder) {
        Some(root) if has_settings(&root) => Ok(root),
        _ => Err(no_course(&format!("in {}", folder.display()))),
    }
}

/// Whether `folder` holds a `course.toml`.
pub(super) fn has_settings(folder: &Path) -> bool {
    disk::is_file(&folder.join(SETTINGS_FILE))
}

/// The error for a missing `course.toml`. `place` says where it was looked for, as in "in `main`".
pub(super) fn no_course(place: &str) -> Error {
    Error::caller(
        format!("there is no {SETTINGS_FILE} {place}"),
        "name a course with --course DIR, or make one with `runner init`",
    )
}
