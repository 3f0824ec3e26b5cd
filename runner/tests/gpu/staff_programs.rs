//! Fixed data and a checker, with arrays on the device.

use crate::support::{Course, Json, ON_GPU, Run, Text};

const SPEC: &str = r#"
title = "The places of the bright pixels"
inputs.x = { shape = ["n"], type = "u8", file = "task/picture.pgm" }
outputs.count = { shape = [], type = "i32", initial = 0 }
outputs.places = { shape = ["n"], type = "i32", length = "count" }
checker = { file = "task/checker.py", signature = "def check(x, count, places)" }
rules.require = ["kernel-launch"]
cases = [{ sizes.n = 4, inputs.x.integers = "all" }]
bench.sizes.n = 6

[[entry]]
file = "bright.cu"
signature = "void bright(const unsigned char* x, int* count, int* places, int n)"
"#;

const CHECKER: &str = "def check(x, count, places):
    return None if sorted(places[:count]) == list((x > 99).nonzero()[0]) else 'other places'";

/// It takes 20 ms, but at a size that it has met in this process.
const SOURCE: &str = "#include <unistd.h>
__global__ void keep(const unsigned char* x, int* count, int* places) {
    if (x[threadIdx.x] > 99) places[atomicAdd(count, 1)] = threadIdx.x;
}
void bright(const unsigned char* x, int* count, int* places, int n) {
    static int met;
    if (met != n) usleep(20'000);
    met = n;
    keep<<<1, n>>>(x, count, places);
}";

#[test]
#[ignore = "needs a GPU"]
fn each_timed_call_on_fixed_data_is_new_to_its_process_and_is_checked() {
    let course = Course::with_spec(SPEC);
    course.write("specs/task/picture.pgm", "P2 3 2 255 1 200 3 150 100 99\n");
    course.write("specs/task/checker.py", CHECKER);
    let check = |source: &str| course.checker("bright.cu", source).args(ON_GPU).outcome();

    let outcome = check(SOURCE);
    outcome.assert_passed();
    assert!(outcome["seconds"].number() > 0.019, "{outcome:#}");

    let wrong_at_100 = SOURCE.edited("> 99", "> 100");
    check(&wrong_at_100)
        .assert_found("test-failed", "wrong-values")
        .saying("other places");
}
