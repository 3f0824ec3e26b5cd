//! The calls at the benchmark size: a timed round, or a sample where the backend gives no times.

use super::arguments::call_bytes;
use super::calls::{CallRunner, may_be_transient};
use super::emulation::obstacle_to_sample;
use super::fixed_data::{FixedDataRound, WarmUp, has_fixed_data};
use super::observations::Observations;
use super::program::Program;
use super::round_times::{self, TimedRound};
use super::test_data::{TestData, memory_for};
use super::watched_run::WatchedRun;
use crate::answer::CallData;
use crate::emulator::EmulatorSettings;
use crate::error::Result;
use crate::machine::capacity;
use crate::machine::lock::Lock;
use crate::outcome::Halt;
use crate::outcome::faults::judge::SkipReason;
use crate::spec::{Case, Task};
use crate::worker::{PrespawnedWorker, Worker, WorkerConfig, WorkerPool};

/// Runs one program at one of its task's benchmarks.
pub struct Benchmark<'a> {
    program: &'a Program<'a>,
    test_data: &'a TestData<'a>,
    case: &'a Case,
    observations: &'a mut Observations,
}

/// The workers around one round.
struct RoundWorkers<'a> {
    /// This round's worker, if it was started during the round before.
    prespawned: Option<PrespawnedWorker>,
    pool: &'a mut WorkerPool,
    /// What the worker of the round that follows is started with.
    next: Option<&'a WorkerConfig>,
}

/// What the worker of the program's next round is started with.
///
/// Where a rule needs it, that worker is watched during its warm-up, and not after. A form whose
/// times are taken on the device gets a separate process for that, since a watcher that has come
/// and gone could still show in a time of microseconds.
pub fn config_for_round(
    task: &Task,
    program: &Program,
    observations: &Observations,
) -> WorkerConfig {
    if observations.needs_watched_benchmark(task, program) && !program.entry().form.on_device() {
        program.watched_config()
    } else {
        program.config().clone().for_ranked_calls()
    }
}

impl<'a> Benchmark<'a> {
    /// `observations` are those of the program's cases. The benchmark's are added to them.
    pub fn new(
        program: &'a Program<'a>,
        test_data: &'a TestData<'a>,
        case: &'a Case,
        observations: &'a mut Observations,
    ) -> Self {
        Self {
            program,
            test_data,
            case,
            observations,
        }
    }

    /// Makes one emulated call on real values, of whose large launches only some blocks run. Where
    /// that cannot be done, it makes a dry run.
    pub fn emulate(&mut self) -> Result<(), Halt> {
        let case = self.case;
        self.test_data.announce(self.program.name(), &case.label);
        let _share = Lock::share_machine(self.test_data.observer())?;
        let Some(settings) = self.program.backend().emulator_settings() else {
            return self.dry_run();
        };
        if let Some(obstacle) = obstacle_to_sample(case, 1) {
            tracing::debug!("`{}` gets only a dry run: {obstacle:?}", case.label);
            return self.dry_run();
        }

        let settings = EmulatorSettings {
            samples: true,
            ..settings
        };
        // Most of the time would go to faulting in the host's vectors, a small page at a time.
        let huge_pages = vec![("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")];
        let config = self.program.config().clone().emulating(settings);
        let config = config.with_variables(huge_pages);
        let program = self.program.with_config(config);
        let data = self.test_data.get_first(case)?;
        let ran =
            CallRunner::new(&program, self.test_data, self.observations).run(case, &data[..1]);
        ran.map(drop)
    }

    /// Makes a dry run: one emulated call in which launches are checked, but no kernel runs and no
    /// value is copied.
    fn dry_run(&mut self) -> Result<(), Halt> {
        let case = self.case;
        if let Err(error) = self.require_memory_for_dry_run()
            && let Some(log) = self.observations.emulation_log()
        {
            let message = error.message;
            log.skip(case, SkipReason::NotEnoughMemory { message });
            return Ok(());
        }

        let config = self.program.config().clone().for_dry_run();
        let program = self.program.with_config(config);
        let data = [self.test_data.dry(case)?];
        let ran = CallRunner::new(&program, self.test_data, self.observations).run(case, &data);
        if let Some(log) = self.observations.emulation_log() {
            log.finish_dry_run(case);
        }
        ran.map(drop)
    }

    /// Has a fresh process make `calls` calls, and returns their times.
    ///
    /// `next` is what the worker of the round that follows is started with. It is started in `pool`
    /// during this round's warm-up.
    pub fn timed_round(
        &mut self,
        calls: usize,
        pool: &mut WorkerPool,
        next: Option<&WorkerConfig>,
    ) -> Result<TimedRound, Halt> {
        match self.try_round(calls, pool, next) {
            Err(halt) if may_be_transient(&halt) => {
                let name = self.program.name();
                tracing::debug!("the machine may have failed a round of {name}: trying it again");
                // By now `pool` holds the next round's worker.
                self.try_round(calls, &mut WorkerPool::default(), None)
            }
            timed => timed,
        }
    }

    /// Arrays on the device take no memory in a dry run, but the submission's vectors do.
    fn require_memory_for_dry_run(&self) -> Result<()> {
        let entry = self.program.entry();
        let case = self.case;
        let mut bytes = 0;
        if !entry.form.on_device() {
            bytes += call_bytes(entry, case) as u64;
        }
        if CallData::dry_run_needs_inputs(case) {
            bytes += memory_for(case, 1);
        }
        capacity::require_memory(bytes, "a dry run")
    }

    fn try_round(
        &mut self,
        calls: usize,
        pool: &mut WorkerPool,
        next: Option<&WorkerConfig>,
    ) -> Result<TimedRound, Halt> {
        let program = self.program;
        let task = self.test_data.task();
        let needs_watching = self.observations.needs_watched_benchmark(task, program);
        let data = self.test_data.get_sharing_machine(self.case, calls)?;

        let is_fixed = task.ranked && has_fixed_data(self.case, &data);
        let needs_watched_run = needs_watching && (is_fixed || program.entry().form.on_device());
        let timed = if is_fixed {
            self.time_in_own_processes(&data)?
        } else {
            let workers = RoundWorkers {
                prespawned: pool.take_prespawned(),
                pool,
                next,
            };
            let _alone = Lock::own_machine(self.test_data.observer())?;
            program.leaving_no_files(|| self.timed_calls(&data, workers))
        };

        let mut watched = WatchedRun {
            program,
            test_data: self.test_data,
            observations: self.observations,
            case: self.case,
        };
        let round = timed.map_err(|failure| watched.cause_of(failure, &data))?;
        if needs_watched_run && let Some(finding) = watched.run(&data[..1]) {
            return Err(finding.into());
        }
        Ok(round)
    }

    /// The outer error is from before any call was made.
    fn time_in_own_processes(&mut self, data: &[CallData]) -> Result<Result<TimedRound, Halt>> {
        let mut round = FixedDataRound {
            program: self.program,
            test_data: self.test_data,
            observations: self.observations,
            warm_up: WarmUp::choose(self.test_data, self.case, data)?,
            benchmark: self.case,
        };
        let _alone = Lock::own_machine(self.test_data.observer())?;
        Ok(round.run(data))
    }

    /// The caller must have the machine to itself.
    fn timed_calls(
        &mut self,
        data: &[CallData],
        workers: RoundWorkers,
    ) -> Result<TimedRound, Halt> {
        let case = self.case;
        let config = config_for_round(self.test_data.task(), self.program, self.observations);
        let prespawned = match workers.prespawned {
            Some(prespawned) => prespawned,
            None => PrespawnedWorker::start(&config)?,
        };

        // The last round's worker ends, and the next one's starts, while the warm-up runs.
        workers.pool.prespawn(workers.next);
        let warming = self.program.with_config(config);
        let mut warm_up = CallRunner::new(&warming, self.test_data, self.observations)
            .with_prespawned(Some(prespawned));
        let warmed_up = warm_up.run(case, &data[..1]);
        workers.pool.wait_until_idle();
        let mut times = warmed_up?;

        let worker = warm_up.into_worker();
        let worker = worker.map(Worker::stop_watching).transpose()?;
        let mut timed =
            CallRunner::new(self.program, self.test_data, self.observations).with_worker(worker);
        times.extend(timed.run_from(1, case, data)?);

        let mut worker = timed.into_worker();
        // A script's folder is about to be restored, so its worker must be gone by then.
        if self.program.config().code.script().is_some() {
            worker = None;
        }
        workers.pool.retire(worker, workers.next);
        round_times::settle(self.program, case, &times)
    }
}
