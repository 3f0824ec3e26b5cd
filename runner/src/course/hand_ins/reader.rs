//! Finds the repositories that hold a course's submissions, and takes each through all the steps.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use super::ambiguity::Ambiguity;
use super::collection::HandIns;
use super::course_branch::CourseBranch;
use super::course_facts::CourseFacts;
use super::earlier_classes::remove_earlier_classes;
use super::graph::CommitGraph;
use super::landings::{Landing, find_landings};
use super::merges::{ClassifiedMerges, MergeClassifier, date_fast_forwards};
use super::owners::{FolderLayout, OwnerTracker, UnprovenMove, join_transfers, trace_changes};
use super::repository::Repository;
use super::rewrites::Rewrites;
use super::submodules;
use super::versions::hand_ins_from;
use crate::course::disk;
use crate::course::git::Git;
use crate::error::{Error, Result};

/// Reads from git all that was handed in to `course`.
pub fn read(course: &CourseFacts) -> Result<HandIns> {
    let layout = FolderLayout::of(course)?;
    let mut all = HandIns::default();
    for top in find_repositories(course, &layout)? {
        if let Some(repository) = Repository::open(top)? {
            RepositoryReader::new(course, repository, layout.clone())?.read_into(&mut all)?;
        }
    }
    if all.commits.is_empty() {
        tracing::debug!("git has no history of the course, so work arrives when it is first seen");
    }

    // With `begins`, the instructor has said where the earlier classes end.
    if course.roster.begins.is_none() {
        for (task, students) in &mut all.by_task {
            let deadline_for = |student: &_| course.roster.deadline_for(task, student);
            if let Some(ambiguity) = remove_earlier_classes(students, deadline_for) {
                tracing::debug!("leaving out what an earlier class handed in for `{task}`");
                let ambiguities = all.ambiguities_by_task.entry(task.clone()).or_default();
                ambiguities.push(ambiguity);
            }
        }
    }
    Ok(all)
}

/// The top of each repository that holds submissions. Beside the course's own, a group may be a
/// repository of its own, and a task's folder may be a link into one.
fn find_repositories(course: &CourseFacts, layout: &FolderLayout) -> Result<BTreeSet<PathBuf>> {
    let mut folders = Vec::new();
    for group in &course.groups_in_use {
        let folder = layout.submissions_folder().join(group);
        if disk::try_exists(&folder.join(".git"))? {
            folders.push(folder);
        }
    }
    folders.extend(layout.link_targets().cloned());
    folders.push(layout.submissions_folder().into());

    let mut tops = BTreeSet::new();
    for folder in &folders {
        // A folder that has been deleted still has its history in the repository above it.
        for ancestor in folder.ancestors() {
            if disk::try_is_folder(ancestor)? {
                tops.extend(Git(ancestor).repository()?);
                break;
            }
        }
    }
    Ok(tops)
}

/// Reads the hand-ins of one repository.
struct RepositoryReader<'a> {
    course: &'a CourseFacts<'a>,
    repository: Arc<Repository>,
    branch: CourseBranch,
    owners: OwnerTracker<'a>,
}

impl<'a> RepositoryReader<'a> {
    fn new(course: &'a CourseFacts, repository: Repository, layout: FolderLayout) -> Result<Self> {
        let branch = CourseBranch::read(&repository, course.settings.branch.as_deref())?;
        Ok(Self {
            course,
            repository: Arc::new(repository),
            branch,
            owners: OwnerTracker::new(layout, course.names, course.roster),
        })
    }

    fn read_into(mut self, all: &mut HandIns) -> Result<()> {
        let mut graph = CommitGraph::new(self.repository.commits()?);
        let mut merges = self.classify_merges(&mut graph)?;
        let now = Timestamp::now();
        let landings = find_landings(&graph.commits, |merge| merges.kinds[&merge.hash], now);
        self.add_hand_ins(&landings, all)?;

        if self.repository.git().is_shallow()? {
            tracing::debug!("the clone {} is shallow", self.repository.top.display());
            all.shallow = Some(shallow_clone_error());
        }

        // Only the merges on the course's branch matter, and not those within a student's own.
        for landing in &landings {
            let in_doubt = merges.ambiguities.remove(&landing.commit.hash);
            for mark in in_doubt.into_iter().flatten() {
                all.add_ambiguity(mark.task, mark.ambiguity);
            }
        }
        self.add_unproven_moves(all);

        all.never_on_branch.extend(merges.never_on_branch);
        all.moves.extend(self.owners.moves);
        let hashes = graph.commits.into_iter().map(|commit| commit.hash);
        all.commits.extend(hashes);
        Ok(())
    }

    /// Also corrects the dates in `graph` of the commits that fast-forwards brought.
    fn classify_merges(&self, graph: &mut CommitGraph) -> Result<ClassifiedMerges> {
        let merges_into_topic =
            date_fast_forwards(graph, &self.repository, &self.branch, &self.owners)?;
        let classifier = MergeClassifier {
            course: self.course,
            repository: &self.repository,
            branch: &self.branch,
            owners: &self.owners,
            graph,
            merges_into_topic,
        };
        classifier.classify()
    }

    fn add_hand_ins(&mut self, landings: &[Landing], all: &mut HandIns) -> Result<()> {
        let repository = &self.repository;
        let mut changes = trace_changes(repository, landings, &mut self.owners)?;
        let moves = &mut self.owners.moves;
        join_transfers(&mut changes, moves, landings, self.course.roster);

        let unmerged = self.branch.unmerged_commits(repository)?;
        let rewrites = Rewrites::read(repository, &self.branch, &self.owners)?;
        for (work, changes) in changes {
            let mut hand_ins = hand_ins_from(&work.student.name(), &changes, landings, repository);
            rewrites.restore_times(&work, &mut hand_ins);

            submodules::empty_dangling_gitlink(&mut hand_ins)?;
            if let Some(problem) = submodules::checkout_problem(&hand_ins)? {
                all.stale_submodule = Some(problem);
            }
            let hand_ins = submodules::without_lost_commits(hand_ins)?;

            let mut commits = hand_ins.iter().map(|hand_in| &hand_in.commit);
            if commits.any(|commit| unmerged.contains(commit)) {
                all.on_another_branch = Some(self.branch.unmerged_work_error());
            }
            all.add_hand_ins(work.task, work.student, hand_ins);
        }
        Ok(())
    }

    fn add_unproven_moves(&self, all: &mut HandIns) {
        for UnprovenMove { from, to, tree } in &self.owners.unproven_moves {
            let ambiguity = Ambiguity::Move {
                from: from.as_spelt(),
                to: self.owners.student(to),
                tree: tree.clone(),
            };
            all.add_ambiguity(to.task.clone(), ambiguity);
        }
    }
}

fn shallow_clone_error() -> Error {
    Error::caller(
        "this clone is shallow, so it lacks the order in which work arrived",
        "run `git fetch --unshallow`, or set `fetch-depth: 0` in a workflow",
    )
}
