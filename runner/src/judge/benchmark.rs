//! The benchmark size: its timed rounds, and the untimed calls that go with them.

use super::data::CallData;
use super::emulated::Tally;
use super::{Judge, Program, call_bytes, rules};
use crate::events::Event;
use crate::machine::capacity;
use crate::machine::lock::Lock;
use crate::outcome::{Halt, Kind, Verdict};
use crate::spec::Case;

impl Judge<'_> {
    /// One emulated call at the benchmark size, with no kernel run and no value copied.
    pub fn dry_run(&mut self, program: &Program) -> Result<(), Halt> {
        let case = &self.task.bench;
        (self.observer)(Event::Working(program.who, &case.label));
        let _share = Lock::share_machine(self.observer)?;
        let mut launch = program.launch.clone();
        launch.emulator.iter_mut().for_each(|settings| settings.is_dry = true);
        let on_host = if program.entry.form.on_device() { 0 } else { call_bytes(program.entry, case) as u64 };
        if let (Err(error), Some(tally)) = (capacity::require_memory(on_host, "a dry run"), &mut self.tally) {
            tally.skip(case, error.message);
            return Ok(());
        }
        let ran = self.run(&program.with(launch), case, &[CallData::dry(case, self.seed)], &mut None);
        if let Some(Tally { emulation, .. }) = &mut self.tally
            && emulation.skipped.iter().all(|skipped| skipped.case != case.label)
        {
            emulation.dry_run = Some(case.label.clone());
        }
        ran.map(drop)
    }

    /// Each round is a fresh process that makes `calls` calls at the benchmark size. Returns the
    /// seconds of all but each round's first.
    pub fn time(&mut self, program: &Program, rounds: usize, calls: usize) -> Result<Vec<Vec<f64>>, Halt> {
        let case = &self.task.bench;
        (self.observer)(Event::Working(program.who, "making the benchmark's values"));
        let data = {
            let _share = Lock::share_machine(self.observer)?;
            self.data(case, calls)?
        };
        let alone = Lock::own_machine(self.observer)?;
        let round = |round| {
            (self.observer)(Event::Working(program.who, &format!("timing, round {round} of {rounds}")));
            let mut run = || self.run(program, case, &data, &mut None);
            let seconds = match program.launch.code.script() {
                Some(script) => script.leaving_no_trace(run)?,
                None => run(),
            };
            Ok(seconds?.split_off(1))
        };
        let timed = (1..=rounds).map(round).collect();
        drop(alone);
        self.watch_benchmark(program, case, &data, timed)
    }

    /// Timed calls are never watched. So the benchmark runs again where a failure needs a cause, or a rule a witness.
    pub(super) fn watch_benchmark<T>(
        &mut self,
        program: &Program,
        case: &Case,
        data: &[CallData],
        timed: Result<T, Halt>,
    ) -> Result<T, Halt> {
        let has_rule = self.task.rules.all().any(|rule| rules::needs_watcher(rule, program.entry.language));
        let calls = match &timed {
            _ if !matches!(program.watcher, Some(Ok(_))) => return timed,
            Ok(_) if has_rule => &data[..1],
            Err(Halt::Found(finding)) if matches!(finding.kind.verdict(), Verdict::TestFailed | Verdict::RunFailed) => {
                data
            }
            _ => return timed,
        };
        (self.observer)(Event::Working(program.who, "watching the benchmark"));
        let _share = Lock::share_machine(self.observer)?;
        match self.run(&program.watched(), case, calls, &mut None) {
            Err(Halt::Found(cause))
                if timed.is_ok()
                    || matches!(cause.kind, Kind::LaunchRefused | Kind::OutOfBounds | Kind::StaleOutput) =>
            {
                Err(Halt::Found(cause))
            }
            _ => timed,
        }
    }
}
