//! Grades what has changed in one task, and records it.

use jiff::Timestamp;
use rayon::prelude::*;

use super::attempts::Attempt;
use super::destination::{Book, Provisional};
use super::turns::Step;
use super::{Grader, Scope};
use crate::course::Submission;
use crate::course::past::Past;
use crate::error::Result;
use crate::events::Event;
use crate::ledger::{self, Board, Journal, Ledger, Record};
use crate::outcome::Outcome;
use crate::spec::Task;
use crate::timing::{Interval, Rounds};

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

impl Grader<'_> {
    /// Notes that these tasks are to be retimed, so that a run that is killed can be carried on.
    pub fn begin_retime(&self, tasks: &[Task], now: Timestamp) -> Result<()> {
        let ledger = Ledger::in_results(&self.course.results());
        tasks.iter().filter(|task| self.card_for(task).is_none()).try_for_each(|it| ledger.begin_retime(&it.name, now))
    }

    pub fn grade<'t>(&self, task: &'t Task, options: GradeOptions) -> Result<TaskResults<'t>> {
        let (mut destination, spec_hash) = (self.destination(task, options.retime)?, self.course.spec_hash(task));
        let (book, hardware) = (&destination.book, destination.book.hardware.clone());
        let retime = book.ledger.retime_began(&task.name).or(options.retime.then_some(options.started));
        if let Some(began) = retime.filter(|began| *began != options.started) {
            (self.observer)(Event::ResumingRetime(began));
        }
        let journal = book.ledger.journal(&task.name, format!("{spec_hash} {hardware} {retime:?}"));
        let (mut graded, due) = self.sort_out(task, book, (&journal, options.started), |attempt, last| {
            (&last.source_hash, &last.spec_hash, &last.hardware) == (&attempt.source_hash, &spec_hash, &hardware)
                && last.is_checked()
                && retime.is_none_or(|began| last.graded >= began)
                && !options.again.contains(&attempt.name)
        })?;

        let mut fresh = Vec::new();
        self.examine_all(task, &due, &graded, options.rounds, &journal, |attempt, outcome| {
            if !attempt.is_spare {
                fresh.push(Graded { submission: attempt.submission.clone(), outcome: outcome.clone(), fresh: true });
            }
            let record = Record {
                format: ledger::FORMAT,
                arrival: attempt.arrival,
                graded: Timestamp::now(),
                commit: attempt.commit.clone(),
                source_hash: attempt.source_hash.clone(),
                spec_hash: spec_hash.clone(),
                hardware: hardware.clone(),
                imported: None,
                outcome,
            };
            destination.record(task, attempt, record)
        })?;
        journal.end()?;

        graded.extend(fresh);
        graded.sort_by(|a, b| a.submission.entrant.cmp(&b.submission.entrant));
        let (mut histories, provisional) = (destination.book.histories, destination.provisional);
        if provisional.is_some() {
            histories.retain(|entrant, _| graded.iter().any(|each| each.submission.entrant == *entrant));
        }
        Ok(TaskResults { graded, board: Board::new(self.course, task, histories)?, provisional })
    }

    /// Those whose last record `stands`, and then those that are due, in order of arrival.
    fn sort_out<'t>(
        &self,
        task: &'t Task,
        book: &Book,
        arrivals: (&Journal, Timestamp),
        stands: impl Fn(&Attempt, &Record) -> bool,
    ) -> Result<(Vec<Graded>, Vec<Attempt<'t>>)> {
        let past = Past::new(self.course, task);
        let attempts = self.course.submissions(task)?.into_par_iter().map(|submission| {
            let history = book.histories.get(&submission.entrant).map_or(&[][..], Vec::as_slice);
            self.attempts(task, submission, history, &past, arrivals)
        });
        let (mut graded, mut due) = (Vec::new(), Vec::new());
        for attempt in attempts.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            match book.last_before(&attempt).filter(|last| stands(&attempt, last)) {
                Some(_) if attempt.is_spare => {}
                Some(last) => {
                    graded.push(Graded { submission: attempt.submission, outcome: last.outcome.clone(), fresh: false });
                }
                None => due.push(attempt),
            }
        }
        due.sort_by_key(|attempt| (attempt.arrival.order(), attempt.submission.entrant.clone()));
        Ok((graded, due))
    }

    fn examine_all(
        &self,
        task: &Task,
        due: &[Attempt],
        standing: &[Graded],
        rounds: Rounds,
        journal: &Journal,
        mut examined: impl FnMut(&Attempt, Outcome) -> Result<()>,
    ) -> Result<()> {
        if due.is_empty() {
            return Ok(());
        }
        journal.add_arrivals(due.iter().map(|attempt| (attempt.subject(), attempt.arrival.seen)))?;
        // A dry run gives the same answer every time.
        let scope = Scope::grade(task, if self.card_for(task).is_some() { Rounds::exactly(1) } else { rounds });
        let named: Vec<_> = due.iter().map(|attempt| (attempt.name.as_str(), &attempt.sources)).collect();
        let values = self.values(task);
        let mut all = self.screen(&values, &named, &scope)?;
        for (each, attempt) in all.iter_mut().zip(due) {
            each.group = attempt.submission.entrant.group().filter(|_| !attempt.is_spare);
            each.resume(journal.rounds(&attempt.subject()), &scope);
        }
        let present = standing.iter().filter(|each| !self.course.roster.has_withdrawn(&each.submission.entrant));
        let recorded = present.filter_map(|it| it.submission.entrant.group().zip(Interval::of(&it.outcome.samples)));
        self.take_turns(task, &mut all, &Vec::from_iter(recorded), &scope, |at, step| match step {
            Step::Timed(calls) => journal.add_round(due[at].subject(), calls),
            Step::Done(outcome) => examined(&due[at], *outcome),
        })
    }
}
