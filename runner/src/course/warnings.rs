//! What the instructor should look at in the course's folders and its roster.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::class_list::ClassList;
use super::definition::Course;
use super::disk;
use super::entrant::Entrant;
use crate::document::nearest;
use crate::error::Result;
use crate::machine::folders::{self, shown};
use crate::spec::Task;

impl Course {
    /// Sentences that each say what is odd about the course, and what to do about it.
    ///
    /// The names in each set of `distinct` are known to be different people's.
    pub fn warnings(
        &self,
        tasks: &[Task],
        class: &ClassList,
        distinct: &[BTreeSet<String>],
    ) -> Result<Vec<String>> {
        let names: BTreeSet<_> = class.keys().map(Entrant::name).collect();

        let mut warnings = self.warn_of_absent_folders();
        warnings.extend(self.warn_of_unused_overrides(tasks, class)?);
        warnings.extend(self.warn_of_wrong_groups(class));
        warnings.extend(self.warn_of_misspelt_withdrawals(&names));
        warnings.extend(self.warn_of_similar_names(&names, distinct));
        warnings.extend(warn_of_several_folders(class));
        warnings.extend(self.warn_of_stray_paths(tasks)?);
        Ok(warnings)
    }

    /// A folder that `course.toml` names may be misspelt, or still empty and so not in git.
    fn warn_of_absent_folders(&self) -> Vec<String> {
        let submissions = self.submissions_folder();
        let mut named = Vec::new();
        if self.settings.submissions.is_some() {
            named.push(submissions.clone());
        }
        for group in self.names.listed_groups().unwrap_or(&[]) {
            named.push(submissions.join(group));
        }
        named.extend(self.kernels.clone());

        let mut warnings = Vec::new();
        for folder in named {
            if !disk::is_folder(&folder) {
                warnings.push(format!(
                    "course.toml names the folder {}, which does not exist",
                    shown(&folder)
                ));
            }
        }
        warnings
    }

    fn warn_of_unused_overrides(&self, tasks: &[Task], class: &ClassList) -> Result<Vec<String>> {
        let listed = self.listed_students()?;
        let mut known: Vec<&Entrant> = class.keys().collect();
        known.extend(listed.iter().map(|listed| &listed.entrant));

        let mut warnings = Vec::new();
        for task in tasks {
            for (name, decision) in self.roster.overrides(&task.name) {
                let is_meant = |student: &&Entrant| {
                    let group = student.group().unwrap_or_default();
                    student.name() == name && decision.applies_in(group)
                };
                if !known.iter().any(is_meant) {
                    warnings.push(format!(
                        "the override for `{name}` in `{}` names no student's folder; \
                         check its `student` and `group`",
                        task.name
                    ));
                }
            }
        }
        Ok(warnings)
    }

    fn warn_of_wrong_groups(&self, class: &ClassList) -> Vec<String> {
        let mut warnings = Vec::new();
        for student in class.keys() {
            if let Entrant::Student { group, name } = student
                && self.roster.lists(name)
                && self.roster.member(student).is_none()
            {
                warnings.push(format!(
                    "`{name}` has a folder in `{group}`, and the roster lists them in another \
                     group; correct it, or list both"
                ));
            }
        }
        warnings
    }

    fn warn_of_misspelt_withdrawals(&self, names: &BTreeSet<String>) -> Vec<String> {
        let mut warnings = Vec::new();
        for name in self.roster.withdrawn() {
            if names.contains(name) {
                continue;
            }
            let unlisted = names
                .iter()
                .map(String::as_str)
                .filter(|other| !self.roster.lists(other));
            if let Some(near) = nearest(name, unlisted) {
                warnings.push(format!(
                    "`{name}` has withdrawn, but has no folder; if `{near}` is somebody else, \
                     list both in the `roster`"
                ));
            }
        }
        warnings
    }

    fn warn_of_similar_names(
        &self,
        names: &BTreeSet<String>,
        distinct: &[BTreeSet<String>],
    ) -> Vec<String> {
        let mut warnings = Vec::new();
        for [one, other] in self.roster.possible_aliases(names) {
            if distinct
                .iter()
                .any(|set| set.contains(one) && set.contains(other))
            {
                continue;
            }
            warnings.push(format!(
                "`{one}` and `{other}` may be one student; in course.toml's `roster`, make one an \
                 alias or list both"
            ));
        }
        warnings
    }

    fn warn_of_stray_paths(&self, tasks: &[Task]) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for group in self.groups()? {
            for path in self.strays_in_group(&group, tasks)? {
                let name = folders::name_of(&path);
                if !self.names.is_expected_beside_students(&name) {
                    warnings.push(format!(
                        "{} is in no student's folder, so it is not graded; move it, or add its \
                         name to `ignore`",
                        shown(&path)
                    ));
                }
            }
        }
        Ok(warnings)
    }

    /// The files and folders of one group that are in no student's folder.
    fn strays_in_group(&self, group: &str, tasks: &[Task]) -> Result<Vec<PathBuf>> {
        let is_task_folder = |path: &PathBuf| tasks.iter().any(|task| path.ends_with(&task.folder));
        let entries = folders::entries(&self.submissions_folder().join(group))?;
        let (task_folders, mut strays): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(is_task_folder);

        // At the top level, a folder with no task's folder in it is no group at all.
        if task_folders.is_empty() && self.has_groups_at_top_level() {
            return Ok(Vec::new());
        }
        for folder in task_folders {
            strays.extend(self.strays_in_task_folder(&folder)?);
        }
        Ok(strays)
    }

    fn strays_in_task_folder(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let mut students = BTreeSet::from_iter(folders::subfolders(folder)?);
        students.retain(|path| self.names.can_be_student(&folders::name_of(path)));

        let mut strays = folders::entries(folder)?;
        strays.retain(|path| !students.contains(path));
        Ok(strays)
    }
}

fn warn_of_several_folders(class: &ClassList) -> Vec<String> {
    let mut warnings = Vec::new();
    for (student, by_task) in class {
        for (task, folders) in by_task {
            if let [newest, _, ..] = folders.as_slice() {
                warnings.push(format!(
                    "`{}` has several folders for `{task}`; the newest is graded: {}",
                    student.name(),
                    shown(newest)
                ));
            }
        }
    }
    warnings
}
