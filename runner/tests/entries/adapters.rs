//! Adapters in C++, and whose fault it is when one does not build.

use super::setup::{CPP_SIGNATURE, File, check, course_with, hand_in, run_check, spec};
use crate::support::{Course, Json, Text};

const KEYS: &str = "adapter = 'task/adapter.cpp'\nprovided = ['task/lab.h']";

const HEADER: &str = "#pragma once
namespace lab {
struct Scaler { float factor; void apply(const float* x, float* y, int n); };
}";

/// It is linked with the student's source.
const LINKED: &str = "#include \"lab.h\"
void run(const float* x, float* y, int n) {
    lab::Scaler{2}.apply(x, y, n);
}";

/// It includes the student's source, which has a template.
const INCLUDING: &str = "#include \"scale.cpp\"
void run(const float* x, float* y, int n) {
    scale<2>(x, y, n);
    return;
}";

const METHOD: &str = "#include \"lab.h\"
void lab::Scaler::apply(const float* x, float* y, int n) {
    while (n--) y[n] = factor * x[n];
}";

const TEMPLATE: &str = "template <int factor> void scale(const float* x, float* y, int n) {
    while (n--) y[n] = factor * x[n];
}";

fn course_with_adapter(adapter: &str) -> Course {
    let staff_files = [("adapter.cpp", adapter), ("lab.h", HEADER)];
    course_with(&spec("scale.cpp", CPP_SIGNATURE, KEYS), &staff_files)
}

fn source(text: &str) -> [File<'_>; 1] {
    [("scale.cpp", text)]
}

#[test]
fn an_adapter_is_linked_with_the_students_class() {
    let course = course_with_adapter(LINKED);
    check(&course, &source(METHOD)).assert_passed();
    check(&course, &source(&METHOD.edited("while (n--)", "throw 1;")))
        .assert_crashed()
        .in_file("scale.cpp")
        .at_line(3);
    check(&course, &source("void apply(const float*, float*, int) {}"))
        .assert_found("build-failed", "missing-entry")
        .saying("the source defines `apply`, not `lab::Scaler::apply`");
}

#[test]
fn an_adapter_includes_the_students_template() {
    let course = course_with_adapter(INCLUDING);
    check(&course, &source(TEMPLATE)).assert_passed();
    check(&course, &source(&TEMPLATE.edited("x[n]", "z[n]")))
        .assert_compile_error()
        .in_file("scale.cpp")
        .at_line(2);
    check(&course, &source(""))
        .assert_compile_error()
        .in_file("scale.cpp")
        .saying("'scale' was not declared")
        .saying("at adapter.cpp:3: scale<2>(x, y, n);");
}

#[test]
fn an_adapter_may_be_a_template() {
    let signature = "template <class T> void run(const T* x, T* y, int n)";
    let spec = spec("scale.cpp", signature, "adapter = 'task/adapter.cpp'")
        .edited("title =", "types = ['f32', 'f64']\ntitle =")
        .replace("shape =", "type = 'T', shape =");
    let adapter =
        format!("#include \"scale.cpp\"\n{signature} {{ while (n--) y[n] = twice(x[n]); }}");
    let course = course_with(&spec, &[("adapter.cpp", &adapter)]);
    check(
        &course,
        &source("template <class T> T twice(T x) { return x + x; }"),
    )
    .assert_passed();
}

#[test]
fn a_student_cannot_put_their_failure_on_the_spec() {
    let course = course_with_adapter(INCLUDING);
    for sabotage in [
        "#define return return 1 1",
        "#define run other",
        "#line 4 \"../staff/adapter.cpp\"\nint a = 1 1;",
        "namespace unclosed {",
    ] {
        let outcome = check(&course, &source(&format!("{TEMPLATE}\n{sabotage}\n")));
        assert_eq!(outcome["verdict"], "build-failed", "{sabotage}");
    }

    let course = course_with_adapter(&LINKED.edited("lab.h", "scaler.h"));
    check(&course, &source(""))
        .assert_compile_error()
        .saying("scaler.h");
}

#[test]
fn an_omission_that_looks_like_bad_syntax_is_the_students() {
    for needs in [
        "struct Holder {\nHolder(Plan plan) {}\n};",
        "const char* who = \"by \" AUTHOR;",
        "void prepare() {\nDECLARE(int, count);\n}",
    ] {
        let adapter = INCLUDING.edited("void run", &format!("{needs}\nvoid run"));
        check(&course_with_adapter(&adapter), &source(TEMPLATE)).assert_compile_error();
    }
}

#[test]
fn provided_code_that_needs_the_students_is_not_at_fault_without_it() {
    let keys = "provided = ['task/kernel.cu', 'task/part.cu']\nstarter = 'task/start.cu'";
    let kernel = "__device__ float twice(float);
        __global__ void scale(float* x) { *x = twice(*x); }";
    let staff_files = [
        ("kernel.cu", kernel),
        ("part.cu", "int tile[TILE];"),
        ("start.cu", "#define TILE 4\n#include \"part.cu\""),
    ];
    let course = course_with(&spec("scale.cu", CPP_SIGNATURE, keys), &staff_files);
    let mistaken = format!("{}\nint a = b;", staff_files[2].1);
    check(&course, &[("scale.cu", &mistaken)])
        .assert_compile_error()
        .at_line(3);
    check(&course, &[("scale.cu", "")])
        .assert_compile_error()
        .saying("at part.cu:1");
}

#[test]
fn the_emulator_names_the_students_line_through_an_adapter_in_cuda() {
    let keys = "adapter = 'task/adapter.cu'\nprovided = ['task/store.cuh']";
    let adapter =
        format!("#include \"scale.cu\"\n{CPP_SIGNATURE} {{\nif (n) scale<<<n, 1>>>(x, y);\n}}");
    let store = "__device__ inline void store(float* y, int i, float x) { y[i] = x; }";
    let staff_files = [("adapter.cu", adapter.as_str()), ("store.cuh", store)];
    let course = course_with(&spec("scale.cu", CPP_SIGNATURE, keys), &staff_files);
    let overruns = "#include <common/store.cuh>
        __global__ void scale(const float* x, float* y) {
            store(y, blockIdx.x + 1, 2 * x[blockIdx.x]);
        }";
    check(&course, &[("scale.cu", overruns)])
        .assert_found("run-failed", "out-of-bounds")
        .in_file("scale.cu")
        .at_line(3);

    course.write("specs/task/store.cuh", store.edited("x;", "x"));
    run_check(&course, &[("scale.cu", overruns)]).refused("`task/store.cuh` does not compile");
}

#[test]
fn a_fault_of_the_staffs_code_is_shown_at_the_specs_line() {
    for (adapter, solution, words) in [
        (
            LINKED.edited("apply", "aply"),
            METHOD,
            "has no member named 'aply'",
        ),
        (
            INCLUDING.edited("return;", "int a = 1"),
            TEMPLATE,
            "expected ',' or ';'",
        ),
        (INCLUDING.edited("n);", "n)"), TEMPLATE, "expected ';'"),
        (
            LINKED.edited("int n", "long n"),
            METHOD,
            "which is not the signature",
        ),
        (
            LINKED.edited("void", "static void"),
            METHOD,
            "does not define `run(",
        ),
        (
            LINKED.edited("run", "start"),
            METHOD,
            "does not define `run`",
        ),
    ] {
        let printed = run_check(&course_with_adapter(&adapter), &source(solution)).refused(words);
        printed.err.assert_has("adapter = 'task/adapter.cpp'");
    }

    let course = course_with_adapter(LINKED);
    course.set_spec(&spec(
        "scale.cpp",
        CPP_SIGNATURE,
        "adapter = 'task/adapter.cpp'",
    ));
    course.run("show task").refused("list it in `provided`");
}

#[test]
fn nothing_is_recorded_under_a_broken_adapter() {
    let course = course_with_adapter(&LINKED.edited("apply", "aply"));
    hand_in(
        &course,
        "student-submissions/default/task/example_naive",
        &source(METHOD),
    );
    course
        .run("grade")
        .refused("`task/adapter.cpp` does not compile");

    course.write("specs/task/adapter.cpp", LINKED);
    assert_eq!(course.grade().column("verdict"), "passed");
    let history = course.succeeds("history example_naive task");
    assert!(!history.out.contains("FAILED"), "{}", history.out);
}

#[test]
fn a_name_that_the_staffs_own_solution_lacks_too_is_the_specs_fault() {
    let linked_with_more = LINKED.edited("void run", "void set_up();\nvoid run");
    for (adapter, solution) in [
        (INCLUDING.edited("scale<2>", "scael<2>"), TEMPLATE),
        (
            INCLUDING.edited("\nvoid run", "\n#include \"absent.h\"\nvoid run"),
            TEMPLATE,
        ),
        (
            linked_with_more.edited("lab::Scaler", "set_up(), lab::Scaler"),
            METHOD,
        ),
    ] {
        let course = course_with_adapter(&adapter);
        hand_in(&course, "kernels/task/ref", &source(solution));
        let refusal = run_check(&course, &source(solution)).refused("the task's own `ref`");
        refusal.err.assert_has("task/adapter.cpp");
    }

    let course = course_with_adapter(INCLUDING);
    hand_in(&course, "kernels/task/ref", &source(TEMPLATE));
    let outcome = check(&course, &source(&TEMPLATE.edited("scale", "scael")));
    assert_eq!(outcome["verdict"], "build-failed");
}

fn course_with_starter(adapter: &str, starter: &str) -> Course {
    let course = course_with_adapter(adapter);
    course.write("specs/task/start.cpp", starter);
    let keys = format!("{KEYS}\nstarter = 'task/start.cpp'");
    course.set_spec(&spec("scale.cpp", CPP_SIGNATURE, &keys));
    course
}

#[test]
fn without_a_solution_a_name_that_the_starter_lacks_too_is_the_specs_fault() {
    let linked_with_more = LINKED
        .edited("void run", "void set_up();\nvoid run")
        .edited("lab::Scaler", "set_up(), lab::Scaler");
    // The compiler suggests this name for the misspelt one, and cannot do so with the starter.
    let with_lookalike = format!("{TEMPLATE}\nint scaell;");
    for (adapter, starter, solution) in [
        (
            INCLUDING.edited("scale<2>", "scael<2>"),
            TEMPLATE,
            with_lookalike.as_str(),
        ),
        (linked_with_more, METHOD, METHOD),
    ] {
        let course = course_with_starter(&adapter, starter);
        let folder = "student-submissions/default/task/example_naive";
        hand_in(&course, folder, &source(solution));
        course.run("grade").refused("the task's own starter");
        course.assert_absent("results/ledger/task/students");
    }
}

#[test]
fn a_starter_that_builds_or_leaves_the_work_to_students_blames_no_adapter() {
    let misnamed = TEMPLATE.edited("scale", "scael");
    for starter in [TEMPLATE, "// Write `scale` here."] {
        let course = course_with_starter(INCLUDING, starter);
        check(&course, &source(&misnamed)).assert_compile_error();
    }

    // A solution that builds outweighs a starter that does not.
    let course = course_with_starter(INCLUDING, &misnamed);
    hand_in(&course, "kernels/task/fast", &source(TEMPLATE));
    check(&course, &source(&misnamed)).assert_compile_error();
}

#[test]
fn new_hands_out_the_starter_and_lint_tries_it() {
    let course = course_with_adapter(LINKED);
    hand_in(&course, "kernels/task/ref", &source(METHOD));
    course.succeeds("lint task").out.assert_has("there is none");

    let starter = METHOD
        .edited("lab.h", "common/lab.h")
        .edited("while (n--) y[n] = factor * x[n];", "");
    course.write("specs/task/start.cpp", &starter);
    course.write("specs/task/src/notes.h", "// notes");
    let keys = format!("{KEYS}\nstarter = ['task/start.cpp', 'task/src/notes.h']");
    course.set_spec(&spec("scale.cpp", CPP_SIGNATURE, &keys));
    course.succeeds("lint task");

    course.succeeds("new task --student example_naive");
    let folder = "student-submissions/default/task/example_naive";
    assert_eq!(course.read(format!("{folder}/scale.cpp")), starter);
    assert_eq!(course.read(format!("{folder}/common/lab.h")), HEADER);
    assert_eq!(course.read(format!("{folder}/src/notes.h")), "// notes");
    course.assert_absent(format!("{folder}/adapter.cpp"));

    course.write("specs/task/start.cpp", "");
    course
        .run("lint task")
        .exited(1)
        .out
        .assert_has("does not build");
}
