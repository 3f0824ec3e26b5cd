//! Hands matrix products to a tuned GEMM.

use rayon::prelude::*;

use super::node::ArrayId;
use crate::array::{self, Array};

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
        let band =
            m.div_ceil(rayon::current_num_threads().div_ceil((result.len() / (m * n)).max(1)));
        let batches = result
            .par_chunks_mut(m * n)
            .zip(left.par_chunks(m * k))
            .zip(right.par_chunks(k * n));
        batches.for_each(|((result, left), right)| {
            let bands = result
                .par_chunks_mut(band * n)
                .zip(left.par_chunks(band * k));
            bands.for_each(|(result, left)| array::multiply(left, right, result, n, k));
        });
    }
}
