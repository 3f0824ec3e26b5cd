//! Gives every merge commit its kind, by the first piece of evidence that decides it.

use std::collections::{HashMap, HashSet};

use super::shape::{MergeShape, OurSide};
use super::subject::{SubjectEvidence, is_from_pull_request, is_hand_in_by_subject, read_subject};
use crate::course::hand_ins::ambiguity::Ambiguity;
use crate::course::hand_ins::course_branch::CourseBranch;
use crate::course::hand_ins::course_facts::CourseFacts;
use crate::course::hand_ins::diffs::{CommitPair, Diff};
use crate::course::hand_ins::graph::{Commit, CommitGraph};
use crate::course::hand_ins::merge_kind::MergeKind;
use crate::course::hand_ins::owners::{NewWork, OwnerTracker, StudentTask};
use crate::course::hand_ins::repository::Repository;
use crate::course::settings::StatedMerge;
use crate::error::Result;

/// The evidence on the merges of one repository.
pub struct MergeClassifier<'a> {
    /// The course, which may state a merge's kind, and has the deadlines.
    pub course: &'a CourseFacts<'a>,
    /// The repository, for what the two sides of a merge hold.
    pub repository: &'a Repository,
    /// The course's branch, with its names and its reflog.
    pub branch: &'a CourseBranch,
    /// Whose folder each path is.
    pub owners: &'a OwnerTracker<'a>,
    /// The commits, once the fast-forwards are dated.
    pub graph: &'a CommitGraph,
    /// The merges of the course's branch into a topic that dating the fast-forwards has found.
    pub merges_into_topic: HashSet<String>,
}

/// What was found out about the merges of one repository.
#[derive(Default)]
pub struct ClassifiedMerges {
    /// The kind of every merge commit, by its hash.
    pub kinds: HashMap<String, MergeKind>,
    /// For each merge that could be of either kind, the marks that depend on which.
    pub ambiguities: HashMap<String, Vec<TaskAmbiguity>>,
    /// The students' own commits behind each merge that `course.toml` calls a hand-in.
    pub never_on_branch: HashSet<String>,
}

/// An ambiguity, with the name of the task that it bears on.
pub struct TaskAmbiguity {
    /// The task's name.
    pub task: String,
    /// What is open about it.
    pub ambiguity: Ambiguity,
}

impl MergeClassifier<'_> {
    /// Finds the kind of every merge commit.
    pub fn classify(&self) -> Result<ClassifiedMerges> {
        let merged_here = self.merged_here_from_elsewhere();
        let mut classified = ClassifiedMerges::default();
        let mut undecided = Vec::new();
        for merge in self.graph.commits.iter().filter(|commit| commit.is_merge()) {
            let kind = match self.course.settings.stated_merge(&merge.hash) {
                Some(StatedMerge::HandIn) => {
                    let brought = self.graph.brought_by(merge);
                    let hashes = brought.map(|commit| commit.hash.clone());
                    classified.never_on_branch.extend(hashes);
                    Some(MergeKind::HandIn)
                }
                Some(StatedMerge::Pull) => Some(MergeKind::Pull),
                None => self.kind_by_history(merge, &merged_here),
            };
            if let Some(kind) = kind {
                classified.kinds.insert(merge.hash.clone(), kind);
            } else {
                undecided.push(merge);
            }
        }

        self.classify_by_shape(&undecided, &merged_here, &mut classified)?;
        Ok(classified)
    }

    /// The commits with which this clone merged or pulled something other than the course's branch.
    fn merged_here_from_elsewhere(&self) -> HashSet<&String> {
        let entries = self.branch.reflog.entries.iter();
        entries
            .filter(|entry| entry.merges_from_elsewhere(&self.branch.names))
            .map(|entry| &entry.commit)
            .collect()
    }

    /// The merge's kind by the reflogs, its subject and the commits it brings, if they show it.
    fn kind_by_history(&self, merge: &Commit, merged_here: &HashSet<&String>) -> Option<MergeKind> {
        let subject = read_subject(&merge.subject, &self.branch.names);

        // This comes first, since the second parent of such a merge is the course's branch too.
        if self.merges_into_topic.contains(&merge.hash)
            || subject == SubjectEvidence::Known(MergeKind::IntoTopic)
        {
            return Some(MergeKind::IntoTopic);
        }
        // This clone has fetched the merged side from the course, whatever the subject says.
        if self.branch.fetched_tips.contains(&merge.parents[1]) {
            return Some(MergeKind::Pull);
        }
        if let SubjectEvidence::Known(kind) = subject {
            return Some(kind);
        }
        // GitHub's merge button lets people write the subject, and so does `git merge -m`.
        let merges_another_branch = merge.is_by_github || merged_here.contains(&merge.hash);
        if subject == SubjectEvidence::Unknown && merges_another_branch {
            return Some(MergeKind::HandIn);
        }
        // A pull never makes an octopus merge.
        if merge.parents.len() > 2 {
            return Some(MergeKind::HandIn);
        }
        // Pull requests land only on the course's branch, so the merged side was a copy of that.
        if self.graph.brought_by(merge).any(is_from_pull_request) {
            return Some(MergeKind::Pull);
        }
        None
    }

    /// Classifies the `merges` that nothing else has decided. This takes diffs, so it comes last.
    fn classify_by_shape(
        &self,
        merges: &[&Commit],
        merged_here: &HashSet<&String>,
        classified: &mut ClassifiedMerges,
    ) -> Result<()> {
        let pairs: Vec<_> = merges
            .iter()
            .map(|merge| CommitPair::between(&merge.parents[0], &merge.hash))
            .collect();
        let diffs = self.repository.diffs(&pairs)?;

        for (merge, brought) in merges.iter().zip(&diffs) {
            let hash = &merge.hash;
            let shape = self.shape_of(merge, brought, merged_here)?;
            let kind = match shape.kind() {
                Some(kind) => {
                    tracing::debug!("only its two sides show what the merge {hash} is: {kind:?}");
                    kind
                }
                None => {
                    tracing::debug!("the merge {hash} could be a pull or a hand-in");
                    let ambiguities = self.marks_in_doubt(merge, &shape, brought);
                    classified.ambiguities.insert(hash.clone(), ambiguities);
                    // Until the instructor decides, no date counts that a student could have set.
                    MergeKind::HandIn
                }
            };
            classified.kinds.insert(hash.clone(), kind);
        }
        Ok(())
    }

    fn shape_of(
        &self,
        merge: &Commit,
        brought: &Diff,
        merged_here: &HashSet<&String>,
    ) -> Result<MergeShape> {
        let names = &self.branch.names;
        let mut their_commits = self.graph.brought_by(merge);
        Ok(MergeShape {
            students: self.owners.count_students(brought),
            our_side: self.our_side_of(merge)?,
            brings_merged_work: their_commits.any(|commit| is_hand_in_by_subject(commit, names)),
            has_same_name: read_subject(&merge.subject, names)
                == SubjectEvidence::SameNameElsewhere,
            is_merged_here: merged_here.contains(&merge.hash),
        })
    }

    fn our_side_of(&self, merge: &Commit) -> Result<OurSide> {
        let ours = &merge.parents[0];
        let Some(index) = self.graph.divergence(&merge.parents[1], ours).merge_base else {
            return Ok(OurSide::Nothing);
        };
        let merge_base = &self.graph.commits[index].hash;
        if merge_base == ours {
            return Ok(OurSide::Nothing);
        }

        let since_base = CommitPair::between(merge_base, ours);
        let gained = self.repository.diffs(&[since_base])?;
        if self.owners.count_students(&gained[0]) > 0 {
            Ok(OurSide::HandIns)
        } else {
            Ok(OurSide::StaffCommits)
        }
    }

    /// An ambiguity for each piece of work in `brought` whose mark depends on the merge's kind.
    ///
    /// As a hand-in, the work arrived with the merge. As a pull, it arrived as early as the first
    /// commit that the merge brings. That matters if a deadline lies between the two, or if others
    /// were handing in meanwhile.
    fn marks_in_doubt(
        &self,
        merge: &Commit,
        shape: &MergeShape,
        brought: &Diff,
    ) -> Vec<TaskAmbiguity> {
        let roster = self.course.roster;
        let is_of_earlier_class = roster.begins.is_some_and(|begins| merge.date <= begins);
        if is_of_earlier_class {
            return Vec::new();
        }
        let dates = self.graph.brought_by(merge).map(|commit| commit.date);
        let earliest = dates.min().unwrap_or(merge.date);

        let mut ambiguities = Vec::new();
        for NewWork { owner, tree } in self.owners.new_work(brought) {
            let StudentTask { task, student } = owner;
            let matters = match roster.deadline_for(&task, &student) {
                // The work is late either way.
                Some(deadline) if deadline < earliest => false,
                Some(deadline) if deadline < merge.date => true,
                _ => shape.decides_ranks(),
            };
            if matters {
                let ambiguity = Ambiguity::Merge {
                    hash: merge.hash.clone(),
                    student,
                    tree,
                };
                ambiguities.push(TaskAmbiguity { task, ambiguity });
            }
        }
        ambiguities
    }
}
