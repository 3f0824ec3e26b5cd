//! Grades what has changed in one task, and records it.

use std::path::PathBuf;

use jiff::Timestamp;

use super::{DeviceChoice, Grader, Scope};
use crate::build::{Origin, Sources};
use crate::course::{Submission, git};
use crate::error::Result;
use crate::events::Event;
use crate::judge::Judge;
use crate::ledger::{self, Arrival, Board, Hardware, Histories, Ledger, Record};
use crate::machine::folders;
use crate::outcome::{Device, Finding, Halt, Kind, Outcome, Verdict};
use crate::spec::Task;

#[derive(Clone, Copy)]
pub struct GradeOptions<'a> {
    /// When this `grade` began.
    pub started: Timestamp,
    pub rounds: usize,
    /// Grade everyone again, and record it even on other hardware.
    pub retime: bool,
    /// Names to grade again though nothing has changed.
    pub again: &'a [String],
}

pub struct Graded {
    pub submission: Submission,
    pub outcome: Outcome,
    /// Whether this run made the outcome, or found it in the ledger.
    pub fresh: bool,
}

pub struct TaskResults<'t> {
    pub graded: Vec<Graded>,
    pub board: Board<'t>,
    /// Why nothing was recorded.
    pub provisional: Option<Provisional>,
}

pub enum Provisional {
    Emulated,
    /// That of the recorded times.
    OtherHardware(Hardware),
}

struct Attempt<'t> {
    submission: Submission,
    name: String,
    sources: Result<Sources<'t>, Halt>,
    source_hash: String,
    arrival: Arrival,
    commit: Option<String>,
}

impl Grader<'_> {
    pub fn grade<'t>(&self, task: &'t Task, options: GradeOptions) -> Result<TaskResults<'t>> {
        let mut ledger = Ledger::in_results(&self.course.results());
        let mut histories = ledger.read(&task.name)?;
        let recorded = ledger::latest_passed(&histories).map(|record| record.hardware.clone());
        let (here, card) = (self.hardware(task), self.card_for(task));
        // The grading machine without its GPU is still the grading machine: arrivals must be kept.
        let lost_its_gpu = recorded.clone().filter(|recorded| {
            let has_none = here.gpu.is_none() || (card.is_some() && self.device == DeviceChoice::Auto);
            has_none && here == Hardware { gpu: here.gpu.clone(), ..recorded.clone() }
        });
        let mut arrivals = None;
        let (hardware, provisional) = if card.is_some() {
            arrivals =
                lost_its_gpu.map(|hardware| (Ledger::in_results(&self.course.results()), histories.clone(), hardware));
            (here, Some(Provisional::Emulated))
        } else {
            let hardware = lost_its_gpu.unwrap_or(here);
            let other = recorded.filter(|recorded| *recorded != hardware && !options.retime);
            (hardware, other.map(Provisional::OtherHardware))
        };
        if provisional.is_some() {
            ledger = Ledger::in_results(
                &self.provisional_results(&format!("{hardware} {card:?} {}", env!("CARGO_PKG_VERSION")))?,
            );
            histories = ledger.read(&task.name)?;
        }

        let spec_hash = self.course.spec_hash(task);
        let (mut graded, mut due) = (Vec::new(), Vec::new());
        for submission in self.course.submissions(task)? {
            let sources = self.course.sources(task, &submission.origin);
            let source_hash =
                sources.as_ref().map_or_else(|halt| folders::key(&[halt.summary().as_bytes()]), Sources::hash);
            let same_sources = histories
                .get(&submission.entrant)
                .and_then(|history| history.last())
                .filter(|last| last.source_hash == source_hash);
            match same_sources {
                Some(last)
                    if last.is_checked()
                        && last.spec_hash == spec_hash
                        && last.hardware == hardware
                        && !options.retime
                        && !options.again.contains(&submission.entrant.name()) =>
                {
                    graded.push(Graded { submission, outcome: last.outcome.clone(), fresh: false });
                }
                _ => {
                    let (arrival, commit) = same_sources.map_or_else(
                        || self.first_arrival(&submission.origin, &sources, options.started),
                        |last| (last.arrival, last.commit.clone()),
                    );
                    due.push(Attempt {
                        name: submission.entrant.name(),
                        submission,
                        sources,
                        source_hash,
                        arrival,
                        commit,
                    });
                }
            }
        }
        // In order of arrival, so that an interrupted run leaves only later ones to arrive again.
        due.sort_by_key(|attempt| (attempt.arrival, attempt.submission.entrant.clone()));

        self.examine_all(task, &due, options.rounds, |attempt, outcome| {
            let record = Record {
                format: ledger::FORMAT,
                arrival: attempt.arrival,
                graded: Timestamp::now(),
                commit: attempt.commit.clone(),
                source_hash: attempt.source_hash.clone(),
                spec_hash: spec_hash.clone(),
                hardware: hardware.clone(),
                outcome: outcome.clone(),
            };
            if let Some((ledger, histories, hardware)) = &mut arrivals {
                let last = histories.get(&attempt.submission.entrant).and_then(|history| history.last());
                if last.is_none_or(|last| last.source_hash != record.source_hash) {
                    let waiting =
                        Record { hardware: hardware.clone(), outcome: awaiting_gpu(outcome.seed), ..record.clone() };
                    keep(ledger, histories, task, &attempt.submission, waiting)?;
                }
            }
            graded.push(Graded { submission: attempt.submission.clone(), outcome, fresh: true });
            keep(&ledger, &mut histories, task, &attempt.submission, record)
        })?;
        graded.sort_by(|a, b| a.submission.entrant.cmp(&b.submission.entrant));
        if provisional.is_some() {
            histories.retain(|entrant, _| graded.iter().any(|each| each.submission.entrant == *entrant));
        }
        Ok(TaskResults { graded, board: Board::new(self.course, task, histories), provisional })
    }

    fn examine_all(
        &self,
        task: &Task,
        due: &[Attempt],
        rounds: usize,
        mut examined: impl FnMut(&Attempt, Outcome) -> Result<()>,
    ) -> Result<()> {
        if due.is_empty() {
            return Ok(());
        }
        let (scope, mut judge) = (Scope::grade(task, rounds), Judge::new(task, self.seed, self.observer));
        let named: Vec<_> = due.iter().map(|attempt| (attempt.name.as_str(), &attempt.sources)).collect();
        let outcomes = self.run_each(task, &mut judge, &named, &scope);
        due.iter().zip(outcomes).try_for_each(|(attempt, outcome)| examined(attempt, outcome?))
    }

    /// Results on other hardware are kept too, but in the cache.
    fn provisional_results(&self, machine: &str) -> Result<PathBuf> {
        let key = folders::key(&[self.course.root.as_os_str().as_encoded_bytes(), machine.as_bytes()]);
        Ok(folders::cache()?.join(format!("provisional-{}", ledger::FORMAT)).join(key))
    }

    fn first_arrival(
        &self,
        origin: &Origin,
        sources: &Result<Sources, Halt>,
        seen: Timestamp,
    ) -> (Arrival, Option<String>) {
        let commit = match (origin, sources) {
            (Origin::Folder(folder), Ok(sources)) => {
                git::last_change(folder, sources.files.keys().map(PathBuf::as_path))
            }
            _ => None,
        };
        if commit.as_ref().is_some_and(|commit| commit.at_shallow_end) {
            (self.observer)(Event::ShallowClone);
        }
        (Arrival { seen, merged: commit.as_ref().map_or(seen, |commit| commit.time) }, commit.map(|commit| commit.hash))
    }
}

/// What the ledger holds in place of an emulated outcome.
fn awaiting_gpu(seed: u64) -> Outcome {
    let finding = Finding::new(Kind::Unsupported, "it arrived while the grading machine had no GPU")
        .help("grade again with the GPU");
    Outcome {
        device: Device::None,
        verdict: Verdict::NotChecked,
        seconds: None,
        seed,
        toolchain: None,
        findings: vec![finding],
        samples: Vec::new(),
        emulation: None,
    }
}

/// One record holds a place in the order of arrival, however often the machine fails it after that.
fn keep(
    ledger: &Ledger,
    histories: &mut Histories,
    task: &Task,
    submission: &Submission,
    record: Record,
) -> Result<()> {
    let history = histories.entry(submission.entrant.clone()).or_default();
    if history
        .last()
        .is_some_and(|last| !last.is_checked() && !record.is_checked() && last.source_hash == record.source_hash)
    {
        return Ok(());
    }
    ledger.append(&task.name, &submission.entrant, &record)?;
    history.push(record);
    Ok(())
}
