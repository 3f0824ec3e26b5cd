//! Runs one case on the emulator, as many times as it takes to be sure of its verdict.
//!
//! Right code that fits the budget runs once. Otherwise a new process gives a second opinion:
//!
//! | After | The case runs again | To learn |
//! |---|---|---|
//! | The budget ran out | As a sample | All that can be known of it |
//! | A failure, once the host has had unknown values | With another marker for them | Whether they caused it |
//! | A wrong answer that a hazard could explain | Leniently | Whether the hazard caused it |
//! | A hazard, where `hazards = "warn"` | In lockstep | Whether the numbers come out right |

use super::calls::CallRunner;
use super::emulation::{CallFacts, EmulationLog};
use super::observations::Observations;
use crate::answer::CallData;
use crate::emulator::{EmulatorSettings, Leniency, UnknownMarker};
use crate::outcome::faults::Fault;
use crate::outcome::faults::judge::{JudgeRemark, SkipReason};
use crate::outcome::{Finding, Halt, Kind, Verdict};
use crate::spec::Case;
use crate::timing::CallTime;

/// The calls of one case, and the runner that makes them first.
struct EmulatedCase<'c, 'a> {
    runner: &'c mut CallRunner<'a>,
    case: &'c Case,
    calls: &'c [CallData],
    settings: EmulatorSettings,
}

/// How one run of the calls ended.
struct Attempt {
    failure: Option<Finding>,
    /// What the emulator showed of the last call.
    facts: CallFacts,
}

impl CallRunner<'_> {
    /// Makes and checks a call for each element of `calls`, and returns the time of each. An
    /// emulated call has no time.
    ///
    /// The worker lives on only if all were right, or one was wrong in a way that is tolerated.
    pub fn run(&mut self, case: &Case, calls: &[CallData]) -> Result<Vec<CallTime>, Halt> {
        let Some(settings) = self.program().backend().emulator_settings() else {
            return self.run_from(0, case, calls);
        };
        let mut emulated = EmulatedCase {
            runner: self,
            case,
            calls,
            settings,
        };
        match emulated.find_failure()? {
            Some(failure) => Err(failure.into()),
            None => Ok(Vec::new()),
        }
    }
}

impl EmulatedCase<'_, '_> {
    fn find_failure(&mut self) -> Result<Option<Finding>, Halt> {
        self.settings.samples |= !EmulationLog::may_fit(self.case, self.settings.card);
        let mut attempt = self.attempt(self.settings)?;
        if attempt.facts.is_too_large && !self.settings.samples {
            tracing::debug!("`{}` is over the budget, so it is sampled", self.case.label);
            self.settings.samples = true;
            self.with_log(EmulationLog::forget);
            attempt = self.attempt(self.settings)?;
        }

        let Some(failure) = self.confirmed(attempt)? else {
            return Ok(None);
        };
        if self.settings.forgives_hazards && failure.is_hazard() {
            return self.judge_by_numbers(failure);
        }
        Ok(Some(failure))
    }

    /// The failure of `attempt` with its true cause, unless the emulator's own limits explain it.
    fn confirmed(&mut self, attempt: Attempt) -> Result<Option<Finding>, Halt> {
        let Attempt { failure, facts } = attempt;
        let Some(failure) = failure else {
            return Ok(None);
        };
        if facts.is_misled && !self.fails_whatever_is_unknown(&failure, &facts)? {
            self.with_log(|log, case| log.skip(case, SkipReason::NeedsComputedResults));
            return Ok(None);
        }

        let is_wrong_answer = failure.kind().verdict() == Verdict::TestFailed
            && failure.kind() != Kind::LaunchRefused;
        let may_be_hazard = facts.doubt.is_some() || facts.is_contrary;
        if !is_wrong_answer || !may_be_hazard || failure.is_hazard() || !self.settings.is_strict() {
            return Ok(Some(failure));
        }
        let lenient = EmulatorSettings {
            leniency: Leniency::Lenient,
            ..self.settings
        };
        if self.second_opinion(lenient)?.failure.is_some() {
            return Ok(Some(failure));
        }
        Ok(Some(match facts.doubt {
            Some(mut hazard) => {
                hazard.case.clone_from(&failure.case);
                hazard.log.clone_from(&failure.log);
                hazard.with_remark(JudgeRemark::FollowedBy(Box::new(failure)))
            }
            None => failure.with_remark(JudgeRemark::OnlyInAnotherOrder),
        }))
    }

    /// Whether the same failure comes when the host gets other bytes for what is unknown.
    fn fails_whatever_is_unknown(
        &mut self,
        failure: &Finding,
        facts: &CallFacts,
    ) -> Result<bool, Halt> {
        // Where no marker has come through, the host has reduced them to something else.
        let has_kept_markers = facts.known.is_some_and(|known| known.unknown > 0);
        if !has_kept_markers && !facts.has_fault {
            return Ok(false);
        }
        let again = self.second_opinion(EmulatorSettings {
            unknown_marker: UnknownMarker::Huge,
            ..self.settings
        })?;
        let Some(other) = again.failure else {
            return Ok(false);
        };
        Ok(match failure.fault {
            Fault::Emulator(_) => other.fault == failure.fault,
            _ => other.kind() == failure.kind() && again.facts.known == facts.known,
        })
    }

    /// Makes a warning of `hazard`, and returns what is wrong when a GPU's timing forgives it.
    fn judge_by_numbers(&mut self, hazard: Finding) -> Result<Option<Finding>, Halt> {
        tracing::debug!("`{}` has a hazard, so it runs in lockstep", self.case.label);
        self.settings.leniency = Leniency::Lockstep;
        self.with_log(EmulationLog::forget);
        let failure = self.find_failure_leniently()?;
        if failure.as_ref().is_none_or(|it| !it.is_alike(&hazard)) {
            self.with_log(|log, case| log.warn(case, hazard));
        }
        Ok(failure)
    }

    fn find_failure_leniently(&mut self) -> Result<Option<Finding>, Halt> {
        self.settings.forgives_hazards = false;
        self.find_failure()
    }

    /// Makes the calls, and adds what they show to the submission's observations.
    fn attempt(&mut self, settings: EmulatorSettings) -> Result<Attempt, Halt> {
        let program = self.runner.program();
        if program.backend().emulator_settings() == Some(settings) {
            return make_calls(self.runner, self.case, self.calls);
        }
        let program = program.with_config(program.config().clone().emulating(settings));
        let test_data = self.runner.test_data();
        let mut runner = CallRunner::new(&program, test_data, self.runner.observations());
        make_calls(&mut runner, self.case, self.calls)
    }

    /// Makes the calls in a new process, and keeps nothing of what they show.
    fn second_opinion(&mut self, settings: EmulatorSettings) -> Result<Attempt, Halt> {
        tracing::debug!(
            "`{}` is emulated again, to find why it failed",
            self.case.label
        );
        let program = self.runner.program();
        let program = program.with_config(program.config().clone().emulating(settings));
        let mut observations = Observations::start(&program);
        let mut runner = CallRunner::new(&program, self.runner.test_data(), &mut observations);
        make_calls(&mut runner, self.case, self.calls)
    }

    fn with_log(&mut self, change: impl FnOnce(&mut EmulationLog, &Case)) {
        if let Some(log) = self.runner.observations().emulation_log() {
            change(log, self.case);
        }
    }
}

fn make_calls(runner: &mut CallRunner, case: &Case, calls: &[CallData]) -> Result<Attempt, Halt> {
    let failure = match runner.run_from(0, case, calls) {
        Ok(_seconds) => None,
        // A fault of the machine's says nothing of the submission, whichever run it spoils.
        Err(Halt::Found(finding)) if finding.kind() != Kind::Machine => Some(*finding),
        Err(halt) => return Err(halt),
    };
    let log = runner.observations().emulation_log();
    let facts = log.map(EmulationLog::take_facts).unwrap_or_default();
    Ok(Attempt { failure, facts })
}
