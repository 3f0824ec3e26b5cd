//! TRANSITIONAL: forms that `cli` still uses.

use std::path::PathBuf;

use super::outcome::{StoredFinding, StoredOutcome};
use super::store::Ledger;
use crate::course::Course;
use crate::error::Result;
use crate::events::Observer;
use crate::machine::lock::Lock;
use crate::outcome::{Finding, Outcome};
use crate::spec::Task;

impl Ledger {
    // TRANSITIONAL: use `ledger::require_no_renamed_task`
    pub fn require_none_left_behind(&self, course: &Course, tasks: &[Task]) -> Result<()> {
        super::renamed::require_no_renamed_task(course, tasks)
    }

    // TRANSITIONAL: use `work().create()`
    pub fn work_folder(&self) -> Result<PathBuf> {
        self.work().create().map(PathBuf::from)
    }

    // TRANSITIONAL: use `work().lock_tables()`
    pub fn lock_tables(&self, observer: Observer) -> Result<Lock> {
        self.work().lock_tables(observer)
    }

    // TRANSITIONAL: use `work().end_retime()`
    pub fn end_retime(&self, task: &str) -> Result<()> {
        self.work().end_retime(task)
    }
}

// TRANSITIONAL: print the stored outcome itself
impl std::ops::Deref for StoredOutcome {
    type Target = Outcome;

    fn deref(&self) -> &Outcome {
        let outcome = serde_json::from_value(serde_json::json!(self));
        Box::leak(outcome.expect("both have the same fields"))
    }
}

// TRANSITIONAL: print the stored finding itself
impl std::ops::Deref for StoredFinding {
    type Target = Finding;

    fn deref(&self) -> &Finding {
        let finding = serde_json::from_value(serde_json::json!(self));
        Box::leak(finding.expect("both have the same fields"))
    }
}
