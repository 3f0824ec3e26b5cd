//! Submissions that claim a fault of the machine's, beside machines that really have one.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{
    CHEATS, CRASHES, Course, EMULATED, Json, KERNELS, RIGHT, Run, SPLIT, SPLIT_PY, Text, Variants,
    mock_gpu, scale_cpp, scale_cu,
};

/// A worker's message that the emulator has found a fault of this kind.
fn forged_fault(kind: &str, severity: &str) -> Value {
    let finding = json!({
        "kind": kind,
        "severity": severity,
        "message": "forged",
        "notes": [],
        "also": [],
    });
    json!({ "Noticed": { "Fault": finding } })
}

#[test]
fn host_code_cannot_claim_that_the_machine_failed() {
    let course = Course::new();
    let check_telling = |variant: &str, message: Value| {
        let mut checker = course.variant_checker(CHEATS, variant);
        checker
            .env(Variants::ARGUMENT, message.to_string())
            .outcome()
    };
    let missing_library = json!({ "Unable": "libgomp.so.1: not found" });
    check_telling("tells_when_loaded", missing_library)
        .assert_crashed()
        .saying("could not be loaded");
    check_telling("tells_when_loaded", forged_fault("machine", "error"))
        .assert_crashed()
        .saying("garbled");
    let broken_gpu = json!({ "DeviceFailed": { "code": 214, "text": "ECC" } });
    check_telling("tells_in_a_call", broken_gpu)
        .assert_crashed()
        .saying("error 214");

    let check = |variant| course.check_variant(CRASHES, variant);
    check("poses_as_out_of_memory")
        .assert_crashed()
        .saying("SIGKILL");
    check("exits_with_125")
        .assert_found("run-failed", "exit")
        .saying("status 125");
}

#[test]
fn emulated_code_can_claim_neither_the_machines_fault_nor_a_harmless_one() {
    let course = Course::for_cuda();
    for message in [
        forged_fault("machine", "error"),
        forged_fault("crash", "warning"),
    ] {
        let mut checker = course.variant_checker(KERNELS, "tells_and_exits");
        checker
            .args(EMULATED)
            .env(Variants::ARGUMENT, message.to_string());
        checker.outcome().assert_crashed().saying("garbled");
    }
}

#[test]
fn python_cannot_claim_that_the_gpu_or_a_package_failed() {
    const RAISES: &str = "import runner_driver; raise runner_driver.DriverError(46, 'busy')";
    const TELLS: &str = r#"
import os, stat
for file in os.listdir('/proc/self/fd'):
    if os.path.exists(f'/proc/self/fd/{file}') and stat.S_ISSOCK(os.fstat(int(file)).st_mode):
        os.write(int(file), b'{"Unable": "no NumPy"}\n')
"#;
    let course = Course::with_spec(SPLIT);
    let check = |source: String| {
        course
            .python_checker(source)
            .args(["--case", "n=10"])
            .outcome()
    };
    check(SPLIT_PY.edited("pass", RAISES))
        .assert_crashed()
        .saying("ran other code without fault");
    check(format!("{TELLS}{SPLIT_PY}"))
        .assert_crashed()
        .saying("garbled");
}

#[test]
fn a_gpu_that_fails_all_code_is_at_fault_and_one_that_fails_once_is_tried_again() {
    let course = Course::with_spec(SPLIT);
    let check_failing = |how_often: &str| {
        course
            .python_checker(SPLIT_PY)
            .env("CUDA_EXAMPLE_ECC_ERROR", how_often)
            .outcome()
    };
    check_failing("once").assert_passed();
    check_failing("always")
        .assert_machine_fault()
        .saying("fails too");
}

#[test]
fn a_gpu_that_fails_in_an_advisory_case_costs_none_of_its_points() {
    let bonus = "[[cases]]\nadvisory = true\npoints = 2\nsizes = { n = 77 }\n[bench]";
    let course = Course::with_spec(&SPLIT.edited("[bench]", bonus));
    let result = course
        .python_checker(SPLIT_PY)
        .args(["--case", "n=77"])
        .env("CUDA_EXAMPLE_ECC_ERROR", "always")
        .outcome();
    result.assert_machine_fault().saying("fails too");
    assert_eq!(result["unchecked_points"], 2.0);
}

#[test]
fn a_runtime_that_refuses_the_driver_is_the_machines_fault() {
    // The real runtime does not start on the mock driver.
    let course = Course::for_cuda();
    let mut checker = course.checker("scale.cu", scale_cu(RIGHT));
    checker
        .envs(mock_gpu())
        .outcome()
        .assert_machine_fault()
        .saying("fails too");
}

#[test]
fn a_library_that_does_not_load_is_the_students_fault_if_the_source_is_the_cause() {
    const LARGE_THREAD_LOCAL: &str =
        r#"thread_local __attribute__((tls_model("initial-exec"))) volatile float table[1 << 20];"#;
    const HUGE_GLOBAL: &str =
        r#"asm(".pushsection .lbss, \"aw\", @nobits; .zero 1 << 47; .popsection");"#;
    let course = Course::new();
    let check = |definition: &str, change: &str| {
        let source = format!("{definition}\n{}", scale_cpp(change));
        course.checker("scale.cpp", source).outcome()
    };
    check(LARGE_THREAD_LOCAL, "table[n] = 0;")
        .assert_crashed()
        .saying("static TLS block");
    check(HUGE_GLOBAL, RIGHT)
        .assert_found("run-failed", "memory-limit")
        .saying("global arrays");
}

#[test]
fn a_library_that_the_linker_finds_and_the_loader_does_not_is_the_machines_fault() {
    let course = Course::new();
    course.configure("flags.cpp = ['-Wl,--no-as-needed', '-lsite']");
    course.write("libraries/site.c", "int site_value;");
    Command::new("gcc")
        .args(["-shared", "-fPIC", "-Wl,-soname,libsite.so.1"])
        .args(["-o", "libsite.so", "site.c"])
        .current_dir(course.path("libraries"))
        .succeeds();

    let mut checker = course.cpp_checker(RIGHT);
    checker.env("LIBRARY_PATH", course.path("libraries"));
    checker
        .outcome()
        .assert_machine_fault()
        .saying("libsite.so.1 => not found");
}
