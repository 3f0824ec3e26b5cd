//! A course's tasks: reading their specs, their order, and which of them are scored.

use super::definition::{Course, LEDGER};
use super::settings::Scored;
use super::{built_in, disk};
use crate::document::{Document, suggest};
use crate::error::{Error, Result};
use crate::spec::{SpecFolder, Task};

impl Course {
    /// The task with this name, or else with this folder.
    ///
    /// Given a name, it reads only that spec, so that an error in another holds no student up.
    pub fn task(&self, name: &str) -> Result<Task> {
        if self.task_names.iter().any(|known| known == name) {
            return self.load_task(name);
        }

        // Shells complete a task's folder, not its name.
        let folder = name.trim_end_matches('/');
        match self.loadable_tasks().find(|task| task.folder == folder) {
            Some(task) => Ok(task),
            None => Err(Error::caller(
                format!("the course has no task `{name}`"),
                suggest(name, self.task_names.iter().map(String::as_str)),
            )),
        }
    }

    /// Whether there is a spec with this name, even if `tasks` leaves it out.
    pub fn has_spec(&self, name: &str) -> bool {
        self.spec_files.contains_key(name)
    }

    /// Every task, in the order of `tasks`, or else by the numbers that their folders start with.
    pub fn tasks(&self) -> Result<Vec<Task>> {
        let mut tasks = Vec::new();
        for name in &self.task_names {
            tasks.push(self.load_task(name)?);
        }
        if self.settings.tasks.is_none() {
            tasks.sort_by_cached_key(|task| (folder_number(&task.folder), task.folder.clone()));
        }
        require_distinct_folders(&tasks)?;
        Ok(tasks)
    }

    /// The tasks that count towards the totals.
    ///
    /// A course that lists no tasks and has no specs of its own scores only those that have
    /// started, or all of them until one has.
    pub fn scored_tasks(&self) -> Result<Vec<Task>> {
        let mut tasks = self.tasks()?;
        let groups = self.groups()?;
        let has_started = |task: &Task| self.has_started(task, &groups);
        if self.scored() == Scored::Started && tasks.iter().any(has_started) {
            tasks.retain(has_started);
        }
        Ok(tasks)
    }

    /// The tasks whose specs have no errors, each read only when it is needed.
    pub(super) fn loadable_tasks(&self) -> impl Iterator<Item = Task> {
        self.task_names
            .iter()
            .filter_map(|name| match self.load_task(name) {
                Ok(task) => Some(task),
                Err(error) => {
                    tracing::debug!("passing over the task `{name}`, whose spec fails: {error}");
                    None
                }
            })
    }

    /// Reads the spec of `name`, which must be among `task_names`.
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

    /// Whether the task has results, or a folder in any of `groups`.
    fn has_started(&self, task: &Task, groups: &[String]) -> bool {
        let ledger = self.results().join(LEDGER).join(&task.name);
        let has_folder = |group: &String| disk::is_folder(&self.task_folder(group, task));
        disk::is_folder(&ledger) || groups.iter().any(has_folder)
    }
}

/// The number that a folder's name starts with. A folder with none sorts last.
fn folder_number(folder: &str) -> u64 {
    let digits: String = folder.chars().take_while(char::is_ascii_digit).collect();
    digits.parse().unwrap_or(u64::MAX)
}

fn require_distinct_folders(tasks: &[Task]) -> Result<()> {
    for (index, task) in tasks.iter().enumerate() {
        let earlier = &tasks[..index];
        if let Some(other) = earlier.iter().find(|other| other.folder == task.folder) {
            return Err(Error::caller(
                format!(
                    "the tasks `{}` and `{}` share the folder `{}`",
                    other.name, task.name, task.folder
                ),
                format!("change `folder` in {}", task.document.path),
            ));
        }
    }
    Ok(())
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
