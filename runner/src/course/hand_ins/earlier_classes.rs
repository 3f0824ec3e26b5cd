//! Finds where an earlier class ends, in a repository that is used for one class after another.
//!
//! No student can delete the others' folders, so a commit that deletes nearly all of them is the
//! staff's. After the deadline they do that to tidy up, and the work keeps its Ranks. Before the
//! deadline, or with none, they do it to start anew, if new students then hand in.

use std::collections::{BTreeSet, HashSet};

use jiff::Timestamp;

use super::ambiguity::Ambiguity;
use super::collection::HandInsByStudent;
use super::hand_in::HandIn;
use crate::course::entrant::Entrant;

/// The fewest folders whose deletion can end a class.
const MIN_DELETED: usize = 2;
/// One folder may stay, such as the staff's example, for every so many that are deleted.
const DELETED_PER_FOLDER_LEFT: usize = 10;

/// Takes the hand-ins of earlier classes out of one task's. If there were any, it returns what to
/// ask the instructor, should the ledger have results for them.
pub fn remove_earlier_classes(
    students: &mut HandInsByStudent,
    deadline_for: impl Fn(&Entrant) -> Option<Timestamp>,
) -> Option<Ambiguity> {
    let all_hand_ins = students.values().flatten();
    let deletions: BTreeSet<_> = all_hand_ins.filter_map(|hand_in| hand_in.deleted).collect();
    let ended = deletions
        .into_iter()
        .rfind(|&time| ends_a_class(students, time, &deadline_for))?;

    let mut commits = HashSet::new();
    for hand_ins in students.values_mut() {
        let earlier = hand_ins.drain(..count_deleted_by(hand_ins, ended));
        commits.extend(earlier.map(|hand_in| hand_in.commit));
    }
    students.retain(|_, hand_ins| !hand_ins.is_empty());
    Some(Ambiguity::EarlierClass { ended, commits })
}

/// How many of a student's first hand-ins belong to folders that were deleted by `time`.
fn count_deleted_by(hand_ins: &[HandIn], time: Timestamp) -> usize {
    let is_deleted = |hand_in: &HandIn| hand_in.deleted.is_some_and(|deleted| deleted <= time);
    match hand_ins.iter().rposition(is_deleted) {
        Some(last) => last + 1,
        None => 0,
    }
}

/// Whether the folders that were deleted at `time` were those of an earlier class.
fn ends_a_class(
    students: &HandInsByStudent,
    time: Timestamp,
    deadline_for: impl Fn(&Entrant) -> Option<Timestamp>,
) -> bool {
    let mut deleted = Vec::new();
    for (student, hand_ins) in students {
        if hand_ins.iter().any(|hand_in| hand_in.deleted == Some(time)) {
            deleted.push(student);
        }
    }
    let is_past_deadline =
        |student: &&Entrant| deadline_for(student).is_some_and(|deadline| deadline < time);
    if deleted.len() < MIN_DELETED || deleted.iter().any(is_past_deadline) {
        return false;
    }

    let mut folders_left = 0;
    let mut later_names = HashSet::new();
    for (student, hand_ins) in students {
        let Some(next) = hand_ins.get(count_deleted_by(hand_ins, time)) else {
            continue;
        };
        if next.time < time {
            folders_left += 1;
        } else {
            later_names.insert(student.name());
        }
    }
    let has_returned = |student: &&&Entrant| later_names.contains(&student.name());
    let returned = deleted.iter().filter(has_returned).count();

    let is_nearly_all_deleted = folders_left * DELETED_PER_FOLDER_LEFT <= deleted.len();
    // A few may take the course again. If most come back, it is the same class.
    let is_same_class = returned * 2 > deleted.len();
    let has_newcomer = later_names.len() > returned;
    is_nearly_all_deleted && !is_same_class && has_newcomer
}

#[cfg(test)]
mod tests {
    use super::super::testing::{day, hand_in};
    use super::*;

    /// Each student is a letter. The folders of `deleted` go on day 5, those of `left` stay, and
    /// `later` hand in on day 9. Returns the students whose work from before day 5 still counts.
    fn still_counted(deleted: &str, left: &str, later: &str, deadline: Option<i64>) -> String {
        let mut students = HandInsByStudent::new();
        let mut add = |names: &str, hand_in: HandIn| {
            for name in names.chars() {
                let student = Entrant::student("morning", name);
                students.entry(student).or_default().push(hand_in.clone());
            }
        };
        let mut gone = hand_in("old", "x", 1);
        gone.deleted = Some(day(5));
        add(deleted, gone);
        add(left, hand_in("old", "x", 1));
        add(later, hand_in("new", "y", 9));

        remove_earlier_classes(&mut students, |_| deadline.map(day));
        students.retain(|_, hand_ins| hand_ins[0].commit == "old");
        students.keys().map(Entrant::name).collect()
    }

    #[test]
    fn a_class_ends_when_its_folders_go_and_newcomers_follow() {
        assert_eq!(still_counted("ab", "", "z", None), "");
        assert_eq!(still_counted("ab", "", "z", Some(7)), "");
        assert_eq!(still_counted("ab", "", "az", None), "");
        assert_eq!(still_counted("abcdefghij", "s", "z", None), "s");
    }

    #[test]
    fn any_other_deletion_leaves_the_work_its_rank() {
        assert_eq!(still_counted("a", "", "z", None), "a");
        assert_eq!(still_counted("ab", "", "z", Some(3)), "ab");
        assert_eq!(still_counted("ab", "", "", None), "ab");
        assert_eq!(still_counted("ab", "", "abz", None), "ab");
        assert_eq!(still_counted("ab", "s", "z", None), "abs");
    }
}
