//! Answers that take no work. A sound spec fails them all.

use rayon::prelude::*;

use super::call_data::CallData;
use super::compare::compare;
use super::reference::Expected;
use crate::array::Number;
use crate::document::SpannedError;
use crate::spec::Case;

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
pub fn passing_shortcuts(case: &Case, seed: u64) -> Result<Vec<PassingShortcut>, SpannedError> {
    let mut passing = candidates(case);
    let mut constants = vec![PassingConstants::ANY; case.outputs.len()];
    let mut previous: Option<Vec<Expected>> = None;
    for call in 0..CALLS {
        let data = CallData::new(case, seed, call)?;
        passing.retain(|candidate| {
            let output = candidate.output;
            let expected = &data.expected[output];
            match candidate.shortcut {
                Shortcut::Zeros => passes(expected, |_| Number::Integer(0)),
                Shortcut::Constant => constants[output].narrow_to(expected),
                Shortcut::Input(input) => passes(expected, |at| data.inputs()[input].number(at)),
                Shortcut::Repeated => match &previous {
                    Some(previous) => passes(expected, |at| previous[output].values.number(at)),
                    None => true,
                },
            }
        });
        if passing.is_empty() {
            break;
        }
        previous = Some(data.expected);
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
            if input.array.count() == count {
                shortcuts.push(Shortcut::Input(index));
            }
        }
        for shortcut in shortcuts {
            candidates.push(PassingShortcut { output, shortcut });
        }
    }
    candidates
}

/// Whether the answer whose elements `answer` gives would pass.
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
            let passing = passing_shortcuts(&task.cases[0], 1).unwrap();
            let found: Vec<Shortcut> = passing
                .into_iter()
                .map(|passing| passing.shortcut)
                .collect();
            assert_eq!(found, shortcuts, "{formula}");
        }
    }
}
