//! Answers that take no work. A sound spec fails them all.

use std::sync::Arc;

use rayon::prelude::*;

use super::call_data::{CallData, Problem};
use super::checker::{Checking, CopiedOutput};
use super::compare::compare;
use super::difference::is_right;
use super::expected::Expected;
use super::inputs::InputMaker;
use super::program_call::Assurance;
use super::programs::{ProgramRunner, StaffError};
use super::repeats::{Novelty, novelty};
use crate::array::{Array, ElementType, Number};
use crate::spec::{Case, Comparison, Task};

/// The number of elements that one thread tries at a time.
const BLOCK: usize = 4096;
/// A single number can be right by chance on one call, but hardly on this many.
const CALLS: usize = 8;

/// An answer that takes no work.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shortcut {
    /// Zero in every element.
    Zeros,
    /// Any one value, for every element of every call.
    Constant,
    /// A copy of the input with this index.
    Input(usize),
    /// The answer to the call before.
    Repeated,
    /// The answer to the call before, since the task's data is the same in every call.
    Remembered,
}

/// A shortcut that passes in place of one output.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PassingShortcut {
    /// The index of the output in its case.
    pub output: usize,
    /// What passes in its place.
    pub shortcut: Shortcut,
}

/// The shortcuts that pass every one of several calls of `case`.
pub fn passing_shortcuts(
    task: &Task,
    case: &Case,
    seed: u64,
    programs: &dyn ProgramRunner,
) -> Result<Vec<PassingShortcut>, StaffError> {
    let mut passing = candidates(case);
    let mut constants = vec![PassingConstants::ANY; case.outputs.len()];
    let mut earlier: Vec<CallData> = Vec::new();
    for call in 0..CALLS {
        let maker = InputMaker {
            case,
            seed,
            call,
            programs,
        };
        let assurance = if call == 0 {
            Assurance::Full
        } else {
            Assurance::Basic
        };
        let data = CallData::new(maker, assurance)?;
        let problem = Problem {
            task,
            case,
            data: &data,
            earlier: &earlier,
            programs,
        };

        let mut still_passing = Vec::new();
        for mut candidate in passing {
            if candidate.shortcut == Shortcut::Repeated && has_fixed_data(problem) {
                candidate.shortcut = Shortcut::Remembered;
            }
            if passes_call(problem, &candidate, &mut constants[candidate.output])? {
                still_passing.push(candidate);
            }
        }
        passing = still_passing;
        if passing.is_empty() {
            break;
        }
        earlier = vec![data];
        earlier[0].forget_inputs();
    }
    Ok(passing)
}

/// Every shortcut that has the length of an output.
fn candidates(case: &Case) -> Vec<PassingShortcut> {
    let mut candidates = Vec::new();
    for (output, declared) in case.outputs.iter().enumerate() {
        let count = declared.array.count();
        if count == 0 {
            continue;
        }
        let mut shortcuts = vec![Shortcut::Zeros, Shortcut::Constant, Shortcut::Repeated];
        for (index, input) in case.inputs.iter().enumerate() {
            if input.array.count() == count && !input.is_hidden {
                shortcuts.push(Shortcut::Input(index));
            }
        }
        for shortcut in shortcuts {
            candidates.push(PassingShortcut { output, shortcut });
        }
    }
    candidates
}

/// Whether the call has the inputs of the one before, and not because the spec writes them all out.
fn has_fixed_data(problem: Problem) -> bool {
    let case = problem.case;
    let mut inputs = case.inputs.iter();
    let has_data = case.inputs.is_empty() || inputs.any(|it| it.values.distribution().is_none());
    let is_seen = |earlier| novelty(case, problem.data, case, earlier) == Novelty::Seen;
    has_data && problem.earlier.last().is_some_and(is_seen)
}

fn passes_call(
    problem: Problem,
    candidate: &PassingShortcut,
    constants: &mut PassingConstants,
) -> Result<bool, StaffError> {
    let output = candidate.output;
    match candidate.shortcut {
        Shortcut::Zeros => passes_as(problem, output, |_| Number::Integer(0)),
        Shortcut::Constant => passes_as_constant(problem, output, constants),
        Shortcut::Input(input) => {
            let values = &problem.data.inputs()[input];
            passes_as(problem, output, |at| values.number(at))
        }
        Shortcut::Remembered => Ok(true),
        Shortcut::Repeated => {
            let Some(previous) = problem.earlier.last() else {
                return Ok(true);
            };
            match previous.expected(output) {
                Some(old) if old.values.len() == problem.counted_elements(output) => {
                    passes_as(problem, output, |at| old.values.number(at))
                }
                _ => Ok(false),
            }
        }
    }
}

/// With bounds on elements alone, every constant can be tried at once. Otherwise the likeliest are.
fn passes_as_constant(
    problem: Problem,
    output: usize,
    constants: &mut PassingConstants,
) -> Result<bool, StaffError> {
    let declared = &problem.case.outputs[output];
    let mut tried = Vec::new();
    if let Some(expected) = problem.data.expected(output) {
        if expected.values.is_empty() {
            return Ok(true);
        }
        if !declared.is_checked && expected.comparison == Comparison::default() {
            return Ok(constants.narrow_to(expected));
        }
        tried.push(*constants.origin.get_or_insert_with(|| median(expected)));
    }
    if declared.is_checked {
        // These also show whether a checker survives an index that is far out of range.
        let greatest = *declared.array.element.integer_range().end();
        tried.extend([1, -1, greatest].map(Number::Integer));
    }
    for constant in tried {
        if passes_as(problem, output, |_| constant)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The median of an even sample of the expected values.
fn median(expected: &Expected) -> Number {
    const SAMPLE: usize = 101;
    let values = &expected.values;
    let indices = (0..values.len()).step_by(values.len().div_ceil(SAMPLE));
    let mut sample: Vec<Number> = indices.map(|at| values.number(at)).collect();
    sample.sort_by(|one, other| one.to_f64().total_cmp(&other.to_f64()));
    sample[sample.len() / 2]
}

/// Whether the values that `answer` gives would pass as the output with the number `output`.
fn passes_as(
    problem: Problem,
    output: usize,
    answer: impl Fn(usize) -> Number + Sync,
) -> Result<bool, StaffError> {
    let declared = &problem.case.outputs[output];
    let array = || {
        array_of(
            declared.array.element,
            problem.counted_elements(output),
            &answer,
        )
    };
    match problem.data.expected(output) {
        Some(expected) if !declared.is_checked => {
            Ok(if expected.comparison == Comparison::default() {
                passes(expected, &answer)
            } else {
                is_right(expected, &array())
            })
        }
        _ => passes_checker(problem, output, array()),
    }
}

/// The other outputs are the reference's, or else zeros.
fn passes_checker(problem: Problem, output: usize, answer: Array) -> Result<bool, StaffError> {
    let Some(checker) = &problem.case.programs.checker else {
        return Ok(false);
    };
    let mut arrays = Vec::new();
    for (number, declared) in problem.case.outputs.iter().enumerate() {
        arrays.push(match problem.data.expected(number) {
            Some(expected) => expected.values.clone(),
            None => Arc::new(Array::zeroed(
                declared.array.element,
                declared.array.count(),
            )),
        });
    }
    arrays[output] = Arc::new(answer);

    let copy = |values| {
        Some(CopiedOutput {
            values,
            poison: None,
        })
    };
    let checking = Checking {
        checker,
        problem,
        outputs: &Vec::from_iter(arrays.into_iter().map(copy)),
    };
    Ok(checking.find_fault()?.is_none())
}

fn array_of(element: ElementType, count: usize, values: impl Fn(usize) -> Number) -> Array {
    let lanes: Vec<f64> = (0..count).map(|at| element.lane(values(at))).collect();
    Array::from_values(element, &lanes)
}

/// Whether each element that `answer` gives is within its bounds. This stops at the first that is
/// not, and so takes no time for a large output.
fn passes(expected: &Expected, answer: impl Fn(usize) -> Number + Sync) -> bool {
    let element = expected.values.element();
    let len = expected.values.len();
    (0..len).into_par_iter().step_by(BLOCK).all(|start| {
        let lanes: Vec<f64> = (start..len.min(start + BLOCK))
            .map(|at| element.lane(answer(at)))
            .collect();
        // Words are aligned for every element type, which bytes would not be.
        let mut words = vec![0u64; lanes.len()];
        let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..lanes.len() * element.size()];
        element.encode(&lanes, bytes);
        compare(expected, start, bytes, None).is_none()
    })
}

/// The constants that pass as every element of an output, in all calls so far.
#[derive(Clone, Copy)]
struct PassingConstants {
    /// Integers are measured from this one, so that large ones stay apart as `f64`s.
    origin: Option<Number>,
    range: ClosedRange,
}

impl PassingConstants {
    const ANY: Self = Self {
        origin: None,
        range: ClosedRange::ALL,
    };

    /// Keeps the constants that pass in one more call, and returns whether any is left.
    fn narrow_to(&mut self, expected: &Expected) -> bool {
        let origin = *self.origin.get_or_insert(expected.values.number(0));
        let in_this_call = (0..expected.values.len())
            .into_par_iter()
            .map(|at| passing_range(expected, at, origin))
            .reduce(|| ClosedRange::ALL, ClosedRange::overlap);
        self.range = self.range.overlap(in_this_call);
        self.range.low <= self.range.high
    }
}

/// The values that pass as the element with the index `at`.
fn passing_range(expected: &Expected, at: usize, origin: Number) -> ClosedRange {
    let want = expected.values.number(at);
    let limit = if want.to_f64().is_finite() {
        expected.limit(at)
    } else {
        0.0
    };
    let middle = match (want, origin) {
        (Number::Integer(want), Number::Integer(origin)) => (want - origin) as f64,
        _ => want.to_f64(),
    };
    ClosedRange {
        low: middle - limit,
        high: middle + limit,
    }
}

/// The numbers from `low` to `high`. There are none if `low` is the greater.
#[derive(Clone, Copy)]
struct ClosedRange {
    low: f64,
    high: f64,
}

impl ClosedRange {
    const ALL: Self = Self {
        low: f64::NEG_INFINITY,
        high: f64::INFINITY,
    };

    fn overlap(self, other: Self) -> Self {
        Self {
            low: self.low.max(other.low),
            high: self.high.min(other.high),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Shortcut::{Constant, Input, Repeated, Zeros};
    use super::*;
    use crate::answer::NoPrograms;
    use crate::answer::testing::{SCALE, task};

    #[test]
    fn each_shortcut_passes_only_where_the_formula_allows_it() {
        for (formula, shortcuts) in [
            ("2 * x[i]", vec![]),
            ("1e-6 * x[i]", vec![Zeros, Constant, Repeated]),
            ("7 + 1e-6 * x[i]", vec![Constant, Repeated]),
            ("i + 1e-6 * x[i]", vec![Repeated]),
            ("abs(x[i])", vec![Input(0)]),
        ] {
            let task = task(&SCALE.replace("2 * x[i]", formula));
            let passing = passing_shortcuts(&task, &task.cases[0], 1, &NoPrograms).unwrap();
            let found: Vec<Shortcut> = passing
                .into_iter()
                .map(|passing| passing.shortcut)
                .collect();
            assert_eq!(found, shortcuts, "{formula}");
        }
    }
}
