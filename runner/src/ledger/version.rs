//! One version of what an entrant handed in, as the timeline stores it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::record::{Arrival, Record};
use crate::course::ArrivalOrder;

/// An entrant's folder from one change to the next.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Version {
    /// The folder's own name, where it is not the student's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spelling: Option<String>,
    /// The time of arrival that a deadline is compared with.
    pub time: Timestamp,
    /// The version's place in the order of arrival, which decides Ranks.
    pub order: ArrivalOrder,
    /// The commit that handed the version in, if it was committed.
    pub commit: Option<String>,
    /// Git's id for the whole folder, if it was committed.
    pub tree: Option<String>,
    /// The hash of the sources, by which the version finds its records.
    pub source_hash: String,
    /// What the sources include from outside their folder.
    #[serde(default, skip_serializing_if = "IncludedHeaders::is_empty")]
    pub headers: IncludedHeaders,
    /// When the folder was deleted, if that came next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deleted: Option<Timestamp>,
    /// Whether the sources are nowhere to be had, so that they cannot be checked again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lost: bool,
    /// Whether the version came in one batch of commits with the next change. Then it never
    /// stood, and earns nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub draft: bool,
}

impl Version {
    /// A version that is not committed. It arrives at `time`, when `grade` first meets it.
    pub fn seen_at(time: Timestamp, source_hash: &str) -> Self {
        Self {
            spelling: None,
            time,
            order: ArrivalOrder {
                date: time,
                depth: None,
            },
            commit: None,
            tree: None,
            source_hash: source_hash.into(),
            headers: IncludedHeaders::default(),
            deleted: None,
            lost: false,
            draft: false,
        }
    }

    /// The version that `record` is a result for, as far as the record tells of it.
    pub fn of_record(record: &Record) -> Self {
        Self {
            order: ArrivalOrder {
                date: record.arrival.seen,
                depth: record.arrival.depth,
            },
            commit: record.commit.clone(),
            ..Self::seen_at(record.arrival.time(), &record.source_hash)
        }
    }

    /// The version's arrival, in the form that a record stores.
    pub fn arrival(&self) -> Arrival {
        Arrival {
            seen: self.order.date.max(self.time),
            merged: self.time,
            depth: self.order.depth,
        }
    }

    /// Whether both versions have the same sources, and so share their results.
    pub fn has_same_sources(&self, other: &Self) -> bool {
        self.source_hash == other.source_hash
    }
}

/// The headers that a version includes from outside its folder.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, expecting = "struct Headers")]
pub struct IncludedHeaders {
    /// The names in the `#include` lines, with a space between them.
    pub names: String,
    /// The hash of the files that those names lead to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
    /// When a `grade` found that the files had changed. Results from before then are out of date.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed: Option<Timestamp>,
}

impl IncludedHeaders {
    /// Takes `hash` as that of the files now. The first hash does not count as a change.
    pub fn update_hash(&mut self, hash: String, now: Timestamp) {
        if self.hash.as_ref().is_some_and(|before| *before != hash) {
            self.changed = Some(now);
        }
        self.hash = Some(hash);
    }

    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
