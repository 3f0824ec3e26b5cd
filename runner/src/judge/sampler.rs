//! Times one case many times over, for `runner bench`. These times are never ranked.

use std::time::Instant;

use super::observations::Observations;
use super::program::Program;
use super::repetition::Repetition;
use super::test_data::TestData;
use super::watched_run::WatchedRun;
use crate::build::Watcher;
use crate::error::Error;
use crate::machine::lock::Lock;
use crate::outcome::Halt;
use crate::spec::Case;
use crate::timing::{Split, StoppingCriterion};
use crate::worker::{Call, Instrumentation, Worker, WorkerResult};

/// The most calls that are traced to split a time.
const TRACED_CALLS: usize = 5;

/// Samples the time of one program in one case.
pub struct Sampler<'a> {
    program: &'a Program<'a>,
    test_data: &'a TestData<'a>,
    case: &'a Case,
}

impl<'a> Sampler<'a> {
    /// A sampler for a program that has passed its cases.
    pub fn new(program: &'a Program<'a>, test_data: &'a TestData<'a>, case: &'a Case) -> Self {
        Self {
            program,
            test_data,
            case,
        }
    }

    /// The seconds of as many calls as `criterion` asks for.
    pub fn sample(&self, criterion: StoppingCriterion) -> Result<Vec<f64>, Halt> {
        let name = self.program.name();
        self.test_data.announce(name, &self.case.label);
        let repetition = self.prepare(Instrumentation::None)?;
        let call = repetition.call();
        let mut observations = Observations::default();

        let alone = Lock::own_machine(self.test_data.observer())?;
        let sampled = repetition.between_checks(&mut observations, |worker| {
            take_samples(worker, &call, criterion)
        });
        drop(alone);

        let failure = match sampled {
            Ok(repeated) => return Ok(repeated.result),
            Err(failure) => failure,
        };
        let mut watched = WatchedRun {
            program: &repetition.program,
            test_data: self.test_data,
            observations: &mut observations,
            case: self.case,
        };
        Err(watched.cause_of(failure, &repetition.calls))
    }

    /// Where the time goes in the median of a few calls. Tracing slows calls a little, so these
    /// have a process of their own.
    pub fn split(&self, tracer: Watcher, criterion: StoppingCriterion) -> Result<Split, Halt> {
        let name = self.program.name();
        self.test_data.announce(name, "tracing copies and kernels");
        let repetition = self.prepare(Instrumentation::Watcher(tracer))?;
        let call = repetition.call();
        let mut observations = Observations::default();

        let _alone = Lock::own_machine(self.test_data.observer())?;
        let traced = repetition.between_checks(&mut observations, |worker| {
            trace_calls(worker, &call, criterion)
        })?;

        let mut splits = traced.result;
        splits.sort_by(|one, other| one.whole().total_cmp(&other.whole()));
        if let Some(&median) = splits.get(splits.len() / 2) {
            return Ok(median);
        }
        let error = observations
            .take_watcher_error()
            .unwrap_or_else(|| Error::machine("CUPTI recorded nothing", Watcher::REMEDY));
        Err(error.into())
    }

    fn prepare(&self, instrumentation: Instrumentation) -> Result<Repetition<'a>, Error> {
        let config = self.program.config().clone();
        let config = config.with_instrumentation(instrumentation);
        Repetition::prepare(self.program, config, self.test_data, self.case)
    }
}

fn take_samples(
    worker: &mut Worker,
    call: &Call,
    criterion: StoppingCriterion,
) -> WorkerResult<Vec<f64>> {
    worker.begin_sampling(call)?;
    let start = Instant::now();
    let mut samples = Vec::new();
    while let Some(count) = criterion.next_batch(&samples, start.elapsed().as_secs_f64()) {
        samples.extend(worker.sample(count)?);
    }
    Ok(samples)
}

/// Traces one call, and a few more while the criterion's time lasts.
fn trace_calls(
    worker: &mut Worker,
    call: &Call,
    criterion: StoppingCriterion,
) -> WorkerResult<Vec<Split>> {
    worker.begin_sampling(call)?;
    let start = Instant::now();
    let mut splits = Vec::new();
    for _ in 0..TRACED_CALLS {
        worker.sample(1)?;
        splits.extend(Split::of(&worker.take_trace()));
        if start.elapsed().as_secs_f64() >= criterion.seconds {
            break;
        }
    }
    Ok(splits)
}
