//! Host pointers, returned numbers, whole programs and device code in several files.

use super::setup::check_on_gpu;
use crate::entries::programs::{PROGRAM, course_for_program};
use crate::entries::setup::{CPP_SIGNATURE, course_with, spec};
use crate::entries::signatures::{COUNT, COUNT_CU};
use crate::support::{Course, Json, ON_GPU, Run, Text, Variants};

#[test]
#[ignore = "needs a GPU"]
fn a_function_on_device_pointers_returns_a_number() {
    let course = Course::with_spec(COUNT);
    let checker = |variant| course.variant_checker(COUNT_CU, variant);
    checker(Variants::RIGHT)
        .args(ON_GPU)
        .outcome()
        .assert_passed();
    checker("miscounts")
        .args(ON_GPU)
        .outcome()
        .assert_wrong_values();
    course.succeeds("bench task work --seconds 0.05");
}

#[test]
#[ignore = "needs a GPU"]
fn a_whole_program_is_timed_however_it_ends() {
    let course = course_for_program();
    for variant in [Variants::RIGHT, "exits", "resets"] {
        let outcome = course
            .variant_checker(PROGRAM, variant)
            .args(ON_GPU)
            .outcome();
        outcome.assert_passed();
        assert!(outcome["seconds"].number() > 0.0);
    }
    course.succeeds("bench task work --seconds 0.05");
}

#[test]
#[ignore = "needs a GPU"]
fn files_that_cannot_be_joined_are_linked_on_the_device() {
    let course = course_with(&spec("scale.cu", CPP_SIGNATURE, "also = ['*.cu']"), &[]);
    let helper = "static __device__ float one() { return 1; }
        __device__ float factor = 2;
        __device__ float twice(float x) { return one() * factor * x; }";
    let source = "static __device__ float one() { return 1; }
        extern __device__ float factor;
        __device__ float twice(float x);
        __global__ void scale(const float* x, float* y, int n) {
            const int i = blockIdx.x * 64 + threadIdx.x;
            if (i < n) y[i] = one() * twice(x[i]) * factor / 2;
        }
        void run(const float* x, float* y, int n) { scale<<<n / 64 + 1, 64>>>(x, y, n); }";
    course.write("work/twice.cu", helper);
    check_on_gpu(&course, "scale.cu", source).assert_passed();

    course.write("work/twice.cu", helper.edited("twice", "thrice"));
    check_on_gpu(&course, "scale.cu", source).assert_compile_error();
}
