//! The instructor's decision on one student's task.

use jiff::Timestamp;
use serde::Serialize;

use crate::course::settings::{WrittenOverride, parse_timestamp};
use crate::document::SpannedError;
use crate::spec::plain_name;
use crate::verdict::Verdict;

const MAX_SCORE: f64 = 1e9;

/// The instructor's decision on one student's task. It changes at least one thing.
#[derive(Clone, Debug, Serialize)]
pub struct Override {
    /// The student's group. Without one, the override holds for their name in any group.
    #[serde(skip)]
    pub group: Option<String>,
    /// The verdict that replaces the measured one.
    pub verdict: Option<Verdict>,
    /// The score that replaces the computed one, after the task's weight.
    pub score: Option<f64>,
    /// The deadline that replaces the task's.
    pub deadline: Option<Timestamp>,
    /// Why the instructor decided so. It may be personal, so only `runner history` shows it.
    #[serde(skip)]
    pub reason: String,
}

impl Override {
    pub(super) fn new(written: &WrittenOverride) -> Result<Self, SpannedError> {
        let reason = written.reason.get_ref().trim();
        if reason.is_empty() {
            let error = SpannedError::new(written.reason.span(), "an override needs a reason");
            return Err(error.help("`runner history` shows it"));
        }
        check_effect(written)?;

        let group = written.group.as_ref().map(plain_name).transpose()?;
        let deadline = written.deadline.as_ref().map(parse_timestamp).transpose()?;
        Ok(Self {
            group: group.map(String::from),
            verdict: written.verdict,
            score: written.score.as_ref().map(|score| *score.get_ref()),
            deadline,
            reason: reason.into(),
        })
    }

    /// Whether this override holds for a student of its name in `group`.
    pub fn applies_in(&self, group: &str) -> bool {
        self.group.as_ref().is_none_or(|named| named == group)
    }

    /// Whether both could hold for one student, given that they are for the same name.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        match &other.group {
            Some(group) => self.applies_in(group),
            None => true,
        }
    }
}

/// Checks that the override changes something, and that the change makes sense.
fn check_effect(written: &WrittenOverride) -> Result<(), SpannedError> {
    let at_student = |message| SpannedError::new(written.student.span(), message);

    if written.verdict.is_none() && written.score.is_none() && written.deadline.is_none() {
        return Err(at_student("this override changes nothing")
            .help("give it a `score`, a `verdict` or a `deadline`"));
    }
    if written.verdict == Some(Verdict::Passed) && written.score.is_none() {
        return Err(at_student("an override to `passed` needs a `score`")
            .help("it gives no Rank and no time, so it would earn nothing"));
    }
    if let Some(score) = &written.score
        && !(-MAX_SCORE..=MAX_SCORE).contains(score.get_ref())
    {
        let message = "a score is a number from -1e9 to 1e9";
        return Err(SpannedError::new(score.span(), message));
    }
    Ok(())
}
