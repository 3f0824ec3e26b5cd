//! The estimate of a plan's running time, for an input of 2^20 elements.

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
