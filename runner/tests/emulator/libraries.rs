//! What the emulator finds in calls of cuBLAS and cuRAND. `recorded` tests their results.

use serde_json::Value;

use crate::support::{Course, Json, LIBRARY_CALLS, Text, Variants, line_of, scale_for_cuda};

#[track_caller]
fn check(name: &str) -> Value {
    let course = Course::new();
    let spec = scale_for_cuda().edited("[10, 1000]", "10");
    course.set_spec(&(spec + "[rules]\nrequire = ['cublas']"));
    course.emulate_variant(LIBRARY_CALLS, name)
}

#[test]
fn right_calls_keep_the_rule_and_read_nothing_that_they_multiply_by_zero() {
    check(Variants::RIGHT).assert_passed();
    check("adds_no_unset").assert_passed();
}

#[test]
fn a_refused_call_is_named_with_its_reason() {
    check("refused_types")
        .assert_found("test-failed", "launch-refused")
        .saying("no product for this combination of types")
        .at_line(line_of(LIBRARY_CALLS.source, "cublasGemmEx"));
    check("odd_count")
        .assert_found("passed", "launch-refused")
        .saying("the count is odd")
        .at_line(LIBRARY_CALLS.line_of("odd_count"));
}

#[test]
fn a_library_gets_the_checks_that_a_kernel_gets() {
    for (name, words) in [
        ("long_step", "cublasScopy reads past the end"),
        ("host_vector", "cublasScopy reads"),
        ("between_floats", "must start at a multiple of 4"),
        ("between_pairs", "must start at a multiple of 8"),
        (
            "too_many_numbers",
            "curandGenerateUniform writes past the end",
        ),
    ] {
        check(name)
            .assert_found("run-failed", "out-of-bounds")
            .saying(words)
            .at_line(LIBRARY_CALLS.line_of(name));
    }
    check("adds_unset")
        .assert_found("run-failed", "uninitialised")
        .at_line(LIBRARY_CALLS.line_of("adds_unset"));
    check("other_stream")
        .assert_found("run-failed", "race")
        .at_line(line_of(LIBRARY_CALLS.source, "// unordered"));
}

#[test]
fn a_large_product_is_judged_by_a_sample() {
    let course = Course::new();
    course.set_spec(&scale_for_cuda().edited("[10, 1000]", "10"));
    course.configure("emulator.steps = 100_000");
    let check = |name: &str| course.emulate_variant(LIBRARY_CALLS, name);

    let right = check(Variants::RIGHT);
    right.assert_passed();
    let compared = right["emulation"]["sampled"][0]["values_compared"].number();
    assert!((1000.0..50_000.0).contains(&compared), "{right:#}");

    let benchmark = "benchmark: n=100000";
    check("wrong_factor_when_large")
        .assert_wrong_values()
        .in_case(benchmark);
    check("too_few_rows_when_large")
        .assert_found("run-failed", "uninitialised")
        .in_case(benchmark);
}

#[test]
fn what_is_lacking_is_named() {
    for (name, lacking) in [
        ("triangular", "cublasStrsv"),
        ("twister", "CURAND_RNG_PSEUDO_MT19937"),
    ] {
        check(name)
            .assert_found("not-checked", "unsupported")
            .saying(lacking);
    }
}
