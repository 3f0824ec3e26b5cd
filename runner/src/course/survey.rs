//! Who is in the course, and what in its folders the instructor should look at.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::spellings::near_duplicates;
use super::{Course, Entrant};
use crate::document::nearest;
use crate::error::Result;
use crate::machine::folders::{self, shown};
use crate::spec::Task;

/// Each student's folders, for each task that they have one for.
pub type ClassList = BTreeMap<Entrant, BTreeMap<String, Vec<PathBuf>>>;

impl Course {
    /// Those who have withdrawn are among them.
    pub fn class_list(&self, tasks: &[Task]) -> Result<ClassList> {
        let mut class = ClassList::new();
        for task in tasks {
            for (entrant, folders) in self.student_folders(task)? {
                class
                    .entry(entrant)
                    .or_default()
                    .insert(task.name.clone(), folders);
            }
        }
        Ok(class)
    }

    /// Each says what is odd, and what to do about it.
    pub fn warnings(&self, tasks: &[Task], class: &ClassList) -> Result<Vec<String>> {
        let absent = |folder: &PathBuf| {
            format!(
                "course.toml names the folder {}, which does not exist",
                shown(folder)
            )
        };
        let mut remarks: Vec<_> = self.absent_folders().iter().map(absent).collect();
        let listed = self.listed_students()?;
        for (task, (student, decision)) in tasks
            .iter()
            .flat_map(|task| self.roster.overrides(&task.name).map(move |it| (task, it)))
        {
            let is_in_group = |entrant: &Entrant| {
                decision
                    .group
                    .as_deref()
                    .is_none_or(|it| entrant.group() == Some(it))
            };
            let mut known = class
                .keys()
                .chain(listed.iter().map(|listed| &listed.entrant));
            if !known.any(|entrant| entrant.name() == student && is_in_group(entrant)) {
                let task = &task.name;
                remarks.push(format!(
                    "the override for `{student}` in `{task}` names no student's folder; check its `student` and `group`"
                ));
            }
        }
        for student in class
            .keys()
            .filter(|it| self.roster.lists(&it.name()) && self.roster.member(it).is_none())
        {
            let (name, group) = (student.name(), student.group().unwrap_or_default());
            remarks.push(format!(
                "`{name}` has a folder in `{group}`, and the roster lists them in another group; correct it, or list both"
            ));
        }
        let names: BTreeSet<_> = class.keys().map(Entrant::name).collect();
        for name in self
            .roster
            .withdrawn()
            .filter(|name| !names.contains(*name))
        {
            let unlisted = names
                .iter()
                .map(String::as_str)
                .filter(|other| !self.roster.lists(other));
            remarks.extend(nearest(name, unlisted).map(|near| {
                format!(
                    "`{name}` has withdrawn, but has no folder; if `{near}` is somebody else, list both in the `roster`"
                )
            }));
        }
        for (one, other) in self.doubtful_names(&names) {
            remarks.push(format!(
                "`{one}` and `{other}` may be one student; in course.toml's `roster`, make one an alias or list both"
            ));
        }
        for (entrant, (task, folders)) in class
            .iter()
            .flat_map(|(entrant, all)| all.iter().map(move |it| (entrant, it)))
        {
            if let [taken, _, ..] = &folders[..] {
                let (student, taken) = (entrant.name(), shown(taken));
                remarks.push(format!(
                    "`{student}` has several folders for `{task}`; the newest is graded: {taken}"
                ));
            }
        }
        let stray = |path: &PathBuf| {
            format!(
                "{} is in no student's folder, so it is not graded; move it, or add its name to `ignore`",
                shown(path)
            )
        };
        remarks.extend(self.strays(tasks)?.iter().map(stray));
        Ok(remarks)
    }

    /// Two that the roster both lists are known to differ.
    pub(super) fn doubtful_names<'a>(
        &self,
        names: &'a BTreeSet<String>,
    ) -> Vec<(&'a str, &'a str)> {
        let mut pairs = near_duplicates(&Vec::from_iter(names.iter().map(String::as_str)));
        pairs.retain(|(one, other)| !(self.roster.lists(one) && self.roster.lists(other)));
        pairs
    }

    /// Beside the students' folders.
    pub(super) fn is_expected(&self, name: &str) -> bool {
        self.is_ignored(name) || name.to_lowercase().starts_with("readme")
    }

    fn strays(&self, tasks: &[Task]) -> Result<Vec<PathBuf>> {
        let is_tasks = |path: &Path| tasks.iter().any(|task| path.ends_with(&task.folder));
        let mut strays = Vec::new();
        for group in self.groups()? {
            let folder = self.submissions_folder().join(group);
            let (of_tasks, others): (Vec<_>, Vec<_>) = folders::entries(&folder)?
                .into_iter()
                .partition(|it| is_tasks(it));
            // At a repository's top level, most folders are not groups.
            if !of_tasks.is_empty() || self.submissions_folder() != self.root {
                strays.extend(others);
            }
            for task in of_tasks {
                let students = BTreeSet::from_iter(folders::subfolders(&task)?);
                let is_students = |path: &PathBuf| {
                    students.contains(path) && self.can_be_student(&folders::name_of(path))
                };
                strays.extend(
                    folders::entries(&task)?
                        .into_iter()
                        .filter(|path| !is_students(path)),
                );
            }
        }
        strays.retain(|path| !self.is_expected(&folders::name_of(path)));
        Ok(strays)
    }
}
