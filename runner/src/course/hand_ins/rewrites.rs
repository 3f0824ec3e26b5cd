//! A rebase or an amendment gives new dates to commits that were on the branch already. The reflog has the true ones.

use jiff::Timestamp;

use super::HandIn;
use super::layout::{Layout, Owner};
use super::repository::{Repository, Update};
use crate::error::Result;

/// What a student's folder came to hold, by an update of the branch that has since been rewritten.
pub struct Sighting {
    pub owner: Owner,
    pub tree: String,
    pub time: Timestamp,
}

fn is_rewrite(update: &Update) -> bool {
    // A rebase ends with `refs/heads/main onto HASH`, whichever command began it.
    let is_rebase = update.subject.contains(": refs/heads/") && update.subject.contains(" onto ");
    is_rebase || update.subject.starts_with("commit (amend)")
}

/// The earliest first. `updates` are the branch's, the latest first.
pub fn sightings(repository: &Repository, layout: &Layout, updates: &[Update]) -> Result<Vec<Sighting>> {
    let old_tips = Vec::from_iter(updates.windows(2).filter(|pair| is_rewrite(&pair[0])).map(|pair| &*pair[1].commit));
    let lost = repository.commits_lost_from(&old_tips)?;
    let rewritten = Vec::from_iter(updates.windows(2).rev().filter(|pair| lost.contains(&pair[0].commit)));
    let pairs = Vec::from_iter(rewritten.iter().map(|pair| (&*pair[0].commit, Some(&*pair[1].commit))));
    let differences = repository.differences(&pairs)?;
    let mut sightings = Vec::new();
    for (updates, pair) in rewritten.iter().zip(&pairs) {
        for folder in &differences[pair].folders {
            if let Some((owner, tree)) = layout.owner_of(&folder.path).zip(folder.tree.clone()) {
                sightings.push(Sighting { owner, tree, time: updates[0].time });
            }
        }
    }
    Ok(sightings)
}

/// `hand_ins` are those of the sighting's owner, in order of arrival.
pub fn restore_time(hand_ins: &mut [HandIn], sighting: &Sighting) {
    let by_then = hand_ins.iter().rposition(|hand_in| hand_in.time <= sighting.time).map_or(0, |last| last + 1);
    let (earlier, later) = hand_ins.split_at_mut(by_then);
    if earlier.last().is_some_and(|standing| standing.tree == sighting.tree && standing.deleted.is_none()) {
        return;
    }
    let Some(copy) = later.iter().position(|hand_in| hand_in.tree == sighting.tree) else { return };
    for (at, hand_in) in later[..=copy].iter_mut().enumerate() {
        hand_in.time = sighting.time;
        hand_in.order.date = sighting.time;
        // A rebase unfolds a merge into the student's own commits.
        hand_in.is_draft = at < copy;
    }
}
