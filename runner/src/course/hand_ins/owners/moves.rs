//! The table of where students' folders and whole groups have gone.

use std::collections::HashMap;

use super::owner::FolderOwner;

/// Leads from the group and the name that a folder once had to those that it has today.
#[derive(Clone, Debug, Default)]
pub struct Moves {
    /// Today's owner of each folder that was moved or renamed by itself.
    folders: HashMap<FolderOwner, FolderOwner>,
    /// Today's name of each group that was renamed.
    groups: HashMap<String, String>,
}

impl Moves {
    /// Who owns today the folder that was `former`'s. A folder's own move beats its group's.
    pub fn present_owner(&self, former: FolderOwner) -> FolderOwner {
        if let Some(present) = self.folders.get(&former) {
            return present.clone();
        }
        match self.groups.get(&former.group) {
            Some(group) => FolderOwner {
                group: group.clone(),
                ..former
            },
            None => former,
        }
    }

    /// Adds the moves that were found in another repository.
    pub fn extend(&mut self, other: Self) {
        self.folders.extend(other.folders);
        self.groups.extend(other.groups);
    }

    /// Records that the folder of `former` is today that of `present`.
    pub(super) fn move_folder(&mut self, former: FolderOwner, present: FolderOwner) {
        self.folders.insert(former, present);
    }

    /// Records that the folder of `former` is today that of `present`, and so is every folder that
    /// was known to have become `former`'s.
    pub(super) fn redirect(&mut self, former: FolderOwner, present: FolderOwner) {
        for destination in self.folders.values_mut() {
            if *destination == former {
                destination.clone_from(&present);
            }
        }
        self.move_folder(former, present);
    }

    /// Records that the group `old` was renamed to `new`. All later moves must be known already.
    pub(super) fn rename_group(&mut self, old: &str, new: &str) {
        let present = self.groups.get(new).map_or(new, String::as_str).to_owned();
        if self.groups.get(old) == Some(&present) {
            return;
        }
        self.groups.insert(old.into(), present);

        // Those who later left the group were in it under its old name too.
        let mut under_old_name = HashMap::new();
        for (former, present) in &self.folders {
            if former.group == new {
                let mut former = former.clone();
                former.group = old.into();
                under_old_name.insert(former, present.clone());
            }
        }
        for (former, present) in under_old_name {
            self.folders.entry(former).or_insert(present);
        }
    }
}
