//! Every attempt ever graded: a file of JSON lines for each task and entrant, only ever added to.
//! Beside them, each task has a timeline of what was handed in.

mod assessment;
mod board;
mod doubts;
pub mod import;
mod journal;
mod lines;
mod record;
mod renamed;
mod standings;
pub mod successors;
mod ties;
mod timeline;
pub mod versions;
mod work;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub use assessment::{Assessment, History, Terms};
pub use board::{Board, Detail, Row, TaskTerms, latest_passed};
use jiff::Timestamp;
pub use journal::{Journal, Subject};
use rayon::prelude::*;
pub use record::{Arrival, FORMAT, Hardware, Imported, Record};
pub use standings::{Standings, Total};
pub use timeline::{Headers, Version};
use timeline::{Heading, Timeline};

use crate::course::{Course, Entrant, LEDGER};
use crate::error::{IoContext, Result};
use crate::machine::folders;
use crate::spec::Task;

const SUFFIX: &str = ".jsonl";
const TIMELINE: &str = "timeline.jsonl";

/// One task's, with each student's spellings as one.
pub type Histories = BTreeMap<Entrant, History>;

/// All that a ledger has on one task.
pub struct TaskLedger {
    pub histories: Histories,
    heading: Heading,
}

impl TaskLedger {
    /// When the first result was recorded that no timeline stands behind: an imported one, or one of the first release's.
    fn adopted(&self) -> Option<Timestamp> {
        let imported = self
            .histories
            .values()
            .flat_map(|history| &history.records)
            .filter(|it| it.imported.is_some());
        imported
            .map(|record| record.graded)
            .chain(self.heading.adopted)
            .min()
    }

    /// Whether each version's `source_hash` is of the files that the task now asks for.
    pub fn has_hashes_for(&self, task: &Task) -> bool {
        self.heading
            .files
            .iter()
            .eq(task.entries.iter().map(|entry| &entry.file))
    }
}

pub struct Ledger {
    results: PathBuf,
}

impl Ledger {
    pub fn in_results(results: &Path) -> Self {
        Self {
            results: results.into(),
        }
    }

    fn folder(&self, task: &str) -> PathBuf {
        self.results.join(LEDGER).join(task)
    }

    pub fn has(&self, task: &str) -> bool {
        self.folder(task).exists()
    }

    fn file(&self, task: &str, entrant: &Entrant) -> PathBuf {
        self.folder(task).join(match entrant {
            Entrant::Kernel(name) => format!("kernels/{name}{SUFFIX}"),
            Entrant::Student { group, name } => format!("students/{group}/{name}{SUFFIX}"),
        })
    }

    fn timeline(&self, task: &str) -> Result<Timeline> {
        Timeline::read(&self.folder(task).join(TIMELINE))
    }

    pub fn open(&self, course: &Course, task: &Task) -> Result<TaskLedger> {
        let (timeline, records) =
            rayon::join(|| self.timeline(&task.name), || self.read(&task.name));
        let Timeline {
            mut heading,
            versions,
        } = timeline?;
        let spec_hash = course.spec_hash(task);
        let as_written = course.spec_hash_as_written(task);

        let records = records?;
        if versions.is_empty() {
            heading.adopted = records.values().flatten().map(|record| record.graded).min();
        }
        let mut histories = Histories::new();
        for (spelt, mut records) in records {
            if records.iter().any(|record| record.spec_hash == as_written) {
                heading
                    .spec_hashes
                    .insert(as_written.clone(), spec_hash.clone());
            }
            for record in &mut records {
                if let Some(hash) = heading.spec_hashes.get(&record.spec_hash) {
                    record.spec_hash.clone_from(hash);
                }
            }
            let all = &mut histories
                .entry(course.roster.known_as(spelt))
                .or_default()
                .records;
            let is_second_spelling = !all.is_empty();
            all.extend(records);
            if is_second_spelling {
                all.sort_by_key(|it| {
                    (
                        it.graded,
                        Reverse(it.imported.and_then(|it| it.rank).unwrap_or(u32::MAX)),
                    )
                });
            }
            all.sort_by_key(|record| record.imported.is_none());
        }
        for (spelt, versions) in versions {
            let entrant = course.roster.known_as(spelt.clone());
            let spelling = (entrant.name() != spelt.name()).then(|| spelt.name());
            let all = &mut histories.entry(entrant).or_default().versions;
            all.extend(versions.into_iter().map(|version| Version {
                spelling: spelling.clone(),
                ..version
            }));
            all.sort_by_key(|version| version.order);
        }
        for history in histories
            .values_mut()
            .filter(|history| history.versions.is_empty())
        {
            history.versions = History::versions_from_records(&history.records, &spec_hash);
            history.is_from_records = true;
        }
        Ok(TaskLedger { histories, heading })
    }

    /// The records, by the name of their file.
    fn read(&self, task: &str) -> Result<BTreeMap<Entrant, Vec<Record>>> {
        let entrants = self.entrants(task)?;
        let read: Vec<_> = entrants
            .par_iter()
            .map(|entrant| read_records(&self.file(task, entrant)))
            .collect();
        entrants
            .into_iter()
            .zip(read)
            .map(|(entrant, records)| Ok((entrant, records?)))
            .collect()
    }

    fn entrants(&self, task: &str) -> Result<Vec<Entrant>> {
        let names = |folder: &Path| -> Result<Vec<String>> {
            Ok(folders::entries(folder)?
                .iter()
                .filter_map(|file| Some(folders::name_of(file).strip_suffix(SUFFIX)?.to_owned()))
                .collect())
        };
        let folder = self.folder(task);
        let mut entrants: Vec<_> = names(&folder.join("kernels"))?
            .into_iter()
            .map(Entrant::Kernel)
            .collect();
        for group in folders::subfolders(&folder.join("students"))? {
            entrants.extend(names(&group)?.into_iter().map(|name| Entrant::Student {
                group: folders::name_of(&group),
                name,
            }));
        }
        Ok(entrants)
    }

    /// The earlier lines are kept byte for byte. The caller holds the task's lock.
    pub fn append(&self, task: &str, entrant: &Entrant, record: &Record) -> Result<()> {
        let path = self.file(task, entrant);
        append_lines(&path, &serde_json::to_vec(record).or_cannot_write(&path)?)
    }

    /// Of a student whose folder has moved. An alias keeps a file of its own. The caller holds the task's lock.
    pub fn move_records(
        &self,
        course: &Course,
        task: &str,
        old: &Entrant,
        new: &Entrant,
    ) -> Result<()> {
        for spelt in course
            .roster
            .spellings(old)
            .iter()
            .filter(|spelt| spelt.group() == old.group())
        {
            let from = self.file(task, spelt);
            let to = self.file(
                task,
                &if spelt == old {
                    new.clone()
                } else {
                    new.named(&spelt.name())
                },
            );
            let lines = present(&from)?;
            if !lines.is_empty() && from != to {
                append_lines(&to, lines.trim_ascii_end())?;
                folders::remove_if_there(&from)?;
            }
        }
        Ok(())
    }

    /// The caller holds the task's lock.
    pub fn write_timeline(&self, task: &Task, contents: &TaskLedger) -> Result<()> {
        let mut timeline = Timeline::default();
        for (entrant, history) in &contents.histories {
            for version in &history.versions {
                let spelt = version
                    .spelling
                    .as_ref()
                    .map_or_else(|| entrant.clone(), |name| entrant.named(name));
                timeline.versions.entry(spelt).or_default().push(Version {
                    spelling: None,
                    ..version.clone()
                });
            }
        }
        // A task has not started until somebody has handed something in.
        if timeline.versions.is_empty() {
            return Ok(());
        }
        timeline.heading = Heading {
            folder: task.folder.clone(),
            files: task
                .entries
                .iter()
                .map(|entry| entry.file.clone())
                .collect(),
            ..contents.heading.clone()
        };
        let path = self.folder(&task.name).join(TIMELINE);
        let bytes = timeline.to_bytes().or_cannot_write(&path)?;
        if bytes == present(&path)? {
            Ok(())
        } else {
            folders::write_under_lock(&path, &bytes)
        }
    }
}

fn read_records(path: &Path) -> Result<Vec<Record>> {
    lines::File::read(path)?
        .lines()
        .map(|line| line.parse_versioned(FORMAT, |record: &Record| record.format))
        .collect()
}

fn present(path: &Path) -> Result<Vec<u8>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        bytes => bytes.or_cannot_read(path),
    }
}

fn append_lines(path: &Path, lines: &[u8]) -> Result<()> {
    let mut bytes = present(path)?;
    if bytes.last().is_some_and(|&last| last != b'\n') {
        bytes.push(b'\n');
    }
    bytes.extend(lines);
    bytes.push(b'\n');
    folders::write_under_lock(path, &bytes)
}
