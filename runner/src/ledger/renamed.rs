//! A task's ledger goes by the name of its spec, so a renamed spec would start again with nothing.

use super::{Ledger, TIMELINE, Timeline};
use crate::course::{Course, LEDGER};
use crate::error::{Error, Result};
use crate::machine::folders::{self, shown};
use crate::spec::Task;

impl Ledger {
    /// Refuses a task with no ledger, where one under another name is plainly its own.
    pub fn require_none_left_behind(&self, course: &Course, tasks: &[Task]) -> Result<()> {
        for folder in folders::subfolders(&self.results.join(LEDGER))? {
            let former = folders::name_of(&folder);
            for task in tasks.iter().filter(|task| !self.has(&task.name)) {
                if self.belongs_to(&former, course, task)? {
                    let name = &task.name;
                    let [old, new] = [&folder, &self.folder(name)].map(|path| shown(path));
                    return Err(Error::caller(
                        format!(
                            "`{name}` has no results, and looks like `{former}`, which has some"
                        ),
                        format!(
                            "if it was renamed, move {old} to {new}; if not, move {old} out of the ledger"
                        ),
                    ));
                }
            }
        }
        Ok(())
    }

    fn belongs_to(&self, former: &str, course: &Course, task: &Task) -> Result<bool> {
        if Timeline::read_heading(&self.folder(former).join(TIMELINE))?.folder == task.folder {
            return Ok(true);
        }
        if course.has_spec(former) {
            return Ok(false);
        }
        if task.folder == former {
            return Ok(true);
        }
        let records = self.read(former)?;
        let spec_hashes = [course.spec_hash(task), course.spec_hash_as_written(task)];
        if records
            .values()
            .flatten()
            .any(|record| spec_hashes.contains(&record.spec_hash))
        {
            return Ok(true);
        }
        for submission in course.students(task)? {
            let Some(theirs) = records.get(&submission.entrant) else {
                continue;
            };
            // A folder with no source shows nothing either way.
            let Ok(sources) = course.sources(task, &submission.origin) else {
                continue;
            };
            if theirs
                .iter()
                .any(|record| record.imported.is_some() || record.source_hash == sources.hash())
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
