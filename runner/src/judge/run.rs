//! The calls of one case, in one process.

use super::data::CallData;
use super::diagnosis::Asked;
use super::{Ending, Judge, Program, call, emulated, inspect, is_same_fault, warn_once, watched};
use crate::emulator::Notice;
use crate::outcome::{Halt, Kind};
use crate::spec::{Case, Role};
use crate::worker::{Scrutiny, Worker};

impl Judge<'_> {
    /// Makes and checks each call. `kept` holds a worker afterwards only if all were right, or one was wrong in a way that is tolerated.
    pub(super) fn run(
        &mut self,
        program: &Program,
        case: &Case,
        data: &[CallData],
        kept: &mut Option<Worker>,
    ) -> Result<Vec<f64>, Halt> {
        self.run_from(0, program, case, data, kept)
    }

    /// The same, where the `kept` worker has made the calls before the `first`.
    pub(super) fn run_from(
        &mut self,
        first: usize,
        program: &Program,
        case: &Case,
        data: &[CallData],
        kept: &mut Option<Worker>,
    ) -> Result<Vec<f64>, Halt> {
        let mut worker = match (kept.take(), self.standby.take()) {
            (Some(worker), _) => worker,
            (None, Some(standby)) => Worker::load(standby, &program.launch, program.entry)?,
            (None, None) => Worker::start(&program.launch, program.entry)?,
        };
        let is_watched = matches!(program.launch.scrutiny, Scrutiny::Watcher(_))
            && self.conduct.unwatched.is_none()
            && worker.unwatched.is_none();
        let mut seconds = Vec::new();
        for number in first..data.len() {
            let (earlier, data) = (&data[..number], &data[number]);
            let asked = Asked {
                task: self.task,
                case,
                data,
                earlier,
            };
            let call = call::call(program.entry, case, data, self.values.seed, number);
            let inspected = worker.call(&call, |mut called| {
                // The emulator and the watcher say which call failed, and where.
                called
                    .unchecked_error
                    .take_if(|_| self.tally.is_some() || is_watched);
                let is_dry = data.outputs.is_empty();
                match (!is_dry)
                    .then(|| inspect::inspect(&call, &called, program.entry, asked))
                    .flatten()
                {
                    None => Ending::Right,
                    Some(finding)
                        if self.tally.is_some() && emulated::holds_marker(&call, &called) =>
                    {
                        Ending::Marked(finding)
                    }
                    Some(finding) => Ending::Failed(finding),
                }
            });
            let has_returned = inspected.is_ok();
            let (elapsed, ending) =
                inspected.unwrap_or_else(|finding| (0.0, Ending::Failed(*finding)));
            let mut finding = match self.weigh(case, ending, number > 0, &mut worker) {
                Ending::Right => {
                    seconds.push(elapsed);
                    continue;
                }
                Ending::Skipped => return Ok(seconds),
                Ending::Marked(finding) | Ending::Failed(finding) => finding,
            };
            if let Some(note) = self
                .oversized_launch
                .clone()
                .filter(|_| finding.kind == Kind::Timeout)
            {
                finding = finding
                    .note(note)
                    .help("size the grid so that each value is computed once");
            }
            if finding.is_vague && finding.kind == Kind::WrongValues && program.watcher.is_some() {
                finding.help = finding
                    .help
                    .map(|help| help + "; `--sanitize` looks for races and unset values");
            }
            if number > 0 {
                let call = number + 1;
                finding = finding.note(format!(
                    "this was call {call} at these sizes, each on new values; the earlier ones were right"
                ));
            }
            finding.case = Some(case.label.clone());
            let is_known = self
                .tolerated
                .iter()
                .any(|known| is_same_fault(known, &finding));
            if has_returned && case.role == Role::Advisory && is_known {
                *kept = Some(worker);
                return Err(finding.into());
            }
            return Err(worker.end_with(finding).into());
        }
        if self.task.rules.all().next().is_some() {
            self.conduct.imported(case, worker.imports());
            self.conduct.has_run_benchmark |= case.role == Role::Benchmark;
        }
        *kept = Some(worker);
        Ok(seconds)
    }

    /// Takes in what the emulator or the watcher told during a call.
    fn weigh(
        &mut self,
        case: &Case,
        ending: Ending,
        is_repeat: bool,
        worker: &mut Worker,
    ) -> Ending {
        let (notices, seen) = (worker.take_notices(), worker.take_seen());
        if let Some(tally) = &mut self.tally {
            if let Some(Notice::Finished(summary)) = notices.last() {
                self.conduct.emulated(case, summary.used);
            }
            return tally.weigh(self.task, case, ending, notices);
        }
        self.conduct.watched(case, &seen);
        self.conduct.unwatched = worker.unwatched.take().or(self.conduct.unwatched.take());
        self.oversized_launch =
            watched::oversized_launch(case, &seen).or(self.oversized_launch.take());
        let (ending, warning) = watched::weigh(ending, &seen, is_repeat, worker);
        warning
            .into_iter()
            .for_each(|warning| warn_once(&mut self.warnings, case, warning));
        ending
    }
}
