//! Makes the calls of a case in one worker, and checks each of them.

use super::arguments::CallArguments;
use super::duplicates::is_same_fault;
use super::emulation::{CallFailure, CallVerdict};
use super::inspection::CallInspection;
use super::known_part::KnownValues;
use super::observations::Observations;
use super::program::Program;
use super::test_data::TestData;
use crate::answer::{CallData, Problem, SmallCase};
use crate::error::{IoContext, Result};
use crate::outcome::faults::judge::JudgeRemark;
use crate::outcome::{Finding, Halt, Kind, PrintedText};
use crate::spec::{Case, CaseRole};
use crate::timing::CallTime;
use crate::worker::{PrespawnedWorker, Worker};

/// Makes checked calls of one program. It keeps its worker from one run to the next while all is
/// well, and starts a new one after a failure.
pub(super) struct CallRunner<'a> {
    program: &'a Program<'a>,
    test_data: &'a TestData<'a>,
    observations: &'a mut Observations,
    worker: Option<Worker>,
    /// A worker that has been started for the first run, and has loaded nothing yet.
    prespawned: Option<PrespawnedWorker>,
    /// Wrong answers that a new process has given. Another like them does not end the worker.
    tolerated: Vec<Finding>,
}

/// One call, before anything that observed it has been heard.
struct MadeCall {
    /// The call's time. There is none if it never returned.
    time: Option<CallTime>,
    inspected: InspectedCall,
}

/// What the runner found by itself in one call.
#[derive(Default)]
struct InspectedCall {
    failure: Option<CallFailure>,
    /// How much of the outputs is known, if the call was a sample that returned.
    known: Option<KnownValues>,
    /// The arrays of a small case, if the program is transcribed and the call returned.
    arrays: Option<SmallCase>,
}

impl<'a> CallRunner<'a> {
    /// A runner with no worker yet. What its calls show is added to `observations`.
    pub fn new(
        program: &'a Program<'a>,
        test_data: &'a TestData<'a>,
        observations: &'a mut Observations,
    ) -> Self {
        Self {
            program,
            test_data,
            observations,
            worker: None,
            prespawned: None,
            tolerated: Vec::new(),
        }
    }

    /// The same runner, whose next calls are made in `worker` if there is one.
    pub fn with_worker(self, worker: Option<Worker>) -> Self {
        Self { worker, ..self }
    }

    /// The same runner, which loads the program into `prespawned` and does not start a worker.
    pub fn with_prespawned(self, prespawned: Option<PrespawnedWorker>) -> Self {
        Self { prespawned, ..self }
    }

    /// Whether the worker of the last run lives on.
    pub fn has_worker(&self) -> bool {
        self.worker.is_some()
    }

    /// The worker of the last run, if it lives on.
    pub fn into_worker(self) -> Option<Worker> {
        self.worker
    }

    /// What the calls so far have shown.
    pub fn observations(&mut self) -> &mut Observations {
        self.observations
    }

    /// Whether a wrong answer in `case` that is like a known one is not worth a new process. That
    /// takes a slow start, and a case on which no mark hangs.
    pub fn may_go_on_after_failing(&self, case: &Case) -> bool {
        if !self.program.is_slow_to_start() {
            return case.role == CaseRole::Advisory && !self.observations.is_emulated();
        }
        let table = self.test_data.task().rubric.table_of(case);
        table.is_none_or(|table| table.points == 0.0)
    }

    /// Lets the worker live on when such a case gives a wrong answer like this one.
    pub fn tolerate(&mut self, wrong_answer: Finding) {
        self.tolerated.push(wrong_answer);
    }

    /// Makes every wrong answer end the worker again.
    pub fn tolerate_nothing(&mut self) {
        self.tolerated.clear();
    }

    /// The program whose calls it makes.
    pub fn program(&self) -> &'a Program<'a> {
        self.program
    }

    /// The data of the task that the calls belong to.
    pub fn test_data(&self) -> &'a TestData<'a> {
        self.test_data
    }

    /// Makes and checks each of `calls` once, where the worker has already made those before
    /// `first`. Returns the time of each.
    pub fn run_from(
        &mut self,
        first: usize,
        case: &Case,
        calls: &[CallData],
    ) -> Result<Vec<CallTime>, Halt> {
        let task = self.test_data.task();
        let mut worker = self.take_or_start_worker()?;
        let mut times = Vec::new();
        for number in first..calls.len() {
            let problem = Problem {
                task,
                case,
                data: &calls[number],
                earlier: &calls[..number],
                programs: self.test_data.programs(),
            };
            let made = self.make_call(&mut worker, problem)?;
            if self.program.is_transcribed {
                self.transcribe(&worker, problem, &made.inspected)?;
            }
            let InspectedCall { failure, known, .. } = made.inspected;
            let settings = self.program.backend().emulator_settings();
            if let (Some(log), Some(settings)) = (self.observations.emulation_log(), settings) {
                log.begin_call(settings, number, known);
            }
            let finding = match self.observations.judge(problem, failure, &mut worker) {
                CallVerdict::Right => {
                    times.extend(made.time);
                    continue;
                }
                CallVerdict::Skipped => return Ok(times),
                CallVerdict::Failed(finding) => self.with_circumstances(*finding, problem),
            };
            if made.time.is_some() && self.is_tolerated(case, &finding) {
                self.worker = Some(worker);
                return Err(finding.into());
            }
            return Err(worker.end_with(finding).into());
        }
        self.observations.finish_case(task, case, &worker);
        self.worker = Some(worker);
        Ok(times)
    }

    /// Keeps what the call of `problem` printed in `worker`, and its arrays if they are small.
    fn transcribe(
        &mut self,
        worker: &Worker,
        problem: Problem,
        call: &InspectedCall,
    ) -> Result<()> {
        let (text, cut_bytes) = worker
            .take_printed()
            .or_cannot("read a submission's output")?;
        if problem.data.is_dry() {
            return Ok(());
        }
        let transcript = &mut self.observations.transcript;
        let is_first = problem.earlier.is_empty();
        if is_first {
            transcript.begin_case(&problem.case.label);
        }
        transcript.add_printed(PrintedText {
            case: problem.case.label.clone(),
            call: problem.earlier.len() + 1,
            text,
            cut_bytes,
        });
        if SmallCase::fits(problem.case) && (is_first || call.failure.is_some()) {
            let arrays = call.arrays.clone();
            transcript.set_arrays(arrays.unwrap_or_else(|| SmallCase::posed(problem)));
        }
        Ok(())
    }

    fn take_or_start_worker(&mut self) -> Result<Worker, Halt> {
        let prespawned = self.prespawned.take();
        if let Some(worker) = self.worker.take() {
            return Ok(worker);
        }
        match prespawned {
            Some(prespawned) => {
                Worker::load(prespawned, self.program.config(), self.program.entry())
            }
            None => Worker::start(self.program.config(), self.program.entry()),
        }
    }

    fn make_call(&self, worker: &mut Worker, problem: Problem) -> Result<MadeCall> {
        let entry = self.program.entry();
        let arguments = CallArguments {
            entry,
            case: problem.case,
            data: problem.data,
            seed: self.test_data.seed(),
            number: problem.earlier.len(),
        };
        let call = arguments.to_call();
        let settings = self.program.backend().emulator_settings();
        let sample = settings.filter(|settings| settings.samples);
        let is_observed = self.observations.sees_failed_calls_in(worker);
        let returned = worker.call_and_inspect(&call, |mut finished| {
            // The emulator and the watcher tell more: which CUDA call failed, and where.
            if is_observed {
                finished.unchecked_error = None;
            }
            self.inspect(&CallInspection {
                entry,
                problem,
                call: &call,
                finished: &finished,
                unknown_marker: sample.map(|settings| settings.unknown_marker),
            })
        });
        Ok(match returned {
            Ok(timed) => MadeCall {
                time: Some(timed.time),
                inspected: timed.inspection?,
            },
            Err(finding) => MadeCall {
                time: None,
                inspected: InspectedCall {
                    failure: Some(CallFailure {
                        finding: *finding,
                        holds_marker: false,
                    }),
                    ..InspectedCall::default()
                },
            },
        })
    }

    fn inspect(&self, inspection: &CallInspection) -> Result<InspectedCall> {
        if inspection.problem.data.is_dry() {
            return Ok(InspectedCall::default());
        }
        let (fault, known) = inspection.first_fault()?;
        let mut arrays = None;
        if self.program.is_transcribed && SmallCase::fits(inspection.problem.case) {
            arrays = Some(inspection.small_case());
        }
        let Some(mut finding) = fault else {
            return Ok(InspectedCall {
                failure: None,
                known,
                arrays,
            });
        };
        if let Some(error) = inspection.finished.unchecked_error.clone() {
            finding = finding.with_remark(JudgeRemark::UncheckedError { error });
        }
        let failure = Some(CallFailure {
            finding,
            holds_marker: self.observations.is_emulated() && inspection.holds_marker(),
        });
        Ok(InspectedCall {
            failure,
            known,
            arrays,
        })
    }

    /// Adds to the cause of a failure where it happened, and what else may help to find it.
    fn with_circumstances(&self, mut finding: Finding, problem: Problem) -> Finding {
        if finding.kind() == Kind::Timeout
            && let Some(launch) = self.observations.oversized_launch()
        {
            finding = finding.with_remark(JudgeRemark::OversizedLaunch(launch.clone()));
        }
        if finding.kind() == Kind::WrongValues && finding.is_vague() && self.program.has_watcher() {
            finding = finding.with_remark(JudgeRemark::SanitizerMayHelp);
        }
        if !problem.earlier.is_empty() && !finding.is_hazard() {
            let earlier_calls = problem.earlier.len();
            finding = finding.with_remark(JudgeRemark::AfterRightCalls { earlier_calls });
        }
        finding.case = Some(problem.case.label.clone());
        finding
    }

    fn is_tolerated(&self, case: &Case, finding: &Finding) -> bool {
        let mut tolerated = self.tolerated.iter();
        self.may_go_on_after_failing(case) && tolerated.any(|known| is_same_fault(known, finding))
    }
}

/// Whether a failure deserves a second try in a new process. A GPU can fail once, as with an ECC
/// error, and somebody can kill a process.
pub(super) fn may_be_transient(halt: &Halt) -> bool {
    matches!(halt, Halt::Found(finding) if finding.blames_machine())
}
