//! Matrix multiplication, by the `gemm` crate.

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
