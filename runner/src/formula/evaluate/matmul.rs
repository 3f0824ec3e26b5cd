//! Spreads a batch of matrix multiplications over the cores.

use rayon::prelude::*;

use crate::array::{Array, multiply_matrices};
use crate::formula::plan::MatmulStep;

/// Carries out `step` into `result`.
pub fn matmul(step: &MatmulStep, arrays: &[&Array], result: &mut Array) {
    let MatmulStep { m, n, k, .. } = *step;
    let left = arrays[step.left].lanes();
    let right = arrays[step.right].lanes();
    let result = result.lanes_mut();

    // Each thread gets one band of rows. Bands share nothing, so no thread waits for another.
    let batch_len = (result.len() / (m * n)).max(1);
    let bands_per_matrix = rayon::current_num_threads().div_ceil(batch_len);
    let band_rows = m.div_ceil(bands_per_matrix);

    let matrices = result
        .par_chunks_mut(m * n)
        .zip(left.par_chunks(m * k))
        .zip(right.par_chunks(k * n));
    matrices.for_each(|((result, left), right)| {
        let bands = result
            .par_chunks_mut(band_rows * n)
            .zip(left.par_chunks(band_rows * k));
        bands.for_each(|(result, left)| multiply_matrices(left, right, result, n, k));
    });
}
