//! One run of `grade`, from choosing a task's ledger to its results.

use std::sync::OnceLock;

use jiff::Timestamp;

use super::ambiguities;
use super::destination::Destination;
use super::due::DuePolicy;
use super::recorder::FreshResults;
use super::results::{ResultCollector, TaskResults};
use super::task_grading::TaskGrading;
use super::task_view::TaskView;
use crate::backend::Backend;
use crate::course::HandIns;
use crate::error::Result;
use crate::events::Event;
use crate::grading::context::Context;
use crate::grading::inventory::{Inventory, TimelineUpdate};
use crate::grading::pipeline::Scope;
use crate::ledger::{Assessor, Ledger, Standings};
use crate::spec::Task;
use crate::timing::Rounds;

/// What the user asks of one run of `grade`.
#[derive(Clone, Copy)]
pub struct GradeOptions<'a> {
    /// When this run began. Work that is not committed arrives then.
    pub started: Timestamp,
    /// How many rounds a submission gets.
    pub rounds: Rounds,
    /// Whether to grade everyone again, and to record that even on other hardware.
    pub retime: bool,
    /// The names to grade again though nothing has changed.
    pub again: &'a [String],
}

/// Grades a course's tasks, one at a time.
pub struct Grader<'a> {
    context: &'a Context<'a>,
    options: GradeOptions<'a>,
    /// Whether every task's ledger can be read, once that has been tried.
    ledger_check: OnceLock<Result<()>>,
}

impl<'a> Grader<'a> {
    /// A grader that has done nothing yet.
    pub fn new(context: &'a Context<'a>, options: GradeOptions<'a>) -> Self {
        Self {
            context,
            options,
            ledger_check: OnceLock::new(),
        }
    }

    /// Notes that `tasks` are to be retimed, so that a run that is killed can be carried on.
    pub fn begin_retime(&self, tasks: &[Task]) -> Result<()> {
        let ledger = Ledger::in_results(&self.context.course.results());
        let started = self.options.started;
        for task in tasks {
            let backend = self.context.preparer.usable_backend(task);
            if self.context.course.emulates(task) || !backend.is_some_and(Backend::is_provisional) {
                ledger.work().begin_retime(&task.name, started)?;
            }
        }
        Ok(())
    }

    /// Examines and records all that is due in `task`.
    pub fn grade<'t>(&self, task: &'t Task) -> Result<TaskResults<'t>> {
        tracing::debug!("grading `{}`", task.name);
        let course = self.context.course;
        let mut destination = Destination::open(self.context, task, self.options.retime)?;
        if destination.provisional.is_none() {
            course.require_baselines(task)?;
        }
        let git = course.hand_ins()?;
        self.require_clear_arrivals(git, task, &destination)?;

        let inventory = Inventory::take(course, task)?;
        destination.update_timelines(&TimelineUpdate::new(&inventory, self.options.started))?;
        let contents = &destination.ledger.contents;
        let entrants = contents.histories.keys();
        let counted = entrants.filter(|entrant| course.counts(entrant));
        course.roster.require_groups(counted)?;

        let retime_began = self.retime_began(task, &destination);
        let assessor = Assessor::new(course, task, contents);
        if destination.provisional.is_none() {
            ambiguities::require_known_moves(course, &contents.histories, &assessor)?;
        }
        let gives_marks = self.is_timed(task) || course.emulates(task);
        let view = TaskView {
            course,
            task,
            inventory,
            assessor,
            gives_marks,
        };

        let fresh = self.examine_all_due(&view, retime_began, &mut destination)?;
        let collector = ResultCollector {
            view: &view,
            fresh,
            is_in_git: git.commit_count() > 0,
            observer: self.context.observer,
        };
        collector.collect(destination)
    }

    fn is_timed(&self, task: &Task) -> bool {
        let backend = self.context.preparer.usable_backend(task);
        backend.is_none_or(Backend::is_timed)
    }

    /// Refuses to record an order of arrival that git leaves in doubt.
    fn require_clear_arrivals(
        &self,
        git: &HandIns,
        task: &Task,
        destination: &Destination,
    ) -> Result<()> {
        let Some(ledger) = destination.ledger_of_arrivals() else {
            if let Some(problem) = git.checkout_problem() {
                (self.context.observer)(Event::Note(&problem.message));
            }
            return Ok(());
        };
        if let Some(problem) = git.checkout_problem() {
            return Err(problem.clone());
        }
        ambiguities::require_settled(git, &task.name, &ledger.contents.histories)
    }

    /// When the retiming of `task` began, if this run starts one or carries one on.
    fn retime_began(&self, task: &Task, destination: &Destination) -> Option<Timestamp> {
        let started = self.options.started;
        match destination.ledger.ledger.work().retime_began(&task.name) {
            Some(began) => {
                if began != started {
                    (self.context.observer)(Event::ResumingRetime(began));
                }
                Some(began)
            }
            None if self.options.retime => Some(started),
            None => None,
        }
    }

    /// Examines the latest versions, and then earlier ones until every first pass is known.
    fn examine_all_due(
        &self,
        view: &TaskView,
        retime_began: Option<Timestamp>,
        destination: &mut Destination,
    ) -> Result<FreshResults> {
        let task = view.task;
        let hardware = destination.hardware.clone();
        let spec_hash = view.assessor.spec_hash();
        let setting = format!("{spec_hash} {hardware} {retime_began:?}");
        let work_folder = destination.ledger.ledger.work();
        let journal = work_folder.journal(&task.name, setting)?;

        let rounds = if self.is_timed(task) {
            self.options.rounds
        } else {
            // A dry run gives the same answer every time.
            Rounds::exactly(1)
        };
        let scope = Scope::grade(task, rounds);
        let mut grading = TaskGrading {
            view,
            policy: DuePolicy {
                hardware: if view.course.emulates(task) {
                    None
                } else {
                    Some(&hardware)
                },
                retime_began,
                again: self.options.again,
            },
            pipeline: self.context.pipeline(task, &scope),
            journal: &journal,
            destination,
            fresh: FreshResults::default(),
        };

        let mut attempts = grading.latest_attempts();
        if attempts.is_empty() {
            attempts = grading.earlier_attempts();
        }
        while !attempts.is_empty() {
            self.require_readable_ledger()?;
            grading.examine(attempts)?;
            attempts = grading.earlier_attempts();
        }

        journal.end()?;
        Ok(grading.fresh)
    }

    /// A damaged file of another task's should stop the run now, and not after an hour's work.
    fn require_readable_ledger(&self) -> Result<()> {
        let course = self.context.course;
        let read_all = || Standings::read(course, &course.scored_task_list()?.sound).map(drop);
        self.ledger_check.get_or_init(read_all).clone()
    }
}
