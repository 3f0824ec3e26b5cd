//! The place, the message and the help of each error in a formula.

use insta::assert_snapshot;

use super::support::{assert_gives, floats, input};
use crate::formula::parse_expression;

/// Shows each of the faulty formulas, with its error under the part that it blames.
fn errors(formulas: &[&str]) -> String {
    let inputs = [
        input("input", &[4], &[0.0; 4]),
        input("wide", &[4, 2], &[0.0; 8]),
    ];
    let mut shown = String::new();
    for text in formulas {
        let error = floats(text, &inputs).expect_err(text);
        let indent = " ".repeat(error.span.start);
        let marks = "^".repeat(error.span.len());
        shown += &format!("{text}\n{indent}{marks} {}\n", error.message);
        if let Some(help) = error.help {
            shown += &format!("help: {help}\n");
        }
        shown += "\n";
    }
    shown
}

#[test]
fn syntax() {
    let formulas = [
        "y = 0.5f",
        "y = 2 ** 3",
        "y = 2 @ 3",
        "y = 1 < 2 < 3",
        "y = if n then 1 else 2",
        "y = n and 1",
        "y = (1 + 2",
        "y[i + 1] = 0",
        "y[i, i] = 0",
        "y[a, b, c, d, e, f, g, h, i] = 0",
        "y = input[i in 0..4]",
        "y = summ[i](input[i])",
        "y = argmax[i, j](wide[i, j])",
        "y = sort[j](input[j])",
    ];
    assert_snapshot!(errors(&formulas));
}

#[test]
fn names_and_functions() {
    let formulas = [
        "y[i] = inptu[i]",
        "y = m",
        "input[i in 0..4] = 1",
        "y[n in 0..4] = 1",
        "y[input[i]] += 1",
        "y[i] = tnah(input[i])",
        "y = sum(input[0])",
        "y = max(input[0])",
        "y = epsilon(1)",
        "y = bit_and(input[0], 1)",
        "y[i] = i32(input[i]) ^ u8(input[0])",
        "y[i] = u32(input[i]) ^ i",
        "y[i] = u32(input[i]) ^ 0xff",
        "y[i in 0..4] = input[i ^ 1]",
    ];
    assert_snapshot!(errors(&formulas));
}

#[test]
fn shapes_and_ranges() {
    let formulas = [
        "y[i] = wide[i]",
        "y[i, j] = input[j] * wide[i, j]",
        "y[i] = input[i + 1]",
        "y[i in 1..4] = input[i]",
        "y[i in 0..2^37] = 0",
        "y[i in 0..4] = sort[j in 0..i](input[j])[0]",
    ];
    assert_snapshot!(errors(&formulas));
}

#[test]
fn values() {
    let formulas = [
        "y[i in 0..4] = input[i + 1]",
        "y[i in 0..4] = input[i / 2]",
        "y[i in 0..4] = y[i]",
        "y[i in 0..4] = i < 3 ? y[i + 1] : 0",
        "y[b in 0..2] = 0; y[input[i] + 2] += 1",
        "y[i in 0..5] = sort[j](input[j])[i]",
        "y = sum[i in 0..input[0] + 0.5](i)",
        "y = i32(floor(log(input[0] - 1)))",
        "y = topk[i](sqrt(input[i] - 1))[0]",
    ];
    assert_snapshot!(errors(&formulas));
}

#[test]
fn deep_nesting_is_refused() {
    let brackets = "(".repeat(100_000);
    let signs = "-".repeat(100_000);
    let long_sum = "1+".repeat(100_000) + "1";
    for text in [brackets, signs, long_sum] {
        let error = parse_expression(&text, &|span| span).unwrap_err();
        assert_eq!(
            error.message,
            "this expression is nested more than 200 deep"
        );
    }
}

#[test]
fn the_deepest_nesting_that_is_allowed_evaluates() {
    let text = format!("y[i in 0..2] = i{}", " + i".repeat(198));
    assert_gives(&text, &[], [0.0, 199.0]);
}
