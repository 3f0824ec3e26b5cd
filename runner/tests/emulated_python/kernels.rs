//! Kernels that PyCUDA, Numba and CuPy compile, and the lines at which their faults are shown.

use super::setup::{check_once, checker, marked_line, with_arrays};
use crate::support::{Json, Run, Text, line_of, saved_on_windows};

const PYCUDA: &str = r#"
import numpy as np
import pycuda.autoinit
import pycuda.driver as cuda
from pycuda.compiler import SourceModule

BLOCK = 256
KERNEL = f"""
__global__ void twice(float* x, int n) {{
    int i = blockIdx.x * {BLOCK} + threadIdx.x;
    if (i < n) x[i] = twice_of(x[i]);  // here
}}
"""
HELPER = """
__device__ float twice_of(float value) { return value + value; }
"""
twice = SourceModule(HELPER + KERNEL).get_function("twice")

def scale(x):
    y = x.copy()
    if x.size:
        twice(cuda.InOut(y), np.int32(x.size), block=(BLOCK, 1, 1), grid=(-(-x.size // BLOCK), 1))
    return y
"#;

const NUMBA: &str = "
from numba import cuda, float32

@cuda.jit(cache=True)
def twice(x):
    tile = cuda.shared.array(64, float32)
    i, mirror = cuda.grid(1), 63 - cuda.threadIdx.x
    tile[mirror] = x[i] if i < x.size else 0
    cuda.syncthreads()
    other = i - cuda.threadIdx.x + mirror
    if other < x.size:
        x[other] = 2 * tile[cuda.threadIdx.x]  # here

def scale(x):
    y = cuda.to_device(x)
    if x.size:
        twice[(x.size + 63) // 64, 64](y)
    return y.copy_to_host()
";

const CUPY: &str = r#"
import cupy as cp

twice = cp.RawKernel(
    'extern "C" __global__ void twice(const float* x, float* y, int n) {\n'
    "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i < n) y[i] = 2 * x[i];\n"  # here
    "}\n",
    "twice",
)

def scale(x):
    y = cp.empty(x.size, cp.float32)
    twice((x.size // 256 + 1,), (256,), (cp.asarray(x), y, cp.int32(x.size)))
    return y.get()
"#;

#[test]
#[ignore = "installs PyCUDA"]
fn with_tools_a_fault_in_a_formatted_string_is_at_its_line_of_the_python_file() {
    let course = with_arrays("require = ['kernel-launch']");
    checker(&course, PYCUDA).outcome().assert_passed();

    let overrun = saved_on_windows(&PYCUDA.edited("i < n", "i <= n"));
    check_once(&course, &overrun)
        .assert_found("run-failed", "out-of-bounds")
        .in_file("scale.py")
        .at_line(marked_line(PYCUDA));
    check_once(&course, &PYCUDA.edited("twice_of(x[i])", "twice_of(x[j])"))
        .assert_crashed()
        .saying(r#"identifier "j" is undefined"#)
        .at_line(marked_line(PYCUDA));
}

#[test]
#[ignore = "installs PyCUDA"]
fn with_tools_a_launch_that_the_driver_refuses_says_why() {
    let course = with_arrays("");
    let launch = line_of(PYCUDA, "cuda.InOut");
    check_once(&course, &PYCUDA.edited("np.int32", "np.int64"))
        .assert_found("test-failed", "launch-refused")
        .saying("its arguments take 16 bytes")
        .at_line(launch);

    check_once(&course, &PYCUDA.edited(" np.int32(x.size),", ""))
        .assert_wrong_values()
        .saying("passes 8 bytes of arguments")
        .at_line(launch);
    check_once(
        &course,
        &PYCUDA.edited("+ KERNEL", "+ KERNEL, arch='sm_86'"),
    )
    .assert_crashed()
    .saying("compiled for sm_86");

    // Only the benchmark has more blocks than a grid has along z.
    let along_z = PYCUDA
        .edited("BLOCK = 256", "BLOCK = 1")
        .edited("blockIdx.x", "blockIdx.z")
        .edited("grid=(-(-x.size // BLOCK), 1)", "grid=(1, 1, x.size)");
    checker(&course, &along_z)
        .outcome()
        .assert_found("test-failed", "launch-refused")
        .in_case("benchmark: n=100000");
}

#[test]
#[ignore = "installs Numba"]
fn with_tools_a_race_in_numba_is_told_in_its_own_words() {
    let course = with_arrays("require = ['shared-memory']");
    checker(&course, NUMBA).outcome().assert_passed();

    let racing = NUMBA.edited("cuda.syncthreads()", "pass");
    let outcome = check_once(&course, &racing);
    let finding = outcome
        .assert_found("run-failed", "race")
        .saying("of `twice` race on")
        .saying("`cuda.syncthreads()`");
    assert_eq!(finding["file"], "scale.py");
}

#[test]
#[ignore = "installs CuPy"]
fn with_tools_cupy_has_its_faults_found_and_what_it_links_in_named() {
    let course = with_arrays("");
    check_once(&course, &CUPY.edited("i < n", "i <= n"))
        .assert_found("run-failed", "out-of-bounds")
        .at_line(marked_line(CUPY));

    for (expression, lacked) in [
        ("cp.sort(y).get()", "thrust"),
        ("(y[None] @ y[:, None]).get()", "cublas"),
    ] {
        check_once(&course, &CUPY.edited("y.get()", expression))
            .assert_found("not-checked", "unsupported")
            .saying(lacked)
            .at_line(line_of(CUPY, "y.get()"));
    }
}
