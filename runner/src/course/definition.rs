//! The [`Course`] type, and the settings that are read straight from it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::hand_ins::HandIns;
use super::late_share::LateShare;
use super::names::NameFilter;
use super::roster::Roster;
use super::settings::{
    DEFAULT_RESULTS, DEFAULT_SUBMISSIONS, EarlierSpecs, Publish, Settings, Ties,
};
use super::task_list::TaskFolder;
use crate::build::PythonSettings;
use crate::card::Card;
use crate::error::Result;
use crate::hash;
use crate::machine::{capacity, folders};
use crate::outcome::HazardPolicy;
use crate::spec::{Limits, Task};
use crate::timing::Rounds;

/// The name of the ledger's folder, inside the course's results.
pub const LEDGER: &str = "ledger";

const DEFAULT_INTERPRETER: &str = "python3";
const DEFAULT_PACKAGES: [&str; 6] = ["numpy", "pycuda", "cupy", "numba", "torch", "triton"];

/// The groups in which each student's name has a folder.
pub(super) type GroupsByName = BTreeMap<String, BTreeSet<String>>;

/// A folder with a `course.toml`, whose settings have been checked.
pub struct Course {
    /// The folder that holds `course.toml`.
    pub root: PathBuf,
    /// False if there is no `course.toml`. The current folder then serves as a course with the
    /// built-in tasks.
    pub exists: bool,
    /// What `course.toml` says about people.
    pub roster: Roster,
    /// The course's folder in the user's checkout. It is `root`, unless `root` is a copy from git.
    pub(super) home: PathBuf,
    pub(super) settings: Settings,
    pub(super) names: NameFilter,
    /// What late work earns, if it earns anything.
    pub(super) late_share: Option<LateShare>,
    /// The limits for tasks whose specs set none.
    pub(super) limits: Limits,
    /// The paths outside the students' folders that any pull request may change.
    pub(super) open_paths: Vec<glob::Pattern>,
    /// The folder of the course's specs, or `None` if it uses the built-in ones.
    pub(super) specs: Option<PathBuf>,
    /// The folder of the instructor's implementations, if the course has or names one.
    pub(super) kernels: Option<PathBuf>,
    /// The names in `tasks`, or else those of all specs.
    pub(super) task_names: Vec<String>,
    /// Every spec's file by its task's name, whether `tasks` lists it or not.
    pub(super) spec_files: BTreeMap<String, PathBuf>,
    /// What `Course::task_folders` has read from the specs.
    pub(super) task_folders: OnceLock<Vec<TaskFolder>>,
    /// What [`Course::hand_ins`] has read from git.
    pub(super) hand_ins: OnceLock<Result<HandIns>>,
    /// What `Course::groups_by_name` has read from the disk.
    pub(super) groups_by_name: OnceLock<Result<GroupsByName>>,
}

impl Course {
    /// The course's name for people, if `course.toml` gives one.
    pub fn title(&self) -> Option<&str> {
        self.settings.title.as_deref()
    }

    /// The folder of the ledger and the tables.
    pub fn results(&self) -> PathBuf {
        match &self.settings.results {
            Some(written) => self.path(written),
            None => self.path(DEFAULT_RESULTS),
        }
    }

    /// The folder that holds a folder for each group.
    pub(super) fn submissions_folder(&self) -> PathBuf {
        match &self.settings.submissions {
            Some(written) => self.path(written),
            None => self.path(DEFAULT_SUBMISSIONS),
        }
    }

    /// The folders that are the staff's: the specs, the implementations and the results.
    pub(super) fn staff_folders(&self) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        folders.extend(self.specs.clone());
        folders.extend(self.kernels.clone());
        folders.push(self.results());
        folders
    }

    /// The course's own page, whose results section `grade` keeps current.
    pub fn readme(&self) -> Option<PathBuf> {
        self.settings.readme.as_ref().map(|path| self.path(path))
    }

    /// How much the site and the tables in Markdown show.
    pub fn publish(&self) -> Publish {
        self.settings.publish
    }

    /// The options for a Slurm job. By default it gets the node to itself, as timed runs need.
    pub fn slurm_options(&self) -> Vec<String> {
        match &self.settings.slurm.options {
            Some(options) => options.clone(),
            None => vec!["--exclusive".into()],
        }
    }

    /// How many threads a submission is given.
    pub fn threads(&self) -> usize {
        match self.settings.threads {
            Some(threads) => threads.get(),
            None => capacity::cores(),
        }
    }

    /// The GPU that the emulator poses as.
    pub fn card(&self) -> Card {
        match &self.settings.emulator {
            Some(card) => *card.get_ref(),
            None => Card::default(),
        }
    }

    /// What a fault costs that a GPU may forgive.
    pub fn hazards(&self) -> HazardPolicy {
        self.settings.hazards
    }

    /// How many timed rounds a submission gets, at least and at most.
    pub fn rounds(&self) -> Rounds {
        self.settings.rounds()
    }

    /// How times that are close become positions.
    pub fn ties(&self) -> Ties {
        self.settings.ties
    }

    /// The limits for a submission to `task`: the spec's, and the course's where it sets none.
    pub fn limits(&self, task: &Task) -> Limits {
        task.limits.or(self.limits)
    }

    /// The interpreter that runs Python submissions, and the packages that they are promised.
    pub fn python(&self) -> PythonSettings {
        let written = &self.settings.python;
        let interpreter = match &written.interpreter {
            Some(path) if path.components().count() > 1 => self.path(path),
            // A bare name is looked for on PATH.
            Some(name) => name.clone(),
            None => DEFAULT_INTERPRETER.into(),
        };
        let packages = match &written.packages {
            Some(packages) => packages.clone(),
            None => DEFAULT_PACKAGES.map(String::from).into(),
        };
        PythonSettings {
            interpreter,
            is_named: written.interpreter.is_some(),
            packages,
        }
    }

    /// What the instructor says of specs that have been replaced.
    pub fn earlier_specs(&self) -> &EarlierSpecs {
        &self.settings.earlier_specs
    }

    /// Where a path that is written in `course.toml` leads.
    pub(super) fn path(&self, written: impl AsRef<Path>) -> PathBuf {
        resolve_path(&self.root, &self.home, written.as_ref())
    }

    /// The file in which this user keeps `subject` for this course. It lies outside the course,
    /// where it cannot end up in a commit.
    pub(super) fn state_file(&self, subject: &str) -> Result<PathBuf> {
        let course_key = hash::of(&[self.root.as_os_str().as_encoded_bytes()]);
        Ok(folders::state()?.join(subject).join(course_key))
    }
}

/// Where a path that is written in `course.toml` leads. What lies outside the course is not in a
/// copy of it, so such a path starts from `home`.
pub(super) fn resolve_path(root: &Path, home: &Path, written: &Path) -> PathBuf {
    let start = if written.starts_with("..") {
        home
    } else {
        root
    };
    // Taking the path apart drops each `.` and a last `/`, so that equal paths are shown alike.
    start.join(written).components().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_path_that_leaves_the_course_starts_from_the_checkout() {
        for (written, resolved) in [
            ("specs", "/copy/specs"),
            ("./specs/", "/copy/specs"),
            (".", "/copy"),
            ("../private/kernels", "/checkout/../private/kernels"),
            ("/opt/include", "/opt/include"),
        ] {
            let path = resolve_path("/copy".as_ref(), "/checkout".as_ref(), written.as_ref());
            assert_eq!(path.to_str(), Some(resolved));
        }
    }
}
