//! Builds submissions and runs their cases side by side. Nothing here is timed.
//!
//! Three things overlap. Compilers run on all cores. Each finished build goes straight to its
//! cases, in a worker that opened the GPU meanwhile. And one more thread makes the test data ahead
//! of those who will need it. What runs on a GPU is also searched for hazards, on a core that no
//! compiler needs.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::{iter, panic, thread};

use super::candidate::Candidate;
use super::examination::Examination;
use super::hazard_search::HazardSearch;
use super::hazards::HazardPass;
use super::prepare::{Preparation, Preparer};
use super::recheck::{self, SharedHardware};
use super::scope::Scope;
use super::screening_queue::{ScreeningQueue, Search};
use super::semaphore::Semaphore;
use super::staff_code::require_sound_staff_code;
use super::stakes::Stakes;
use crate::backend::Backend;
use crate::card::Card;
use crate::error::{Blame, Error, Result};
use crate::events::{Event, Observer, Phase};
use crate::judge::{self, AfterFailure, CALLS_IN_A_CASE, CaseRunner, Program, TestData};
use crate::machine::capacity;
use crate::machine::lock::Lock;
use crate::outcome::Finding;
use crate::outcome::faults::grading::GradingRemark;

/// What a submission that is under way takes of the host's memory, and of the GPU's, with room to
/// spare.
const BYTES_PER_SUBMISSION: u64 = 1 << 30;
/// Two compile while the third's cases wait for the GPU. Each that waits holds memory.
const SUBMISSIONS_PER_TWO_CORES: usize = 3;
/// More builds than this leave no memory for the benchmark's test data, unless that is small.
const BUILDS_BESIDE_LARGE_DATA: usize = 4;

/// The first stage of the pipeline.
pub(super) struct Screening<'s> {
    /// It builds the submissions.
    pub preparer: &'s Preparer<'s>,
    /// The task's inputs and expected values.
    pub test_data: &'s TestData<'s>,
    /// The calls to make.
    pub scope: &'s Scope<'s>,
    /// It is told of progress.
    pub observer: Observer<'s>,
    /// It has a permit for each core, which a compiler or a search for hazards takes.
    pub cores: &'s Semaphore,
    /// It runs on the emulator what a GPU runs.
    pub hazard_search: HazardSearch<'s>,
}

/// What one thread has done, by the index of each candidate.
#[derive(Default)]
struct ScreeningWork<'c> {
    examinations: Vec<(usize, Result<Examination<'c>>)>,
    hazard_passes: Vec<(usize, Result<HazardPass>)>,
}

impl Screening<'_> {
    /// Builds `candidates` and runs their cases. The examinations are in the same order.
    pub fn run<'c>(&self, candidates: &'c [Candidate<'c>]) -> Result<Vec<Examination<'c>>> {
        let task = self.test_data.task();
        (self.observer)(Event::Phase {
            task: &task.name,
            phase: Phase::Checking,
            steps: candidates.len(),
        });
        let backend = self.preparer.usable_backend(task);
        let _warm_driver = backend.and_then(Backend::keep_warm);

        let is_data_wanted = AtomicBool::new(true);
        let (sender, receiver) = mpsc::channel();
        let mut examinations = thread::scope(|threads| {
            threads.spawn(|| self.prepare_programs());
            if backend.is_none_or(Backend::is_timed) {
                threads.spawn(|| self.make_test_data(candidates.len(), receiver, &is_data_wanted));
            } else if let Some(settings) = backend.and_then(Backend::emulator_settings) {
                let is_wanted = &is_data_wanted;
                threads.spawn(move || self.make_data_to_emulate(settings.card, is_wanted));
            }
            let examined = self.examine_side_by_side(candidates, backend, sender);
            let has_any_passed = examined.iter().flatten().any(Examination::is_passing);
            is_data_wanted.store(has_any_passed, Ordering::Relaxed);
            examined
        })?;
        self.require_sound_spec(&examinations)?;

        if candidates.len() > 1 {
            for examination in &mut examinations {
                if examination.prepared.was_interrupted() {
                    *examination = self.rebuild_alone(examination.prepared.candidate)?;
                } else {
                    self.recheck_alone(examination)?;
                }
            }
        }
        for examination in &mut examinations {
            self.search_again_alone(examination, candidates.len() > 1)?;
            examination.adopt_emulated_contributions();
        }
        Ok(examinations)
    }

    /// Builds the task's own programs while the submissions compile.
    fn prepare_programs(&self) {
        if let Err(error) = self.test_data.prepare_programs() {
            // The error comes again to whoever needs the program.
            tracing::debug!("cannot prepare the task's programs ahead: {error}");
        }
    }

    /// Fails if the spec has shown a fault, so that not even a failed build is recorded under it.
    fn require_sound_spec(&self, examinations: &[Examination]) -> Result<()> {
        let task = self.test_data.task();
        let builds = examinations.iter().map(|examination| &examination.prepared);
        require_sound_staff_code(self.preparer, task, builds)?;

        // Only what was sure to be made counts, or the exit status would depend on a race.
        let is_all_made = examinations.iter().any(Examination::is_passing);
        match self.test_data.prepare_programs() {
            Err(error) if error.blame == Blame::Caller => Err(error),
            _ if is_all_made => self.test_data.require_no_fault_ahead(),
            _ => Ok(()),
        }
    }

    /// Makes the test data of the cases and then of the benchmark, for as long as it `is_wanted`.
    /// `progress` has a message for each of the `candidates` that is done.
    fn make_test_data(&self, candidates: usize, progress: Receiver<()>, is_wanted: &AtomicBool) {
        let Some(_share) = self.share_machine() else {
            return;
        };
        for case in &self.scope.cases {
            self.test_data.make_ahead(case, CALLS_IN_A_CASE, is_wanted);
        }
        let Some(benchmark) = self.scope.benchmarks.first() else {
            return;
        };

        let calls = self.scope.calls_in_a_round;
        if !judge::is_easily_held(benchmark, calls) {
            let to_wait_for = candidates.saturating_sub(BUILDS_BESIDE_LARGE_DATA);
            progress.iter().take(to_wait_for).for_each(drop);
        }
        self.test_data.make_ahead(benchmark, calls, is_wanted);
    }

    /// Makes the test data of all that the emulator will run, for as long as it `is_wanted`.
    fn make_data_to_emulate(&self, card: Card, is_wanted: &AtomicBool) {
        let Some(_share) = self.share_machine() else {
            return;
        };
        let task = self.test_data.task();
        for case in &self.scope.cases {
            if judge::is_small_enough_to_emulate(task, case, card) {
                self.test_data.make_ahead(case, CALLS_IN_A_CASE, is_wanted);
            }
        }
        if let Some(benchmark) = self.scope.benchmarks.first()
            && judge::obstacle_to_sample(benchmark, 1).is_none()
        {
            self.test_data.make_ahead(benchmark, 1, is_wanted);
        }
    }

    fn share_machine(&self) -> Option<Lock> {
        match Lock::share_machine(self.observer) {
            Ok(lock) => Some(lock),
            Err(error) => {
                tracing::debug!("test data is made only when it is needed: {error}");
                None
            }
        }
    }

    fn examine_side_by_side<'c>(
        &self,
        candidates: &'c [Candidate<'c>],
        backend: Option<&Backend>,
        progress: Sender<()>,
    ) -> Result<Vec<Examination<'c>>> {
        let gpu_memory = backend.and_then(Backend::gpu_memory);
        let at_once =
            submissions_at_once(capacity::cores(), capacity::available_memory(), gpu_memory);
        tracing::debug!(
            "screening {} submissions, {} at a time",
            candidates.len(),
            at_once.min(candidates.len())
        );
        let (queue, later) = ScreeningQueue::new(candidates.len(), at_once);

        let mut done = ScreeningWork::default();
        thread::scope(|threads| {
            let queue = &queue;
            let start = |later| {
                let progress = progress.clone();
                threads.spawn(move || self.work_through(candidates, queue, later, progress))
            };
            // A submission's cases and its search can each take a thread.
            let thread_count = at_once.min(2 * candidates.len());
            let handles = Vec::from_iter(iter::repeat_n(later, thread_count).map(start));
            for handle in handles {
                let joined = handle.join();
                let work = joined.unwrap_or_else(|payload| panic::resume_unwind(payload));
                done.examinations.extend(work.examinations);
                done.hazard_passes.extend(work.hazard_passes);
            }
        });

        let mut passes = BTreeMap::from_iter(done.hazard_passes);
        let mut examinations = Vec::new();
        for (index, examined) in BTreeMap::from_iter(done.examinations) {
            let pass = passes.remove(&index).transpose();
            match (examined, pass) {
                (Ok(mut examination), Ok(pass)) => {
                    examination.hazard_pass = pass;
                    examinations.push(examination);
                }
                (Err(error), _) | (_, Err(error)) if candidates.len() > 1 => {
                    return Err(met_by(error, &candidates[index]));
                }
                (Err(error), _) | (_, Err(error)) => return Err(error),
            }
        }
        Ok(examinations)
    }

    /// Examines candidates until none is left, and then makes the searches that were put off.
    /// `progress` gets a message for each candidate whose cases have run.
    fn work_through<'c>(
        &self,
        candidates: &'c [Candidate<'c>],
        queue: &ScreeningQueue,
        later: Sender<Search>,
        progress: Sender<()>,
    ) -> ScreeningWork<'c> {
        let mut work = ScreeningWork::default();
        let mut search = |Search { index, twin }| {
            let pass = self.hazard_search.run(&candidates[index], twin);
            work.hazard_passes.push((index, pass));
            (self.observer)(Event::StepDone);
        };

        while let Some(index) = queue.next_build() {
            let core = self.cores.acquire();
            let mut preparation = self.prepare(&candidates[index], "compiling");
            drop(core);

            let needs_search = self.needs_search(&preparation);
            let mut own_search = None;
            if needs_search {
                let twin = preparation.twin.take();
                let due = Search { index, twin };
                if queue.is_near_its_end() {
                    later.send(due).expect("the queue outlives the threads");
                } else {
                    own_search = Some(due);
                }
            }
            work.examinations.push((index, self.run_cases(preparation)));
            if progress.send(()).is_err() {
                tracing::trace!("the thread that makes test data has ended, and needs no news");
            }
            if !needs_search {
                (self.observer)(Event::StepDone);
            }
            if let Some(due) = own_search {
                search(due);
            }
        }

        drop(later);
        while let Some(due) = queue.next_search() {
            search(due);
        }
        work
    }

    fn prepare<'c>(&self, candidate: &'c Candidate<'c>, activity: &str) -> Preparation<'c> {
        (self.observer)(Event::Working(&candidate.name, activity));
        let task = self.test_data.task();
        self.preparer.prepare(task, candidate, self.scope)
    }

    fn needs_search(&self, preparation: &Preparation) -> bool {
        let program = preparation.prepared.program.as_ref();
        program.is_ok_and(|program| self.preparer.needs_hazard_search(program, self.scope))
    }

    fn run_cases<'c>(&self, preparation: Preparation<'c>) -> Result<Examination<'c>> {
        let mut examination = Examination::new(preparation.prepared);
        examination.run_cases(self.test_data, self.scope, preparation.worker)?;
        Ok(examination)
    }

    /// Repeats a search for hazards that the machine cut short, or that its neighbours may have.
    fn search_again_alone(
        &self,
        examination: &mut Examination,
        had_neighbours: bool,
    ) -> Result<()> {
        let Some(pass) = &examination.hazard_pass else {
            return Ok(());
        };
        let has_marks_to_lose =
            examination.is_passing() || self.test_data.task().rubric.gives_points();
        let may_have_been_crowded = had_neighbours && pass.was_short_of_resources();
        if pass.was_interrupted() || (may_have_been_crowded && has_marks_to_lose) {
            let candidate = examination.prepared.candidate;
            tracing::debug!("`{}` is searched for hazards again, alone", candidate.name);
            examination.hazard_pass = Some(self.hazard_search.run(candidate, None)?);
        }
        Ok(())
    }

    fn rebuild_alone<'c>(&self, candidate: &'c Candidate<'c>) -> Result<Examination<'c>> {
        let name = &candidate.name;
        tracing::debug!("the machine stopped the build of `{name}`, so it is built again alone");
        let mut preparation = self.prepare(candidate, "compiling again, alone");
        let mut pass = None;
        if self.needs_search(&preparation) {
            pass = Some(self.hazard_search.run(candidate, preparation.twin.take())?);
        }
        let mut examination = self.run_cases(preparation)?;
        examination.hazard_pass = pass;
        Ok(examination)
    }

    /// Runs the cases again, now that no other submission runs, if a neighbour could have made
    /// them fail.
    fn recheck_alone(&self, examination: &mut Examination) -> Result<()> {
        let Ok(program) = &examination.prepared.program else {
            return Ok(());
        };
        let shared = if program.backend().is_real_gpu() {
            SharedHardware::HostAndGpu
        } else {
            SharedHardware::Host
        };
        let rubric = &self.test_data.task().rubric;
        let stakes = Stakes::of(&examination.case_results, rubric);
        let is_doubtful = |it: &&Finding| {
            recheck::may_be_neighbours_doing(it.kind(), stakes.costs_marks(it), shared)
        };
        let Some(doubtful) = examination.findings.iter().find(is_doubtful).cloned() else {
            return Ok(());
        };
        tracing::debug!(
            "`{}` is checked again alone, since a neighbour could have caused its {:?}",
            program.name(),
            doubtful.kind()
        );
        // Where each case has points of its own, one true failure says nothing of the others.
        if !rubric.gives_points() && self.fails_alone_too(program, &doubtful)? {
            return Ok(());
        }

        examination.run_cases(self.test_data, self.scope, None)?;
        let stakes = Stakes::of(&examination.case_results, rubric);
        let loses_marks = examination.findings.iter().any(|it| stakes.costs_marks(it));
        if !loses_marks && recheck::is_worth_a_warning(doubtful.kind()) {
            let warning = doubtful.with_remark(GradingRemark::NotRepeatedAlone);
            examination.findings.push(warning.warning());
        }
        Ok(())
    }

    /// Whether the case of an error fails in the same way again. If so, no other is repeated.
    fn fails_alone_too(&self, program: &Program, finding: &Finding) -> Result<bool> {
        if !finding.is_error() {
            return Ok(false);
        }
        let mut cases = self.scope.cases.iter();
        let Some(&case) = cases.find(|case| finding.case.as_ref() == Some(&case.label)) else {
            return Ok(false);
        };
        let runner = CaseRunner::new(program, self.test_data);
        let again = runner.run(&[case], AfterFailure::Stop, None)?.findings;
        let is_same = |other: &Finding| other.is_error() && other.kind() == finding.kind();
        Ok(again.iter().any(is_same))
    }
}

/// A checker may fail on one answer alone, which its author then needs.
fn met_by(mut error: Error, candidate: &Candidate) -> Error {
    if error.blame == Blame::Caller && error.place.is_some() {
        error.message += &format!(", while `{}` is judged", candidate.name);
    }
    error
}

/// How many submissions may be under way, given the bytes of each memory where those are known.
fn submissions_at_once(cores: usize, host_memory: Option<u64>, gpu_memory: Option<u64>) -> usize {
    let mut count = (SUBMISSIONS_PER_TWO_CORES * cores).div_ceil(2);
    for bytes in [host_memory, gpu_memory].into_iter().flatten() {
        count = count.min((bytes / BYTES_PER_SUBMISSION) as usize);
    }
    count.max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cores_and_both_memories_limit_how_many_submissions_are_under_way() {
        // The cores, the gibibytes of the host and of the GPU, and the submissions.
        for (cores, host, gpu, expected) in [
            (1, None, None, 2),
            (2, Some(64), None, 3),
            (16, Some(128), Some(80), 24),
            (16, Some(5), Some(80), 5),
            (16, Some(128), Some(4), 4),
            (16, Some(0), None, 1),
        ] {
            let bytes = |gibibytes: Option<u64>| gibibytes.map(|size| size << 30);
            let count = submissions_at_once(cores, bytes(host), bytes(gpu));
            assert_eq!(count, expected, "{cores} {host:?} {gpu:?}");
        }
    }
}
