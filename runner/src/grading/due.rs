//! Finds what each student has handed in, and when it arrived.

use std::env;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::Grader;
use crate::build::{Origin, Sources};
use crate::course::Submission;
use crate::course::git::{Commit, Git};
use crate::error::Result;
use crate::events::Event;
use crate::ledger::{Arrival, Record};
use crate::machine::folders;
use crate::outcome::Halt;
use crate::spec::Task;

pub(super) struct Attempt<'t> {
    pub submission: Submission,
    pub name: String,
    pub sources: Result<Sources<'t>, Halt>,
    pub source_hash: String,
    pub arrival: Arrival,
    pub commit: Option<String>,
}

impl Grader<'_> {
    /// The folder as it is; or, if that came too late, as it was at the deadline.
    pub(super) fn attempt<'t>(
        &self,
        task: &'t Task,
        submission: Submission,
        history: &[Record],
        seen: Timestamp,
    ) -> Result<Attempt<'t>> {
        let folder = submission.origin.folder().to_owned();
        let (git, is_on_disk) = (Git(&folder), matches!(submission.origin, Origin::Folder(_)));
        let sources = self.course.sources(task, &submission.origin);
        let present = self.dated(submission, sources, history.last(), seen, |files| {
            (is_on_disk && git.is_committed(files)).then(|| git.last_change(files, None))?
        });
        let deadline = self.course.roster.deadline_for(&task.name, &present.submission.entrant);
        let is_late = present.arrival.is_late(deadline) && !folder.join(".git").exists();
        let last_on_time = is_late.then(|| git.last_change(&[Path::new(".")], deadline)).flatten();
        let Some(last_on_time) = last_on_time.filter(|commit| git.has(&commit.hash, "")) else { return Ok(present) };
        let scratch = folders::scratch_in(&env::temp_dir())?;
        git.export(&last_on_time.hash, Path::new(""), scratch.path())?;
        (self.observer)(Event::Late { task: &task.name, student: &present.name });
        let sources = self.course.sources(task, &Origin::Folder(scratch.path().into()));
        let on_time = history.iter().rfind(|record| !record.is_late(deadline));
        Ok(self.dated(present.submission, sources, on_time, seen, |files| git.last_change(files, deadline)))
    }

    /// Sources that the `earlier` record has met keep its arrival.
    fn dated<'t>(
        &self,
        submission: Submission,
        sources: Result<Sources<'t>, Halt>,
        earlier: Option<&Record>,
        seen: Timestamp,
        last_change: impl FnOnce(&[&Path]) -> Option<Commit>,
    ) -> Attempt<'t> {
        let source_hash =
            sources.as_ref().map_or_else(|halt| folders::key(&[halt.summary().as_bytes()]), Sources::hash);
        let (arrival, commit) = match earlier.filter(|record| record.source_hash == source_hash) {
            Some(record) => (record.arrival, record.commit.clone()),
            None => {
                let files = sources.as_ref().map(|sources| sources.files.keys().map(PathBuf::as_path).collect());
                let commit = last_change(&files.unwrap_or_else(|_| vec![Path::new(".")]));
                if commit.as_ref().is_some_and(|commit| commit.at_shallow_end) {
                    (self.observer)(Event::ShallowClone);
                }
                let (merged, depth) = commit.as_ref().map_or((seen, None), |commit| (commit.time, Some(commit.depth)));
                (Arrival { seen, merged, depth }, commit.map(|commit| commit.hash))
            }
        };
        Attempt { name: submission.entrant.name(), submission, sources, source_hash, arrival, commit }
    }
}
