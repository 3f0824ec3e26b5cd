//! Where the ledger's files lie, and how they are read and added to.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::json_lines::{self, JsonLines, Versioned};
use super::receipts::Receipts;
use super::record::{FORMAT, Record};
use super::task_ledger::{RecordsByFile, TaskLedger};
use super::timeline::Timeline;
use super::work::WorkFolder;
use crate::course::{Course, Entrant, LEDGER};
use crate::error::{IoContext, Result};
use crate::machine::folders;
use crate::spec::Task;

const KERNELS: &str = "kernels";
const STUDENTS: &str = "students";
const TIMELINE: &str = "timeline.jsonl";
const SUFFIX: &str = ".jsonl";

/// The ledger in one folder of results. Whoever writes to a task's part holds that task's lock.
pub struct Ledger {
    /// It has a folder for each task.
    root: PathBuf,
    work: WorkFolder,
}

impl Ledger {
    /// The ledger in the folder `results`. Nothing is read or created yet.
    pub fn in_results(results: &Path) -> Self {
        Self {
            root: results.join(LEDGER),
            work: WorkFolder::in_results(results),
        }
    }

    /// The folder beside the ledger that holds its locks and its unfinished work.
    pub fn work(&self) -> &WorkFolder {
        &self.work
    }

    /// Whether anything has been stored for the task of this name.
    pub fn has(&self, task: &str) -> bool {
        self.task_folder(task).exists()
    }

    /// Reads all that the ledger has on `task`.
    pub fn open(&self, course: &Course, task: &Task) -> Result<TaskLedger> {
        let (timeline, records) = rayon::join(
            || Timeline::read(&self.timeline_file(&task.name)),
            || self.records(&task.name),
        );
        let mut contents = TaskLedger::new(course, task, timeline?, records?);
        let receipts = Receipts::read(course, &task.name)?;
        contents.set_uploads(&course.roster, task, &receipts);
        Ok(contents)
    }

    /// Adds `record` to the entrant's file, whose earlier lines are kept byte for byte.
    pub fn append(&self, task: &str, entrant: &Entrant, record: &Record) -> Result<()> {
        let path = self.records_file(task, entrant);
        let line = serde_json::to_vec(record).or_cannot_write(&path)?;
        json_lines::append(&path, &line)
    }

    /// Moves the records of a student whose folder has moved from `old` to `new`. Each alias keeps
    /// a file of its own.
    pub fn move_records(
        &self,
        course: &Course,
        task: &str,
        old: &Entrant,
        new: &Entrant,
    ) -> Result<()> {
        for spelling in course.roster.spellings(old) {
            if spelling.group() != old.group() {
                continue;
            }
            let moved = if spelling == *old {
                new.clone()
            } else {
                new.named(&spelling.name())
            };
            let from = self.records_file(task, &spelling);
            let to = self.records_file(task, &moved);
            let lines = json_lines::read_or_empty(&from)?;
            if !lines.is_empty() && from != to {
                tracing::debug!("moving {} to {}", from.display(), to.display());
                json_lines::append(&to, lines.trim_ascii_end())?;
                folders::remove_if_there(&from)?;
            }
        }
        Ok(())
    }

    /// Whether this is the ledger of `course` itself, and not one of provisional results.
    pub fn is_own_of(&self, course: &Course) -> bool {
        self.root == course.results().join(LEDGER)
    }

    /// Stores the versions of `contents` as the task's timeline.
    pub fn write_timeline(&self, task: &Task, contents: &TaskLedger) -> Result<()> {
        let timeline = contents.timeline(task);
        // A task has not started until somebody has handed something in.
        if timeline.versions.is_empty() {
            return Ok(());
        }
        timeline.write(&self.timeline_file(&task.name))
    }

    /// The names of the tasks for which something has been stored.
    pub(super) fn task_names(&self) -> Result<Vec<String>> {
        let subfolders = folders::subfolders(&self.root)?;
        Ok(subfolders
            .iter()
            .map(|folder| folders::name_of(folder))
            .collect())
    }

    /// Reads every record of the task of this name.
    pub(super) fn records(&self, task: &str) -> Result<RecordsByFile> {
        let entrants = self.entrants(task)?;
        // All are read before any error is returned, so that it is always the same one.
        let files: Vec<_> = entrants
            .par_iter()
            .map(|entrant| read_records(&self.records_file(task, entrant)))
            .collect();
        entrants
            .into_iter()
            .zip(files)
            .map(|(entrant, records)| Ok((entrant, records?)))
            .collect()
    }

    fn entrants(&self, task: &str) -> Result<Vec<Entrant>> {
        let folder = self.task_folder(task);
        let mut entrants = Vec::new();
        for name in file_stems(&folder.join(KERNELS))? {
            entrants.push(Entrant::Kernel(name));
        }
        for group_folder in folders::subfolders(&folder.join(STUDENTS))? {
            for name in file_stems(&group_folder)? {
                let group = folders::name_of(&group_folder);
                entrants.push(Entrant::Student { group, name });
            }
        }
        Ok(entrants)
    }

    /// The folder that holds all that is stored for the task of this name.
    pub(super) fn task_folder(&self, task: &str) -> PathBuf {
        self.root.join(task)
    }

    /// The file that holds the timeline of the task of this name.
    pub(super) fn timeline_file(&self, task: &str) -> PathBuf {
        self.task_folder(task).join(TIMELINE)
    }

    fn records_file(&self, task: &str, entrant: &Entrant) -> PathBuf {
        let file = match entrant {
            Entrant::Kernel(name) => format!("{KERNELS}/{name}{SUFFIX}"),
            Entrant::Student { group, name } => format!("{STUDENTS}/{group}/{name}{SUFFIX}"),
        };
        self.task_folder(task).join(file)
    }
}

impl Versioned for Record {
    const FORMAT: u32 = FORMAT;

    fn format(&self) -> u32 {
        self.format
    }
}

fn read_records(path: &Path) -> Result<Vec<Record>> {
    let file = JsonLines::read(path)?;
    file.lines().map(|line| line.parse_versioned()).collect()
}

/// The names of the files of records in `folder`, without their suffix.
fn file_stems(folder: &Path) -> Result<Vec<String>> {
    let mut stems = Vec::new();
    for file in folders::entries(folder)? {
        if let Some(stem) = folders::name_of(&file).strip_suffix(SUFFIX) {
            stems.push(stem.to_owned());
        }
    }
    Ok(stems)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::ledger::testing::{self, student};

    #[test]
    fn a_line_with_unknown_kinds_and_fields_is_read_and_outlasts_the_next_record() {
        let results = tempfile::tempdir().unwrap();
        let ledger = Ledger::in_results(results.path());
        let ann = student("a/ann");
        let record = testing::history("F").records.remove(0);
        let later_fields = r#""points":3,"findings":[{"kind":"bank-conflict",
            "severity":"error","message":"slow","notes":[],"also":[],"banks":2}]"#;
        let later_line = serde_json::to_string(&record)
            .unwrap()
            .replace(r#""findings":[]"#, &later_fields.replace('\n', ""));
        let file = ledger.records_file("sum", &ann);
        json_lines::append(&file, later_line.as_bytes()).unwrap();

        ledger.append("sum", &ann, &record).unwrap();

        let records = &ledger.records("sum").unwrap()[&ann];
        assert_eq!(records[0].outcome.findings[0].message, "slow");
        assert_eq!(records[1], record);
        let text = fs::read_to_string(file).unwrap();
        assert_eq!(text.lines().next(), Some(later_line.as_str()));
    }
}
