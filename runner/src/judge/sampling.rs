//! Repeats one case's call for `runner bench`, between two calls that are checked.

use std::time::Instant;

use super::data::CallData;
use super::{CALLS_IN_A_CASE, Judge, Program, call, call_bytes};
use crate::build::Watcher;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::machine::lock::Lock;
use crate::outcome::{Finding, Halt};
use crate::spec::Case;
use crate::timing::{Patience, Split};
use crate::worker::{Ended, Launch, Scrutiny, Worker};

const TRACED_CALLS: usize = 5;

impl Program<'_> {
    /// The same, with room on the device for this case.
    pub(super) fn for_case(&self, case: &Case, scrutiny: Scrutiny) -> Self {
        let gpu_bytes = self.launch.gpu_bytes.map(|_| call_bytes(self.entry, case));
        self.with(Launch {
            gpu_bytes,
            scrutiny,
            ..self.launch.clone()
        })
    }
}

impl Judge<'_> {
    pub fn sample(
        &mut self,
        program: &Program,
        case: &Case,
        patience: Patience,
    ) -> Result<Vec<f64>, Halt> {
        (self.observer)(Event::Working(program.who, &case.label));
        let (program, data) = (
            &program.for_case(case, Scrutiny::None),
            self.values_of(case, CALLS_IN_A_CASE)?,
        );
        let call = call::call(program.entry, case, &data[0], self.values.seed, 0);
        let alone = Lock::own_machine(self.observer)?;
        let sampled = self.between_checks(program, case, &data, |worker| {
            worker.begin_sampling(&call)?;
            let (start, mut samples) = (Instant::now(), Vec::new());
            while let Some(count) = patience.next_batch(&samples, start.elapsed().as_secs_f64()) {
                samples.extend(worker.sample(count)?);
            }
            Ok(samples)
        });
        drop(alone);
        sampled
            .map(|(samples, _)| samples)
            .map_err(|halt| self.with_cause(program, case, &data, halt))
    }

    /// Of the middle one of a few calls. Tracing slows them a little, so they have a process of their own.
    pub fn split(
        &mut self,
        program: &Program,
        case: &Case,
        tracer: Watcher,
        patience: Patience,
    ) -> Result<Split, Halt> {
        (self.observer)(Event::Working(program.who, "tracing copies and kernels"));
        let (program, data) = (
            &program.for_case(case, Scrutiny::Watcher(tracer)),
            self.values_of(case, CALLS_IN_A_CASE)?,
        );
        let call = call::call(program.entry, case, &data[0], self.values.seed, 0);
        let _alone = Lock::own_machine(self.observer)?;
        let (mut splits, _) = self.between_checks(program, case, &data, |worker| {
            worker.begin_sampling(&call)?;
            let (start, mut splits) = (Instant::now(), Vec::new());
            for _ in (0..TRACED_CALLS)
                .take_while(|&done| done == 0 || start.elapsed().as_secs_f64() < patience.seconds)
            {
                worker.sample(1)?;
                splits.extend(Split::of(&worker.take_trace()));
            }
            Ok(splits)
        })?;
        splits.sort_by(|one, other| one.whole().total_cmp(&other.whole()));
        let untraced = || Error::machine("CUPTI recorded nothing", Watcher::REMEDY);
        Ok(splits
            .get(splits.len() / 2)
            .copied()
            .ok_or_else(|| self.conduct.unwatched.take().unwrap_or_else(untraced))?)
    }

    /// The second check is on new values. It catches code that went wrong, and perhaps fast, on the way.
    pub(super) fn between_checks<T>(
        &mut self,
        program: &Program,
        case: &Case,
        data: &[CallData],
        work: impl FnOnce(&mut Worker) -> Ended<T>,
    ) -> Result<(T, Option<Worker>), Halt> {
        let mut kept = None;
        self.run(program, case, &data[..1], &mut kept)?;
        let mut worker = kept.map_or_else(|| Worker::start(&program.launch, program.entry), Ok)?;
        let later = match work(&mut worker) {
            Ok(done) => {
                kept = Some(worker);
                self.run(program, case, &data[1..], &mut kept)
                    .map(|_| (done, kept))
            }
            Err(finding) => Err(worker
                .end_with(Finding {
                    case: Some(case.label.clone()),
                    ..*finding
                })
                .into()),
        };
        later.map_err(|halt| match halt {
            Halt::Found(finding) => finding
                .note("the first call was right, and this came after many more: look for memory that is never freed, or state that is kept")
                .into(),
            abort => abort,
        })
    }
}
