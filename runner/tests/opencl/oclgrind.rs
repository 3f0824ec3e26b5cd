//! OpenCL with no GPU. These need Oclgrind, and OpenCL's headers and loader.

use std::env;
use std::process::Command;

use super::any_device::{KERNEL_FILE, WITH_BINDINGS};
use super::{OPENCL, OnDevice, opencl_course};
use crate::support::{
    Course, EMULATED, Json, Run, SCALE, SCALE_FOLDER, Text, Transcript, Variants, line_of, mock_gpu,
};

const OCLGRIND: OnDevice = OnDevice("emulator");

/// Where Debian has Oclgrind's driver.
const OCLGRIND_DRIVER: &str = "/usr/lib/oclgrind/liboclgrind-rt-icd.so";

#[test]
#[ignore = "needs Oclgrind"]
fn with_tools_right_answers_pass() {
    OCLGRIND.right_answers_pass();
}

#[test]
#[ignore = "needs Oclgrind"]
fn with_tools_a_failure_that_nobody_read_is_named_with_its_line() {
    OCLGRIND.a_failure_that_nobody_read_is_named_with_its_line();
}

#[test]
#[ignore = "needs Oclgrind"]
fn with_tools_only_a_launch_keeps_the_rule() {
    OCLGRIND.only_a_launch_keeps_the_rule("passed");
}

#[test]
#[ignore = "needs Oclgrind"]
fn with_tools_kernels_may_lie_in_files_of_their_own() {
    OCLGRIND.kernels_may_lie_in_files_of_their_own();
}

#[test]
#[ignore = "needs Oclgrind"]
fn with_tools_a_hazard_is_named_at_its_line_of_the_kernel() {
    let course = opencl_course("");
    let mut transcript = Transcript::quoting(OPENCL);
    for (name, verdict, kind, comment) in [
        ("unguarded", "run-failed", "out-of-bounds", "past the end"),
        ("shares_an_element", "run-failed", "race", "written by all"),
        ("no_barrier", "run-failed", "race", "read too early"),
        (
            "accumulates",
            "run-failed",
            "uninitialised",
            "never cleared",
        ),
        ("returns_early", "passed", "race", "not reached by all"),
    ] {
        transcript
            .outcome(name, OCLGRIND.check(&course, name))
            .assert_found(verdict, kind)
            .at_line(line_of(OPENCL.source, comment));
    }
    for name in ["misspelt", "not_rounded_up", "falls_back"] {
        transcript.outcome(name, OCLGRIND.check(&course, name));
    }
    transcript.assert_matches("opencl_findings");
}

#[test]
#[ignore = "needs Oclgrind"]
fn with_tools_what_oclgrind_cannot_run_is_not_checked() {
    let course = opencl_course("");
    for name in ["with_ptx", "with_a_plain_pointer"] {
        OCLGRIND
            .check(&course, name)
            .assert_found("not-checked", "unsupported")
            .saying("NVIDIA's compiler may take");
    }

    course.configure("limits.memory_mib = 512");
    OCLGRIND
        .check(&course, "reserves_the_most")
        .assert_found("not-checked", "unsupported")
        .saying("many times the size of each buffer");

    // Oclgrind remembers each access, so an endless kernel could reach a low limit of memory first.
    course.configure("limits.seconds = 0.1");
    let outcome = OCLGRIND.check(&course, "endless");
    outcome.assert_found("not-checked", "unsupported");
    assert_eq!(outcome["findings"].column("kind"), "unsupported timeout");
}

#[test]
#[ignore = "needs Oclgrind"]
fn with_tools_its_verdicts_are_treated_as_the_emulators() {
    let course = opencl_course("");
    let spec = course.read("specs/scale.toml");
    course.set_spec(&spec.edited("[10, 1000]", "[10, 70000]"));
    let mut checker = course.variant_checker(OPENCL, Variants::RIGHT);
    let printed = checker.args(EMULATED).succeeds().out;
    printed.assert_has("PASSED  (emulated)");
    printed.assert_has("2 cases on Oclgrind; not timed");
    printed.assert_has("skipped n=70000");
    printed.assert_has("launches checked, but no kernel run, at the benchmark");

    course.write_variants(&format!("{SCALE_FOLDER}/ada"), OPENCL);
    let graded = course.succeeds("grade --device emulator").out;
    graded.assert_has("provisional, and neither timed nor recorded");
    course.assert_absent("results/ledger");

    course.write_variants("kernels/scale/ref", OPENCL);
    course.succeeds("lint --device emulator");
    let checks = course.json("doctor")["checks"].take();
    assert_eq!(checks.item_with("subject", "OpenCL")["health"], "ok");
}

/// The runner on a machine whose GPU is the mock driver, with Oclgrind in the place of NVIDIA's
/// OpenCL driver. No file registers that with the loader.
fn runner_with_opencl_gpu(course: &Course, line: &str) -> Command {
    let folder = course.outside("driver");
    course.link(folder.join("libnvidia-opencl.so.1"), OCLGRIND_DRIVER);
    let [(variable, mock)] = mock_gpu();
    let mut runner = course.runner(line);
    runner.env(variable, env::join_paths([mock, folder]).unwrap());
    runner
}

/// A course in which `ada` has solved a `scale` that is small enough for Oclgrind to be timed on.
fn small_course_with_input(values: &str) -> Course {
    let course = opencl_course("");
    let spec = course.read("specs/scale.toml").edited("100000", "2000");
    course.set_spec(&spec.edited("uniform = [1.0, 2.0]", values));
    course.write(format!("{SCALE_FOLDER}/ada/scale.cpp"), WITH_BINDINGS);
    course
}

#[test]
#[ignore = "needs Oclgrind"]
fn with_tools_a_gpu_is_recorded_and_its_driver_needs_no_registration() {
    let course = small_course_with_input("uniform = [1.0, 2.0]");
    let graded = runner_with_opencl_gpu(&course, "grade").json();
    assert_eq!(graded["results"].column("verdict"), "passed");
    assert_eq!(graded["results"].column("device"), "gpu");
    let board = course.json("report")["tasks"][0].take();
    assert!(board["hardware"]["gpu"].is_string(), "{board:#}");
}

#[test]
#[ignore = "needs Oclgrind"]
fn with_tools_the_rule_is_kept_by_a_timed_call_that_follows_a_smaller_one() {
    // Fixed data is timed in processes that warm up on a required case.
    let course = small_course_with_input("formula = 'x[i] = i + n'");
    let mut checker = runner_with_opencl_gpu(&course, "check scale --student ada");
    checker.outcome().assert_passed();
}

#[test]
#[ignore = "needs Oclgrind"]
fn with_tools_the_staff_may_provide_the_kernel() {
    let course = opencl_course("");
    let spec = course.read("specs/scale.toml");
    course.set_spec(&spec.edited("signature =", "provided = ['scale/factor.cl']\nsignature ="));
    course.write("specs/scale/factor.cl", "#define FACTOR 2\n");
    course.write("work/factor.cl", "#define FACTOR 3\n");
    course.write("work/kernels/scale.cl", KERNEL_FILE);
    OCLGRIND.check(&course, "from_a_file").assert_passed();
}

#[test]
#[ignore = "needs OpenCL's headers and loader"]
fn with_tools_a_task_can_forbid_opencl() {
    let course = Course::new();
    course.set_spec(&format!("{SCALE}[rules]\nforbid = ['opencl']"));
    course
        .check_variant(OPENCL, "always_on_the_cpu")
        .assert_found("rule-broken", "rule")
        .saying("the task forbids OpenCL");
}
