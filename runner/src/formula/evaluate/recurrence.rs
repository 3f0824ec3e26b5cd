//! Fills an array whose elements read earlier ones of the same array.
//!
//! The array is cut into *slabs* that do not read each other, such as the rows of
//! `h[b, t] = x[b, t] + (t > 0 ? h[b, t - 1] : 0)`. Each slab is filled in order, by one thread.

use rayon::prelude::*;

use super::evaluator::{Evaluator, EvaluatorState};
use super::run::FilledAxes;
use super::sources::{OwnElements, ReadableArrays};
use crate::array::Array;
use crate::document::SpannedError;
use crate::formula::plan::{ElementRule, Node};

/// Computes every element of `result`, a 64-bit array that messages call `name`, by `rule`. Of
/// several errors, it returns the first.
pub fn fill_recurrence(
    sources: ReadableArrays,
    rule: &ElementRule,
    name: &str,
    result: &mut Array,
) -> Result<(), SpannedError> {
    let filler = SlabFiller {
        sources,
        value: &rule.value,
        name,
        axes: FilledAxes::new(sources.plan, &rule.indices),
    };
    let slab_shape = &filler.axes.shape[independent_axes(rule)..];
    let slab_len = slab_shape.iter().product::<usize>().max(1);

    let first_error = result
        .lanes_mut()
        .par_chunks_mut(slab_len)
        .enumerate()
        .find_map_first(|(slab, lanes)| filler.fill_slab(slab * slab_len, lanes).err());
    match first_error {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

/// The number of leading axes along which no element reads another.
fn independent_axes(rule: &ElementRule) -> usize {
    let axes = rule.indices.iter().enumerate();
    axes.take_while(|&(axis, &index)| rule.value.reads_own_array_only_at(axis, index))
        .count()
}

struct SlabFiller<'a> {
    sources: ReadableArrays<'a>,
    value: &'a Node,
    name: &'a str,
    axes: FilledAxes<'a>,
}

impl SlabFiller<'_> {
    /// Fills `slab`, whose first element is at the flat position `start`.
    ///
    /// Each run is first tried whole, which works if it reads only earlier runs.
    fn fill_slab(&self, start: usize, slab: &mut [f64]) -> Result<(), SpannedError> {
        let mut state = EvaluatorState::new(self.sources.plan);
        let mut done = 0;
        // The elements before this position in the slab are computed one by one.
        let mut one_by_one_until = 0;

        while done < slab.len() {
            let room = if done < one_by_one_until {
                1
            } else {
                slab.len() - done
            };
            let index_values = &mut state.index_values;
            let run = self.axes.seek(index_values, start + done, self.axes.last());
            let run = run.at_most(room);

            let own = OwnElements {
                name: self.name,
                shape: &self.axes.shape,
                start,
                lanes: &slab[..done],
            };
            let sources = ReadableArrays {
                own,
                ..self.sources
            };
            match Evaluator::new(sources, &mut state).lanes(self.value, run) {
                Ok(lanes) => {
                    slab[done..done + run.len].copy_from_slice(&lanes);
                    state.buffers.give_back(lanes);
                    done += run.len;
                }
                // The elements of this run may read each other. Any other error will come again.
                Err(_) if run.len > 1 => one_by_one_until = done + run.len,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
