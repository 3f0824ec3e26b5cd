//! A guess that luck could explain is never given as the cause.

use serde_json::Value;

use crate::device_memory::{SPLIT, check_with, split};
use crate::support::{Course, found};

fn check(shape: &str, formula: &str, change: &str) -> Value {
    let course = Course::with_spec(&format!(
        r#"
        title = "Small integers"
        entry = [{{ file = "f.cpp", signature = "std::vector<int> F(const std::vector<int>& a, const std::vector<int>& b)" }}]
        inputs.a = {{ shape = {shape}, type = "i32", integers = [1, 999] }}
        inputs.b = {{ shape = {shape}, type = "i32", integers = [1000, 1999] }}
        outputs.c = {{ shape = {shape}, type = "i32" }}
        reference.formula = "{formula}"
        tolerance = {{}}
        cases = [{{ sizes.n = 2 }}]
        bench.sizes.n = 40
        "#
    ));
    let source = "#include <vector>
        std::vector<int> F(const std::vector<int>& a, const std::vector<int>& b) { auto c = a; CHANGE return c; }";
    course.write("work/f.cpp", source.replace("CHANGE", change));
    course.json(&["check", "task", "work"])["results"][0].clone()
}

#[track_caller]
fn only_noted(result: &Value, words: &str) {
    let finding = found(result, "test-failed", "wrong-values", "perhaps by chance");
    assert!(
        finding["notes"].to_string().contains(words)
            && !finding["message"].to_string().contains(words)
    );
}

#[test]
fn one_small_integer_that_equals_an_input_proves_nothing() {
    let change =
        |first: &str| format!("for (unsigned i = {first}; i < a.size(); ++i) c[i] += b[i];");
    let with = |first| check(r#"["n"]"#, "c[i] = a[i] + b[i]", &change(first));
    only_noted(&with("1"), "those of `a`, unchanged");
    let many = with("a.size() == 2 ? 0 : 20");
    assert!(
        found(&many, "test-failed", "wrong-values", "")["message"]
            .to_string()
            .contains("`a`, unchanged")
    );
}

#[test]
fn one_float_that_equals_an_input_or_an_old_answer_is_proof() {
    let course = Course::new();
    let unchanged = course.check("if (n == 10) y[9] = x[9];");
    assert!(
        found(&unchanged, "test-failed", "wrong-values", "")["message"]
            .to_string()
            .contains("`x`, unchanged")
    );
    found(
        &course.check("static const float old = y[4]; if (n) y[4] = old;"),
        "test-failed",
        "stale-output",
        "earlier",
    );
}

#[test]
fn one_float_that_is_only_near_an_old_answer_is_not() {
    let result =
        Course::new().check("static const float old = y[4]; if (calls == 2) y[4] = old + 5e-4f;");
    only_noted(&result, "an earlier call's answer");
}

#[test]
fn a_transpose_needs_more_than_two_small_integers() {
    let change = |least: u32| {
        format!(
            "const int n = a.size() == 4 ? 2 : 40;
             for (int i = 0; i < n; ++i) for (int j = 0; j < n; ++j)
                 c[n >= {least} ? j * n + i : i * n + j] = a[i * n + j] % 10 + 10 * i + 20 * j;"
        )
    };
    let from = |least| {
        check(
            r#"["n", "n"]"#,
            "c[i, j] = a[i, j] % 10 + 10 * i + 20 * j",
            &change(least),
        )
    };
    only_noted(&from(2), "transposed");
    found(
        &from(40),
        "test-failed",
        "transposed",
        "the right answer, transposed",
    );
}

#[test]
fn one_byte_that_holds_its_poison_may_have_been_written() {
    let spec = SPLIT.replace("tally = {}", "tally = { shape = [\"n\"], type = \"u8\" }");
    let spec = spec.replace(
        "tally = { shape = [\"n\"], type = \"u8\", integers = \"all\" }\n",
        "",
    );
    let course = Course::with_spec(
        &spec
            .replace("tally[i] + step", "0")
            .replace("(x, tally,", "(x,"),
    );
    let leaving = |count: u32| {
        let source = split("").replace(
            "tally[i] += step",
            &format!("if (i >= {count}) tally[i] = 0"),
        );
        found(
            &check_with(&course, &source, &[]),
            "test-failed",
            "unwritten",
            "tally[0]",
        )
        .to_string()
    };
    assert!(leaving(1).contains("written wrongly") && !leaving(2).contains("written wrongly"));
}
