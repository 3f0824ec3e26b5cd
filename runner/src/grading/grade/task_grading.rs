//! Sends the versions that are due in one task down the pipeline.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::destination::Destination;
use super::due::{Attempt, AttemptPurpose, DuePolicy};
use super::recorder::{FreshResults, Recorder};
use super::task_view::TaskView;
use crate::course::Entrant;
use crate::error::Result;
use crate::grading::inventory::Snapshots;
use crate::grading::pipeline::{Candidate, Pipeline, RivalTime};
use crate::ledger::{Histories, Journal};
use crate::timing::Interval;

/// One task's grading, while it examines what is due.
pub(super) struct TaskGrading<'g> {
    /// The task, and who takes part.
    pub view: &'g TaskView<'g, 'g>,
    /// It says which versions are due.
    pub policy: DuePolicy<'g>,
    /// It examines them.
    pub pipeline: Pipeline<'g>,
    /// It has the rounds of an interrupted grading, and takes the new ones.
    pub journal: &'g Journal,
    /// It takes the records.
    pub destination: &'g mut Destination,
    /// What has been found so far.
    pub fresh: FreshResults,
}

impl<'g> TaskGrading<'g> {
    /// The latest versions that are due. They are examined first.
    pub fn latest_attempts(&self) -> Vec<Attempt> {
        self.view
            .assessments(self.histories())
            .filter(|(entrant, _)| self.view.is_graded(entrant))
            .flat_map(|(entrant, assessment)| self.policy.latest_attempts(entrant, &assessment))
            .collect()
    }

    /// Each student's earliest version that could still be their first pass. A student who has
    /// withdrawn hands on no Rank, so theirs is needed too.
    pub fn earlier_attempts(&self) -> Vec<Attempt> {
        if !self.view.is_timed {
            return Vec::new();
        }
        let examined = &self.fresh.examined;
        self.view
            .assessments(self.histories())
            .filter_map(|(entrant, it)| self.policy.earlier_attempt(entrant, &it, examined))
            .collect()
    }

    /// Examines `attempts` together, and records their outcomes in order of arrival.
    pub fn examine(&mut self, mut attempts: Vec<Attempt>) -> Result<()> {
        attempts.sort_by_key(|attempt| attempt.version.order);
        let snapshots = Snapshots::open(&self.destination.ledger.ledger, self.view.task)?;
        let candidates = self.fetch_sources(&attempts, &snapshots)?;

        let mut examinations = self.pipeline.screen(&candidates)?;
        for (examination, attempt) in examinations.iter_mut().zip(&attempts) {
            if attempt.purpose == AttemptPurpose::Standing {
                examination.group = attempt.entrant.group();
            }
            let earlier_rounds = self.journal.earlier_rounds(&attempt.journal_key());
            examination.resume(earlier_rounds, self.pipeline.scope());
        }

        let rivals = self.recorded_times(&attempts);
        let mut recorder = Recorder {
            view: self.view,
            attempts: &attempts,
            candidates: &candidates,
            journal: self.journal,
            snapshots: &snapshots,
            destination: self.destination,
            fresh: &mut self.fresh,
        };
        self.pipeline
            .take_turns(&mut examinations, &rivals, &mut recorder)
    }

    fn histories(&self) -> &Histories {
        &self.destination.ledger.contents.histories
    }

    fn fetch_sources(
        &self,
        attempts: &[Attempt],
        snapshots: &Snapshots,
    ) -> Result<Vec<Candidate<'g>>> {
        let inventory = &self.view.inventory;
        let histories = self.histories();
        let fetch = |attempt: &Attempt| {
            let entrant = &attempt.entrant;
            let versions = &histories[entrant].versions;
            let source_hash = &attempt.version.source_hash;
            Ok(Candidate {
                name: entrant.name(),
                sources: inventory.sources(entrant, versions, source_hash, snapshots)?,
            })
        };
        attempts.par_iter().map(fetch).collect()
    }

    /// The students' times that stand from earlier, and that `attempts` will not replace.
    fn recorded_times(&self, attempts: &[Attempt]) -> Vec<RivalTime> {
        let purposes: BTreeMap<&Entrant, AttemptPurpose> = attempts
            .iter()
            .map(|attempt| (&attempt.entrant, attempt.purpose))
            .collect();
        let mut times = Vec::new();
        for (entrant, assessment) in self.view.assessments(self.histories()) {
            let is_replaced = purposes.get(entrant) == Some(&AttemptPurpose::Standing);
            if is_replaced || !self.view.is_graded(entrant) {
                continue;
            }
            if let Some(group) = entrant.group()
                && let Some(version) = assessment.standing_version()
                && let Some(record) = assessment.current_result(version)
                && let Some(interval) = Interval::of(&record.outcome.samples)
            {
                let group = group.to_owned();
                times.push(RivalTime { group, interval });
            }
        }
        times
    }
}
