//! What was handed in for one task, and when.
//!
//! `grade` keeps the timeline beside the records, so that a report needs no git, and so that work
//! keeps its place though git never had it, or has lost it.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::json_lines::{self, JsonLine, JsonLines, Versioned};
use super::version::Version;
use crate::course::Entrant;
use crate::error::{IoContext, Result};
use crate::machine::folders;

/// The version of the timeline's format.
const FORMAT: u32 = 1;

/// What the task was like at the last `grade`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(expecting = "struct Heading")]
pub(super) struct TaskSummary {
    /// The name of the task's folder of submissions.
    pub folder: String,
    /// The sources that the task asks for. They decide a version's `source_hash`.
    pub files: Vec<String>,
    /// The spec's hash, by each `Course::spec_hash_as_written` that records bear.
    pub spec_hashes: BTreeMap<String, String>,
    /// When the first result was recorded, if that was before the task had a timeline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adopted: Option<Timestamp>,
}

/// The contents of one task's timeline file.
#[derive(Default)]
pub(super) struct Timeline {
    /// What the first line says of the task.
    pub task: TaskSummary,
    /// The versions in order of arrival, by the name of their folder, whatever the roster makes
    /// of that name.
    pub versions: BTreeMap<Entrant, Vec<Version>>,
}

/// The first line of the file. `T` is a [`TaskSummary`], or a reference to one.
#[derive(Deserialize, Serialize)]
struct FirstLine<T> {
    format: u32,
    task: T,
}

impl<T> Versioned for FirstLine<T> {
    const FORMAT: u32 = FORMAT;

    fn format(&self) -> u32 {
        self.format
    }
}

/// Each further line of the file. `V` is a list of versions, or a reference to one.
#[derive(Deserialize, Serialize)]
#[serde(expecting = "struct Line")]
struct FolderLine<V> {
    /// The instructor's implementations have no group.
    group: Option<String>,
    name: String,
    versions: V,
}

impl Timeline {
    /// Reads the timeline at `path`. A task that has no such file has an empty timeline.
    pub fn read(path: &Path) -> Result<Self> {
        let mut timeline = Self::default();
        if !path.try_exists().or_cannot_read(path)? {
            return Ok(timeline);
        }
        let file = JsonLines::read(path)?;
        let mut lines = file.lines();
        timeline.task = parse_first_line(lines.next())?;
        for line in lines {
            let folder: FolderLine<Vec<Version>> = line.parse()?;
            let name = folder.name;
            let entrant = match folder.group {
                Some(group) => Entrant::Student { group, name },
                None => Entrant::Kernel(name),
            };
            let versions = timeline.versions.entry(entrant).or_default();
            versions.extend(folder.versions);
        }
        Ok(timeline)
    }

    /// Reads only what the timeline at `path` says of its task.
    pub fn read_task_summary(path: &Path) -> Result<TaskSummary> {
        if !path.try_exists().or_cannot_read(path)? {
            return Ok(TaskSummary::default());
        }
        parse_first_line(JsonLines::read(path)?.lines().next())
    }

    /// Writes the timeline to `path`, unless the file has these bytes already. The caller holds
    /// the task's lock.
    pub fn write(&self, path: &Path) -> Result<()> {
        let bytes = self.to_bytes().or_cannot_write(path)?;
        if bytes == json_lines::read_or_empty(path)? {
            return Ok(());
        }
        tracing::debug!("the timeline {} has changed", path.display());
        folders::write_under_lock(path, &bytes)
    }

    fn to_bytes(&self) -> serde_json::Result<Vec<u8>> {
        let mut bytes = serde_json::to_vec(&FirstLine {
            format: FORMAT,
            task: &self.task,
        })?;
        bytes.push(b'\n');
        for (entrant, versions) in &self.versions {
            let (Entrant::Kernel(name) | Entrant::Student { name, .. }) = entrant;
            let line = FolderLine {
                group: entrant.group().map(String::from),
                name: name.clone(),
                versions,
            };
            serde_json::to_writer(&mut bytes, &line)?;
            bytes.push(b'\n');
        }
        Ok(bytes)
    }
}

fn parse_first_line(line: Option<JsonLine>) -> Result<TaskSummary> {
    match line {
        Some(line) => Ok(line.parse_versioned::<FirstLine<TaskSummary>>()?.task),
        None => Ok(TaskSummary::default()),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_timeline_of_format_1_is_written_as_it_was_read() {
        let text = concat!(
            r#"{"format":1,"task":{"folder":"sum","files":["sum.cpp"],"spec_hashes":{"a":"b"},"#,
            r#""adopted":"2025-03-01T00:00:00Z"}}"#,
            "\n",
            r#"{"group":"a","name":"ann","versions":[{"spelling":"Ann","#,
            r#""time":"2025-03-02T00:00:00Z","order":{"date":"2025-03-02T00:00:00Z","depth":3},"#,
            r#""commit":"c0","tree":"7e","source_hash":"aa","headers":{"names":"vector","#,
            r#""hash":"cc","changed":"2025-03-03T00:00:00Z"},"deleted":"2025-03-04T00:00:00Z","#,
            r#""lost":true,"draft":true}]}"#,
            "\n",
        );
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        let timeline = Timeline::read(file.path()).unwrap();
        assert_eq!(timeline.to_bytes().unwrap(), text.as_bytes());
    }
}
