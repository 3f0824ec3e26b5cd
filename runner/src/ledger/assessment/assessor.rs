//! Applies the course's rules for one task to each entrant.

use jiff::Timestamp;

use super::rules::MarkingRules;
use super::versions::Assessment;
use crate::course::{Counts, Course, Entrant, Scoring};
use crate::ledger::history::History;
use crate::ledger::task_ledger::TaskLedger;
use crate::spec::Task;

/// Assesses the entrants of one task, each under their own [`MarkingRules`].
pub struct Assessor<'a> {
    course: &'a Course,
    task: &'a Task,
    spec_hash: String,
    scoring: Scoring,
    adopted: Option<Timestamp>,
}

impl<'a> Assessor<'a> {
    /// An assessor for `task`, whose part of the ledger is `contents`.
    pub fn new(course: &'a Course, task: &'a Task, contents: &TaskLedger) -> Self {
        Self {
            course,
            task,
            spec_hash: course.spec_hash(task),
            scoring: course.scoring(task),
            adopted: contents.adopted(),
        }
    }

    /// The hash of the task's present spec.
    pub fn spec_hash(&self) -> &str {
        &self.spec_hash
    }

    /// How the task is marked.
    pub fn scoring(&self) -> &Scoring {
        &self.scoring
    }

    /// Assesses the `history` of `entrant`.
    pub fn assess<'h>(&'h self, entrant: &Entrant, history: &'h History) -> Assessment<'h> {
        let roster = &self.course.roster;
        let rules = MarkingRules {
            spec_hash: &self.spec_hash,
            earlier_specs: self.course.earlier_specs(),
            scoring: &self.scoring,
            // The instructor's implementations are what they are now.
            counts: match entrant.group() {
                Some(_) => self.scoring.counts,
                None => Counts::Latest,
            },
            deadline: roster.deadline_for(&self.task.name, entrant),
            begins: roster.begins,
            adopted: self.adopted,
        };
        Assessment::new(history, rules)
    }
}
