//! Formulas against the same mathematics written as plain loops.

use super::support::{assert_gives, input, integers, matmul_steps, matrix, noise};

/// Shapes with one element, with rows longer than a run, with very short rows, and with none.
const ROW_SHAPES: [[usize; 2]; 4] = [[1, 1], [3, 2500], [700, 3], [0, 4]];

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

/// Each of `values` combined with all those before it.
fn inclusive_scan(values: impl Iterator<Item = f64>, op: fn(f64, f64) -> f64) -> Vec<f64> {
    let mut results: Vec<f64> = values.collect();
    for i in 1..results.len() {
        results[i] = op(results[i - 1], results[i]);
    }
    results
}

#[test]
fn softmax_matches_loops_with_and_without_named_steps() {
    for [rows, columns] in ROW_SHAPES {
        let x = noise(rows * columns);
        let mut want = Vec::new();
        for row in x.chunks(columns) {
            let total: f64 = row.iter().map(|x| x.exp()).sum();
            want.extend(row.iter().map(|x| x.exp() / total));
        }

        let inputs = [input("x", &[rows, columns], &x)];
        let in_steps = "
            peak[r] = max[c](x[r, c])
            total[r] = sum[c](exp(x[r, c] - peak[r]))
            y[r, c] = exp(x[r, c] - peak[r]) / total[r]";
        let in_one_line = "y[r, c] = exp(x[r, c]) / sum[c](exp(x[r, c]))";
        assert_gives(in_steps, &inputs, want.clone());
        assert_gives(in_one_line, &inputs, want);
    }
}

#[test]
fn layer_norm_matches_loops() {
    for [rows, columns] in ROW_SHAPES {
        let x = noise(rows * columns);
        let mut want = Vec::new();
        for row in x.chunks(columns) {
            let centre = mean(row.iter().copied());
            let variance = mean(row.iter().map(|x| (x - centre).powi(2)));
            want.extend(row.iter().map(|x| (x - centre) / (variance + 1e-5).sqrt()));
        }

        let text = "
            mean[r] = mean[c](x[r, c])
            y[r, c] = (x[r, c] - mean[r]) / sqrt(mean[k]((x[r, k] - mean[r])^2) + 1e-5)";
        assert_gives(text, &[input("x", &[rows, columns], &x)], want);
    }
}

#[test]
fn reductions_run_down_columns_and_over_everything() {
    let x = noise(900 * 700);
    let inputs = [input("x", &[900, 700], &x)];

    let column_minimum = |c: usize| (0..900).map(|r| x[r * 700 + c]).fold(f64::MAX, f64::min);
    let minima = (0..700).map(column_minimum);
    assert_gives("y[c] = min[r](x[r, c])", &inputs, minima);

    let mean_square = mean(x.iter().map(|x| x * x));
    assert_gives("y = mean[r, c](x[r, c]^2)", &inputs, [mean_square]);

    assert_gives("y = sum[i in 0..1000000](i)", &[], [499_999_500_000.0]);
    assert_gives("y = max[i in 3..3](i)", &[], [f64::NEG_INFINITY]);
}

#[test]
fn index_arithmetic_and_stated_ranges_match_loops() {
    let x = noise(3000);
    let inputs = [input("x", &[3000], &x)];

    let sums = inclusive_scan(x.iter().copied(), |a, b| a + b);
    let means = (0..3000).map(|i| sums[i] / (i + 1) as f64);
    assert_gives(
        "y[i in 0..3000] = mean[j in 0..i + 1](x[j])",
        &inputs,
        means,
    );
    assert_gives("y[i in 0..3000] = sum[j in 0..i + 1](x[j])", &inputs, sums);

    let reversed = x.iter().rev().copied();
    assert_gives("y[i in 0..3000] = x[2999 - i]", &inputs, reversed);

    let pooled = x.chunks(2).map(|pair| pair[0].max(pair[1]));
    let text = "y[i in 0..1500] = max[k in 0..2](x[2 * i + k])";
    assert_gives(text, &inputs, pooled);

    let gathered = (0..3000).map(|i| x[i] - x[i * i % 3000]);
    assert_gives("y[i] = x[i] - x[(i * i) % 3000]", &inputs, gathered);

    let transposed = matrix(60, 50, |r, c| x[c * 60 + r]);
    let text = "y[r in 0..60, c in 0..50] = x[c * 60 + r]";
    assert_gives(text, &inputs, transposed);
}

#[test]
fn a_condition_guards_its_subscripts() {
    let x = noise(3000);
    let inputs = [input("x", &[3000], &x)];

    let blurred = (0..3000usize).map(|i| x[i.saturating_sub(1)..(i + 2).min(3000)].iter().sum());
    let text = "y[i in 0..3000] = sum[k in -1..2](i + k >= 0 && i + k < 3000 ? x[i + k] : 0)";
    assert_gives(text, &inputs, blurred);

    let rises = (0..3000).map(|i| f64::from(i > 0 && x[i] > x[i - 1]));
    assert_gives("y[i] = i > 0 && x[i] > x[i - 1]", &inputs, rises);

    let evens_twice = (0..3000).map(|i| x[i - i % 2]);
    assert_gives("y[i] = i % 2 == 1 ? x[i - 1] : x[i]", &inputs, evens_twice);

    let leaky_relu = x.iter().map(|&x| x.max(x / 10.0));
    assert_gives("y[i] = x[i] > 0 ? x[i] : x[i] / 10", &inputs, leaky_relu);
}

#[test]
fn a_matrix_multiplication_is_recognised_however_it_is_written() {
    const M: usize = 37;
    const K: usize = 53;
    const N: usize = 29;
    let a = noise(M * K);
    let b = noise(K * N);
    let b_transposed = matrix(N, K, |j, k| b[k * N + j]);
    let inputs = [
        input("a", &[M, K], &a),
        input("b", &[K, N], &b),
        input("t", &[N, K], &b_transposed),
    ];
    let check = |value: &str, term: fn(f64, f64) -> f64| {
        let text = format!("c[i, j] = {value}");
        let element = |i, j| (0..K).map(|k| term(a[i * K + k], b[k * N + j])).sum();
        assert_eq!(matmul_steps(&text, &inputs), 1, "{text}");
        assert_gives(&text, &inputs, matrix(M, N, element));
    };

    check("sum[k](a[i, k] * b[k, j])", |a, b| a * b);
    check("sum[k](t[j, k] * a[i, k])", |a, b| a * b);
    check("3 * sum[k](2 * a[i, k] * b[k, j] / n)", |a, b| 1.2 * a * b);
    check("sum[k](abs(a[i, k] * b[k, j]))", |a, b| (a * b).abs());
}

#[test]
fn a_batch_of_matrix_multiplications_is_one_step() {
    let p = noise(3 * 8 * 5);
    let q = noise(3 * 5 * 7);
    let inputs = [input("p", &[3, 8, 5], &p), input("q", &[3, 5, 7], &q)];

    let mut want = Vec::new();
    for (p, q) in p.chunks(8 * 5).zip(q.chunks(5 * 7)) {
        let element = |i, j| (0..5).map(|k| p[i * 5 + k] * q[k * 7 + j]).sum();
        want.extend(matrix(8, 7, element));
    }

    let text = "c[s, i, j] = sum[k](p[s, i, k] * q[s, k, j])";
    assert_eq!(matmul_steps(text, &inputs), 1);
    assert_gives(text, &inputs, want);
}

#[test]
fn reductions_that_only_resemble_a_matrix_multiplication_are_still_right() {
    let values = noise(36);
    let inputs = [input("a", &[6, 6], &values)];
    let a = |row: usize, column: usize| values[row * 6 + column];
    let check = |value: &str, element: &dyn Fn(usize, usize) -> f64| {
        let text = format!("c[i, j] = {value}");
        assert_eq!(matmul_steps(&text, &inputs), 0, "{text}");
        assert_gives(&text, &inputs, matrix(6, 6, element));
    };

    check("sum[k in 0..min(i, j) + 1](a[i, k] * a[k, j])", &|i, j| {
        (0..=i.min(j)).map(|k| a(i, k) * a(k, j)).sum()
    });
    check("sum[k](a[i, k] / a[k, j])", &|i, j| {
        (0..6).map(|k| a(i, k) / a(k, j)).sum()
    });
    check("max[k](a[i, k] * a[k, j])", &|i, j| {
        (0..6).map(|k| a(i, k) * a(k, j)).fold(f64::MIN, f64::max)
    });
}

/// Term by term, these would take hours.
#[test]
fn long_scans_take_one_pass() {
    let x = noise(400_000);
    let inputs = [
        input("x", &[400_000], &x),
        input("pairs", &[200_000, 2], &x),
    ];

    let maxima = inclusive_scan(x.iter().copied(), f64::max);
    let text = "y[i in 0..400000] = max[j in 0..i + 1](x[j])";
    assert_gives(text, &inputs, maxima);

    let mut exclusive_sums = vec![0.0; x.len()];
    for position in 2..x.len() {
        exclusive_sums[position] = exclusive_sums[position - 2] + x[position - 2];
    }
    let text = "y[i in 0..200000, m] = sum[j in 0..i](pairs[j, m])";
    assert_gives(text, &inputs, exclusive_sums);

    let minima_from_the_end = inclusive_scan(x.iter().rev().copied(), f64::min);
    let text = "y[i in 0..400000] = min[j in i..400000](x[399999 - (399999 - j) % 400000])";
    assert_gives(text, &inputs, minima_from_the_end.into_iter().rev());
}

#[test]
fn scans_start_and_end_anywhere() {
    let text = "y[i in 0..5] = sum[j in i + 1..4](j)";
    assert_eq!(integers(text), [6, 5, 3, 0, 0]);

    let factorials = "y[i in 0..6] = prod[j in 2..i + 1](j)";
    assert_eq!(integers(factorials), [1, 1, 2, 6, 24, 120]);

    // This is no scan, since its term uses `i`.
    let text = "y[i in 0..4] = sum[j in 0..i + 1](i * j)";
    assert_eq!(integers(text), [0, 1, 6, 18]);
}

/// It would take hours if the extreme were computed again for each position.
#[test]
fn a_long_argmax_with_a_guard_takes_two_passes() {
    let x = noise(400_000);
    let rise = |i: usize| if i > 0 { x[i] - x[i - 1] } else { 0.0 };
    let mut steepest = 0;
    for i in 0..x.len() {
        if rise(i) > rise(steepest) {
            steepest = i;
        }
    }

    let text = "y = argmax[i](i > 0 ? x[i] - x[i - 1] : 0)";
    assert_gives(text, &[input("x", &[x.len()], &x)], [steepest as f64]);
}

#[test]
fn recurrences_run_along_rows_and_down_columns() {
    const ROW: usize = 1500;
    let a = noise(3 * ROW);
    let x = noise(3 * ROW + 7).split_off(7);
    let inputs = [input("a", &[3, ROW], &a), input("x", &[3, ROW], &x)];

    let mut along = x.clone();
    let mut down = x.clone();
    for i in 0..x.len() {
        if i % ROW > 0 {
            along[i] += a[i] / 4.0 * along[i - 1];
        }
        if i >= ROW {
            down[i] += a[i] / 4.0 * down[i - ROW];
        }
    }

    let text = "h[b, t] = x[b, t] + (t > 0 ? a[b, t] / 4 * h[b, t - 1] : 0)";
    assert_gives(text, &inputs, along);
    let text = "h[b, t] = x[b, t] + (b > 0 ? a[b, t] / 4 * h[b - 1, t] : 0)";
    assert_gives(text, &inputs, down);
}

#[test]
fn a_recurrence_has_the_type_of_its_value() {
    let fibonacci = "f[i in 0..93] = i < 2 ? i64(i) : f[i - 1] + f[i - 2]";
    assert_eq!(integers(fibonacci)[92], 7_540_113_804_746_346_429);

    let factorial = "f[k in 0..30] = k > 0 ? k * f[k - 1] : 1; y = f[25]";
    assert_gives(factorial, &[], [1.5511210043330986e25]);

    let pascal = "p[r in 0..5, c in 0..5] = r == 0 || c == 0 ? 1 : p[r - 1, c] + p[r, c - 1]";
    assert_eq!(integers(pascal)[24], 70);
}
