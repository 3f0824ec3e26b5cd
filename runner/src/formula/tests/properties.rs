//! What holds for any formula, tried on random ones.

use proptest::prelude::*;

use super::support::{
    assert_gives, fixed_cases, floats, floats_without_speculation, input, matrix, noise,
};
use crate::formula::ops::{BinaryOp, BinaryOperands};

const LEAVES: [&str; 10] = [
    "i", "j", "n", "2", "0.5", "x[i]", "x[j]", "x[i - j]", "a[i, j]", "a[j, i]",
];

/// Each of `A`, `B` and `C` stands for a smaller expression.
const FORMS: [&str; 16] = [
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
    "sum[k in 0..j + 1](a[i, k] * a[k // 2, j] * A)",
    "sum[j in 0..i](A)",
];

/// Well-formed expressions in `i` and `j`, many with subscripts out of bounds.
fn expressions() -> impl Strategy<Value = String> {
    const DEPTH: u32 = 4;
    const NODES: u32 = 24;
    const OPERANDS: u32 = 3;

    let leaves = prop::sample::select(&LEAVES[..]).prop_map(String::from);
    leaves.prop_recursive(DEPTH, NODES, OPERANDS, |inner| {
        let form = prop::sample::select(&FORMS[..]);
        (form, inner.clone(), inner.clone(), inner)
            .prop_map(|(form, a, b, c)| form.replace('A', &a).replace('B', &b).replace('C', &c))
    })
}

/// Scraps of formulas, few of which make sense.
fn scraps() -> impl Strategy<Value = String> {
    // As a strategy by itself, the pattern would be compiled again for each case.
    let pattern = r"(y|x|i|n|sum|max| in |[-+*/^%<=!?:,;#()\[\]. \n0-9é]){0,30}";
    prop::string::string_regex(pattern).unwrap()
}

fn divisors() -> impl Strategy<Value = f64> {
    prop_oneof![prop::num::f64::ANY, -1e3..1e3, Just(2f64.next_down())]
}

proptest! {
    #![proptest_config(fixed_cases(2000))]

    #[test]
    fn any_text_is_evaluated_or_refused_at_a_real_place(scraps in scraps()) {
        let text = format!("y = {scraps}");
        if let Err(error) = floats(&text, &[input("x", &[3], &[1.0; 3])]) {
            prop_assert!(text.get(error.span).is_some());
        }
    }

    /// The fast way is taken only if all dividends are moderate, so each kind is a slice by itself.
    #[test]
    fn dividing_by_one_value_is_exact(divisor in divisors(), any_value: f64) {
        let multiples = (1..=1024).map(|n| f64::from(n) * divisor).collect();
        let extremes = vec![1.0, any_value, -0.0, f64::INFINITY];
        for dividends in [noise(1024), multiples, extremes] {
            let mut quotients = dividends.clone();
            BinaryOp::Divide.apply(BinaryOperands::SliceAndScalar(&mut quotients, divisor));

            for (dividend, got) in dividends.into_iter().zip(quotients) {
                let want = dividend / divisor;
                let is_same = got.to_bits() == want.to_bits() || (got.is_nan() && want.is_nan());
                prop_assert!(is_same, "{dividend} gives {got}, not {want}");
            }
        }
    }

    /// Swapping the left side's indices changes the direction of every run, and what is extracted.
    /// Speculative steps must not change a value either.
    #[test]
    fn a_value_does_not_depend_on_the_order_of_evaluation(value in expressions()) {
        let a = matrix(5, 5, |_, column| (column * 7 % 5) as f64);
        let inputs = [input("x", &[5], &[0.0, 1.0, 2.0, 3.0, 4.0]), input("a", &[5, 5], &a)];

        let direct = format!("y[i in 0..n, j in 0..n] = {value}");
        let swapped = format!("t[j in 0..n, i in 0..n] = {value}; y[i, j] = t[j, i]");
        match floats(&direct, &inputs) {
            Ok(want) => assert_gives(&swapped, &inputs, want),
            Err(_) => prop_assert!(floats(&swapped, &inputs).is_err()),
        }
        match floats_without_speculation(&direct, &inputs) {
            Ok(want) => assert_gives(&direct, &inputs, want),
            Err(_) => prop_assert!(floats(&direct, &inputs).is_err()),
        }
    }
}
