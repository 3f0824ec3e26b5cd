//! Formulas against the same mathematics written as plain loops.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::array::{Array, ElementType};
use crate::document::SpannedError;

type Input<'a> = (&'a str, &'a [usize], &'a [f64]);

fn planned(text: &str, inputs: &[Input]) -> Result<(Plan, ArrayId), SpannedError> {
    let declared: Vec<_> = inputs
        .iter()
        .map(|(name, shape, _)| DeclaredArray {
            name: (*name).into(),
            element: ElementType::F64,
            shape: shape.to_vec(),
        })
        .collect();
    let sizes = Sizes::from([("n".into(), 5)]);
    let mut checker = Planner::new(&sizes, &declared, &[]);
    checker.define(&parse_formula(text, &|span| span)?)?;
    let (_, last) = checker
        .defined()
        .last()
        .ok_or(SpannedError::new(0..0, "empty"))?;
    Ok((checker.finish(), last))
}

fn evaluated(text: &str, inputs: &[Input]) -> Result<Vec<f64>, SpannedError> {
    let (plan, last) = planned(text, inputs)?;
    let arrays: Vec<_> = inputs
        .iter()
        .map(|(_, _, values)| Array::from_values(ElementType::F64, values))
        .collect();
    let result = plan.evaluate(&arrays)?.take(last);
    Ok((0..result.len())
        .map(|at| result.number(at).real())
        .collect())
}

#[track_caller]
fn assert_gives(text: &str, inputs: &[Input], want: impl IntoIterator<Item = f64>) {
    let (got, want) = (evaluated(text, inputs).unwrap(), Vec::from_iter(want));
    assert_eq!(got.len(), want.len(), "{text}");
    for (at, (got, want)) in got.iter().zip(want).enumerate() {
        assert!(
            got.total_cmp(&want).is_eq()
                || *got == want
                || (got - want).abs() <= 1e-11 * (1.0 + want.abs()),
            "{text} at {at}: {got} is not {want}"
        );
    }
}

fn noise(len: usize) -> Vec<f64> {
    (0..len)
        .map(|at| ((at + len) as f64 * 12.9898).sin() * 3.0)
        .collect()
}

fn grid(rows: usize, columns: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..rows).flat_map(move |row| (0..columns).map(move |column| (row, column)))
}

#[test]
fn operators_have_the_usual_precedence() {
    for (text, want) in [
        ("1 + 2 * 3", 7.0),
        ("10 - 4 - 3", 3.0),
        ("-2^2", -4.0),
        ("2^3^2", 512.0),
        ("2^-1 * 4", 2.0),
        ("2^20 + 1", 1_048_577.0),
        ("7 / 2", 3.5),
        ("-7 // 2", -4.0),
        ("-7 % n", 3.0),
        ("7 % -5", -3.0),
        ("1e17 % 3", 1.0),
        ("1 // 0.1", 9.0),
        ("1 < 2 && 2 <= 2 || 0", 1.0),
        ("!(3 == 3) + (3 != 4) + (2 > 1) + (1 >= 2)", 2.0),
        ("0 ? 1 : 0 ? 2 : 3", 3.0),
        ("1 +\n  .5e1 # five\n", 6.0),
    ] {
        assert_gives(&format!("y = {text}"), &[], [want]);
    }
}

/// The values are Python's `math`.
#[test]
fn functions_give_known_values() {
    for (text, want) in [
        ("abs(-0.3)", 0.3),
        ("sqrt(0.3)", 0.5477225575051661),
        ("rsqrt(0.25)", 2.0),
        ("cbrt(27)", 3.0),
        ("exp(0.3)", 1.3498588075760032),
        ("exp2(3)", 8.0),
        ("expm1(0.3)", 0.3498588075760031),
        ("log(0.3)", -1.2039728043259361),
        ("log2(8) + log10(100)", 5.0),
        ("log1p(0.3)", 0.26236426446749106),
        ("sin(0.3)", 0.29552020666133955),
        ("cos(0.3)", 0.955336489125606),
        ("tan(0.3)", 0.30933624960962325),
        ("asin(0.3)", 0.3046926540153975),
        ("acos(0.3)", 1.2661036727794992),
        ("atan(0.3)", 0.2914567944778671),
        ("sinh(0.3)", 0.3045202934471426),
        ("cosh(0.3)", 1.0453385141288605),
        ("tanh(0.3)", 0.2913126124515909),
        ("erf(0.3)", 0.3286267594591274),
        ("erfc(0.3)", 0.6713732405408726),
        ("sigmoid(0.3)", 0.574442516811659),
        (
            "floor(-1.5) + 10 * ceil(-1.5) + 100 * round(2.5) + 1000 * trunc(-1.5)",
            -712.0,
        ),
        ("sign(-3) + sign(0)", -1.0),
        (
            "min(1, 2) + 10 * max(1, 2) + pow(2, 10) + hypot(3, 4)",
            1050.0,
        ),
        ("atan2(1, -1) / pi", 0.75),
        ("clamp(7, 0, 5) + clamp(-7, -1, 5)", 4.0),
    ] {
        assert_gives(&format!("y = {text}"), &[], [want]);
    }
}

#[test]
fn softmax_and_layer_norm_match_loops() {
    for (rows, columns) in [(1, 1), (3, 2500), (700, 3), (0, 4)] {
        let x = noise(rows * columns);
        let inputs: [Input; 1] = [("x", &[rows, columns], &x)];
        let softmax = || {
            x.chunks(columns).flat_map(|row| {
                let total: f64 = row.iter().map(|x| x.exp()).sum();
                row.iter().map(move |x| x.exp() / total)
            })
        };
        let named = "peak[r] = max[c](x[r, c])\ntotal[r] = sum[c](exp(x[r, c] - peak[r]))\ny[r, c] = exp(x[r, c] - peak[r]) / total[r]";
        assert_gives(named, &inputs, softmax());
        assert_gives(
            "y[r, c] = exp(x[r, c]) / sum[c](exp(x[r, c]))",
            &inputs,
            softmax(),
        );

        let normalised = x.chunks(columns).flat_map(|row| {
            let mean = row.iter().sum::<f64>() / columns as f64;
            let variance =
                row.iter().map(|x| (x - mean) * (x - mean)).sum::<f64>() / columns as f64;
            row.iter()
                .map(move |x| (x - mean) / (variance + 1e-5).sqrt())
        });
        let text = "mean[r] = mean[c](x[r, c]); y[r, c] = (x[r, c] - mean[r]) / sqrt(mean[k]((x[r, k] - mean[r])^2) + 1e-5)";
        assert_gives(text, &inputs, normalised);
    }
}

#[test]
fn reductions_run_down_columns_and_over_everything() {
    let x = noise(900 * 700);
    let inputs: [Input; 1] = [("x", &[900, 700], &x)];
    let column = |c: usize| x.iter().skip(c).step_by(700).copied();
    assert_gives(
        "y[c] = min[r](x[r, c])",
        &inputs,
        (0..700).map(|c| column(c).fold(f64::INFINITY, f64::min)),
    );
    assert_gives(
        "y = mean[r, c](x[r, c]^2)",
        &inputs,
        [x.iter().map(|x| x * x).sum::<f64>() / 630_000.0],
    );
    assert_gives("y = sum[i in 0..1000000](i)", &[], [499_999_500_000.0]);
    assert_gives("y = max[i in 3..3](i)", &[], [f64::NEG_INFINITY]);
}

#[test]
fn index_arithmetic_and_stated_ranges_match_loops() {
    let x = noise(3000);
    let inputs: [Input; 1] = [("x", &[3000], &x)];
    let prefix = |i: usize| x[..=i].iter().sum::<f64>();
    assert_gives(
        "y[i in 0..3000] = sum[j in 0..i + 1](x[j])",
        &inputs,
        (0..3000).map(prefix),
    );
    assert_gives(
        "y[i in 0..3000] = mean[j in 0..i + 1](x[j])",
        &inputs,
        (0..3000).map(|i| prefix(i) / (i + 1) as f64),
    );
    assert_gives(
        "y[i in 0..3000] = x[2999 - i]",
        &inputs,
        x.iter().rev().copied(),
    );
    assert_gives(
        "y[i in 0..1500] = max[k in 0..2](x[2 * i + k])",
        &inputs,
        x.chunks(2).map(|pair| pair[0].max(pair[1])),
    );
    assert_gives(
        "y[i] = x[i] - x[(i * i) % 3000]",
        &inputs,
        (0..3000).map(|i| x[i] - x[i * i % 3000]),
    );
    assert_gives(
        "y[r in 0..60, c in 0..50] = x[c * 60 + r]",
        &inputs,
        grid(60, 50).map(|(r, c)| x[c * 60 + r]),
    );
}

#[test]
fn a_condition_guards_its_subscripts() {
    let x = noise(3000);
    let inputs: [Input; 1] = [("x", &[3000], &x)];
    let blur = (0..3000usize).map(|i| x[i.saturating_sub(1)..(i + 2).min(3000)].iter().sum());
    assert_gives(
        "y[i in 0..3000] = sum[k in -1..2](i + k >= 0 && i + k < 3000 ? x[i + k] : 0)",
        &inputs,
        blur,
    );
    let rises = (0..3000).map(|i| f64::from(i > 0 && x[i] > x[i - 1]));
    assert_gives("y[i] = i > 0 && x[i] > x[i - 1]", &inputs, rises);
    assert_gives(
        "y[i] = i % 2 == 1 ? x[i - 1] : x[i]",
        &inputs,
        (0..3000).map(|i| x[i & !1]),
    );
    assert_gives(
        "y[i] = x[i] > 0 ? x[i] : x[i] / 10",
        &inputs,
        x.iter().map(|&x| x.max(x / 10.0)),
    );
}

#[test]
fn matrix_products_go_to_the_gemm_however_they_are_written() {
    let (m, k, n) = (37, 53, 29);
    let (a, b) = (noise(m * k), noise(k * n));
    let transposed: Vec<_> = grid(n, k).map(|(j, p)| b[p * n + j]).collect();
    let inputs: [Input; 3] = [
        ("a", &[m, k], &a),
        ("b", &[k, n], &b),
        ("t", &[n, k], &transposed),
    ];
    let check = |text: &str, term: fn(f64, f64) -> f64| {
        assert_eq!(planned(text, &inputs).unwrap().0.products(), 1, "{text}");
        assert_gives(
            text,
            &inputs,
            grid(m, n).map(|(i, j)| (0..k).map(|p| term(a[i * k + p], b[p * n + j])).sum()),
        );
    };
    check("c[i, j] = sum[k](a[i, k] * b[k, j])", |a, b| a * b);
    check("c[i, j] = sum[k](t[j, k] * a[i, k])", |a, b| a * b);
    check("c[i, j] = 3 * sum[k](2 * a[i, k] * b[k, j] / n)", |a, b| {
        1.2 * a * b
    });
    check("c[i, j] = sum[k](abs(a[i, k] * b[k, j]))", |a, b| {
        (a * b).abs()
    });

    let (p, q) = (noise(3 * 8 * 5), noise(3 * 5 * 7));
    let inputs: [Input; 2] = [("p", &[3, 8, 5], &p), ("q", &[3, 5, 7], &q)];
    let batched = "c[s, i, j] = sum[k](p[s, i, k] * q[s, k, j])";
    assert_eq!(planned(batched, &inputs).unwrap().0.products(), 1);
    assert_gives(
        batched,
        &inputs,
        grid(24, 7).map(|(row, j)| {
            (0..5)
                .map(|k| p[row * 5 + k] * q[(row / 8 * 5 + k) * 7 + j])
                .sum()
        }),
    );
}

#[test]
fn sums_that_only_resemble_products_are_still_right() {
    let a = noise(36);
    let inputs: [Input; 1] = [("a", &[6, 6], &a)];
    let terms = |i: usize, j: usize| {
        (0..6)
            .map(move |k| (i * 6 + k, k * 6 + j))
            .map(|(l, r)| (a[l], a[r]))
    };
    assert_gives(
        "c[i, j] = sum[k in 0..i + 1](a[i, k] * a[k, j])",
        &inputs,
        grid(6, 6).map(|(i, j)| terms(i, j).take(i + 1).map(|(l, r)| l * r).sum()),
    );
    assert_gives(
        "c[i, j] = sum[k](a[i, k] / a[k, j])",
        &inputs,
        grid(6, 6).map(|(i, j)| terms(i, j).map(|(l, r)| l / r).sum()),
    );
    assert_gives(
        "c[i, j] = max[k](a[i, k] * a[k, j])",
        &inputs,
        grid(6, 6).map(|(i, j)| terms(i, j).map(|(l, r)| l * r).fold(f64::MIN, f64::max)),
    );
}

#[test]
fn scans_take_one_pass_and_match_loops() {
    let x = noise(400_000);
    let running = |x: Vec<f64>, op: fn(f64, f64) -> f64, start| {
        x.into_iter()
            .scan(start, move |all, x| Some((*all = op(*all, x), *all).1))
    };
    // Term by term, this would take hours.
    let inputs: [Input; 2] = [("x", &[400_000], &x), ("pairs", &[200_000, 2], &x)];
    assert_gives(
        "y[i in 0..400000] = max[j in 0..i + 1](x[j])",
        &inputs,
        running(x.clone(), f64::max, f64::MIN),
    );
    let before = |member: usize| {
        [0.0].into_iter().chain(running(
            x[member..].iter().step_by(2).copied().collect(),
            |a, b| a + b,
            0.0,
        ))
    };
    let woven = before(0)
        .zip(before(1))
        .take(200_000)
        .flat_map(<[f64; 2]>::from);
    assert_gives(
        "y[i in 0..200000, m] = sum[j in 0..i](pairs[j, m])",
        &inputs,
        woven,
    );
    let mut from_the_end: Vec<_> =
        running(x.iter().rev().copied().collect(), f64::min, f64::MAX).collect();
    from_the_end.reverse();
    assert_gives(
        "y[i in 0..400000] = min[j in i..400000](x[399999 - (399999 - j) % 400000])",
        &inputs,
        from_the_end,
    );
    assert_gives(
        "y[i in 0..5] = sum[j in i + 1..4](j)",
        &[],
        [6.0, 5.0, 3.0, 0.0, 0.0],
    );
    let rise = |i: usize| if i > 0 { x[i] - x[i - 1] } else { 0.0 };
    let steepest = (0..x.len())
        .rev()
        .max_by(|&a, &b| rise(a).total_cmp(&rise(b)))
        .unwrap();
    assert_gives(
        "y = argmax[i](i > 0 ? x[i] - x[i - 1] : 0)",
        &inputs,
        [steepest as f64],
    );
    assert_gives(
        "y[i in 0..6] = prod[j in 2..i + 1](j)",
        &[],
        [1.0, 1.0, 2.0, 6.0, 24.0, 120.0],
    );
    assert_gives(
        "y[i in 0..4] = sum[j in 0..i + 1](i * j)",
        &[],
        [0.0, 1.0, 6.0, 18.0],
    );
}

#[test]
fn recurrences_read_earlier_elements() {
    let (a, x) = (noise(3 * 1500), noise(4500 + 7).split_off(7));
    let inputs: [Input; 2] = [("a", &[3, 1500], &a), ("x", &[3, 1500], &x)];
    let filtered = |back: usize, starts: fn(usize) -> bool| {
        let mut h = x.clone();
        (0..h.len())
            .filter(|&at| !starts(at))
            .for_each(|at| h[at] += a[at] / 4.0 * h[at - back]);
        h
    };
    let along = "h[b, t] = x[b, t] + (t > 0 ? a[b, t] / 4 * h[b, t - 1] : 0)";
    assert_gives(along, &inputs, filtered(1, |at| at % 1500 == 0));
    let down = "h[b, t] = x[b, t] + (b > 0 ? a[b, t] / 4 * h[b - 1, t] : 0)";
    assert_gives(down, &inputs, filtered(1500, |at| at < 1500));
    assert_eq!(
        exactly("f[i in 0..93] = i < 2 ? i64(i) : f[i - 1] + f[i - 2]")[92],
        7_540_113_804_746_346_429
    );
    assert_gives(
        "f[k in 0..30] = k > 0 ? k * f[k - 1] : 1; y = f[25]",
        &[],
        [1.5511210043330986e25],
    );
    assert_eq!(
        exactly("p[r in 0..5, c in 0..5] = r == 0 || c == 0 ? 1 : p[r - 1, c] + p[r, c - 1]")[24],
        70
    );
}

#[test]
fn gathers_scatters_sorts_and_positions_give_known_values() {
    let inputs: [Input; 3] = [
        ("x", &[5], &[3.0, -1.0, 7.0, -1.0, 7.0]),
        ("at", &[5], &[2.0, 0.0, 2.0, 9.0, 1.0]),
        ("m", &[2, 3], &[5.0, 1.0, 3.0, 0.0, 8.0, 4.0]),
    ];
    for (text, want) in [
        (
            "y[i] = at[i] < n ? x[at[i]] : 0",
            &[7.0, 3.0, 7.0, 0.0, -1.0][..],
        ),
        (
            "y[b in 0..3] = 100; y[at[i]] += at[i] < 3 ? x[i] : 0",
            &[99.0, 107.0, 110.0],
        ),
        (
            "y[b in 0..2, c in 0..3] = 0; y[m[r, c] % 2, c] += 1",
            &[1.0, 1.0, 1.0, 1.0, 1.0, 1.0],
        ),
        (
            "y[i in 0..n] = sort[j](x[j])[i]",
            &[-1.0, -1.0, 3.0, 7.0, 7.0],
        ),
        (
            "y[i in 0..n] = argsort[j](x[j])[i]",
            &[1.0, 3.0, 0.0, 2.0, 4.0],
        ),
        ("y[i in 0..3] = argtopk[j](x[j])[i]", &[2.0, 4.0, 0.0]),
        (
            "y[r, k in 0..2] = topk[c](m[r, c])[k]",
            &[5.0, 3.0, 8.0, 4.0],
        ),
        (
            "y[k in 0..2, c] = sort[r](m[r, c])[k]",
            &[0.0, 1.0, 3.0, 5.0, 8.0, 4.0],
        ),
        (
            "y = argsort[j in 2..n](x[j])[0] + 10 * sort[j](x[j])[n // 2]",
            &[33.0],
        ),
        ("y = argmax[i](x[i]) + 10 * argmin[i](x[i])", &[12.0]),
        ("y[r] = argmax[c](m[r, c])", &[0.0, 1.0]),
        (
            "y[i in 0..n] = argmax[j in 0..i + 1](x[j])",
            &[0.0, 0.0, 2.0, 2.0, 2.0],
        ),
    ] {
        assert_gives(text, &inputs, want.iter().copied());
    }
}

fn exactly(text: &str) -> Vec<i128> {
    let (plan, last) = planned(text, &[]).unwrap();
    let result = plan.evaluate(&[]).unwrap().take(last);
    (0..result.len())
        .map(|at| result.number(at).whole().unwrap())
        .collect()
}

/// Each is tried as a constant, and again with an index in it so that nothing is folded.
#[test]
fn integers_are_exact_and_wrap() {
    for (text, want) in [
        ("i64(2^62 + 1) + Z", (1 << 62) + 1),
        ("u64(2^64 - 1) + Z", u64::MAX.into()),
        (
            "(u64(0xffffffffffffffff) + Z) // 10",
            1_844_674_407_370_955_161,
        ),
        ("u64(2^63) + Z > 1", 1),
        ("i64(2^63 - 1) + 1 + Z", i64::MIN.into()),
        ("i8(200 + Z) + u8(-1) + u16(2.9)", -56 + 255 + 2),
        ("(i32(-7) + Z) // 2 * 10 + (i32(-7) + Z) % 5", -37),
        ("abs(i32(Z) - 5)^27", 5i128.pow(27)),
        (
            "bit_and(12 + Z, 10) + 100 * bit_or(12, 10 + Z) + 10000 * bit_xor(12 + Z, 10)",
            61_408,
        ),
        (
            "shift_left(1 + Z, 62) + shift_right(-8 + Z, 1)",
            (1 << 62) - 4,
        ),
        (
            "shift_right(u64(-1 + Z), 60) + popcount(u8(bit_not(5 + Z)))",
            21,
        ),
        ("u32((bit_xor(2166136261 + Z, 97)) * 16777619)", 0xe40c_292c),
        ("max[k in 0..3](u64(Z) - k) - min[k in 0..3](i64(Z) - k)", 1),
        (
            "sum[k in 0..3000](i64(2^52 + 1) + Z)",
            (3000 * ((1i128 << 52) + 1)) as i64 as i128,
        ),
        ("topk[k in 0..3](u64(Z) - k)[1]", i128::from(u64::MAX) - 1),
        (
            "u32((Z + 4000001) * 2654435761)",
            4_000_001 * 2_654_435_761 % (1 << 32),
        ),
        (
            "u64(1) + (Z + 3) * 0x9E3779B97F4A7C15",
            (1 + 3 * 0x9E37_79B9_7F4A_7C15) % (1 << 64),
        ),
        (
            "i64(Z == 0 ? 0x123456789abcdef1 : 0)",
            0x1234_5678_9abc_def1,
        ),
        ("(u64(5 + Z) * 2^62 + 1) % 2^64", (1 << 62) + 1),
        (
            "u32(-1 + Z) * u32(-2) % 1000000007",
            0xffff_ffff * 0xffff_fffe % 1_000_000_007,
        ),
        ("u8(1 + Z) - u8(3)", -2),
        (
            "popcount(i32(-1 + Z)) + 100 * (i64(-1 + Z) < 2^63) + 1000 * (u64(Z) < 2^70)",
            1132,
        ),
        ("shift_right(shift_left(1, 63), 60 + Z)", 8),
        ("max[k in 0..Z](i32(k))", i32::MIN.into()),
        ("f16(2049 + Z) + 10 * (i32(7 + Z) / 2)", 2083),
    ] {
        assert_eq!(
            exactly(&format!("y = {}", text.replace('Z', "0"))),
            [want],
            "{text}"
        );
        assert_eq!(
            exactly(&format!("y[i in 0..2] = {}", text.replace('Z', "(i // 2)"))),
            [want; 2],
            "{text}"
        );
    }
}

#[test]
fn a_caret_that_can_only_be_a_power_is_one() {
    let inputs: [Input; 1] = [("x", &[2], &[2.0, 3.0])];
    assert_gives(
        "y[i] = i32(x[i])^2 + 2^i32(x[i]) + x[i]^i + (-1)^i",
        &inputs,
        [10.0, 19.0],
    );
    assert_gives(
        "y[i] = pow(i32(x[i]), i32(x[i])) + i^n",
        &inputs,
        [4.0, 28.0],
    );
}

#[test]
fn the_estimate_follows_the_terms_that_are_computed() {
    let seconds = |text: &str| {
        planned(text, &[("x", &[1 << 20], &[])])
            .unwrap()
            .0
            .core_seconds()
    };
    let square = seconds("y[i] = sum[j](sin(x[i] * x[j]))");
    assert!((3600.0..86400.0).contains(&square), "{square}");
    for triangle in [
        "y[i] = sum[j in 0..i](sin(x[i] * x[j]))",
        "y[i] = sum[j](j < i ? sin(x[i] * x[j]) : 0)",
    ] {
        assert!(
            (0.3..0.7).contains(&(seconds(triangle) / square)),
            "{triangle}"
        );
    }
    for cheap in [
        "y[i] = x[i] + sum[j](sin(x[j]))",
        "y[i] = x[i] + sum[j in 0..i + 1](sin(x[j]))",
        "y[i] = x[i] + sum[j in max(0, i - 8)..i](x[i] * x[j])",
        "y[i] = i < 4 ? sum[j](sin(x[i] * x[j])) : 0",
        "y[i] = x[i] + sum[j in 0..floor(x[i])](x[j])",
    ] {
        assert!(seconds(cheap) < 1.0, "{cheap}");
    }
}

#[test]
fn mistakes_name_their_place_and_a_remedy() {
    let inputs: [Input; 2] = [("input", &[4], &[0.0; 4]), ("wide", &[4, 2], &[0.0; 8])];
    for (text, marked, said) in [
        ("y[i] = inptu[i]", "inptu", "did you mean `input`?"),
        ("y[i] = tnah(input[i])", "tnah", "did you mean `tanh`?"),
        ("y = summ[i](input[i])", "summ", "did you mean `sum`?"),
        ("y[i] = wide[i]", "wide", "takes 2 subscripts, not 1"),
        ("y[i, j] = input[j] * wide[i, j]", "j", "shapes disagree"),
        ("y[i] = input[i + 1]", "i", "range is unknown"),
        (
            "y[i in 0..4] = input[i + 1]",
            "input[i + 1]",
            "4 is outside 0..4",
        ),
        (
            "y[i in 0..4] = input[i / 2]",
            "input[i / 2]",
            "not a whole number",
        ),
        ("y[i in 1..4] = input[i]", "i", "runs from 0"),
        ("input[i in 0..4] = 1", "input", "already names an array"),
        ("y[i in 0..4] = y[i]", "y[i]", "before it is defined"),
        (
            "y[i in 0..4] = i < 3 ? y[i + 1] : 0",
            "y[i + 1]",
            "before it is defined",
        ),
        ("y[input[i]] += 1", "y", "not defined yet"),
        (
            "y[b in 0..2] = 0; y[input[i] + 2] += 1",
            "y",
            "2 is outside 0..2",
        ),
        (
            "y[i in 0..5] = sort[j](input[j])[i]",
            "sort[j](input[j])[i]",
            "4 is outside 0..4",
        ),
        ("y = sort[j](input[j])", "", "say which place"),
        ("y = bit_and(input[0], 1)", "bit_and", "takes integers"),
        (
            "y = i32(floor(log(input[0] - 1)))",
            "",
            "takes NaN for an integer",
        ),
        ("y = topk[i](sqrt(input[i] - 1))[0]", "", "sorts NaN"),
        (
            "y[i] = i32(input[i]) ^ u8(input[0])",
            "i32(input[i]) ^ u8(input[0])",
            "`bit_xor(a, b)` or `pow(a, b)`",
        ),
        ("y[i] = u32(input[i]) ^ i", "u32(input[i]) ^ i", "bit_xor"),
        (
            "y[i] = u32(input[i]) ^ 0xff",
            "u32(input[i]) ^ 0xff",
            "bit_xor",
        ),
        ("y[i in 0..4] = input[i ^ 1]", "i ^ 1", "bit_xor"),
        ("y = 0.5f", "0.5f", "not a number"),
        ("y = 2 ** 3", "**", "x^2"),
        ("y = 1 < 2 < 3", "<", "do not chain"),
        ("y = if n then 1 else 2", "if", "condition ? a : b"),
        ("y = (1 + 2", "", "expected `)`"),
    ] {
        let mistake = evaluated(text, &inputs).unwrap_err();
        assert_eq!(&text[mistake.span.clone()], marked, "{text}");
        assert!(
            format!("{} {:?}", mistake.message, mistake.help).contains(said),
            "{text}: {mistake:?}"
        );
    }
}

#[test]
fn deep_nesting_is_refused_and_the_deepest_allowed_evaluates() {
    for text in [
        "(".repeat(100_000),
        "-".repeat(100_000),
        "1+".repeat(100_000) + "1",
    ] {
        assert!(
            parse_expression(&text, &|span| span)
                .unwrap_err()
                .message
                .contains("nested")
        );
    }
    assert_gives(
        &format!("y[i in 0..2] = i{}", " + i".repeat(198)),
        &[],
        [0.0, 199.0],
    );
}

fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Well-formed expressions in `i` and `j`, many with subscripts out of bounds.
fn expressions() -> impl Strategy<Value = String> {
    let leaves = prop::sample::select(
        &[
            "i", "j", "n", "2", "0.5", "x[i]", "x[j]", "x[i - j]", "a[i, j]", "a[j, i]",
        ][..],
    );
    leaves
        .prop_map(String::from)
        .prop_recursive(4, 24, 3, |inner| {
            let forms = [
                "(A + B)",
                "(A * B)",
                "(A < B)",
                "(A && B)",
                "(A ? B : C)",
                "abs(A)",
                "i8(A)",
                "argmax[j in 0..n](A)",
                "sort[i in 0..n](A)[j]",
                "x[A]",
                "sum[j in 0..n](A * B)",
                "max[i in 0..j + 1](A)",
                "mean[i in 1..n](A)",
                "sum[k in 0..n](a[i, k] * a[k, j] * A)",
            ];
            (
                prop::sample::select(forms.to_vec()),
                inner.clone(),
                inner.clone(),
                inner,
            )
                .prop_map(|(form, a, b, c)| form.replace('A', &a).replace('B', &b).replace('C', &c))
        })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_text_makes_the_reader_panic(text in r"(y|x|i|n|sum|max| in |[-+*/^%<=!?:,;#()\[\]. \n0-9é]){0,30}") {
        if let Err(mistake) = evaluated(&format!("y = {text}"), &[("x", &[3], &[1.0; 3])]) {
            prop_assert!(mistake.span.start <= mistake.span.end && mistake.span.end <= text.len() + 4);
        }
    }

    #[test]
    fn dividing_by_one_value_is_exact(divisor in prop_oneof![prop::num::f64::ANY, -1e3..1e3, Just(2f64.next_down())], odd: f64) {
        let multiples = (1..1024).map(|n| f64::from(n) * divisor);
        let x: Vec<_> = noise(1024).into_iter().chain(multiples).chain([1.0, odd, -0.0, f64::INFINITY]).collect();
        let got = evaluated("y[i] = x[i] / d", &[("x", &[x.len()], &x), ("d", &[], &[divisor])]).unwrap();
        for (x, got) in x.iter().zip(got) {
            prop_assert_eq!(format!("{got:?}"), format!("{:?}", x / divisor));
        }
    }

    /// Swapping the left side's indices changes the direction of every run, and what is extracted.
    #[test]
    fn a_value_does_not_depend_on_the_order_of_evaluation(value in expressions()) {
        let (x, a): (Vec<_>, Vec<_>) = ((0..5).map(f64::from).collect(), (0..25).map(|at| f64::from(at * 7 % 5)).collect());
        let inputs: [Input; 2] = [("x", &[5], &x), ("a", &[5, 5], &a)];
        let swapped = format!("t[j in 0..n, i in 0..n] = {value}\ny[i, j] = t[j, i]");
        match evaluated(&format!("y[i in 0..n, j in 0..n] = {value}"), &inputs) {
            Ok(want) => assert_gives(&swapped, &inputs, want),
            Err(_) => prop_assert!(evaluated(&swapped, &inputs).is_err()),
        }
    }
}
