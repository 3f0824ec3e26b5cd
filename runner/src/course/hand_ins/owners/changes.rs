//! Walks back through the branch, and files each change to a folder under today's owner.

use std::collections::HashMap;
use std::path::PathBuf;

use super::owner::StudentTask;
use super::tracker::OwnerTracker;
use crate::course::hand_ins::diffs::Diff;
use crate::course::hand_ins::landings::Landing;
use crate::course::hand_ins::repository::Repository;
use crate::error::Result;

/// The changes to each student's folders for each task, in order of arrival.
pub type ChangesByStudent = HashMap<StudentTask, Vec<FolderChange>>;

/// What a commit did to one of a student's folders. A student with aliases can have several.
pub struct FolderChange {
    /// The index of the commit among the landings.
    pub landing: usize,
    /// The folder's real path at that commit.
    pub path: PathBuf,
    /// The name that the folder has today.
    pub spelling: String,
    /// What the folder held before, or `None` if it is new.
    pub old_tree: Option<String>,
    /// What the folder holds afterwards, or `None` if it was deleted.
    pub new_tree: Option<String>,
    /// Whether the folder is a submodule afterwards.
    pub is_submodule: bool,
}

/// Finds what each of `landings` did to students' folders. `owners` learns the moves on the way.
pub fn trace_changes(
    repository: &Repository,
    landings: &[Landing],
    owners: &mut OwnerTracker,
) -> Result<ChangesByStudent> {
    let diffs_by_landing = diff_landings(repository, landings)?;
    let all_diffs: Vec<_> = diffs_by_landing.iter().flatten().collect();
    owners.note_added_groups(&all_diffs);
    owners.read_settings(repository, &all_diffs)?;
    Ok(walk_back(&diffs_by_landing, owners))
}

/// For each landing, its diff against each of its parents on the branch.
fn diff_landings(repository: &Repository, landings: &[Landing]) -> Result<Vec<Vec<Diff>>> {
    let pairs_by_landing: Vec<_> = landings.iter().map(Landing::commit_pairs).collect();
    let mut diffs = repository.diffs(&pairs_by_landing.concat())?.into_iter();

    let mut diffs_by_landing = Vec::with_capacity(landings.len());
    for pairs in &pairs_by_landing {
        diffs_by_landing.push(diffs.by_ref().take(pairs.len()).collect());
    }
    Ok(diffs_by_landing)
}

pub(super) fn walk_back(
    diffs_by_landing: &[Vec<Diff>],
    owners: &mut OwnerTracker,
) -> ChangesByStudent {
    let mut changes = ChangesByStudent::new();
    for (landing, diffs) in diffs_by_landing.iter().enumerate().rev() {
        for diff in diffs {
            // This comes first, so that the folders that the commit deletes find their owners.
            owners.learn_from(diff);
            for folder in &diff.folders {
                let Some(owner) = owners.owner_of(&folder.path) else {
                    continue;
                };
                let of_student = changes.entry(owners.student_task(&owner)).or_default();
                of_student.push(FolderChange {
                    landing,
                    path: folder.path.clone(),
                    spelling: owner.spelling,
                    old_tree: folder.old_tree.clone(),
                    new_tree: folder.new_tree.clone(),
                    is_submodule: folder.is_submodule,
                });
            }
        }
    }

    for of_student in changes.values_mut() {
        of_student.reverse();
    }
    changes
}
