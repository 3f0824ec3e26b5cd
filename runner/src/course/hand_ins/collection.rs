//! All that was handed in to a course, with what git left open.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::ambiguity::Ambiguity;
use super::hand_in::HandIn;
use super::owners::{FolderOwner, Moves};
use crate::course::entrant::Entrant;
use crate::error::Error;

/// Each student's hand-ins for one task, in order of arrival.
pub type HandInsByStudent = BTreeMap<Entrant, Vec<HandIn>>;

/// What git says was handed in to a course, in all the repositories that hold its submissions.
#[derive(Default)]
pub struct HandIns {
    pub(super) by_task: HashMap<String, HandInsByStudent>,
    pub(super) ambiguities_by_task: HashMap<String, Vec<Ambiguity>>,
    pub(super) moves: Moves,
    /// The hash of every commit that the checked-out ones descend from.
    pub(super) commits: HashSet<String>,
    /// The students' own commits behind each merge that `course.toml` calls a hand-in.
    pub(super) never_on_branch: HashSet<String>,
    /// The error to give if a clone lacks the start of its history.
    pub(super) shallow: Option<Error>,
    /// The error to give if the checkout has work that has not reached the course's branch.
    pub(super) on_another_branch: Option<Error>,
    /// The error to give if a student's submodule is not checked out as the branch has it.
    pub(super) stale_submodule: Option<Error>,
}

impl HandIns {
    /// Every student who has handed in `task`, with their hand-ins in order of arrival.
    pub fn of_task(&self, task: &str) -> impl Iterator<Item = (&Entrant, &[HandIn])> {
        let students = self.by_task.get(task).into_iter().flatten();
        students.map(|(student, hand_ins)| (student, hand_ins.as_slice()))
    }

    /// One student's hand-ins for `task`, in order of arrival.
    pub fn of(&self, task: &str, student: &Entrant) -> &[HandIn] {
        let students = self.by_task.get(task);
        match students.and_then(|students| students.get(student)) {
            Some(hand_ins) => hand_ins,
            None => &[],
        }
    }

    /// Why this checkout cannot give the order of arrival, if it cannot.
    pub fn checkout_problem(&self) -> Option<&Error> {
        self.shallow
            .as_ref()
            .or(self.on_another_branch.as_ref())
            .or(self.stale_submodule.as_ref())
    }

    /// Why part of the history cannot be read: a shallow clone, or a stale submodule.
    pub fn missing_history(&self) -> Option<&Error> {
        self.shallow.as_ref().or(self.stale_submodule.as_ref())
    }

    /// What git leaves open about `task`, though marks depend on it.
    pub fn ambiguities(&self, task: &str) -> &[Ambiguity] {
        match self.ambiguities_by_task.get(task) {
            Some(ambiguities) => ambiguities,
            None => &[],
        }
    }

    /// Who `former` is today, if a commit moved or renamed their folder for `task` or their group.
    pub fn moved_to(&self, task: &str, former: &Entrant) -> Option<Entrant> {
        let owner = FolderOwner {
            task: task.into(),
            group: former.group()?.into(),
            spelling: former.name(),
        };
        let present = self.moves.present_owner(owner).as_spelt();
        if present == *former {
            return None;
        }
        Some(present)
    }

    /// Whether what is checked out descends from the commit with this hash.
    pub fn has_commit(&self, commit: &str) -> bool {
        self.commits.contains(commit)
    }

    /// Whether `merges` in `course.toml` implies that the course's branch never stood at `commit`.
    pub fn was_never_on_branch(&self, commit: &str) -> bool {
        self.never_on_branch.contains(commit)
    }

    /// How many commits were read. It is 0 if the course is in no repository.
    pub fn commit_count(&self) -> usize {
        self.commits.len()
    }

    pub(super) fn add_ambiguity(&mut self, task: String, ambiguity: Ambiguity) {
        let ambiguities = self.ambiguities_by_task.entry(task).or_default();
        ambiguities.push(ambiguity);
    }

    /// Adds a student's hand-ins from one repository to those from any other.
    pub(super) fn add_hand_ins(&mut self, task: String, student: Entrant, new: Vec<HandIn>) {
        if new.is_empty() {
            return;
        }
        let students = self.by_task.entry(task).or_default();
        let hand_ins = students.entry(student).or_default();
        hand_ins.extend(new);
        hand_ins.sort_by_key(|hand_in| hand_in.order);
    }
}
