//! Builds submissions and runs their cases side by side, while the values are made. Nothing here is timed.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, mpsc};
use std::{iter, panic, thread};

use super::examination::Examination;
use super::{Grader, Named, Scope};
use crate::error::Result;
use crate::events::{Event, Phase};
use crate::gpu;
use crate::judge::{self, CALLS_IN_A_CASE, Judge, Values};
use crate::machine::capacity;
use crate::machine::lock::Lock;
use crate::outcome::Kind;

/// What a submission takes meanwhile, of the host's memory and of the GPU's, with room to spare.
const BYTES_FOR_EACH: u64 = 1 << 30;
/// Two compile while the third's cases wait for the GPU. Each that waits holds memory.
const FOR_TWO_CORES: usize = 3;
/// More compilers than this take too much memory to hold the benchmark's values beside them, unless those are small.
const FEW_BUILDS: usize = 4;

impl Grader<'_> {
    /// The examinations are in the order given.
    pub(super) fn screen<'a>(
        &'a self,
        values: &'a Values<'a>,
        submissions: &[Named<'a>],
        scope: &Scope,
    ) -> Result<Vec<Examination<'a>>> {
        (self.observer)(Event::Phase {
            task: &values.task.name,
            phase: Phase::Checking,
            steps: submissions.len(),
        });
        let _driver = self
            .gpu_memory_for(values.task)
            .and_then(|_| gpu::hold_open());
        let (is_wanted, (done, progress)) = (AtomicBool::new(true), mpsc::channel());
        let mut all = thread::scope(|threads| {
            let until_few_are_left = progress
                .into_iter()
                .take(submissions.len().saturating_sub(FEW_BUILDS));
            threads.spawn(|| self.make_ahead(values, scope, until_few_are_left, &is_wanted));
            let all = self.build_and_check(values, submissions, scope, done);
            is_wanted.store(
                all.iter().flatten().any(|each| each.passing().is_some()),
                Ordering::Relaxed,
            );
            all
        })?;
        if submissions.len() > 1 {
            for (each, &named) in all.iter_mut().zip(submissions) {
                if each.prepared.was_interrupted() {
                    *each = self.build_alone(values, named, scope)?;
                } else {
                    self.check_alone(values, each, scope)?;
                }
            }
        }
        Ok(all)
    }

    fn build_alone<'a>(
        &'a self,
        values: &'a Values<'a>,
        named: Named<'a>,
        scope: &Scope,
    ) -> Result<Examination<'a>> {
        (self.observer)(Event::Working(named.0, "compiling again, alone"));
        let (prepared, standby) = self.prepare(values.task, named, scope);
        let mut examination = Examination::new(prepared, Judge::new(values, self.observer));
        examination.check_cases(scope, standby)?;
        Ok(examination)
    }

    /// No submission answers for another that took the processor or the memory.
    fn check_alone(&self, values: &Values, each: &mut Examination, scope: &Scope) -> Result<()> {
        let Ok(program) = &each.prepared.program else {
            return Ok(());
        };
        let Some(doubted) = each
            .findings
            .iter()
            .find(|it| program.could_be_crowded(it))
            .cloned()
        else {
            return Ok(());
        };
        let case = scope
            .cases
            .iter()
            .find(|case| doubted.case.as_ref() == Some(&case.label));
        if let Some(case) = case.filter(|_| doubted.is_error()) {
            let again = Judge::new(values, self.observer).check(program, &[case], true, None)?;
            if again
                .iter()
                .any(|it| it.is_error() && it.kind == doubted.kind)
            {
                return Ok(());
            }
        }
        each.check_cases(scope, None)?;
        if each.passing().is_some() && !matches!(doubted.kind, Kind::Timeout | Kind::Machine) {
            let finding = doubted.note(
                "this happened while other submissions ran beside it, and not when it ran alone",
            );
            each.findings.push(
                finding.help("unless they took all the memory, look for a race or a value that is never set").warning(),
            );
        }
        Ok(())
    }

    fn make_ahead(
        &self,
        values: &Values,
        scope: &Scope,
        until_few_are_left: impl Iterator,
        is_wanted: &AtomicBool,
    ) {
        let Ok(_share) = Lock::share_machine(self.observer) else {
            return;
        };
        // The emulator skips the cases whose values take any time to make.
        if self.card_for(values.task).is_some() {
            return;
        }
        scope
            .cases
            .iter()
            .for_each(|case| values.make_ahead(case, CALLS_IN_A_CASE, is_wanted));
        if scope.rounds.least > 0 {
            let (bench, calls) = (&values.task.bench, scope.calls_in_a_round);
            if !judge::are_small(bench, calls) {
                until_few_are_left.for_each(drop);
            }
            values.make_ahead(bench, calls, is_wanted);
        }
    }

    fn build_and_check<'a>(
        &'a self,
        values: &'a Values<'a>,
        submissions: &[Named<'a>],
        scope: &Scope,
        done: mpsc::Sender<()>,
    ) -> Result<Vec<Examination<'a>>> {
        let (task, next) = (values.task, AtomicUsize::new(0));
        let (take_core, taken_cores) = mpsc::sync_channel(capacity::cores());
        let taken_cores = Mutex::new(taken_cores);
        let examine = |(at, &named): (usize, &Named<'a>)| {
            // A full channel keeps a further compiler waiting.
            let _ = take_core.send(());
            (self.observer)(Event::Working(named.0, "compiling"));
            let (prepared, standby) = self.prepare(task, named, scope);
            let _ = taken_cores.lock().map(|taken| taken.recv());
            let mut examination = Examination::new(prepared, Judge::new(values, self.observer));
            let checked = examination.check_cases(scope, standby);
            (self.observer)(Event::StepDone);
            let _ = done.send(());
            (at, checked.map(|()| examination))
        };
        let take = || {
            submissions
                .iter()
                .enumerate()
                .nth(next.fetch_add(1, Ordering::Relaxed))
        };
        let memories = [capacity::available_memory(), self.gpu_memory_for(task)]
            .into_iter()
            .flatten();
        let widest = (FOR_TWO_CORES * capacity::cores()).div_ceil(2);
        let width = memories
            .map(|bytes| (bytes / BYTES_FOR_EACH) as usize)
            .fold(widest, usize::min);
        let mut all: Vec<_> = thread::scope(|threads| {
            let start = |_| threads.spawn(|| Vec::from_iter(iter::from_fn(take).map(examine)));
            let started = Vec::from_iter((0..width.max(1).min(submissions.len())).map(start));
            started
                .into_iter()
                .flat_map(|it| {
                    it.join()
                        .unwrap_or_else(|panic| panic::resume_unwind(panic))
                })
                .collect()
        });
        all.sort_by_key(|(at, _)| *at);
        all.into_iter()
            .map(|(_, examination)| examination)
            .collect()
    }
}
