//! Stores what is collected for one task, and unpacks each student's latest upload into their
//! folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::remark::{Refusal, Remark};
use crate::course::{Course, Entrant};
use crate::error::{IoContext, Result};
use crate::events::Observer;
use crate::ledger::{
    Account, Ledger, Platform, Receipt, Receipts, Upload, Uploads, Version, require_no_renamed_task,
};
use crate::machine::folders::{self, Scratch, shown};
use crate::machine::lock::Lock;
use crate::spec::Task;

/// What one run of `collect` did for one task.
pub struct Collection {
    /// The task's name.
    pub task: String,
    /// Where the work came from.
    pub platform: Platform,
    /// What became of each student's work.
    pub students: Vec<CollectedStudent>,
    /// The entries of the download that are nobody's.
    pub strays: Vec<Remark>,
    /// Sentences that each say what is odd, and what to do about it.
    pub warnings: Vec<String>,
}

/// What became of one student's work.
pub struct CollectedStudent {
    /// The student, under the name of their folder.
    pub student: Entrant,
    /// Who they are on the platform.
    pub account: Account,
    /// What the ledger gained.
    pub change: Change,
    /// Their latest version, of all that have been collected.
    pub latest: Option<Version>,
    /// What was renamed, left out or not found.
    pub remarks: Vec<Remark>,
}

/// What the ledger gained of one student's work.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// Their first version.
    New,
    /// A version that replaces their latest.
    Resubmitted,
    /// A version from before their latest.
    Earlier,
    /// More about the time of a version.
    Redated,
    /// Nothing, since it had all this.
    Unchanged,
    /// Nothing, since they have handed nothing in.
    Absent,
    /// Nothing, or only earlier versions, since the work could not be taken.
    Refused(Refusal),
}

impl Change {
    /// Whether `grade` may now have something to do.
    pub fn is_gain(&self) -> bool {
        matches!(
            self,
            Self::New | Self::Resubmitted | Self::Earlier | Self::Redated
        )
    }

    /// Why the work could not be taken, if it could not.
    pub fn refusal(&self) -> Option<&Refusal> {
        match self {
            Self::Refused(refusal) => Some(refusal),
            _ => None,
        }
    }
}

impl CollectedStudent {
    /// A student of whom nothing is known to have changed yet.
    pub(super) fn new(student: Entrant, account: Account) -> Self {
        Self {
            student,
            account,
            change: Change::Unchanged,
            latest: None,
            remarks: Vec::new(),
        }
    }
}

/// One task's receipts and uploads, which no other runner writes while this value lives. Nothing is
/// stored before [`Intake::finish`].
pub(super) struct Intake<'a> {
    course: &'a Course,
    task: &'a Task,
    /// The task's receipts, with those that have been added.
    pub receipts: Receipts,
    uploads: Uploads,
    staging: Scratch,
    /// Where a folder goes that held something which was never collected.
    replaced: PathBuf,
    /// The versions that each student had before anything was added.
    versions_before: BTreeMap<Entrant, Vec<Version>>,
    _lock: Lock,
}

impl<'a> Intake<'a> {
    /// Waits for the lock on `task`, and reads its receipts.
    pub fn open(course: &'a Course, task: &'a Task, observer: Observer) -> Result<Self> {
        require_no_renamed_task(course, std::slice::from_ref(task))?;
        let ledger = Ledger::in_results(&course.results());
        let lock = ledger.work().lock_task(&task.name, observer)?;
        let work = ledger.work().create()?;
        Ok(Self {
            course,
            task,
            receipts: Receipts::read(course, &task.name)?,
            uploads: Uploads::of(course, &task.name),
            staging: folders::scratch_in(work)?,
            replaced: work.join(format!("{}.replaced", task.name)),
            versions_before: BTreeMap::new(),
            _lock: lock,
        })
    }

    /// Makes `upload` ready to be kept, and returns its hash.
    pub fn stage(&self, upload: &Upload) -> Result<String> {
        self.uploads.stage(upload, self.staging.path())
    }

    /// Adds the receipt for an upload that has been staged.
    pub fn add(&mut self, student: &Entrant, receipt: Receipt) {
        if !self.versions_before.contains_key(student) {
            let versions = self.versions(student);
            self.versions_before.insert(student.clone(), versions);
        }
        self.receipts.add(student, receipt);
    }

    /// Stores everything, and notes in `collection` what has changed for each of its students.
    ///
    /// The folders come last. Marks do not depend on them, and the next run would finish them.
    pub fn finish(self, collection: &mut Collection) -> Result<()> {
        self.uploads.keep_staged(self.staging.path())?;
        self.receipts.write()?;

        collection
            .students
            .sort_by(|a, b| a.student.cmp(&b.student));
        for collected in &mut collection.students {
            let versions = self.versions(&collected.student);
            let before = self.versions_before.get(&collected.student);
            let change = change_between(before.unwrap_or(&versions), &versions);
            let is_new = matches!(change, Change::New | Change::Resubmitted);
            if let Some(kept) = self.update_folder(&collected.student, &versions, is_new)? {
                collection.warnings.push(format!(
                    "the folder of `{}` held files that were not collected; they are now in {}",
                    collected.student.name(),
                    shown(&kept)
                ));
            }
            if collected.change == Change::Unchanged {
                collected.change = change;
            }
            collected.latest = versions.last().cloned();
        }
        Ok(())
    }

    fn versions(&self, student: &Entrant) -> Vec<Version> {
        let roster = &self.course.roster;
        self.receipts.versions(roster, &self.task.name, student)
    }

    /// Sees that the student's folder holds the last of `versions`. One that has been edited gives
    /// way only if that version `is_new`, and the place to which it has then moved is returned.
    fn update_folder(
        &self,
        student: &Entrant,
        versions: &[Version],
        is_new: bool,
    ) -> Result<Option<PathBuf>> {
        let Some(latest) = versions.last().and_then(Version::upload) else {
            return Ok(None);
        };
        let folder = self.course.folder_of(self.task, student);
        let is_there = folder.symlink_metadata().is_ok();
        let present = if is_there { hash_of(&folder)? } else { None };
        let present = present.as_deref();
        let is_edited = is_there && !versions.iter().any(|version| version.upload() == present);
        if present == Some(latest) || (is_edited && !is_new) {
            return Ok(None);
        }

        let upload = self.uploads.read(latest)?;
        let mut kept = None;
        if is_edited {
            kept = Some(self.set_aside(&folder, student)?);
        } else if is_there {
            fs::remove_dir_all(&folder).or_cannot_write(&folder)?;
        }
        // A folder with a dot is nobody's, so `grade` never meets one that is half written.
        let unfinished = folder.with_file_name(".runner-partial");
        if unfinished.symlink_metadata().is_ok() {
            fs::remove_dir_all(&unfinished).or_cannot_write(&unfinished)?;
        }
        upload.write_into(&unfinished)?;
        fs::rename(&unfinished, &folder).or_cannot_write(&folder)?;
        Ok(kept)
    }

    fn set_aside(&self, folder: &Path, student: &Entrant) -> Result<PathBuf> {
        fs::create_dir_all(&self.replaced).or_cannot_write(&self.replaced)?;
        let holder = tempfile::tempdir_in(&self.replaced).or_cannot_write(&self.replaced)?;
        let place = holder.keep().join(student.name());
        fs::rename(folder, &place).or_cannot_write(&place)?;
        Ok(place)
    }
}

fn change_between(before: &[Version], after: &[Version]) -> Change {
    let latest = |versions: &[Version]| versions.last().map(|last| last.source_hash.clone());
    if before == after {
        Change::Unchanged
    } else if before.is_empty() {
        Change::New
    } else if latest(before) != latest(after) {
        Change::Resubmitted
    } else if before.len() != after.len() {
        Change::Earlier
    } else {
        Change::Redated
    }
}

/// The hash that the files under `top` have as an upload, unless there is a link among them.
fn hash_of(top: &Path) -> Result<Option<String>> {
    let mut upload = Upload::default();
    for entry in WalkDir::new(top).follow_root_links(false) {
        let entry = entry.or_cannot_read(top)?;
        let path = entry.path();
        if entry.file_type().is_file() {
            let inside = path.strip_prefix(top).unwrap_or(path);
            let bytes = fs::read(path).or_cannot_read(path)?;
            upload.0.insert(inside.into(), bytes);
        } else if !entry.file_type().is_dir() {
            return Ok(None);
        }
    }
    Ok(Some(upload.hash()))
}
