//! Who has handed in what: `<submissions>/<group>/<task folder>/<student>/`.

use std::path::{Path, PathBuf};

use super::Course;
use crate::build::Origin;
use crate::document::suggest;
use crate::error::{Error, Result};
use crate::machine::folders;
use crate::spec::Task;

/// The instructor's implementations that appear in the tables.
const LISTED_KERNELS: [&str; 2] = ["fast", "ref"];
const DEFAULT_GROUP: &str = "default";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Entrant {
    Kernel(String),
    Student { group: String, name: String },
}

impl Entrant {
    pub fn name(&self) -> String {
        match self {
            Self::Kernel(name) => name.to_uppercase(),
            Self::Student { name, .. } => name.clone(),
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

impl Course {
    pub(super) fn submissions_folder(&self) -> PathBuf {
        self.root
            .join(self.settings.submissions.as_deref().unwrap_or(Path::new("student-submissions")))
            .components()
            .collect()
    }

    fn is_ignored(&self, name: &str) -> bool {
        self.ignored.iter().any(|pattern| pattern.matches(name))
    }

    /// Whether `groups` and `ignore` let this entrant into the tables.
    pub fn counts(&self, entrant: &Entrant) -> bool {
        let Entrant::Student { group, name } = entrant else { return true };
        let listed = self.settings.groups.as_ref().map(|groups| groups.iter().any(|listed| listed.get_ref() == group));
        listed.unwrap_or(!self.is_ignored(group)) && !self.is_ignored(name)
    }

    /// Folders that `course.toml` names and that do not exist: misspelt, or still empty in git.
    pub fn absent_folders(&self) -> Vec<PathBuf> {
        let root = self.submissions_folder();
        let groups = self.settings.groups.iter().flatten().map(|group| root.join(group.get_ref()));
        let named = self.settings.submissions.iter().map(|_| root.clone()).chain(groups);
        named.filter(|folder| !folder.is_dir()).collect()
    }

    /// Those listed, or else every folder that could be one.
    pub(super) fn groups(&self) -> Result<Vec<String>> {
        if let Some(groups) = &self.settings.groups {
            return Ok(groups.iter().map(ToString::to_string).collect());
        }
        let own = [self.specs.clone(), self.kernels.clone(), Some(self.results())];
        let candidates = folders::subfolders(&self.submissions_folder())?.into_iter();
        Ok(candidates
            .filter(|folder| !own.iter().flatten().any(|own| own == folder))
            .map(|folder| folders::name_of(&folder))
            .filter(|name| !self.is_ignored(name))
            .collect())
    }

    /// The tasks that are scored. A course that lists none and has no specs is taken to have set
    /// the built-in ones that it has folders for.
    pub fn set_tasks(&self) -> Result<Vec<Task>> {
        let (mut tasks, groups, root) = (self.tasks()?, self.groups()?, self.submissions_folder());
        let has_folder = |task: &Task| groups.iter().any(|group| root.join(group).join(&task.folder).is_dir());
        if self.specs.is_none() && self.settings.tasks.is_none() && tasks.iter().any(has_folder) {
            tasks.retain(has_folder);
        }
        Ok(tasks)
    }

    fn students(&self, task: &Task) -> Result<Vec<Submission>> {
        let mut submissions = Vec::new();
        for group in self.groups()? {
            let students = folders::subfolders(&self.submissions_folder().join(&group).join(&task.folder))?;
            submissions.extend(students.into_iter().map(|folder| Submission {
                entrant: Entrant::Student { group: group.clone(), name: folders::name_of(&folder) },
                origin: Origin::Folder(folder),
            }));
        }
        submissions.retain(|submission| self.counts(&submission.entrant));
        Ok(submissions)
    }

    /// REF and FAST, then the students.
    pub fn submissions(&self, task: &Task) -> Result<Vec<Submission>> {
        let is_listed = |own: &Submission| LISTED_KERNELS.contains(&own.origin.name().as_str());
        Ok(self.implementations(task)?.into_iter().filter(is_listed).chain(self.students(task)?).collect())
    }

    /// A student's submission; or, under its name in capitals, one of the instructor's.
    pub fn submission_of(&self, task: &Task, student: &str, group: Option<&str>) -> Result<Submission> {
        let mut all = self.students(task)?;
        if !all.iter().any(|each| each.entrant.name() == student) {
            all.extend(self.implementations(task)?);
        }
        let own: Vec<_> = all
            .iter()
            .filter(|each| each.entrant.name() == student && (group.is_none() || each.entrant.group() == group))
            .collect();
        match own[..] {
            [only] => Ok(only.clone()),
            [] => {
                let names: Vec<_> = all.iter().map(|each| each.entrant.name()).filter(|name| name != student).collect();
                let near = crate::document::nearest(student, names.iter().map(String::as_str));
                let help = near.map_or_else(
                    || format!("start one with `runner new {}`, or give a PATH", task.name),
                    |near| format!("did you mean `{near}`?"),
                );
                Err(Error::caller(format!("`{student}` has no folder for `{}`", task.name), help))
            }
            _ => Err(Error::caller(format!("`{student}` is in more than one group"), "choose with --group")),
        }
    }

    /// Where a student's new submission belongs: in the group they name, their own, or the only one.
    pub fn place_for(&self, task: &Task, student: &str, group: Option<&str>) -> Result<(String, PathBuf)> {
        let reserved =
            |name: &str| self.is_ignored(name) || LISTED_KERNELS.iter().any(|own| own.to_uppercase() == name);
        if let Some(name) = [student].into_iter().chain(group).find(|name| reserved(name)) {
            return Err(Error::caller(format!("the name `{name}` is reserved in this course"), "choose another"));
        }
        let (root, known) = (self.submissions_folder(), self.groups()?);
        let tasks: Vec<_> = self.loadable_tasks().collect();
        let holds = |group: &String, inner: &str| {
            tasks.iter().any(|task| root.join(group).join(&task.folder).join(inner).is_dir())
        };
        // At a repository's top level, most folders are not groups.
        let surely_groups = self.settings.groups.is_some() || root != self.root;
        let groups: Vec<_> = known.iter().filter(|group| surely_groups || holds(group, "")).cloned().collect();
        let group = match (group, groups.iter().find(|group| holds(group, student)), groups.as_slice()) {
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
        Ok((group.into(), root.join(group).join(&task.folder).join(student)))
    }
}
