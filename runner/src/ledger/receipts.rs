//! The file in which `runner collect` notes what it has taken in for one task.
//!
//! It lies in the ledger, which neither an upload nor a student's pull request can change.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::json_lines::{self, JsonLines, Versioned};
use super::receipt::{Account, Platform, Receipt};
use super::upload_times::{self, Deadlines};
use super::version::Version;
use crate::course::{Course, Entrant, LEDGER, Roster};
use crate::error::{IoContext, Result};
use crate::machine::folders;

/// The version of the file's format.
const FORMAT: u32 = 1;
const FILE: &str = "receipts.jsonl";

/// All that has been collected for one task.
pub struct Receipts {
    path: PathBuf,
    /// By the name of the student's folder, whatever the roster makes of that name.
    by_folder: BTreeMap<Entrant, FolderReceipts>,
}

/// All that has been collected into one student's folder.
#[derive(Default, Deserialize, Serialize)]
struct FolderReceipts {
    /// When the student's repository was last seen to hold nothing newer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    visited: Option<Timestamp>,
    /// In the order of collection.
    receipts: Vec<Receipt>,
}

/// One line of the file. `R` is a [`FolderReceipts`], or a reference to one.
#[derive(Deserialize, Serialize)]
struct Line<R> {
    format: u32,
    group: String,
    name: String,
    #[serde(flatten)]
    contents: R,
}

impl<R> Versioned for Line<R> {
    const FORMAT: u32 = FORMAT;

    fn format(&self) -> u32 {
        self.format
    }
}

impl Receipts {
    /// Reads the receipts of the task of this name. It has none until something is collected.
    pub fn read(course: &Course, task: &str) -> Result<Self> {
        let path = course.results().join(LEDGER).join(task).join(FILE);
        let mut by_folder = BTreeMap::<_, FolderReceipts>::new();
        if path.try_exists().or_cannot_read(&path)? {
            for line in JsonLines::read(&path)?.lines() {
                let line: Line<FolderReceipts> = line.parse_versioned()?;
                let folder = Entrant::student(line.group, line.name);
                by_folder.entry(folder).or_default().extend(line.contents);
            }
        }
        Ok(Self { path, by_folder })
    }

    /// Every receipt, with the folder that it was collected into.
    pub fn iter(&self) -> impl Iterator<Item = (&Entrant, &Receipt)> {
        self.by_folder.iter().flat_map(|(folder, contents)| {
            let receipts = contents.receipts.iter();
            receipts.map(move |receipt| (folder, receipt))
        })
    }

    /// The receipts of one folder, in the order of collection.
    pub fn of(&self, folder: &Entrant) -> &[Receipt] {
        match self.by_folder.get(folder) {
            Some(contents) => &contents.receipts,
            None => &[],
        }
    }

    /// The versions that the receipts of one folder stand for in the task of this name.
    pub fn versions(&self, roster: &Roster, task: &str, folder: &Entrant) -> Vec<Version> {
        let student = roster.known_as(folder.clone());
        upload_times::versions_of(self.of(folder), Deadlines::of(roster, task, &student))
    }

    /// Each student's account on `platform`, under the name that the roster gives them.
    pub fn accounts(&self, roster: &Roster, platform: Platform) -> BTreeMap<Entrant, &Account> {
        self.iter()
            .filter(|(_, receipt)| receipt.platform == platform)
            .map(|(folder, receipt)| (roster.known_as(folder.clone()), &receipt.account))
            .collect()
    }

    /// The latest time at which the student's repository is known to have held nothing newer than
    /// the receipts.
    pub fn last_visit(&self, folder: &Entrant) -> Option<Timestamp> {
        let contents = self.by_folder.get(folder)?;
        let last_collected = contents
            .receipts
            .iter()
            .filter(|receipt| receipt.platform == Platform::Repository)
            .map(|receipt| receipt.collected)
            .max();
        last_collected.max(contents.visited)
    }

    /// Notes that the student's repository held nothing newer than the receipts at `time`.
    pub fn note_visit(&mut self, folder: &Entrant, time: Timestamp) {
        self.by_folder.entry(folder.clone()).or_default().visited = Some(time);
    }

    /// Adds `new`, unless an earlier receipt says as much. That one then takes its stated time.
    pub fn add(&mut self, folder: &Entrant, new: Receipt) {
        let receipts = &mut self.by_folder.entry(folder.clone()).or_default().receipts;
        let Some(index) = repeated_by(receipts, &new) else {
            receipts.push(new);
            return;
        };
        let known = &mut receipts[index];
        known.stated_time = new.stated_time.or(known.stated_time);
        if new.account.email.is_some() {
            known.account.email = new.account.email;
        }
    }

    /// Files the receipts of a student whose folder has moved under who they are now.
    pub fn follow_move(&mut self, roster: &Roster, old: &Entrant, new: &Entrant) {
        for spelling in roster.spellings(old) {
            if let Some(moved) = self.by_folder.remove(&spelling) {
                self.by_folder.entry(new.clone()).or_default().extend(moved);
            }
        }
    }

    /// Writes the file, unless it has these bytes already. The caller holds the task's lock.
    pub fn write(&self) -> Result<()> {
        let mut bytes = Vec::new();
        for (folder, contents) in &self.by_folder {
            let line = Line {
                format: FORMAT,
                group: folder.group().unwrap_or_default().into(),
                name: folder.name(),
                contents,
            };
            serde_json::to_writer(&mut bytes, &line).or_cannot_write(&self.path)?;
            bytes.push(b'\n');
        }
        if bytes == json_lines::read_or_empty(&self.path)? {
            return Ok(());
        }
        folders::write_under_lock(&self.path, &bytes)
    }
}

impl FolderReceipts {
    fn extend(&mut self, other: Self) {
        self.visited = self.visited.max(other.visited);
        self.receipts.extend(other.receipts);
    }
}

/// The index of the receipt that `new` only repeats: one from the same download, or one from the
/// download before it that was read under the same deadline.
fn repeated_by(receipts: &[Receipt], new: &Receipt) -> Option<usize> {
    let of_same_download = receipts
        .iter()
        .position(|known| known.downloaded == new.downloaded && known.is_of_same_upload(new));
    if of_same_download.is_some() {
        return of_same_download;
    }
    let (index, previous) = receipts
        .iter()
        .enumerate()
        .filter(|(_, known)| known.downloaded <= new.downloaded)
        .max_by_key(|(_, known)| known.downloaded)?;
    if previous.is_of_same_upload(new) && previous.due == new.due {
        return Some(index);
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn receipts_of_format_1_are_written_as_they_were_read() {
        for text in include_str!("../../tests/fixtures/receipts-format-1.jsonl").lines() {
            let line: Line<FolderReceipts> = serde_json::from_str(text).unwrap();
            assert_eq!(serde_json::to_string(&line).unwrap(), text);
        }
    }
}
