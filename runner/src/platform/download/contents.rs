//! What a download holds, in terms that all platforms share.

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
    /// When the download was made, for a submission with no time. The platform then dates each
    /// entry as it writes it.
    pub fn downloaded(&self, platform: Platform) -> Option<PlatformTime> {
        if self.time.is_some() {
            return None;
        }
        let date = PlatformTime::Local(self.latest_date()?);
        // A Moodle server keeps its institution's time, and the hosted platforms keep UTC.
        if platform == Platform::Moodle {
            return Some(date);
        }
        Some(PlatformTime::Instant(date.at(jiff::tz::Offset::UTC)))
    }

    /// The latest date among the submission's entries.
    pub fn latest_date(&self) -> Option<jiff::civil::DateTime> {
        self.files.iter().filter_map(|file| file.entry.date).max()
    }

    /// The highest of Canvas's ids for its files.
    pub fn attachment(&self) -> Option<u64> {
        self.files.iter().filter_map(|file| file.attachment).max()
    }
}

/// Whether `text` is a whole number with no sign.
pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `path`, and then what is left of it as each folder is taken off its start.
pub fn tails(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    let after_slashes = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
    std::iter::once(path).chain(after_slashes)
}

/// The part of `path` before its first `/`.
pub fn first_part(path: &str) -> &str {
    path.split_once('/').map_or(path, |(first, _)| first)
}
