//! Answers that take no work. A sound spec fails them all.

use rayon::prelude::*;

use super::compare::compare;
use super::data::{CallData, Expected};
use crate::array::{Array, Element, Number};
use crate::error::Result;
use crate::spec::{Case, Task};

const BLOCK: usize = 4096;
/// A single number can be right by chance on one call, but hardly on this many.
const CALLS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shortcut {
    Zeros,
    /// Any one value, for every element of every call.
    Constant,
    /// The input with this number.
    Input(usize),
    /// The answer to the call before.
    Repeated,
}

/// The shortcuts that pass every call of `case`, each with the number of the output that it stands in for.
pub fn passing(task: &Task, case: &Case, seed: u64) -> Result<Vec<(usize, Shortcut)>> {
    super::require_memory(case, 2)?;
    let mut left = Vec::new();
    for (number, output) in case
        .outputs
        .iter()
        .enumerate()
        .filter(|(_, output)| output.array.count() > 0)
    {
        let alike = (0..case.inputs.len())
            .filter(|&input| case.inputs[input].array.count() == output.array.count());
        let all = [Shortcut::Zeros, Shortcut::Constant, Shortcut::Repeated]
            .into_iter()
            .chain(alike.map(Shortcut::Input));
        left.extend(all.map(|shortcut| (number, shortcut)));
    }
    let (mut previous, mut ranges) = (
        None::<Vec<Expected>>,
        vec![[f64::NEG_INFINITY, f64::INFINITY]; case.outputs.len()],
    );
    let mut origins = vec![None; case.outputs.len()];
    for call in 0..CALLS {
        let data =
            CallData::new(case, seed, call).map_err(|mistake| task.document.error(mistake))?;
        left.retain(|(output, shortcut)| {
            let expected = &data.outputs[*output];
            match shortcut {
                Shortcut::Zeros => passes(expected, |_| Number::Integer(0)),
                Shortcut::Input(input) => passes(expected, |at| data.inputs()[*input].number(at)),
                Shortcut::Repeated => previous
                    .as_ref()
                    .is_none_or(|old| passes(expected, |at| old[*output].values.number(at))),
                Shortcut::Constant => {
                    let [low, high] = overlap(
                        ranges[*output],
                        right_everywhere(
                            expected,
                            *origins[*output].get_or_insert(expected.values.number(0)),
                        ),
                    );
                    ranges[*output] = [low, high];
                    low <= high
                }
            }
        });
        if left.is_empty() {
            break;
        }
        previous = Some(data.outputs);
    }
    Ok(left)
}

fn passes(expected: &Expected, answer: impl Fn(usize) -> Number + Sync) -> bool {
    let (element, len): (Element, _) = (expected.values.element(), expected.values.len());
    (0..len).into_par_iter().step_by(BLOCK).all(|start| {
        let lanes: Vec<_> = (start..len.min(start + BLOCK))
            .map(|at| element.lane(answer(at)))
            .collect();
        let mut words = vec![0u64; lanes.len()];
        let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..lanes.len() * element.size()];
        element.encode(&lanes, bytes);
        compare(expected, start, bytes, None).is_none()
    })
}

fn overlap(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    [a[0].max(b[0]), a[1].min(b[1])]
}

/// The ends of the values that would pass as any element. They are measured from `origin`, so that
/// large integers stay apart.
fn right_everywhere(expected: &Expected, origin: Number) -> [f64; 2] {
    let bound = |bound: &Array, at: usize| bound.get(at.min(bound.len() - 1));
    let around = |at| {
        let want = expected.values.number(at).real();
        let limit = if want.is_finite() {
            bound(&expected.absolute, at) + bound(&expected.relative, at) * want.abs()
        } else {
            0.0
        };
        let offset = match (expected.values.number(at), origin) {
            (Number::Integer(want), Number::Integer(origin)) => (want - origin) as f64,
            _ => want,
        };
        [offset - limit, offset + limit]
    };
    (0..expected.values.len())
        .into_par_iter()
        .map(around)
        .reduce(|| [f64::NEG_INFINITY, f64::INFINITY], overlap)
}
