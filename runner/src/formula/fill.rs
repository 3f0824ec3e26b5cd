//! Fills an array from an expression, on all cores. No result depends on the number of threads.

use rayon::prelude::*;

use super::buffer::RUN;
use super::evaluate::{Earlier, Evaluator, GRAIN, Run, terms};
use super::node::{IndexId, Node};
use super::plan::Plan;
use crate::array::{Array, vectorised};
use crate::document::SpannedError;

/// Runs do not go along last axes with fewer elements than this, such as the two of a pair.
const SHORT: usize = 16;

pub struct Fill<'a> {
    pub plan: &'a Plan,
    pub arrays: &'a [&'a Array],
    pub indices: &'a [IndexId],
    pub value: &'a Node,
}

impl Fill<'_> {
    fn shape(&self) -> Vec<usize> {
        self.plan.shape(self.indices).unwrap_or_default()
    }

    /// Sets the indices to the element at `position`, and returns the longest run along `axis` from it.
    fn seek(&self, at: &mut [i64], shape: &[usize], mut position: usize, axis: usize) -> Run {
        let mut run = Run::SINGLE;
        for (own_axis, (&index, extent)) in self.indices.iter().zip(shape).enumerate().rev() {
            let coordinate = position % extent;
            position /= extent;
            at[index] = self.plan.first_value(index) + coordinate as i64;
            if own_axis == axis {
                run = Run {
                    index,
                    len: RUN.min(extent - coordinate),
                };
            }
        }
        run
    }

    /// Returns whether any element is NaN, which is cheap to see while the values are in the cache.
    pub fn each_element(&self, result: &mut Array) -> Result<bool, SpannedError> {
        let (shape, element) = (self.shape(), result.element());
        let after = |axis: usize| shape.iter().skip(axis + 1).product::<usize>().max(1);
        let axis = (0..shape.len()).find(|&axis| after(axis) < SHORT && shape[axis] >= SHORT);
        let axis = axis.unwrap_or(shape.len().saturating_sub(1));
        let (width, size) = (after(axis), element.size());
        let block = (GRAIN / terms(self.plan, self.value))
            .max(16)
            .next_multiple_of(width);
        let fill_block = |(number, mut bytes): (usize, &mut [u8])| {
            let mut evaluator = Evaluator::new(self.plan, self.arrays);
            let (mut position, mut woven, mut any_nan) = (number * block, Vec::new(), false);
            while !bytes.is_empty() {
                let mut len = 0;
                for offset in 0..width {
                    let run = self.seek(&mut evaluator.at, &shape, position + offset, axis);
                    len = run.len.min(bytes.len() / size / width);
                    let values = evaluator.each(self.value, Run { len, ..run })?;
                    any_nan |= vectorised(
                        #[inline(always)]
                        || {
                            if width == 1 {
                                element.encode(&values, bytes);
                            }
                            let mut found = false;
                            for value in &*values {
                                found |= value.is_nan();
                            }
                            found
                        },
                    );
                    if width > 1 {
                        woven.resize(len * width, 0.0);
                        woven
                            .chunks_mut(width)
                            .zip(&*values)
                            .for_each(|(group, &value)| group[offset] = value);
                    }
                    evaluator.spare.push(values);
                }
                element.encode(&woven, bytes);
                bytes = &mut bytes[len * width * size..];
                position += len * width;
            }
            Ok(any_nan && !element.is_integer())
        };
        let blocks: Vec<_> = result
            .bytes_mut()
            .par_chunks_mut(block * size)
            .enumerate()
            .map(fill_block)
            .collect();
        blocks
            .into_iter()
            .try_fold(false, |found, block| Ok(found | block?))
    }

    /// For a value that reads earlier elements of its own array, which holds whole lanes.
    pub fn in_order(&self, name: &str, result: &mut Array) -> Result<(), SpannedError> {
        let shape = self.shape();
        let apart = (0..shape.len())
            .take_while(|&axis| self.value.recurs_only_at(axis, self.indices[axis]))
            .count();
        let slab = shape[apart..].iter().product::<usize>().max(1);
        let fill_slab = |(number, lanes): (usize, &mut [f64])| {
            let (mut at, mut spare) = (vec![0; self.plan.index_count()], Vec::new());
            let (start, mut done, mut singles) = (number * slab, 0, 0);
            while done < slab {
                let run = self.seek(&mut at, &shape, start + done, shape.len().saturating_sub(1));
                let len = if singles > 0 {
                    1
                } else {
                    run.len.min(slab - done)
                };
                let earlier = Earlier {
                    name,
                    shape: &shape,
                    start,
                    lanes: &lanes[..done],
                };
                let mut evaluator = Evaluator {
                    plan: self.plan,
                    arrays: self.arrays,
                    earlier,
                    at,
                    spare,
                };
                let values = evaluator.each(self.value, Run { len, ..run });
                Evaluator { at, spare, .. } = evaluator;
                match values {
                    Ok(values) => {
                        lanes[done..done + len].copy_from_slice(&values);
                        spare.push(values);
                        (done, singles) = (done + len, usize::saturating_sub(singles, 1));
                    }
                    // Elements of this run read each other, so they are computed one by one.
                    Err(_) if len > 1 => singles = len,
                    Err(mistake) => return Some(mistake),
                }
            }
            None
        };
        result
            .lanes_mut()
            .par_chunks_mut(slab)
            .enumerate()
            .find_map_first(fill_slab)
            .map_or(Ok(()), Err)
    }
}
