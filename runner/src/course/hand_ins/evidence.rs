//! Weighs what each merge was: by the course's word, this clone's reflog, its subject, and last by its shape.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use super::differences::Difference;
use super::graph::{Commit, Graph};
use super::layout::Layout;
use super::merges::{Merge, Names, Reading};
use super::questions::Ambiguity;
use super::repository::{Repository, Update};
use super::shape::{OwnSide, Shape};
use crate::course::Course;
use crate::error::Result;

pub struct Evidence<'a> {
    pub course: &'a Course,
    pub repository: &'a Repository,
    pub layout: &'a Layout<'a>,
    pub names: &'a Names,
    /// The course's branch in this clone, the latest first.
    pub updates: &'a [Update],
    /// Where this clone has found the course's branch on its remotes.
    pub fetched: HashSet<String>,
}

#[derive(Default)]
pub struct Findings {
    pub kinds: HashMap<String, Merge>,
    /// For each merge that could be either kind, a question on each piece of work whose mark depends on it, with its task.
    pub questions: HashMap<String, Vec<(String, Ambiguity)>>,
    /// The commits that a merge brought which `course.toml` calls a hand-in.
    pub disowned: HashSet<String>,
}

/// The course's branch took in a topic branch's commits as they were.
struct FastForward {
    from: String,
    to: String,
    time: Timestamp,
}

impl Evidence<'_> {
    pub fn weigh(&self, graph: &mut Graph) -> Result<Findings> {
        let mut findings = Findings {
            kinds: self.date_fast_forwards(graph)?,
            ..Findings::default()
        };
        let from_elsewhere = self
            .updates
            .iter()
            .filter(|update| self.names.is_from_elsewhere(&update.subject));
        let merged_here: HashSet<_> = from_elsewhere.map(|update| &update.commit).collect();
        let mut doubtful = Vec::new();
        for merge in graph
            .commits
            .iter()
            .filter(|commit| commit.parents.len() > 1)
        {
            let stated = self
                .course
                .settings
                .merges
                .iter()
                .find(|(hash, _)| merge.hash.starts_with(hash.get_ref()));
            let reading = self.names.read(&merge.subject);
            let kind = match (stated, findings.kinds.get(&merge.hash), reading) {
                (Some((_, &kind)), ..) | (_, Some(&kind), _) => kind,
                (.., Reading::Known(Merge::IntoTopic)) => Merge::IntoTopic,
                _ if self.fetched.contains(&merge.parents[1]) => Merge::Pull,
                (.., Reading::Known(kind)) => kind,
                (.., Reading::Unknown)
                    if merge.is_by_github || merged_here.contains(&merge.hash) =>
                {
                    Merge::HandIn
                }
                _ if merge.parents.len() > 2 => Merge::HandIn,
                _ if self.brings_hand_ins(merge, graph) => Merge::Pull,
                _ => {
                    doubtful.push(merge);
                    continue;
                }
            };
            if stated.is_some() && kind == Merge::HandIn {
                let brought = graph.divergence(&merge.parents[1], &merge.parents[0]).ahead;
                findings
                    .disowned
                    .extend(brought.into_iter().map(|at| graph.commits[at].hash.clone()));
            }
            findings.kinds.insert(merge.hash.clone(), kind);
        }

        let pairs = Vec::from_iter(
            doubtful
                .iter()
                .map(|merge| (&*merge.hash, Some(&*merge.parents[0]))),
        );
        let differences = self.repository.differences(&pairs)?;
        for (merge, pair) in doubtful.into_iter().zip(&pairs) {
            let shape = self.shape(
                merge,
                &differences[pair],
                merged_here.contains(&merge.hash),
                graph,
            )?;
            if shape.kind().is_none() {
                findings.questions.insert(
                    merge.hash.clone(),
                    self.questions(merge, &shape, &differences[pair], graph),
                );
            }
            // Until a question is answered, no date counts that a student could have set.
            findings
                .kinds
                .insert(merge.hash.clone(), shape.kind().unwrap_or(Merge::HandIn));
        }
        Ok(findings)
    }

    /// A fast-forward makes no commit, so only the reflog knows when a student's own commits arrived.
    /// Returns the kinds of the merges among those commits.
    fn date_fast_forwards(&self, graph: &mut Graph) -> Result<HashMap<String, Merge>> {
        let mut forwards = Vec::new();
        for pair in self.updates.windows(2) {
            forwards.extend(self.fast_forward_to_a_topic(&pair[0], &pair[1].commit, graph)?);
        }
        let pairs = Vec::from_iter(
            forwards
                .iter()
                .map(|forward| (&*forward.to, Some(&*forward.from))),
        );
        let differences = self.repository.differences(&pairs)?;
        let mut kinds = HashMap::new();
        for (forward, pair) in forwards.iter().zip(&pairs) {
            // With more than one student's work, it was a copy of the course's branch under another name.
            if self.layout.students_in(&differences[pair]) != 1 {
                continue;
            }
            let brought = graph.divergence(&forward.to, &forward.from).ahead;
            let hashes: HashSet<_> = brought
                .iter()
                .map(|&at| graph.commits[at].hash.clone())
                .collect();
            for at in brought {
                let commit = &mut graph.commits[at];
                commit.date = commit.date.max(forward.time);
                commit.is_vouched_for = true;
                if commit
                    .parents
                    .get(1)
                    .is_some_and(|second| !hashes.contains(second))
                {
                    kinds.insert(commit.hash.clone(), Merge::IntoTopic);
                }
            }
        }
        Ok(kinds)
    }

    /// A rebase of the course's branch onto a topic starts with one too.
    fn fast_forward_to_a_topic(
        &self,
        update: &Update,
        old_tip: &str,
        graph: &Graph,
    ) -> Result<Option<FastForward>> {
        let is_from_elsewhere = self.names.is_from_elsewhere(&update.subject);
        let to = match update.base_of_rebase() {
            Some(base) if is_from_elsewhere || update.subject.starts_with("rebase") => base,
            None if is_from_elsewhere && update.subject.contains(": Fast-forward") => {
                &update.commit
            }
            _ => return Ok(None),
        };
        let is_topic = graph
            .place_of(to)
            .is_some_and(|at| !self.takes_work_in(&graph.commits[at]));
        if !is_topic || self.fetched.contains(to) {
            return Ok(None);
        }
        let from = match update.base_of_rebase() {
            Some(base) => self.repository.git().fork_point(base, old_tip)?,
            None => Some(old_tip.into()),
        };
        Ok(from.map(|from| FastForward {
            from,
            to: to.into(),
            time: update.time,
        }))
    }

    fn takes_work_in(&self, commit: &Commit) -> bool {
        commit.parents.len() > 1
            && self.names.read(&commit.subject) == Reading::Known(Merge::HandIn)
    }

    /// Pull requests land only on the course's branch.
    fn brings_hand_ins(&self, merge: &Commit, graph: &Graph) -> bool {
        let brought = graph.divergence(&merge.parents[1], &merge.parents[0]).ahead;
        brought
            .into_iter()
            .map(|at| &graph.commits[at])
            .any(|commit| {
                let is_pull_request = commit.subject.starts_with("Merge pull request #");
                let is_squashed = commit.is_by_github
                    && commit.subject.contains(" (#")
                    && commit.subject.ends_with(')');
                is_pull_request || is_squashed
            })
    }

    fn shape(
        &self,
        merge: &Commit,
        brought: &Difference,
        is_merged_here: bool,
        graph: &Graph,
    ) -> Result<Shape> {
        let own = &merge.parents[0];
        let divergence = graph.divergence(&merge.parents[1], own);
        let fork = divergence.fork.map(|at| &graph.commits[at].hash);
        let own_side = match fork.filter(|fork| *fork != own) {
            None => OwnSide::Nothing,
            Some(fork) => {
                let differences = self.repository.differences(&[(own, Some(fork))])?;
                let has_hand_ins = differences
                    .values()
                    .any(|difference| self.layout.students_in(difference) > 0);
                if has_hand_ins {
                    OwnSide::HandIns
                } else {
                    OwnSide::StaffCommits
                }
            }
        };
        Ok(Shape {
            students: self.layout.students_in(brought),
            brings_merged_work: divergence
                .ahead
                .iter()
                .any(|&at| self.takes_work_in(&graph.commits[at])),
            own_side,
            is_of_same_name: self.names.read(&merge.subject) == Reading::FromElsewhere,
            is_merged_here,
        })
    }

    fn questions(
        &self,
        merge: &Commit,
        shape: &Shape,
        brought: &Difference,
        graph: &Graph,
    ) -> Vec<(String, Ambiguity)> {
        let roster = &self.course.roster;
        if roster.begins.is_some_and(|begins| merge.date <= begins) {
            return Vec::new();
        }
        let commits = graph.divergence(&merge.parents[1], &merge.parents[0]).ahead;
        let earliest = commits
            .into_iter()
            .map(|at| graph.commits[at].date)
            .min()
            .unwrap_or(merge.date);
        let mut questions = Vec::new();
        for folder in &brought.folders {
            let Some((owner, tree)) = self.layout.owner_of(&folder.path).zip(folder.tree.clone())
            else {
                continue;
            };
            let student = self.layout.known_as(&owner);
            let deadline = roster.deadline_for(&owner.task, &student);
            let is_late_anyway = deadline.is_some_and(|deadline| deadline < earliest);
            let spans_deadline = deadline.is_some_and(|deadline| deadline < merge.date);
            if !is_late_anyway && (spans_deadline || shape.decides_ranks()) {
                questions.push((
                    owner.task,
                    Ambiguity::Merge {
                        hash: merge.hash.clone(),
                        student,
                        tree,
                    },
                ));
            }
        }
        questions
    }
}
