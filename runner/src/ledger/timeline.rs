//! What was handed in for one task, and when. `grade` keeps it beside the records, so that a report needs no git,
//! and so that work keeps its place though git never had it, or has lost it.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Arrival, Record, lines};
use crate::course::{Entrant, Order};
use crate::error::{IoContext, Result};

const FORMAT: u32 = 1;

/// A student's folder from one change to the next.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Version {
    /// The folder's own name, where it is not the student's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spelling: Option<String>,
    /// What a deadline is compared with.
    pub time: Timestamp,
    pub order: Order,
    pub commit: Option<String>,
    /// Git's id for the whole folder.
    pub tree: Option<String>,
    pub source_hash: String,
    #[serde(default, skip_serializing_if = "Headers::is_empty")]
    pub headers: Headers,
    /// When the folder was deleted, if that came next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deleted: Option<Timestamp>,
    /// Its sources are nowhere to be had, so it cannot be checked again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lost: bool,
    /// It came in one batch of commits with the next change, so it never stood, and earns nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub draft: bool,
}

/// What a version includes from outside its folder.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct Headers {
    /// With a space between them.
    pub names: String,
    /// Of the files that those names lead to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
    /// When a `grade` found that they had changed. Results from before then are out of date.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed: Option<Timestamp>,
}

impl Headers {
    /// `hash` is what the names lead to now. The first time, nothing has changed.
    pub fn note(&mut self, hash: String, now: Timestamp) {
        if self.hash.as_ref().is_some_and(|before| *before != hash) {
            self.changed = Some(now);
        }
        self.hash = Some(hash);
    }

    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Version {
    /// Work that is not committed arrives when `grade` first meets it.
    pub fn seen_at(time: Timestamp, source_hash: &str) -> Self {
        Self {
            spelling: None,
            time,
            order: Order {
                date: time,
                depth: None,
            },
            commit: None,
            tree: None,
            source_hash: source_hash.into(),
            headers: Headers::default(),
            deleted: None,
            lost: false,
            draft: false,
        }
    }

    /// As far as a record tells of it.
    pub fn of_record(record: &Record) -> Self {
        Self {
            order: Order {
                date: record.arrival.seen,
                depth: record.arrival.depth,
            },
            commit: record.commit.clone(),
            ..Self::seen_at(record.arrival.time(), &record.source_hash)
        }
    }

    pub fn arrival(&self) -> Arrival {
        Arrival {
            seen: self.order.date.max(self.time),
            merged: self.time,
            depth: self.order.depth,
        }
    }
}

/// The first line of the file: what the task was like at the last `grade`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Heading {
    pub folder: String,
    /// The sources that the task asks for. They decide a version's `source_hash`.
    pub files: Vec<String>,
    /// The spec's hash, by each `Course::spec_hash_as_written` that records bear.
    pub spec_hashes: BTreeMap<String, String>,
    /// When the first result was recorded, if that was before the task had a timeline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adopted: Option<Timestamp>,
}

#[derive(Default)]
pub struct Timeline {
    pub heading: Heading,
    /// In order of arrival, and by the name of the folder, whatever the roster makes of that.
    pub versions: BTreeMap<Entrant, Vec<Version>>,
}

#[derive(Deserialize, Serialize)]
struct FirstLine<H> {
    format: u32,
    task: H,
}

#[derive(Deserialize, Serialize)]
struct Line<V> {
    /// The instructor's implementations have none.
    group: Option<String>,
    name: String,
    versions: Vec<V>,
}

impl Timeline {
    /// A task that has no such file has an empty timeline.
    pub(super) fn read(path: &Path) -> Result<Self> {
        let mut timeline = Self::default();
        if !path.try_exists().or_cannot_read(path)? {
            return Ok(timeline);
        }
        let file = lines::File::read(path)?;
        let mut lines = file.lines();
        if let Some(first) = lines.next() {
            timeline.heading = heading(&first)?;
        }
        for line in lines {
            let Line {
                group,
                name,
                versions,
            } = line.parse()?;
            let entrant = match group {
                Some(group) => Entrant::Student { group, name },
                None => Entrant::Kernel(name),
            };
            timeline
                .versions
                .entry(entrant)
                .or_default()
                .extend(versions);
        }
        Ok(timeline)
    }

    pub(super) fn read_heading(path: &Path) -> Result<Heading> {
        if !path.try_exists().or_cannot_read(path)? {
            return Ok(Heading::default());
        }
        lines::File::read(path)?
            .lines()
            .next()
            .map_or(Ok(Heading::default()), |first| heading(&first))
    }

    pub(super) fn to_bytes(&self) -> serde_json::Result<Vec<u8>> {
        let mut bytes = serde_json::to_vec(&FirstLine {
            format: FORMAT,
            task: &self.heading,
        })?;
        for (entrant, versions) in &self.versions {
            let (Entrant::Kernel(name) | Entrant::Student { name, .. }) = entrant;
            let group = entrant.group().map(String::from);
            bytes.push(b'\n');
            serde_json::to_writer(
                &mut bytes,
                &Line {
                    group,
                    name: name.clone(),
                    versions: Vec::from_iter(versions),
                },
            )?;
        }
        bytes.push(b'\n');
        Ok(bytes)
    }
}

fn heading(first: &lines::Line) -> Result<Heading> {
    Ok(first
        .parse_versioned(FORMAT, |line: &FirstLine<Heading>| line.format)?
        .task)
}
