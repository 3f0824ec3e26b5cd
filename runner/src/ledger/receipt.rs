//! What a learning platform or a repository said of one upload, as the ledger stores it.

use std::fmt;

use jiff::tz::Offset;
use jiff::{Timestamp, civil};
use serde::{Deserialize, Serialize};

/// Where `runner collect` takes work from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Platform {
    Canvas,
    Moodle,
    Gradescope,
    /// A student's own git repository.
    Repository,
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Canvas => "Canvas",
            Self::Moodle => "Moodle",
            Self::Gradescope => "Gradescope",
            Self::Repository => "git",
        })
    }
}

/// Who a student is on a platform.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Account {
    /// Canvas's user id, Moodle's participant id, or the email address on Gradescope. Moodle gives
    /// a student another id in each assignment.
    pub id: String,
    /// The student's name, as the download spells it.
    pub name: String,
    /// The student's folder in Moodle's download, which a zip of feedback must repeat.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// The student's email address, in lower case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub email: Option<String>,
    /// The number that the student has at their institution.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub student_id: Option<String>,
}

/// A time as a platform gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(untagged)]
pub enum PlatformTime {
    /// A time with its offset from UTC.
    Instant(Timestamp),
    /// What a clock showed in a time zone that the platform does not name.
    Local(civil::DateTime),
}

impl PlatformTime {
    /// The instant that this is, if local clocks are `offset` ahead of UTC.
    pub fn at(self, offset: Offset) -> Timestamp {
        match self {
            Self::Instant(instant) => instant,
            // Only the last day of the year 9999 is out of range.
            Self::Local(clock) => offset.to_timestamp(clock).unwrap_or(Timestamp::MAX),
        }
    }
}

/// One student's files in one download, with all that the platform said of them.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Receipt {
    /// Where the files came from.
    pub platform: Platform,
    /// Whose they are there.
    pub account: Account,
    /// The hash under which the ledger keeps the files.
    pub upload: String,
    /// The commit in the student's own repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The highest of Canvas's attachment ids, which rise with each upload.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attachment: Option<u64>,
    /// When the files were handed in, if the download says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<PlatformTime>,
    /// When they were handed in by the instructor's table of times, which overrules `time`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stated_time: Option<PlatformTime>,
    /// Whether Canvas called them late.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub late: Option<bool>,
    /// The deadline that `late` is taken to refer to: the task's, when the files were collected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due: Option<Timestamp>,
    /// When the download was made, if it says so much.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub downloaded: Option<PlatformTime>,
    /// When `runner collect` took the files in.
    pub collected: Timestamp,
}

impl Receipt {
    /// A receipt that says nothing yet of when the files were handed in.
    pub fn new(platform: Platform, account: Account, upload: String, now: Timestamp) -> Self {
        Self {
            platform,
            account,
            upload,
            commit: None,
            attachment: None,
            time: None,
            stated_time: None,
            late: None,
            due: None,
            downloaded: None,
            collected: now,
        }
    }

    /// When the files were handed in, if that is known.
    pub fn known_time(&self) -> Option<PlatformTime> {
        self.stated_time.or(self.time)
    }

    /// The time of the upload, or else that of its download, where local clocks are `offset` ahead
    /// of UTC.
    pub(super) fn latest_time(&self, offset: Offset) -> Timestamp {
        match (self.known_time(), self.downloaded) {
            (Some(time), _) => time.at(offset),
            (None, Some(downloaded)) => downloaded.at(offset).min(self.collected),
            (None, None) => self.collected,
        }
    }

    /// Whether both say the same of the same files, though perhaps in different downloads.
    pub(super) fn is_of_same_upload(&self, other: &Self) -> bool {
        self.platform == other.platform
            && self.account.id == other.account.id
            && self.upload == other.upload
            && self.commit == other.commit
            && self.attachment == other.attachment
            && self.time == other.time
            && self.late == other.late
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_time_keeps_its_offset_or_its_lack_of_one() {
        let berlin = Offset::constant(1);
        for (stored, instant) in [
            (r#""2027-03-01T12:00:00Z""#, "2027-03-01T12:00:00Z"),
            (r#""2027-03-01T12:00:00""#, "2027-03-01T11:00:00Z"),
        ] {
            let time: PlatformTime = serde_json::from_str(stored).unwrap();
            assert_eq!(time.at(berlin).to_string(), instant);
            assert_eq!(serde_json::to_string(&time).unwrap(), stored);
        }
    }
}
