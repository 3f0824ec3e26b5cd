//! Who takes part in one task's grading, and how each stands.

use crate::course::{Course, Entrant};
use crate::grading::inventory::Inventory;
use crate::ledger::{Assessment, Assessor, Histories};
use crate::spec::Task;

/// What stays the same throughout one task's grading, by which its histories are read.
pub(super) struct TaskView<'a, 't> {
    /// The course.
    pub course: &'a Course,
    /// The task that is graded.
    pub task: &'t Task,
    /// What is on disk and in git.
    pub inventory: Inventory<'a, 't>,
    /// The course's rules for the task.
    pub assessor: Assessor<'a>,
    /// Whether the results give marks. If not, as when the emulator stands in for a GPU, only the
    /// latest versions of the entrants who have a folder are examined.
    pub gives_marks: bool,
}

impl TaskView<'_, '_> {
    /// Assesses each entrant who counts in the course, those who have withdrawn included.
    pub fn assessments<'h>(
        &'h self,
        histories: &'h Histories,
    ) -> impl Iterator<Item = (&'h Entrant, Assessment<'h>)> {
        histories
            .iter()
            .filter(|(entrant, _)| self.course.counts(entrant))
            .map(|(entrant, history)| (entrant, self.assessor.assess(entrant, history)))
    }

    /// Whether the entrant's latest version is examined and shown.
    pub fn is_graded(&self, entrant: &Entrant) -> bool {
        if self.course.roster.has_withdrawn(entrant) {
            return false;
        }
        // A student's work stands though its folder is gone, and a baseline's does not.
        let outlasts_folder = self.gives_marks && entrant.group().is_some();
        outlasts_folder || self.inventory.is_on_disk(entrant)
    }
}
