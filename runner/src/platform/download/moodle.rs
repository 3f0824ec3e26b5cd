//! Moodle's download: a folder `Full Name_PARTICIPANT_assignsubmission_file` for each student, or
//! the same words at the start of each file's name.
//!
//! Recent releases date each entry when its file was uploaded, and others when the zip is made.

use std::collections::BTreeMap;

use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::contents::{Contents, Submission, SubmittedFile, first_part, is_number, tails};
use crate::ledger::{Account, Platform, PlatformTime, Receipts};
use crate::platform::archive::Entry;
use crate::platform::remark::{Remark, RemarkKind};

const MARKER: &str = "_assignsubmission_";
const FILE_PLUGIN: &str = "file";

/// How long the making of a zip may take: so many seconds, and so many more for each file.
const ZIPPING_SECONDS: u64 = 120;
const ZIPPING_SECONDS_PER_FILE: u64 = 2;
/// The longest that Moodle may take from one file to the next, which bounds a small download.
const SECONDS_TO_NEXT_FILE: u64 = 10;
/// Moodle writes a zip as fast as the browser takes it, which may be as slowly as this.
const BYTES_PER_SECOND: u64 = 100_000;
/// How far the clocks of a time zone can be from UTC.
const WIDEST_OFFSET: SignedDuration = SignedDuration::from_hours(15);

/// What the path of one entry says.
#[derive(Debug, PartialEq)]
pub struct MoodleName<'a> {
    student: &'a str,
    participant: &'a str,
    /// The student's folder, unless the download has no folders.
    pub folder: Option<&'a str>,
    /// The path that the student gave the file. Typed text has none.
    pub file: Option<&'a str>,
    /// How many bytes of the path follow the marker.
    pub bytes_after_marker: usize,
}

impl<'a> MoodleName<'a> {
    /// Reads the path of an entry, which may lie in folders that the instructor made.
    pub fn parse(path: &'a str) -> Option<Self> {
        tails(path).find_map(Self::parse_start)
    }

    fn parse_start(path: &'a str) -> Option<Self> {
        let part = first_part(path);
        let (prefix, plugin) = part.split_once(MARKER)?;
        let (student, participant) = prefix.rsplit_once('_')?;
        if !is_number(participant) {
            return None;
        }
        let after_marker = &path[prefix.len() + MARKER.len()..];
        let is_folder = part.len() < path.len() && plugin.trim_end_matches('_') == FILE_PLUGIN;
        let file = if is_folder {
            Some(&path[part.len() + 1..])
        } else {
            after_marker.strip_prefix("file_")
        };
        Some(Self {
            student,
            participant,
            folder: is_folder.then_some(part),
            file,
            bytes_after_marker: after_marker.len(),
        })
    }
}

/// Sorts the entries of a download by student. The zip's own file was last changed at `saved`.
pub fn read(entries: &[Entry], saved: Timestamp) -> Contents {
    let mut strays = Vec::new();
    let mut by_participant = BTreeMap::<_, Submission>::new();
    for entry in entries {
        let Some(name) = MoodleName::parse(&entry.path) else {
            strays.push(Remark::new(&entry.path, RemarkKind::NoOwner));
            continue;
        };
        let Some(path) = name.file else {
            strays.push(Remark::new(&entry.path, RemarkKind::NotAnUpload));
            continue;
        };
        let submission = by_participant.entry(name.participant).or_default();
        submission.accounts = vec![Account {
            id: name.participant.into(),
            name: name.student.into(),
            folder: name.folder.map(String::from),
            ..Account::default()
        }];
        submission.files.push(SubmittedFile {
            entry: entry.clone(),
            path: path.into(),
            attachment: None,
        });
    }

    let mut submissions = Vec::from_iter(by_participant.into_values());
    let is_dated_when_zipped = is_dated_when_zipped(&submissions, saved);
    for submission in &mut submissions {
        // A Moodle server keeps its institution's time.
        let date = submission.latest_date().map(PlatformTime::Local);
        if is_dated_when_zipped {
            submission.downloaded = date;
        } else {
            submission.time = date;
        }
    }
    Contents {
        platform: Platform::Moodle,
        submissions,
        strays,
    }
}

/// Whether the dates of the entries are those of the download. A class does not hand in all at
/// once, and one student's date is taken for the download's if the zip is as new.
fn is_dated_when_zipped(submissions: &[Submission], saved: Timestamp) -> bool {
    let files = submissions.iter().flat_map(|submission| &submission.files);
    let entries = Vec::from_iter(files.map(|file| &file.entry));
    let dates = || entries.iter().filter_map(|entry| entry.date);
    let (Some(first), Some(last)) = (dates().min(), dates().max()) else {
        return true;
    };
    if last.duration_since(first).unsigned_abs().as_secs() > zipping_seconds(&entries) {
        return false;
    }
    let age = saved.duration_since(PlatformTime::Local(last).at(Offset::UTC));
    submissions.len() > 1 || age.abs() <= WIDEST_OFFSET
}

/// The longest that Moodle may take to write `entries`, of which there is at least one.
fn zipping_seconds(entries: &[&Entry]) -> u64 {
    let count = entries.len() as u64;
    let for_many = ZIPPING_SECONDS + ZIPPING_SECONDS_PER_FILE * count;
    let for_few = SECONDS_TO_NEXT_FILE * (count - 1);
    let sizes = entries.iter().map(|entry| entry.declared_bytes);
    for_many.min(for_few) + sizes.fold(0, u64::saturating_add) / BYTES_PER_SECOND
}

impl Contents {
    /// The submission of a download from Moodle that has no other. Its date alone does not show
    /// whether it is the upload's or the download's.
    pub fn lone_submission(&mut self) -> Option<&mut Submission> {
        match &mut self.submissions[..] {
            [only] if self.platform == Platform::Moodle => Some(only),
            _ => None,
        }
    }
}

impl Submission {
    /// Decides whose date a lone submission has, if the task's `receipts` show it. They are better
    /// evidence than the age of the zip, which changes when that is copied.
    pub fn redate_by(&mut self, receipts: &Receipts) {
        let date = self.time.or(self.downloaded);
        let all = receipts.iter().map(|(_, receipt)| receipt);
        let (own, others): (Vec<_>, Vec<_>) = all
            .filter(|receipt| receipt.platform == Platform::Moodle)
            .partition(|receipt| receipt.account.id == self.accounts[0].id);

        if own.iter().any(|receipt| receipt.downloaded == date) {
            self.time = None;
            self.downloaded = date;
        } else if others.iter().any(|receipt| receipt.time.is_some()) {
            self.time = date;
            self.downloaded = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_gives_the_student_the_participant_and_the_file() {
        let parsed = |path| {
            let name = MoodleName::parse(path)?;
            let file = name.file.unwrap_or("-");
            Some(format!("{} {} {file}", name.student, name.participant))
        };
        for (path, expected) in [
            ("A B_31_assignsubmission_file/a.cu", Some("A B 31 a.cu")),
            ("A_31_assignsubmission_file_/s/a.cu", Some("A 31 s/a.cu")),
            ("all/Ли_31_assignsubmission_file_a.cu", Some("Ли 31 a.cu")),
            ("A_31_assignsubmission_onlinetext/t.html", Some("A 31 -")),
            (
                "A_31_assignsubmission_file/B_32_assignsubmission_file/a.cu",
                Some("A 31 B_32_assignsubmission_file/a.cu"),
            ),
            ("Default group_assignsubmission_file/a.cu", None),
        ] {
            assert_eq!(parsed(path).as_deref(), expected, "{path}");
        }
    }

    #[test]
    fn dates_that_all_fall_together_are_the_download_s() {
        let saved = "2027-03-10T12:00:00Z".parse().unwrap();
        let table: [(&[&str], bool); 6] = [
            (&["2027-03-01T10:00", "2027-03-01T11:00"], true),
            (&["2027-03-05T10:00:00", "2027-03-05T10:00:04"], false),
            (&["2027-03-01T23:59", "2027-03-02T00:00"], true),
            (&["2027-03-01T10:00"], true),
            (&["2027-03-10T13:00"], false),
            (&["none", "none"], false),
        ];
        for (dates, has_times) in table {
            let entry = |(id, date): (usize, &&str)| Entry {
                path: format!("A_{id}_assignsubmission_file/a.cu"),
                date: date.parse().ok(),
                ..Entry::default()
            };
            let entries: Vec<_> = dates.iter().enumerate().map(entry).collect();
            let time = read(&entries, saved).submissions[0].time;
            assert_eq!(time.is_some(), has_times, "{dates:?}");
        }
    }
}
