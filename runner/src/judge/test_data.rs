//! The cache of test data.
//!
//! Each case's inputs and expected outputs are made once, for all the submissions to a task. Small
//! ones also pass to the next task, if it poses the same problem.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::largest_arrays::largest_arrays;
use super::reference_time;
use crate::answer::{
    self, Assurance, CallData, InputMaker, NoPrograms, PassingShortcut, ProgramRunner, SmallCase,
    StaffError,
};
use crate::error::{Blame, Error, Result};
use crate::events::{Event, Observer};
use crate::formula::Plan;
use crate::machine::capacity;
use crate::machine::lock::Lock;
use crate::spec::{Case, Task};
use crate::timing::CALLS_IN_A_ROUND;

/// The number of calls that each case gets. The second, on new values, shows state that is kept.
pub const CALLS_IN_A_CASE: usize = 2;

/// Where memory is short, a warm-up's inputs are not kept if they take at least this many bytes.
const LARGE_INPUT_BYTES: u64 = 512 << 20;

/// Test data of up to this many bytes passes to the next task.
const SMALL_TEST_DATA_BYTES: u64 = 3 << 29;

/// A checker holds a call's arrays beside a worker, and the runner a copy on its way between them.
const COPIES_BESIDE_PROGRAM: u64 = 3;

/// Test data that has been made with one seed.
#[derive(Default)]
pub struct TestDataCache(Mutex<HashMap<TestDataKey, CachedCalls>>);

#[derive(PartialEq, Eq, Hash)]
struct TestDataKey {
    /// The case's [`Case::problem`].
    problem: String,
    calls: usize,
}

/// It is locked while the data is made, so that a second thread waits and does not make it too.
type CachedCalls = Arc<Mutex<Option<Arc<[CallData]>>>>;

/// The test data of one task, which is made when it is first asked for.
pub struct TestData<'a> {
    task: &'a Task,
    seed: u64,
    /// The cache for small data, which outlasts the task.
    shared: &'a TestDataCache,
    /// The cache for large data, which ends with the task.
    own: TestDataCache,
    programs: Box<dyn ProgramRunner + 'a>,
    /// The first fault of the spec that was met while data was made ahead.
    fault_ahead: OnceLock<Error>,
    observer: Observer<'a>,
}

impl<'a> TestData<'a> {
    /// `cache` holds what earlier tasks made with the same seed. Whatever `task` has no use for is
    /// dropped from it.
    pub fn new(
        task: &'a Task,
        seed: u64,
        cache: &'a TestDataCache,
        observer: Observer<'a>,
    ) -> Self {
        cache.keep_only_for(task);
        Self {
            task,
            seed,
            shared: cache,
            own: TestDataCache::default(),
            programs: Box::new(NoPrograms),
            fault_ahead: OnceLock::new(),
            observer,
        }
    }

    /// The same data, for a task whose generator, reference and checker `programs` runs.
    pub fn with_programs(mut self, programs: impl ProgramRunner + 'a) -> Self {
        self.programs = Box::new(programs);
        self
    }

    /// The task that this data is for.
    pub fn task(&self) -> &'a Task {
        self.task
    }

    /// Makes the data for `calls` calls of `case` before anyone needs it, and gives up once
    /// `is_wanted` turns false.
    pub fn make_ahead(&self, case: &Case, calls: usize, is_wanted: &AtomicBool) {
        if let Err(error) = self.cached_or_made(case, calls, is_wanted) {
            // The error comes again to whoever asks for the data.
            tracing::debug!(
                "cannot make the test data of `{}` ahead: {error}",
                case.label
            );
            if error.blame == Blame::Caller {
                self.fault_ahead.get_or_init(|| error);
            }
        }
    }

    /// Frees the data of `case`, to make room for another's. It is made again if it is needed.
    pub fn release(&self, case: &Case) {
        for cache in [self.shared, &self.own] {
            lock(&cache.0).retain(|key, _| key.problem != case.problem);
        }
    }

    /// Fails if the spec's own fault kept any data from being made ahead.
    pub fn require_no_fault_ahead(&self) -> Result<()> {
        match self.fault_ahead.get() {
            Some(fault) => Err(fault.clone()),
            None => Ok(()),
        }
    }

    /// Builds and loads the task's generator, reference and checker, unless that has been done.
    pub fn prepare_programs(&self) -> Result<()> {
        let case = &self.task.bench;
        for program in case.programs.iter() {
            let _share = Lock::share_machine(self.observer)?;
            let prepared = self.programs.prepare(program, case);
            prepared.map_err(|error| self.error(error))?;
        }
        Ok(())
    }

    /// The answers that take no work and still pass `case`. The data for this is not cached.
    pub fn passing_shortcuts(&self, case: &Case) -> Result<Vec<PassingShortcut>> {
        /// One call's data is held beside that of the call before.
        const CALLS_HELD: usize = 2;
        require_memory(self.task, case, CALLS_HELD)?;
        answer::passing_shortcuts(self.task, case, self.seed, self.programs())
            .map_err(|error| self.error(error))
    }

    /// The small `case` with round inputs, and the reference's answer to them.
    pub fn worked_example(&self, case: Case) -> Result<SmallCase> {
        reference_time::require_feasible(self.task, [&case])?;
        answer::worked_example(self.task, case, self.programs()).map_err(|error| self.error(error))
    }

    /// The data of a dry run of `case`.
    pub(super) fn dry(&self, case: &Case) -> Result<CallData> {
        CallData::dry(self.maker(case, 0)).map_err(|error| self.error(error))
    }

    pub(super) fn programs(&self) -> &dyn ProgramRunner {
        self.programs.as_ref()
    }

    pub(super) fn seed(&self) -> u64 {
        self.seed
    }

    /// Where the events of the work on this task go.
    pub(super) fn observer(&self) -> Observer<'a> {
        self.observer
    }

    /// Tells the observer that the submission called `name` has started on `step`.
    pub(super) fn announce(&self, name: &str, step: &str) {
        (self.observer)(Event::Working(name, step));
    }

    /// The data for `calls` calls of `case`. The caller must hold a share of the machine.
    pub(super) fn get(&self, case: &Case, calls: usize) -> Result<Arc<[CallData]>> {
        self.cached_or_made(case, calls, &AtomicBool::new(true))
    }

    /// Data that starts with the first call of `case`. That of a timed round serves if it is there.
    /// The caller must hold a share of the machine.
    pub(super) fn get_first(&self, case: &Case) -> Result<Arc<[CallData]>> {
        let calls_asked_for = |cache: &TestDataCache| {
            let entries = lock(&cache.0);
            let keys = entries.keys().filter(|key| key.problem == case.problem);
            keys.map(|key| key.calls).max()
        };
        let calls = calls_asked_for(self.shared).max(calls_asked_for(&self.own));
        self.get(case, calls.unwrap_or(1))
    }

    /// The data for `calls` calls of `case`, for a caller that holds no lock on the machine.
    pub(super) fn get_sharing_machine(&self, case: &Case, calls: usize) -> Result<Arc<[CallData]>> {
        let _share = Lock::share_machine(self.observer)?;
        self.get(case, calls)
    }

    /// It returns fewer calls than were asked for if `is_wanted` turns false meanwhile.
    fn cached_or_made(
        &self,
        case: &Case,
        calls: usize,
        is_wanted: &AtomicBool,
    ) -> Result<Arc<[CallData]>> {
        let label = &case.label;
        let cache = if memory_for(case, calls) <= SMALL_TEST_DATA_BYTES {
            self.shared
        } else {
            &self.own
        };
        let entry = cache.entry(case, calls);
        let mut entry = lock(&entry);
        if let Some(cached) = &*entry {
            tracing::debug!("test data for {calls} calls of `{label}`: cache hit");
            return Ok(cached.clone());
        }

        tracing::debug!("test data for {calls} calls of `{label}`: cache miss, not yet made");
        require_memory(self.task, case, calls)?;
        let make = || self.make(case, calls, is_wanted);
        let made = reference_time::with_progress(case, calls, self.observer, make)?;
        if made.len() == calls {
            *entry = Some(made.clone());
        } else {
            tracing::debug!("test data of `{label}`: no longer wanted, so it is not cached");
        }
        Ok(made)
    }

    fn make(&self, case: &Case, calls: usize, is_wanted: &AtomicBool) -> Result<Arc<[CallData]>> {
        let mut made = Vec::new();
        for call in 0..calls {
            if !is_wanted.load(Ordering::Relaxed) {
                break;
            }
            let assurance = if call == 0 {
                Assurance::IfQuick
            } else {
                Assurance::Basic
            };
            let data = CallData::new(self.maker(case, call), assurance);
            let mut data = data.map_err(|error| self.error(error))?;
            if call == 0 && forgotten_bytes(case, calls) > 0 && !is_easily_held(case, calls) {
                tracing::debug!(
                    "test data of `{}`: the warm-up's inputs are too large to keep, so they are \
                     drawn again for each worker",
                    case.label
                );
                data.forget_inputs();
            }
            made.push(data);
        }
        Ok(made.into())
    }

    fn maker<'m>(&'m self, case: &'m Case, call: usize) -> InputMaker<'m> {
        InputMaker {
            case,
            seed: self.seed,
            call,
            programs: self.programs(),
        }
    }

    fn error(&self, error: StaffError) -> Error {
        error.into_error(&self.task.document)
    }
}

impl TestDataCache {
    fn entry(&self, case: &Case, calls: usize) -> CachedCalls {
        let key = TestDataKey {
            problem: case.problem.clone(),
            calls,
        };
        lock(&self.0).entry(key).or_default().clone()
    }

    fn keep_only_for(&self, task: &Task) {
        let mut entries = lock(&self.0);
        let before = entries.len();
        entries.retain(|key, _| task.graded_cases().any(|case| case.problem == key.problem));
        if before > 0 {
            tracing::debug!(
                "test data: {} of {before} cached entries are of use to `{}`, and the rest go",
                entries.len(),
                task.name
            );
        }
    }
}

/// A thread that panicked has left no half-made data behind, so its lock can be taken over.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The most bytes of memory that making and using the data for `calls` calls of `case` takes.
pub fn memory_for(case: &Case, calls: usize) -> u64 {
    let one_call = CallData::bytes(case);
    let kept = one_call * calls as u64 - forgotten_bytes(case, calls);
    // A formula's scratch arrays are gone before a worker or a program holds one call's arrays.
    let scratch = case.plans().map(Plan::bytes).max().unwrap_or(0);
    let copies = if case.programs.is_empty() {
        1
    } else {
        COPIES_BESIDE_PROGRAM
    };
    kept + scratch.saturating_sub(one_call).max(copies * one_call)
}

/// Refuses a case whose data for `calls` calls this machine cannot hold, and says what is large.
pub fn require_memory(task: &Task, case: &Case, calls: usize) -> Result<()> {
    let purpose = format!("the case `{}`", case.label);
    capacity::require_memory(memory_for(case, calls), &purpose).map_err(|mut error| {
        error.message += &format!("; {}", largest_arrays(case, &task.document));
        error
    })
}

/// Whether the data for `calls` calls of `case` can be held while compilers run on all cores.
pub fn is_easily_held(case: &Case, calls: usize) -> bool {
    capacity::is_easily_spared(memory_for(case, calls))
}

/// The bytes of a warm-up's inputs, if they are drawn again for each worker and not kept. That
/// trades a little time for their memory.
fn forgotten_bytes(case: &Case, calls: usize) -> u64 {
    let bytes = CallData::drawn_bytes(case);
    if calls == CALLS_IN_A_ROUND && bytes >= LARGE_INPUT_BYTES {
        bytes
    } else {
        0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::answer::testing::{SCALE, task};

    fn first_case(task: &Task, cache: &TestDataCache) -> Arc<[CallData]> {
        let data = TestData::new(task, 1, cache, &|_| {});
        data.get(&task.cases[0], CALLS_IN_A_CASE).unwrap()
    }

    #[test]
    fn data_passes_only_to_the_next_task_that_poses_the_same_problem() {
        let cache = TestDataCache::default();
        let first = first_case(&task(SCALE), &cache);
        assert!(Arc::ptr_eq(&first, &first_case(&task(SCALE), &cache)));

        let other = task(&SCALE.replace("2 * x[i]", "3 * x[i]"));
        assert!(!Arc::ptr_eq(&first, &first_case(&other, &cache)));
        assert!(!Arc::ptr_eq(&first, &first_case(&task(SCALE), &cache)));
    }

    #[test]
    fn data_that_was_given_up_is_made_whole_when_it_is_needed() {
        let task = task(SCALE);
        let cache = TestDataCache::default();
        let data = TestData::new(&task, 1, &cache, &|_| {});
        data.make_ahead(&task.bench, 3, &AtomicBool::new(false));
        assert_eq!(data.get(&task.bench, 3).unwrap().len(), 3);
    }
}
