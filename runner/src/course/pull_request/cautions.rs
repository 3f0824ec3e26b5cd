//! What the author of a pull request should know about their submissions, though it stops nothing.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::paths::ChangedSubmission;
use crate::course::class_list::ClassList;
use crate::course::definition::Course;
use crate::course::entrant::Entrant;
use crate::course::late_share::Lateness;
use crate::outcome::Finding;
use crate::outcome::faults::pull_request::PullRequestFault;

/// A warning for each reason why one of `submissions` may not count as its author expects.
pub fn cautions(
    submissions: &[ChangedSubmission],
    course: &Course,
    class: &ClassList,
    now: Timestamp,
) -> Vec<Finding> {
    let roster = &course.roster;
    let known_names: BTreeSet<_> = class.keys().map(Entrant::name).collect();
    let mut all_names = known_names.clone();
    all_names.extend(submissions.iter().map(|changed| changed.entrant.name()));
    let similar_names = roster.possible_aliases(&all_names);

    let mut warnings = Vec::new();
    for submission in submissions {
        let mut warn = |fault| warnings.push(submission.finding(fault).warning());
        let task = &submission.task.name;
        let student = submission.entrant.name();

        if roster.has_withdrawn(&submission.entrant) {
            warn(PullRequestFault::Withdrawn {
                student: student.clone(),
            });
        }
        if let Some(deadline) = roster.deadline_for(task, &submission.entrant)
            && deadline < now
        {
            let delay = now.duration_since(deadline);
            warn(PullRequestFault::PastDeadline {
                share: Lateness::of(delay, course.late_share.as_ref()).share,
                task: task.clone(),
                deadline,
            });
        }
        if !known_names.contains(&student)
            && let Some(similar) = first_partner(&student, &similar_names)
        {
            warn(PullRequestFault::SimilarName {
                student,
                similar: similar.into(),
            });
        }
    }
    warnings
}

/// The other name of the first of `pairs` that has `name`.
fn first_partner<'p>(name: &str, pairs: &[[&'p str; 2]]) -> Option<&'p str> {
    for &[one, other] in pairs {
        if one == name {
            return Some(other);
        }
        if other == name {
            return Some(one);
        }
    }
    None
}
