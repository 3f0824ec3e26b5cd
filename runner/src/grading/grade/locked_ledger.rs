//! One task's part of a ledger, held by one grading.

use crate::course::{Course, Entrant, Scoring};
use crate::error::Result;
use crate::events::Observer;
use crate::ledger::{Ledger, Record, TaskLedger, is_complete};
use crate::machine::lock::Lock;
use crate::spec::Task;

/// One task's part of a ledger, which no other runner writes while this value lives.
pub(super) struct LockedLedger {
    /// The files.
    pub ledger: Ledger,
    /// What the files hold for the task. It is kept in step with them.
    pub contents: TaskLedger,
    _lock: Lock,
}

impl LockedLedger {
    /// Waits for the lock on `task`, and then reads the task's part of `ledger`.
    pub fn open(ledger: Ledger, course: &Course, task: &Task, observer: Observer) -> Result<Self> {
        let lock = ledger.work().lock_task(&task.name, observer)?;
        Ok(Self {
            contents: ledger.open(course, task)?,
            ledger,
            _lock: lock,
        })
    }

    /// Adds `record` to the entrant's history, unless it is incomplete under `scoring` and tells
    /// nothing new.
    pub fn add(
        &mut self,
        task: &Task,
        entrant: &Entrant,
        record: Record,
        scoring: &Scoring,
    ) -> Result<()> {
        let history = self.contents.histories.entry(entrant.clone()).or_default();
        if !is_complete(&record.outcome, scoring) && !is_worth_recording(&record, &history.records)
        {
            tracing::debug!(
                "nothing is recorded for `{}`, whose last record is incomplete in the same way",
                entrant.name()
            );
            return Ok(());
        }
        self.ledger.append(&task.name, entrant, &record)?;
        history.records.push(record);
        Ok(())
    }
}

/// One record tells that the machine could not check some sources, or some of their cases, however
/// often it fails to.
fn is_worth_recording(record: &Record, earlier: &[Record]) -> bool {
    let mut latest_first = earlier.iter().rev();
    let Some(last) = latest_first.find(|other| other.source_hash == record.source_hash) else {
        return true;
    };
    if !record.is_checked() {
        return last.is_checked();
    }
    let is_same_failure = record.outcome.verdict.is_failure()
        && record.outcome.verdict == last.outcome.verdict
        && record.outcome.cases == last.outcome.cases
        && record.spec_hash == last.spec_hash
        && record.hardware == last.hardware;
    !is_same_failure
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::{StoredOutcome, testing};
    use crate::verdict::Verdict::{self, NotChecked, Passed, TestFailed};

    fn record(source_hash: &str, verdict: Verdict) -> Record {
        Record {
            source_hash: source_hash.into(),
            outcome: StoredOutcome::without_run(verdict),
            ..testing::history("P").records.remove(0)
        }
    }

    #[test]
    fn only_a_repeated_not_checked_is_left_out() {
        // The earlier records, the new verdict on the sources `a`, and whether it is recorded.
        let table = [
            (&[][..], NotChecked, true),
            (&[("a", Passed)], Passed, true),
            (&[("a", NotChecked)], TestFailed, true),
            (&[("a", NotChecked)], NotChecked, false),
            (&[("b", NotChecked)], NotChecked, true),
            (&[("a", NotChecked), ("a", Passed)], NotChecked, true),
            (&[("a", NotChecked), ("b", Passed)], NotChecked, false),
        ];
        for (earlier, verdict, expected) in table {
            let records: Vec<_> = earlier
                .iter()
                .map(|&(hash, verdict)| record(hash, verdict))
                .collect();
            let is_recorded = is_worth_recording(&record("a", verdict), &records);
            assert_eq!(is_recorded, expected, "{verdict:?} after {earlier:?}");
        }
    }
}
