//! A course's tasks: reading their specs, their order, and which of them are scored.

use super::definition::{Course, LEDGER};
use super::settings::Scored;
use super::task_list::{BrokenTask, TaskFolder, TaskList};
use super::{built_in, disk};
use crate::document::{Document, suggest};
use crate::error::{Error, Result};
use crate::spec::{SpecFolder, Task, is_plain_name};

impl Course {
    /// The task with this name, or else with this folder.
    ///
    /// Given a name, it reads only that spec, so that an error in another holds no student up.
    pub fn task(&self, name: &str) -> Result<Task> {
        self.load_task(&self.task_name(name)?)
    }

    /// The name of the task that has this name, or else this folder. Its spec may be broken.
    pub fn task_name(&self, name: &str) -> Result<String> {
        if let Some(known) = self.task_called(name) {
            return Ok(known);
        }
        let help = if self.has_spec(name) {
            "it has a spec, but `tasks` in course.toml leaves it out".into()
        } else {
            suggest(name, self.task_names.iter().map(String::as_str))
        };
        let message = format!("the course has no task `{name}`");
        Err(Error::caller(message, help))
    }

    /// The same as [`Course::task_name`], where it is no error that there is no such task.
    pub fn task_called(&self, name: &str) -> Option<String> {
        // Shells complete a folder, not a name.
        let name = name.trim_end_matches('/');
        if self.task_names.iter().any(|known| known == name) {
            return Some(name.into());
        }
        let mut tasks = self.task_folders().iter();
        Some(tasks.find(|task| task.folder == name)?.name.clone())
    }

    /// Whether there is a spec with this name, even if `tasks` leaves it out.
    pub fn has_spec(&self, name: &str) -> bool {
        self.spec_files.contains_key(name)
    }

    /// The tasks with these names or folders, in this order. `tasks` need not list them.
    pub fn specs_named(&self, names: &[String]) -> Result<TaskList> {
        let mut list = TaskList::default();
        for name in names {
            if self.has_spec(name) {
                self.load_into(&mut list, name);
            } else {
                self.load_into(&mut list, &self.task_name(name)?);
            }
        }
        Ok(list)
    }

    /// Every task, in the order of `tasks`, or else by the numbers that their folders start with.
    pub fn task_list(&self) -> TaskList {
        let mut list = TaskList::default();
        for name in &self.task_names {
            self.load_into(&mut list, name);
        }
        if self.settings.tasks.is_none() {
            let order = |task: &Task| (folder_number(&task.folder), task.folder.clone());
            list.sound.sort_by_cached_key(order);
        }
        set_aside_shared_folders(&mut list);
        list
    }

    /// Every task in the order to learn by. That of the specs' `lesson`s is used unless it would upset
    /// the instructor's, which is given by `tasks` or by the numbers in the folders' names.
    pub fn lessons(&self) -> TaskList {
        let mut list = self.task_list();
        let is_numbered = |task: &&Task| folder_number(&task.folder) != u64::MAX;
        let numbered = Vec::from_iter(list.sound.iter().filter(is_numbered).map(|it| it.lesson));
        let agrees = !numbered.contains(&None) && numbered.is_sorted();
        if self.settings.tasks.is_none() && agrees {
            list.sound
                .sort_by_key(|task| task.lesson.unwrap_or(u32::MAX));
        }
        list
    }

    /// Every task, unless one is broken.
    pub fn tasks(&self) -> Result<Vec<Task>> {
        self.task_list().into_all()
    }

    /// The tasks that count towards the totals, and every broken one, since it may count.
    ///
    /// A course that lists no tasks and has no specs of its own scores only those that have
    /// started, or all of them until one has.
    pub fn scored_task_list(&self) -> Result<TaskList> {
        let mut list = self.task_list();
        let groups = self.groups()?;
        let has_started = |name: &str, folder: &str| self.has_started(name, folder, &groups);
        let folders = list.folders();
        let has_any_started = || {
            folders
                .iter()
                .any(|task| has_started(&task.name, &task.folder))
        };
        if self.scored() == Scored::Started && has_any_started() {
            list.sound
                .retain(|task| has_started(&task.name, &task.folder));
        }
        Ok(list)
    }

    /// The tasks that count towards the totals, unless any task is broken.
    pub fn scored_tasks(&self) -> Result<Vec<Task>> {
        self.scored_task_list()?.into_all()
    }

    /// The tasks that have started, that count whether or not they have, or that `course.toml`
    /// names.
    pub(super) fn tasks_in_use(&self) -> Result<Vec<Task>> {
        let groups = self.groups()?;
        let mentioned = self.settings.mentioned_tasks();
        let mut tasks = Vec::new();
        for name in self.spec_files.keys() {
            let task = self.load_task(name)?;
            let counts = self.task_names.contains(name)
                && (self.scored() == Scored::All || self.has_started(name, &task.folder, &groups));
            if counts || mentioned.iter().any(|other| other.get_ref() == name) {
                tasks.push(task);
            }
        }
        Ok(tasks)
    }

    /// The folder of every task. Who has handed in what does not depend on which specs are sound.
    pub(super) fn task_folders(&self) -> &[TaskFolder] {
        self.task_folders.get_or_init(|| self.task_list().folders())
    }

    fn load_into(&self, list: &mut TaskList, name: &str) {
        match self.load_task(name) {
            Ok(task) => list.sound.push(task),
            Err(error) => list.broken.push(BrokenTask {
                name: name.into(),
                folder: stated_folder(&error).unwrap_or(name.into()),
                error,
            }),
        }
    }

    /// Reads the spec of `name`, which must be among `spec_files`.
    fn load_task(&self, name: &str) -> Result<Task> {
        let file = &self.spec_files[name];
        let Some(folder) = &self.specs else {
            let task = built_in::task(name, file)?;
            return Ok(task.expect("the file was listed among the built-in specs"));
        };
        Task::load_in(name, &Document::read(file)?, &SpecFolder::on_disk(folder))
    }

    fn scored(&self) -> Scored {
        match self.settings.scored {
            Some(scored) => scored,
            None if self.specs.is_none() && self.settings.tasks.is_none() => Scored::Started,
            None => Scored::All,
        }
    }

    /// Whether the task with this name has results, or its `folder` in any of `groups`.
    fn has_started(&self, name: &str, folder: &str, groups: &[String]) -> bool {
        let ledger = self.results().join(LEDGER).join(name);
        let has_folder = |group: &String| disk::is_folder(&self.folder_in_group(group, folder));
        disk::is_folder(&ledger) || groups.iter().any(has_folder)
    }
}

/// The `folder` of the spec that `error` quotes. Each line is read alone, since the whole may not
/// even be TOML.
fn stated_folder(error: &Error) -> Option<String> {
    let lines = error.place.as_ref()?.text.lines();
    let mut tables = lines.filter_map(|line| line.parse::<toml::Table>().ok());
    let folder = tables.find_map(|table| Some(table.get("folder")?.as_str()?.to_owned()))?;
    is_plain_name(&folder).then_some(folder)
}

/// The number that a folder's name starts with. A folder with none sorts last.
fn folder_number(folder: &str) -> u64 {
    let digits: String = folder.chars().take_while(char::is_ascii_digit).collect();
    digits.parse().unwrap_or(u64::MAX)
}

/// Makes broken ones of the tasks that share a folder, since none can tell its submissions.
fn set_aside_shared_folders(list: &mut TaskList) {
    let mut clashing = Vec::new();
    for task in &list.sound {
        let is_rival = |other: &&Task| other.folder == task.folder && other.name != task.name;
        if let Some(other) = list.sound.iter().find(is_rival) {
            let error = Error::caller(
                format!(
                    "the tasks `{}` and `{}` share the folder `{}`",
                    task.name, other.name, task.folder
                ),
                format!("change `folder` in {}", other.document.path),
            );
            clashing.push(BrokenTask::of(task, error));
        }
    }
    let is_clashing = |task: &Task| clashing.iter().any(|broken| broken.name == task.name);
    list.sound.retain(|task| !is_clashing(task));
    list.broken.extend(clashing);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_sort_by_their_numbers_and_not_as_text() {
        let mut folders = ["gelu", "10_fft", "2_gemm", "01-sum"];
        folders.sort_by_key(|folder| folder_number(folder));
        assert_eq!(folders, ["01-sum", "2_gemm", "10_fft", "gelu"]);
    }
}
