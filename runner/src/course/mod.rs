//! A course on disk: its settings, its tasks, and where its files are.

mod containment;
mod enrolment;
mod flags;
pub mod git;
mod hand_ins;
pub mod init;
mod init_files;
mod kernels;
mod pr_change;
mod pr_gate;
mod pseudonyms;
pub mod published;
pub mod pull_request;
mod roster;
mod settings;
mod spellings;
pub mod starter;
mod submissions;
mod survey;
mod transitional;

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub use enrolment::ListedStudent;
pub use flags::FlaggedPaths;
pub use hand_ins::{Ambiguity, ArrivalOrder, HandIn, HandIns, MOVE_WITHIN, ambiguous_move};
use include_dir::{Dir, include_dir};
pub use pseudonyms::Pseudonyms;
pub use roster::{Override, Roster};
use settings::Settings;
pub use settings::{EarlierSpecs, Soundness, Ties};
pub use starter::{Identity, ScaffoldedFile};
pub use submissions::{Entrant, Placement, Submission};
pub use survey::ClassList;
pub use transitional::*;

use crate::build::Python;
use crate::card::Card;
use crate::document::{Document, Mistake, suggest};
use crate::error::{Error, IoContext, Result};
use crate::hash;
use crate::machine::{capacity, folders};
use crate::spec::{Entry, Language, Limits, Task, plain_name};
use crate::timing::Rounds;

static BUILT_IN_SPECS: Dir = include_dir!("$CARGO_MANIFEST_DIR/specs");
static BUILT_IN_KERNELS: Dir = include_dir!("$CARGO_MANIFEST_DIR/kernels");

const FILE: &str = "course.toml";
/// Within the results.
pub const LEDGER: &str = "ledger";
const DEFAULT_PACKAGES: [&str; 6] = ["numpy", "pycuda", "cupy", "numba", "torch", "triton"];
const DEFAULT_ROUNDS: usize = 3;
const DEFAULT_MOST_ROUNDS: usize = 11;
const DEFAULT_POINTS: u32 = 32;

pub struct Course {
    pub root: PathBuf,
    /// The root, unless that is a copy of this folder from git.
    home: PathBuf,
    /// Without a `course.toml`, the current folder stands in, with the built-in tasks.
    pub exists: bool,
    pub roster: Roster,
    settings: Settings,
    limits: Limits,
    ignored: Vec<glob::Pattern>,
    open_paths: Vec<glob::Pattern>,
    /// `None` where the built-in ones serve.
    specs: Option<PathBuf>,
    kernels: Option<PathBuf>,
    task_names: Vec<String>,
    /// Every spec, by its task's name, whether `tasks` lists it or not.
    spec_files: BTreeMap<String, PathBuf>,
    hand_ins: OnceLock<Result<HandIns>>,
    groups_by_name: OnceLock<Result<enrolment::Groups>>,
}

/// What the first in each order earns in one task. Each later place earns one less, before the weight.
#[derive(Clone, Copy, Debug)]
pub struct Points {
    pub rank: u32,
    pub position: u32,
    pub weight: f64,
}

impl Points {
    pub fn for_rank(self, rank: Option<u32>) -> f64 {
        earned(self.rank, rank)
    }

    pub fn for_position(self, position: Option<u32>) -> f64 {
        earned(self.position, position)
    }
}

/// Any place earns at least 1, unless the course has turned this half off.
fn earned(first_place: u32, place: Option<u32>) -> f64 {
    place
        .map_or(0, |place| {
            first_place
                .saturating_sub(place.saturating_sub(1))
                .max(first_place.min(1))
        })
        .into()
}

impl Course {
    /// The course in `named`, or the nearest one upwards.
    pub fn open(named: Option<&Path>) -> Result<Self> {
        let here = env::current_dir().or_cannot("find the current folder")?;
        let root = match named {
            Some(folder) => Some(
                folder
                    .canonicalize()
                    .ok()
                    .filter(|root| root.join(FILE).is_file())
                    .ok_or_else(|| no_course(&format!("in {}", folder.display())))?,
            ),
            None => here
                .ancestors()
                .find(|folder| folder.join(FILE).is_file())
                .map(Path::to_owned),
        };
        let document = root
            .as_ref()
            .map(|root| Document::read(&root.join(FILE)))
            .transpose()?;
        let root = root.unwrap_or(here);
        Self::load(&root, &root, document)
    }

    fn load(root: &Path, home: &Path, document: Option<Document>) -> Result<Self> {
        let (exists, document) = (
            document.is_some(),
            document.unwrap_or_else(|| Document::new(FILE, "")),
        );
        let mut course = Self {
            exists,
            root: root.into(),
            home: home.into(),
            roster: Roster::default(),
            settings: document.parse()?,
            limits: Limits::default(),
            ignored: Vec::new(),
            open_paths: Vec::new(),
            specs: None,
            kernels: None,
            task_names: Vec::new(),
            spec_files: BTreeMap::new(),
            hand_ins: OnceLock::new(),
            groups_by_name: OnceLock::new(),
        };
        course
            .find_folders()
            .map_err(|mistake| document.error(mistake))?;
        let files = match &course.specs {
            Some(specs) => folders::entries(specs)?,
            None => BUILT_IN_SPECS
                .files()
                .map(|file| file.path().to_owned())
                .collect(),
        };
        for file in files.into_iter().filter(|file| {
            file.extension()
                .is_some_and(|it| it.eq_ignore_ascii_case("toml"))
        }) {
            let name = folders::name_of(&file.with_extension(""));
            if let Some(other) = course.spec_files.insert(name.clone(), file.clone()) {
                let message = format!(
                    "{} and {} are both the spec of `{name}`",
                    folders::shown(&other),
                    folders::shown(&file)
                );
                return Err(Error::caller(message, "delete one of them, or rename it"));
            }
            course.task_names.push(name);
        }
        course
            .validate()
            .map_err(|mistake| document.error(mistake))?;
        Ok(course)
    }

    pub fn require_existing(&self) -> Result<()> {
        if self.exists {
            Ok(())
        } else {
            Err(no_course("in this folder or above it"))
        }
    }

    fn find_folders(&mut self) -> Result<(), Mistake> {
        let usual =
            |name: &str| Some(self.path(name)).filter(|folder| self.exists && folder.is_dir());
        let specs = match &self.settings.specs {
            None => usual("specs"),
            Some(path) if self.path(path.get_ref()).is_dir() => Some(self.path(path.get_ref())),
            Some(path) => {
                let mistake = Mistake::new(path.span(), "there is no such folder");
                return Err(mistake.help("a path here is relative to course.toml"));
            }
        };
        // Kernels that are kept from students are absent on their machines and in CI.
        self.kernels = self
            .settings
            .kernels
            .as_ref()
            .map(|path| self.path(path))
            .or_else(|| usual("kernels"));
        self.specs = specs;
        Ok(())
    }

    fn validate(&mut self) -> Result<(), Mistake> {
        let Settings {
            tasks,
            groups,
            ignore,
            scoring,
            limits,
            deadlines,
            overrides,
            open_paths,
            ..
        } = &self.settings;
        let named = tasks
            .iter()
            .flatten()
            .chain(scoring.weights.keys())
            .chain(deadlines.keys());
        if let Some(name) = named
            .chain(overrides.iter().map(|it| &it.task))
            .find(|name| !self.task_names.contains(name.get_ref()))
        {
            return Err(Mistake::unknown(
                name.span(),
                "task",
                name.get_ref(),
                self.task_names.iter().map(String::as_str),
            ));
        }
        for list in [tasks, groups].into_iter().flatten() {
            for (at, name) in list.iter().enumerate() {
                plain_name(name)?;
                if list[..at].contains(name) {
                    return Err(Mistake::new(
                        name.span(),
                        format!("`{name}` is listed twice"),
                    ));
                }
            }
        }
        if let Some(weight) = scoring
            .weights
            .values()
            .find(|weight| !(0.0..=1e6).contains(weight.get_ref()))
        {
            return Err(Mistake::new(
                weight.span(),
                "a weight is a number from 0 to 1000000",
            ));
        }
        let is_hash = |text: &str| {
            text.len() >= 7
                && text
                    .bytes()
                    .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        };
        let mut hashes = self
            .settings
            .merges
            .keys()
            .chain(self.settings.earlier_specs.0.keys());
        if let Some(hash) = hashes.find(|hash| !is_hash(hash.get_ref())) {
            return Err(Mistake::new(
                hash.span(),
                "this needs at least the first 7 digits of a hash",
            ));
        }
        let Rounds { least, most } = self.rounds();
        if let Some(written) = self.settings.max_rounds.as_ref().filter(|_| most < least) {
            return Err(Mistake::new(
                written.span(),
                format!("this is below `rounds`, which is {least}"),
            )
            .help("raise it, or lower `rounds`"));
        }
        let pattern = |text: &toml::Spanned<String>| {
            glob::Pattern::new(text.get_ref()).map_err(|error| Mistake::new(text.span(), error.msg))
        };
        self.ignored = match ignore {
            Some(patterns) => patterns.iter().map(pattern).collect::<Result<_, _>>()?,
            None => glob::Pattern::new("include").into_iter().collect(),
        };
        self.open_paths = open_paths.iter().map(pattern).collect::<Result<_, _>>()?;
        self.roster = Roster::new(&self.settings)?;
        self.limits = limits.validate()?;
        if let Some(card) = &self.settings.emulator {
            card.get_ref()
                .validate()
                .map_err(|message| Mistake::new(card.span(), message))?;
        }
        if let Some(tasks) = tasks {
            self.task_names = tasks.iter().map(ToString::to_string).collect();
        }
        Ok(())
    }

    /// Reads only this task's spec, so that a mistake in another does not hold a student up.
    pub fn task(&self, name: &str) -> Result<Task> {
        if self.task_names.iter().any(|known| known == name) {
            let file = &self.spec_files[name];
            let document = if self.specs.is_some() {
                Document::read(file)?
            } else {
                let text = BUILT_IN_SPECS
                    .get_file(file)
                    .and_then(|file| file.contents_utf8())
                    .unwrap_or_default();
                Document::new(format!("built-in {}", file.display()), text)
            };
            return Task::load(name, document);
        }
        // Shells complete a task's folder, not its name.
        let by_folder = self
            .loadable_tasks()
            .find(|task| task.folder == name.trim_end_matches('/'));
        by_folder.ok_or_else(|| {
            Error::caller(
                format!("the course has no task `{name}`"),
                suggest(name, self.task_names.iter().map(String::as_str)),
            )
        })
    }

    pub fn has_spec(&self, name: &str) -> bool {
        self.spec_files.contains_key(name)
    }

    fn loadable_tasks(&self) -> impl Iterator<Item = Task> {
        self.task_names
            .iter()
            .filter_map(|name| self.task(name).ok())
    }

    /// In the order of `tasks`, or else of their folders' numbers.
    pub fn tasks(&self) -> Result<Vec<Task>> {
        let mut tasks = self
            .task_names
            .iter()
            .map(|name| self.task(name))
            .collect::<Result<Vec<_>>>()?;
        if self.settings.tasks.is_none() {
            let number = |folder: &str| {
                folder
                    .split(|c: char| !c.is_ascii_digit())
                    .next()
                    .and_then(|digits| digits.parse().ok())
                    .unwrap_or(u64::MAX)
            };
            tasks.sort_by_cached_key(|task| (number(&task.folder), task.folder.clone()));
        }
        for (at, task) in tasks.iter().enumerate() {
            if let Some(other) = tasks[..at].iter().find(|other| other.folder == task.folder) {
                let message = format!(
                    "the tasks `{}` and `{}` share the folder `{}`",
                    other.name, task.name, task.folder
                );
                return Err(Error::caller(
                    message,
                    format!("change `folder` in {}", task.document.path),
                ));
            }
        }
        Ok(tasks)
    }

    pub fn title(&self) -> Option<&str> {
        self.settings.title.as_deref()
    }

    pub fn results(&self) -> PathBuf {
        self.path(
            self.settings
                .results
                .as_deref()
                .unwrap_or(Path::new("results")),
        )
    }

    /// The course's own page, whose results section is kept current.
    pub fn readme(&self) -> Option<PathBuf> {
        self.settings.readme.as_ref().map(|path| self.path(path))
    }

    /// Timed runs need the node to themselves.
    pub fn slurm_options(&self) -> Vec<String> {
        self.settings
            .slurm
            .options
            .clone()
            .unwrap_or_else(|| vec!["--exclusive".into()])
    }

    /// One that course.toml names. What lies outside the course is not in a copy of it.
    fn path(&self, written: impl AsRef<Path>) -> PathBuf {
        let written = written.as_ref();
        (if written.starts_with("..") {
            &self.home
        } else {
            &self.root
        })
        .join(written)
        .components()
        .collect()
    }

    /// What this user keeps about this course. It lies outside, where it cannot end up in a commit.
    fn state_file(&self, subject: &str) -> Result<PathBuf> {
        Ok(folders::state()?
            .join(subject)
            .join(hash::of(&[self.root.as_os_str().as_encoded_bytes()])))
    }

    pub fn threads(&self) -> usize {
        self.settings
            .threads
            .map_or_else(capacity::cores, usize::from)
    }

    pub fn card(&self) -> Card {
        self.settings
            .emulator
            .as_ref()
            .map_or_else(Card::default, |card| *card.get_ref())
    }

    /// One round gives no sign of how far rounds differ, so by default it gets no more.
    pub fn rounds(&self) -> Rounds {
        let least = self.settings.rounds.map_or(DEFAULT_ROUNDS, usize::from);
        let usual = if least == 1 { 1 } else { DEFAULT_MOST_ROUNDS };
        Rounds {
            least,
            most: self
                .settings
                .max_rounds
                .as_ref()
                .map_or(usual.max(least), |most| most.get_ref().get()),
        }
    }

    pub fn ties(&self) -> Ties {
        self.settings.ties
    }

    pub fn limits(&self, task: &Task) -> Limits {
        task.limits.or(self.limits)
    }

    /// A bare name is looked for on PATH, and a path from the course.
    pub fn python(&self) -> Python {
        let settings::Python {
            interpreter,
            packages,
        } = &self.settings.python;
        let named = interpreter.as_deref().unwrap_or(Path::new("python3"));
        Python {
            interpreter: if named.components().count() > 1 {
                self.path(named)
            } else {
                named.into()
            },
            packages: packages
                .clone()
                .unwrap_or_else(|| DEFAULT_PACKAGES.map(String::from).into()),
        }
    }

    pub fn points(&self, task: &Task) -> Points {
        let scoring = &self.settings.scoring;
        Points {
            rank: scoring.rank_points.unwrap_or(DEFAULT_POINTS),
            position: if task.ranked {
                scoring.position_points.unwrap_or(DEFAULT_POINTS)
            } else {
                0
            },
            weight: scoring
                .weights
                .get(task.name.as_str())
                .map_or(1.0, |weight| *weight.get_ref()),
        }
    }

    pub fn earlier_specs(&self) -> &EarlierSpecs {
        &self.settings.earlier_specs
    }

    /// Stands for the spec and for the settings that can change its verdicts or times, in whatever order they are written.
    pub fn spec_hash(&self, task: &Task) -> String {
        let settings::Sandbox {
            mut read,
            mut variables,
        } = self.settings.sandbox.clone();
        let mut packages = self.python().packages;
        read.sort();
        variables.sort();
        packages.sort();
        self.with_settings(
            task,
            task.hash,
            &packages,
            &settings::Sandbox { read, variables },
        )
    }

    /// The same in the order written. Stored records may bear this one.
    pub fn spec_hash_as_written(&self, task: &Task) -> String {
        self.with_settings(
            task,
            task.hash_as_written,
            &self.python().packages,
            &self.settings.sandbox,
        )
    }

    fn with_settings(
        &self,
        task: &Task,
        spec: blake3::Hash,
        packages: &[String],
        sandbox: &settings::Sandbox,
    ) -> String {
        let settings = |entry: &Entry| match entry.language {
            Language::Python => packages.join("\0"),
            _ => self.written_flags(entry).join("\0"),
        };
        let flags: Vec<_> = task.entries.iter().map(settings).collect();
        let (limits, quota) = (self.limits(task), self.limits(task).quota());
        let times = [limits.call(), limits.compile()].map(|limit| limit.as_nanos());
        let limits = format!(
            "{times:?} {} {} {}",
            quota.memory_bytes, quota.processes, quota.file_bytes
        );
        let allowed = format!("{:?} {:?}", sandbox.read, sandbox.variables);
        hash::of(&[
            spec.as_bytes(),
            flags.join("\n").as_bytes(),
            limits.as_bytes(),
            allowed.as_bytes(),
        ])
    }
}

fn no_course(place: &str) -> Error {
    Error::caller(
        format!("there is no {FILE} {place}"),
        "name a course with --course DIR, or make one with `runner init`",
    )
}
