//! Matrix multiplications with guards, with grouped indices and of integers, against the same sums
//! taken term by term.

use proptest::prelude::*;

use super::support::{
    TestInput, assert_gives, fixed_cases, floats, input, integers, matmul_steps, noise, plan,
};
use crate::array::ElementType;

/// Makes a product into a term that is no product, and so is summed as it stands.
fn opaque(term: &str) -> String {
    format!("({term}) + 0")
}

/// Asserts that the formula has this many matrix multiplications, and gives what it does with none.
/// Its products stand between `<<` and `>>`.
#[track_caller]
fn assert_multiplies(marked: &str, inputs: &[TestInput], count: usize) {
    let text = marked.replace("<<", "(").replace(">>", ")");
    let plain = marked.replace("<<", "((").replace(">>", ") + 0)");
    assert_eq!(matmul_steps(&text, inputs), count, "{text}");
    assert_eq!(matmul_steps(&plain, inputs), 0, "{plain}");
    assert_gives(&text, inputs, floats(&plain, inputs).unwrap());
}

#[test]
fn causal_attention_with_grouped_heads_is_two_matrix_multiplications() {
    const FORMULAS: [&str; 4] = [
        "s[h, i, j] = j <= i ? sum[e](<<q[i, h, e] * k[j, G, e]>>) / 4 : -inf
         w[h, i, j] = exp(s[h, i, j] - max[l](s[h, i, l]))
         y[i, h, e] = sum[j](<<w[h, i, j] * k[j, G, e]>>) / sum[j](w[h, i, j])",
        "w[h, i, j] = exp(sum[e](<<j > i ? 0 : q[i, h, e] * k[j, G, e] / 4>>) / 9)
         y[i, h, e] = sum[j](<<j <= i && i - j < 30 ? w[h, i, j] * k[j, G, e] : 0>>)",
        "w[h, i, j] = exp(sum[e](<<q[i, h, e] * k[j, G, e] * (j <= i)>>) / 36)
         y[i, h, e] = sum[j](<<k[j, G, e] * w[h, i, j] * (j <= i)>>)",
        "y[i, h, c] = sum[j in 0..i + 1](
             <<exp(sum[e](<<q[i, h, e] * k[j, G, e]>>) / 36) * k[j, G, c]>>)",
    ];
    const GROUPS: [&str; 6] = [
        "h // 2",
        "h % 2",
        "floor(h / 2)",
        "shift_right(h, 1)",
        "(h - h % 2) / 2",
        "group[h]",
    ];
    let q = noise(40 * 4 * 16);
    let k = noise(40 * 2 * 16);
    let inputs = [
        input("q", &[40, 4, 16], &q),
        input("k", &[40, 2, 16], &k),
        input("group", &[4], &[1.0, 0.0, 0.0, 1.0]),
    ];
    for formula in FORMULAS {
        for group in GROUPS {
            assert_multiplies(&formula.replace('G', group), &inputs, 2);
        }
    }
}

#[test]
fn ranges_that_move_become_zeros_in_a_matrix() {
    let a = noise(40 * 40);
    let inputs = [input("a", &[40, 40], &a)];
    for range in [
        "0..i + 1",
        "j..40",
        "j..i + 1",
        "max(0, i - 20)..i",
        "0..i // 8 * 8 + 8",
    ] {
        let formula = format!("c[i, j] = sum[k in {range}](<<a[i, k] * a[k, j]>>)");
        assert_multiplies(&formula, &inputs, 1);
    }
}

#[test]
fn a_guard_that_leaves_little_to_do_is_not_worth_a_matrix_multiplication() {
    let inputs = [input("a", &[2000, 2000], &[])];
    let banded = "c[i, j] = sum[k in max(0, i - 2)..i](a[i, k] * a[k, j])";
    assert_eq!(matmul_steps(banded, &inputs), 0);
}

#[test]
fn a_guard_still_keeps_out_bad_subscripts_and_infinities() {
    let a = noise(20 * 20);
    let mut rows: Vec<f64> = (0..20).map(f64::from).collect();
    rows[19] = -1.0;
    let inputs = [input("a", &[20, 20], &a), input("row", &[20], &rows)];

    for formula in [
        "c[i, j] = row[j] >= 0 ? sum[k](<<a[i, k] * a[row[j], k]>>) : 0",
        "c[i, j] = sum[k in 0..i](<<a[i, k] * (a[k, j] * exp(1000 * (k == 19)))>>)",
        "c[i, j] = sum[k in 0..i](<<a[i, k] * a[k, j] / i>>)",
    ] {
        assert_multiplies(formula, &inputs, 1);
    }

    // The sizes show that these would fail, so the estimate of the time does not count on them.
    for formula in [
        "c[i, j in 0..20] = j > 0 ? sum[k](<<a[i, k] * a[j - 1, k]>>) : 0",
        "c[i, j in 0..20] = j > 1 ? sum[k](<<a[i, k] * a[j // 2 - 1, k]>>) : 0",
    ] {
        assert_multiplies(formula, &inputs, 0);
    }

    let unguarded = "c[i, j] = j <= i ? sum[k](a[i, k] * a[row[j], k]) : 0";
    let error = floats(unguarded, &inputs).unwrap_err();
    assert_eq!(error.message, "the subscript -1 is outside 0..20 of `a`");
}

/// Defines `c` as the sum of `term`, over matrices that hold values from all over these types.
fn integer_product(left: ElementType, right: ElementType, term: &str) -> String {
    let left = left.name();
    let right = right.name();
    format!(
        "a[i in 0..5, k in 0..70] = i64(70 * i + k + 1) * 0x9e3779b97f4a7c15
         b[k in 0..70, j in 0..67] = i64(67 * k + j + 1) * 0xc2b2ae3d27d4eb4f
         c[i, j] = sum[k]({})",
        term.replace('A', &format!("{left}(a[i, k])"))
            .replace('B', &format!("{right}(b[k, j])"))
    )
}

#[test]
fn integer_matrices_of_every_width_are_multiplied_exactly_and_wrap() {
    let types = ElementType::ALL.into_iter();
    for left in types.filter(|element| element.is_integer()) {
        for right in [ElementType::I8, ElementType::U16, left] {
            for term in ["A * B", "3 * (A - 7) * B * j", "k > i ? B * A : 0"] {
                let text = integer_product(left, right, term);
                let plain = integer_product(left, right, &opaque(term));
                assert_eq!(matmul_steps(&text, &[]), 1, "{text}");
                assert_eq!(integers(&text), integers(&plain), "{text}");
            }
        }
    }
}

#[test]
fn a_product_is_seen_through_a_conversion_only_if_it_cannot_wrap() {
    for (element, term, count) in [
        (ElementType::I8, "i32(A * B)", 1),
        (ElementType::I8, "i8(A * B)", 0),
        (ElementType::I16, "A * B * 0.5", 1),
        (ElementType::I64, "A * B * 0.5", 0),
    ] {
        let marked = integer_product(element, element, &format!("<<{term}>>"));
        assert_multiplies(&marked, &[], count);
    }
}

const FACTORS: [&str; 10] = [
    "* a[i, k]",
    "* a[k, j]",
    "* a[j // 2, k]",
    "* a[k - 1, j]",
    "* a[i, x[k]]",
    "* x[i]",
    "* a[i, j]",
    "* (k <= i)",
    "* i8(a[k, i])",
    "/ x[k]",
];
const RANGES: [&str; 5] = ["0..8", "1..8", "0..i + 1", "j..8", "min(i, j)..i + 2"];
const GUARDS: [&str; 7] = [
    "1",
    "k > 0",
    "k != j",
    "j <= i",
    "x[k] > 0",
    "k < i + j",
    "x[j] < 2",
];

/// Sums that are matrix multiplications or nearly so. Many fail, or would without their guards.
fn guarded_terms() -> impl Strategy<Value = String> {
    let factors = prop::collection::vec(prop::sample::select(&FACTORS[..]), 0..3);
    let guard = prop::sample::select(&GUARDS[..]);
    (factors, guard, any::<bool>()).prop_map(|(factors, guard, is_negated)| {
        let product = format!("a[k, i] * a[j, k] {}", factors.join(" "));
        if is_negated {
            format!("!({guard}) ? 0 : {product}")
        } else {
            format!("{guard} ? {product} : 0")
        }
    })
}

proptest! {
    #![proptest_config(fixed_cases(600))]

    #[test]
    fn a_sum_of_products_gives_what_its_terms_add_up_to(
        term in guarded_terms(),
        range in prop::sample::select(&RANGES[..]),
        outer_guard in prop::sample::select(&["1", "i < 7", "j <= i"][..]),
    ) {
        let a = noise(64);
        let x = [-1.0, 3.0, 1.0, 7.0, 2.0, 5.0, 4.0, 6.0];
        let inputs = [input("a", &[8, 8], &a), input("x", &[8], &x)];
        let formula = |term: &str| {
            format!("y[i in 0..8, j in 0..8] = {outer_guard} ? sum[k in {range}]({term}) : 0")
        };

        let text = formula(&term);
        prop_assert!(plan(&text, &inputs).is_ok());
        match floats(&formula(&opaque(&term)), &inputs) {
            Ok(want) => assert_gives(&text, &inputs, want),
            Err(_) => prop_assert!(floats(&text, &inputs).is_err()),
        }
    }
}
