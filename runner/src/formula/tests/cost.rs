//! The estimate of a plan's running time, for an input of 2^20 elements, and of its memory.

use super::support::{input, plan};

const HOUR: f64 = 3600.0;
const ALL_PAIRS: &str = "y[i] = sum[j](sin(x[i] * x[j]))";

fn seconds(text: &str) -> f64 {
    let inputs = [input("x", &[1 << 20], &[])];
    plan(text, &inputs).unwrap().plan.core_seconds()
}

#[test]
fn all_pairs_take_hours() {
    let hours = seconds(ALL_PAIRS) / HOUR;
    assert!((1.0..24.0).contains(&hours), "{hours}");
}

#[test]
fn half_of_the_pairs_take_about_half_as_long() {
    for text in [
        "y[i] = sum[j in 0..i](sin(x[i] * x[j]))",
        "y[i] = sum[j](j < i ? sin(x[i] * x[j]) : 0)",
    ] {
        let share = seconds(text) / seconds(ALL_PAIRS);
        assert!((0.3..0.7).contains(&share), "{text}: {share}");
    }
}

#[test]
fn terms_that_are_not_computed_cost_nothing() {
    for text in [
        "y[i] = x[i] + sum[j](sin(x[j]))",
        "y[i] = x[i] + sum[j in 0..i + 1](sin(x[j]))",
        "y[i] = x[i] + sum[j in max(0, i - 8)..i](x[i] * x[j])",
        "y[i] = i < 4 ? sum[j](sin(x[i] * x[j])) : 0",
        "y[i] = x[i] + sum[j in 0..floor(x[i])](x[j])",
    ] {
        assert!(seconds(text) < 1.0, "{text}");
    }
}

#[test]
fn the_largest_arrays_are_named_and_a_temporary_has_its_place() {
    let text = "scaled[i, k] = 2 * a[i, k]; y = max[i, j](sum[k](scaled[i, k] * a[j, k]))";
    let plan = plan(text, &[input("a", &[1000, 8], &[])]).unwrap().plan;
    let arrays = plan.arrays_by_size();

    let product = &arrays[0];
    assert_eq!(
        product.declared.name,
        "the result of a matrix multiplication"
    );
    assert_eq!(product.declared.shape, [1000, 1000]);
    assert!(text[product.temporary_for.unwrap().clone()].starts_with("sum[k]"));
    assert_eq!(arrays[2].declared.name, "scaled");
    assert_eq!(arrays[2].temporary_for, None);
}
