//! Gives work back its time of arrival after the grading clone has rewritten its commits.
//!
//! `git pull --rebase` and `git commit --amend` replace commits that were on the branch already.
//! The copies bear the date of the rebase, or their student's own date where the rebase has only
//! flattened a merge. The reflog still says when the originals reached the branch.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use super::branch_names::BranchNames;
use super::course_branch::CourseBranch;
use super::diffs::CommitPair;
use super::hand_in::HandIn;
use super::owners::{NewWork, OwnerTracker, StudentTask};
use super::reflog::{Reflog, ReflogEntry, ReflogStep};
use super::repository::Repository;
use crate::error::Result;

/// What a commit or a merge in this clone put into a student's folder, before it was replaced.
struct OriginalWork {
    tree: String,
    /// When the work reached the branch, by the reflog.
    time: Timestamp,
}

/// The work whose commits were replaced in this clone, and the commits that replaced them.
pub struct Rewrites {
    /// Each student's replaced work, the earliest first.
    originals: HashMap<StudentTask, Vec<OriginalWork>>,
    /// The hashes of the commits that a rebase or an amendment made.
    copies: HashSet<String>,
}

impl Rewrites {
    /// Reads the rewrites from the reflog of `branch`.
    pub fn read(
        repository: &Repository,
        branch: &CourseBranch,
        owners: &OwnerTracker,
    ) -> Result<Self> {
        let steps = replaced_steps(repository, branch)?;
        let pairs: Vec<_> = steps
            .iter()
            .map(|step| CommitPair::between(step.old_tip, &step.entry.commit))
            .collect();
        let diffs = repository.diffs(&pairs)?;

        let mut originals: HashMap<_, Vec<_>> = HashMap::new();
        for (step, diff) in steps.iter().zip(&diffs) {
            for NewWork { owner, tree } in owners.new_work(diff) {
                let time = step.entry.time;
                let of_student = originals.entry(owner).or_default();
                of_student.push(OriginalWork { tree, time });
            }
        }

        // Finding the copies runs git once for each rebase.
        let copies = if originals.is_empty() {
            HashSet::new()
        } else {
            tracing::debug!("commits with students' work were rewritten, so the reflog dates it");
            rewritten_copies(repository, &branch.reflog)?
        };
        Ok(Self { originals, copies })
    }

    /// Gives each of a student's `hand_ins` that is a copy the time of its original. They must be
    /// in the order of their commits.
    pub fn restore_times(&self, work: &StudentTask, hand_ins: &mut [HandIn]) {
        let Some(originals) = self.originals.get(work) else {
            return;
        };
        let is_copy = |hand_in: &HandIn| self.copies.contains(&hand_in.commit);

        // A rebase keeps the order of commits, so each search starts after the last copy found.
        let mut start = 0;
        for original in originals {
            let is_its_copy = |hand_in: &HandIn| is_copy(hand_in) && hand_in.tree == original.tree;
            let Some(offset) = hand_ins[start..].iter().position(is_its_copy) else {
                continue;
            };
            let copy = start + offset;

            // A rebase flattens a merge into the student's own commits, of which only the last was
            // ever on the branch.
            let mut first_draft = copy;
            while first_draft > start && is_copy(&hand_ins[first_draft - 1]) {
                first_draft -= 1;
            }

            redate(hand_ins, first_draft, copy, original.time);
            start = copy + 1;
        }
    }
}

/// Dates the hand-in `copy`, and the drafts from `first_draft` up to it, at `original_time`. The
/// student's hand-ins stay in order: none gets a time before that of an earlier one.
fn redate(hand_ins: &mut [HandIn], first_draft: usize, copy: usize, original_time: Timestamp) {
    let time = match hand_ins[..first_draft].last() {
        Some(previous) => original_time.max(previous.order.date),
        None => original_time,
    };
    for hand_in in &mut hand_ins[first_draft..=copy] {
        hand_in.time = time;
        hand_in.order.date = time;
        hand_in.is_draft = true;
    }
    hand_ins[copy].is_draft = false;

    for later in &mut hand_ins[copy + 1..] {
        later.time = later.time.max(time);
        later.order.date = later.order.date.max(time);
    }
}

/// The updates that brought work to the branch, and whose commits a rewrite has since replaced. The
/// earliest comes first.
fn replaced_steps<'b>(
    repository: &Repository,
    branch: &'b CourseBranch,
) -> Result<Vec<ReflogStep<'b>>> {
    let rewrites = branch.reflog.steps().filter(|step| step.entry.is_rewrite());
    let tips_before_rewrites: Vec<_> = rewrites.map(|step| step.old_tip).collect();
    let replaced = repository.commits_not_in(&tips_before_rewrites, &repository.head)?;

    let mut steps: Vec<_> = branch.reflog.steps().rev().collect();
    steps.retain(|step| {
        replaced.contains(&step.entry.commit) && makes_work_arrive(step.entry, &branch.names)
    });
    Ok(steps)
}

/// What a rebase brings, or a pull of the course's branch, had arrived before.
fn makes_work_arrive(entry: &ReflogEntry, names: &BranchNames) -> bool {
    if entry.rebase_base().is_some() {
        return false;
    }
    let is_merge = entry.message.starts_with("pull") || entry.message.starts_with("merge");
    !is_merge || entry.merges_from_elsewhere(names)
}

/// The hashes of the commits that the rebases and amendments in `reflog` made.
fn rewritten_copies(repository: &Repository, reflog: &Reflog) -> Result<HashSet<String>> {
    let mut copies = HashSet::new();
    for entry in reflog.entries.iter().filter(|entry| entry.is_rewrite()) {
        if let Some(base) = entry.rebase_base() {
            copies.extend(repository.commits_not_in(&[&entry.commit], base)?);
        } else {
            copies.insert(entry.commit.clone());
        }
    }
    Ok(copies)
}

#[cfg(test)]
mod tests {
    use super::super::testing::{day, hand_in, summary};
    use super::*;
    use crate::course::entrant::Entrant;

    /// The hand-ins once their times are restored, if the tree `y` first arrived on day 5.
    fn restored(mut hand_ins: Vec<HandIn>) -> String {
        let work = StudentTask {
            task: "gelu".into(),
            student: Entrant::student("morning", "example_naive"),
        };
        let original = OriginalWork {
            tree: "y".into(),
            time: day(5),
        };
        let rewrites = Rewrites {
            originals: HashMap::from([(work.clone(), vec![original])]),
            copies: HashSet::from(["copy".into()]),
        };
        rewrites.restore_times(&work, &mut hand_ins);
        summary(&hand_ins)
    }

    #[test]
    fn only_a_copy_gets_the_time_of_its_original() {
        assert_eq!(restored(vec![hand_in("copy", "y", 9)]), "y@5");
        assert_eq!(restored(vec![hand_in("other", "y", 9)]), "y@9");
    }

    #[test]
    fn the_commits_of_a_flattened_merge_arrive_with_the_merge() {
        let hand_ins = vec![hand_in("copy", "x", 1), hand_in("copy", "y", 2)];
        assert_eq!(restored(hand_ins), "x@5(draft) y@5");
    }

    #[test]
    fn hand_ins_stay_in_order() {
        let after_later_one = vec![hand_in("other", "x", 7), hand_in("copy", "y", 9)];
        assert_eq!(restored(after_later_one), "x@7 y@7");

        let before_earlier_one = vec![hand_in("copy", "y", 2), hand_in("other", "z", 3)];
        assert_eq!(restored(before_earlier_one), "y@5 z@5");
    }
}
