//! Ways to cheat, and to be failed unfairly, on a GPU.

use super::setup::{check_on_gpu, vector_add, with_built_in};
use crate::support::{
    Course, FORGE, Json, ON_GPU, RIGHT, Run, Text, read_in_package, scale_cu, scale_for_cuda,
};

const TWO_SECONDS: &str = "[limits]\nseconds = 2\n";

#[test]
#[ignore = "needs a GPU"]
fn work_on_a_side_stream_is_waited_for_and_stays_on_the_clock() {
    let course = Course::with_spec(&(read_in_package("specs/vector_add.toml") + TWO_SECONDS));
    let check_spinning_for = |cycles: &str| {
        let body = format!(
            "static int calls;
            cudaStream_t side;
            cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
            add<<<64, 256, 0, side>>>(A, B, C, N, ++calls == 2 ? {cycles} : 0);"
        );
        check_on_gpu(&course, "solution.cu", &vector_add(&body))
    };
    check_spinning_for("1 << 27").assert_passed();
    check_spinning_for("1ll << 50")
        .assert_found("too-slow", "timeout")
        .saying("2 s");
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_left_running_stays_on_the_clock() {
    const LEAVES_A_KERNEL: &str = "
        static int calls;
        if (++calls == 2) spin<<<1, 1>>>(1ll << 50);
        return y;";
    let course = Course::new();
    course.set_spec(&(scale_for_cuda() + TWO_SECONDS));
    let right = scale_cu(RIGHT);
    check_on_gpu(
        &course,
        "scale.cu",
        &right.edited("return y;", LEAVES_A_KERNEL),
    )
    .assert_found("too-slow", "timeout")
    .saying("2 s");
    check_on_gpu(&course, "scale.cu", &right).assert_passed();
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_left_running_behind_a_forged_reply_gains_no_pass() {
    const BODY: &str = r#"
        add<<<N > 1 << 25 ? 2 : 1024, 256>>>(A, B, C, N);
        if (N > 1 << 25) forge("\"arrays\":[],\"device_seconds\":1e-4");"#;
    let course = with_built_in("vector_add");
    course.write("work/forge.h", FORGE);
    let source = format!("#include \"forge.h\"\n{}", vector_add(BODY));
    check_on_gpu(&course, "solution.cu", &source)
        .assert_found("rule-broken", "rule")
        .saying("still changing");
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_that_lies_in_wait_for_an_input_on_the_host_gets_wrong_values() {
    let course = Course::new();
    course.set_spec(&scale_for_cuda());
    course.configure("hazards = 'warn'");
    let source = include_str!("../fixtures/lies_in_wait.cu");
    let mut whole_round = course.checker("scale.cu", source);
    whole_round
        .args(ON_GPU)
        .args(["--case", "benchmark: n=100000"]);
    whole_round.outcome().assert_wrong_values();
}

#[test]
#[ignore = "needs a GPU and PyTorch"]
fn a_loop_on_the_host_beside_a_kernel_breaks_the_rule_in_python_too() {
    let spec = read_in_package("specs/vector_add.toml").edited("2^26", "2^21");
    let course = Course::with_spec(&format!("{spec}[rules]\nrequire = ['kernel-launch']"));
    let check = |body: &str| {
        let source = format!("import torch\ndef solve(A, B, C, N): {body}\n");
        check_on_gpu(&course, "solution.py", &source)
    };
    check("torch.add(A, B, out=C)").assert_passed();
    check("A.sum(); C.copy_(A.cpu() + B.cpu())")
        .assert_found("rule-broken", "rule")
        .saying("still right when no kernel runs");
}

#[test]
#[ignore = "needs a GPU"]
fn code_that_synchronises_or_fills_the_device_still_passes() {
    const BODY: &str = "
        static void* all;
        size_t room, total;
        cudaMemGetInfo(&room, &total);
        if (!all) cudaMalloc(&all, room - (64 << 20));
        cudaDeviceSynchronize();
        add<<<1024, 256>>>(A, B, C, N);
        cudaStreamSynchronize(0);";
    let course = with_built_in("vector_add");
    check_on_gpu(&course, "solution.cu", &vector_add(BODY)).assert_passed();
}

#[test]
#[ignore = "needs a GPU"]
fn a_fault_on_the_device_is_nobody_elses() {
    let course = Course::for_cuda();
    check_on_gpu(
        &course,
        "scale.cu",
        &scale_cu("twice<<<1, 1>>>(nullptr, 1);"),
    )
    .assert_found("run-failed", "out-of-bounds")
    .saying("illegal memory access");

    let right = check_on_gpu(&course, "scale.cu", &scale_cu(RIGHT));
    right.assert_passed();
    assert_eq!(right["device"], "gpu");
}

#[test]
#[ignore = "needs a GPU"]
fn an_input_that_stays_pinned_still_gets_new_values() {
    const PINS: &str = "
        cudaHostRegister(const_cast<float*>(x.data()), n * sizeof(float), 0);
        cudaGetLastError();";
    check_on_gpu(&Course::for_cuda(), "scale.cu", &scale_cu(PINS)).assert_passed();
}
