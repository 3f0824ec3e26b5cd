//! Grades what has changed in one task, and records it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rayon::prelude::*;

use super::attempts::{Attempt, Demands, Examined, Purpose};
use super::destination::{Book, Provisional};
use super::inventory::{Inventory, take_snapshot};
use super::questions::require_answers;
use super::turns::Step;
use super::{Grader, Scope};
use crate::build::Origin;
use crate::course::{Entrant, Submission, unknown_move};
use crate::error::Result;
use crate::events::Event;
use crate::judge::Values;
use crate::ledger::{
    self, Assessment, Assessor, Board, Detail, Journal, JournalKey, Ledger, Record, Standings,
    Version, successors,
};
use crate::outcome::{Finding, Kind, Outcome, Verdict};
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
    /// Why versions other than those that stand could not be checked.
    pub hindrances: Vec<Finding>,
    /// Students whose result stands though their folder is gone.
    pub without_folder: Vec<Entrant>,
    /// Why nothing was recorded.
    pub provisional: Option<Provisional>,
}

/// One task's grading, under way.
struct Grading<'a, 't> {
    grader: &'a Grader<'a>,
    task: &'t Task,
    inventory: Inventory<'a, 't>,
    book: Book,
    terms: Assessor<'a>,
    journal: Journal,
    scope: Scope<'a>,
    /// A run on the emulator ranks nobody, so it needs only what is on disk or stood at the deadline.
    is_emulated: bool,
    is_in_git: bool,
    examined: Examined,
    /// What this run has found for the versions that stand.
    fresh: BTreeMap<Entrant, Outcome>,
    hindrances: Vec<Finding>,
}

impl Grader<'_> {
    /// Notes that these tasks are to be retimed, so that a run that is killed can be carried on.
    pub fn begin_retime(&self, tasks: &[Task], now: Timestamp) -> Result<()> {
        let ledger = Ledger::in_results(&self.course.results());
        tasks
            .iter()
            .filter(|task| self.card_for(task).is_none())
            .try_for_each(|it| ledger.work().begin_retime(&it.name, now))
    }

    /// A damaged file of another task's should stop the run now, and not after an hour's work.
    fn require_sound_ledger(&self) -> Result<()> {
        self.ledger
            .get_or_init(|| Standings::read(self.course, &self.course.set_tasks()?).map(drop))
            .clone()
    }

    fn require_known_moves(&self, book: &Book, terms: &Assessor) -> Result<()> {
        let histories = book.contents.histories.iter();
        let in_class = histories.filter(|(it, history)| {
            self.course.counts(it) && !terms.assess(it, history).is_empty()
        });
        match successors::find(in_class, &self.course.roster) {
            Some(it) => Err(unknown_move(it.from, it.to)),
            None => Ok(()),
        }
    }

    pub fn grade<'t>(&self, task: &'t Task, options: GradeOptions) -> Result<TaskResults<'t>> {
        let mut destination = self.destination(task, options.retime)?;
        let git = self.course.hand_ins()?;
        match (git.flaw(), destination.book_of_arrivals()) {
            (Some(flaw), Some(_)) => return Err(flaw.clone()),
            (Some(flaw), None) => (self.observer)(Event::Note(&flaw.message)),
            (None, Some(book)) => require_answers(git, &task.name, &book.contents.histories)?,
            (None, None) => {}
        }
        let inventory = Inventory::take(self.course, task)?;
        destination.note_arrivals(&inventory, options.started)?;
        let book = destination.book;
        self.course.roster.require_groups(
            book.contents
                .histories
                .keys()
                .filter(|it| self.course.counts(it)),
        )?;

        let hardware = book.hardware.clone();
        let retime = book
            .ledger
            .work()
            .retime_began(&task.name)
            .or(options.retime.then_some(options.started));
        if let Some(began) = retime.filter(|began| *began != options.started) {
            (self.observer)(Event::ResumingRetime(began));
        }
        let terms = Assessor::new(self.course, task, &book.contents);
        if destination.provisional.is_none() {
            self.require_known_moves(&book, &terms)?;
        }
        let is_emulated = self.card_for(task).is_some();
        let mut grading = Grading {
            grader: self,
            task,
            inventory,
            journal: book.ledger.work().journal(
                &task.name,
                format!("{} {hardware} {retime:?}", terms.spec_hash()),
            )?,
            book,
            terms,
            // A dry run gives the same answer every time.
            scope: Scope::grade(
                task,
                if is_emulated {
                    Rounds::exactly(1)
                } else {
                    options.rounds
                },
            ),
            is_emulated,
            is_in_git: git.commit_count() > 0,
            examined: Examined::new(),
            fresh: BTreeMap::new(),
            hindrances: Vec::new(),
        };
        grading.run(&Demands {
            hardware: &hardware,
            retime,
            again: options.again,
        })?;
        grading.results(destination.provisional)
    }
}

impl<'t> Grading<'_, 't> {
    fn run(&mut self, demands: &Demands) -> Result<()> {
        let values = self.grader.values(self.task);
        let latest = self
            .assessments()
            .flat_map(|(entrant, it)| demands.latest(entrant, &it));
        let latest = Vec::from_iter(latest.filter(|attempt| self.is_graded(&attempt.entrant)));
        self.examine(&values, latest)?;
        while !self.is_emulated {
            // A student who has withdrawn hands on no Rank, so theirs is needed too.
            let next =
                |(entrant, assessment)| demands.earlier(entrant, &assessment, &self.examined);
            let earlier = Vec::from_iter(self.assessments().filter_map(next));
            if earlier.is_empty() {
                break;
            }
            self.examine(&values, earlier)?;
        }
        Ok(())
    }

    fn assessments(&self) -> impl Iterator<Item = (&Entrant, Assessment<'_>)> {
        let counted = self
            .book
            .contents
            .histories
            .iter()
            .filter(|(entrant, _)| self.grader.course.counts(entrant));
        counted.map(|(entrant, history)| (entrant, self.terms.assess(entrant, history)))
    }

    fn is_graded(&self, entrant: &Entrant) -> bool {
        let needs_folder = self.is_emulated || entrant.group().is_none();
        !self.grader.course.roster.has_withdrawn(entrant)
            && (!needs_folder || self.inventory.is_on_disk(entrant))
    }

    /// The outcomes are recorded as they come.
    fn examine(&mut self, values: &Values, mut attempts: Vec<Attempt>) -> Result<()> {
        if attempts.is_empty() {
            return Ok(());
        }
        self.grader.require_sound_ledger()?;
        attempts.sort_by_key(|attempt| attempt.version.order);
        let Book {
            contents, ledger, ..
        } = &self.book;
        let collect = |Attempt {
                           entrant, version, ..
                       }: &Attempt| {
            let versions = &contents.histories[entrant].versions;
            Ok(self
                .inventory
                .sources(entrant, versions, &version.source_hash, ledger)?
                .sources)
        };
        let sources: Vec<_> = attempts.par_iter().map(collect).collect::<Result<_>>()?;
        let snapshots = ledger.work().snapshots(&self.task.name)?;
        let names = Vec::from_iter(attempts.iter().map(|attempt| attempt.entrant.name()));
        let named = Vec::from_iter(names.iter().map(String::as_str).zip(&sources));
        let mut all = self.grader.screen(values, &named, &self.scope)?;
        let subject = |attempt: &Attempt| JournalKey::new(&attempt.entrant, &attempt.version);
        for (each, attempt) in all.iter_mut().zip(&attempts) {
            if attempt.purpose == Purpose::Standing {
                each.group = attempt.entrant.group();
            }
            each.resume(self.journal.earlier_rounds(&subject(attempt)), &self.scope);
        }

        let rivals = self.recorded_times(&attempts);
        let rivals = Vec::from_iter(
            rivals
                .iter()
                .map(|(group, interval)| (group.as_str(), *interval)),
        );
        self.grader
            .take_turns(self.task, &mut all, &rivals, &self.scope, |at, step| {
                let Attempt {
                    entrant,
                    version,
                    purpose,
                } = &attempts[at];
                let outcome = match step {
                    Step::Timed(calls) => {
                        return self.journal.add_round(subject(&attempts[at]), calls);
                    }
                    Step::Done(outcome) => {
                        publishable(*outcome, &self.inventory.submission(entrant))
                    }
                };
                // A later spec must be able to check them again, even if the history is rewritten meanwhile.
                if let (Some(_), Ok(sources)) = (entrant.group(), &sources[at]) {
                    take_snapshot(sources, &snapshots.join(&version.source_hash))?;
                }
                self.examined
                    .insert((entrant.clone(), version.source_hash.clone()));
                if *purpose == Purpose::Standing {
                    self.fresh.insert(entrant.clone(), outcome.clone());
                } else if outcome.verdict == Verdict::NotChecked {
                    self.hindrances.extend(outcome.findings.first().cloned());
                }
                let record = Record {
                    format: ledger::FORMAT,
                    arrival: version.arrival(),
                    graded: Timestamp::now(),
                    commit: version.commit.clone(),
                    source_hash: version.source_hash.clone(),
                    spec_hash: self.terms.spec_hash().into(),
                    hardware: self.book.hardware.clone(),
                    imported: None,
                    outcome: crate::report::stored::store_outcome(&outcome),
                };
                self.book.add(self.task, entrant, record)
            })
    }

    /// Those that stand from earlier, each with its group.
    fn recorded_times(&self, due: &[Attempt]) -> Vec<(String, Interval)> {
        let due: BTreeMap<_, _> = due
            .iter()
            .map(|attempt| (&attempt.entrant, attempt.purpose))
            .collect();
        let stands = |entrant: &Entrant| {
            self.is_graded(entrant) && due.get(entrant) != Some(&Purpose::Standing)
        };
        let time = |(entrant, assessment): (&Entrant, Assessment)| {
            let record = assessment.current_result(assessment.standing_version()?)?;
            Some((
                entrant.group()?.into(),
                Interval::of(&record.outcome.samples)?,
            ))
        };
        self.assessments()
            .filter(|(entrant, _)| stands(entrant))
            .filter_map(time)
            .collect()
    }

    /// What the instructor would not expect of the version that is shown.
    fn oddity(&self, version: &Version, assessment: &Assessment) -> Option<&'static str> {
        if version.lost && assessment.is_pending() {
            Some("cannot be checked again, since its sources are gone; an override can settle it")
        } else if self.is_in_git
            && version.commit.is_none()
            && assessment.standing_version().is_none()
        {
            Some(
                "is late because it is not committed here, and so arrived when `grade` first saw it",
            )
        } else {
            None
        }
    }

    fn results(self, provisional: Option<Provisional>) -> Result<TaskResults<'t>> {
        let mut graded = Vec::new();
        let mut without_folder = Vec::new();
        for (entrant, assessment) in self
            .assessments()
            .filter(|(entrant, it)| self.is_graded(entrant) && !it.is_empty())
        {
            if !self.inventory.is_on_disk(entrant) {
                without_folder.push(entrant.clone());
            }
            if assessment
                .standing_version()
                .and(assessment.latest_late_version())
                .is_some()
            {
                (self.grader.observer)(Event::Late {
                    task: &self.task.name,
                    student: &entrant.name(),
                });
            }
            let fresh = self.fresh.get(entrant);
            let version = assessment
                .standing_version()
                .or(assessment.latest_late_version());
            let recorded = version.and_then(|version| assessment.current_result(version));
            if let Some(outcome) = fresh.or(recorded.map(|record| &*record.outcome)) {
                let submission = self.inventory.submission(entrant);
                let outcome = publishable(outcome.clone(), &submission);
                graded.push(Graded {
                    submission,
                    outcome,
                    fresh: fresh.is_some(),
                });
            }
            if let Some(reason) = version.and_then(|version| self.oddity(version, &assessment)) {
                (self.grader.observer)(Event::Note(&format!(
                    "`{}`'s `{}` {reason}",
                    entrant.name(),
                    self.task.name
                )));
            }
        }
        self.journal.end()?;
        let mut contents = self.book.contents;
        if provisional.is_some() {
            contents.histories.retain(|entrant, _| {
                graded
                    .binary_search_by(|each| each.submission.entrant.cmp(entrant))
                    .is_ok()
            });
        }
        let board = Board::new(self.grader.course, self.task, contents, Detail::Marks)?;
        // Only now is it known which later versions pass, and so whether a Rank depends on the answer.
        if let (Some(doubt), None) = (board.undecided_ranks.first(), &provisional) {
            return Err(doubt.error(&self.task.name));
        }
        Ok(TaskResults {
            graded,
            board,
            hindrances: self.hindrances,
            without_folder,
            provisional,
        })
    }
}

/// The ledger and the log of `grade` are published, and a finding may quote the instructor's own source.
fn publishable(mut outcome: Outcome, submission: &Submission) -> Outcome {
    if submission.entrant.group().is_none() && !matches!(submission.origin, Origin::BuiltIn(_)) {
        outcome.findings = outcome.findings.iter().map(without_source_text).collect();
    }
    outcome
}

fn without_source_text(finding: &Finding) -> Finding {
    let bare = Finding {
        severity: finding.severity,
        case: finding.case.clone(),
        ..Finding::new(finding.kind, "")
    };
    match finding.kind {
        Kind::Machine | Kind::Unsupported => Finding {
            message: finding.message.clone(),
            help: finding.help.clone(),
            ..bare
        },
        _ => Finding {
            message: "this is the course's own source, so the details are left out".into(),
            ..bare
        }
        .help("run `runner check` on it to see them"),
    }
}
