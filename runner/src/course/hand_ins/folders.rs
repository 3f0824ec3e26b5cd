//! From the changes to one student's folders, the versions that they handed in.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::HandIn;
use super::branch::Landing;
use super::repository::Repository;
use crate::course::Entrant;

/// By task and student, in order of arrival.
pub type Changes = HashMap<(String, Entrant), Vec<Change>>;

/// What a commit did to one of the student's folders. They have several if their name has several spellings.
pub struct Change {
    /// Its place among the landings.
    pub landing: usize,
    pub path: PathBuf,
    pub spelling: String,
    pub old_tree: Option<String>,
    pub tree: Option<String>,
    pub is_submodule: bool,
}

struct Folder<'c> {
    change: &'c Change,
    /// The landing that gave it what it holds. A move does not count.
    since: usize,
}

/// `changes` are in order of arrival. Of several folders, the one that changed last counts.
pub fn hand_ins(
    name: &str,
    changes: &[Change],
    landings: &[Landing],
    repository: &Arc<Repository>,
) -> Vec<HandIn> {
    let mut folders = Vec::<Folder>::new();
    let mut hand_ins = Vec::<HandIn>::new();
    let mut last_landing = None::<&Landing>;
    for together in changes.chunk_by(|a, b| a.landing == b.landing) {
        let since = |change: &Change| {
            let same = folders
                .iter()
                .find(|it| it.change.tree == change.tree && it.change.spelling == change.spelling);
            same.map_or(change.landing, |folder| folder.since)
        };
        let kept = together.iter().filter(|change| change.tree.is_some());
        let changed = Vec::from_iter(kept.map(|change| Folder {
            change,
            since: since(change),
        }));
        folders.retain(|folder| {
            together
                .iter()
                .all(|change| change.path != folder.change.path)
        });
        folders.extend(changed);

        let landing = &landings[together[0].landing];
        let replaces_a_draft = last_landing.is_some_and(|last| last.came_with(landing));
        let newest = folders
            .iter()
            .max_by_key(|folder| (folder.since, folder.change.spelling == name));
        let standing = hand_ins.last_mut().filter(|last| last.deleted.is_none());
        let Some(Change {
            path,
            spelling,
            tree: Some(tree),
            is_submodule,
            ..
        }) = newest.map(|folder| folder.change)
        else {
            if let Some(last) = standing {
                last.deleted = Some(landing.time);
                last.is_draft = replaces_a_draft;
            }
            continue;
        };
        if let Some(last) = standing {
            if last.tree == *tree && last.spelling == *spelling {
                last.folder.clone_from(path);
                continue;
            }
            last.is_draft = replaces_a_draft;
        }
        last_landing = Some(landing);
        hand_ins.push(HandIn {
            repository: repository.clone(),
            commit: landing.commit.hash.clone(),
            tree: tree.clone(),
            is_submodule: *is_submodule,
            folder: path.clone(),
            spelling: spelling.clone(),
            beside: folders
                .iter()
                .map(|it| it.change.spelling.clone())
                .filter(|it| it != spelling)
                .collect(),
            old_trees: together
                .iter()
                .filter_map(|change| change.old_tree.clone())
                .collect(),
            is_pull: landing.parents.len() > 1,
            is_draft: false,
            time: landing.time,
            order: landing.order,
            deleted: None,
        });
    }
    follow_submodule(&mut hand_ins);
    hand_ins
}

/// A submodule's repository moves with its folder, and has the earlier versions too.
fn follow_submodule(hand_ins: &mut [HandIn]) {
    let Some((last, earlier)) = hand_ins.split_last_mut() else {
        return;
    };
    for hand_in in earlier.iter_mut().filter(|hand_in| hand_in.is_submodule) {
        hand_in.folder.clone_from(&last.folder);
    }
}
