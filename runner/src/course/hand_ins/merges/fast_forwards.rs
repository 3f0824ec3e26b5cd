//! Dates the commits that a fast-forward to a student's branch brought.
//!
//! A fast-forward makes no commit: the student's own commits become the branch, with whatever dates
//! the student gave them. Only the reflog of the clone that did it knows when they really arrived.

use std::collections::HashSet;

use jiff::Timestamp;

use super::subject::is_hand_in_by_subject;
use crate::course::hand_ins::course_branch::CourseBranch;
use crate::course::hand_ins::diffs::CommitPair;
use crate::course::hand_ins::graph::CommitGraph;
use crate::course::hand_ins::owners::OwnerTracker;
use crate::course::hand_ins::reflog::ReflogStep;
use crate::course::hand_ins::repository::Repository;
use crate::error::Result;

/// An update that put a topic branch's commits on the course's branch as they were.
struct FastForward {
    /// The last commit that the course's branch had already.
    from: String,
    /// The tip of the topic branch.
    to: String,
    time: Timestamp,
}

/// Gives each commit that a fast-forward brought the time of that fast-forward, as a trusted date.
///
/// Returns the hashes of the merges among them that merged the course's branch into the topic.
pub fn date_fast_forwards(
    graph: &mut CommitGraph,
    repository: &Repository,
    branch: &CourseBranch,
    owners: &OwnerTracker,
) -> Result<HashSet<String>> {
    let mut fast_forwards = Vec::new();
    for step in branch.reflog.steps() {
        fast_forwards.extend(as_fast_forward(step, graph, repository, branch)?);
    }
    let pairs: Vec<_> = fast_forwards
        .iter()
        .map(|fast_forward| CommitPair::between(&fast_forward.from, &fast_forward.to))
        .collect();
    let diffs = repository.diffs(&pairs)?;

    let mut merges_into_topic = HashSet::new();
    for (fast_forward, diff) in fast_forwards.iter().zip(&diffs) {
        // With several students' work, it was a copy of the course's branch under another name.
        if owners.count_students(diff) == 1 {
            merges_into_topic.extend(date_commits(graph, fast_forward));
        }
    }
    Ok(merges_into_topic)
}

/// The fast-forward to a topic branch that an update made, if it made one. A rebase of the course's
/// branch onto a topic branch starts with one too.
fn as_fast_forward(
    ReflogStep { entry, old_tip }: ReflogStep,
    graph: &CommitGraph,
    repository: &Repository,
    branch: &CourseBranch,
) -> Result<Option<FastForward>> {
    let is_from_elsewhere = entry.merges_from_elsewhere(&branch.names);
    let rebase_base = entry.rebase_base();
    let to = match rebase_base {
        Some(base) if is_from_elsewhere || entry.message.starts_with("rebase") => base,
        None if is_from_elsewhere && entry.message.contains(": Fast-forward") => &entry.commit,
        _ => return Ok(None),
    };
    if !is_tip_of_topic(to, graph, branch) {
        return Ok(None);
    }

    let from = match rebase_base {
        Some(base) => repository.git().merge_base(base, old_tip)?,
        None => Some(old_tip.to_owned()),
    };
    Ok(from.map(|from| FastForward {
        from,
        to: to.into(),
        time: entry.time,
    }))
}

/// A commit that takes work in, or that was fetched from the course, is on the course's branch.
fn is_tip_of_topic(hash: &str, graph: &CommitGraph, branch: &CourseBranch) -> bool {
    let Some(commit) = graph.get(hash) else {
        return false;
    };
    !is_hand_in_by_subject(commit, &branch.names) && !branch.fetched_tips.contains(hash)
}

/// Returns the merges among the commits whose second parent was on the course's branch already.
fn date_commits(graph: &mut CommitGraph, fast_forward: &FastForward) -> Vec<String> {
    let brought = graph.divergence(&fast_forward.to, &fast_forward.from).ahead;
    let brought_hashes: HashSet<_> = brought
        .iter()
        .map(|&index| graph.commits[index].hash.clone())
        .collect();

    let mut merges_into_topic = Vec::new();
    for index in brought {
        let commit = &mut graph.commits[index];
        commit.date = commit.date.max(fast_forward.time);
        commit.has_trusted_date = true;
        if commit.is_merge() && !brought_hashes.contains(&commit.parents[1]) {
            merges_into_topic.push(commit.hash.clone());
        }
    }
    merges_into_topic
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::course::hand_ins::testing::{commits, day, day_of};

    #[test]
    fn a_fast_forward_dates_only_what_it_brought() {
        // The student made `c`, merged the course's `b` into it with `d`, and then made `e`.
        let mut graph = CommitGraph::new(commits(&[
            ('a', "", 1),
            ('b', "a", 2),
            ('c', "a", 3),
            ('d', "cb", 4),
            ('e', "d", 20),
        ]));
        let fast_forward = FastForward {
            from: "b".into(),
            to: "e".into(),
            time: day(9),
        };
        assert_eq!(date_commits(&mut graph, &fast_forward), ["d"]);

        let days = graph.commits.iter().rev().map(|commit| day_of(commit.date));
        assert_eq!(Vec::from_iter(days), [1, 2, 9, 9, 20]);
    }
}
