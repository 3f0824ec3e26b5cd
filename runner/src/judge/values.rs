//! Makes each case's values once, for all the submissions to a task, and to the next task if it poses the same problem.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::data::CallData;
use super::{Judge, reference_time};
use crate::error::Result;
use crate::events::Observer;
use crate::machine::capacity;
use crate::machine::lock::Lock;
use crate::spec::{Case, Task};
use crate::timing::CALLS_IN_A_ROUND;

const LARGE_INPUTS: u64 = 512 << 20;
/// So much can be held while compilers run on all cores.
const SMALL_VALUES: u64 = 3 << 29;

/// Locked while they are made, so that a second caller waits for them.
type Shelf = Arc<Mutex<Option<Arc<[CallData]>>>>;

/// By the case's problem and the number of calls.
#[derive(Default)]
pub struct Shelves(Mutex<HashMap<(String, usize), Shelf>>);

pub struct Values<'a> {
    pub task: &'a Task,
    pub seed: u64,
    /// These outlast the task.
    small: &'a Shelves,
    large: Shelves,
    observer: Observer<'a>,
}

/// Refuses a case whose values for `calls` calls this machine cannot hold.
pub fn require_memory(case: &Case, calls: usize) -> Result<()> {
    capacity::require_memory(
        memory_for(case, calls),
        &format!("the case `{}`", case.label),
    )
}

pub fn are_small(case: &Case, calls: usize) -> bool {
    memory_for(case, calls) <= SMALL_VALUES
}

pub fn memory_for(case: &Case, calls: usize) -> u64 {
    let kept = CallData::bytes(case);
    // The reference's scratch arrays are gone before a worker holds one call's arrays.
    kept * calls as u64 - forgotten_bytes(case, calls) + (case.plan.bytes() - kept).max(kept)
}

/// The large inputs of a round's warm-up are drawn again for each worker, which trades a little time for their memory.
fn forgotten_bytes(case: &Case, calls: usize) -> u64 {
    let bytes = case.inputs.iter().map(|input| input.array.bytes()).sum();
    if calls == CALLS_IN_A_ROUND && bytes >= LARGE_INPUTS {
        bytes
    } else {
        0
    }
}

impl Shelves {
    fn lock(&self) -> MutexGuard<'_, HashMap<(String, usize), Shelf>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<'a> Values<'a> {
    /// `small` holds what earlier tasks made with this seed. What this one has no use for is cleared.
    pub fn new(task: &'a Task, seed: u64, small: &'a Shelves, observer: Observer<'a>) -> Self {
        small
            .lock()
            .retain(|(problem, _), _| task.all_cases().any(|case| case.problem == *problem));
        Self {
            task,
            seed,
            small,
            large: Shelves::default(),
            observer,
        }
    }

    pub(super) fn of(&self, case: &Case, calls: usize) -> Result<Arc<[CallData]>> {
        self.make(case, calls, &AtomicBool::new(true))
    }

    /// Gives up once they are not wanted. An error comes again to whoever asks for them.
    pub fn make_ahead(&self, case: &Case, calls: usize, is_wanted: &AtomicBool) {
        let _ = self.make(case, calls, is_wanted);
    }

    fn make(&self, case: &Case, calls: usize, is_wanted: &AtomicBool) -> Result<Arc<[CallData]>> {
        let shelves = if are_small(case, calls) {
            self.small
        } else {
            &self.large
        };
        let shelf = shelves
            .lock()
            .entry((case.problem.clone(), calls))
            .or_default()
            .clone();
        let mut shelf = shelf.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(made) = &*shelf {
            return Ok(made.clone());
        }
        require_memory(case, calls)?;
        let wanted = (0..calls).take_while(|_| is_wanted.load(Ordering::Relaxed));
        let data_of = |call| {
            let mut data = CallData::new(case, self.seed, call)
                .map_err(|mistake| self.task.document.error(mistake))?;
            if call == 0 && forgotten_bytes(case, calls) > 0 {
                data.forget_inputs();
            }
            Ok(data)
        };
        let compute = || wanted.map(data_of).collect::<Result<_>>();
        let made: Arc<[_]> = reference_time::with_progress(case, calls, self.observer, compute)?;
        *shelf = (made.len() == calls).then(|| made.clone());
        Ok(made)
    }
}

impl Judge<'_> {
    /// For a caller that holds no lock on the machine.
    pub(super) fn values_of(&self, case: &Case, calls: usize) -> Result<Arc<[CallData]>> {
        let _share = Lock::share_machine(self.observer)?;
        self.values.of(case, calls)
    }
}
