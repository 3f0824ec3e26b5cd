//! OpenCL on NVIDIA's driver. These need OpenCL's headers and loader.

use crate::opencl::{OPENCL, OnDevice, opencl_course};
use crate::support::{Json, SCALE_FOLDER};

const GPU: OnDevice = OnDevice("gpu");

#[test]
#[ignore = "needs a GPU"]
fn right_answers_pass() {
    GPU.right_answers_pass();
    for name in ["with_ptx", "with_a_plain_pointer"] {
        GPU.check(&opencl_course(""), name).assert_passed();
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_failure_that_nobody_read_is_named_with_its_line() {
    GPU.a_failure_that_nobody_read_is_named_with_its_line();
    GPU.check(&opencl_course(""), "far_outside")
        .assert_found("run-failed", "out-of-bounds")
        .saying("the GPU stopped a kernel");
}

#[test]
#[ignore = "needs a GPU"]
fn only_a_launch_keeps_the_rule() {
    GPU.only_a_launch_keeps_the_rule("rule-broken");
}

#[test]
#[ignore = "needs a GPU"]
fn kernels_may_lie_in_files_of_their_own() {
    GPU.kernels_may_lie_in_files_of_their_own();
}

#[test]
#[ignore = "needs a GPU"]
fn the_task_is_timed_and_recorded_with_its_gpu() {
    let course = opencl_course("");
    course.write_variants(&format!("{SCALE_FOLDER}/ada"), OPENCL);
    course.write_variants("kernels/scale/ref", OPENCL);
    assert_eq!(course.grade().column("verdict"), "passed passed");
    let board = course.json("report")["tasks"][0].take();
    assert!(board["hardware"]["gpu"].text().contains("NVIDIA"));

    course.succeeds("bench scale --seconds 0.2");
    let checks = course.json("doctor")["checks"].take();
    assert_eq!(checks.item_with("subject", "OpenCL")["health"], "ok");
}
