//! Ways to cheat, and to be failed unfairly, that need an NVIDIA GPU.

use serde_json::Value;

use crate::fair_play::FORGE;
use crate::gpu_forms::vector_add;
use crate::support::{Course, SCALE, found, passed, run, scale_cu};

fn check(spec: &str, source: &str) -> Value {
    let course = Course::with_spec(spec);
    course.write("work/solution.cu", source);
    course.json(&["check", "task", "work", "--device", "gpu"])["results"][0].clone()
}

const VECTOR_ADD: &str = include_str!("../../specs/vector_add.toml");

#[test]
#[ignore = "needs a GPU"]
fn work_on_a_side_stream_is_waited_for_and_stays_on_the_clock() {
    let on_side = |cycles: &str| {
        let body = format!(
            "static int calls; cudaStream_t side; cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
             add<<<64, 256, 0, side>>>(A, B, C, N, ++calls == 2 ? {cycles} : 0);"
        );
        check(
            &format!("{VECTOR_ADD}[limits]\nseconds = 2"),
            &vector_add(&body),
        )
    };
    passed(&on_side("1 << 27"));
    found(&on_side("1ll << 50"), "too-slow", "timeout", "2 s");
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_left_running_stays_on_the_clock() {
    let course = Course::for_cuda();
    course.write(
        "specs/scale.toml",
        SCALE.replace("scale.cpp", "scale.cu") + "[limits]\nseconds = 2\n",
    );
    let check =
        |source: &str| run(course.checker("scale.cu", source).args(["--device", "gpu"])).result();
    let source = scale_cu("").replace(
        "return y;",
        "static int calls; if (++calls == 2) spin<<<1, 1>>>(1ll << 50); return y;",
    );
    found(&check(&source), "too-slow", "timeout", "2 s");
    passed(&check(&scale_cu("")));
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_left_running_behind_a_forged_reply_gains_no_pass() {
    let body = r#"add<<<N > 1 << 25 ? 2 : 1024, 256>>>(A, B, C, N);
        if (N > 1 << 25) forge("\"arrays\":[],\"device_seconds\":1e-4");"#;
    let result = check(VECTOR_ADD, &format!("{FORGE}\n{}", vector_add(body)));
    found(&result, "rule-broken", "rule", "still changing");
}

#[test]
#[ignore = "needs a GPU"]
fn code_that_synchronises_or_fills_the_device_still_passes() {
    let body = "static void* all; size_t room, total; cudaMemGetInfo(&room, &total);
        if (!all) cudaMalloc(&all, room - (64 << 20));
        cudaDeviceSynchronize(); add<<<1024, 256>>>(A, B, C, N); cudaStreamSynchronize(0);";
    passed(&check(VECTOR_ADD, &vector_add(body)));
}
