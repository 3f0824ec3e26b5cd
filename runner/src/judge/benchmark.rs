//! The benchmark size: its timed rounds, and the untimed calls that go with them.

use super::data::CallData;
use super::emulated::Tally;
use super::{Judge, Program, call_bytes, may_be_a_glitch, rules};
use crate::events::Event;
use crate::machine::capacity;
use crate::machine::lock::Lock;
use crate::outcome::{Finding, Halt, Kind, Verdict};
use crate::spec::Case;
use crate::worker::{Launch, Relay, Standby, Worker};

impl Judge<'_> {
    /// One emulated call at the benchmark size, with no kernel run and no value copied.
    pub fn dry_run(&mut self, program: &Program) -> Result<(), Halt> {
        let case = &self.task.bench;
        (self.observer)(Event::Working(program.who, &case.label));
        let _share = Lock::share_machine(self.observer)?;
        let mut launch = program.launch.clone();
        launch
            .emulator
            .iter_mut()
            .for_each(|settings| settings.is_dry = true);
        let on_host = if program.entry.form.on_device() {
            0
        } else {
            call_bytes(program.entry, case) as u64
        };
        if let (Err(error), Some(tally)) = (
            capacity::require_memory(on_host, "a dry run"),
            &mut self.tally,
        ) {
            tally.skip(case, error.message);
            return Ok(());
        }
        let ran = self.run(
            &program.with(launch),
            case,
            &[CallData::dry(case, self.values.seed)],
            &mut None,
        );
        if let Some(Tally { emulation, .. }) = &mut self.tally
            && emulation
                .skipped
                .iter()
                .all(|skipped| skipped.case != case.label)
        {
            emulation.dry_run = Some(case.label.clone());
        }
        ran.map(drop)
    }

    /// What the next round's worker is started with.
    pub fn launch_for_round(&self, program: &Program) -> Launch {
        // A watcher that has come and gone could still show in a time of microseconds.
        let is_watched = self.needs_witness(program) && !program.entry.form.on_device();
        if is_watched {
            program.watched().launch
        } else {
            program.launch.clone()
        }
    }

    /// Whether a rule has yet to be seen kept at the benchmark size.
    fn needs_witness(&self, program: &Program) -> bool {
        matches!(program.watcher, Some(Ok(_)))
            && !self.conduct.has_run_benchmark
            && self
                .task
                .rules
                .all()
                .any(|rule| rules::needs_watcher(rule, program.entry.language))
    }

    /// A fresh process makes `calls` calls at the benchmark size. Returns the seconds of each, the warm-up first.
    /// `next` is of the round that follows.
    pub fn round(
        &mut self,
        program: &Program,
        calls: usize,
        relay: &mut Relay,
        next: Option<&Launch>,
    ) -> Result<Vec<f64>, Halt> {
        match self.try_round(program, calls, relay, next) {
            // By now the relay holds the next round's worker.
            Err(halt) if may_be_a_glitch(&halt) => {
                self.try_round(program, calls, &mut Relay::default(), None)
            }
            timed => timed,
        }
    }

    fn try_round(
        &mut self,
        program: &Program,
        calls: usize,
        relay: &mut Relay,
        next: Option<&Launch>,
    ) -> Result<Vec<f64>, Halt> {
        let (case, standby, needs_witness) = (
            &self.task.bench,
            relay.take_standby(),
            self.needs_witness(program),
        );
        let data = self.values_of(case, calls)?;
        let alone = Lock::own_machine(self.observer)?;
        let run = || self.timed_calls(program, &data, (standby, relay, next));
        let timed = match program.launch.code.script() {
            Some(script) => script.leaving_no_trace(run)?,
            None => run(),
        };
        drop(alone);
        match timed {
            Ok(seconds) if needs_witness && program.entry.form.on_device() => self
                .run_watched(program, case, &data[..1])
                .map_or(Ok(seconds), |cause| Err(cause.into())),
            timed => timed.map_err(|halt| self.with_cause(program, case, &data, halt)),
        }
    }

    fn timed_calls(
        &mut self,
        program: &Program,
        data: &[CallData],
        (standby, relay, next): (Option<Standby>, &mut Relay, Option<&Launch>),
    ) -> Result<Vec<f64>, Halt> {
        let (case, mut worker) = (&self.task.bench, None);
        let warming = &program.with(self.launch_for_round(program));
        self.standby = Some(standby.map_or_else(|| Standby::start(&warming.launch), Ok)?);
        relay.start_next(next);
        let warm_up = self.run(warming, case, &data[..1], &mut worker);
        relay.settle();
        let mut seconds = warm_up?;
        worker = worker.map(Worker::unwatch).transpose()?;
        seconds.extend(self.run_from(1, program, case, data, &mut worker)?);
        // Python's folder is about to be restored.
        relay.retire(
            worker.filter(|_| program.launch.code.script().is_none()),
            next,
        );
        Ok(seconds)
    }

    /// Timed calls are never watched, so the benchmark runs again where a failure needs a cause.
    pub(super) fn with_cause(
        &mut self,
        program: &Program,
        case: &Case,
        data: &[CallData],
        halt: Halt,
    ) -> Halt {
        let could_follow =
            |it: &Finding| matches!(it.kind.verdict(), Verdict::TestFailed | Verdict::RunFailed);
        if !matches!((&halt, &program.watcher), (Halt::Found(it), Some(Ok(_))) if could_follow(it))
        {
            return halt;
        }
        let is_cause = |it: &Finding| {
            it.blames_machine
                || matches!(
                    it.kind,
                    Kind::LaunchRefused | Kind::OutOfBounds | Kind::StaleOutput | Kind::Machine
                )
        };
        self.run_watched(program, case, data)
            .filter(is_cause)
            .map_or(halt, Halt::from)
    }

    /// Returns what went wrong.
    fn run_watched(
        &mut self,
        program: &Program,
        case: &Case,
        data: &[CallData],
    ) -> Option<Finding> {
        (self.observer)(Event::Working(program.who, "watching the benchmark"));
        let share = Lock::share_machine(self.observer).map_err(Halt::from);
        share
            .and_then(|_share| self.run(&program.watched(), case, data, &mut None))
            .err()?
            .into_finding()
            .ok()
    }
}
