//! Who has handed in what: `<submissions>/<group>/<task folder>/<student>/`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::settings::Scored;
use super::{Course, LEDGER};
use crate::build::Origin;
use crate::document::suggest;
use crate::error::{Error, Result};
use crate::machine::folders;
use crate::spec::Task;

/// The instructor's implementations that appear in the tables.
const LISTED_KERNELS: [&str; 2] = ["fast", "ref"];
pub(super) const DEFAULT_GROUP: &str = "default";
pub(super) const DEFAULT_FOLDER: &str = "student-submissions";
/// The ledger's files are named after students, and a little longer.
const MAX_NAME_BYTES: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Entrant {
    Kernel(String),
    Student { group: String, name: String },
}

impl Entrant {
    /// The student with this name in this group.
    pub fn student(group: impl Into<String>, name: impl Into<String>) -> Self {
        Self::Student {
            group: group.into(),
            name: name.into(),
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Kernel(name) => name.to_uppercase(),
            Self::Student { name, .. } => name.clone(),
        }
    }

    /// The student of that name in this one's group.
    pub fn named(&self, name: &str) -> Self {
        match self {
            Self::Kernel(_) => self.clone(),
            Self::Student { group, .. } => Self::Student {
                group: group.clone(),
                name: name.into(),
            },
        }
    }

    pub fn group(&self) -> Option<&str> {
        match self {
            Self::Kernel(_) => None,
            Self::Student { group, .. } => Some(group),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Submission {
    pub entrant: Entrant,
    pub origin: Origin,
}

/// Where a new submission belongs.
pub struct Placement {
    pub group: String,
    pub folder: PathBuf,
}

impl Course {
    pub(super) fn submissions_folder(&self) -> PathBuf {
        self.path(
            self.settings
                .submissions
                .as_deref()
                .unwrap_or(Path::new(DEFAULT_FOLDER)),
        )
    }

    pub(super) fn is_ignored(&self, name: &str) -> bool {
        self.ignored.iter().any(|pattern| pattern.matches(name))
    }

    pub(super) fn can_be_student(&self, name: &str) -> bool {
        !self.is_ignored(name) && !name.starts_with('.') && name.len() <= MAX_NAME_BYTES
    }

    pub(super) fn is_reserved(&self, name: &str) -> bool {
        !self.can_be_student(name) || LISTED_KERNELS.iter().any(|own| own.to_uppercase() == name)
    }

    /// Whether `groups` and `ignore` let this entrant into the tables.
    pub fn counts(&self, entrant: &Entrant) -> bool {
        let Entrant::Student { group, name } = entrant else {
            return true;
        };
        let listed = self
            .settings
            .groups
            .as_ref()
            .map(|groups| groups.iter().any(|listed| listed.get_ref() == group));
        listed.unwrap_or(!self.is_ignored(group)) && self.can_be_student(name)
    }

    /// Folders that `course.toml` names and that do not exist: misspelt, or still empty in git.
    pub(super) fn absent_folders(&self) -> Vec<PathBuf> {
        let root = self.submissions_folder();
        let groups = self
            .settings
            .groups
            .iter()
            .flatten()
            .map(|group| root.join(group.get_ref()));
        let named = self
            .settings
            .submissions
            .iter()
            .map(|_| root.clone())
            .chain(groups)
            .chain(self.kernels.clone());
        named.filter(|folder| !folder.is_dir()).collect()
    }

    /// Those listed, or else every folder that could be one.
    pub(super) fn groups(&self) -> Result<Vec<String>> {
        if let Some(groups) = &self.settings.groups {
            return Ok(groups.iter().map(ToString::to_string).collect());
        }
        let own = [
            self.specs.clone(),
            self.kernels.clone(),
            Some(self.results()),
        ];
        let candidates = folders::subfolders(&self.submissions_folder())?.into_iter();
        Ok(candidates
            .filter(|folder| !own.iter().flatten().any(|own| own == folder))
            .map(|folder| folders::name_of(&folder))
            .filter(|name| !self.is_ignored(name))
            .collect())
    }

    /// At a repository's top level, most folders are not groups.
    pub(super) fn groups_in_use(&self) -> Result<Vec<String>> {
        let surely_groups =
            self.settings.groups.is_some() || self.submissions_folder() != self.root;
        Ok(self
            .groups()?
            .into_iter()
            .filter(|group| surely_groups || self.holds(group, ""))
            .collect())
    }

    /// Whether the group has a folder `inner` in that of some task.
    fn holds(&self, group: &str, inner: &str) -> bool {
        self.loadable_tasks().any(|task| {
            self.submissions_folder()
                .join(group)
                .join(&task.folder)
                .join(inner)
                .is_dir()
        })
    }

    /// The tasks that are scored. A course that names none, and has no specs of its own, scores those that have started.
    pub fn scored_tasks(&self) -> Result<Vec<Task>> {
        let (mut tasks, groups, root) = (self.tasks()?, self.groups()?, self.submissions_folder());
        let has_started = |task: &Task| {
            self.results().join(LEDGER).join(&task.name).is_dir()
                || groups
                    .iter()
                    .any(|group| root.join(group).join(&task.folder).is_dir())
        };
        let usual = if self.specs.is_none() && self.settings.tasks.is_none() {
            Scored::Started
        } else {
            Scored::All
        };
        if self.settings.scored.unwrap_or(usual) == Scored::Started && tasks.iter().any(has_started)
        {
            tasks.retain(has_started);
        }
        Ok(tasks)
    }

    /// A student with several spellings can have several folders.
    pub(super) fn folders_by_student(
        &self,
        task: &Task,
    ) -> Result<BTreeMap<Entrant, Vec<PathBuf>>> {
        let mut students: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for group in self.groups()? {
            for folder in
                folders::subfolders(&self.submissions_folder().join(&group).join(&task.folder))?
            {
                let spelt = Entrant::Student {
                    group: group.clone(),
                    name: folders::name_of(&folder),
                };
                if self.counts(&spelt) {
                    students
                        .entry(self.roster.known_as(spelt))
                        .or_default()
                        .push(folder);
                }
            }
        }
        Ok(students)
    }

    /// The same, with the one that changed last first. One that git does not have yet is newer than any that it has.
    pub(super) fn student_folders(&self, task: &Task) -> Result<BTreeMap<Entrant, Vec<PathBuf>>> {
        let mut students = self.folders_by_student(task)?;
        for (entrant, folders) in students.iter_mut().filter(|(_, folders)| folders.len() > 1) {
            let hand_ins = self.hand_ins()?.of(&task.name, entrant);
            folders.sort_by_cached_key(|folder| {
                let changed = hand_ins
                    .iter()
                    .rposition(|hand_in| folder.ends_with(&hand_in.spelling));
                let is_in_git = hand_ins
                    .iter()
                    .any(|it| it.beside.iter().any(|spelling| folder.ends_with(spelling)));
                let age = changed.or((!is_in_git).then_some(usize::MAX));
                (Reverse(age), !folder.ends_with(entrant.name()))
            });
        }
        Ok(students)
    }

    pub fn folder_of(&self, task: &Task, student: &Entrant) -> PathBuf {
        self.submissions_folder()
            .join(student.group().unwrap_or_default())
            .join(&task.folder)
            .join(student.name())
    }

    /// Those who have withdrawn are among them.
    pub fn student_submissions(&self, task: &Task) -> Result<Vec<Submission>> {
        let newest = |(entrant, folders): (_, Vec<_>)| {
            Some(Submission {
                entrant,
                origin: Origin::Folder(folders.into_iter().next()?),
            })
        };
        Ok(self
            .student_folders(task)?
            .into_iter()
            .filter_map(newest)
            .collect())
    }

    /// REF and FAST.
    pub fn baselines(&self, task: &Task) -> Result<Vec<Submission>> {
        let is_listed = |own: &Submission| LISTED_KERNELS.contains(&own.origin.name().as_str());
        Ok(self
            .implementations(task)?
            .into_iter()
            .filter(is_listed)
            .collect())
    }

    /// REF and FAST, then the students who have not withdrawn.
    pub fn submissions(&self, task: &Task) -> Result<Vec<Submission>> {
        let students = self
            .student_submissions(task)?
            .into_iter()
            .filter(|each| !self.roster.has_withdrawn(&each.entrant));
        Ok(self.baselines(task)?.into_iter().chain(students).collect())
    }

    /// A student's submission; or, under its name in capitals, one of the instructor's.
    pub fn submission_of(
        &self,
        task: &Task,
        student: &str,
        group: Option<&str>,
    ) -> Result<Submission> {
        let (mut all, student) = (
            self.student_submissions(task)?,
            self.roster.name_for(student),
        );
        if !all.iter().any(|each| each.entrant.name() == student) {
            all.extend(self.implementations(task)?);
        }
        let own: Vec<_> = all
            .iter()
            .filter(|each| {
                each.entrant.name() == student && (group.is_none() || each.entrant.group() == group)
            })
            .collect();
        match own[..] {
            [only] => Ok(only.clone()),
            [] => {
                let names: Vec<_> = all
                    .iter()
                    .map(|each| each.entrant.name())
                    .filter(|name| name != student)
                    .collect();
                let near = crate::document::nearest(student, names.iter().map(String::as_str));
                let help = near.map_or_else(
                    || format!("start one with `runner new {}`, or give a PATH", task.name),
                    |near| format!("did you mean `{near}`?"),
                );
                Err(Error::caller(
                    format!("`{student}` has no folder for `{}`", task.name),
                    help,
                ))
            }
            _ => Err(Error::caller(
                format!("`{student}` is in more than one group"),
                "choose with --group",
            )),
        }
    }

    /// Where a student's new submission belongs: in the group they name, their own, or the only one.
    pub fn place_submission(
        &self,
        task: &Task,
        student: &str,
        group: Option<&str>,
    ) -> Result<Placement> {
        if let Some(name) = [student]
            .into_iter()
            .chain(group)
            .find(|name| self.is_reserved(name))
        {
            return Err(Error::caller(
                format!("the name `{name}` is reserved in this course"),
                "choose another",
            ));
        }
        let (root, known, groups) = (
            self.submissions_folder(),
            self.groups()?,
            self.groups_in_use()?,
        );
        let group = match (
            group,
            groups.iter().find(|group| self.holds(group, student)),
            groups.as_slice(),
        ) {
            (Some(named), _, [_, ..]) if !known.iter().any(|group| group == named) => {
                return Err(Error::caller(
                    format!("the course has no group `{named}`"),
                    suggest(named, groups.iter().map(String::as_str)),
                ));
            }
            (Some(named), ..) => named,
            (None, Some(group), _) | (None, None, [group]) => group,
            (None, None, []) => DEFAULT_GROUP,
            (None, None, _) => {
                return Err(Error::caller(
                    "the course has several groups",
                    format!("choose with --group: {}", groups.join(", ")),
                ));
            }
        };
        Ok(Placement {
            group: group.into(),
            folder: root.join(group).join(&task.folder).join(student),
        })
    }
}
