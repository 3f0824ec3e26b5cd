//! Grades what has changed in one task, and records it.

use std::path::PathBuf;

use jiff::Timestamp;
use rayon::prelude::*;

use super::due::Attempt;
use super::turns::{Rival, Step};
use super::{DeviceChoice, Grader, Scope};
use crate::course::Submission;
use crate::course::past::Past;
use crate::error::Result;
use crate::events::Event;
use crate::judge::Values;
use crate::ledger::{self, Board, Hardware, Histories, Journal, Ledger, Record};
use crate::machine::folders;
use crate::outcome::{Finding, Kind, Outcome, Verdict};
use crate::spec::Task;
use crate::timing::Rounds;

#[derive(Clone, Copy)]
pub struct GradeOptions<'a> {
    /// When this `grade` began.
    pub started: Timestamp,
    pub rounds: Rounds,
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

impl Grader<'_> {
    /// Notes that these tasks are to be retimed, so that a run that is killed can be carried on.
    pub fn begin_retime(&self, tasks: &[Task], now: Timestamp) -> Result<()> {
        let ledger = Ledger::in_results(&self.course.results());
        tasks.iter().filter(|task| self.card_for(task).is_none()).try_for_each(|it| ledger.begin_retime(&it.name, now))
    }

    pub fn grade<'t>(&self, task: &'t Task, options: GradeOptions) -> Result<TaskResults<'t>> {
        let (mut ledger, roster) = (Ledger::in_results(&self.course.results()), &self.course.roster);
        let may_record = self.card_for(task).is_none() || ledger.has(&task.name);
        let mut _locks = Vec::from_iter(may_record.then(|| ledger.lock(&task.name, self.observer)).transpose()?);
        let mut histories = ledger.histories(&task.name, roster)?;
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
            _locks.push(ledger.lock(&task.name, self.observer)?);
            histories = ledger.histories(&task.name, roster)?;
        }
        let retime = ledger.retime_began(&task.name).or(options.retime.then_some(options.started));
        if let Some(began) = retime.filter(|began| *began != options.started) {
            (self.observer)(Event::ResumingRetime(began));
        }

        let spec_hash = self.course.spec_hash(task);
        let history = |submission: &Submission| histories.get(&submission.entrant).map_or(&[][..], Vec::as_slice);
        let past = Past::new(self.course, task);
        let attempts = self.course.submissions(task)?.into_par_iter().map(|submission| {
            let history = history(&submission);
            self.attempts(task, submission, history, &past, options.started)
        });
        let (mut graded, mut due) = (Vec::new(), Vec::new());
        for attempt in attempts.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            let stands = |last: &&Record| {
                (&last.source_hash, &last.spec_hash, &last.hardware) == (&attempt.source_hash, &spec_hash, &hardware)
                    && last.is_checked()
                    && retime.is_none_or(|began| last.graded >= began)
                    && !options.again.contains(&attempt.name)
            };
            match attempt.predecessor(history(&attempt.submission)).filter(stands) {
                Some(_) if attempt.is_spare => {}
                Some(last) => {
                    graded.push(Graded { submission: attempt.submission, outcome: last.outcome.clone(), fresh: false });
                }
                None => due.push(attempt),
            }
        }
        // In order of arrival, so that an interrupted run leaves only later ones to arrive again.
        due.sort_by_key(|attempt| (attempt.arrival.order(), attempt.submission.entrant.clone()));

        let standing = graded.iter().filter(|each| !roster.has_withdrawn(&each.submission.entrant));
        let standing =
            standing.filter_map(|it| it.submission.entrant.group().map(String::from).zip(it.outcome.interval()));
        let standing = Vec::from_iter(standing);
        let rivals = Vec::from_iter(standing.iter().map(|(group, interval)| (group.as_str(), *interval)));
        let journal = ledger.journal(&task.name, format!("{spec_hash} {hardware} {retime:?}"));
        // A dry run gives the same answer every time.
        let rounds = if card.is_some() { Rounds::exactly(1) } else { options.rounds };
        self.examine_all(task, &due, &rivals, rounds, &journal, |attempt, outcome| {
            let record = Record {
                format: ledger::FORMAT,
                arrival: attempt.arrival,
                graded: Timestamp::now(),
                commit: attempt.commit.clone(),
                source_hash: attempt.source_hash.clone(),
                spec_hash: spec_hash.clone(),
                hardware: hardware.clone(),
                imported: None,
                outcome: outcome.clone(),
            };
            if let Some((ledger, histories, hardware)) = &mut arrivals {
                let last = histories.get(&attempt.submission.entrant).and_then(|history| attempt.predecessor(history));
                if last.is_none_or(|last| last.source_hash != record.source_hash) {
                    let waiting =
                        Record { hardware: hardware.clone(), outcome: awaiting_gpu(outcome.seed), ..record.clone() };
                    keep(ledger, histories, task, attempt, waiting)?;
                }
            }
            if !attempt.is_spare {
                graded.push(Graded { submission: attempt.submission.clone(), outcome, fresh: true });
            }
            keep(&ledger, &mut histories, task, attempt, record)
        })?;
        journal.end()?;
        graded.sort_by(|a, b| a.submission.entrant.cmp(&b.submission.entrant));
        if provisional.is_some() {
            histories.retain(|entrant, _| graded.iter().any(|each| each.submission.entrant == *entrant));
        }
        Ok(TaskResults { graded, board: Board::new(self.course, task, histories)?, provisional })
    }

    fn examine_all(
        &self,
        task: &Task,
        due: &[Attempt],
        recorded: &[Rival],
        rounds: Rounds,
        journal: &Journal,
        mut examined: impl FnMut(&Attempt, Outcome) -> Result<()>,
    ) -> Result<()> {
        if due.is_empty() {
            return Ok(());
        }
        let (scope, values) = (Scope::grade(task, rounds), Values::new(task, self.seed));
        let named: Vec<_> = due.iter().map(|attempt| (attempt.name.as_str(), &attempt.sources)).collect();
        let subject = |it: &Attempt| format!("{:?} {} {}", it.submission.entrant.group(), it.name, it.source_hash);
        let (mut all, mut kept) = (self.screen(&values, &named, &scope)?, journal.read());
        for (each, attempt) in all.iter_mut().zip(due) {
            each.group = attempt.submission.entrant.group().filter(|_| !attempt.is_spare);
            each.rounds = kept.remove(&subject(attempt)).unwrap_or_default();
        }
        self.take_turns(task, &mut all, recorded, &scope, |at, step| match step {
            Step::Timed(calls) => journal.add(subject(&due[at]), calls),
            Step::Done(outcome) => examined(&due[at], *outcome),
        })
    }

    /// Results on other hardware are kept too, but in the cache.
    fn provisional_results(&self, machine: &str) -> Result<PathBuf> {
        let key = folders::key(&[self.course.root.as_os_str().as_encoded_bytes(), machine.as_bytes()]);
        Ok(folders::cache()?.join(format!("provisional-{}", ledger::FORMAT)).join(key))
    }
}

/// What the ledger holds in place of an emulated outcome.
fn awaiting_gpu(seed: u64) -> Outcome {
    let finding = Finding::new(Kind::Unsupported, "it arrived while the grading machine had no GPU")
        .help("grade again with the GPU");
    Outcome { findings: vec![finding], ..Outcome::bare(Verdict::NotChecked, seed) }
}

/// One record holds a place in the order of arrival, however often the machine fails it after that.
fn keep(ledger: &Ledger, histories: &mut Histories, task: &Task, attempt: &Attempt, record: Record) -> Result<()> {
    let history = histories.entry(attempt.submission.entrant.clone()).or_default();
    if attempt
        .predecessor(history)
        .is_some_and(|last| !last.is_checked() && !record.is_checked() && last.source_hash == record.source_hash)
    {
        return Ok(());
    }
    ledger.append(&task.name, &attempt.submission.entrant, &record)?;
    history.push(record);
    Ok(())
}
