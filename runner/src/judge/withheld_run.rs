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
use crate::answer::CallData;
use crate::error::Result;
use crate::machine::lock::Lock;
use crate::outcome::{Halt, Verdict};
use crate::spec::{Case, Rule, Waiver};

/// An output that only a checker judges is not right by luck if it has so many elements.
const LEAST_CHECKED_ELEMENTS: usize = 64;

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
    pub fn at_benchmark(&mut self) -> Result<()> {
        let case = &self.test_data.task().bench;
        for rule in self.open_rules() {
            let contribution = match self.observations.contribution_at(case, rule) {
                Some(contribution) => contribution,
                None => self.try_in(rule, case)?,
            };
            self.observations.add_contribution(rule, contribution);
        }
        Ok(())
    }

    /// Tries each required thing in the `passed` cases of a program that has failed others. It is
    /// enough that one of them needs it.
    pub fn in_cases(&mut self, passed: &[&Case]) -> Result<()> {
        for rule in self.open_rules() {
            let mut contribution = Contribution::Unknown;
            let has_work = |case: &&&Case| array_lengths(case).all(|length| length > 0);
            for case in passed.iter().rev().filter(has_work) {
                contribution = self.try_in(rule, case)?;
                if contribution != Contribution::Idle {
                    break;
                }
            }
            self.observations.add_contribution(rule, contribution);
        }
        Ok(())
    }

    /// The required things that the program uses, and of which it is not known what they do.
    fn open_rules(&self) -> Vec<Rule> {
        let task = self.test_data.task();
        // Where a copy of the input is a right answer, no kernel need do anything.
        if task.waivers.contains(&Waiver::Input) {
            return Vec::new();
        }
        let mut rules = task.rules.require.clone();
        rules.retain(|&rule| self.observations.has_open_contribution(rule));
        rules
    }

    fn try_in(&self, rule: Rule, case: &Case) -> Result<Contribution> {
        let Some(program) = self.withholding(rule) else {
            return Ok(Contribution::Unknown);
        };
        let name = self.program.name();
        let activity = format!("without {}", rule.subject());
        self.test_data.announce(name, &activity);

        let contribution = match self.make_calls(&program, case) {
            Ok(contribution) => contribution,
            Err(halt) => match halt.into_finding()?.kind().verdict() {
                Verdict::NotChecked => Contribution::Unknown,
                _ => Contribution::Needed,
            },
        };
        tracing::debug!("{name} {activity} in `{}`: {contribution:?}", case.label);
        Ok(contribution)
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

    fn make_calls(&self, program: &Program, case: &Case) -> Result<Contribution, Halt> {
        let _share = Lock::share_machine(self.test_data.observer())?;
        let mut data = self.test_data.get_first(case)?;
        let mut call_count = 1;
        if !has_varied_answer(case, &data[0]) {
            // Memory that nothing has written can hold such an answer by luck, but not two of them.
            data = self.test_data.get(case, CALLS_IN_A_CASE)?;
            call_count = CALLS_IN_A_CASE;
            if !have_different_answers(case, &data[0], &data[1]) {
                return Ok(Contribution::Unknown);
            }
        }

        let mut observations = Observations::start(program);
        let mut calls = CallRunner::new(program, self.test_data, &mut observations);
        calls.run_from(0, case, &data[..call_count])?;
        if observations.has_proven_answers_of(case) {
            Ok(Contribution::Idle)
        } else {
            Ok(Contribution::Unknown)
        }
    }
}

/// Whether no value that is written all over the outputs can be the answer to this call.
fn has_varied_answer(case: &Case, data: &CallData) -> bool {
    case.outputs.iter().enumerate().any(|(number, output)| {
        let Some(expected) = data.expected(number) else {
            return output.array.count() >= LEAST_CHECKED_ELEMENTS;
        };
        let values = &expected.values;
        let mut elements = values.bytes().chunks(values.element().size());
        let first = elements.next();
        elements.any(|element| Some(element) != first)
    })
}

fn have_different_answers(case: &Case, one: &CallData, other: &CallData) -> bool {
    (0..case.outputs.len()).any(
        |number| match (one.expected(number), other.expected(number)) {
            (Some(one), Some(other)) => one.values.bytes() != other.values.bytes(),
            _ => false,
        },
    )
}
