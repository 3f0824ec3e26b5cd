//! A wrong answer is explained from the spec alone, and a crash is traced to its line.
//!
//! The library's own tests cover each diagnosis. These show that it reaches the student.

use crate::support::{
    ANSWERS, CRASHES, Course, EMULATED, Json, Run, Text, Transcript, Variants, line_of,
};

const MATMUL_SPEC: &str = r#"
title = "Matrix multiplication"
inputs.a = { shape = ["n", "n"], uniform = [-1, 1] }
inputs.b = { shape = ["n", "n"], uniform = [-1, 1] }
outputs.c = { shape = ["n", "n"] }
reference.formula = "c[i, j] = sum[k](a[i, k] * b[k, j])"
tolerance.absolute = 2e-5
cases = [{ sizes.n = 40 }]
bench.sizes.n = 40

[[entry]]
file = "f.cpp"
signature = "std::vector<float> F(const std::vector<float>& a, const std::vector<float>& b, int n)"
"#;

const MATMUL: Variants = Variants {
    file: "f.cpp",
    source: include_str!("fixtures/variants/matmul.cpp"),
};

const SOFTMAX_SPEC: &str = r#"
title = "Softmax of each row"
inputs.a = { shape = ["rows", "cols"], uniform = [100, 104] }
outputs.c = { shape = ["rows", "cols"] }
reference.formula = "c[r, k] = exp(a[r, k]) / sum[k](exp(a[r, k]))"
tolerance.relative = 1e-4
cases = [{ sizes = { rows = 8, cols = 128 } }]
bench.sizes = { rows = 8, cols = 128 }

[[entry]]
file = "f.cu"
signature = "std::vector<float> F(const std::vector<float>& a, int rows)"
"#;

const SOFTMAX: Variants = Variants {
    file: "f.cu",
    source: include_str!("fixtures/variants/softmax.cu"),
};

#[test]
fn each_mistake_in_a_matrix_multiplication_is_named() {
    let course = Course::with_spec(MATMUL_SPEC);
    let mut transcript = Transcript::default();
    let mut is_named = |variant: &str, kind: &str, words: &str| {
        let outcome = transcript.outcome(variant, course.check_variant(MATMUL, variant));
        outcome
            .assert_found("test-failed", kind)
            .saying(words)
            .saying("times the limit");
    };
    is_named(
        "result_transposed",
        "transposed",
        "the right answer, transposed",
    );
    is_named("b_transposed", "transposed", "for `b` transposed");
    is_named(
        "both_transposed",
        "transposed",
        "swapped, and it is transposed",
    );
    is_named(
        "operands_swapped",
        "operands-swapped",
        "`a` and `b` swapped",
    );
    is_named(
        "swapped_and_rounded",
        "operands-swapped",
        "`a` and `b` swapped",
    );
    is_named(
        "inputs_in_fp16",
        "low-precision",
        "fp16 or TF32: the inputs",
    );
    is_named(
        "result_in_bfloat16",
        "low-precision",
        "bfloat16: its values",
    );
    is_named("never_cleared", "stale-output", "added to the previous");
    for (variant, words) in [
        ("halved", "0.5 times the right one"),
        ("starts_at_one", "off by the same 1"),
        ("drops_the_last_rows", "still 0 in the last 8 of 40 rows"),
        ("every_fourth_column", "columns 1 to 3 of every 4"),
        ("skips_the_border", "the first and the last of 40 rows and"),
        ("skips_a_corner", "rows, in the last 10 of 40 columns"),
        ("all_zeros", "all zeros"),
        ("rows_exchanged", "the right values, in the wrong places"),
        ("short_sum", "1600 values are wrong"),
    ] {
        is_named(variant, "wrong-values", words);
    }
    transcript.assert_matches("matrix_multiplication");
}

#[test]
fn each_mistake_in_a_kernel_for_rows_is_named() {
    let course = Course::with_spec(SOFTMAX_SPEC);
    let mut transcript = Transcript::quoting(SOFTMAX).without_decimals();
    let mut check = |variant| transcript.outcome(variant, course.emulate_variant(SOFTMAX, variant));

    let square = check("taken_as_square");
    let finding = square
        .assert_found("run-failed", "uninitialised")
        .saying("`rows` used in place of `cols`");
    assert_eq!(finding["map"].items().len(), 8);
    check("one_value_for_each_thread")
        .assert_found("run-failed", "uninitialised")
        .saying("unwritten in all but the first 32 of 128 columns")
        .saying("steps of `blockDim.x`");
    check("adds_the_width")
        .assert_found("run-failed", "race")
        .saying("check the index");
    check("huge_grid")
        .assert_found("test-failed", "launch-refused")
        .saying("far more threads than any array");
    transcript.assert_matches("kernel_for_rows");
}

#[test]
fn each_pattern_in_a_vector_is_named() {
    let course = Course::new();
    let mut transcript = Transcript::default().without_decimals();
    let mut check = |variant| transcript.outcome(variant, course.check_variant(ANSWERS, variant));
    for (variant, words) in [
        ("drops_the_tail", "still 0 in the last 8 of 1000 values"),
        ("copies_a_quarter", "`* sizeof`"),
        ("every_eighth", "one value in every 8, from index 7 on"),
        ("one_block_only", "those of `x`, unchanged"),
        ("rough", "not near enough"),
    ] {
        check(variant).assert_wrong_values().saying(words);
    }
    check("nan_for_large_inputs")
        .assert_found("test-failed", "not-finite")
        .saying("come only where `x` is from 1.9");
    transcript.assert_matches("patterns_in_a_vector");
}

#[test]
fn one_fault_is_told_once_from_a_case_that_shows_why() {
    let outcome = Course::new().check_variant(ANSWERS, "scaled_in_the_large_case");
    let finding = outcome
        .assert_wrong_values()
        .saying("0.4% too large")
        .and_nothing_else();
    assert_eq!(finding["also"][0], "n=10");
}

#[test]
fn a_crash_a_throw_and_an_exit_give_their_line() {
    let course = Course::new();
    let mut transcript = Transcript::quoting(CRASHES);
    let mut check = |variant| transcript.outcome(variant, course.check_variant(CRASHES, variant));
    for (variant, words) in [
        ("null_pointer", "null pointer"),
        ("divides_by_zero", "SIGFPE"),
        ("throws_a_number", "threw int"),
    ] {
        check(variant)
            .assert_crashed()
            .saying(words)
            .at_line(CRASHES.line_of(variant));
    }
    check("exits_with_3")
        .assert_found("run-failed", "exit")
        .saying("status 3")
        .at_line(CRASHES.line_of("exits_with_3"));
    transcript.assert_matches("crashes");

    // What these say depends on the standard library and on the compiler.
    course
        .check_variant(CRASHES, "out_of_range")
        .assert_crashed()
        .saying("std::out_of_range")
        .at_line(CRASHES.line_of("out_of_range"));
    course
        .check_variant(CRASHES, "overflows_the_stack")
        .assert_crashed()
        .saying("SIGSEGV")
        .at_line(line_of(CRASHES.source, "int dive"));
}

#[test]
fn a_hang_gives_its_line() {
    let course = Course::new();
    course.configure("limits.seconds = 0.3");
    course
        .check_variant(CRASHES, "spins")
        .assert_found("too-slow", "timeout")
        .saying("0.3 s")
        .at_line(CRASHES.line_of("spins"));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_misaligned_vector_access_is_told_from_other_crashes() {
    Course::new()
        .check_variant(CRASHES, "misaligned")
        .assert_crashed()
        .saying("misaligned");
}

#[test]
fn an_access_out_of_bounds_on_the_host_is_named_in_place_of_what_follows_it() {
    let course = Course::new();
    let is_named = |variant: &str, words: &str| {
        course
            .variant_checker(CRASHES, variant)
            .args(["--case", "n=1000"])
            .outcome()
            .assert_found("run-failed", "out-of-bounds")
            .saying(words)
            .saying("afterwards the program")
            .at_line(CRASHES.line_of(variant))
            .and_nothing_else();
    };
    is_named("writes_past_a_vector", "writes 4 bytes outside a vector");
    is_named("overruns_a_local", "outside a local array");
    is_named("reads_freed_memory", "already freed");
    // This one is followed by a hang.
    course.configure("limits.seconds = 0.5");
    is_named("reads_past_a_vector", "reads 4 bytes outside a vector");
}

#[test]
fn the_sanitizer_finds_an_access_out_of_bounds_on_the_host_that_the_numbers_forgive() {
    let course = Course::new();
    let mut checker = course.variant_checker(CRASHES, "harmless_overrun");
    checker.outcome().assert_passed();
    checker
        .arg("--sanitize")
        .outcome()
        .assert_found("run-failed", "out-of-bounds")
        .saying("reads 4 bytes");

    let mut right = course.variant_checker(CRASHES, Variants::RIGHT);
    right
        .arg("--sanitize")
        .args(EMULATED)
        .outcome()
        .assert_passed();
}

/// Answers that the compiler warns of, in whichever variant they run.
const UNUSED_VARIABLE: Variants = Variants {
    file: "scale.cpp",
    source: include_str!("fixtures/variants/unused_variable.cpp"),
};

#[test]
fn a_variable_never_used_is_shown_only_beside_wrong_values() {
    let course = Course::new();
    course.configure("flags.cpp = ['-Werror']");
    let check = |variant| course.check_variant(UNUSED_VARIABLE, variant);
    check("wrong")
        .assert_wrong_values()
        .saying("unused variable 'step'");
    check("crashes").to_string().assert_lacks("unused");
    check(Variants::RIGHT).assert_passed();
}

#[test]
fn a_variable_never_set_is_shown_only_beside_a_wrong_answer() {
    const NEVER_SET: &str = "static volatile float sink; float never; sink = never;";
    let source = UNUSED_VARIABLE.source.edited("float step = 2;", NEVER_SET);
    let line = line_of(&source, NEVER_SET);
    let variants = Variants {
        source: source.leak(),
        ..UNUSED_VARIABLE
    };

    let course = Course::new();
    course
        .check_variant(variants, "wrong")
        .assert_wrong_values()
        .saying(&format!("the compiler warns at scale.cpp:{line}"))
        .at_line(line);
    course
        .check_variant(variants, Variants::RIGHT)
        .assert_passed();
}
