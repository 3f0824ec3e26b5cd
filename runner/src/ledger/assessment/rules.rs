//! The course's rules for marking one entrant in one task.

use jiff::Timestamp;

use crate::course::{Counts, EarlierSpecs, Scoring};

/// What the course asks of one entrant in one task.
#[derive(Clone, Copy)]
pub struct MarkingRules<'a> {
    /// The hash of the task's present spec.
    pub spec_hash: &'a str,
    /// What the instructor has said of the passes under earlier specs.
    pub earlier_specs: &'a EarlierSpecs,
    /// How the task is marked.
    pub scoring: &'a Scoring,
    /// Which of the entrant's attempts counts.
    pub counts: Counts,
    /// The entrant's deadline, with any extension.
    pub deadline: Option<Timestamp>,
    /// When the class began. What had been replaced or deleted by then is an earlier class's.
    pub begins: Option<Timestamp>,
    /// When results were first imported, or recorded with no timeline.
    pub adopted: Option<Timestamp>,
}
