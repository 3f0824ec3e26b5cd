//! Matrix multiplication: of `f64` by the `gemm` crate, and of 64-bit integers, which that lacks.

use bytemuck::{cast_slice, cast_slice_mut};

use super::simd::vectorised;

/// The side of a tile of integers. A tile fits in the nearest cache, and one of its rows in the
/// vector registers.
const TILE: usize = 64;

/// This is aligned, since a vector that straddles two cache lines takes twice as long to load.
#[repr(align(64))]
struct Tile([[i64; TILE]; TILE]);

/// Sets `result` to `left` times `right`, on one thread.
///
/// All three are row-major. `left` has `k` columns, and the other two have `n`.
pub fn multiply_matrices(left: &[f64], right: &[f64], result: &mut [f64], n: usize, k: usize) {
    let m = result.len() / n;
    assert_eq!(left.len(), m * k);
    assert_eq!(right.len(), k * n);

    // `gemm` computes `result = alpha * result + beta * left * right`.
    let alpha = 0.0;
    let beta = 1.0;
    let reads_result = false;
    let conjugate = false;
    let column_stride = 1;

    // SAFETY: the assertions above show that the slices hold matrices of these sizes.
    unsafe {
        gemm::gemm(
            m,
            n,
            k,
            result.as_mut_ptr(),
            column_stride,
            n as isize,
            reads_result,
            left.as_ptr(),
            column_stride,
            k as isize,
            right.as_ptr(),
            column_stride,
            n as isize,
            alpha,
            beta,
            conjugate,
            conjugate,
            conjugate,
            gemm::Parallelism::None,
        );
    }
}

/// Does what [`multiply_matrices`] does, for lanes that hold integers. The arithmetic wraps.
pub fn multiply_integer_matrices(
    left: &[f64],
    right: &[f64],
    result: &mut [f64],
    n: usize,
    k: usize,
) {
    let left: &[i64] = cast_slice(left);
    let right: &[i64] = cast_slice(right);
    let result: &mut [i64] = cast_slice_mut(result);
    result.fill(0);

    let mut tile = Tile([[0; TILE]; TILE]);
    for first_term in (0..k).step_by(TILE) {
        let terms = first_term..k.min(first_term + TILE);
        for first_column in (0..n).step_by(TILE) {
            let columns = first_column..n.min(first_column + TILE);
            for (tile_row, term) in tile.0.iter_mut().zip(terms.clone()) {
                tile_row[..columns.len()].copy_from_slice(&right[term * n..][columns.clone()]);
            }
            for (result_row, left_row) in result.chunks_mut(n).zip(left.chunks(k)) {
                let totals = &mut result_row[columns.clone()];
                add_row_times_tile(&left_row[terms.clone()], &tile, totals);
            }
        }
    }
}

/// Adds `row` times `tile` to `totals`. Where those are shorter than a tile, the rest is unused.
fn add_row_times_tile(row: &[i64], tile: &Tile, totals: &mut [i64]) {
    vectorised(
        #[inline(always)]
        || {
            let mut sums = [0i64; TILE];
            for (factor, tile_row) in row.iter().zip(&tile.0) {
                for column in 0..TILE {
                    sums[column] = sums[column].wrapping_add(factor.wrapping_mul(tile_row[column]));
                }
            }
            for (total, sum) in totals.iter_mut().zip(sums) {
                *total = total.wrapping_add(sum);
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matrices_are_row_major_and_the_result_is_overwritten() {
        let left = [1.0, 2.0, 3.0, 4.0];
        let right = [1.0, 0.0, 10.0, 0.0, 1.0, 100.0];
        let mut result = [f64::NAN; 6];

        multiply_matrices(&left, &right, &mut result, 3, 2);

        assert_eq!(result, [1.0, 2.0, 210.0, 3.0, 4.0, 430.0]);
    }
}
