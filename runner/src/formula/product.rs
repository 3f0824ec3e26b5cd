//! Hands matrix products to a tuned GEMM.

use gemm::{Parallelism, gemm};
use rayon::prelude::*;

use super::node::ArrayId;
use crate::array::Array;

/// A batch of row-major f64 products, each m by k times k by n.
#[derive(Clone, Debug)]
pub struct Product {
    pub left: ArrayId,
    pub right: ArrayId,
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

impl Product {
    pub fn multiply(&self, arrays: &[&Array], result: &mut Array) {
        let Self { m, n, k, .. } = *self;
        let [left, right] = [self.left, self.right].map(|id| arrays[id].lanes());
        let result = result.lanes_mut();
        // One band of rows for each thread: bands share nothing, so no thread waits for another.
        let band = m.div_ceil(rayon::current_num_threads().div_ceil((result.len() / (m * n)).max(1)));
        let batches = result.par_chunks_mut(m * n).zip(left.par_chunks(m * k)).zip(right.par_chunks(k * n));
        batches.for_each(|((result, left), right)| {
            result.par_chunks_mut(band * n).zip(left.par_chunks(band * k)).for_each(|(result, left)| {
                let rows = result.len() / n;
                assert_eq!((left.len(), right.len()), (rows * k, k * n));
                let (result, left, right) = (result.as_mut_ptr(), left.as_ptr(), right.as_ptr());
                let (n_stride, k_stride) = (n as isize, k as isize);
                // SAFETY: the three slices were just seen to hold row-major matrices of these sizes.
                unsafe {
                    gemm(
                        rows,
                        n,
                        k,
                        result,
                        1,
                        n_stride,
                        false,
                        left,
                        1,
                        k_stride,
                        right,
                        1,
                        n_stride,
                        0.0,
                        1.0,
                        false,
                        false,
                        false,
                        Parallelism::None,
                    );
                }
            });
        });
    }
}
