//! Turns the changes to one student's folders into the versions that they handed in.
//!
//! A student with aliases can have several folders for a task. The one whose contents changed last
//! counts, and each time that the counting folder holds something new, that is a hand-in.

use std::sync::Arc;

use super::hand_in::HandIn;
use super::landings::Landing;
use super::owners::FolderChange;
use super::repository::Repository;

/// One of the student's folders that exist at some commit.
struct LiveFolder<'c> {
    /// The folder's latest change.
    change: &'c FolderChange,
    tree: &'c str,
    /// The index of the landing that gave the folder its contents. A move does not count.
    contents_since: usize,
}

/// The hand-ins of the student called `name`, given the `changes` to their folders for one task in
/// order of arrival.
pub fn hand_ins_from(
    name: &str,
    changes: &[FolderChange],
    landings: &[Landing],
    repository: &Arc<Repository>,
) -> Vec<HandIn> {
    let mut folders = Vec::new();
    let mut hand_ins: Vec<HandIn> = Vec::new();
    let mut landing_of_last: Option<&Landing> = None;

    for in_commit in changes.chunk_by(|one, next| one.landing == next.landing) {
        apply(&mut folders, in_commit);
        let landing = &landings[in_commit[0].landing];
        let counting = folders
            .iter()
            .max_by_key(|folder| (folder.contents_since, folder.change.spelling == name));

        if let Some(last) = hand_ins.last_mut()
            && last.deleted.is_none()
        {
            match counting {
                // The folder has only moved, or one that does not count has changed.
                Some(folder) if folder.holds(last) => {
                    last.folder.clone_from(&folder.change.path);
                    continue;
                }
                Some(_) => {}
                None => last.deleted = Some(landing.time),
            }
            last.is_draft = landing_of_last.is_some_and(|earlier| earlier.came_with(landing));
        }

        if let Some(folder) = counting {
            hand_ins.push(folder.hand_in(&folders, in_commit, landing, repository));
            landing_of_last = Some(landing);
        }
    }

    follow_submodule(&mut hand_ins);
    hand_ins
}

/// Brings the student's `folders` up to date with the changes of one commit.
fn apply<'c>(folders: &mut Vec<LiveFolder<'c>>, in_commit: &'c [FolderChange]) {
    let mut changed = Vec::new();
    for change in in_commit {
        let Some(tree) = &change.new_tree else {
            continue;
        };
        let before_move = folders
            .iter()
            .find(|folder| folder.tree == tree && folder.change.spelling == change.spelling);
        changed.push(LiveFolder {
            change,
            tree,
            contents_since: before_move.map_or(change.landing, |folder| folder.contents_since),
        });
    }

    for change in in_commit {
        folders.retain(|folder| folder.change.path != change.path);
    }
    folders.extend(changed);
}

impl LiveFolder<'_> {
    fn holds(&self, hand_in: &HandIn) -> bool {
        self.tree == hand_in.tree && self.change.spelling == hand_in.spelling
    }

    /// The hand-in of this folder, which is the one that counts among `all_folders`.
    fn hand_in(
        &self,
        all_folders: &[Self],
        in_commit: &[FolderChange],
        landing: &Landing,
        repository: &Arc<Repository>,
    ) -> HandIn {
        let spelling = &self.change.spelling;
        let spellings = all_folders.iter().map(|folder| &folder.change.spelling);
        let other_spellings = spellings.filter(|other| *other != spelling);
        let old_trees = in_commit.iter().flat_map(|change| &change.old_tree);
        HandIn {
            repository: Arc::clone(repository),
            commit: landing.commit.hash.clone(),
            tree: self.tree.into(),
            is_submodule: self.change.is_submodule,
            folder: self.change.path.clone(),
            spelling: spelling.clone(),
            other_spellings: other_spellings.cloned().collect(),
            old_trees: old_trees.cloned().collect(),
            is_pull: landing.parents.len() > 1,
            is_draft: false,
            time: landing.time,
            order: landing.order,
            deleted: None,
        }
    }
}

/// A submodule's repository moves with its folder, so the earlier versions are in the last folder.
fn follow_submodule(hand_ins: &mut [HandIn]) {
    let Some((last, earlier)) = hand_ins.split_last_mut() else {
        return;
    };
    for hand_in in earlier {
        if hand_in.is_submodule {
            hand_in.folder.clone_from(&last.folder);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::landings::find_landings;
    use super::super::merge_kind::MergeKind;
    use super::super::testing::{commits, day, repository, summary};
    use super::*;

    /// Each change is the index of its commit, the folder's path, and its new tree or `-`. The
    /// commits land on days 1, 2, 3 and 3, and one rebase brings the last two.
    fn versions(changes: &[(usize, &str, &str)]) -> String {
        let commits = commits(&[('a', "", 1), ('b', "a", 2), ('C', "b", 3), ('D', "C", 3)]);
        let landings = find_landings(&commits, |_| MergeKind::HandIn, day(50));
        let change = |&(landing, path, tree): &(usize, &str, &str)| FolderChange {
            landing,
            path: path.into(),
            spelling: path.rsplit('/').next().unwrap().into(),
            old_tree: None,
            new_tree: Some(tree.to_owned()).filter(|tree| tree != "-"),
            is_submodule: false,
        };
        let changes: Vec<_> = changes.iter().map(change).collect();
        summary(&hand_ins_from("naive", &changes, &landings, &repository()))
    }

    #[test]
    fn a_move_hands_nothing_in() {
        let changes = [
            (0, "a/naive", "x"),
            (1, "a/naive", "-"),
            (1, "b/naive", "x"),
        ];
        assert_eq!(versions(&changes), "x@1");
    }

    #[test]
    fn a_folder_that_comes_back_is_handed_in_again() {
        let changes = [(0, "naive", "x"), (1, "naive", "-"), (2, "naive", "x")];
        assert_eq!(versions(&changes), "x@1(deleted 2) x@3");
    }

    #[test]
    fn the_folder_that_changed_last_counts() {
        let changes = [(0, "naive", "x"), (1, "alias", "y"), (2, "alias", "-")];
        assert_eq!(versions(&changes), "x@1 y@2 x@3");
    }

    #[test]
    fn the_own_name_counts_among_folders_that_changed_together() {
        assert_eq!(versions(&[(0, "naive", "x"), (0, "alias", "y")]), "x@1");
    }

    #[test]
    fn what_one_rebase_brings_and_replaces_is_a_draft() {
        let changes = [(1, "naive", "x"), (2, "naive", "y"), (3, "naive", "z")];
        assert_eq!(versions(&changes), "x@2 y@3(draft) z@3");
    }
}
