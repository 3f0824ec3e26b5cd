//! A rebase or an amendment replaces commits that were on the branch already. The copies have the date of the rebase,
//! or their student's own if a merge was only unfolded. The reflog has the true one.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use super::HandIn;
use super::layout::Layout;
use super::merges::Names;
use super::repository::{Repository, Update};
use crate::course::Entrant;
use crate::error::Result;

/// What a student's folder came to hold, by a commit or a merge in this clone that has since been replaced.
struct Original {
    tree: String,
    time: Timestamp,
}

#[derive(Default)]
pub struct Rewrites {
    /// By task and student, the earliest first.
    originals: HashMap<(String, Entrant), Vec<Original>>,
    /// The commits that took their place.
    copies: HashSet<String>,
}

fn is_rewrite(update: &Update) -> bool {
    update.base_of_rebase().is_some() || update.subject.starts_with("commit (amend)")
}

/// What a rebase or a pull of the course's branch brings had arrived before.
fn makes_work_arrive(update: &Update, names: &Names) -> bool {
    let is_merge = update.subject.starts_with("pull") || update.subject.starts_with("merge");
    update.base_of_rebase().is_none() && (!is_merge || names.is_from_elsewhere(&update.subject))
}

impl Rewrites {
    /// `updates` are the branch's, the latest first.
    pub fn read(
        repository: &Repository,
        layout: &Layout,
        names: &Names,
        updates: &[Update],
    ) -> Result<Self> {
        let old_tips = updates
            .windows(2)
            .filter(|pair| is_rewrite(&pair[0]))
            .map(|pair| &*pair[1].commit);
        let lost = repository.commits_not_in(&Vec::from_iter(old_tips), &repository.head)?;
        let is_original =
            |update: &Update| lost.contains(&update.commit) && makes_work_arrive(update, names);
        let replaced = Vec::from_iter(
            updates
                .windows(2)
                .rev()
                .filter(|pair| is_original(&pair[0])),
        );
        let pairs = Vec::from_iter(
            replaced
                .iter()
                .map(|pair| (&*pair[0].commit, Some(&*pair[1].commit))),
        );
        let differences = repository.differences(&pairs)?;

        let mut rewrites = Self::default();
        for (updates, pair) in replaced.iter().zip(&pairs) {
            for folder in &differences[pair].folders {
                let Some((owner, tree)) = layout.owner_of(&folder.path).zip(folder.tree.clone())
                else {
                    continue;
                };
                let student = layout.known_as(&owner);
                let original = Original {
                    tree,
                    time: updates[0].time,
                };
                rewrites
                    .originals
                    .entry((owner.task, student))
                    .or_default()
                    .push(original);
            }
        }
        if rewrites.originals.is_empty() {
            return Ok(rewrites);
        }
        for update in updates.iter().filter(|update| is_rewrite(update)) {
            match update.base_of_rebase() {
                Some(base) => rewrites
                    .copies
                    .extend(repository.commits_not_in(&[&update.commit], base)?),
                None => rewrites.copies.extend([update.commit.clone()]),
            }
        }
        Ok(rewrites)
    }

    /// `hand_ins` are one student's for one task, in the order of their commits.
    pub fn restore_times(&self, task: &str, student: &Entrant, hand_ins: &mut [HandIn]) {
        let is_copy = |hand_in: &HandIn| self.copies.contains(&hand_in.commit);
        let mut restored = 0;
        for original in self
            .originals
            .get(&(task.into(), student.clone()))
            .into_iter()
            .flatten()
        {
            let is_its_copy =
                |&at: &usize| is_copy(&hand_ins[at]) && hand_ins[at].tree == original.tree;
            let Some(copy) = (restored..hand_ins.len()).find(is_its_copy) else {
                continue;
            };
            // A rebase unfolds a merge into the student's own commits.
            let drafts = hand_ins[restored..copy]
                .iter()
                .rev()
                .take_while(|hand_in| is_copy(hand_in))
                .count();
            let (earlier, later) = hand_ins.split_at_mut(copy - drafts);
            let time = earlier.last().map_or(original.time, |previous| {
                previous.order.date.max(original.time)
            });
            for (at, hand_in) in later[..=drafts].iter_mut().enumerate() {
                hand_in.time = time;
                hand_in.order.date = time;
                hand_in.is_draft = at < drafts;
            }
            for hand_in in &mut later[drafts + 1..] {
                hand_in.time = hand_in.time.max(time);
                hand_in.order.date = hand_in.order.date.max(time);
            }
            restored = copy + 1;
        }
    }
}
