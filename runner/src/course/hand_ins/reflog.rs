//! A branch's reflog: where it has pointed in this clone, since when, and by which command.
//!
//! A fast-forward makes no commit, and a rebase replaces commits, so only the reflog knows when
//! such work really reached the branch. It is local: another clone has none of it.

use jiff::Timestamp;

use super::branch_names::{BranchNames, split_remote_branch};
use super::repository::{Repository, parse_date};
use crate::course::git::unreadable_output;
use crate::error::Result;

/// The commit, the selector that holds the time, and the message.
const ENTRY_FORMAT: &str = "--format=%H%x00%gd%x00%gs";

/// The reflog of one reference.
#[derive(Default)]
pub struct Reflog {
    /// The entries, from the latest back.
    pub entries: Vec<ReflogEntry>,
}

/// One update of a reference.
pub struct ReflogEntry {
    /// The commit that the reference pointed at afterwards.
    pub commit: String,
    /// When the command ran, by the clock of this machine.
    pub time: Timestamp,
    /// The command and its result, as in `merge topic: Fast-forward`.
    pub message: String,
}

/// An update of a reference, together with where the reference pointed before it.
#[derive(Clone, Copy)]
pub struct ReflogStep<'r> {
    /// The update.
    pub entry: &'r ReflogEntry,
    /// The commit that the reference pointed at before.
    pub old_tip: &'r str,
}

impl Reflog {
    /// Reads the reflog of `reference`, which is empty if git keeps none.
    pub fn read(repository: &Repository, reference: &str) -> Result<Self> {
        let listing = repository.git().text(&[
            "log",
            "-g",
            "--no-show-signature",
            "--date=unix",
            ENTRY_FORMAT,
            reference,
            "--",
        ])?;
        let entries: Option<_> = listing.lines().map(ReflogEntry::parse).collect();
        let entries = entries.ok_or_else(|| unreadable_output("log -g"))?;
        Ok(Self { entries })
    }

    /// Every update but the oldest, from the latest back.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = ReflogStep<'_>> {
        self.entries.windows(2).map(|pair| ReflogStep {
            entry: &pair[0],
            old_tip: &pair[1].commit,
        })
    }
}

impl ReflogEntry {
    fn parse(line: &str) -> Option<Self> {
        let fields: Vec<_> = line.split('\0').collect();
        let [commit, selector, message] = fields[..] else {
            return None;
        };
        // The selector has the form `main@{1700000000}`.
        let seconds = selector.strip_suffix('}')?.rsplit('{').next()?;
        Some(Self {
            commit: commit.into(),
            time: parse_date(seconds),
            message: message.into(),
        })
    }

    /// The commit that the branch was rebased onto, if this update ends a rebase. Whichever command
    /// began the rebase, its message ends in `refs/heads/<branch> onto <hash>`.
    pub fn rebase_base(&self) -> Option<&str> {
        let (_command, result) = self.message.split_once(": refs/heads/")?;
        let (_branch, base) = result.split_once(" onto ")?;
        if !base.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }
        Some(base)
    }

    /// Whether the update replaced commits that were on the branch, by a rebase or an amendment.
    pub fn is_rewrite(&self) -> bool {
        self.rebase_base().is_some() || self.message.starts_with("commit (amend)")
    }

    /// Whether the command was a merge or a pull of something other than the course's branch, such
    /// as a topic branch or a student's fork.
    pub fn merges_from_elsewhere(&self, names: &BranchNames) -> bool {
        let is_course = |repository, branch| {
            names.is_course_repository(repository) && names.is_course_branch(branch)
        };
        match self.command_words()[..] {
            // `@{u}` and its like name the branch's own upstream.
            ["merge", name] if name.contains('@') => false,
            ["merge", name] => match split_remote_branch(name) {
                Some((remote, branch)) => !is_course(remote, branch),
                None => true,
            },
            ["pull", repository] => !names.is_course_repository(repository),
            ["pull", .., repository, branch] => !is_course(repository, branch),
            _ => false,
        }
    }

    /// The command and its arguments, without options and remarks such as `(finish)`.
    fn command_words(&self) -> Vec<&str> {
        let command = match self.message.split_once(": ") {
            Some((command, _result)) => command,
            None => &self.message,
        };
        let words = command.split(' ');
        words.filter(|word| !word.starts_with(['-', '('])).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::branch_names;
    use super::*;

    fn entry(message: &str) -> ReflogEntry {
        ReflogEntry::parse(&format!("abc\0main@{{60}}\0{message}")).unwrap()
    }

    #[test]
    fn the_command_says_where_a_merge_came_from() {
        for (command, is_from_elsewhere) in [
            ("merge topic", true),
            ("merge origin/topic", true),
            ("merge fork/main", true),
            ("pull --ff-only ../fork main", true),
            ("pull --rebase ../fork main (finish)", true),
            ("pull", false),
            ("pull -q origin main", false),
            ("merge origin/main", false),
            ("merge @{u}", false),
            ("pull --rebase origin main (finish)", false),
            ("commit", false),
            ("clone", false),
        ] {
            let entry = entry(&format!("{command}: Fast-forward"));
            let found = entry.merges_from_elsewhere(&branch_names());
            assert_eq!(found, is_from_elsewhere, "{command}");
        }
    }

    #[test]
    fn a_rebase_names_its_base() {
        for (message, base) in [
            ("rebase (finish): refs/heads/main onto 3fa9", Some("3fa9")),
            ("pull -r (finish): refs/heads/main onto 3fa9", Some("3fa9")),
            ("commit: refs/heads/main onto the server", None),
            ("merge topic: Fast-forward", None),
        ] {
            assert_eq!(entry(message).rebase_base(), base, "{message}");
        }
    }
}
