//! Tests that no shortcut passes: an answer that takes no work, such as all zeros.
//!
//! Code can tell the benchmark by its size, so a shortcut that passes only there still wins.

use std::collections::BTreeMap;

use super::result::{LintResult, LintStatus};
use crate::answer::{PassingShortcut, Shortcut};
use crate::error::{Blame, Result};
use crate::events::{Event, Observer};
use crate::grading::context::Context;
use crate::judge::{CALLS_IN_A_CASE, TestData, TestDataCache, reference_time};
use crate::machine::lock::Lock;
use crate::spec::{Case, CaseRole, Task, Waiver};

const SUBJECT: &str = "answers";

/// Where a shortcut passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ShortcutReach {
    Everywhere,
    BenchmarkOnly,
    RequiredCasesOnly,
}

/// A shortcut that the task's author is told of.
struct Weakness<'s> {
    passing: &'s PassingShortcut,
    reach: ShortcutReach,
}

/// Tries the shortcuts on `task`. There is a result for each output at which any passes.
pub(super) fn lint(context: &Context, task: &Task) -> Result<Vec<LintResult>> {
    let cache = TestDataCache::default();
    let search = ShortcutSearch {
        task,
        test_data: context.test_data(task, &cache),
        observer: context.observer,
    };
    match search.run() {
        Err(error) if error.blame == Blame::Machine => Ok(vec![LintResult {
            help: error.help,
            ..LintResult::new(SUBJECT, LintStatus::NotChecked, error.message)
        }]),
        results => results,
    }
}

struct ShortcutSearch<'s> {
    task: &'s Task,
    test_data: TestData<'s>,
    observer: Observer<'s>,
}

impl ShortcutSearch<'_> {
    fn run(&self) -> Result<Vec<LintResult>> {
        let _share = Lock::share_machine(self.observer)?;
        (self.observer)(Event::Working(SUBJECT, "trying shortcuts"));
        let mut in_benchmark = Vec::new();
        for benchmark in self.task.timed_cases() {
            in_benchmark.extend(self.passing_in(benchmark)?);
        }
        let in_cases = self.passing_in_required_cases()?;

        let weaknesses = plainest_for_each_output(&in_benchmark, &in_cases);
        if weaknesses.is_empty() {
            let message = if self.task.waivers.is_empty() {
                "zeros, a constant, an input and an earlier answer all fail"
            } else {
                "every answer that takes no work fails, but for those that [lint] allows"
            };
            return Ok(vec![LintResult::new(SUBJECT, LintStatus::Ok, message)]);
        }
        Ok(weaknesses
            .iter()
            .map(|weakness| self.describe(weakness))
            .collect())
    }

    fn passing_in(&self, case: &Case) -> Result<Vec<PassingShortcut>> {
        let search = || self.test_data.passing_shortcuts(case);
        let passing = reference_time::with_progress(case, CALLS_IN_A_CASE, self.observer, search)?;
        Ok(without_waived(&passing, &self.task.waivers))
    }

    /// The shortcuts that pass every required case in which their output has elements.
    fn passing_in_required_cases(&self) -> Result<Vec<PassingShortcut>> {
        let mut by_output = BTreeMap::<usize, Vec<PassingShortcut>>::new();
        let cases = self.task.cases.iter();
        for case in cases.filter(|case| case.role == CaseRole::Required) {
            let passing = self.passing_in(case)?;
            for (index, output) in case.outputs.iter().enumerate() {
                if output.array.count() == 0 {
                    continue;
                }
                let remaining = by_output.entry(index).or_insert_with(|| passing.clone());
                remaining.retain(|answer| answer.output == index && passing.contains(answer));
            }
        }
        Ok(by_output.into_values().flatten().collect())
    }

    fn describe(&self, weakness: &Weakness) -> LintResult {
        let benchmark = &self.task.bench;
        let shortcut = &weakness.passing.shortcut;
        let answer = match shortcut {
            Shortcut::Zeros => "zeros pass".into(),
            Shortcut::Constant => "a constant passes".into(),
            Shortcut::Input(input) => {
                format!("the input `{}` passes", benchmark.inputs[*input].array.name)
            }
            Shortcut::Repeated => "the previous call's answer passes".into(),
            Shortcut::Remembered => {
                "the data is fixed, so an answer that is written out passes".into()
            }
        };
        let output = &benchmark.outputs[weakness.passing.output].array.name;
        let place = match weakness.reach {
            ShortcutReach::Everywhere => "in every required case and the benchmark",
            ShortcutReach::BenchmarkOnly => "in the benchmark",
            ShortcutReach::RequiredCasesOnly => "in every case but the benchmark",
        };
        let status = match weakness.reach {
            // Remembering it gains nothing, since each timed call has a process of its own.
            _ if *shortcut == Shortcut::Remembered => LintStatus::Warning,
            ShortcutReach::Everywhere | ShortcutReach::BenchmarkOnly => LintStatus::Error,
            ShortcutReach::RequiredCasesOnly => LintStatus::Warning,
        };
        let message = format!("{answer} as `{output}` {place}");
        let help = format!(
            "{}; if that is as it should be, add `allow = [\"{}\"]` under [lint]",
            remedy(shortcut),
            waiver_for(shortcut).name()
        );
        LintResult::new(SUBJECT, status, message).with_help(help)
    }
}

fn waiver_for(shortcut: &Shortcut) -> Waiver {
    match shortcut {
        Shortcut::Zeros => Waiver::Zeros,
        Shortcut::Constant => Waiver::Constant,
        Shortcut::Input(_) => Waiver::Input,
        Shortcut::Repeated | Shortcut::Remembered => Waiver::Previous,
    }
}

/// Those of the `passing` shortcuts that `waivers` do not excuse. Zeros are a constant, and a
/// constant is the previous answer too, so a waiver also excuses what follows from its shortcut.
fn without_waived(passing: &[PassingShortcut], waivers: &[Waiver]) -> Vec<PassingShortcut> {
    let excuses = |waived: &PassingShortcut, other: &PassingShortcut| {
        let follows = match waiver_for(&waived.shortcut) {
            Waiver::Zeros => waiver_for(&other.shortcut) != Waiver::Input,
            Waiver::Constant => waiver_for(&other.shortcut) == Waiver::Previous,
            Waiver::Input | Waiver::Previous => false,
        };
        waived == other || (waived.output == other.output && follows)
    };
    let mut waived = passing.to_vec();
    waived.retain(|answer| waivers.contains(&waiver_for(&answer.shortcut)));

    let mut remaining = passing.to_vec();
    remaining.retain(|answer| !waived.iter().any(|waived| excuses(waived, answer)));
    remaining
}

fn remedy(shortcut: &Shortcut) -> &'static str {
    match shortcut {
        Shortcut::Zeros => "tighten the tolerance, or make it relative",
        Shortcut::Constant => {
            "tighten the tolerance, spread the inputs, \
             or drop an output that the sizes alone decide"
        }
        Shortcut::Input(_) => "choose inputs that the formula changes",
        Shortcut::Repeated | Shortcut::Remembered => "draw an input at random",
    }
}

/// Where zeros pass, a constant and a repeated answer pass too, so only the plainest shortcut is
/// told. One that passes in the benchmark comes before one that does not.
fn plainest_for_each_output<'s>(
    in_benchmark: &'s [PassingShortcut],
    in_cases: &'s [PassingShortcut],
) -> Vec<Weakness<'s>> {
    let mut all: Vec<_> = in_benchmark.iter().chain(in_cases).collect();
    all.sort_by_key(|answer| {
        (
            answer.output,
            !in_benchmark.contains(answer),
            &answer.shortcut,
        )
    });
    all.dedup_by_key(|answer| answer.output);

    let with_reach = |passing| {
        let reach = if !in_benchmark.contains(passing) {
            ShortcutReach::RequiredCasesOnly
        } else if in_cases.contains(passing) {
            ShortcutReach::Everywhere
        } else {
            ShortcutReach::BenchmarkOnly
        };
        Weakness { passing, reach }
    };
    all.into_iter().map(with_reach).collect()
}

#[cfg(test)]
mod tests {
    use super::ShortcutReach::{BenchmarkOnly, Everywhere, RequiredCasesOnly};
    use super::*;
    use crate::answer::Shortcut::{Constant, Repeated, Zeros};

    #[test]
    fn a_waiver_excuses_its_shortcut_and_what_follows_from_that() {
        let at = |output, shortcut| PassingShortcut { output, shortcut };
        let passing = [
            at(0, Zeros),
            at(0, Constant),
            at(0, Repeated),
            at(0, Shortcut::Input(0)),
            at(1, Constant),
        ];
        for (waiver, remaining) in [
            (Waiver::Zeros, vec![3, 4]),
            (Waiver::Constant, vec![0, 3]),
            (Waiver::Previous, vec![0, 1, 3, 4]),
            (Waiver::Input, vec![0, 1, 2, 4]),
        ] {
            let remaining = Vec::from_iter(remaining.into_iter().map(|it| passing[it].clone()));
            assert_eq!(without_waived(&passing, &[waiver]), remaining, "{waiver:?}");
        }
    }

    #[test]
    fn the_plainest_shortcut_is_told_and_the_benchmark_comes_first() {
        // What passes in the benchmark, what passes in the required cases, and what is told.
        for (in_benchmark, in_cases, shortcut, reach) in [
            (vec![Constant, Zeros], vec![Zeros], Zeros, Everywhere),
            (vec![Repeated], vec![Zeros], Repeated, BenchmarkOnly),
            (
                vec![],
                vec![Repeated, Constant],
                Constant,
                RequiredCasesOnly,
            ),
        ] {
            let at_first_output = |shortcuts: Vec<Shortcut>| {
                let passing = |shortcut| PassingShortcut {
                    output: 0,
                    shortcut,
                };
                Vec::from_iter(shortcuts.into_iter().map(passing))
            };
            let in_benchmark = at_first_output(in_benchmark);
            let in_cases = at_first_output(in_cases);

            let told = plainest_for_each_output(&in_benchmark, &in_cases);

            let told = told
                .iter()
                .map(|weakness| (&weakness.passing.shortcut, weakness.reach));
            assert_eq!(Vec::from_iter(told), [(&shortcut, reach)]);
        }
    }
}
