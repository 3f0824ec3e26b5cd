//! Builds submissions and runs their cases side by side, while the values are made. Nothing here is timed.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;

use super::examination::Examination;
use super::{Grader, Named, Scope};
use crate::error::Result;
use crate::events::{Event, Phase};
use crate::judge::{CALLS_IN_A_CASE, Judge, Values};
use crate::machine::capacity;
use crate::machine::lock::Lock;

/// What a context, its libraries and a small case take of a GPU's memory, with room to spare.
const GPU_BYTES_FOR_A_WORKER: u64 = 2 << 30;
/// The driver opens the GPU for one process at a time, so more would only wait.
const MOST_ON_A_GPU: usize = 8;
/// More compilers than this take too much memory to hold the benchmark's values beside them.
const FEW_BUILDS: usize = 4;

impl Grader<'_> {
    /// The examinations are in the order given.
    pub(super) fn screen<'a>(
        &'a self,
        values: &'a Values<'a>,
        submissions: &[Named<'a>],
        scope: &Scope,
    ) -> Result<Vec<Examination<'a>>> {
        (self.observer)(Event::Phase { task: &values.task.name, phase: Phase::Checking, steps: submissions.len() });
        let is_wanted = AtomicBool::new(true);
        let mut all = thread::scope(|threads| {
            threads.spawn(|| self.make_ahead(values, submissions.len(), scope, &is_wanted));
            let all = self.build_and_check(values, submissions, scope);
            is_wanted.store(all.iter().flatten().any(|each| each.passing().is_some()), Ordering::Relaxed);
            all
        })?;
        // No submission answers for another that took the processor or the memory.
        for each in all.iter_mut().filter(|_| submissions.len() > 1) {
            let program = each.prepared.program.as_ref();
            if program.is_ok_and(|program| each.findings.iter().any(|finding| program.could_be_crowded(finding))) {
                each.check_cases(scope)?;
            }
        }
        Ok(all)
    }

    fn make_ahead(&self, values: &Values, builds: usize, scope: &Scope, is_wanted: &AtomicBool) {
        let Ok(_share) = Lock::share_machine(self.observer) else { return };
        // The emulator skips the cases whose values take any time to make.
        if self.card_for(values.task).is_some() {
            return;
        }
        scope.cases.iter().for_each(|case| values.make_ahead(case, CALLS_IN_A_CASE, is_wanted));
        if scope.rounds.least > 0 && builds <= FEW_BUILDS {
            values.make_ahead(&values.task.bench, scope.calls_in_a_round, is_wanted);
        }
    }

    fn build_and_check<'a>(
        &'a self,
        values: &'a Values<'a>,
        submissions: &[Named<'a>],
        scope: &Scope,
    ) -> Result<Vec<Examination<'a>>> {
        let (task, next, (built, waiting)) = (values.task, &AtomicUsize::new(0), mpsc::channel());
        let build = |built: mpsc::Sender<_>| {
            while let Some((at, &(who, sources))) =
                submissions.iter().enumerate().nth(next.fetch_add(1, Ordering::Relaxed))
            {
                (self.observer)(Event::Working(who, "compiling"));
                let _ = built.send((at, self.prepare(task, who, sources, scope)));
            }
        };
        let waiting = Mutex::new(waiting);
        let check = || {
            let arrivals = std::iter::from_fn(|| waiting.lock().unwrap_or_else(PoisonError::into_inner).recv().ok());
            Vec::from_iter(arrivals.map(|(at, prepared)| {
                let mut examination = Examination::new(prepared, Judge::new(values, self.observer));
                let checked = examination.check_cases(scope);
                (self.observer)(Event::StepDone);
                (at, checked.map(|()| examination))
            }))
        };
        let mut all: Vec<_> = thread::scope(|threads| {
            let builders = capacity::cores().min(submissions.len());
            std::iter::repeat_n(built, builders).for_each(|built| drop(threads.spawn(move || build(built))));
            let on_gpu = |bytes: u64| ((bytes / GPU_BYTES_FOR_A_WORKER) as usize).clamp(1, MOST_ON_A_GPU);
            let checkers = self.gpu_memory_for(task).map_or(builders, on_gpu).min(builders);
            let checkers = Vec::from_iter((0..checkers).map(|_| threads.spawn(check)));
            checkers
                .into_iter()
                .flat_map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        all.sort_by_key(|(at, _)| *at);
        all.into_iter().map(|(_, examination)| examination).collect()
    }
}
