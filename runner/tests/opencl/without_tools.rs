//! What holds whether or not this machine has Oclgrind, or OpenCL's headers and loader.

use serde_json::Value;

use super::opencl_course;
use crate::support::{
    Course, EMULATED, Json, RIGHT, Run, SCALE, SCALE_FOLDER, Text, UNCOMPILABLE, gxx_that,
    scale_cpp, scale_for_both,
};

/// The variable that leaves a machine without Oclgrind.
const NO_OCLGRIND: [(&str, &str); 1] = [("RUNNER_OCLGRIND", "/nowhere/liboclgrind-rt-icd.so")];

fn check_without_oclgrind(course: &Course, source: &str) -> Value {
    let mut checker = course.checker("scale.cpp", source);
    checker.args(EMULATED).envs(NO_OCLGRIND).outcome()
}

#[test]
fn with_nothing_to_run_on_only_a_compile_error_is_the_students() {
    let course = opencl_course("");
    let outcome = check_without_oclgrind(&course, &scale_cpp(RIGHT));
    outcome.assert_machine_fault().and_nothing_else();
    assert_eq!(outcome["device"], "none");

    check_without_oclgrind(&course, UNCOMPILABLE)
        .assert_compile_error()
        .at_line(2);
}

#[test]
fn with_nothing_to_run_on_nothing_is_recorded() {
    let course = opencl_course("");
    course.write(format!("{SCALE_FOLDER}/ada/scale.cpp"), scale_cpp(RIGHT));
    let mut grader = course.runner("grade --device emulator");
    let printed = grader.envs(NO_OCLGRIND).run().exited(3);
    printed.out.assert_has("NOT CHECKED");
    course.assert_absent("results/ledger");
}

#[test]
fn a_missing_loader_is_the_machines_fault() {
    let course = opencl_course("");
    let source = "#include <vector>
        extern \"C\" int clFinish(void*);
        std::vector<float> Scale(const std::vector<float>& x) { clFinish(nullptr); return x; }";
    let finds_no_loader = gxx_that("-print-file-name=libOpenCL*", "echo libOpenCL.so.1; exit");
    let mut checker = course.checker("scale.cpp", source);
    checker.args(EMULATED).envs(finds_no_loader);
    // With no Oclgrind either, the verdict is the same where a CUDA toolkit has a loader.
    checker.envs(NO_OCLGRIND).outcome().assert_machine_fault();
}

#[test]
fn a_missing_header_is_the_machines_fault_if_it_is_opencls() {
    let course = opencl_course("");
    check_without_oclgrind(&course, "#include <CL/misspelt.h>\n").assert_compile_error();

    let complaint = "scale.cpp:1:10: fatal error: CL/opencl.hpp: No such file or directory";
    let script = format!("grep -qs opencl.hpp *.cpp && echo '{complaint}' && exit 1");
    let mut checker = course.checker("scale.cpp", "#include <CL/opencl.hpp>\n");
    checker.args(EMULATED).envs(gxx_that("*' -c '*", &script));
    checker
        .outcome()
        .assert_machine_fault()
        .saying("OpenCL's header <CL/opencl.hpp> is not installed")
        .saying("apt install opencl-headers");
}

#[test]
fn the_task_is_shown_and_started_as_one_in_opencl() {
    let course = opencl_course("");
    course.succeeds("show scale").out.assert_has("Use OpenCL.");
    course.succeeds("new scale --student ada");
    let starter = course.read(format!("{SCALE_FOLDER}/ada/scale.cpp"));
    starter.assert_has("#include <CL/cl.h>");

    course
        .run("bench scale --profile")
        .refused("Nsight Compute does not profile OpenCL");
}

#[test]
fn every_entry_of_such_a_task_is_a_cpp_file() {
    let course = Course::new();
    course.set_spec(&format!(
        "{}[rules]\nrequire = ['opencl']",
        scale_for_both()
    ));
    course
        .run("show scale")
        .refused("OpenCL is required, and `scale.cu` is not a `.cpp` file");
}

#[test]
fn forbidding_opencl_leaves_other_code_alone() {
    let course = Course::new();
    course.set_spec(&format!("{SCALE}[rules]\nforbid = ['opencl']"));
    course.check("close(-1);").assert_passed();
}
