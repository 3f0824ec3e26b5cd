//! Notices a task whose spec has been renamed.
//!
//! A task's ledger goes by the name of its spec, so a renamed spec would start again with nothing.

use super::record::Record;
use super::store::Ledger;
use super::task_ledger::RecordsByFile;
use super::timeline::Timeline;
use crate::course::Course;
use crate::error::{Error, Result};
use crate::machine::folders::shown;
use crate::spec::Task;

/// Refuses a task that has no ledger, where one under another name is plainly its own.
pub fn require_no_renamed_task(course: &Course, tasks: &[Task]) -> Result<()> {
    let ledger = Ledger::in_results(&course.results());
    for old_name in ledger.task_names()? {
        for task in tasks.iter().filter(|task| !ledger.has(&task.name)) {
            if was_named(&ledger, course, task, &old_name)? {
                return Err(looks_renamed(&ledger, &old_name, &task.name));
            }
        }
    }
    Ok(())
}

fn looks_renamed(ledger: &Ledger, old_name: &str, new_name: &str) -> Error {
    let old = shown(&ledger.task_folder(old_name));
    let new = shown(&ledger.task_folder(new_name));
    Error::caller(
        format!("`{new_name}` has no results, and looks like `{old_name}`, which has some"),
        format!("if it was renamed, move {old} to {new}; if not, move {old} out of the ledger"),
    )
}

/// Whether what the ledger has under `old_name` belongs to `task`.
fn was_named(ledger: &Ledger, course: &Course, task: &Task, old_name: &str) -> Result<bool> {
    let old_task = Timeline::read_task_summary(&ledger.timeline_file(old_name))?;
    if old_task.folder == task.folder {
        return Ok(true);
    }
    if course.has_spec(old_name) {
        return Ok(false);
    }
    if task.folder == old_name {
        return Ok(true);
    }
    let records = ledger.records(old_name)?;
    let spec_hashes = [course.spec_hash(task), course.spec_hash_as_written(task)];
    let mut all_records = records.values().flatten();
    if all_records.any(|record| spec_hashes.contains(&record.spec_hash)) {
        return Ok(true);
    }
    has_result_for_a_submission(&records, course, task)
}

/// Whether any of `records` could be the result of what a student has handed in for `task`.
fn has_result_for_a_submission(
    records: &RecordsByFile,
    course: &Course,
    task: &Task,
) -> Result<bool> {
    for submission in course.student_submissions(task)? {
        let Some(own_records) = records.get(&submission.entrant) else {
            continue;
        };
        let Ok(sources) = course.sources(task, &submission.origin) else {
            let name = submission.entrant.name();
            tracing::debug!("`{name}` has no sources, which shows nothing about a renamed task");
            continue;
        };
        let source_hash = sources.hash();
        let fits = |record: &Record| record.is_imported() || record.source_hash == source_hash;
        if own_records.iter().any(fits) {
            return Ok(true);
        }
    }
    Ok(false)
}
