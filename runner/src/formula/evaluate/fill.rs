//! Fills an array whose elements do not depend on each other, a block for each thread at a time.

use rayon::prelude::*;

use super::buffer::RunBuffer;
use super::evaluator::{Evaluator, EvaluatorState};
use super::run::{FilledAxes, values_per_job};
use super::sources::ReadableArrays;
use crate::array::{Array, ElementType, vectorised};
use crate::document::SpannedError;
use crate::formula::plan::{ElementRule, Node};

/// Runs do not go along last axes with fewer elements than this, such as the two of a pair.
const SHORT_AXIS: usize = 16;

/// What was seen of an array's values while they were in the cache, where looking is cheap.
pub struct FillSummary {
    pub has_nan: bool,
}

/// Computes every element of `result` by `rule`. Of several errors, it returns the first.
pub fn fill(
    sources: ReadableArrays,
    rule: &ElementRule,
    result: &mut Array,
) -> Result<FillSummary, SpannedError> {
    let axes = FilledAxes::new(sources.plan, &rule.indices);
    let run_axis = choose_run_axis(&axes);
    let filler = BlockFiller {
        sources,
        value: &rule.value,
        element: result.element(),
        run_axis,
        stride: stride(&axes.shape, run_axis),
        axes,
    };

    let block_len = values_per_job(sources.plan, &rule.value).next_multiple_of(filler.stride);
    let block_bytes = block_len * filler.element.size();
    let summaries: Vec<_> = result
        .bytes_mut()
        .par_chunks_mut(block_bytes)
        .enumerate()
        .map(|(block, bytes)| filler.fill_block(block * block_len, bytes))
        .collect();

    let mut has_nan = false;
    for summary in summaries {
        has_nan |= summary?.has_nan;
    }
    Ok(FillSummary { has_nan })
}

/// The last axis, unless that is short and there is a long one with only a few elements after it.
fn choose_run_axis(axes: &FilledAxes) -> usize {
    for (axis, &extent) in axes.shape.iter().enumerate() {
        if extent >= SHORT_AXIS && stride(&axes.shape, axis) < SHORT_AXIS {
            return axis;
        }
    }
    axes.last()
}

/// How many elements apart two neighbours along `axis` lie. It is at least 1.
fn stride(shape: &[usize], axis: usize) -> usize {
    shape.iter().skip(axis + 1).product::<usize>().max(1)
}

struct BlockFiller<'a> {
    sources: ReadableArrays<'a>,
    value: &'a Node,
    element: ElementType,
    axes: FilledAxes<'a>,
    /// The axis that runs go along.
    run_axis: usize,
    /// The stride of that axis. This many runs are interleaved to make consecutive elements.
    stride: usize,
}

impl BlockFiller<'_> {
    /// Fills `bytes` with the elements from the flat `position` on.
    fn fill_block(
        &self,
        mut position: usize,
        mut bytes: &mut [u8],
    ) -> Result<FillSummary, SpannedError> {
        let size = self.element.size();
        let mut state = EvaluatorState::new(self.sources.plan);
        let mut interleaved = Vec::new();
        let mut has_nan = false;

        while !bytes.is_empty() {
            let room = bytes.len() / size / self.stride;
            let count = if self.stride == 1 {
                let lanes = self.compute_run(&mut state, position, room)?;
                let count = lanes.len();
                has_nan |= store(self.element, &lanes, bytes).has_nan;
                state.buffers.give_back(lanes);
                count
            } else {
                self.interleave_runs(&mut state, position, room, &mut interleaved)?;
                has_nan |= store(self.element, &interleaved, bytes).has_nan;
                interleaved.len()
            };
            bytes = &mut bytes[count * size..];
            position += count;
        }
        Ok(FillSummary { has_nan })
    }

    /// Computes the run of at most `room` elements that starts at the flat `position`.
    fn compute_run(
        &self,
        state: &mut EvaluatorState,
        position: usize,
        room: usize,
    ) -> Result<RunBuffer, SpannedError> {
        let index_values = &mut state.index_values;
        let run = self.axes.seek(index_values, position, self.run_axis);
        Evaluator::new(self.sources, state).lanes(self.value, run.at_most(room))
    }

    /// Makes `interleaved` the consecutive elements from `position` on, out of one run from each of
    /// the first `stride` of them.
    fn interleave_runs(
        &self,
        state: &mut EvaluatorState,
        position: usize,
        room: usize,
        interleaved: &mut Vec<f64>,
    ) -> Result<(), SpannedError> {
        for offset in 0..self.stride {
            let lanes = self.compute_run(state, position + offset, room)?;
            interleaved.resize(lanes.len() * self.stride, 0.0);
            for (group, &lane) in interleaved.chunks_mut(self.stride).zip(lanes.iter()) {
                group[offset] = lane;
            }
            state.buffers.give_back(lanes);
        }
        Ok(())
    }
}

/// Stores `lanes` at the start of `bytes`, as elements of type `element`.
fn store(element: ElementType, lanes: &[f64], bytes: &mut [u8]) -> FillSummary {
    let has_nan_bits = vectorised(
        #[inline(always)]
        || {
            element.encode(lanes, bytes);
            // An early return would keep the loop from being vectorised.
            let mut found = false;
            for lane in lanes {
                found |= lane.is_nan();
            }
            found
        },
    );
    FillSummary {
        // The lane of a small negative integer has the bits of a NaN.
        has_nan: has_nan_bits && !element.is_integer(),
    }
}
