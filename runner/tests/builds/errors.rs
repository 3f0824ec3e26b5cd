//! What a student is told of a source that does not build.
//!
//! Most of these sources include nothing, since a failed build is never cached.

use super::setup::quick_check;
use crate::support::{
    Course, EMULATED, Json, RIGHT, Run, Text, Transcript, UNCOMPILABLE, saved_on_windows,
    scale_cpp, utf16,
};

#[test]
fn a_compile_error_names_its_line() {
    quick_check(&Course::new(), UNCOMPILABLE)
        .assert_compile_error()
        .saying("'not_declared' was not declared")
        .in_file("scale.cpp")
        .at_line(2);
}

#[test]
fn a_wrong_name_is_shown_beside_the_right_one() {
    let right = scale_cpp(RIGHT);
    let mut transcript = Transcript::default();
    let mut check = |heading: &str, file: &str, source: &str| {
        transcript.outcome(heading, Course::new().checker(file, source).outcome())
    };
    check("the file's name", "Scale.cpp", &right)
        .assert_found("build-failed", "missing-source")
        .saying("rename `Scale.cpp` to `scale.cpp`");
    check(
        "the function's name",
        "scale.cpp",
        &right.edited("Scale(", "scale("),
    )
    .assert_found("build-failed", "missing-entry")
    .saying("defines `scale`, not `Scale`");
    check("the parameters", "scale.cpp", &right.edited("& x", " x"))
        .assert_found("build-failed", "missing-entry")
        .saying("other parameters");
    check("an empty file", "scale.cpp", "")
        .assert_found("build-failed", "missing-entry")
        .saying("does not define `Scale`");
    transcript.assert_matches("wrong_names");

    Course::new()
        .check("void helper(); helper();")
        .assert_compile_error()
        .saying("undefined reference to `helper()'");
}

#[test]
fn an_unknown_name_is_matched_with_its_header() {
    let course = Course::new();
    let is_told = |source: &str, words: &str| {
        quick_check(&course, source)
            .assert_compile_error()
            .saying(words);
    };
    is_told("float most = FLT_MAX;\n", "add `#include <cfloat>`");
    is_told(
        "#include <cstddef>\nvoid f(int* p) { std::iota(p, p, 0); }\n",
        "add `#include <numeric>`",
    );
    is_told("float value = iota;\n", "fix the first error");
    is_told("#include \"task.h\"\n", "the task's header is `scale.h`");
}

#[test]
fn nvccs_errors_get_the_same_help() {
    let course = Course::for_cuda();
    let check = |source: &str| course.checker("scale.cu", source).args(EMULATED).outcome();
    check(UNCOMPILABLE)
        .assert_compile_error()
        .saying("not_declared")
        .at_line(2);
    check("int blocks = cuda::ceil_div(9, 2);\n")
        .assert_compile_error()
        .saying("<cuda/cmath>");
    check("cublasHandle_t handle;\n")
        .assert_compile_error()
        .saying("<cublas_v2.h>");
    check("void f() {\n\u{a0}\u{a0}int unused = 0;\n}\n")
        .assert_compile_error()
        .saying("a no-break space");
    check("__global__ void ScaleKernel() {}\n")
        .assert_found("build-failed", "missing-entry")
        .saying("does not define `Scale`");
}

#[test]
fn a_pasted_character_is_named() {
    let course = Course::new();
    let is_told = |line: &str, words: &str| {
        let source = format!("void f() {{\n{line}\n}}\n");
        quick_check(&course, source)
            .assert_compile_error()
            .saying(words)
            .at_line(2);
    };
    is_told("\u{a0}\u{a0}int unused = 0;", "a no-break space");
    is_told("#include\u{a0}<cmath>", "column 9 holds a no-break space");
    is_told("\u{200b}int unused = 0;", "an invisible character");
    is_told("int unused = 2 \u{2013} 1;", "a typographic dash");
}

#[test]
fn an_include_that_works_only_on_windows_is_named() {
    let course = Course::new();
    course.configure("flags.cpp = ['-Iheaders']");
    course.write("headers/staff.h", "");
    course.write("work/Parts/factor.h", "");
    let mut transcript = Transcript::default();
    let mut is_told = |name: &str, words: &str| {
        let outcome = quick_check(&course, format!("#include {name}\n"));
        transcript
            .outcome(name, outcome)
            .assert_compile_error()
            .saying(words);
    };
    is_told(
        r#""parts/Factor.H""#,
        "the file is `Parts/factor.h`, and letter case counts",
    );
    is_told(
        r#""Parts\factor.h""#,
        "a backslash does not separate folders on Linux",
    );
    is_told(
        r#"".\\parts\\factor.h""#,
        "on Linux; the file is `Parts/factor.h`",
    );
    is_told(r#""Staff.h""#, "the file is `staff.h`");
    is_told(r#""Scale.h""#, "the file is `scale.h`");
    is_told("<Vector>", "the file is `vector`");
    transcript.assert_matches("windows_includes");
}

#[test]
fn an_error_in_utf16_has_its_line_and_a_missing_mark_is_named() {
    let course = Course::new();
    let source = "\nfloat most = FLT_MAX;\n";
    let marked = utf16(&saved_on_windows(source), u16::to_le_bytes);
    quick_check(&course, marked)
        .assert_compile_error()
        .saying("<cfloat>")
        .at_line(2);

    let unmarked = utf16(source, u16::to_le_bytes);
    quick_check(&course, unmarked)
        .assert_compile_error()
        .saying("save it as UTF-8");
}
