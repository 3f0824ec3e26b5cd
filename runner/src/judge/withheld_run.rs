//! Finds out whether what a task requires does the work, by making calls with it withheld.
//!
//! If the answer is still right, the work is done in some other way. Whatever else happens, such as
//! a crash or a hang, counts for the submission.

use super::arguments::array_lengths;
use super::calls::CallRunner;
use super::observations::Observations;
use super::program::Program;
use super::rules::{Contribution, has_no_kernel_to_withhold, withholding_for};
use super::test_data::{CALLS_IN_A_CASE, TestData};
use crate::answer::{CallData, Expected};
use crate::machine::lock::Lock;
use crate::outcome::Halt;
use crate::spec::{Case, Rule};

/// An output that only a checker judges is not right by luck if it has so many elements.
const LEAST_CHECKED_ELEMENTS: usize = 64;

/// What came of calls with something withheld.
#[derive(Clone, Copy, Debug)]
enum Answer {
    Right,
    /// A sample has computed a part of each output, and that is right.
    RightInPart,
    /// The answer is wrong, or there is none.
    Wrong,
    /// The calls could not be made, or a right answer would have shown nothing.
    Unknown,
}

impl Answer {
    fn contribution(self) -> Contribution {
        match self {
            Self::Right | Self::RightInPart => Contribution::Idle,
            Self::Wrong => Contribution::Needed,
            Self::Unknown => Contribution::Unknown,
        }
    }
}

/// Makes the withheld calls of one program.
pub struct WithheldRuns<'a> {
    /// The program, as its cases ran.
    pub program: &'a Program<'a>,
    /// The task's inputs and expected values.
    pub test_data: &'a TestData<'a>,
    /// What its calls have shown. What these runs find is added.
    pub observations: &'a mut Observations,
}

impl WithheldRuns<'_> {
    /// Tries each required thing at the benchmark size, where the program has just passed.
    pub fn at_benchmark(&mut self) {
        let task = self.test_data.task();
        for rule in self.open_rules() {
            let contribution = match self.observations.contribution_at(&task.bench, rule) {
                Some(contribution) => contribution,
                None => match self.try_in(rule, &task.bench) {
                    // The part that a sample computes may be only a border that needs no work.
                    Answer::RightInPart => self.in_passed_cases(rule).unwrap_or(Contribution::Idle),
                    answer => answer.contribution(),
                },
            };
            self.observations.add_contribution(rule, contribution);
        }
    }

    /// Tries each required thing in the cases that a program has passed, where it has failed others.
    pub fn in_cases(&mut self) {
        for rule in self.open_rules() {
            let contribution = self.in_passed_cases(rule).unwrap_or(Contribution::Unknown);
            self.observations.add_contribution(rule, contribution);
        }
    }

    /// The required things that the program uses, and of which it is not known what they do.
    fn open_rules(&self) -> Vec<Rule> {
        let task = self.test_data.task();
        // Where an answer that takes no work is right, nothing need do any.
        if !task.waivers.is_empty() {
            return Vec::new();
        }
        let mut rules = task.rules.require.clone();
        rules.retain(|&rule| self.observations.has_open_contribution(rule));
        rules
    }

    /// What the thing adds in the passed cases that use it, if any does. It is idle only if it is so
    /// in all of them.
    fn in_passed_cases(&self, rule: Rule) -> Option<Contribution> {
        let task = self.test_data.task();
        let mut contribution = None;
        for case in task.cases.iter().chain(&task.hidden_cases) {
            let has_work = array_lengths(case).all(|length| length > 0);
            if has_work && self.observations.has_passed_using(case, rule) {
                match self.try_in(rule, case).contribution() {
                    Contribution::Idle => contribution = Some(Contribution::Idle),
                    other => return Some(other),
                }
            }
        }
        contribution
    }

    fn try_in(&self, rule: Rule, case: &Case) -> Answer {
        let Some(program) = self.withholding(rule) else {
            return Answer::Unknown;
        };
        let name = self.program.name();
        let activity = format!("without {}", rule.subject());
        self.test_data.announce(name, &activity);

        let answer = match program.leaving_no_files(|| self.make_calls(&program, case)) {
            Ok(answer) => answer,
            Err(Halt::Found(finding)) if finding.kind().verdict().is_failure() => Answer::Wrong,
            // Such garbage can crash a checker. The error is not logged, as it may quote a hidden case.
            Err(_) => Answer::Unknown,
        };
        tracing::debug!("{name} {activity} in `{}`: {answer:?}", case.label);
        answer
    }

    /// The program with the thing that `rule` is about withheld, if that can be done.
    fn withholding(&self, rule: Rule) -> Option<Program<'_>> {
        let program = self.program;
        let imports = program
            .config()
            .code
            .built()
            .map(|it| it.imports.as_slice());
        let is_real_gpu = program.backend().is_real_gpu();
        if is_real_gpu && has_no_kernel_to_withhold(rule, imports.unwrap_or_default()) {
            return None;
        }
        let config = program.config_for_cases();
        Some(program.with_config(config.withholding(withholding_for(rule)?)?))
    }

    fn make_calls(&self, program: &Program, case: &Case) -> Result<Answer, Halt> {
        let _share = Lock::share_machine(self.test_data.observer())?;
        let mut data = self.test_data.get_first(case)?;
        let mut call_count = 1;
        if !has_varied_answer(case, &data[0]) {
            // Memory that nothing has written can hold such an answer by luck, but not two of them.
            call_count = CALLS_IN_A_CASE;
            if data.len() < call_count {
                data = self.test_data.get(case, call_count)?;
            }
            if !have_different_answers(case, &data[0], &data[1]) {
                return Ok(Answer::Unknown);
            }
        }

        let mut observations = Observations::start(program);
        let mut calls = CallRunner::new(program, self.test_data, &mut observations);
        calls.run_from(0, case, &data[..call_count])?;
        if !observations.has_proven_answers_of(case) {
            return Ok(Answer::Unknown);
        }
        let log = observations.emulation_log();
        if log.is_some_and(|log| log.has_unknown_values_in(case) == Some(true)) {
            return Ok(Answer::RightInPart);
        }
        Ok(Answer::Right)
    }
}

/// Whether no value that is written all over the outputs can be the answer to this call.
fn has_varied_answer(case: &Case, data: &CallData) -> bool {
    case.outputs.iter().enumerate().any(|(number, output)| {
        let Some(expected) = data.expected(number) else {
            return output.array.count() >= LEAST_CHECKED_ELEMENTS;
        };
        (1..expected.values.len()).any(|at| are_apart((expected, 0), (expected, at)))
    })
}

/// Whether no answer is right for both calls, of which the first has no varied one.
fn have_different_answers(case: &Case, one: &CallData, other: &CallData) -> bool {
    (0..case.outputs.len()).any(
        |number| match (one.expected(number), other.expected(number)) {
            (Some(one), Some(other)) if !one.values.is_empty() && !other.values.is_empty() => {
                are_apart((one, 0), (other, 0))
            }
            _ => false,
        },
    )
}

/// Whether no number is within the tolerance of both of these expected elements.
fn are_apart((one, at): (&Expected, usize), (other, other_at): (&Expected, usize)) -> bool {
    let distance = (one.values.get(at) - other.values.get(other_at)).abs();
    distance > one.limit(at) + other.limit(other_at)
}
