//! Spreads a batch of matrix multiplications over the cores.

use rayon::prelude::*;

use super::errors::invalid_value;
use crate::array::{Array, multiply_integer_matrices, multiply_matrices};
use crate::document::SpannedError;
use crate::formula::plan::MatmulStep;

/// Carries out `step` into `result`, which holds zeros. Only a masked step can fail.
pub fn matmul(
    step: &MatmulStep,
    arrays: &[&Array],
    result: &mut Array,
) -> Result<(), SpannedError> {
    let MatmulStep { m, n, k, .. } = *step;
    let is_integer = result.element().is_integer();
    let multiply = if is_integer {
        multiply_integer_matrices
    } else {
        multiply_matrices
    };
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
        bands.for_each(|(result, left)| multiply(left, right, result, n, k));
    });

    // A mask's 0 times an infinity is NaN, where the formula has no term at all.
    if step.is_masked && !is_integer && result.par_iter().any(|lane| lane.is_nan()) {
        return Err(invalid_value("a masked matrix multiplication gives NaN"));
    }
    Ok(())
}
