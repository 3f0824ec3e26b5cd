//! What a download holds, in terms that all platforms share.

use jiff::civil;
use jiff::tz::Offset;

use crate::ledger::{Account, Platform, PlatformTime};
use crate::platform::archive::Entry;
use crate::platform::remark::Remark;

/// The entries of one download, sorted by whose they are.
pub struct Contents {
    /// The platform that made the download.
    pub platform: Platform,
    /// What each student or team handed in.
    pub submissions: Vec<Submission>,
    /// The entries that are in no submission.
    pub strays: Vec<Remark>,
}

/// What one student or team handed in.
#[derive(Default)]
pub struct Submission {
    /// The students who handed it in.
    pub accounts: Vec<Account>,
    /// Its files.
    pub files: Vec<SubmittedFile>,
    /// When it was handed in, if the download says.
    pub time: Option<PlatformTime>,
    /// Whether it was late, if the download says that instead.
    pub late: Option<bool>,
    /// When the download was made, if it says.
    pub downloaded: Option<PlatformTime>,
}

/// One file of a submission.
pub struct SubmittedFile {
    /// Where it is in the download.
    pub entry: Entry,
    /// Its path as the student gave it.
    pub path: String,
    /// Canvas's id for it.
    pub attachment: Option<u64>,
}

impl Submission {
    /// The latest date among the submission's entries.
    pub fn latest_date(&self) -> Option<civil::DateTime> {
        self.files.iter().filter_map(|file| file.entry.date).max()
    }

    /// The highest of Canvas's ids for its files.
    pub fn attachment(&self) -> Option<u64> {
        self.files.iter().filter_map(|file| file.attachment).max()
    }
}

/// The time of an entry that Canvas or Gradescope dated. Both keep UTC.
pub fn hosted_time(date: civil::DateTime) -> PlatformTime {
    PlatformTime::Instant(PlatformTime::Local(date).at(Offset::UTC))
}

/// Whether `text` is a whole number with no sign.
pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `path`, and then what is left of it as each folder is taken off its start. Nothing is left
/// after a part that leads out of the download.
pub fn tails(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |tail| {
        let (folder, rest) = tail.split_once('/')?;
        (!matches!(folder, "" | "..")).then_some(rest)
    })
}

/// The part of `path` before its first `/`.
pub fn first_part(path: &str) -> &str {
    path.split_once('/').map_or(path, |(first, _)| first)
}
